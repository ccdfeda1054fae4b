package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABaseURLLeadsToTheEndpointThatTakesTools(t *testing.T) {
	const azure = "https://acme.openai.azure.com"
	for base, endpoint := range map[string]string{
		azure + "/":           azure + "/openai/v1/responses",
		azure + "/openai/v1/": azure + "/openai/v1/responses",
		azure + "/openai/deployments/prod/chat/completions?api-version=2025-01-01-preview": azure + "/openai/v1/responses",
		"https://eu.api.openai.com/v1":  "https://eu.api.openai.com/v1/responses",
		"https://models.example/openai": "https://models.example/openai/chat/completions",
	} {
		e, err := ReadEnvironment(func(name string) string { return map[string]string{"OPENAI_BASE_URL": base}[name] })
		require.NoError(t, err)
		assert.Equal(t, endpoint, e.providers[0].Endpoint)
	}
}

package mcpclient

import (
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAModelLearnsOfTheQuestionThatNobodySaw(t *testing.T) {
	conn := streaming(t, map[string]string{
		"tools/call": `{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{"message":"Which shelf?"}}}}`,
	}, func(*http.Request, string) {})
	conn.meta = []byte(`{"era":"newer"}`)
	result, err := conn.Call(t.Context(), Tool{Name: "stock"}, "{}")
	require.NoError(t, err)
	assert.True(t, result.IsError)
	assert.Contains(t, result.Text, `The server asked "Which shelf?". `+cannotAsk)

	assert.ErrorContains(t, refusal(&mcp.JSONRPCErrorDetails{Code: mcp.URL_ELICITATION_REQUIRED}), cannotAsk)
	lacking := func(capability string) error {
		return refusal(&mcp.JSONRPCErrorDetails{Code: mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, Message: "no", Data: map[string]any{"requiredCapabilities": map[string]any{capability: nil}}})
	}
	assert.ErrorContains(t, lacking("elicitation"), cannotAsk)
	assert.EqualError(t, lacking("sampling"), "no")
}

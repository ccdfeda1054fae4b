package inbox

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/libs/surfaces"
)

func TestEveryPlatformInTheContractHasAnAdapter(t *testing.T) {
	var names []string
	for _, platform := range platforms {
		names = append(names, platform.Name)
	}
	assert.ElementsMatch(t, surfaces.Chats, names, "list it in platforms.go")
}

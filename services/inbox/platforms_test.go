package inbox

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/libs/surfaces"
)

func TestEveryPlatformInTheContractHasAnAdapter(t *testing.T) {
	var names []string
	for _, platform := range platforms {
		assert.Regexp(t, `^[a-z]{1,32}$`, platform.Name, "the orchestrator takes no other name")
		names = append(names, platform.Name)
	}
	assert.ElementsMatch(t, surfaces.Chats, names, "list it in platforms.go")
}

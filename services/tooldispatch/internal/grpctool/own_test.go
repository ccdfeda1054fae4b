package grpctool_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	accessv1 "github.com/ffai/ffai/proto/ffai/access/v1"
	_ "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	toolv1 "github.com/ffai/ffai/proto/ffai/tool/v1"
	_ "github.com/ffai/ffai/proto/routes"
	"github.com/ffai/ffai/services/tooldispatch/internal/availability"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/grpctool"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
)

func TestEveryOwnToolCanBeOfferedAndCalled(t *testing.T) {
	methods, names := grpctool.Own(), map[string]bool{}
	require.NotEmpty(t, methods)
	for _, m := range methods {
		require.NoError(t, m.Problem, m.Name)
		assert.Regexp(t, `^([A-Z][A-Za-z]+\.|Cron)[a-zA-Z]+$`, m.Name)
		assert.False(t, names[m.Name] || core.Find(m.Name) != nil, "%s is taken", m.Name)
		names[m.Name] = true
		assert.NotEmpty(t, m.Description, "%s needs a comment", m.Name)
		assert.NotEqual(t, toolv1.Effect_EFFECT_UNSPECIFIED, m.Option.GetEffect(), "%s needs an effect", m.Name)
		assert.Contains(t, append([]string{""}, availability.Capabilities...), m.Option.GetCapability(), m.Name)
		rule := proto.GetExtension(m.Descriptor.Options(), accessv1.E_Rule).(*accessv1.Rule)
		assert.NotEmpty(t, rule.GetPermission(), "%s is called as a user", m.Name)
		assert.True(t, len(rule.GetCallers()) == 0 || slices.Contains(rule.GetCallers(), "tooldispatch"), "%s refuses tool dispatch", m.Name)
		compiled, err := schema.Compile(m.InputSchema)
		require.NoError(t, err, m.Name)
		t.Log(m.Name, m.Description, compiled.Offered)
	}
}

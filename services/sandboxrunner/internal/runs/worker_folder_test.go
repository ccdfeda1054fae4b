package runs

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/identity"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/packed"
	"github.com/ffai/ffai/services/sandboxrunner/internal/profiles"
	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

func TestWorkForAGroupChatHasAHomeOfItsOwn(t *testing.T) {
	shelf := profiles.In(t.TempDir()).Of("org", "user")
	// work leaves a note in its home, and returns what it was given.
	work := func(line, note string, permissions ...string) string {
		ctx := identity.WithCaller(t.Context(), identity.Caller{Principal: &identity.Principal{Permissions: permissions}})
		f := &workFolder{worker: &pb.Worker{Line: line, EmployeeId: "clerk", Engine: "codex"}, shelf: shelf}
		defer f.close()
		spec := sandbox.Spec{Limits: wire.Limits{Disk: 16 << 20}}
		require.NoError(t, f.equip(ctx, &spec))
		given, err := io.ReadAll(spec.Home)
		require.NoError(t, err)
		var left bytes.Buffer
		require.NoError(t, packed.AddFile(&left, wire.HomeDir+"/note", strings.NewReader(note)))
		require.NoError(t, spec.SaveHome(&left))
		return string(given)
	}
	work("private", "quince")
	assert.Empty(t, work("group", "pear", identity.Overheard))
	assert.Empty(t, work("another", "plum", identity.Overheard))
	assert.Contains(t, work("group", "pear", identity.Overheard), "pear")
	assert.Contains(t, work("later", "fig"), "quince")
}

package host

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/backup"
)

func TestARestoreIntoAMeshUsesOnlyTheFoldersThatItWasGiven(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv(ownerVariable, "postgres://ffai_owner@127.0.0.1/ffai")
	t.Setenv("FFAI_CHECKPOINT_DIR", "/mnt/checkpoints")
	t.Setenv("FFAI_SANDBOX_WORKSPACES", "")
	k := &keeping{files: "/mnt/files", withoutFiles: true}
	require.NoError(t, k.findFolders(false))
	assert.Equal(t, map[string]string{checkpointsFolder: "/mnt/checkpoints"}, k.folders)

	var out strings.Builder
	require.NoError(t, k.report(&out, &backup.Archive{Manifest: backup.Manifest{Folders: []string{checkpointsFolder, filesFolder, workspacesFolder}}}))
	assert.Contains(t, out.String(), "with the checkpoints.\n")
	assert.Contains(t, out.String(), "files were left out")
	assert.Contains(t, out.String(), "workspaces were left out")

	t.Setenv("FFAI_SANDBOX_WORKSPACES", "/mnt/workspaces")
	require.NoError(t, k.findFolders(false))
	assert.Equal(t, "/mnt/workspaces", k.folders[workspacesFolder])
}

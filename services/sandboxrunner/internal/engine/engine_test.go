package engine

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/engines"
)

func TestEachVersionIsTheOneThatItsLockPins(t *testing.T) {
	for _, engine := range engines.All[1:] {
		file, pin := "requirements.txt", "=="+engine.Version+"\n"
		if engine.OnNode() {
			file, pin = "package-lock.json", `"version": "`+engine.Version+`"`
		}
		lock, err := fs.ReadFile(engine.Lock(), file)
		require.NoError(t, err)
		assert.Contains(t, string(lock), pin, engine.Name)
		assert.NotContains(t, string(lock), `"resolved"`, "a lock must name no registry")
	}
}

func TestOneReplicaInstallsAndAllSeeHowItGoes(t *testing.T) {
	programs := t.TempDir()
	program := func(name, script string) {
		require.NoError(t, os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\n"+script), 0o700)) //nolint:gosec // It is a program.
	}
	program("micromamba", `mkdir -m 700 "$5"`)
	program("npm", `echo "no network$FFAI_MASTER_KEY"; exit 1`)
	t.Setenv("PATH", programs+":/usr/bin:/bin")
	t.Setenv("FFAI_MASTER_KEY", "canary")
	place, err := In(filepath.Join(t.TempDir(), "engines"), "pi")
	require.NoError(t, err)

	install, err := place.Claim(t.Context())
	require.NoError(t, err)
	assert.True(t, place.Detect().GetInstalling())
	_, err = place.Claim(t.Context())
	require.ErrorIs(t, err, ErrBusy)
	require.Error(t, install(t.Context(), io.Discard))
	assert.Equal(t, "installing it failed (exit status 1): no network", place.Detect().GetFailure())
	assert.NoDirExists(t, place.Dir)

	program("npm", "")
	install, err = place.Claim(t.Context())
	require.NoError(t, err)
	require.NoError(t, install(t.Context(), io.Discard))
	assert.True(t, place.Detect().GetInstalled())
	launcher, err := os.Stat(filepath.Join(place.Dir, engines.Launcher))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o755), launcher.Mode().Perm())
}

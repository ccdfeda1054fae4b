package sandboxrunner_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAProcessCannotReadWhatIsHidden(t *testing.T) {
	dir := t.TempDir()
	for _, folder := range []string{"/keys", "/keys-not"} {
		require.NoError(t, os.Mkdir(dir+folder, 0o700))
		require.NoError(t, os.WriteFile(dir+folder+"/file", []byte(folder+"\n"), 0o600))
	}
	require.NoError(t, os.Symlink("keys", dir+"/link"))
	_, _, err := run(t, shell("true"), "", dir+"/absent")
	require.ErrorContains(t, err, "FFAI_STDIO_HIDE")

	script := shell(`cd "$0"; cat keys/file link/file; mv keys moved; ln keys/file keys-not/copy
		cat /proc/$PPID/environ >/dev/null && echo environment
		cd keys-not; mkdir new && ln file new/file && rm file && cat new/file`)
	script.Args = append(script.Args, dir)
	output, exited, err := run(t, script, "", dir+"/link")
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 {
		require.ErrorContains(t, err, "needs Linux with Landlock")
		return
	}
	require.NoError(t, err)
	require.Equal(t, "/keys-not\n", output, exited.GetStderr())
	require.FileExists(t, dir+"/keys/file")
	require.NoFileExists(t, dir+"/keys-not/copy")
}

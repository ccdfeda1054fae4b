package sandbox_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

func TestArgumentsStreamsAndCodePassUnchanged(t *testing.T) {
	spec := script(`printf '%s|' "$@" "$GIVEN"; cat; echo oops >/dev/stderr; exit 7`)
	spec.Argv = append(spec.Argv, "bash", "a b", "$HOME;*", "", "合同")
	spec.Env, spec.Stdin = map[string]string{"GIVEN": "x=y"}, strings.NewReader("in\x00\xff")
	assert.Equal(t, ended{wire.Result{Code: 7}, "a b|$HOME;*||合同|x=y|in\x00\xff", "oops\n"}, run(t, spec))

	spec.Argv = []string{"no-such-program"}
	assert.Equal(t, ended{wire.Result{Code: 127}, "", "no-such-program: no such program in the sandbox\n"}, run(t, spec))
}

func TestACallerConversesWithALongLivedCommand(t *testing.T) {
	spec := script(`while read -r line; do echo "got $line"; done`)
	stdin, questions := io.Pipe()
	answers, stdout := io.Pipe()
	spec.Stdin, spec.Stdout = stdin, stdout
	done := make(chan error, 1)
	go func() {
		_, err := sandbox.Run(t.Context(), adapter, spec)
		done <- errors.Join(err, stdout.Close(), stdin.Close())
	}()
	lines := bufio.NewReader(answers)
	for i := range 3 {
		fmt.Fprintln(questions, i)
		answer, _ := lines.ReadString('\n')
		require.Equal(t, fmt.Sprintln("got", i), answer)
	}
	require.NoError(t, questions.Close())
	require.NoError(t, <-done)
}

func TestNothingOfTheHostShows(t *testing.T) {
	t.Setenv("FFAI_MASTER_KEY", "the server's secret")
	file := filepath.Join(openDir(t), "notes")
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	// Unlike os.Open's, this descriptor passes to children, as one that the server was started with does.
	inherited, err := syscall.Open(filepath.Dir(file), syscall.O_RDONLY, 0)
	require.NoError(t, err)
	defer syscall.Close(inherited)
	spec := script(`
		for path in "$@" /etc/shadow /proc/1/mem /proc/1/environ /proc/1/fd/1; do head -c0 "$path" 2>/dev/null && echo "opened $path"; done
		cat /etc/resolv.conf 2>/dev/null
		for dir in / /usr/bin /etc /run/ffai; do touch "$dir/x" 2>/dev/null && echo "wrote $dir"; done
		unshare --user true 2>/dev/null && echo "made a namespace"
		grep -E 'CapEff|NoNewPrivs|Seccomp:' /proc/self/status; ls /proc/self/fd | xargs; echo /proc/[0-9]* | wc -w; uname -n
		env | cut -d= -f1 | sort | xargs`)
	spec.Argv = append(spec.Argv, "bash", file, os.Args[0])
	assert.Regexp(t, `^CapEff:\t0+\nNoNewPrivs:\t1\nSeccomp:\t2\n0 1 2 3\n[34]\nsandbox\nHOME LANG PATH PWD SHLVL USER XDG_CACHE_HOME _\n$`, run(t, spec).stdout)
}

func TestAMountIsReadOnlyAndWithoutRootsRights(t *testing.T) {
	dir := openDir(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "open"), []byte("for all\n"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "private"), []byte("for its owner\n"), 0o600))
	spec := script(`cd /mnt/given; cat open private; touch new`)
	spec.Mounts = map[string]string{"/mnt/given": dir}
	got := run(t, spec)
	assert.Contains(t, got.stdout, "for all")
	assert.Equal(t, os.Geteuid() != 0, strings.Contains(got.stdout, "for its owner"))
	assert.Contains(t, got.stderr, "Read-only file system")
}

func TestFilesGoInAndWhatChangedComesOut(t *testing.T) {
	given := map[string]string{"合同甲.txt": "甲", "合同乙.txt": "乙", "Café 50% #2.txt": "café", "large": strings.Repeat("x", 1<<20)}
	spec := script(`cat 合同甲.txt 合同乙.txt 'Café 50% #2.txt' >all.txt; printf 丙 >合同乙.txt; mkdir out; cp large out/copy; : >empty
		ln -s /etc/passwd link; mkfifo pipe; echo x >.hidden; echo x >/tmp/scratch; printf locked >locked; chmod 0 locked`)
	for name, content := range given {
		spec.Files = append(spec.Files, sandbox.File{Path: "/work/" + name, Write: func(to io.Writer) error { _, err := io.WriteString(to, content); return err }})
	}
	made := map[string]string{}
	spec.Made = func(path string, content io.Reader) error {
		data, err := io.ReadAll(content)
		made[path] = string(data)
		return err
	}
	spec.SaveHome = func(io.Reader) error { return errors.New("the home folder did not change") }
	require.Equal(t, ended{}, run(t, spec))
	assert.Equal(t, map[string]string{"all.txt": "甲乙café", "合同乙.txt": "丙", "out/copy": given["large"], "empty": "", "locked": "locked"}, made)

	spec.Files[0].Write = func(io.Writer) error { return errors.New("storage is away") }
	_, err := sandbox.Run(t.Context(), adapter, spec)
	require.EqualError(t, err, "storage is away")
}

func TestAHomeComesBackOnlyToWhoeverIsGivenIt(t *testing.T) {
	var home []byte
	withHome := func(text string) ended {
		spec := script(text)
		spec.Home, spec.Made = bytes.NewReader(home), func(string, io.Reader) error { return nil }
		spec.SaveHome = func(content io.Reader) (err error) { home, err = io.ReadAll(content); return err }
		return run(t, spec)
	}
	require.Equal(t, ended{}, withHome(`cd; mkdir -p a/.b; echo 'echo kept' >a/.b/tool; chmod +x a/.b/tool; ln -s a/.b/tool link; echo x >/tmp/scratch`))
	assert.Equal(t, ended{stdout: "kept\n"}, withHome(`~/link; ls -A /tmp`))
	assert.Equal(t, ended{}, run(t, script(`ls -A ~`)))
	assert.True(t, withHome(`head -c 5M /dev/zero >~/large`).HomeTooLarge)
	assert.Equal(t, ended{stdout: "a\nlink\n"}, withHome(`ls ~`))
}

func TestABackgroundChildNeitherHoldsUpNorOutlivesARun(t *testing.T) {
	for _, form := range []string{"%s & echo ready", "setsid %s & sleep 0.1; echo ready"} {
		child := sleeper()
		assert.Equal(t, ended{stdout: "ready\n"}, run(t, script(fmt.Sprintf(form, child))))
		assert.False(t, running(child))
	}
	child := sleeper()
	spec := script(child + " | cat")
	spec.Limits.Time = 2 * time.Second
	assert.Equal(t, wire.Time, run(t, spec).Limit)
	assert.False(t, running(child))
}

func TestEachLimitStopsACommand(t *testing.T) {
	for _, c := range []struct {
		name, script string
		limit        wire.Limit
	}{
		{"memory of all processes together", `for i in {1..5}; do { head -c 120M /dev/zero; sleep 20; } | tail >/dev/null & done; wait`, wire.Memory},
		{"processes", `for i in {1..100}; do sleep 20 & done; wait`, wire.Processes},
		{"one large file", `head -c 40M /dev/zero >large`, wire.Disk},
		{"all folders together", `for dir in . ~ /tmp /dev/shm; do head -c 5M /dev/zero >$dir/part; done`, wire.Disk},
		{"sparse files", `truncate -s 10M a b`, wire.Disk},
		{"empty files", `seq 60000 | xargs touch`, wire.Disk},
		{"output", `head -c 8M /dev/zero; sleep 20`, wire.Output},
		{"errors", `head -c 8M /dev/zero >&2; sleep 20`, wire.Output},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := script(c.script)
			spec.Made = func(path string, _ io.Reader) error { return errors.New("a stopped command's file was kept: " + path) }
			got := run(t, spec)
			assert.Equal(t, c.limit, got.Limit)
			assert.LessOrEqual(t, len(got.stdout)+len(got.stderr), 1<<20)
		})
	}
}

func TestTheKernelBindsEachProcessToo(t *testing.T) {
	got := run(t, script(`dd if=/dev/zero of=/dev/null bs=600M count=1; ulimit -Hd; ulimit -Hf; ulimit -Hc; ulimit -Hu; df --output=size /work ~ /tmp /dev/shm | xargs`))
	assert.Contains(t, got.stderr, "memory exhausted")
	assert.Regexp(t, `^524288\n16384\n0\n(64|512)\n1K-blocks( 16384){4}\n$`, got.stdout)
}

func TestCancellingEndsEverything(t *testing.T) {
	child := sleeper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() {
		spec := script(`trap '' TERM HUP; setsid ` + child + ` & wait`)
		// More input than the command's pipe holds, which it never reads.
		spec.Stdin = bytes.NewReader(make([]byte, 100<<10))
		_, err := sandbox.Run(ctx, adapter, spec)
		done <- err
	}()
	require.Eventually(t, func() bool { return running(child) }, time.Minute, 20*time.Millisecond)
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	assert.False(t, running(child))
}

func TestNothingOutlivesKill9OfTheServer(t *testing.T) {
	child, temp := sleeper(), openDir(t)
	server := exec.CommandContext(t.Context(), os.Args[0])
	server.Env = append(os.Environ(), "TMPDIR="+temp, serverScript+"=trap '' TERM HUP PIPE; setsid "+child+" & echo ready; wait")
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Equal(t, "ready\n", line)
	require.Eventually(t, func() bool { return running(child) }, time.Minute, 20*time.Millisecond)
	require.NoError(t, server.Process.Kill())
	_ = server.Wait()
	// The adapter's own process names the folder among its mounts.
	adapters := func(commandLine string) bool { return strings.Contains(commandLine, temp) }
	require.Eventually(t, func() bool { return !running(child) && !anyProcess(adapters) }, 30*time.Second, 20*time.Millisecond)
	left, _ := filepath.Glob(filepath.Join(temp, "ffai-*"))
	assert.Empty(t, left)
}

func TestWithoutItsProgramAnAdapterRunsNothing(t *testing.T) {
	file := filepath.Join(openDir(t), "ran")
	t.Setenv("PATH", "/nowhere")
	spec := script(`: >` + file)
	spec.Argv[0] = "/bin/bash"
	_, err := sandbox.Run(t.Context(), adapter, spec)
	require.ErrorContains(t, err, "is not installed on the server")
	assert.NoFileExists(t, file)
}

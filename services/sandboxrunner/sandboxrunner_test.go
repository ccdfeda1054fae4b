package sandboxrunner_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/rpc"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner"
)

type stream = pb.SandboxRunnerService_RunProcessClient

// stubborn prints its own id and its child's. Both ignore SIGTERM and their input.
var stubborn = shell(`trap '' TERM; sleep 120 & echo $$ $!; wait`)

func shell(script string) *pb.Start {
	return &pb.Start{Command: "sh", Args: []string{"-c", script}}
}

func start(ctx context.Context, t *testing.T, caller string, spec *pb.Start, hidden ...string) (stream, *sandboxrunner.Service) {
	log := slog.New(slog.DiscardHandler)
	service, err := sandboxrunner.New(sandboxrunner.Config{Log: log, Hidden: hidden})
	require.NoError(t, err)
	server := rpc.NewServer(rpc.ServerConfig{Log: log})
	service.Register(server)
	s, err := pb.NewSandboxRunnerServiceClient(rpc.As(caller, server.Local())).RunProcess(ctx)
	require.NoError(t, err)
	require.NoError(t, s.Send(&pb.RunProcessRequest{Event: &pb.RunProcessRequest_Start{Start: spec}}))
	return s, service
}

func run(t *testing.T, spec *pb.Start, input string, hidden ...string) (output string, exited *pb.Exited, err error) {
	s, _ := start(t.Context(), t, "tooldispatch", spec, hidden...)
	_ = s.Send(&pb.RunProcessRequest{Event: &pb.RunProcessRequest_Stdin{Stdin: []byte(input)}})
	require.NoError(t, s.CloseSend())
	for exited == nil && err == nil {
		var event *pb.RunProcessResponse
		event, err = s.Recv()
		output, exited = output+string(event.GetStdout()), event.GetExited()
	}
	return output, exited, err
}

func firstOutput(t *testing.T, s stream) string {
	event, err := s.Recv()
	require.NoError(t, err)
	return string(event.GetStdout())
}

func requireGone(t *testing.T, pids string) {
	require.Regexp(t, `^\d+ \d+\n$`, pids)
	for pid := range strings.FieldsSeq(pids) {
		require.Eventually(t, func() bool {
			state, err := os.ReadFile("/proc/" + pid + "/stat")
			if runtime.GOOS != "linux" {
				state, err = exec.Command("ps", "-o", "stat=", "-p", pid).Output()
			}
			// An orphan stays a zombie where the first process reaps none.
			return err != nil || strings.Contains(string(state), "Z")
		}, 20*time.Second, 50*time.Millisecond)
	}
}

func TestStreamsAndExit(t *testing.T) {
	input := strings.Repeat("季度\n", 100_000)
	output, exited, err := run(t, shell(`cat; yes | head -c 100000 >&2; printf '\377last' >&2; exit 7`), input)
	require.NoError(t, err)
	require.Equal(t, input, output)
	require.EqualValues(t, 7, exited.GetCode())
	require.True(t, strings.HasSuffix(exited.GetStderr(), "y\n\uFFFDlast"))
	require.Less(t, len(exited.GetStderr()), 5000)
}

func TestEnvironmentIsMinimal(t *testing.T) {
	for _, name := range []string{"FFAI_MASTER_KEY", "OPENAI_API_KEY", "PGPASSWORD"} {
		t.Setenv(name, "hidden")
	}
	t.Setenv("HTTPS_PROXY", "http://user:hidden@proxy.test")
	t.Setenv("LC_TIME", "C")
	output, _, err := run(t, &pb.Start{Command: "env", Env: map[string]string{"GIVEN": "a=b"}}, "")
	require.NoError(t, err)
	require.NotContains(t, output, "hidden")
	require.Subset(t, strings.Split(output, "\n"), []string{"GIVEN=a=b", "LC_TIME=C", "PATH=" + os.Getenv("PATH")})
}

func TestCommandIsFoundOnItsOwnPathOrNamed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("/bin/sh", filepath.Join(dir, "own-shell")))
	output, _, err := run(t, &pb.Start{Command: "own-shell", Env: map[string]string{"PATH": dir}}, "echo found")
	require.NoError(t, err)
	require.Equal(t, "found\n", output)

	for command, want := range map[string]codes.Code{"own-shell": codes.NotFound, dir + "/absent": codes.NotFound, dir: codes.FailedPrecondition} {
		_, _, err := run(t, &pb.Start{Command: command}, "")
		require.Equal(t, want, status.Code(err))
		require.ErrorContains(t, err, command)
	}
}

func TestOnlyToolDispatchMayCall(t *testing.T) {
	s, _ := start(t.Context(), t, "gateway", shell("true"))
	_, err := s.Recv()
	require.Equal(t, codes.PermissionDenied, status.Code(err))
}

func TestProcessesEndWithTheStream(t *testing.T) {
	t.Parallel()
	ctx, hangUp := context.WithCancel(t.Context())
	s, _ := start(ctx, t, "tooldispatch", stubborn)
	pids := firstOutput(t, s)
	hangUp()
	requireGone(t, pids)
}

func TestChildrenEndWithTheirParent(t *testing.T) {
	t.Parallel()
	pids, _, err := run(t, shell(`sleep 120 & echo $$ $!`), "")
	require.NoError(t, err)
	requireGone(t, pids)
}

func TestProcessesEndWithTheService(t *testing.T) {
	t.Parallel()
	s, service := start(t.Context(), t, "tooldispatch", stubborn)
	pids := firstOutput(t, s)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	require.NoError(t, service.Run(stopped))
	requireGone(t, pids)
	_, err := s.Recv()
	require.Equal(t, codes.Unavailable, status.Code(err))
}

func TestProcessesEndWhenTheServerIsKilled(t *testing.T) {
	const roleVariable = "SANDBOXRUNNER_TEST_SERVER"
	if os.Getenv(roleVariable) != "" {
		s, _ := start(t.Context(), t, "tooldispatch", stubborn)
		fmt.Print(firstOutput(t, s))
		_, _ = s.Recv()
		return
	}
	t.Parallel()
	server := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), roleVariable+"=1")
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	pids, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, server.Process.Kill())
	require.Error(t, server.Wait())
	requireGone(t, pids)
}

package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/text"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/hide"
)

const (
	stderrTailBytes = 4 << 10
	// exitGrace is the time between SIGTERM and SIGKILL.
	exitGrace = time.Second
	// outputGrace ends the wait for a descendant that left the group with the pipes open.
	outputGrace = 5 * time.Second
)

// watchScript leads the process group, and ends it when its input closes, as it
// does when we are killed. Unlike a parent-death signal, this reaches
// grandchildren (npx starts one) and works on macOS.
const watchScript = `trap '' TERM; read _; kill -TERM 0; sleep 1; kill -KILL 0`

// child is a process in a group of its own.
type child struct {
	cmd, watcher *exec.Cmd
	stdin        io.WriteCloser
	stdout       *os.File
	stderr       tail
}

func start(spec *sandboxrunnerv1.Start, hidden []string) (*child, error) {
	env, err := environment(spec.GetEnv())
	if err != nil {
		return nil, err
	}
	path, err := locate(spec.GetCommand(), env["PATH"])
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.Command(path, spec.GetArgs()...), watcher: exec.Command("/bin/sh", "-c", watchScript)}
	if err := hide.From(c.cmd, hidden); err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "the command %q could not be started: %v", spec.GetCommand(), err)
	}
	if err := c.startWatcher(); err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "a process group could not be made: %v", err)
	}
	if err := c.startCommand(env); err != nil {
		c.killGroup()
		if path, ok := errors.AsType[*fs.PathError](err); ok {
			err = path.Err
		}
		return nil, status.Errorf(codes.FailedPrecondition, "the command %q could not be started: %v", spec.GetCommand(), err)
	}
	return c, nil
}

func (c *child) startWatcher() error {
	c.watcher.Env = []string{"PATH=/usr/bin:/bin"}
	c.watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The watcher's Cmd holds our end open until Wait.
	if _, err := c.watcher.StdinPipe(); err != nil {
		return err
	}
	return c.watcher.Start()
}

func (c *child) startCommand(env map[string]string) error {
	// Never nil, which would inherit everything.
	c.cmd.Env = []string{}
	for name, value := range env {
		c.cmd.Env = append(c.cmd.Env, fmt.Sprintf("%s=%s", name, value))
	}
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.watcher.Process.Pid}
	// Not StdoutPipe, which Wait would close with output still unread.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	c.stdout, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = stdout, theirs, &c.stderr, 200*time.Millisecond
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
	}
	return err
}

// wait returns when the process has ended, by itself or with ctx, and its group with it.
func (c *child) wait(ctx context.Context) *sandboxrunnerv1.Exited {
	exited := make(chan struct{})
	go func() {
		_ = c.cmd.Wait()
		close(exited)
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		_ = c.stdin.Close()
		_ = syscall.Kill(-c.watcher.Process.Pid, syscall.SIGTERM)
		select {
		case <-exited:
		case <-time.After(exitGrace):
			_ = c.cmd.Process.Kill()
			<-exited
		}
	}
	c.killGroup()
	_ = c.stdout.SetReadDeadline(time.Now().Add(outputGrace))
	return &sandboxrunnerv1.Exited{Code: exitCode(c.cmd.ProcessState), Stderr: text.Valid(string(c.stderr))}
}

// killGroup reaps the leader last, so the group's id cannot have passed to a stranger.
func (c *child) killGroup() {
	_ = syscall.Kill(-c.watcher.Process.Pid, syscall.SIGKILL)
	_ = c.watcher.Wait()
}

// exitCode reports a signal as shells do.
func exitCode(state *os.ProcessState) int32 {
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int32(wait.Signal())
	}
	return int32(state.ExitCode())
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-stderrTailBytes, 0):]
	return len(p), nil
}

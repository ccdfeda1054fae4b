//go:build linux

package contender

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second
)

// command passes on only what is needed to find programs. Model keys, proxies,
// tracing and runtime tuning in the caller's environment would change the result.
func command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "CONDA_PREFIX", "FFAI_POSTGRES_BIN"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	cmd.Env = append(cmd.Env, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	return cmd
}

// launch starts the server, which must listen on address, and waits until it is ready.
func (s *Server) launch(ctx context.Context, address string, env []string, program string, args ...string) error {
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.cleanup = append(s.cleanup, log.Close)
	cmd := command(running, env, program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	began := time.Now()
	if err := cmd.Start(); err != nil {
		stop()
		return err
	}
	alive, exited := context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		_ = cmd.Wait() // The state says how it ended.
		exited(fmt.Errorf("the server ended with %s", cmd.ProcessState))
	}()
	s.cleanup = append(s.cleanup, func() error {
		stop()
		<-alive.Done()
		return nil
	})
	s.Meter.Server, s.Target.URL = cmd.Process.Pid, "http://"+address

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !s.ready(ctx) {
		select {
		case <-alive.Done():
			return context.Cause(alive)
		case <-ctx.Done():
			return fmt.Errorf("wait until it is ready: %w", ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
	s.ReadyAfter = time.Since(began)
	return nil
}

func (s *Server) ready(ctx context.Context) bool {
	path := "/readyz"
	if s.Name == Portkey {
		path = "/"
	}
	_, err := get(ctx, s.Target.URL+path)
	return err == nil
}

func get(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
)

var errClosed = errors.New("its process was stopped")

type exitError struct {
	code   int32
	stderr string
}

func (e *exitError) Error() string { return fmt.Sprintf("its process ended with code %d", e.code) }

// stdioWire is a process that the sandbox runner runs. It is the reader and
// writer of its own transport.
type stdioWire struct {
	stdio  *transport.Stdio
	stream sandboxrunnerv1.SandboxRunnerService_RunProcessClient
	// life ends with the process, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc

	unread    []byte
	lineBytes int
	retirement
}

func openStdio(ctx context.Context, endpoint Endpoint) (wire, error) {
	w := &stdioWire{}
	// The process serves a whole organisation, so its stream carries no user or trace.
	w.life, w.end = context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, w.close)()
	var err error
	if w.stream, err = endpoint.Sandbox.RunProcess(w.life); err != nil {
		w.close()
		return nil, err
	}
	start := &sandboxrunnerv1.Start{Command: endpoint.Command, Args: endpoint.Args, Env: endpoint.Values}
	// A failed send's cause arrives with the next receive.
	_ = w.stream.Send(&sandboxrunnerv1.RunProcessRequest{Event: &sandboxrunnerv1.RunProcessRequest_Start{Start: start}})
	w.stdio = transport.NewIO(w, w, nil)
	transport.WithCommandLogger(quiet)(w.stdio)
	return w, nil
}

func (w *stdioWire) transport() transport.Interface { return w.stdio }
func (w *stdioWire) alive() bool                    { return w.running() && !w.retiring() }
func (w *stdioWire) running() bool                  { return w.life.Err() == nil }
func (w *stdioWire) close()                         { w.end(errClosed) }

// handshake tries the older era first: some of its servers crash on, or ignore,
// a probe that they do not know.
func (w *stdioWire) handshake(ctx context.Context, c *client.Client) error {
	defer w.busy(w.close)()
	err := initialize(ctx, c, mcp.LATEST_LEGACY_PROTOCOL_VERSION)
	if err != nil && w.running() && ctx.Err() == nil {
		err = initialize(ctx, c, "")
	}
	return w.blame(err)
}

// blame prefers the reason that the process ended to the transport's word for it.
func (w *stdioWire) blame(err error) error {
	if err != nil && !w.running() {
		return context.Cause(w.life)
	}
	return err
}

func (w *stdioWire) send(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, Fate, error) {
	defer w.busy(w.close)()
	if !w.running() {
		return nil, NotSent, context.Cause(w.life)
	}
	var response *transport.JSONRPCResponse
	done := make(chan error, 1)
	// Writing blocks, whatever ctx does, while the process does not read.
	go func() {
		var err error
		response, err = w.stdio.SendRequest(ctx, request)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, Unknown, ctx.Err()
	case err := <-done:
		if err == nil && response.Error != nil {
			return nil, Refused, refusal(response.Error)
		}
		return response, Unknown, w.blame(err)
	}
}

func (w *stdioWire) Read(p []byte) (int, error) {
	for len(w.unread) == 0 {
		if err := w.receive(); err != nil {
			w.end(err)
			return 0, io.EOF
		}
	}
	n := copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *stdioWire) receive() error {
	event, err := w.stream.Recv()
	if err != nil {
		return err
	}
	if exited := event.GetExited(); exited != nil {
		return &exitError{code: exited.GetCode(), stderr: exited.GetStderr()}
	}
	if event.GetLeaving() {
		w.retire(w.close)
	}
	w.unread = event.GetStdout()
	if newline := bytes.LastIndexByte(w.unread, '\n'); newline >= 0 {
		w.lineBytes = -newline
	}
	if w.lineBytes += len(w.unread); w.lineBytes > maxMessageBytes {
		return transport.ErrMessageTooLarge
	}
	return nil
}

// Write leaves a broken stream for Read to report, which learns the cause.
func (w *stdioWire) Write(p []byte) (int, error) {
	_ = w.stream.Send(&sandboxrunnerv1.RunProcessRequest{Event: &sandboxrunnerv1.RunProcessRequest_Stdin{Stdin: bytes.Clone(p)}})
	return len(p), nil
}

func (w *stdioWire) Close() error {
	w.close()
	return nil
}

// Package process runs a program for the length of a gRPC stream.
package process

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
)

// shutdownGrace lets callers that are also shutting down finish with their processes.
const shutdownGrace = 4 * time.Second

var errShutdown = status.Error(codes.Unavailable, "the sandbox runner is shutting down")

type stream = sandboxrunnerv1.SandboxRunnerService_RunProcessServer

// Server implements the sandbox runner's contract.
type Server struct {
	sandboxrunnerv1.UnimplementedSandboxRunnerServiceServer
	log     *slog.Logger
	hidden  []string
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// Leave ends staying, which every stream passes on to its caller.
	Leave   context.CancelFunc
	staying context.Context

	mu     sync.Mutex
	closed bool
}

// NewServer returns a server with no processes. None will be able to read the hidden paths.
func NewServer(log *slog.Logger, hidden []string) *Server {
	life, end := context.WithCancel(context.Background())
	staying, leave := context.WithCancel(context.Background())
	return &Server{log: log, hidden: hidden, life: life, end: end, staying: staying, Leave: leave}
}

// Shutdown refuses new processes, and returns when all have ended.
func (s *Server) Shutdown() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	defer time.AfterFunc(shutdownGrace, s.end).Stop()
	s.running.Wait()
}

func (s *Server) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

// RunProcess runs one process for as long as the stream lasts.
func (s *Server) RunProcess(stream stream) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if first.GetStart() == nil {
		return status.Error(codes.InvalidArgument, "the first request must be start")
	}
	if !s.admit() {
		return errShutdown
	}
	defer s.running.Done()
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	child, err := start(first.GetStart(), s.hidden)
	if err != nil {
		return err
	}
	stream, stopTelling := tellOfLeaving(s.staying, stream)
	defer stopTelling()
	ended := make(chan *sandboxrunnerv1.Exited, 1)
	go func() { ended <- child.wait(ctx) }()
	go feed(stream, child.stdin)
	forward(child.stdout, stream)
	exited := <-ended
	s.log.DebugContext(ctx, "process ended", "command", first.GetStart().GetCommand(), "code", exited.GetCode())
	if s.life.Err() != nil {
		return errShutdown
	}
	return stream.Send(&sandboxrunnerv1.RunProcessResponse{Event: &sandboxrunnerv1.RunProcessResponse_Exited{Exited: exited}})
}

func feed(stream stream, stdin io.WriteCloser) {
	defer stdin.Close()
	for {
		request, err := stream.Recv()
		if err != nil {
			return
		}
		// Input that the process no longer reads is dropped; its exit tells the caller.
		_, _ = stdin.Write(request.GetStdin())
	}
}

func forward(stdout io.ReadCloser, stream stream) {
	defer stdout.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := stdout.Read(buffer)
		if n > 0 {
			output := &sandboxrunnerv1.RunProcessResponse_Stdout{Stdout: bytes.Clone(buffer[:n])}
			if stream.Send(&sandboxrunnerv1.RunProcessResponse{Event: output}) != nil {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

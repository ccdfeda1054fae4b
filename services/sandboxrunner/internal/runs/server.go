// Package runs serves the sandbox's contract: it admits a user's command, gives
// it what it was promised, and keeps what it made.
package runs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pieces"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/proxy"
	"github.com/ffai/ffai/services/sandboxrunner/internal/python"
	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

type stream = pb.SandboxService_RunSandboxedServer

// Server implements SandboxService.
type Server struct {
	pb.UnimplementedSandboxServiceServer
	Files storagev1.ConversationFileServiceClient
	Guard *egress.Guard
	Log   *slog.Logger

	settings   Settings
	places     *places
	workspaces workspaces
	trial      trial
	chromium   chromiumSearch
	life       context.Context
	end        context.CancelFunc
}

// NewServer tries no sandbox until one is needed.
func NewServer(settings Settings) *Server {
	s := &Server{settings: settings, places: newPlaces(cmp.Or(settings.Runs, defaultRuns)), workspaces: workspaces(settings.Workspaces)}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Run expires workspaces until ctx ends, and then stops the commands that are running.
func (s *Server) Run(ctx context.Context) {
	s.workspaces.expire(ctx, s.Log)
	s.end()
	s.places.drain()
}

// RunSandboxed runs one command for as long as the stream lasts.
func (s *Server) RunSandboxed(stream stream) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	command, user := first.GetCommand(), identity.From(ctx)
	if problem := s.problem(); problem != "" {
		return status.Error(codes.FailedPrecondition, problem)
	}
	spec, err := s.describe(command)
	if err != nil {
		return err
	}
	adapter, err := s.settings.adapterWith(command.GetImage())
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	leave, err := s.places.take(ctx, user.UserID)
	if err != nil {
		return err
	}
	defer leave()

	way := &proxy.Proxy{Guard: s.Guard, OrgID: user.OrgID, Allowed: spec.Hosts, ByOperator: command.GetByOperator()}
	if len(spec.Hosts) > 0 {
		spec.Proxy = way
	}
	held := &conversation{files: s.Files, log: s.Log, workspace: s.workspaces.of(user), id: strings.ToLower(command.GetSessionId())}
	if held.id != "" {
		defer held.close()
		if err := held.equip(ctx, &spec); err != nil {
			return err
		}
	}
	stdin, feed := io.Pipe()
	defer stdin.Close()
	go listen(stream, feed, held)
	spec.Stdin = stdin
	connect(stream, &spec)
	result, err := sandbox.Run(ctx, adapter, spec)
	if err != nil {
		return s.failure(ctx, err)
	}
	held.noteResult(result, spec.Limits)
	return stream.Send(&pb.RunSandboxedResponse{Event: &pb.RunSandboxedResponse_Finished{Finished: &pb.Finished{
		Code: int32(result.Code), Limit: describeLimit(result.Limit, spec.Limits), Files: held.made, Notes: append(way.Refusals(), held.notes...),
	}}})
}

func (s *Server) failure(ctx context.Context, err error) error {
	if s.life.Err() != nil {
		return status.Error(codes.Unavailable, "the sandbox runner is shutting down")
	}
	if _, fromService := status.FromError(err); fromService || ctx.Err() != nil {
		return err
	}
	s.trial.forget()
	return status.Error(codes.Aborted, err.Error())
}

// describe checks a command, and fills in the default limits.
func (s *Server) describe(command *pb.Command) (sandbox.Spec, error) {
	var violations fault.Violations
	if command == nil {
		violations.Add("command", "must be the first request")
	}
	limits := command.GetLimits()
	spec := sandbox.Spec{Argv: command.GetArgv(), Env: map[string]string{}, Mounts: map[string]string{}, Limits: wire.Limits{
		Time:   time.Duration(cmp.Or(limits.GetSeconds(), 60)) * time.Second,
		Memory: int64(cmp.Or(limits.GetMemoryMb(), 1024)) << 20, Disk: int64(cmp.Or(limits.GetDiskMb(), 256)) << 20,
		Output: int64(cmp.Or(limits.GetOutputKb(), 1024)) << 10, Processes: int(cmp.Or(limits.GetProcesses(), 128)),
	}}
	if command.GetSessionId() != "" && python.Installed(s.settings.Python) {
		spec.Mounts[python.Inside] = s.settings.Python
		maps.Copy(spec.Env, python.Variables)
	}
	maps.Copy(spec.Env, command.GetEnv())
	if strings.Contains(fmt.Sprint(spec.Argv, spec.Env), "\x00") {
		violations.Add("command", "no argument or variable can hold NUL")
	}
	for name, content := range command.GetFiles() {
		if name != filepath.Base(name) || !filepath.IsLocal(name) {
			violations.Add("command.files", "%q is not a file's name", name)
		}
		spec.Files = append(spec.Files, sandbox.File{Path: wire.TempDir + "/" + name, Write: func(to io.Writer) error { _, err := to.Write(content); return err }})
	}
	for inside, path := range command.GetMounts() {
		var err error
		if spec.Mounts[inside], err = s.settings.mountable(path); err != nil {
			violations.Add("command.mounts", "%v", err)
		}
	}
	for _, raw := range command.GetAllowedHosts() {
		host, err := egress.ParseHost(raw)
		if spec.Hosts = append(spec.Hosts, host); err != nil {
			violations.Add("command.allowedHosts", "%v", err)
		}
	}
	return spec, violations.Err()
}

// connect joins the command's output to the caller's stream.
func connect(stream stream, spec *sandbox.Spec) {
	spec.Started = func() error {
		return stream.Send(&pb.RunSandboxedResponse{Event: &pb.RunSandboxedResponse_Started{Started: true}})
	}
	spec.Stdout = pieces.Writer(func(data []byte) error {
		return stream.Send(&pb.RunSandboxedResponse{Event: &pb.RunSandboxedResponse_Stdout{Stdout: data}})
	})
	spec.Stderr = pieces.Writer(func(data []byte) error {
		return stream.Send(&pb.RunSandboxedResponse{Event: &pb.RunSandboxedResponse_Stderr{Stderr: data}})
	})
}

// listen passes on what the caller sends after the command.
func listen(stream stream, stdin *io.PipeWriter, held *conversation) {
	for {
		switch request, err := stream.Recv(); {
		case err != nil:
			_ = stdin.CloseWithError(err)
			return
		case request.GetToken() != "":
			held.token.Store(new(request.GetToken()))
		case len(request.GetStdin()) == 0:
			_ = stdin.Close()
		default:
			_, _ = stdin.Write(request.GetStdin())
		}
	}
}

func describeLimit(limit wire.Limit, limits wire.Limits) string {
	return map[wire.Limit]string{
		wire.Time:      fmt.Sprintf("its time limit of %.0f seconds", limits.Time.Seconds()),
		wire.Memory:    fmt.Sprintf("its memory limit of %d MB", limits.Memory>>20),
		wire.Disk:      fmt.Sprintf("its disk limit of %d MB or 50,000 files", limits.Disk>>20),
		wire.Output:    fmt.Sprintf("its output limit of %d KB", limits.Output>>10),
		wire.Processes: fmt.Sprintf("its limit of %d processes and threads", limits.Processes),
	}[limit]
}

// ForgetWorkspace empties the caller's workspace if the session changed it.
func (s *Server) ForgetWorkspace(ctx context.Context, req *pb.ForgetWorkspaceRequest) (*pb.ForgetWorkspaceResponse, error) {
	return &pb.ForgetWorkspaceResponse{}, s.workspaces.of(identity.From(ctx)).forget(strings.ToLower(req.GetSessionId()))
}

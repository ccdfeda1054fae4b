package runs

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/personal"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/engine"
	"github.com/ffai/ffai/services/sandboxrunner/internal/packed"
	"github.com/ffai/ffai/services/sandboxrunner/internal/profiles"
	"github.com/ffai/ffai/services/sandboxrunner/internal/wire"
)

// Workers implements WorkerService. Workers have places of their own, since they hold them for long.
type Workers struct {
	pb.UnimplementedWorkerServiceServer
	server *Server
	// questions are for planning and probes, which must not wait for tasks to end.
	places, questions *places
	profiles          profiles.Store
	installers        sync.WaitGroup
}

// NewWorkers shares a server's settings and life.
func NewWorkers(server *Server) *Workers {
	total := server.places.total
	return &Workers{server: server, places: newPlaces(total), questions: newPlaces((total + 1) / 2), profiles: profiles.In(server.settings.Workspaces)}
}

// Run expires profiles until ctx ends, and then waits for the workers and installers that the server's end stops.
func (w *Workers) Run(ctx context.Context) {
	beat.Every(ctx, time.Hour, w.server.Log, "old profiles were not removed", func(context.Context) error { return w.profiles.Expire() })
	w.places.drain()
	w.questions.drain()
	w.installers.Wait()
}

// DetectEngines implements WorkerService.
func (w *Workers) DetectEngines(context.Context, *pb.DetectEnginesRequest) (*pb.DetectEnginesResponse, error) {
	resp := &pb.DetectEnginesResponse{SandboxProblem: w.server.problem()}
	for _, name := range engines.Names() {
		if place, err := engine.In(w.server.settings.Engines, name); err == nil {
			resp.Installations = append(resp.Installations, place.Detect())
		}
	}
	return resp, nil
}

// StartInstallation implements WorkerService.
func (w *Workers) StartInstallation(ctx context.Context, req *pb.StartInstallationRequest) (*pb.StartInstallationResponse, error) {
	place, err := engine.In(w.server.settings.Engines, req.GetEngine())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	} else if place.Installed() {
		return &pb.StartInstallationResponse{}, nil
	}
	install, err := place.Claim(ctx)
	if errors.Is(err, engine.ErrBusy) {
		return &pb.StartInstallationResponse{}, nil
	} else if err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "%s cannot be installed: %v", req.GetEngine(), err)
	}
	w.installers.Go(func() {
		if err := install(w.server.life, io.Discard); err != nil {
			w.server.Log.Warn("an engine was not installed", "engine", req.GetEngine(), "error", err)
		}
	})
	return &pb.StartInstallationResponse{}, nil
}

// ForgetWorkers implements WorkerService.
func (w *Workers) ForgetWorkers(_ context.Context, req *pb.ForgetWorkersRequest) (_ *pb.ForgetWorkersResponse, err error) {
	for _, line := range req.GetLines() {
		err = errors.Join(err, w.profiles.Of(req.GetOrgId(), req.GetUserId()).Forget(line))
	}
	return &pb.ForgetWorkersResponse{}, err
}

func (w *Workers) shelf(ctx context.Context) profiles.Shelf {
	user := identity.From(ctx)
	return w.profiles.Of(user.OrgID, user.UserID)
}

// Export adds the files of the caller's profiles and working folders.
func (w *Workers) Export(ctx context.Context, files personal.Files) error {
	shelf := w.shelf(ctx)
	for _, name := range shelf.Names() {
		if strings.HasPrefix(name, profiles.Unfinished) {
			continue
		}
		file := shelf.Open(name)
		err := packed.Each(rewound(file), func(entry wire.Entry, content io.Reader) error {
			if !os.FileMode(entry.Mode).IsRegular() {
				return nil
			}
			return files.Copy(path.Join("workers", name, path.Clean(entry.Path)), content)
		})
		if _ = file.Close(); err != nil {
			return err
		}
	}
	return nil
}

// Erase removes them.
func (w *Workers) Erase(ctx context.Context) error { return os.RemoveAll(string(w.shelf(ctx))) }

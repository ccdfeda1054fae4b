// Package sandboxrunner is the service that starts processes for the others.
package sandboxrunner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/egress"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/browser"
	"github.com/ffai/ffai/services/sandboxrunner/internal/engine"
	"github.com/ffai/ffai/services/sandboxrunner/internal/process"
	"github.com/ffai/ffai/services/sandboxrunner/internal/python"
	"github.com/ffai/ffai/services/sandboxrunner/internal/repos"
	"github.com/ffai/ffai/services/sandboxrunner/internal/runs"
)

// Settings are the operator's choices for the sandbox.
type Settings = runs.Settings

// SettingsFromEnvironment reads the FFAI_SANDBOX variables. The data directory may be empty.
func SettingsFromEnvironment(data string) (Settings, error) {
	return runs.SettingsFromEnvironment(data)
}

// Config is what the service depends on.
type Config struct {
	Directory directoryv1.DirectoryServiceClient
	Files     storagev1.ConversationFileServiceClient
	Sandbox   Settings
	Log       *slog.Logger
	// WebApp has the page on which displays are drawn.
	WebApp http.Handler
	// Hidden is the files and folders that stdio MCP servers must not read.
	Hidden []string
}

// Service is the sandbox runner.
type Service struct {
	server    *process.Server
	sandboxes *runs.Server
	machine   *machine
	workers   *runs.Workers
	browsers  *browser.Server
	git       *repos.Server
}

// New builds the service.
func New(config Config) (*Service, error) {
	if config.Log == nil {
		return nil, errors.New("sandboxrunner needs a logger")
	}
	guard, err := egress.NewGuard(config.Directory)
	sandboxes := runs.NewServer(config.Sandbox)
	sandboxes.Files, sandboxes.Guard, sandboxes.Log = config.Files, guard, config.Log
	return &Service{server: process.NewServer(config.Log, config.Hidden), sandboxes: sandboxes, machine: newMachine(config.Sandbox.Workspaces), workers: runs.NewWorkers(sandboxes), browsers: sandboxes.Browsers(config.WebApp), git: repos.NewServer(config.Sandbox.Repositories(), guard)}, err
}

// Register adds the service's contracts to a server.
func (s *Service) Register(registrar grpc.ServiceRegistrar) {
	sandboxrunnerv1.RegisterSandboxRunnerServiceServer(registrar, s.server)
	sandboxrunnerv1.RegisterSandboxServiceServer(registrar, s.sandboxes)
	sandboxrunnerv1.RegisterMachineServiceServer(registrar, s.machine)
	sandboxrunnerv1.RegisterWorkerServiceServer(registrar, s.workers)
	sandboxrunnerv1.RegisterBrowserServiceServer(registrar, s.browsers)
	sandboxrunnerv1.RegisterRepositoryServiceServer(registrar, s.git)
}

// Drain asks the callers of running processes to finish with them.
func (s *Service) Drain(context.Context) {
	s.server.Leave()
}

// Run waits for ctx to end, and then for every process.
func (s *Service) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { s.workers.Run(ctx) })
	s.sandboxes.Run(ctx)
	s.browsers.Close()
	s.server.Shutdown()
	return nil
}

// SetUp installs the sandbox's Python, unless that is done, and tries the sandbox.
func SetUp(ctx context.Context, settings Settings, out io.Writer) error {
	if !python.Installed(settings.Python) {
		fmt.Fprintf(out, "Installing Python, pandas, openpyxl, python-docx, matplotlib and a Chinese font in %s\n", settings.Python)
		if err := python.Install(ctx, settings.Python, out); err != nil {
			return err
		}
	}
	state, _ := runs.NewServer(settings).GetSandbox(ctx, nil)
	if state.GetProblem() != "" {
		return fmt.Errorf("the sandbox cannot be used: %s", state.GetProblem())
	} else if !state.GetChromium() {
		fmt.Fprintln(out, "The browser tools need Chromium: install the package chromium, on the server or in the sandbox's image")
	}
	_, err := fmt.Fprintf(out, "The sandbox works, with the Python in %s\n", settings.Python)
	return err
}

// Install puts an engine where the sandbox finds it, unless it is there.
func Install(ctx context.Context, settings Settings, name string, out io.Writer) error {
	place, err := engine.In(settings.Engines, name)
	if err == nil && !place.Installed() {
		fmt.Fprintf(out, "Installing %s\n", name)
		var install func(context.Context, io.Writer) error
		if install, err = place.Claim(ctx); err == nil {
			err = install(ctx, out)
		}
	}
	if err != nil {
		return fmt.Errorf("%s was not installed: %w", name, err)
	}
	_, err = fmt.Fprintf(out, "%s is in %s\n", name, place.Dir)
	return err
}

// Problem tries the sandbox, and is empty if it works.
func Problem(settings Settings) string {
	state, _ := runs.NewServer(settings).GetSandbox(context.Background(), nil)
	return state.GetProblem()
}

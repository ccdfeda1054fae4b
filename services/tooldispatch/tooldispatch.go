// Package tooldispatch is the service that every tool call goes through: it
// keeps the registry, makes the one permission decision, and journals each call
// so that none runs twice.
package tooldispatch

import (
	"context"
	"embed"
	"log/slog"

	"github.com/nats-io/nats.go"
	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/grants"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/secrets"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/browser"
	"github.com/ffai/ffai/services/tooldispatch/internal/cli"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/devices"
	"github.com/ffai/ffai/services/tooldispatch/internal/dispatch"
	"github.com/ffai/ffai/services/tooldispatch/internal/extension"
	"github.com/ffai/ffai/services/tooldispatch/internal/grpctool"
	"github.com/ffai/ffai/services/tooldispatch/internal/hook"
	"github.com/ffai/ffai/services/tooldispatch/internal/journal"
	"github.com/ffai/ffai/services/tooldispatch/internal/oauth"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
	"github.com/ffai/ffai/services/tooldispatch/internal/skill"
	"github.com/ffai/ffai/services/tooldispatch/internal/web"
)

//go:embed migrations/*.sql
var files embed.FS

// Schema holds tool dispatch's tables.
var Schema = store.Schema{Name: "tooldispatch", Files: files}

// Config is what the service depends on.
type Config struct {
	DB        *store.DB
	Directory directoryv1.DirectoryServiceClient
	Vault     directoryv1.VaultServiceClient
	UserVault directoryv1.UserVaultServiceClient
	Sandbox   sandboxrunnerv1.SandboxRunnerServiceClient
	Storage   storagev1.StorageServiceClient
	Workspace workspacev1.WorkspaceServiceClient
	Results   storagev1.ResultServiceClient
	Models    modelrouterv1.ModelRouterServiceClient
	Pauses    *pauses.Board
	Log       *slog.Logger
	// Bus wakes the replica that holds a device's poll. It may be nil.
	Bus *nats.Conn
	// Assertions tell other teams' services who the user is.
	Assertions directoryv1.AssertionServiceClient
	// Services connects to each of ToolOwners, by name.
	Services map[string]grpc.ClientConnInterface
	// Sandboxes runs the command-line tools, and Files has the pictures that they make.
	Sandboxes sandboxrunnerv1.SandboxServiceClient
	Files     storagev1.ConversationFileServiceClient
	// PublicURL is where browsers reach the installation.
	PublicURL string
	// SkillFolders hold the operator's skills, which every organisation has.
	SkillFolders []string
	// Sole says that this is the only replica, so that the calls of an earlier process are settled at once.
	Sole bool
}

// ToolOwners names the services that have a method with the tool option, wherever they are in the call order.
func ToolOwners() []string { return grpctool.Owners() }

// Service is one replica of tool dispatch.
type Service struct {
	server  *dispatch.Server
	outside *dispatch.Outside
}

// New connects to nothing: an organisation's servers are reached when it first needs them.
func New(config Config) (*Service, error) {
	guard, err := egress.NewGuard(config.Directory)
	if err != nil {
		return nil, err
	}
	skills, err := skill.NewLibrary(config.DB, config.SkillFolders, config.Log)
	if err != nil {
		return nil, err
	}
	vault := secrets.New(config.Vault, config.Log)
	calls := journal.New(func(scope store.Scope) db.DBTX { return config.DB.As(scope) }, config.Log)
	calls.Sole = config.Sole
	editor := &settings.Editor{DB: config.DB, Vault: vault, Guard: guard, Skills: skills, Users: config.UserVault}
	commands := &cli.Track{Sandbox: config.Sandboxes, Files: config.Files, Directory: config.Directory, Vault: vault, Log: config.Log}
	browsing := &browser.Track{Sandbox: commands, Browsers: sandboxrunnerv1.NewBrowserServiceClient(config.Services["sandboxrunner"]), Keys: grants.NewKeeper(config.UserVault)}
	onDevices := devices.New(config.DB, config.Bus, config.Files)
	server := &dispatch.Server{
		Devices: onDevices, Bindings: storagev1.NewBindingServiceClient(config.Services["storage"]),
		Browser: browsing,
		CLI:     commands,
		DB:      config.DB,
		Editor:  editor,
		Web:     &web.Client{Guard: guard, Vault: vault},
		Journal: calls,
		Core:    core.Services{Workspace: config.Workspace, Storage: config.Storage, Results: config.Results},
		Registry: registry.New(registry.Config{
			DB: config.DB, Directory: config.Directory, Sandbox: config.Sandbox, Vault: vault, Guard: guard, Log: config.Log, Editor: editor, Assertions: config.Assertions,
			Sources:   []registry.Source{registry.OwnServices(config.Services), commands, browsing, onDevices},
			Devices:   onDevices.Capabilities,
			Pauses:    config.Pauses,
			Workspace: config.Services["workspace"],
			Accounts:  oauth.New(oauth.Config{Users: config.UserVault, Vault: vault, Guard: guard, PublicURL: config.PublicURL}),
		}),
	}
	server.Extensions = &extension.Server{
		Registry: server.Registry, Editor: server.Editor, Skills: skills,
		Hooks: &hook.Runner{DB: config.DB, Vault: vault, Guard: guard, Directory: config.Directory, Models: config.Models, Skills: skills},
	}
	server.Core.Skills, server.Core.Easel = server.Extensions, server
	return &Service{outside: &dispatch.Outside{Server: server, PublicURL: config.PublicURL}, server: server}, nil
}

// Register adds the service's contract to a server.
func (s *Service) Register(registrar grpc.ServiceRegistrar) {
	tooldispatchv1.RegisterToolDispatchServiceServer(registrar, s.server)
	tooldispatchv1.RegisterExtensionServiceServer(registrar, s.server.Extensions)
	tooldispatchv1.RegisterOutsideAgentServiceServer(registrar, s.outside)
	tooldispatchv1.RegisterCliServiceServer(registrar, &dispatch.SandboxChecker{Server: s.server})
	tooldispatchv1.RegisterBrowserProfileServiceServer(registrar, &dispatch.BrowserProfiles{Server: s.server})
	tooldispatchv1.RegisterPictureServiceServer(registrar, dispatch.NewPictures(s.server))
	tooldispatchv1.RegisterDeviceServiceServer(registrar, &devices.Service{Track: s.server.Devices, Registry: s.server.Registry})
	tooldispatchv1.RegisterWebServiceServer(registrar, &dispatch.WebTester{Server: s.server})
	tooldispatchv1.RegisterConnectionServiceServer(registrar, &dispatch.Connections{Server: s.server})
	tooldispatchv1.RegisterWorkerPolicyServiceServer(registrar, &dispatch.WorkerPolicy{Server: s.server})
	tooldispatchv1.RegisterPermissionServiceServer(registrar, &dispatch.Permissions{DB: s.server.DB, Registry: s.server.Registry})
}

// Drain waits for the running calls, whose callers may have gone.
func (s *Service) Drain(ctx context.Context) {
	s.server.Devices.Leave()
	s.server.Journal.AwaitIdle(ctx)
}

// Run closes unused servers until ctx ends. It then gives running calls a few
// seconds, for which Postgres and the sandbox runner should still be up.
func (s *Service) Run(ctx context.Context) error {
	go s.server.Extensions.Skills.Watch(ctx)
	go s.server.CLI.Watch(ctx)
	go s.outside.Purge(ctx, s.server.Registry.Log)
	s.server.Registry.Sweep(ctx)
	s.server.Devices.Leave()
	s.server.Journal.Shutdown()
	s.server.Registry.Close()
	return nil
}

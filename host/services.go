// Package host runs services in a process. `ffai up` and `ffai serve` build
// them in the same way, and differ only in where Postgres, NATS and the other
// services are.
package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/directory"
	"github.com/ffai/ffai/services/gateway"
	"github.com/ffai/ffai/services/inbox"
	"github.com/ffai/ffai/services/modelrouter"
	"github.com/ffai/ffai/services/orchestrator"
	"github.com/ffai/ffai/services/queryengine"
	"github.com/ffai/ffai/services/storage"
	"github.com/ffai/ffai/services/tooldispatch"
	"github.com/ffai/ffai/services/trajectory"
	"github.com/ffai/ffai/services/workspace"
)

// serviceNames is in call order: each calls only those after it, and so stops before them.
var serviceNames = []string{"gateway", "inbox", "orchestrator", "queryengine", "tooldispatch", "workspace", "sandboxrunner", "storage", "modelrouter", "trajectory", "directory"}

// callees is whom each service calls besides the directory, whose key they all need.
var callees = map[string][]string{
	"gateway":       serviceNames,
	"inbox":         serviceNames[2:],
	"orchestrator":  {"queryengine", "tooldispatch", "workspace", "sandboxrunner", "storage", "modelrouter"},
	"sandboxrunner": {"storage"},
	"queryengine":   {"tooldispatch", "workspace", "storage", "modelrouter"},
	"tooldispatch":  append(tooldispatch.ToolOwners(), "workspace", "sandboxrunner", "storage", "modelrouter"),
	"workspace":     {"storage", "modelrouter"},
}

var schemas = []store.Schema{outbox.Schema, directory.Schema, trajectory.Schema, modelrouter.Schema, storage.Schema, workspace.Schema, tooldispatch.Schema, queryengine.Schema, orchestrator.Schema, inbox.Schema}

type service interface {
	Register(grpc.ServiceRegistrar)
	Run(context.Context) error
}

func (n *node) build(ctx context.Context, name string) (service, error) {
	log := n.log.With("service", name)
	people := directoryv1.NewDirectoryServiceClient(n.conn(name, "directory"))
	vault := directoryv1.NewVaultServiceClient(n.conn(name, "directory"))
	switch name {
	case "gateway":
		return gateway.New(gateway.Config{Services: n.conns(name), WebDir: os.Getenv("FFAI_WEB_DIR"), TrustedProxies: os.Getenv("FFAI_TRUSTED_PROXIES"), Version: n.version, PublicURL: n.publicURL, Capacity: n.capacity})
	case "inbox":
		return inbox.New(inbox.Config{DB: n.db, Bus: n.bus, Services: n.conns(name), Holders: serviceNames[1:], Pauses: n.pauses, PublicURL: n.publicURL, Log: log})
	case "orchestrator":
		return orchestrator.New(orchestrator.Config{DB: n.db, Bus: n.bus, Services: n.conns(name), Pauses: n.pauses, PublicURL: n.publicURL, Log: log})
	case "queryengine":
		return queryengine.New(queryengine.Config{
			DB: n.db, Bus: n.bus, Directory: people, Log: log, Pauses: n.pauses, Limits: n.limits, Sole: n.sole,
			Workspace:  workspacev1.NewWorkspaceServiceClient(n.conn(name, "workspace")),
			Memory:     workspacev1.NewMemoryServiceClient(n.conn(name, "workspace")),
			Models:     modelrouterv1.NewModelRouterServiceClient(n.conn(name, "modelrouter")),
			Extensions: tooldispatchv1.NewExtensionServiceClient(n.conn(name, "tooldispatch")),
			Tools:      tooldispatchv1.NewToolDispatchServiceClient(n.conn(name, "tooldispatch")),
			Storage:    storagev1.NewStorageServiceClient(n.conn(name, "storage")),
			Results:    storagev1.NewResultServiceClient(n.conn(name, "storage")),
		})
	case "tooldispatch":
		return tooldispatch.New(tooldispatch.Config{
			DB: n.db, Bus: n.bus, Directory: people, Vault: vault, Pauses: n.pauses, Log: log, Sole: n.sole, SkillFolders: filepath.SplitList(os.Getenv("FFAI_SKILLS_PATH")),
			Models:    modelrouterv1.NewModelRouterServiceClient(n.conn(name, "modelrouter")),
			Storage:   storagev1.NewStorageServiceClient(n.conn(name, "storage")),
			Results:   storagev1.NewResultServiceClient(n.conn(name, "storage")),
			Sandboxes: sandboxrunnerv1.NewSandboxServiceClient(n.conn(name, "sandboxrunner")),
			Files:     storagev1.NewConversationFileServiceClient(n.conn(name, "storage")),
			Workspace: workspacev1.NewWorkspaceServiceClient(n.conn(name, "workspace")),
			UserVault: directoryv1.NewUserVaultServiceClient(n.conn(name, "directory")), PublicURL: n.publicURL,
			Services: n.conns(name), Assertions: directoryv1.NewAssertionServiceClient(n.conn(name, "directory")),
			Sandbox: sandboxrunnerv1.NewSandboxRunnerServiceClient(n.conn(name, "sandboxrunner")),
		})
	case "workspace":
		return workspace.New(workspace.Config{
			DB: n.db, Projects: directoryv1.NewProjectServiceClient(n.conn(name, "directory")), Log: log,
			Approvers:         directoryv1.NewApproverServiceClient(n.conn(name, "directory")),
			ConversationFiles: storagev1.NewConversationFileServiceClient(n.conn(name, "storage")),
			Directory:         people,
			People:            directoryv1.NewPeopleServiceClient(n.conn(name, "directory")),
			Drives:            storagev1.NewFileSyncServiceClient(n.conn(name, "storage")),
			Embedder:          modelrouterv1.NewEmbeddingServiceClient(n.conn(name, "modelrouter")),
			PublicURL:         n.publicURL,
		})
	case "sandboxrunner":
		return n.buildSandboxRunner(people, log)
	case "storage":
		return storage.New(storage.Config{DB: n.db, Directory: n.conn(name, "directory"), PublicURL: n.publicURL, Limits: n.storage, Log: log})
	case "modelrouter":
		return modelrouter.New(modelrouter.Config{DB: n.db, Directory: people, Vault: vault, Pauses: n.pauses, Getenv: os.Getenv, Log: log})
	case "trajectory":
		retention, invalid := auditRetention()
		key, err := n.auditKey(ctx)
		if err := errors.Join(invalid, err); err != nil {
			return nil, err
		}
		return trajectory.New(trajectory.Config{DB: n.db, Directory: people, MasterKey: key, Retention: retention, RetentionURL: n.retentionURL, CheckpointDir: n.checkpointDir, Log: log})
	case "directory":
		root, err := n.rootKey(ctx)
		if err != nil {
			return nil, err
		}
		built, err := directory.New(directory.Config{DB: n.db, Pauses: n.pauses, MasterKey: string(root), PublicURL: n.publicURL, Log: log})
		if err != nil {
			return nil, err
		}
		return built, built.Bootstrap(ctx, n.operatorKey)
	}
	return nil, fmt.Errorf("there is no service named %q", name)
}

// Package planning takes people's requests, and turns each into one plan and at most one task.
//
// Every change happens under its conversation's lock, which the end of a task takes too. Only the
// oldest unplanned request of a conversation is due, so they are planned in order. A replica plans
// one under a lease, outside any transaction, and its result counts only if the request's epoch is
// still its own. The plan and its task commit together.
package planning

import (
	"context"

	"github.com/ffai/ffai/libs/doubt"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// Engines lets Hermes and DSH take part, with no tools and no side effects.
type Engines interface {
	// Check says why an engine cannot be asked.
	Check(ctx context.Context, orgID, engine string) error
	Ask(context.Context, work.Question) (work.Answer, error)
	// Discard removes what an engine has kept for a user's conversation.
	Discard(ctx context.Context, user store.Scope, conversation string) error
}

type service struct {
	pb.UnimplementedPlanningServiceServer
	*work.Core
	queue   *queue.Queue
	engines Engines
	woken   chan due
	doubts  doubt.Pool[db.RequestWatchersBehindParams]

	directory   directoryv1.DirectoryServiceClient
	models      modelrouterv1.ModelRouterServiceClient
	permissions tooldispatchv1.PermissionServiceClient
	storage     storagev1.StorageServiceClient
	workspace   workspacev1.WorkspaceServiceClient
}

// Add serves PlanningService.
func Add(tasks *queue.Queue, engines Engines) {
	core := tasks.Core
	s := &service{
		Core: core, queue: tasks, engines: engines, woken: make(chan due, atOnce),
		directory:   directoryv1.NewDirectoryServiceClient(core.Services["directory"]),
		models:      modelrouterv1.NewModelRouterServiceClient(core.Services["modelrouter"]),
		permissions: tooldispatchv1.NewPermissionServiceClient(core.Services["tooldispatch"]),
		storage:     storagev1.NewStorageServiceClient(core.Services["storage"]),
		workspace:   workspacev1.NewWorkspaceServiceClient(core.Services["workspace"]),
	}
	s.doubts.Behind = tasks.Queries(store.Scope{}).RequestWatchersBehind
	pb.RegisterPlanningServiceServer(core, s)
	core.EndHooks[originKind], tasks.EraseHooks[originKind] = s.taskEnded, s.discardSession
	core.Sections, core.Loops = append(core.Sections, section{s}), append(core.Loops, s.run, s.sweep, s.retain)
}

func (s *service) queries(ctx context.Context) *db.Queries {
	return db.New(s.DB.As(store.ScopeOf(ctx)))
}

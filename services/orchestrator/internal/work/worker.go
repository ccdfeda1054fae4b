package work

import (
	"context"
	"errors"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

// The causes with which a worker's context ends.
var (
	// ErrStopped means that the task was paused or cancelled, or is now another replica's. Run's methods return it too.
	ErrStopped = errors.New("the task was stopped")
	// ErrLeaving means that this replica is shutting down. Another then runs the task as Recovered.
	ErrLeaving = errors.New("the orchestrator is stopping")
)

// ErrResting is returned by a Worker whose task is Waiting, and who needs no process meanwhile. Work is called again once
// the owner has answered through the task, or a row of outbox.stirrings has named it.
var ErrResting = errors.New("the task waits for its owner")

// Task is what a worker is given.
type Task struct {
	ID string
	// Order has no Key. Its Engine is set, and its Preset is the one in force: no looser than the owner's ceiling allows.
	Order
	// Profile is the employee as it now is, with the id that it keeps for life. It is nil for the owner's own assistant.
	Profile    *pb.EmployeeEntry
	EmployeeID string
	// Anchor is what this task last stored with Run.Emit, and Inherited what the task that it follows did, if on the same engine.
	Anchor, Inherited string
	// Previous is the prompt and result of the task that it follows up, worded for a model that has not seen them.
	Previous string
	// Phone names the owner's phone that it works on, if its employee is a phone operator.
	Phone string
	// Resumptions counts the times that it has been paused and resumed.
	Resumptions int
	// Recovered says that a replica went away while running it. A worker that cannot tell what was done returns Interrupted.
	Recovered bool
	// Expired tells a Forgetter that its retention has ended, and that nobody asked.
	Expired bool
}

// Event is as in a turn: assistant_text, thinking, tool_use, tool_result, todos_updated and so on.
type Event = queryenginev1.SdkMessage

// Run is a worker's hold on its task. It is safe for concurrent use.
type Run interface {
	// Emit stores events, and with them the anchor unless that is empty. Text with Delta set is only shown live: it needs
	// a BlockId and no Offset, and the whole block must follow. The opening user_text is not the worker's to emit, and a result only adds its usage.
	Emit(ctx context.Context, anchor string, events ...*Event) error
	// Ask stores a permission_request (ToolUseId, Name, Input, Question, and Options, "allow" and "deny" when empty), tells
	// the owner, and waits for the decision. One that nobody answers in a day is denied.
	Ask(ctx context.Context, request *Event) (decision, reason string, err error)
	// Waiting reports whether a request that was emitted is still open.
	Waiting() bool
	// Idle says whether the task only waits, for something other than its owner. Other people's tasks may then pass it.
	Idle(ctx context.Context, idle bool) error
}

// Worker runs tasks on some engines.
type Worker interface {
	// Check says why an engine cannot take an organisation's tasks. It must be quick, and ctx may have no user.
	Check(ctx context.Context, orgID, engine string) error
	// Resumes reports whether the engine can go on from an anchor, which pausing needs.
	Resumes(engine string) bool
	// Work runs a task until it ends or ctx does, and leaves no process behind. Its ctx has no token: see Core.ActAs.
	// The outcome's State is Completed, Failed, Cancelled or Interrupted. An error fails the task with that reason.
	Work(ctx context.Context, task Task, run Run) (Outcome, error)
}

// Stopper is a Worker whose work outlives Work. Stop is called after a pause or a cancellation, through any crash, until it succeeds.
type Stopper interface {
	Stop(ctx context.Context, task Task) error
}

// Spender is a Worker that can tell what a task which others have ended has spent, beyond what its events counted. It is asked after Stop.
type Spender interface {
	Spent(ctx context.Context, task Task) *chatv1.Usage
}

// Answerer is a Worker that emits its own permission requests and responses, and takes the owner's answers itself.
type Answerer interface {
	Answer(ctx context.Context, answer *pb.AnswerTaskRequest) error
}

// Forgetter is a Worker that keeps something of an ended task, which must go when the task's output does.
type Forgetter interface {
	Forget(ctx context.Context, task Task) error
}

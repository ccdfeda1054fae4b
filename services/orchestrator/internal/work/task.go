package work

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/store"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
)

// State is where a task stands.
type State string

// A task's states. The last four are final.
const (
	Queued      State = "queued"
	Running     State = "running"
	Waiting     State = "waiting_approval"
	Paused      State = "paused"
	Completed   State = "completed"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
	Interrupted State = "interrupted"
)

// States is all of them.
var States = []State{Queued, Running, Waiting, Paused, Completed, Failed, Cancelled, Interrupted}

var moves = map[State][]State{
	Queued:  {Running, Cancelled},
	Running: {Waiting, Paused, Completed, Failed, Cancelled, Interrupted},
	Waiting: {Running, Failed, Cancelled, Interrupted},
	Paused:  {Running, Cancelled, Interrupted},
}

// Ended reports whether s is final.
func (s State) Ended() bool { return moves[s] == nil }

// LeadsTo reports whether a task may go from s straight to next.
func (s State) LeadsTo(next State) bool { return slices.Contains(moves[s], next) }

// OwnEngine is FFAI's own agent.
const OwnEngine = "ffai"

// Origin is what made a task, such as {"workflow", the run's id}.
type Origin struct{ Kind, ID string }

// Lock makes a transaction wait for, and hold back, the ends of the origin's tasks. One that locks
// its own rows and then cancels tasks calls it first, so that it cannot deadlock with an EndHook.
func (o Origin) Lock(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('origin ' || $1::text, 0))`, o.Kind+" "+o.ID)
	return err
}

// Order asks for a task.
type Order struct {
	Owner Owner
	// Key makes the order idempotent among its owner's of the same origin kind, for good. Empty, it is always a new task.
	Key    string
	Origin Origin
	// Employee is a name. Without one, the owner's own assistant does the work.
	Employee string
	// Engine pins the engine; it is the employee's present one when empty.
	Engine string
	// Preset is the assistant's ("standard" when empty). It can only tighten an employee's.
	Preset string
	// Title is the prompt's start when empty.
	Title, Prompt string
	// Project and Repository are names.
	Project, Repository string
	AttachmentIDs       []string
	// Follows is a task of the same owner. This one starts once that has ended, and goes on from it.
	Follows string
	// Retry says that it repeats the task that it follows.
	Retry bool
}

// Outcome is how a task ended.
type Outcome struct {
	State State
	// Result is the worker's last answer, and Error the reason for any state but Completed.
	Result, Error string
	Usage         *chatv1.Usage
	// Diff is what the task changed, and Branch where its repository has that.
	Diff, Branch string
}

// Ended is a task that is ending.
type Ended struct {
	ID string
	// Order has no Key.
	Order
	Outcome
}

// EndHook runs once for each task of an origin kind, in the transaction that ends it: scoped to its
// owner, with its origin locked, and with no token. It may submit and cancel. After an error the end is tried again.
type EndHook func(ctx context.Context, tx pgx.Tx, task Ended) error

// Tasks is the only writer of tasks. Its transactions must come from store.DB.Tx.
type Tasks interface {
	// Submit queues orders whose owners are all in the transaction's organisation, and returns their tasks' ids in order.
	// They start as soon as it commits. An unknown employee is NotFound, and leaves the transaction usable and unchanged.
	Submit(ctx context.Context, tx pgx.Tx, orders ...Order) ([]string, error)
	// Cancel ends those of the scope's user's tasks that have not ended, and runs their hooks.
	Cancel(ctx context.Context, tx pgx.Tx, reason string, ids ...string) error
	// Announce tells a user's open pages that their work has changed.
	Announce(owner store.Scope)
}

// Package queue is the only writer of tasks. It queues them, gives each to one replica at a time, and ends each once.
//
// A task's row says who holds it. The holder's writes carry the epoch at which it took the task, so a pause,
// a cancellation or a takeover, which all raise the epoch, fence it out. Hints make this prompt; a survey each second makes it certain.
package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/doubt"
	"github.com/ffai/ffai/libs/fair"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	// lease is how long a silent replica keeps its tasks.
	lease = 5 * time.Second
	// perUser is how many tasks a user's own assistant has in hand at once.
	perUser = 4
	// perReplica bounds the workers that one replica starts. Organisations share it.
	perReplica = 256
	// lanesPerClaim bounds the locks that one statement takes.
	lanesPerClaim = 64
)

// ErrNoTask also stands for somebody else's.
var ErrNoTask = status.Error(codes.NotFound, "you have no such task")

// Queue is one replica's.
type Queue struct {
	*work.Core
	// EraseHooks are by origin kind. One runs before a task is erased, to remove what its origin has copied of it.
	EraseHooks map[string]func(ctx context.Context, owner store.Scope, originID string) error

	me    string
	hints *hints
	// places counts holds by organisation.
	places *fair.Shares
	doubts doubt.Pool[db.TaskWatchersBehindParams]

	mu sync.Mutex
	// turns has the lanes to claim from next, in order, and woken the same as a set.
	turns []string
	woken map[string]bool
	holds map[string]*hold
	kick  chan struct{}

	// leaving is closed when the replica starts to drain, and left once it has given up its tasks.
	leaving, left chan struct{}
	leave         func()
}

// Add gives a core its Tasks.
func Add(core *work.Core) *Queue {
	q := &Queue{
		Core: core, me: uuid.NewString(), hints: newHints(core.Bus), woken: map[string]bool{}, holds: map[string]*hold{},
		places: fair.New(perReplica), kick: make(chan struct{}, 1), leaving: make(chan struct{}), left: make(chan struct{}),
		EraseHooks: map[string]func(context.Context, store.Scope, string) error{},
	}
	q.doubts.Behind = q.Queries(store.Scope{}).TaskWatchersBehind
	q.leave = sync.OnceFunc(func() { close(q.leaving) })
	core.Tasks, core.Loops = q, append(core.Loops, q.dispatch, q.retain, q.watchPhones)
	return q
}

// Drain leaves this replica's tasks and watchers to the others.
func (q *Queue) Drain(ctx context.Context) {
	q.leave()
	select {
	case <-q.left:
	case <-ctx.Done():
	}
}

// Wake has this replica look for tasks to start in some lanes.
func (q *Queue) Wake(lanes ...string) {
	q.mu.Lock()
	for _, lane := range lanes {
		if !q.woken[lane] {
			q.woken[lane], q.turns = true, append(q.turns, lane)
		}
	}
	q.mu.Unlock()
	select {
	case q.kick <- struct{}{}:
	default:
	}
}

// Queries runs statements as a task's owner.
func (q *Queue) Queries(scope store.Scope) *db.Queries { return db.New(q.DB.As(scope)) }

// Get returns one of a user's tasks.
func (q *Queue) Get(ctx context.Context, scope store.Scope, id string) (db.OrchestratorTask, error) {
	return found(q.Queries(scope).GetTask(ctx, id))
}

func found[T any](row T, err error) (T, error) {
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoTask
	}
	return row, err
}

// Link is the path of a task's page.
func Link(id string) string { return "/work/tasks/" + id }

func audit(kind string, row *db.OrchestratorTask) *auditv1.Event {
	return &auditv1.Event{Type: "task." + kind, Subject: row.ID, UserId: row.UserID, UserEmail: row.Email, Attributes: map[string]string{
		"employee": row.Employee, "engine": row.Engine, "origin": row.OriginKind,
	}}
}

// persist repeats an idempotent step until it succeeds, fails for good, or ctx ends.
func (q *Queue) persist(ctx context.Context, step func() error) error {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := step(); !store.Unavailable(err) && !fault.Transient(err) {
			return err
		}
		if beat.Sleep(ctx, pause) != nil {
			return context.Cause(ctx)
		}
	}
}

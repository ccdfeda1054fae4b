package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	maxDiffBytes = 4 << 20
	// byAdmin is the reason for the one cancellation that is news to a task's owner.
	byAdmin = "an administrator cancelled it"
)

// ownNotices are the origins that tell their owner about the whole, so their tasks end quietly.
var ownNotices = []string{"schedule", "workflow"}

func lockForEnd(ctx context.Context, tx pgx.Tx, task *db.OrchestratorTask) (db.OrchestratorTask, error) {
	if origin := OrderOf(task).Origin; origin.ID != "" {
		if err := origin.Lock(ctx, tx); err != nil {
			return db.OrchestratorTask{}, err
		}
	}
	return found(db.New(tx).LockTask(ctx, task.ID))
}

// changed tells the task's watchers, and a holder that it has been fenced out.
func (q *Queue) changed(row *db.OrchestratorTask, fenced bool) {
	q.hints.Tell(toWatchers(row.ID), nil)
	q.Announce(store.Scope{OrgID: row.OrgID, UserID: row.UserID})
	if fenced && row.Holder != nil {
		q.hints.Tell(toHolder(row.ID), fmt.Append(nil, stopHint, row.Epoch+1))
	} else {
		q.Wake(row.Lane)
	}
}

// end is the only way that a task ends. Its row is locked, and has not ended.
func (q *Queue) end(ctx context.Context, tx pgx.Tx, row *db.OrchestratorTask, outcome work.Outcome) error {
	queries, usage := db.New(tx), addUsage(row.Usage, outcome.Usage)
	outcome.Result, outcome.Usage = text.Storable(text.Head(cmp.Or(outcome.Result, row.Result), maxTextBytes)), Usage(usage)
	outcome.Error, outcome.Diff = text.Storable(text.Extract(outcome.Error, maxOutputBytes)), text.Storable(text.Extract(outcome.Diff, maxDiffBytes))
	err := queries.EndTask(ctx, db.EndTaskParams{
		ID: row.ID, State: string(outcome.State), Holder: row.Holder, Result: outcome.Result, Error: outcome.Error, Usage: usage,
		Branch: outcome.Branch, HasDiff: outcome.Diff != "",
	})
	if err == nil && outcome.Diff != "" {
		err = queries.PutTaskDiff(ctx, db.PutTaskDiffParams{TaskID: row.ID, Diff: outcome.Diff})
	}
	if err == nil && row.State == string(work.Waiting) {
		err = closeRequests(ctx, tx, row.UserID, db.DecideTaskRequestsParams{TaskID: row.ID, Decision: withdrawn}, outbox.Cancelled)
	}
	if err == nil && (outcome.State != work.Cancelled || outcome.Error == byAdmin) && !slices.Contains(ownNotices, row.OriginKind) {
		err = outbox.Post(ctx, tx, &noticev1.Notice{
			UserId: row.UserID, Key: "task:" + row.ID + ":ended", Kind: outbox.TaskEnded, Link: Link(row.ID), SessionId: row.ID,
			Arguments: map[string]string{"title": row.Title, "state": string(outcome.State), "text": cmp.Or(outcome.Error, outcome.Result)},
		})
	}
	if err == nil {
		event := audit("ended", row)
		event.Attributes["state"] = string(outcome.State)
		err = outbox.Record(ctx, tx, event)
	}
	if hook := q.EndHooks[row.OriginKind]; err == nil && hook != nil {
		err = hook(ctx, tx, work.Ended{ID: row.ID, Order: OrderOf(row), Outcome: outcome})
	}
	q.DB.AfterCommit(tx, func() {
		metrics.Tasks.WithLabelValues(string(outcome.State)).Inc()
		q.changed(row, true)
	})
	return err
}

// Cancel implements work.Tasks.
func (q *Queue) Cancel(ctx context.Context, tx pgx.Tx, reason string, ids ...string) error {
	for _, id := range ids {
		if err := q.endIf(ctx, tx, id, work.Outcome{State: work.Cancelled, Error: reason}, func(state work.State) bool { return !state.Ended() }); err != nil {
			return err
		}
	}
	return nil
}

// CancelLane cancels everybody's tasks in some states with one of the caller's organisation's employees, and counts them.
func (q *Queue) CancelLane(ctx context.Context, employeeID string, states []string) (cancelled int32, err error) {
	scope := store.ScopeOf(ctx)
	found, err := q.Queries(scope).ListEmployeeTasks(ctx, db.ListEmployeeTasksParams{EmployeeID: employeeID, States: states})
	if err != nil {
		return 0, err
	}
	// An end's hook works for the task's owner, so it must not see the caller.
	ctx = identity.WithCaller(ctx, identity.Caller{})
	for _, task := range found {
		var applies bool
		err := q.DB.Tx(ctx, store.Scope{OrgID: scope.OrgID, UserID: task.UserID}, func(tx pgx.Tx) error {
			return q.endIf(ctx, tx, task.ID, work.Outcome{State: work.Cancelled, Error: byAdmin}, func(state work.State) bool {
				applies = slices.Contains(states, string(state))
				return applies
			})
		})
		if err != nil {
			return cancelled, err
		} else if applies {
			cancelled++
		}
	}
	return cancelled, nil
}

// endIf does nothing for a task in another state, or for none.
func (q *Queue) endIf(ctx context.Context, tx pgx.Tx, id string, outcome work.Outcome, applies func(work.State) bool) error {
	row, err := found(db.New(tx).GetTask(ctx, id))
	if err == nil && applies(work.State(row.State)) {
		row, err = lockForEnd(ctx, tx, &row)
	}
	if errors.Is(err, ErrNoTask) {
		return nil
	} else if err != nil || !applies(work.State(row.State)) {
		return err
	}
	return q.end(ctx, tx, &row, outcome)
}

// Refusal says that a task's state does not allow something.
func Refusal(state, verb string) error {
	return status.Errorf(codes.FailedPrecondition, "a task that is %s cannot be %s", strings.Replace(state, "_", " for ", 1), verb)
}

// Pause stops the worker of one of the calling user's tasks.
func (q *Queue) Pause(ctx context.Context, id string) error {
	return q.steer(ctx, id, "paused", func(queries *db.Queries, row *db.OrchestratorTask) (bool, error) {
		switch state, worker := work.State(row.State), q.Workers[row.Engine]; {
		case state == work.Paused:
			return false, nil
		case !state.LeadsTo(work.Paused):
			return false, Refusal(row.State, "paused")
		case worker == nil || !worker.Resumes(row.Engine):
			return false, status.Errorf(codes.FailedPrecondition, "the engine %s cannot resume a task, so this one cannot be paused", row.Engine)
		}
		return true, queries.PauseTask(ctx, id)
	})
}

// Resume undoes Pause.
func (q *Queue) Resume(ctx context.Context, id string) error {
	return q.steer(ctx, id, "resumed", func(queries *db.Queries, row *db.OrchestratorTask) (bool, error) {
		switch work.State(row.State) {
		case work.Paused:
			return true, queries.ResumeTask(ctx, id)
		case work.Running, work.Waiting:
			return false, nil
		default:
			return false, Refusal(row.State, "resumed")
		}
	})
}

func (q *Queue) steer(ctx context.Context, id, verb string, move func(*db.Queries, *db.OrchestratorTask) (moved bool, err error)) error {
	return q.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		row, err := found(db.New(tx).LockTask(ctx, id))
		if err != nil {
			return err
		}
		if moved, err := move(db.New(tx), &row); err != nil || !moved {
			return err
		}
		q.DB.AfterCommit(tx, func() { q.changed(&row, verb == "paused") })
		return outbox.Record(ctx, tx, audit(verb, &row))
	})
}

package queue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// RetentionDays is how long an ended task keeps its words and output.
const RetentionDays = 90

// Erase deletes an ended task's words and output. Its row stays, as the receipt for its key.
func (q *Queue) Erase(ctx context.Context, scope store.Scope, id, kind string) error {
	row, err := q.Get(ctx, scope, id)
	if err != nil || row.Erased {
		return err
	}
	if !work.State(row.State).Ended() {
		return Refusal(row.State, "erased")
	}
	if forgetter, ok := q.Workers[row.Engine].(work.Forgetter); ok && row.StartTime != nil {
		task := bare(&row)
		// The key that began it may be long gone.
		task.Owner.KeyID, task.Expired = "", kind == "expired"
		if err := forgetter.Forget(ctx, task); err != nil {
			return err
		}
	}
	if hook := q.EraseHooks[row.OriginKind]; hook != nil {
		if err := hook(ctx, scope, row.OriginID); err != nil {
			return err
		}
	}
	defer q.Announce(scope)
	return q.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		if erased, err := db.New(tx).EraseTask(ctx, id); err != nil || erased == 0 {
			return err
		}
		// Its notices name it as their session, so that they go with it.
		forget := &noticev1.Notice{UserId: row.UserID, SessionId: row.ID, Outcome: outbox.Erased}
		return errors.Join(outbox.Post(ctx, tx, forget), outbox.Record(ctx, tx, audit(kind, &row)))
	})
}

func (q *Queue) retain(ctx context.Context) {
	beat.Every(ctx, 10*time.Minute, q.Log, "old tasks were not cleared away", func(ctx context.Context) error {
		return errors.Join(q.EndForgotten(ctx), q.Expire(ctx))
	})
}

// EndForgotten interrupts the tasks that have been paused for a day, since each holds up its owner's later ones.
func (q *Queue) EndForgotten(ctx context.Context) error {
	due, err := q.Queries(store.Scope{}).ForgottenTasks(ctx)
	for _, task := range due {
		err = errors.Join(err, q.DB.Tx(ctx, store.Scope{OrgID: task.OrgID, UserID: task.UserID}, func(tx pgx.Tx) error {
			return q.endIf(ctx, tx, task.ID, work.Outcome{State: work.Interrupted, Error: "it was paused for more than a day"},
				func(state work.State) bool { return state == work.Paused })
		}))
	}
	return err
}

// Expire erases the tasks that ended too long ago. One that fails does not hold up the rest.
func (q *Queue) Expire(ctx context.Context) (failure error) {
	for skipped := int32(0); ; {
		due, err := q.Queries(store.Scope{}).ExpiredTasks(ctx, db.ExpiredTasksParams{Days: RetentionDays, Skipped: skipped})
		if err != nil || len(due) == 0 {
			return cmp.Or(err, failure)
		}
		for _, task := range due {
			if err := q.Erase(ctx, store.Scope{OrgID: task.OrgID, UserID: task.UserID}, task.ID, "expired"); err != nil {
				skipped, failure = skipped+1, err
			}
		}
	}
}

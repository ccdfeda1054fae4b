package queue

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// statementTimeout keeps a connection that has gone silent from stopping the loop.
const statementTimeout = 2 * lease

// claimed is a task that this replica holds.
type claimed struct {
	ID, OrgID, UserID, Lane string
	Epoch                   int32
	Recovered               bool
}

// dispatch alone starts workers, so a survey never races with a claim.
func (q *Queue) dispatch(ctx context.Context) {
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	var workers, clock sync.WaitGroup
	ticks := make(chan struct{}, 1)
	clock.Go(func() { q.keepLease(running, ticks) })
	start := func(task claimed) { q.start(running, &workers, task) }
	for failing, ended := false, false; !ended; {
		var err error
		select {
		case <-ticks:
			err = q.survey(ctx, start)
		case <-q.kick:
			err = q.claim(ctx, start)
		case <-q.leaving:
			ended = true
		case <-ctx.Done():
			ended = true
		}
		if err != nil && !failing && ctx.Err() == nil {
			q.Log.WarnContext(ctx, "cannot start tasks", "error", err)
		}
		failing = err != nil
	}
	q.leave()
	stop(work.ErrLeaving)
	workers.Wait()
	clock.Wait()
	// If this fails, the lease runs out.
	_ = q.renew(context.WithoutCancel(ctx), 0)
	close(q.left)
}

// keepLease also sets the beat of the survey. An idle replica writes nothing.
func (q *Queue) keepLease(ctx context.Context, ticks chan<- struct{}) {
	beat.Every(ctx, time.Second, q.Log, "cannot renew the lease on tasks", func(ctx context.Context) error {
		select {
		case ticks <- struct{}{}:
		default:
		}
		if len(q.held()) == 0 {
			return nil
		}
		return q.renew(ctx, lease)
	})
}

func (q *Queue) renew(ctx context.Context, length time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, lease/2)
	defer cancel()
	_, err := q.DB.As(store.Scope{}).Exec(ctx, `SELECT orchestrator.renew_lease($1, $2)`, q.me, length.Seconds())
	return err
}

func (q *Queue) held() map[string]*hold {
	q.mu.Lock()
	defer q.mu.Unlock()
	return maps.Clone(q.holds)
}

// paused lists whose tasks may not start. A pause of writes holds them all, since a worker's own are not FFAI's to refuse.
func paused(list pauses.List) []string {
	whose := []string{}
	for org, standing := range list {
		for _, pause := range standing {
			switch pause.Kind {
			case pauses.Writes:
				whose = append(whose, org)
			case pauses.User:
				whose = append(whose, org+"/"+strings.ToLower(pause.Name))
			}
		}
	}
	return whose
}

// survey makes up for every hint that was lost.
func (q *Queue) survey(ctx context.Context, start func(claimed)) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	known := q.held()
	rows, err := q.DB.As(store.Scope{}).Query(ctx, `SELECT id, org_id, user_id, lane::text, epoch, true FROM orchestrator.survey($1, $2, $3, $4, $5, $6)`,
		q.me, lease.Seconds(), perUser, paused(q.Pauses.Known()), q.crowded(known), perReplica)
	if err != nil {
		return err
	}
	seen, err := pgx.CollectRows(rows, pgx.RowToStructByPos[claimed])
	if err != nil {
		return err
	}
	for _, task := range seen {
		switch h := known[task.ID]; {
		case task.ID == "":
			q.Wake(task.Lane)
		case h == nil:
			// The answer to its claim never arrived.
			start(task)
		case h.Epoch == task.Epoch:
			delete(known, task.ID)
		}
	}
	for _, h := range known {
		h.stop(work.ErrStopped)
	}
	return nil
}

// crowded lists the organisations that have their share of this replica.
func (q *Queue) crowded(holds map[string]*hold) []string {
	orgs := []string{}
	for _, h := range holds {
		if !slices.Contains(orgs, h.OrgID) && !q.places.HasRoom(h.OrgID) {
			orgs = append(orgs, h.OrgID)
		}
	}
	return orgs
}

// nextLanes takes the lanes that were woken first.
func (q *Queue) nextLanes() (lanes []string, more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := min(len(q.turns), lanesPerClaim)
	lanes, q.turns = q.turns[:taken:taken], q.turns[taken:]
	for _, lane := range lanes {
		delete(q.woken, lane)
	}
	return lanes, len(q.turns) > 0
}

func (q *Queue) claim(ctx context.Context, start func(claimed)) error {
	lanes, more := q.nextLanes()
	if more {
		q.Wake()
	}
	if len(lanes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	list, err := q.Pauses.Current(ctx)
	if err != nil {
		return err
	}
	// One claim takes only part of what is free, so that it cannot carry an organisation far past its share.
	holds := q.held()
	maps.DeleteFunc(holds, func(_ string, h *hold) bool { return h.idle.Load() })
	most := max(0, perReplica-len(holds)+7) / 8
	rows, err := q.DB.As(store.Scope{}).Query(ctx,
		`SELECT id::text, org_id::text, user_id::text, lane::text, epoch, recovered FROM orchestrator.claim($1, $2, $3, $4, $5, $6, $7)`,
		q.me, lease.Seconds(), perUser, paused(list), q.crowded(holds), most, lanes)
	if err != nil {
		return err
	}
	won, err := pgx.CollectRows(rows, pgx.RowToStructByPos[claimed])
	for _, task := range won {
		start(task)
	}
	if most > 0 && len(won) >= most {
		q.Wake(lanes...)
	}
	return err
}

func (q *Queue) start(ctx context.Context, workers *sync.WaitGroup, task claimed) {
	h := &hold{claimed: task, q: q, scope: store.Scope{OrgID: task.OrgID, UserID: task.UserID}, requests: map[string]bool{}}
	working, stop := context.WithCancelCause(ctx)
	h.stop = stop
	q.mu.Lock()
	q.holds[task.ID] = h
	q.mu.Unlock()
	q.places.Force(task.OrgID)
	metrics.TasksHeld.Inc()
	workers.Go(func() {
		defer stop(work.ErrStopped)
		deaf := q.hints.Listen(toHolder(task.ID), h.hear)
		if err := h.run(ctx, working); err != nil && !errors.Is(err, ErrNoTask) && ctx.Err() == nil {
			// It is still this replica's, so the next survey takes it up again.
			q.Log.ErrorContext(ctx, "a task could not be settled", "task", task.ID, "error", err)
		}
		deaf()
		h.setIdle(false)
		metrics.TasksHeld.Dec()
		q.mu.Lock()
		if q.holds[task.ID] == h {
			delete(q.holds, task.ID)
		}
		q.mu.Unlock()
		// A crowded organisation's place is the survey's to give, so that it goes to the oldest task and not to the same lane.
		hadRoom := q.places.HasRoom(task.OrgID)
		if q.places.Release(task.OrgID); hadRoom {
			q.Wake(task.Lane)
		}
	})
}

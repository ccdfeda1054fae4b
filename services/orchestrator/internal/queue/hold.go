package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// hold is this replica's grip on one task, and its worker's work.Run.
type hold struct {
	claimed
	q     *Queue
	scope store.Scope
	stop  context.CancelCauseFunc

	// mu keeps events in order, and guards the rest.
	mu        sync.Mutex
	lastEvent int64
	requests  map[string]bool
	live      []*block
	// watched says that somebody has asked for live text.
	watched bool

	idle atomic.Bool
}

func (h *hold) hear(hint []byte) {
	if string(hint) == resendHint {
		go h.resend()
	} else if number, ok := strings.CutPrefix(string(hint), stopHint); ok {
		if epoch, _ := strconv.ParseInt(number, 10, 32); int32(epoch) > h.Epoch {
			h.stop(work.ErrStopped)
		}
	}
}

func (h *hold) read(ctx context.Context) (row db.OrchestratorTask, mine bool, err error) {
	err = h.q.persist(ctx, func() (err error) {
		row, err = h.q.Get(ctx, h.scope, h.ID)
		return err
	})
	return row, err == nil && row.Holder != nil && *row.Holder == h.q.me, err
}

func (h *hold) current(state string, epoch int32) bool {
	return epoch == h.Epoch && (state == string(work.Running) || state == string(work.Waiting))
}

// run works on the task until it ends or is stopped. Only leaving ends ctx; a stop also ends working.
func (h *hold) run(ctx, working context.Context) error {
	row, mine, err := h.read(ctx)
	if !mine {
		return err
	}
	if h.current(row.State, row.Epoch) {
		h.q.hints.Tell(toWatchers(h.ID), nil)
		h.q.Announce(h.scope)
		h.setIdle(row.Idle)
		outcome, err := h.work(working, &row)
		if err == nil {
			if err := h.finish(ctx, &row, outcome); !errors.Is(err, work.ErrStopped) {
				return err
			}
		} else if errors.Is(err, work.ErrResting) {
			if err := h.q.Queries(h.scope).RestTask(ctx, db.RestTaskParams{ID: h.ID, Epoch: h.Epoch}); err != nil {
				return err
			}
		}
		if row, mine, err = h.read(ctx); !mine || h.current(row.State, row.Epoch) {
			return err
		}
	}
	return h.letGo(ctx, &row)
}

// work has no outcome if the worker rests or was cut short.
func (h *hold) work(ctx context.Context, row *db.OrchestratorTask) (outcome work.Outcome, err error) {
	if h.Recovered {
		metrics.TaskRecoveries.Inc()
	} else if row.Resumptions == 0 && row.Anchor == "" {
		metrics.TaskWait.Observe(row.StartTime.Sub(row.CreateTime).Seconds())
	}
	var task work.Task
	err = h.q.persist(ctx, func() (err error) {
		task, err = h.prepare(ctx, row)
		return err
	})
	if worker := h.q.Workers[row.Engine]; worker == nil {
		err = fmt.Errorf("there is no engine called %q", row.Engine)
	} else if err == nil {
		outcome, err = worker.Work(ctx, task, h)
	}
	if errors.Is(err, work.ErrResting) {
		return outcome, err
	} else if errors.Is(err, work.ErrStopped) || ctx.Err() != nil && (err != nil || outcome.State != work.Completed) {
		return outcome, work.ErrStopped
	}
	if err != nil {
		outcome.State, outcome.Error = work.Failed, status.Convert(err).Message()
	} else if !work.Running.LeadsTo(outcome.State) || !outcome.State.Ended() {
		outcome.State, outcome.Error = work.Failed, "the worker stopped without a result"
	}
	return outcome, nil
}

func (h *hold) prepare(ctx context.Context, row *db.OrchestratorTask) (work.Task, error) {
	task, err := h.q.brief(ctx, row)
	task.Recovered = h.Recovered
	var open []string
	if err == nil && row.State == string(work.Waiting) {
		open, err = h.q.Queries(h.scope).OpenTaskRequests(ctx, h.ID)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range open {
		h.requests[id] = true
	}
	h.lastEvent = row.LastEvent
	return task, err
}

// Waiting implements work.Run.
func (h *hold) Waiting() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.requests) > 0
}

// Idle implements work.Run.
func (h *hold) Idle(ctx context.Context, idle bool) error {
	if h.idle.Load() == idle {
		return nil
	}
	err := h.q.persist(ctx, func() error {
		return h.q.Queries(h.scope).IdleTask(ctx, db.IdleTaskParams{ID: h.ID, Epoch: h.Epoch, Idle: idle})
	})
	if err == nil {
		h.setIdle(idle)
		h.q.Wake(h.Lane)
	}
	return err
}

// setIdle gives up the task's place on this replica, or takes it back.
func (h *hold) setIdle(idle bool) {
	if was := h.idle.Swap(idle); idle && !was {
		h.q.places.Release(h.OrgID)
	} else if was && !idle {
		h.q.places.Force(h.OrgID)
	}
}

// finish tries until it is done: an outcome that is dropped would have to be earned again.
func (h *hold) finish(ctx context.Context, task *db.OrchestratorTask, outcome work.Outcome) error {
	for warned := false; ; warned = true {
		// A replica that is leaving still gets one try.
		trying, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
		err := h.q.DB.Tx(trying, h.scope, func(tx pgx.Tx) error {
			row, err := lockForEnd(trying, tx, task)
			if err != nil {
				return err
			} else if !h.current(row.State, row.Epoch) {
				return work.ErrStopped
			}
			row.Holder = nil
			return h.q.end(trying, tx, &row, outcome)
		})
		cancel()
		if err == nil && outcome.State == work.Failed && task.Employee != "" {
			// Its engine may be the cause. If this is lost, the next failure asks again.
			_ = h.q.Queries(h.scope).DoubtEmployee(ctx, h.Lane)
		}
		if err == nil || errors.Is(err, work.ErrStopped) || errors.Is(err, ErrNoTask) {
			return err
		}
		if !warned && !store.Unavailable(err) {
			h.q.Log.WarnContext(ctx, "a task's end was not stored, and is tried again", "task", h.ID, "error", err)
		}
		if err := beat.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// letGo frees a stopped task's place once nothing of its worker runs. One that ends meanwhile is stirred, to have its cost counted.
func (h *hold) letGo(ctx context.Context, row *db.OrchestratorTask) error {
	defer h.q.hints.Tell(toWatchers(h.ID), nil)
	return h.q.persist(ctx, func() error {
		if stopper, ok := h.q.Workers[row.Engine].(work.Stopper); ok {
			if err := stopper.Stop(ctx, bare(row)); err != nil {
				return err
			}
		}
		release := db.ReleaseTaskParams{ID: h.ID, Holder: &h.q.me}
		if work.State(row.State).Ended() {
			release.Usage = addUsage(row.Usage, nil)
			if spender, ok := h.q.Workers[row.Engine].(work.Spender); ok {
				release.Usage = addUsage(row.Usage, spender.Spent(ctx, bare(row)))
			}
		}
		return h.q.Queries(h.scope).ReleaseTask(ctx, release)
	})
}

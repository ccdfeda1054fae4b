package journal

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/progress"
)

var (
	errShutdown = status.Error(codes.Unavailable, "tool dispatch is shutting down")
	// errSettled interrupts a tool whose call was settled by someone else.
	errSettled = errors.New("it was withdrawn")
)

// Tool does a call's work. When ctx ends it must return promptly; the cause is
// a clause that says why.
type Tool func(ctx context.Context) *outcome.Outcome

// flight is this process's attempt to claim and run a call.
type flight struct {
	call      *Call
	claim     int64
	interrupt context.CancelCauseFunc
	// unclaimed tells the first caller that the claim got an error.
	unclaimed chan error
	// progress is stored with each renewal, where any replica can read it.
	progress progress.Latest

	done chan struct{}
	// result is nil if the flight learnt no outcome.
	result *outcome.Outcome
}

func (f *flight) wait(ctx context.Context) (*outcome.Outcome, error) {
	select {
	case <-f.done:
		return f.result, nil
	case err := <-f.unclaimed:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (j *Journal) flight(key Key) *flight {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.flights[key]
}

// Run claims the call, runs the tool and stores its outcome, all of which go on
// if ctx ends. For a call that was claimed before, it returns that outcome instead.
func (j *Journal) Run(ctx context.Context, call *Call, tool Tool) (*outcome.Outcome, error) {
	for {
		f, err := j.launch(ctx, call, tool)
		if err != nil {
			return nil, err
		}
		if result, err := f.wait(ctx); result != nil || err != nil {
			return result, err
		}
		if result, err := j.watch(ctx, call); result != nil || err != nil {
			return result, err
		}
	}
}

// launch returns the call's flight, and starts one if there is none.
func (j *Journal) launch(ctx context.Context, call *Call, tool Tool) (*flight, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if f := j.flights[call.Key]; f != nil {
		return f, nil
	}
	if j.draining {
		return nil, errShutdown
	}
	ctx = context.WithoutCancel(ctx)
	work, interrupt := context.WithCancelCause(ctx)
	f := &flight{call: call, claim: rand.Int64(), interrupt: interrupt, unclaimed: make(chan error, 1), done: make(chan struct{})}
	j.flights[call.Key] = f
	go func() {
		defer j.land(f)
		if j.claim(ctx, f) {
			f.result = j.fly(ctx, work, f, tool)
		}
	}()
	return f, nil
}

func (j *Journal) land(f *flight) {
	f.interrupt(nil)
	j.mu.Lock()
	delete(j.flights, f.call.Key)
	j.mu.Unlock()
	close(f.done)
}

// claim reports whether this flight holds the call.
func (j *Journal) claim(ctx context.Context, f *flight) bool {
	held, err := j.enter(ctx, f.call, running, f.claim, nil, f.call.event("tool.started", f.call.Input))
	if err == nil {
		return held
	}
	f.unclaimed <- err
	// The claim may have committed, and then nobody else can run the call.
	return store.Unavailable(err) && j.persist(func() (err error) {
		held, err = j.renew(ctx, f)
		return err
	}) == nil && held
}

func (j *Journal) renew(ctx context.Context, f *flight) (held bool, err error) {
	key := f.call.Key
	rows, err := j.queries(key).RenewClaim(ctx, db.RenewClaimParams{
		OrgID: key.OrgID, UserID: key.UserID, SessionID: key.SessionID, ID: key.ID, Claim: f.claim, Lease: lease.Seconds(), Progress: f.progress.Text(),
	})
	return rows > 0, err
}

// Progress is what a running call had reported when its claim was last renewed.
func (j *Journal) Progress(ctx context.Context, key Key) (string, error) {
	return j.queries(key).GetProgress(ctx, db.GetProgressParams{OrgID: key.OrgID, UserID: key.UserID, SessionID: key.SessionID, ID: key.ID})
}

// keepClaim renews until the flight lands. A short call lands before the first renewal.
func (j *Journal) keepClaim(ctx context.Context, f *flight) {
	for {
		held, err := j.renew(ctx, f)
		pause := renewInterval
		if err != nil {
			pause = retryInterval
		} else if !held {
			f.interrupt(errSettled)
			return
		}
		select {
		case <-time.After(pause):
		case <-f.done:
			return
		}
	}
}

// fly runs a claimed call, and returns the outcome that stands.
func (j *Journal) fly(ctx, work context.Context, f *flight, tool Tool) *outcome.Outcome {
	defer time.AfterFunc(renewInterval, func() { j.keepClaim(ctx, f) }).Stop()
	started := time.Now()
	result := j.invoke(progress.To(work, &f.progress), tool)
	result.DurationMs = int32(time.Since(started).Milliseconds())
	kind := "tool.finished"
	if _, withdrawn := errors.AsType[withdrawal](context.Cause(work)); withdrawn && !outcome.Definite(result) {
		kind = "tool.withdrawn"
	}
	stored, err := j.conclude(ctx, f.call, result, kind)
	if err != nil {
		j.log.ErrorContext(ctx, "a tool call's outcome was not stored", "call", f.call.ID, "error", err)
		return nil
	}
	return stored
}

func (j *Journal) invoke(work context.Context, tool Tool) (result *outcome.Outcome) {
	if work.Err() != nil {
		return outcome.NotRun(context.Cause(work).Error())
	}
	defer func() {
		if cause := recover(); cause != nil {
			j.log.ErrorContext(work, "a tool call panicked", "error", cause, "stack", string(debug.Stack()))
			result = outcome.Unknown("FFAI failed while running it")
		}
	}()
	return tool(work)
}

// conclude stores a result, and returns it unless the call was settled meanwhile.
func (j *Journal) conclude(ctx context.Context, call *Call, result *outcome.Outcome, kind string) (stored *outcome.Outcome, err error) {
	event := call.event(kind, result.GetResult().GetOutput(), "status", outcome.Label(result), "duration_ms", strconv.Itoa(int(result.GetDurationMs())))
	var late bool
	err = j.persist(func() error {
		if finished, err := j.finish(ctx, call, result, nil, event); finished || err != nil {
			stored = result
			return err
		}
		row, err := j.get(ctx, call.Key)
		if err != nil {
			return err
		}
		stored, err = decode(call.ID, row.Outcome)
		late = outcome.Definite(result) && !proto.Equal(stored, result)
		if erased := row.Outcome == nil; erased {
			event.Content, late = "", true
		}
		return err
	})
	if err != nil || !late {
		return stored, err
	}
	// The model was told that the outcome is unknown. The trail can still have it.
	event.Type = "tool.finished_late"
	return stored, outbox.Record(ctx, j.database(call.Scope), event)
}

// persist repeats a step for as long as Postgres is away.
func (j *Journal) persist(step func() error) error {
	for {
		if err := step(); err == nil || !store.Unavailable(err) || beat.Sleep(j.life, retryInterval) != nil {
			return err
		}
	}
}

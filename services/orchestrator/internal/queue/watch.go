package queue

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/doubt"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/sdkmessage"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	eventsPerPage = 50
	// recheck is how long a lost hint can delay a watcher.
	recheck   = 2 * time.Second
	heartbeat = 5 * time.Second
)

// watcher gives one client each event of a task once, in order. It trusts live
// text only if it comes exactly next, and otherwise asks the holder for all of it.
type watcher struct {
	q     *Queue
	scope store.Scope
	id    string
	send  func([]*work.Event) error

	after int64
	state string
	// over says that the task has ended and its cost is counted, which its result waits for.
	over   bool
	shown  map[string]int64
	sentAt time.Time
	asked  time.Time
}

// Watch streams the calling user's task after an event, and to its end if it should follow. Send gets no events as a heartbeat.
func (q *Queue) Watch(ctx context.Context, id string, after int64, follow bool, send func([]*work.Event) error) error {
	heard, stop := q.hints.inbox(toWatchers(id))
	defer stop()
	w := &watcher{q: q, scope: store.ScopeOf(ctx), id: id, send: send, after: after, shown: map[string]int64{}}
	if err := w.read(ctx); err != nil || !follow {
		return err
	}
	w.ask()
	tick := time.NewTicker(recheck)
	defer tick.Stop()
	for !w.over {
		var err error
		select {
		case hint := <-heard:
			err = w.hear(ctx, hint)
		case <-tick.C:
			if work.State(w.state).Ended() {
				doubt.Signal(heard)()
			}
			q.doubts.Ask(func(seen *db.TaskWatchersBehindParams) {
				seen.Ids, seen.States, seen.LastEvents = append(seen.Ids, id), append(seen.States, w.state), append(seen.LastEvents, w.after)
			}, doubt.Signal(heard))
			// A new holder does not know that it is watched.
			if time.Since(w.sentAt) >= recheck/2 {
				w.ask()
			}
			if time.Since(w.sentAt) >= heartbeat {
				err = w.pass()
			}
		case <-q.leaving:
			return status.Error(codes.Unavailable, "this replica is stopping: watch the task's events after the last one that you got")
		case <-ctx.Done():
			return ctx.Err()
		}
		if err != nil && !store.Unavailable(err) {
			return err
		}
	}
	return nil
}

func (w *watcher) pass(events ...*work.Event) error {
	for _, event := range events {
		event.SessionId, event.TurnId, w.after = w.id, w.id, max(w.after, event.GetEventId())
	}
	w.sentAt = time.Now()
	return w.send(events)
}

func (w *watcher) ask() {
	if w.state == string(work.Running) && time.Since(w.asked) > 100*time.Millisecond {
		w.asked = time.Now()
		w.q.hints.Tell(toHolder(w.id), []byte(resendHint))
	}
}

func (w *watcher) hear(ctx context.Context, hint []byte) error {
	live := new(pb.WatchTaskResponse)
	if proto.Unmarshal(hint, live) != nil || len(live.GetMessages()) == 0 || live.GetMessages()[0].GetEventId() > w.after {
		was := w.state
		if err := w.read(ctx); err != nil || w.over {
			return err
		}
		if w.state != was {
			w.ask()
		}
	}
	for _, delta := range live.GetMessages() {
		shown, runes := w.shown[delta.GetBlockId()], []rune(delta.GetContent())
		switch end := delta.GetOffset() + int64(len(runes)); {
		case delta.GetEventId() != w.after || delta.GetOffset() > shown:
			w.ask()
		case end > shown:
			delta.Content, delta.Offset, delta.EventId = string(runes[shown-delta.GetOffset():]), shown, 0
			w.shown[delta.GetBlockId()] = end
			if err := w.pass(delta); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) read(ctx context.Context) error {
	queries := w.q.Queries(w.scope)
	progress, err := found(queries.GetTaskProgress(ctx, w.id))
	if err != nil {
		return err
	}
	ended := work.State(progress.State).Ended()
	if !ended && w.after > progress.LastEvent {
		return fault.Invalid("after", "this task has no event %d", w.after)
	}
	var row db.OrchestratorTask
	over := ended && progress.Released
	if w.after == 0 || over {
		if row, err = w.q.Get(ctx, w.scope, w.id); err != nil {
			return err
		}
	}
	if w.after == 0 {
		if err := w.pass(&work.Event{Type: sdkmessage.UserText, EventId: 1, Content: row.Prompt, Time: timestamppb.New(row.CreateTime)}); err != nil {
			return err
		}
	}
	if err := w.readEvents(ctx, progress.LastEvent); err != nil {
		return err
	}
	var events []*work.Event
	if w.state != progress.State {
		events = append(events, &work.Event{Type: sdkmessage.TaskState, Subtype: progress.State})
	}
	if w.state, w.over = progress.State, over; over && w.after <= row.LastEvent {
		events = append(events, resultOf(&row))
	}
	if len(events) == 0 {
		return nil
	}
	return w.pass(events...)
}

func (w *watcher) readEvents(ctx context.Context, last int64) error {
	for w.after < last {
		bodies, err := w.q.Queries(w.scope).ListTaskEvents(ctx, db.ListTaskEventsParams{TaskID: w.id, ID: w.after, Limit: eventsPerPage})
		if err != nil || len(bodies) == 0 {
			return err
		}
		for _, body := range bodies {
			event := new(work.Event)
			if err := proto.Unmarshal(body, event); err != nil {
				return fmt.Errorf("decode an event of task %s: %w", w.id, err)
			}
			delete(w.shown, event.GetBlockId())
			if err := w.pass(event); err != nil {
				return err
			}
		}
	}
	return nil
}

var subtypes = map[work.State]string{work.Completed: sdkmessage.Success, work.Cancelled: sdkmessage.Cancelled}

func resultOf(row *db.OrchestratorTask) *work.Event {
	return &work.Event{
		Type: sdkmessage.Result, EventId: row.LastEvent + 1, Subtype: cmp.Or(subtypes[work.State(row.State)], sdkmessage.Error),
		Error: row.Error, Usage: Usage(row.Usage), Time: timestamppb.New(*row.EndTime),
	}
}

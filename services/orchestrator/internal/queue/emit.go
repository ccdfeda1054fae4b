package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/sdkmessage"
	"github.com/ffai/ffai/libs/text"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	maxEvents      = 20_000
	maxTextBytes   = 1 << 20
	maxOutputBytes = 64 << 10
)

var errTooManyEvents = status.Errorf(codes.ResourceExhausted, "the task's output reached its limit of %d events", maxEvents)

// block is text that a worker is still writing.
type block struct {
	kind, id string
	text     strings.Builder
	runes    int64
}

// Emit implements work.Run.
func (h *hold) Emit(ctx context.Context, anchor string, events ...*work.Event) error {
	return h.emit(ctx, anchor, events, nil)
}

// batch is what one transaction stores.
type batch struct {
	db.AppendTaskEventsParams
	usage *chatv1.Usage
	// requests has the events that open or close one, in order.
	requests []*work.Event
}

// emit runs with, if set, in the events' transaction.
func (h *hold) emit(ctx context.Context, anchor string, events []*work.Event, with func(pgx.Tx) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	next := batch{AppendTaskEventsParams: db.AppendTaskEventsParams{ID: h.ID, After: h.lastEvent, Anchor: text.Storable(anchor), Events: [][]byte{}}}
	var deltas []*work.Event
	for _, event := range events {
		if event.GetDelta() {
			deltas = append(deltas, h.extend(event))
			continue
		}
		h.live = slices.DeleteFunc(h.live, func(b *block) bool { return b.id == event.GetBlockId() })
		deltas = slices.DeleteFunc(deltas, func(d *work.Event) bool { return d.GetBlockId() == event.GetBlockId() })
		if err := h.add(&next, event); err != nil {
			return err
		}
	}
	if len(next.Events) > 0 || len(next.requests) > 0 || next.usage != nil || anchor != "" {
		if err := h.q.persist(ctx, func() error { return h.store(ctx, next, with) }); err != nil {
			return err
		}
		h.lastEvent += int64(len(next.Events))
		h.q.hints.Tell(toWatchers(h.ID), nil)
		if len(next.requests) > 0 {
			h.q.Announce(h.scope)
		}
		if len(next.requests) > 0 && len(h.requests) > 0 {
			// Somebody else's task may have its place.
			h.q.Wake(h.Lane)
		}
	}
	h.show(deltas)
	return context.Cause(ctx)
}

func (h *hold) add(next *batch, given *work.Event) error {
	event := proto.CloneOf(given)
	for _, field := range []*string{&event.Content, &event.Output, &event.Input, &event.Name, &event.Question, &event.Reason} {
		*field = text.Valid(*field)
	}
	event.Content, event.Output = text.Head(event.GetContent(), maxTextBytes), text.Extract(event.GetOutput(), maxOutputBytes)
	event.EventId, event.TurnId, event.SessionId = next.After+int64(len(next.Events))+1, h.ID, h.ID
	event.Time = cmp.Or(event.GetTime(), timestamppb.Now())
	switch id := event.GetToolUseId(); event.GetType() {
	case sdkmessage.AssistantText:
		next.Result = text.Storable(event.GetContent())
	case sdkmessage.PermissionRequest:
		h.requests[id], next.requests = true, append(next.requests, event)
	case sdkmessage.PermissionResponse, sdkmessage.ToolResult:
		if h.requests[id] {
			delete(h.requests, id)
			next.requests = append(next.requests, event)
		}
	case sdkmessage.Result:
		// A turn has ended, and with it whatever it asked.
		clear(h.requests)
		next.usage, next.requests = sdkmessage.AddUsage(next.usage, event.GetUsage()), append(next.requests, &work.Event{})
		return nil
	}
	if event.GetEventId() > maxEvents {
		return errTooManyEvents
	}
	body, err := proto.Marshal(event)
	next.Events = append(next.Events, body)
	return err
}

func (h *hold) store(ctx context.Context, next batch, with func(pgx.Tx) error) error {
	return h.q.DB.Tx(ctx, h.scope, func(tx pgx.Tx) error {
		queries := db.New(tx)
		row, err := queries.LockTaskHold(ctx, h.ID)
		switch {
		case errors.Is(err, pgx.ErrNoRows) || err == nil && !h.current(row.State, row.Epoch):
			h.stop(work.ErrStopped)
			return work.ErrStopped
		case err != nil || row.LastEvent > next.After:
			// Only the holder appends, so an earlier try was stored after all.
			return err
		}
		for _, event := range next.requests {
			if event.GetType() == sdkmessage.PermissionRequest {
				err = queries.OpenTaskRequest(ctx, db.OpenTaskRequestParams{TaskID: h.ID, ID: event.GetToolUseId(), Options: append([]string{}, event.GetOptions()...)})
			} else {
				err = closeRequests(ctx, tx, h.UserID, db.DecideTaskRequestsParams{TaskID: h.ID, ID: event.GetToolUseId(), Decision: cmp.Or(event.GetDecision(), withdrawn)}, "")
			}
			if err != nil {
				return err
			}
		}
		if with != nil {
			if err := with(tx); err != nil {
				return err
			}
		}
		next.Usage = addUsage(row.Usage, next.usage)
		return queries.AppendTaskEvents(ctx, next.AppendTaskEventsParams)
	})
}

// Usage decodes a task's. It is nil while nothing has been counted.
func Usage(stored []byte) *chatv1.Usage {
	usage := new(chatv1.Usage)
	if len(stored) == 0 || proto.Unmarshal(stored, usage) != nil {
		return nil
	}
	return usage
}

func addUsage(stored []byte, more *chatv1.Usage) []byte {
	// A message of numbers always encodes.
	sum, _ := proto.Marshal(sdkmessage.AddUsage(Usage(stored), more))
	return append([]byte{}, sum...)
}

// extend adds to a live block, and returns the addition as watchers get it.
func (h *hold) extend(delta *work.Event) *work.Event {
	i := slices.IndexFunc(h.live, func(b *block) bool { return b.id == delta.GetBlockId() })
	if i < 0 {
		i, h.live = len(h.live), append(h.live, &block{kind: delta.GetType(), id: delta.GetBlockId()})
	}
	b := h.live[i]
	added := b.event(b.runes, text.Head(text.Valid(delta.GetContent()), max(0, maxLiveBytes-b.text.Len())))
	b.text.WriteString(added.GetContent())
	b.runes += int64(utf8.RuneCountInString(added.GetContent()))
	return added
}

// maxLiveBytes keeps a block within one message of NATS. The rest shows once the block is stored.
const maxLiveBytes = 256 << 10

func (b *block) event(offset int64, content string) *work.Event {
	return &work.Event{Type: b.kind, BlockId: b.id, Delta: true, Offset: offset, Content: content}
}

func (h *hold) resend() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.watched = true
	for _, b := range h.live {
		h.show([]*work.Event{b.event(0, b.text.String())})
	}
}

// show marks live text with the stored event that it comes after.
func (h *hold) show(deltas []*work.Event) {
	if !h.watched || len(deltas) == 0 {
		return
	}
	for _, delta := range deltas {
		delta.EventId = h.lastEvent
	}
	if body, err := proto.Marshal(&pb.WatchTaskResponse{Messages: deltas}); err == nil {
		h.q.hints.Tell(toWatchers(h.ID), body)
	}
}

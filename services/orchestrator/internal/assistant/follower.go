package assistant

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ffai/ffai/libs/sdkmessage"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// follower copies a session's events to its task. The anchor is the session's id and the last event copied.
type follower struct {
	task   work.Task
	run    work.Run
	turnID string
	after  int64
	// shown counts the code points of each live block, which a new stream repeats.
	shown map[string]int64
	// calls has the open calls that it has seen, and whether each is a sleep. paused is true until the turn moves on.
	calls   map[string]bool
	paused  bool
	outcome work.Outcome
}

// unshown are the session's own business.
var unshown = []string{sdkmessage.UserText, sdkmessage.ModeChanged, sdkmessage.SnapshotRequest, sdkmessage.Feedback, sdkmessage.Rewound, sdkmessage.ToolProgress}

var states = map[string]work.State{sdkmessage.Success: work.Completed, sdkmessage.Error: work.Failed, sdkmessage.Cancelled: work.Cancelled}

func (f *follower) take(ctx context.Context, events []*work.Event) error {
	var copies []*work.Event
	after, anchor := f.after, ""
	for _, event := range events {
		if event.GetType() == sdkmessage.Result && event.GetTurnId() == f.turnID {
			// The anchor stays short of it, so that a successor would see it too.
			f.outcome = work.Outcome{State: states[event.GetSubtype()], Error: event.GetError(), Usage: event.GetUsage()}
			break
		}
		if event.GetDelta() {
			event = f.unseen(event)
		} else {
			delete(f.shown, event.GetBlockId())
			after = event.GetEventId()
			f.track(event)
		}
		if event != nil && !slices.Contains(unshown, event.GetType()) {
			copies = append(copies, event)
		}
	}
	if after > f.after {
		anchor = fmt.Sprint(f.task.ID, " ", after)
	}
	if err := f.run.Emit(ctx, anchor, copies...); err != nil {
		return err
	}
	f.after = after
	if len(copies) == 0 {
		return nil
	}
	return f.run.Idle(ctx, anchor != "" && f.idle())
}

func (f *follower) track(event *work.Event) {
	switch f.paused = event.GetType() == sdkmessage.Paused; event.GetType() {
	case sdkmessage.ToolUse:
		f.calls[event.GetId()] = event.GetName() == "Sleep"
	case sdkmessage.ToolResult:
		delete(f.calls, event.GetToolUseId())
	}
}

// idle says that the turn sleeps, or waits for a device or for a pause's end.
func (f *follower) idle() bool {
	return f.paused || len(f.calls) > 0 && !slices.Contains(slices.Collect(maps.Values(f.calls)), false)
}

func (f *follower) unseen(delta *work.Event) *work.Event {
	runes, known := []rune(delta.GetContent()), f.shown[delta.GetBlockId()]-delta.GetOffset()
	if known < 0 || known >= int64(len(runes)) {
		return nil
	}
	f.shown[delta.GetBlockId()] = delta.GetOffset() + int64(len(runes))
	return &work.Event{Type: delta.GetType(), BlockId: delta.GetBlockId(), Delta: true, Content: string(runes[known:])}
}

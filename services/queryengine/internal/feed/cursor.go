package feed

import (
	"unicode/utf8"

	"github.com/ffai/ffai/libs/sdkmessage"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/queryengine/internal/history"
)

// cursor is how far a client has got. It takes what comes next, ignores what is
// old, and notes what it must have missed.
type cursor struct {
	sessionID string
	// after is the last event that the client had before it connected.
	after int64
	// oneTurn stops the cursor at the first result.
	oneTurn bool

	seq            int64
	turnID         string
	head           *pb.Head
	text, thinking length
	// progress is what the client has last been told of each call.
	progress map[string]string

	// ready is the events that have not been sent yet.
	ready                     []*pb.SdkMessage
	behind, textMissing, done bool
}

// length is how much of a live block the client has.
type length struct{ bytes, codePoints int64 }

func (c *cursor) running() bool {
	return c.head.GetPhase() == pb.Phase_PHASE_RUNNING
}

func (c *cursor) takeCommit(commit *pb.Commit) (taken bool) {
	if c.done || commit.GetSeq() != c.seq+1 {
		c.behind = c.behind || !c.done && commit.GetSeq() > c.seq
		return false
	}
	if commit.GetHead().GetBlock() != c.head.GetBlock() {
		c.text, c.thinking, c.progress = length{}, length{}, nil
	}
	c.seq, c.head = commit.GetSeq(), commit.GetHead()
	for _, event := range history.Events(c.sessionID, commit) {
		if event.GetEventId() > c.after {
			c.ready = append(c.ready, event)
		}
	}
	c.turnID, c.done = commit.GetTurnId(), c.oneTurn && c.head.GetPhase() == pb.Phase_PHASE_IDLE
	return true
}

func (c *cursor) takeLive(live *pb.LiveText) (taken bool) {
	have := &c.text
	if live.GetThinking() {
		have = &c.thinking
	}
	known := have.bytes - live.GetOffset()
	switch {
	case c.done || live.GetBlock() < c.head.GetBlock():
		// The block is closed, and this is late or from a stale owner.
	case live.GetBlock() > c.head.GetBlock() || !c.running():
		c.behind = true
	case known < 0:
		c.textMissing = true
	case known < int64(len(live.GetText())):
		event := history.Block(live.GetBlock(), live.GetThinking(), live.GetText()[known:])
		event.Delta, event.Offset, event.SessionId, event.TurnId = true, have.codePoints, c.sessionID, c.turnID
		have.bytes += int64(len(event.GetContent()))
		have.codePoints += int64(utf8.RuneCountInString(event.GetContent()))
		c.ready = append(c.ready, event)
		return true
	}
	return false
}

func (c *cursor) takeProgress(progress *pb.CallProgress) {
	id, words := progress.GetCallId(), progress.GetText()
	if c.done || !c.running() || c.progress[id] == words {
		return
	}
	if c.progress == nil {
		c.progress = map[string]string{}
	}
	c.progress[id] = words
	c.ready = append(c.ready, &pb.SdkMessage{Type: sdkmessage.ToolProgress, Delta: true, ToolUseId: id, Content: words, SessionId: c.sessionID, TurnId: c.turnID})
}

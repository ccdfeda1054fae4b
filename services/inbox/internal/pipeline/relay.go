package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/sdkmessage"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

// parkedFor is how long a relay sleeps over a request if no notice wakes it.
const parkedFor = 5 * time.Minute

// place is where the replies to a message go.
type place struct {
	Route   chat.Route `json:"route"`
	ReplyTo string     `json:"replyTo,omitempty"`
}

// relay is a turn whose reply goes to a chat.
type relay struct {
	place
	Turn string `json:"turn"`
	// After is the last event whose words have been queued.
	After int64 `json:"after"`
	// Open is the tool calls that then waited for the user.
	Open []string `json:"open,omitempty"`
	// Stream is open at the platform, for the words that follow.
	Stream string `json:"stream,omitempty"`
}

// following is one run of a relay, with all that has happened since its After.
type following struct {
	*step
	job      *relay
	session  string
	progress *progress
	seen     int64
	open     []string
	blocks   []string
	displays []string
	// asked says that a request has opened.
	asked bool
}

func (s *step) addRelay(ctx context.Context, tx pgx.Tx, sessionID string, job *relay) error {
	return db.New(tx).AddStep(ctx, db.AddStepParams{
		OrgID: s.OrgID, Channel: s.Channel, Kind: relayStep, Lane: "turn:" + job.Turn, Body: encode(job), UserID: s.UserID, SessionID: &sessionID,
	})
}

func (s *step) relay(ctx context.Context, job *relay) error {
	user, err := s.member(ctx, s.userID(), job.Route.Group)
	if err != nil {
		return err
	} else if user == nil {
		return s.finish(ctx, nil)
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	f := &following{step: s, job: job, session: *s.SessionID, seen: job.After, open: slices.Clone(job.Open)}
	f.progress = f.showProgress(ctx)
	defer func() { f.progress.stop() }()
	stream, err := s.engine.WatchEvents(user.as(ctx), &queryenginev1.WatchEventsRequest{SessionId: f.session, After: job.After})
	for ended := false; err == nil && !ended; {
		var batch *queryenginev1.WatchEventsResponse
		if batch, err = stream.Recv(); err == nil {
			ended, err = f.take(ctx, batch.GetMessages())
		}
	}
	if refused(err) {
		// The conversation has been erased, or the user may no longer read it.
		f.progress.stop()
		return s.finish(ctx, nil)
	} else if errors.Is(err, io.EOF) {
		return later{after: firstPause}
	}
	return err
}

// asUser has a new token each time, since a turn may outlast one.
func (f *following) asUser(ctx context.Context) (context.Context, error) {
	user, err := f.member(ctx, f.userID(), f.job.Route.Group)
	if user == nil || err != nil {
		return nil, cmp.Or(err, error(later{}))
	}
	return user.as(ctx), nil
}

func (f *following) take(ctx context.Context, events []*queryenginev1.SdkMessage) (ended bool, err error) {
	for _, event := range events {
		if f.seen = max(f.seen, event.GetEventId()); event.GetTurnId() != f.job.Turn {
			continue
		}
		if event.GetType() == sdkmessage.Result {
			return true, f.end(ctx, event)
		}
		f.note(event)
		if event.GetType() == sdkmessage.Paused {
			f.blocks = append(f.blocks, either(f.job.Route.Group, f.say(pausedInGroup), chat.Escape(event.GetReason())))
			if err := f.pause(ctx); err != nil {
				return false, err
			}
		}
	}
	if f.asked {
		if err := f.pause(ctx); err != nil {
			return false, err
		}
	}
	return false, f.park(ctx)
}

func (f *following) note(event *queryenginev1.SdkMessage) {
	switch event.GetType() {
	case sdkmessage.AssistantText:
		if event.GetDelta() {
			f.progress.grow(f.blocks, event.GetOffset(), event.GetContent())
			return
		}
		f.blocks = append(f.blocks, chat.Closed(f.markdown(event.GetContent())))
		f.progress.grow(f.blocks, 0, "")
	case sdkmessage.BlockDiscarded:
		f.progress.grow(f.blocks, 0, "")
	case sdkmessage.ToolUse:
		if !f.job.Route.Group {
			f.progress.setStatus(f.label(usingTool, event.GetName()))
		}
	case sdkmessage.A2UI:
		if id := surfaceOf(event.GetMessage()); !slices.Contains(f.displays, id) {
			f.displays = append(f.displays, id)
		}
	case sdkmessage.PermissionRequest:
		// The turn goes on beside a sub-agent's request.
		if f.asked = true; event.GetAgentId() == "" {
			f.open = append(f.open, event.GetToolUseId())
		}
	case sdkmessage.PermissionResponse, sdkmessage.ToolResult:
		f.open = slices.DeleteFunc(f.open, func(id string) bool { return id == event.GetToolUseId() })
		for _, file := range event.GetFiles() {
			f.blocks = append(f.blocks, f.say(madeFile, file.GetName(), f.link(sessionPage+f.session)))
		}
	}
}

// markdown makes a model's words inert, and its links into the web app whole.
func (b *bot) markdown(words string) string {
	return chat.Inert(strings.ReplaceAll(strings.TrimSpace(words), "](/", "]("+b.link("")))
}

func (f *following) end(ctx context.Context, result *queryenginev1.SdkMessage) error {
	switch {
	case result.GetSubtype() == "cancelled":
		f.blocks = append(f.blocks, f.say(cancelled))
	case result.GetError() != "":
		f.blocks = append(f.blocks, f.say(turnFailed, f.cause(result.GetError())))
	case len(f.blocks)+len(f.displays) == 0:
		f.blocks = []string{f.say(done)}
	}
	queue, err := f.flush(ctx)
	if err != nil {
		return err
	}
	return f.finish(ctx, queue)
}

// pause queues what has been said so far, and then the cards of the requests that have opened.
func (f *following) pause(ctx context.Context) error {
	if f.asked && f.job.Route.Group {
		f.blocks = append(f.blocks, f.say(askedInPrivate, f.link(sessionPage+f.session)))
	}
	queue, err := f.flush(ctx)
	if err = cmp.Or(err, f.Notices.CatchUp(ctx)); err != nil {
		return err
	}
	f.job.After, f.job.Open, f.job.Stream = f.seen, slices.Clone(f.open), ""
	err = f.save(ctx, f.job, func(tx pgx.Tx) error { return cmp.Or(queue(tx), f.wakeSteps(ctx, tx, pushStep, f.session)) })
	f.blocks, f.displays, f.asked = nil, nil, false
	f.progress = f.showProgress(ctx)
	return err
}

// park lets go of a turn that only the user can move on.
func (f *following) park(ctx context.Context) error {
	if len(f.open) == 0 {
		return nil
	}
	ctx, err := f.asUser(ctx)
	if err != nil {
		return err
	}
	resp, err := f.engine.GetSession(ctx, &queryenginev1.GetSessionRequest{SessionId: f.session})
	if err == nil && resp.GetSession().GetLastEventId() <= f.seen {
		return later{after: parkedFor}
	}
	return err
}

// flush ends the show of progress, and returns what queues the words and displays since the last flush.
func (f *following) flush(ctx context.Context) (func(pgx.Tx) error, error) {
	f.progress.stop()
	var messages []chat.Message
	if words := joinBlocks(f.blocks); words != "" || f.job.Stream != "" {
		messages = append(messages, chat.Message{Text: cmp.Or(words, f.say(either(f.asked, waiting, done))), Finishes: f.job.Stream})
	}
	for _, surfaceID := range f.displays {
		asUser, err := f.asUser(ctx)
		if err != nil {
			return nil, err
		}
		card, err := f.displayCard(asUser, f.session, surfaceID)
		if err != nil {
			return nil, err
		} else if card != nil {
			messages = append(messages, chat.Message{Card: card})
		}
	}
	return func(tx pgx.Tx) (err error) {
		for i, message := range messages {
			message.ReplyTo = f.job.ReplyTo
			key := digest("turn", f.session, strconv.FormatInt(f.seen, 10), strconv.Itoa(i))
			err = cmp.Or(err, f.enqueue(ctx, tx, outgoing{Key: key, Route: f.job.Route, Message: message, Page: sessionPage + f.session}))
		}
		return err
	}, nil
}

func joinBlocks(blocks []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(blocks), func(block string) bool { return block == "" }), "\n\n")
}

func (s *step) wakeSteps(ctx context.Context, tx pgx.Tx, kind, sessionID string) error {
	_, err := db.New(tx).WakeSteps(ctx, db.WakeStepsParams{OrgID: s.OrgID, SessionID: &sessionID, Kind: kind})
	return err
}

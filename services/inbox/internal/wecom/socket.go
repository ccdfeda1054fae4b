package wecom

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

const (
	pingEvery     = 30 * time.Second
	answerTimeout = 15 * time.Second
	// maxUnstored is how many messages may wait for Postgres before the socket is no longer read.
	maxUnstored = 1024
	// Once the connection has ended, Listen waits for them for storeGrace, and they are tried for storeLife.
	storeGrace = 5 * time.Second
	storeLife  = time.Hour
)

var (
	errOffline = errors.New("the bot is not connected to WeCom")
	// errEvicted waits, or the two programs would evict each other without end.
	errEvicted = &chat.Error{Kind: chat.Throttled, After: 30 * time.Second, Message: "another program has connected as this bot, and WeCom allows only one"}
)

// frame is a callback, or with no command the answer to a frame of ours.
type frame struct {
	verdict
	Cmd     string
	Headers struct {
		ID string `json:"req_id"`
	}
	Body json.RawMessage
}

// connection matches answers to what was asked.
type connection struct {
	socket *websocket.Conn
	// life ends with it.
	life context.Context
	// asked has a *question for each id that awaits its answer.
	asked sync.Map
}

type question struct {
	answer chan verdict
	done   chan struct{}
}

// Listen implements chat.Listener.
func (b *bot) Listen(ctx context.Context, feed chat.Feed) error {
	secret, err := b.Secret(ctx, "secret")
	if err != nil {
		return err
	}
	socket, err := wire.Dial(ctx, b.HTTP, b.url)
	if err != nil {
		return err
	}
	defer socket.CloseNow() //nolint:errcheck // It is over either way.
	ctx, end := context.WithCancelCause(ctx)
	c, unstored := &connection{socket: socket, life: ctx}, make(chan chat.Inbound, maxUnstored)
	stored := make(chan struct{})
	go func() {
		defer close(stored)
		store(ctx, unstored, feed.Accept)
	}()
	go func() {
		defer close(unstored)
		end(b.read(c, secret, unstored))
	}()
	if err = c.ask(ctx, "aibot_subscribe", "", object{"bot_id": b.settings.GetBotId(), "secret": secret}); err == nil {
		b.current.Store(c)
		feed.Online()
	}
	for err == nil && beat.Sleep(ctx, pingEvery) == nil {
		err = c.ask(ctx, "ping", "", nil)
	}
	end(err)
	b.current.CompareAndSwap(c, nil)
	select {
	case <-stored:
	case <-time.After(storeGrace):
	}
	// WeCom hangs up after a refusal, which says more than the broken connection does.
	if kind, _ := chat.KindOf(err); kind != chat.Passing {
		return err
	}
	return context.Cause(ctx)
}

func (b *bot) read(c *connection, secret string, unstored chan<- chat.Inbound) error {
	for {
		content, err := wire.Next(c.life, c.socket, 2*pingEvery)
		if err != nil {
			return err
		}
		f, got := frame{verdict: verdict{secret: secret}}, new(said)
		// A field of an unexpected type must not lose the rest.
		_ = json.Unmarshal(withoutControls(content), &f)
		switch _ = json.Unmarshal(f.Body, got); {
		case f.Cmd != "aibot_msg_callback" && f.Cmd != "aibot_event_callback":
			c.answer(f)
		case got.Event.EventType == "disconnected_event":
			return errEvicted
		default:
			if in := b.inbound(f.Headers.ID, got); in != nil {
				unstored <- *in
			}
		}
	}
}

// store tries again by itself, since WeCom expects no acknowledgement on the socket and may never send a message twice.
// It outlasts the connection, which ends with the lease when Postgres is away.
func store(connected context.Context, unstored <-chan chat.Inbound, accept chat.Accept) {
	ctx, giveUp := context.WithCancel(context.WithoutCancel(connected))
	defer giveUp()
	context.AfterFunc(connected, func() {
		_ = beat.Sleep(ctx, storeLife)
		giveUp()
	})
	for in := range unstored {
		for accept(ctx, in) != nil && beat.Sleep(ctx, 250*time.Millisecond) == nil {
			continue
		}
	}
}

func (c *connection) answer(f frame) {
	if waiting, ok := c.asked.Load(f.Headers.ID); ok {
		select {
		case waiting.(*question).answer <- f.verdict:
		default:
		}
	}
}

// ask sends a frame, under a new id if it is given none, and waits for its answer. Frames with the same id take turns.
func (c *connection) ask(ctx context.Context, command, id string, body object) error {
	if c == nil {
		return errOffline
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	id = cmp.Or(id, command+"_"+rand.Text())
	q := &question{answer: make(chan verdict, 1), done: make(chan struct{})}
	for earlier, busy := c.asked.LoadOrStore(id, q); busy; earlier, busy = c.asked.LoadOrStore(id, q) {
		<-earlier.(*question).done
	}
	defer close(q.done)
	defer c.asked.Delete(id)
	sent := object{"cmd": command, "headers": object{"req_id": id}}
	if body != nil {
		sent["body"] = body
	}
	// A write that is cancelled closes the socket, so no caller's deadline applies to it.
	if ctx.Err() != nil || c.socket.Write(c.life, websocket.MessageText, []byte(wire.Encode(sent))) != nil {
		return errOffline
	}
	select {
	case answer := <-q.answer:
		return answer.Failure(nil)
	case <-ctx.Done():
	case <-c.life.Done():
	}
	if len(q.answer) > 0 {
		answer := <-q.answer
		return answer.Failure(nil)
	}
	return errors.New("no answer came from WeCom")
}

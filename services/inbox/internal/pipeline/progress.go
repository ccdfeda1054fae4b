package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/inbox/internal/chat"
)

// progressAfter spares a quick reply any call but its own.
const progressAfter = 700 * time.Millisecond

// progress shows a chat how a turn stands. Until it is stopped, it alone may change and save its relay.
type progress struct {
	stop func()

	lock   sync.Mutex
	status string
	blocks []string
	live   []rune
}

// grow takes the stored blocks, and the live block from an offset.
func (p *progress) grow(blocks []string, offset int64, more string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.blocks, p.live = blocks, append(p.live[:min(int(offset), len(p.live))], []rune(more)...)
}

func (p *progress) setStatus(status string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.status = status
}

func (f *following) showProgress(ctx context.Context) *progress {
	p := &progress{status: f.label(working), stop: func() {}}
	shower, shows := f.channel.Adapter.(chat.Progressor)
	// A stream that another run opened can be finished, but what it has shown is not known.
	if !shows || f.job.Stream != "" {
		return p
	}
	stopped, ended := make(chan struct{}), make(chan struct{})
	p.stop = sync.OnceFunc(func() {
		close(stopped)
		<-ended
	})
	go func() {
		defer close(ended)
		shown := chat.Progress{ReplyTo: f.job.ReplyTo}
		for wait := progressAfter; ; wait = max(f.limits.ProgressEvery, progressAfter) {
			select {
			case <-stopped:
				return
			case <-time.After(wait):
			}
			if !f.show(ctx, shower, p, &shown) {
				return
			}
		}
	}()
	return p
}

// show reports whether to go on.
func (f *following) show(ctx context.Context, shower chat.Progressor, p *progress, shown *chat.Progress) bool {
	next := *shown
	p.lock.Lock()
	next.Status = p.status
	if words := joinBlocks(append(slices.Clip(p.blocks), f.markdown(string(p.live)))); len(words) <= f.limits.TextBytes {
		next.Text = words
	}
	p.lock.Unlock()
	// With no stream, the sign of typing must be renewed.
	if next.Stream != "" && next == *shown || f.pacer.take(f.job.Route.Chat, time.Now(), true) > 0 {
		return true
	}
	calling, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	stream, err := shower.Progress(calling, f.job.Route, next)
	if errors.Is(err, chat.ErrStopped) {
		f.cancelTurn(ctx)
	}
	if err != nil {
		return false
	}
	opened := f.job.Stream == "" && stream != ""
	next.Stream, f.job.Stream = stream, stream
	*shown = next
	return !opened || f.save(ctx, f.job, nil) == nil
}

// cancelTurn is tried once. If that fails the turn goes on, and its reply comes as usual.
func (f *following) cancelTurn(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if ctx, err := f.asUser(ctx); err == nil {
		_, _ = f.engine.CancelTurn(ctx, &queryenginev1.CancelTurnRequest{SessionId: f.session, TurnId: f.job.Turn})
	}
}

// Package feed gives a client each event of a session once, in order.
//
// A reader subscribes first and reads Postgres second. After that it trusts a
// notice only if it is exactly the next thing; for a gap, or a silence, it goes
// back to Postgres and asks the owner for unfinished text. So NATS may drop,
// repeat or reorder anything, and a slow client never holds up a turn.
package feed

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
)

const (
	// How long a silence lasts before Postgres is asked.
	checkRunning = time.Second
	checkResting = 5 * time.Second
	heartbeat    = 5 * time.Second
	// askEvery keeps a burst of gaps from becoming a burst of requests.
	askEvery = 100 * time.Millisecond
)

// Reader follows one session for one client.
type Reader struct {
	log     *sessionlog.Log
	key     sessionlog.Key
	send    func([]*pb.SdkMessage) error
	notices chan sessionlog.Notice
	// Close unsubscribes.
	Close func()

	cursor
	sentAt, askedAt time.Time
	askedEpoch      int64
}

// Open subscribes to a session, which need not exist yet. Send gets no events as a heartbeat.
func Open(log *sessionlog.Log, key sessionlog.Key, send func([]*pb.SdkMessage) error) *Reader {
	notices, stop := log.Subscribe(key)
	return &Reader{log: log, key: key, send: send, notices: notices, Close: stop, cursor: cursor{sessionID: key.ID}}
}

// Turn streams from a commit that was just stored to the end of its turn.
func (r *Reader) Turn(ctx context.Context, first *pb.Commit) error {
	r.seq, r.oneTurn = first.GetSeq()-1, true
	r.takeCommit(first)
	r.askOwner()
	return r.follow(ctx)
}

// Replay streams from a stored commit to the end of its turn.
func (r *Reader) Replay(ctx context.Context, seq int64) error {
	r.oneTurn = true
	if err := r.read(ctx, sessionlog.Position{Seq: seq}); err != nil {
		return err
	}
	return r.follow(ctx)
}

// Watch streams the events after one, and then live ones if it should follow.
func (r *Reader) Watch(ctx context.Context, after int64, follow bool) error {
	r.after = after
	if err := r.read(ctx, sessionlog.Position{EventID: after}); err != nil || !follow {
		return err
	}
	return r.follow(ctx)
}

func (r *Reader) follow(ctx context.Context) error {
	check := time.NewTimer(checkRunning)
	defer check.Stop()
	for wasRunning, heard, hungUp := true, false, ctx.Done(); ; {
		if err := r.flush(); err != nil || r.done {
			return err
		}
		if r.running() && !wasRunning {
			check.Reset(checkRunning)
		}
		wasRunning = r.running()
		select {
		case notice := <-r.notices:
			heard = r.hear(notice) || heard
			for len(r.notices) > 0 {
				heard = r.hear(<-r.notices) || heard
			}
		case <-check.C:
			if r.running() {
				r.behind = !heard
				check.Reset(checkRunning)
			} else {
				r.log.Doubt(r.key, r.seq, r.notices)
				check.Reset(checkResting)
			}
			heard = false
		case <-r.log.Dismissed():
			return r.leave(ctx)
		case <-hungUp:
			return ctx.Err()
		}
		if err := r.mend(ctx); err != nil {
			return err
		}
	}
}

// leave first sends what is stored, which may be all that the client needs.
func (r *Reader) leave(ctx context.Context) error {
	if err := r.read(ctx, sessionlog.Position{Seq: r.seq}); err != nil || r.done {
		return err
	}
	return status.Error(codes.Unavailable, "this replica is stopping: watch the session's events after the last one that you got")
}

// hear reports whether a notice moved the reader on.
func (r *Reader) hear(notice sessionlog.Notice) bool {
	switch {
	case notice.Live != nil:
		return r.takeLive(notice.Live)
	case notice.Commit != nil:
		return r.takeCommit(notice.Commit)
	case notice.Progress != nil:
		r.takeProgress(notice.Progress)
		return false
	}
	r.behind = true
	return false
}

// mend closes the gaps that notices or silence have shown. While Postgres is
// away it keeps the client waiting, as the turn does.
func (r *Reader) mend(ctx context.Context) error {
	if r.behind {
		if err := r.read(ctx, sessionlog.Position{Seq: r.seq}); err != nil && !store.Unavailable(err) {
			return err
		}
		r.behind = false
	}
	if r.textMissing || r.head.GetEpoch() != r.askedEpoch {
		r.askOwner()
	}
	return nil
}

func (r *Reader) read(ctx context.Context, from sessionlog.Position) error {
	err := r.log.Read(ctx, r.key, from, func(commits []*pb.Commit) (bool, error) {
		if r.head == nil {
			r.seq = commits[0].GetSeq() - 1
		}
		for _, commit := range commits {
			r.takeCommit(commit)
		}
		return !r.done, r.flush()
	})
	if err == nil {
		r.askOwner()
	}
	return err
}

// askOwner gets the text so far, and lets an owner elsewhere know that it has a reader.
func (r *Reader) askOwner() {
	recently := r.head.GetEpoch() == r.askedEpoch && time.Since(r.askedAt) < askEvery
	if r.textMissing = false; r.done || !r.running() || recently {
		return
	}
	r.askedAt, r.askedEpoch = time.Now(), r.head.GetEpoch()
	r.log.Nudge(r.head.GetOwner(), &pb.Nudge{SessionId: r.key.ID, Resend: []*pb.LiveText{
		{Block: r.head.GetBlock(), Thinking: true, Offset: r.thinking.bytes},
		{Block: r.head.GetBlock(), Offset: r.text.bytes},
	}})
}

// flush always sends the first time, so that a client learns that it was let in.
func (r *Reader) flush() error {
	if len(r.ready) == 0 && time.Since(r.sentAt) < heartbeat {
		return nil
	}
	events := r.ready
	r.ready, r.sentAt = nil, time.Now()
	return r.send(events)
}

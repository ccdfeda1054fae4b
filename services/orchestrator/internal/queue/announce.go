package queue

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/doubt"
	"github.com/ffai/ffai/libs/store"
)

// Each word makes a page list again, so words keep their distance. An organisation's employees may never stand still.
const ownSpacing, employeesSpacing = 300 * time.Millisecond, 2 * time.Second

func toPages(id string) string { return "ffai.work." + id }

// Announce implements work.Tasks. Without a user, only the employees have changed.
func (q *Queue) Announce(owner store.Scope) {
	if q.hints.Tell(toPages(owner.OrgID), nil); owner.UserID != "" {
		q.hints.Tell(toPages(owner.OrgID+"."+owner.UserID), nil)
	}
}

// WatchWork passes on announcements for the calling user, or for their organisation's employees. It reads nothing stored.
func (q *Queue) WatchWork(ctx context.Context, employees bool, send func(changed bool) error) error {
	user := store.ScopeOf(ctx)
	subject, spacing := toPages(user.OrgID+"."+user.UserID), ownSpacing
	if employees {
		subject, spacing = toPages(user.OrgID), employeesSpacing
	}
	heard := make(chan struct{}, 1)
	defer q.hints.Listen(subject, func([]byte) { doubt.Signal(heard)() })()
	for changed := true; ; {
		if err := send(changed); err != nil {
			return err
		} else if changed {
			_ = beat.Sleep(ctx, spacing)
		}
		select {
		case <-heard:
			changed = true
		case <-time.After(heartbeat):
			changed = false
		case <-q.leaving:
			return status.Error(codes.Unavailable, "this replica is stopping; reconnect")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

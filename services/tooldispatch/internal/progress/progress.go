// Package progress carries what a running tool has to say to whoever waits for it.
package progress

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/ffai/ffai/libs/text"
)

const maxBytes = 1000

// Latest holds one call's last report. The zero value is ready, and nil drops every report.
type Latest struct{ words atomic.Pointer[func() string] }

type key struct{}

// To has a context's reports go to l.
func To(ctx context.Context, l *Latest) context.Context { return context.WithValue(ctx, key{}, l) }

// Of is nil if nobody may hear the context's reports.
func Of(ctx context.Context) *Latest {
	l, _ := ctx.Value(key{}).(*Latest)
	return l
}

// Report replaces the last report. Most are never read, so words is called only for one that is, on another goroutine.
func (l *Latest) Report(words func() string) {
	if l != nil {
		l.words.Store(&words)
	}
}

// Text is the end of the last report.
func (l *Latest) Text() string {
	words := l.words.Load()
	if words == nil {
		return ""
	}
	all := strings.TrimSpace((*words)())
	return text.Storable(strings.ToValidUTF8(all[max(len(all)-maxBytes, 0):], ""))
}

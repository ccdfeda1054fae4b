package queue

import (
	"github.com/nats-io/nats.go"

	"github.com/ffai/ffai/libs/bus"
)

// A task's watchers hear nothing, which means that its row has changed, or live text. Its holder hears these.
const (
	resendHint   = "resend"
	answeredHint = "answered"
	// stopHint is followed by the task's new epoch.
	stopHint = "stop "
)

func toWatchers(taskID string) string { return "ffai.task." + taskID }
func toHolder(taskID string) string   { return "ffai.task." + taskID + ".holder" }

type hints struct{ *bus.Hints }

func newHints(conn *nats.Conn) *hints { return &hints{bus.NewHints(conn)} }

func (h *hints) inbox(subject string) (heard chan []byte, stop func()) { return h.Box(subject, 64) }

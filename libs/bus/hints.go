package bus

import (
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
)

// Hints reach listeners in this process directly, and the others over NATS, which may lose them.
type Hints struct {
	// line is nil without a bus.
	line      *Line
	mu        sync.Mutex
	listeners map[string][]*func([]byte)
}

// NewHints with no connection reaches only this process.
func NewHints(conn *nats.Conn) *Hints {
	h := &Hints{listeners: map[string][]*func([]byte){}}
	if conn != nil {
		h.line = NewLine(conn)
	}
	return h
}

// Tell never blocks.
func (h *Hints) Tell(subject string, data []byte) {
	h.mu.Lock()
	listeners := slices.Clone(h.listeners[subject])
	h.mu.Unlock()
	for _, hear := range listeners {
		(*hear)(data)
	}
	if h.line != nil {
		h.line.Publish(subject, data)
	}
}

// Listen takes a handler that never blocks.
func (h *Hints) Listen(subject string, hear func([]byte)) (stop func()) {
	unsubscribe := func() {}
	if h.line != nil {
		unsubscribe = h.line.SubscribeShared(subject, func(message *nats.Msg) { hear(message.Data) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners[subject] = append(h.listeners[subject], &hear)
	return func() {
		unsubscribe()
		h.mu.Lock()
		defer h.mu.Unlock()
		rest := slices.DeleteFunc(h.listeners[subject], func(other *func([]byte)) bool { return other == &hear })
		if h.listeners[subject] = rest; len(rest) == 0 {
			delete(h.listeners, subject)
		}
	}
}

// Box is Listen for a reader that may fall behind, and then misses the hints for which it has no room.
func (h *Hints) Box(subject string, room int) (heard chan []byte, stop func()) {
	box := make(chan []byte, room)
	return box, h.Listen(subject, func(data []byte) {
		select {
		case box <- data:
		default:
		}
	})
}

package devices

import "github.com/ffai/ffai/libs/bus"

// hints wake whoever waits on a key, on every replica: a user's id for their
// devices' polls, and an offer's for its answer. Any may be lost.
type hints struct{ *bus.Hints }

const subjectPrefix = "ffai.devices."

// listen must come before the look at Postgres that it follows up.
func (h hints) listen(key string) (heard <-chan []byte, stop func()) {
	return h.Box(subjectPrefix+key, 1)
}

func (h hints) send(key string) { h.Tell(subjectPrefix+key, nil) }

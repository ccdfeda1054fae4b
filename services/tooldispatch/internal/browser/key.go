package browser

import (
	"context"
	"crypto/rand"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/grants"
)

const keyBytes = 32

// The vault knows a destination that starts with "cli:" as something in the sandbox.
var keySlot = grants.Slot{Name: "browser/profileKey", Destination: "cli:browser"}

// profileKey is the caller's, made on first use. It goes with each step, so the sandbox runner needs no way into the vault.
func (t *Track) profileKey(ctx context.Context) (key []byte, err error) {
	if _, err = t.Keys.Load(ctx, keySlot, &key); err != nil || key != nil {
		return key, err
	}
	// A user's first steps may come together. If two replicas both make a key, the later stands and the browser starts again.
	t.making.Lock()
	defer t.making.Unlock()
	if _, err = t.Keys.Load(ctx, keySlot, &key); err != nil || key != nil {
		return key, err
	}
	key = make([]byte, keyBytes)
	_, _ = rand.Read(key) // It never fails.
	saved, err := t.Keys.Save(ctx, keySlot, key, "")
	if err == nil && !saved {
		err = status.Error(codes.FailedPrecondition, "only a member of the organisation has a browser profile")
	}
	return key, err
}

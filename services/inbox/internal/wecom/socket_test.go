package wecom

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/services/inbox/internal/chat"
)

func TestWhatTheSocketGaveIsStoredAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connected, disconnect := context.WithCancel(t.Context())
		unstored, back := make(chan chat.Inbound, 2), time.Now().Add(2*time.Minute)
		unstored <- chat.Inbound{Key: "1"}
		unstored <- chat.Inbound{Key: "2"}
		close(unstored)
		disconnect()
		var stored []string
		store(connected, unstored, func(_ context.Context, in ...chat.Inbound) error {
			if time.Now().Before(back) {
				return errors.New("the database is away")
			}
			stored = append(stored, in[0].Key)
			return nil
		})
		assert.Equal(t, []string{"1", "2"}, stored)
	})
}

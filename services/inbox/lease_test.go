package inbox_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/inbox"
	"github.com/ffai/ffai/tests/pgtest"
)

// Two holders would each send the channel's replies.
func TestAChannelThatIsBeingTakenOverIsNotAlsoRenewed(t *testing.T) {
	ctx, database := t.Context(), pgtest.New(t)
	require.NoError(t, store.Migrate(ctx, database.OwnerURL, outbox.Schema, inbox.Schema))
	connect := func() *pgx.Conn {
		conn, err := pgx.Connect(ctx, database.SuperuserURL)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
		return conn
	}
	hold := func(conn *pgx.Conn, replica string) (held int) {
		assert.NoError(t, conn.QueryRow(ctx, `SELECT count(*) FROM inbox.hold_channels($1, 600)`, replica).Scan(&held))
		return held
	}
	taker, late, lateID := connect(), connect(), uuid.NewString()
	_, err := taker.Exec(ctx, `INSERT INTO inbox.channels (org_id, name, platform, settings, secrets, by_operator, state, holder)
		VALUES (gen_random_uuid(), 'bot', 'teams', '', '{}', false, 'ONLINE', $1)`, lateID)
	require.NoError(t, err)

	takeover, err := taker.Begin(ctx)
	require.NoError(t, err)
	require.Equal(t, 1, hold(taker, uuid.NewString()))
	renewed := make(chan int, 1)
	go func() { renewed <- hold(late, lateID) }()
	require.Eventually(t, func() (waits bool) {
		assert.NoError(t, takeover.QueryRow(ctx, `SELECT pg_blocking_pids($1) <> '{}'`, late.PgConn().PID()).Scan(&waits))
		return waits || len(renewed) > 0
	}, time.Minute, 10*time.Millisecond)
	require.NoError(t, takeover.Commit(ctx))
	assert.Zero(t, <-renewed)
}

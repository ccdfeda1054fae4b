package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/localpg"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/tests/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func schema(migrations ...string) store.Schema {
	files := fstest.MapFS{}
	for i, sql := range migrations {
		files[fmt.Sprintf("migrations/%03d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + sql + "\n")}
	}
	return store.Schema{Name: "notes", Files: files}
}

const (
	createNotes = `CREATE SCHEMA notes; GRANT USAGE ON SCHEMA notes TO ffai_app;
		CREATE TABLE notes.notes (org_id uuid, user_id uuid, id integer UNIQUE DEFERRABLE INITIALLY DEFERRED, tx xid8 DEFAULT pg_current_xact_id());
		SELECT platform.isolate('notes.notes', 'SELECT, INSERT, UPDATE', true);`
	insert = `INSERT INTO notes.notes (org_id, user_id, id) VALUES (platform.org_id(), platform.user_id(), $1)`
)

func open(t *testing.T, database pgtest.Database) *store.DB {
	require.NoError(t, store.Migrate(t.Context(), database.OwnerURL, schema(createNotes)))
	db, err := store.Open(t.Context(), database.AppURL)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	return db
}

func connect(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func run(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	require.NoError(t, err)
}

func one[T any](t *testing.T, db interface {
	QueryRow(context.Context, string, ...any) pgx.Row
}, sql string,
) (value T) {
	t.Helper()
	require.NoError(t, db.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func someone() store.Scope { return store.Scope{OrgID: uuid.NewString(), UserID: uuid.NewString()} }

func add(ctx context.Context, db *store.DB, scope store.Scope, id any) error {
	_, err := db.As(scope).Exec(ctx, insert, id)
	return err
}

func TestAScopeSeesAndWritesOnlyItsRows(t *testing.T) {
	t.Parallel()
	db, mine := open(t, pgtest.New(t)), someone()
	require.NoError(t, add(t.Context(), db, mine, 1))
	const count = `SELECT count(*) FROM notes.notes`
	for scope, want := range map[store.Scope]int{
		mine: 1, {}: 0, {OrgID: mine.OrgID}: 0,
		{OrgID: mine.OrgID, UserID: uuid.NewString()}: 0, {OrgID: uuid.NewString(), UserID: mine.UserID}: 0,
	} {
		assert.Equal(t, want, one[int](t, db.As(scope), count))
		rows, err := db.As(scope).Query(t.Context(), `SELECT id FROM notes.notes`)
		require.NoError(t, err)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[int])
		require.NoError(t, err)
		assert.Len(t, ids, want)
		require.NoError(t, db.Tx(t.Context(), scope, func(tx pgx.Tx) error {
			assert.Equal(t, want, one[int](t, tx, count))
			return nil
		}))
	}
	_, err := db.As(someone()).Exec(t.Context(), `INSERT INTO notes.notes VALUES ($1, $2, 2)`, mine.OrgID, mine.UserID)
	assert.ErrorContains(t, err, "row-level security")
}

func TestAFailedTransactionOrCommitLeavesNothing(t *testing.T) {
	t.Parallel()
	db, mine, stop := open(t, pgtest.New(t)), someone(), errors.New("stop")
	require.ErrorIs(t, db.Tx(t.Context(), mine, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), insert, 1)
		require.NoError(t, err)
		return stop
	}), stop)
	require.NoError(t, add(t.Context(), db, mine, 1))

	rows, err := db.As(mine).Query(t.Context(), insert+" RETURNING id", 1)
	require.NoError(t, err)
	_, err = pgx.CollectRows(rows, pgx.RowTo[int])
	assert.True(t, store.Duplicate(err), "the commit's error reaches the reader: %v", err)
	assert.False(t, store.Unavailable(err))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, add(cancelled, db, mine, 2), context.Canceled)
	assert.Equal(t, 1, one[int](t, db.As(mine), `SELECT count(*) FROM notes.notes`))
	db.Close()
	assert.True(t, store.Unavailable(add(t.Context(), db, mine, 2)))
}

func TestATransactionThatStandsIdleLosesItsLocks(t *testing.T) {
	t.Parallel()
	db, mine := open(t, pgtest.New(t)), someone()
	require.NoError(t, add(t.Context(), db, mine, 1))
	err := db.TxWithin(t.Context(), mine, 200*time.Millisecond, func(tx pgx.Tx) error {
		_, frozen := tx.Exec(t.Context(), `UPDATE notes.notes SET id = id + 10`)
		_, err := db.As(mine).Exec(t.Context(), `UPDATE notes.notes SET id = id + 1`)
		require.NoError(t, err, "it waits for the row")
		return frozen
	})
	assert.True(t, store.Unavailable(err), "%v", err)
	assert.Equal(t, 2, one[int](t, db.As(mine), `SELECT id FROM notes.notes`))
}

func TestOpenRefusesARoleThatPoliciesDoNotBind(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	_, err := store.Open(t.Context(), database.AppURL)
	require.ErrorContains(t, err, "the database is empty")
	open(t, database)
	for _, url := range []string{database.OwnerURL, database.SuperuserURL} {
		_, err := store.Open(t.Context(), url)
		assert.ErrorContains(t, err, "connect as ffai_app")
	}
}

func TestNothingAcknowledgedIsLostInARestart(t *testing.T) {
	t.Parallel()
	server, err := localpg.Start(t.Context(), localpg.Config{Dir: serverDir(t), Settings: map[string]string{"fsync": "off"}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop(context.Background())) })
	db, mine := open(t, pgtest.Database{OwnerURL: server.OwnerURL(), AppURL: server.AppURL()}), someone()

	var writers sync.WaitGroup
	var acknowledged [4][]int
	before, restarted := make(chan struct{}, len(acknowledged)), make(chan struct{})
	for writer := range acknowledged {
		writers.Go(func() {
			for id, after := writer, 0; after < 10 && t.Context().Err() == nil; id += len(acknowledged) {
				time.Sleep(2 * time.Millisecond)
				if err := add(t.Context(), db, mine, id); err != nil {
					if !assert.True(t, store.Unavailable(err), "%#v", err) {
						return
					}
					continue
				}
				if acknowledged[writer] = append(acknowledged[writer], id); len(acknowledged[writer]) == 1 {
					before <- struct{}{}
				}
				select {
				case <-restarted:
					after++
				default:
				}
			}
		})
	}
	for range acknowledged {
		<-before
	}
	require.NoError(t, server.Restart(t.Context()))
	close(restarted)
	writers.Wait()
	require.NoError(t, db.Tx(t.Context(), mine, func(tx pgx.Tx) error {
		stored := one[[]int](t, tx, `SELECT array_agg(id) FROM notes.notes`)
		for _, ids := range acknowledged {
			assert.Subset(t, stored, ids)
		}
		return nil
	}))
}

// serverDir is not under t.TempDir, which the account that runs Postgres could not enter.
func serverDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "store-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	return dir
}

// Package store is the way into Postgres. Every statement runs in a Scope that
// row-level security enforces, and short statements from concurrent callers
// share one round trip and one commit.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ffai/ffai/libs/identity"
)

// Scope is whose rows a statement may touch. The zero Scope sees no tenant's
// rows, and suits calls to the functions that claim work across tenants.
type Scope struct {
	OrgID  string
	UserID string
}

// ScopeOf is the scope of the request's verified user.
func ScopeOf(ctx context.Context) Scope {
	if p := identity.From(ctx); p != nil {
		return Scope{OrgID: p.OrgID, UserID: p.UserID}
	}
	return Scope{}
}

// The settings last for one transaction, so a pooled connection keeps nothing.
const setScope = `SELECT set_config('ffai.org', $1, true), set_config('ffai.user', $2, true)`

const setScopeAndIdle = setScope + `, set_config('idle_in_transaction_session_timeout', $3, true)`

// longestIdle leaves a transaction time for a call to another service, which may take a minute.
const longestIdle = 2 * time.Minute

// DB is a process's connections to Postgres.
type DB struct {
	pool  *pgxpool.Pool
	group *group
	// pending has what each open transaction asked for with AfterCommit, by its connection.
	pending sync.Map
}

// Open connects, and refuses a role that row-level security would not bind or
// a database that this release cannot read.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("database URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 8
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := check(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	group, err := newGroup(ctx, config.Copy(), pool)
	if err != nil {
		pool.Close()
		return nil, err
	}
	return &DB{pool: pool, group: group}, nil
}

// check refuses a privileged role first, and then a database that cannot be used.
func check(ctx context.Context, pool *pgxpool.Pool) error {
	var role string
	var privileged bool
	err := pool.QueryRow(ctx, `
		SELECT rolname, rolsuper OR rolbypassrls OR EXISTS (
			SELECT FROM pg_namespace WHERE nspname = 'platform' AND pg_has_role(nspowner, 'MEMBER'))
		FROM pg_roles WHERE rolname = current_user`).Scan(&role, &privileged)
	if err != nil {
		return fmt.Errorf("connect to Postgres: %w", err)
	}
	if privileged {
		return fmt.Errorf("the database role %q owns the tables or bypasses row-level security: connect as ffai_app or a service's own role", role)
	}
	return checkMigrated(ctx, pool)
}

// Close waits for the statements in flight.
func (db *DB) Close() {
	db.group.close()
	db.pool.Close()
}

// Pool is for libraries that keep tables of their own. It has no scope, so it sees no tenant's rows.
func (db *DB) Pool() *pgxpool.Pool { return db.pool }

// Ping reports whether Postgres answers.
func (db *DB) Ping(ctx context.Context) error {
	return db.pool.Ping(ctx)
}

// Tx runs fn in a transaction of its own, and commits if fn returns nil.
func (db *DB) Tx(ctx context.Context, scope Scope, fn func(pgx.Tx) error) error {
	return db.TxWithin(ctx, scope, longestIdle, fn)
}

// TxWithin is Tx for one that Postgres ends once it has stood idle this long, so that
// a process that is frozen or cut off holds its locks no longer.
func (db *DB) TxWithin(ctx context.Context, scope Scope, idle time.Duration, fn func(pgx.Tx) error) error {
	var after any
	err := pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
		defer func() { after, _ = db.pending.LoadAndDelete(tx.Conn()) }()
		if _, err := tx.Exec(ctx, setScopeAndIdle, scope.OrgID, scope.UserID, strconv.FormatInt(idle.Milliseconds(), 10)); err != nil {
			return err
		}
		return fn(tx)
	})
	if hints, ok := after.([]func()); ok && err == nil {
		for _, hint := range hints {
			hint()
		}
	}
	return err
}

// Planned is Tx for statements whose best plan depends on their arguments, such as those with optional
// filters. Postgres plans each anew, where it would soon settle on one plan for all.
func (db *DB) Planned(ctx context.Context, scope Scope, fn func(pgx.Tx) error) error {
	return db.Tx(ctx, scope, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL plan_cache_mode = force_custom_plan"); err != nil {
			return err
		}
		return fn(tx)
	})
}

// AfterCommit runs hint once a transaction of Tx has committed. A crash or a lost acknowledgement skips it.
func (db *DB) AfterCommit(tx pgx.Tx, hint func()) {
	before, _ := db.pending.Load(tx.Conn())
	hints, _ := before.([]func())
	db.pending.Store(tx.Conn(), append(hints, hint))
}

// Rescope changes whose rows the rest of a transaction may touch.
func Rescope(ctx context.Context, tx pgx.Tx, scope Scope) error {
	_, err := tx.Exec(ctx, setScope, scope.OrgID, scope.UserID)
	return err
}

// Unavailable reports whether err means that Postgres was out of reach. The
// statement that got it may or may not have committed.
func Unavailable(err error) bool {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, resource and shutdown errors, lost races between transactions,
		// and a transaction that was ended for standing idle.
		class := server.Code[:2]
		return class == "08" || class == "53" || class == "57" || class == "40" || server.Code == "25P03"
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network || pgconn.Timeout(err) || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, errClosed)
}

// Unstorable reports whether Postgres refused a text for holding a NUL or a byte that is not UTF-8.
func Unstorable(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (server.Code == "22021" || server.Code == "22P05")
}

// Duplicate reports whether err is a violated unique constraint.
func Duplicate(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == "23505"
}

package api

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/queryengine/internal/db"
)

const (
	slowSearch = 25 * time.Millisecond
	// maxSlowSearchers may wait. One that finds no room is noted at their next search.
	maxSlowSearchers = 16
	gatherBatch      = 100
	// gatherPause leaves Postgres to turns and searches between batches.
	gatherPause = 25 * time.Millisecond
	// gatherEvery is the least time between one user's gatherings.
	gatherEvery = 10 * time.Minute
)

// byIndex keeps Postgres from scanning the gathered words once for each session, as it would while it believes them few.
func (s *Server) byIndex(ctx context.Context, scope store.Scope, use func(*db.Queries) error) error {
	return s.engine.DB.Planned(ctx, scope, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL enable_seqscan = off"); err != nil {
			return err
		}
		return use(db.New(tx))
	})
}

func (s *Server) findSessions(ctx context.Context, scope store.Scope, filter db.ListSessionsParams) (rows []db.QueryengineSession, err error) {
	if len(filter.Terms) == 0 {
		return s.log.Queries(scope).ListSessions(ctx, filter)
	}
	began := time.Now()
	err = s.byIndex(ctx, scope, func(queries *db.Queries) (err error) {
		rows, err = queries.ListSessions(ctx, filter)
		return err
	})
	if time.Since(began) > slowSearch {
		select {
		case s.slowSearchers <- scope:
		default:
		}
	}
	return rows, err
}

// GatherWords speeds up the next searches of each user who has made a slow one, until ctx ends. What a search finds does not depend on it.
func (s *Server) GatherWords(ctx context.Context) {
	gathered, _ := lru.New[store.Scope, time.Time](1024)
	for {
		select {
		case <-ctx.Done():
			return
		case scope := <-s.slowSearchers:
			if last, _ := gathered.Get(scope); time.Since(last) < gatherEvery {
				continue
			}
			gathered.Add(scope, time.Now())
			if err := s.gatherWordsOf(ctx, scope); err != nil && ctx.Err() == nil && !store.Unavailable(err) {
				s.engine.Log.Warn("sessions' words could not be gathered for search", "error", err)
			}
		}
	}
}

func (s *Server) gatherWordsOf(ctx context.Context, scope store.Scope) error {
	for after := uuid.Nil.String(); ; {
		var ids []string
		err := s.byIndex(ctx, scope, func(queries *db.Queries) (err error) {
			ids, err = queries.GatherWords(ctx, db.GatherWordsParams{OrgID: scope.OrgID, UserID: scope.UserID, After: after, Most: gatherBatch})
			return err
		})
		if err != nil || len(ids) < gatherBatch {
			return err
		}
		if after = slices.Max(ids); beat.Sleep(ctx, gatherPause) != nil {
			return nil
		}
	}
}

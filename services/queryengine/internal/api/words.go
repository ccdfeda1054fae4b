package api

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/queryengine/internal/db"
)

const (
	slowSearch = 25 * time.Millisecond
	// maxSlowSearchers may wait. One that finds no room is noted at their next search.
	maxSlowSearchers = 16
	gatherBatch      = 100
)

func (s *Server) noteSlowSearch(scope store.Scope) {
	select {
	case s.slowSearchers <- scope:
	default:
	}
}

// GatherWords speeds up the next searches of each user who has made a slow one, until ctx ends. What a search finds does not depend on it.
func (s *Server) GatherWords(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case scope := <-s.slowSearchers:
			if err := gatherWords(ctx, s.log.Queries(scope), scope); err != nil && ctx.Err() == nil && !store.Unavailable(err) {
				s.engine.Log.Warn("sessions' words could not be gathered for search", "error", err)
			}
		}
	}
}

func gatherWords(ctx context.Context, queries *db.Queries, scope store.Scope) error {
	for after := uuid.Nil.String(); ; {
		ids, err := queries.GatherWords(ctx, db.GatherWordsParams{OrgID: scope.OrgID, UserID: scope.UserID, After: after, Most: gatherBatch})
		if err != nil || len(ids) < gatherBatch {
			return err
		}
		after = slices.Max(ids)
	}
}

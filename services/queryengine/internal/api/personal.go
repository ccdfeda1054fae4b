package api

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/personal"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/queryengine/internal/export"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
)

// eachSession visits all of the caller's, sub-agents' too.
func (s *Server) eachSession(ctx context.Context, visit func(key sessionlog.Key, title string) error) error {
	scope := store.ScopeOf(ctx)
	rows, err := s.log.DB.As(scope).Query(ctx, `SELECT id::text, title FROM queryengine.sessions WHERE org_id = $1 AND user_id = $2`, scope.OrgID, scope.UserID)
	if err != nil {
		return err
	}
	sessions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ ID, Title string }])
	for _, session := range sessions {
		if err := visit(keyOf(ctx, session.ID), session.Title); err != nil && !errors.Is(err, sessionlog.ErrNotFound) {
			return err
		}
	}
	return err
}

// ExportPerson writes each of the caller's conversations, for reading and for programs.
func (s *Server) ExportPerson(ctx context.Context, files personal.Files) error {
	return s.eachSession(ctx, func(key sessionlog.Key, title string) error {
		events, err := s.allEvents(ctx, key)
		if err == nil {
			err = files.Copy("conversations/"+key.ID+".md", strings.NewReader(export.Markdown(title, events)))
		}
		if err == nil {
			err = files.Copy("conversations/"+key.ID+".json", strings.NewReader(export.JSON(events)))
		}
		return err
	})
}

// ErasePerson waits for the caller's turns to end, so that none writes behind the erasure.
func (s *Server) ErasePerson(ctx context.Context) error {
	return s.eachSession(ctx, func(key sessionlog.Key, _ string) error {
		if _, err := s.engine.Cancel(ctx, key); err != nil {
			return err
		}
		s.log.Forget(key)
		return s.log.Tx(ctx, key.Scope, func(tx pgx.Tx) error { return s.engine.ForgetTimers(ctx, tx, key.ID) })
	})
}

package knowledge

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

// Sweep deletes the collections of deleted projects, which nobody can read any more.
func (s *Server) Sweep(ctx context.Context) error {
	orgs, err := s.queries(ctx).ProjectCollections(ctx)
	for _, org := range orgs {
		err = errors.Join(err, s.sweepProjects(ctx, org))
	}
	return err
}

func (s *Server) sweepProjects(ctx context.Context, org db.ProjectCollectionsRow) error {
	checked, err := s.Projects.CheckProjects(ctx, &directoryv1.CheckProjectsRequest{OrgId: org.OrgID, Ids: org.ProjectIds})
	if len(checked.GetDeletedIds()) == 0 {
		return err
	}
	return s.DB.Tx(ctx, store.Scope{OrgID: org.OrgID}, func(tx pgx.Tx) error {
		rows, err := db.New(tx).ListCollections(ctx, org.OrgID)
		for _, row := range rows {
			if err == nil && slices.Contains(checked.GetDeletedIds(), orEmpty(row.ProjectID)) {
				err = s.editIn(ctx, tx, row.OrgID, row.ID, func(e *edit) error { return e.delete(ctx) })
			}
		}
		return err
	})
}

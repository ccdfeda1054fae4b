package people

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/identity"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	personalv1 "github.com/ffai/ffai/proto/ffai/personal/v1"
)

const lookEvery = 4 * time.Second

// Run works on erasures until ctx ends. The directory keeps how far each is, so any replica can go on with it.
func (s *Server) Run(ctx context.Context) {
	if len(s.holders) == 0 {
		// It would report each erasure as finished.
		return
	}
	// The directory may still be starting.
	_ = beat.Sleep(ctx, lookEvery)
	beat.Every(ctx, lookEvery, s.log, "erasures will be tried again", func(ctx context.Context) error {
		due, err := s.directory.ListDueErasures(ctx, &directoryv1.ListDueErasuresRequest{})
		if len(due.GetErasures()) == 0 {
			return err
		}
		// The lock spares other replicas the same work, and ends with this connection.
		conn, err := pgx.ConnectConfig(ctx, s.db.Pool().Config().ConnConfig)
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close(ctx) }()
		var mine bool
		if err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtext('erasures'))`).Scan(&mine); mine {
			for _, erasure := range due.GetErasures() {
				err = errors.Join(err, s.erase(ctx, erasure))
			}
		}
		return err
	})
}

func (s *Server) erase(ctx context.Context, erasure *directoryv1.DueErasure) error {
	advance := func(done string, finished bool) (*directoryv1.AdvanceErasureResponse, error) {
		return s.directory.AdvanceErasure(ctx, &directoryv1.AdvanceErasureRequest{OrgId: erasure.GetOrgId(), Id: erasure.GetId(), Done: done, Finished: finished})
	}
	progress, err := advance("", false)
	for _, holder := range s.holders {
		if err != nil || progress.GetToken() == "" {
			return err
		}
		if slices.Contains(progress.GetDone(), holder.name) {
			continue
		}
		if _, err := holder.EraseHeld(identity.WithToken(ctx, progress.GetToken()), &personalv1.EraseHeldRequest{Holder: holder.name, ErasureId: erasure.GetId()}); err != nil {
			return fmt.Errorf("erase in %s: %w", holder.name, err)
		}
		progress, err = advance(holder.name, false)
	}
	if err == nil {
		_, err = advance("", true)
	}
	return err
}

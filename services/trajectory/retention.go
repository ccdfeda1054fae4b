package trajectory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/personal"
)

const (
	expireEvery = 24 * time.Hour
	// expiryGrace is a day for the release, a day for the deletion and one to spare.
	expiryGrace = 3 * expireEvery
)

// grantRetention gives the role ffai_retention, if there is one, its single privilege.
func grantRetention(ctx context.Context, ownerURL string) error {
	conn, err := pgx.Connect(ctx, ownerURL)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, `DO $$ BEGIN
		IF NOT has_function_privilege(to_regrole('ffai_retention'), to_regproc('trajectory.delete_expired'), 'EXECUTE') THEN
			EXECUTE format('GRANT CONNECT ON DATABASE %I TO ffai_retention', current_database());
			GRANT USAGE ON SCHEMA trajectory TO ffai_retention;
			GRANT EXECUTE ON FUNCTION trajectory.delete_expired TO ffai_retention;
		END IF;
	END $$`)
	return err
}

// DeleteExpired connects as ffai_retention, and deletes the records that the
// service has released and that are older than retention too.
func DeleteExpired(ctx context.Context, retentionURL string, retention time.Duration) (total int64, err error) {
	conn, err := pgx.Connect(ctx, retentionURL)
	if err != nil {
		return 0, fmt.Errorf("connect to Postgres: %w", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	for {
		var deleted int64
		if err := conn.QueryRow(ctx, `SELECT trajectory.delete_expired($1)`, retention).Scan(&deleted); err != nil || deleted == 0 {
			return total, err
		}
		total += deleted
	}
}

func (s *Service) expire(ctx context.Context) {
	if s.config.Retention == 0 {
		return
	}
	beat.Every(ctx, expireEvery, s.config.Log, "old audit records did not expire", func(ctx context.Context) error {
		released, err := s.trail.Expire(ctx, s.config.Retention)
		if released && s.config.RetentionURL != "" {
			_, failed := DeleteExpired(ctx, s.config.RetentionURL, s.config.Retention)
			err = errors.Join(err, failed)
		}
		return errors.Join(err, s.reportOverdue(ctx))
	})
}

// reportOverdue is how a mesh finds out that nothing runs `ffai retain`.
func (s *Service) reportOverdue(ctx context.Context) error {
	chains, err := s.trail.Older(ctx, s.config.Retention+expiryGrace)
	if err != nil {
		return err
	}
	if chains > 0 {
		s.config.Log.WarnContext(ctx, "audit records are kept past their retention: run `ffai retain` daily", "organizations", chains)
	}
	metrics.AuditOverdue.Set(float64(chains))
	return nil
}

// ExportPerson implements personal.Exporter: it brings the tables up to date.
func (s *Service) ExportPerson(ctx context.Context, _ personal.Files) error {
	return s.trail.Drain(ctx)
}

// ErasePerson implements personal.Eraser.
func (s *Service) ErasePerson(ctx context.Context) error { return s.trail.ErasePerson(ctx) }

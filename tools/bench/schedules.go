//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/tools/bench/internal/contender"
	"github.com/ffai/ffai/tools/bench/internal/routing"
)

const (
	schedulesWorkload            = "schedules"
	schedulesDue, scheduleOwners = 10_000, 1000
	// scheduleLead leaves River time to start, as it has before any real alarm.
	scheduleLead = 8 * time.Second
)

// copySchedule gives each owner copies of a schedule that the API made, all due when it is.
const copySchedule = `INSERT INTO orchestrator.schedules (org_id, user_id, email, ceiling, tenure, idempotency_key, name, spec, next_time)
SELECT org_id, m.user_id, m.email, s.ceiling, s.tenure, '', '', spec, next_time
FROM orchestrator.schedules s JOIN directory.members m USING (org_id), generate_series(1, $1::int) WHERE m.email LIKE 'owner%'`

const bringForward = `WITH brought AS (UPDATE orchestrator.schedules SET next_time = $1)
UPDATE orchestrator_jobs.river_job SET scheduled_at = $1 WHERE kind = 'schedules_due'`

var measureSchedules = seeded(timeSchedules)

// timeSchedules times from the due instant until every run's task has committed. The tasks run meanwhile.
func timeSchedules(ctx context.Context, server *contender.Server, conn *pgx.Conn) ([]routing.Row, error) {
	due, err := seedSchedules(ctx, server, conn)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for queued := 0; queued <= schedulesDue; {
		if err := errors.Join(beat.Sleep(ctx, max(time.Until(due), 200*time.Millisecond)), conn.QueryRow(ctx, `SELECT count(*) FROM orchestrator.tasks`).Scan(&queued)); err != nil {
			return nil, fmt.Errorf("%d runs were queued: %w", queued, err)
		}
	}
	return []routing.Row{{Name: "10,000 schedules of 1,000 users due together, all queued", Format: "%.1f s", Value: new(time.Since(due).Seconds()), Limit: 10}}, nil
}

func seedSchedules(ctx context.Context, server *contender.Server, conn *pgx.Conn) (due time.Time, err error) {
	var config strings.Builder
	config.WriteString("members:\n")
	for i := range scheduleOwners {
		fmt.Fprintf(&config, "  - {email: owner%d@example.com}\n", i)
	}
	if _, err := server.Client(ctx, config.String(), "apply", "-f", "-"); err != nil {
		return due, err
	}
	spec := map[string]any{"title": "Digest", "prompt": "Check the stock.", "timing": map[string]string{"cron": "0 9 1 1 *", "timeZone": "Europe/Berlin"}}
	if _, err := server.Target.Call(ctx, server.Target.Tokens[0], http.MethodPost, "/api/schedules", map[string]any{"spec": spec}); err != nil {
		return due, err
	}
	if _, err := conn.Exec(ctx, copySchedule, schedulesDue/scheduleOwners); err != nil {
		return due, err
	}
	due = time.Now().Add(scheduleLead).Truncate(time.Second)
	if _, err := conn.Exec(ctx, bringForward, due); err != nil {
		return due, err
	}
	// Autovacuum would have done this while they came one by one.
	_, err = conn.Exec(ctx, "VACUUM ANALYZE orchestrator.schedules")
	return due, err
}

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
	"github.com/ffai/ffai/tools/bench/internal/report"
	"github.com/ffai/ffai/tools/bench/internal/routing"
	"github.com/ffai/ffai/tools/bench/internal/script"
)

const (
	tasksWorkload = "tasks"
	// The API gives each busy employee a task that never ends, and SQL copies those.
	busyEmployees, tasksQueued, tasksInAll = 100, 10_000, 100_000
	taskStarts                             = 200
)

// copyTasks leaves the first copies queued, and ends the rest.
const copyTasks = `INSERT INTO orchestrator.tasks (id, org_id, user_id, lane, email, ceiling, tenure, key_id, receipt, digest, origin_kind, origin_id,
	employee, engine, preset, retry, project, repository, attachment_ids, title, prompt, state, end_time)
SELECT gen_random_uuid(), org_id, user_id, lane, email, ceiling, tenure, key_id, receipt || copy, digest, origin_kind, origin_id,
	employee, engine, preset, retry, project, repository, attachment_ids, title, prompt,
	CASE WHEN copy <= $1::int THEN 'queued' ELSE 'completed' END, CASE WHEN copy > $1::int THEN now() END
FROM generate_series(1, $2::int - 1) copy, orchestrator.tasks ORDER BY copy`

// untilSession counts from the start of the transaction that queued a task to that of the one that stored its agent's first message.
const untilSession = `SELECT extract(epoch FROM s.created_at - t.create_time)::float8 * 1000
FROM orchestrator.tasks t JOIN queryengine.sessions s USING (org_id, user_id, id) WHERE t.employee = 'free' AND t.end_time IS NOT NULL`

var measureTasks = seeded(timeTasks)

func timeTasks(ctx context.Context, server *contender.Server, conn *pgx.Conn) (rows []routing.Row, err error) {
	if err := seedTasks(ctx, server, conn); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, dismissBusy(ctx, server)) }()
	starts, err := timeTaskStarts(ctx, server, conn)
	if err != nil {
		return nil, err
	}
	for name, quantile := range []float64{0.5, 0.99} {
		rows = append(rows, routing.Row{
			Name: "Task start " + []string{"p50", "p99"}[name] + ", 10,000 queued for others", Format: "%.1f ms", Value: new(report.Quantile(starts, quantile)), Limit: 50,
		})
	}
	return rows, nil
}

func giveTask(ctx context.Context, server *contender.Server, employee, prompt string) error {
	_, err := server.Target.Call(ctx, server.Target.Tokens[0], http.MethodPost, "/api/tasks", map[string]any{"employee": employee, "prompt": prompt})
	return err
}

func seedTasks(ctx context.Context, server *contender.Server, conn *pgx.Conn) error {
	var config strings.Builder
	config.WriteString("employees:\n  - {name: free}\n")
	for i := range busyEmployees {
		fmt.Fprintf(&config, "  - {name: busy%d}\n", i)
	}
	_, err := server.Client(ctx, config.String(), "apply", "-f", "-")
	for i := 0; i < busyEmployees && err == nil; i++ {
		err = giveTask(ctx, server, fmt.Sprint("busy", i), script.Endless)
	}
	if err == nil {
		_, err = conn.Exec(ctx, copyTasks, tasksQueued/busyEmployees, tasksInAll/busyEmployees)
	}
	if err == nil {
		// Autovacuum would have done this while the tasks came one by one.
		_, err = conn.Exec(ctx, "VACUUM ANALYZE orchestrator.tasks")
	}
	return err
}

// dismissBusy leaves the server no turn to wait for as it stops.
func dismissBusy(ctx context.Context, server *contender.Server) (err error) {
	for i := 0; i < busyEmployees && err == nil; i++ {
		name := fmt.Sprint("busy", i)
		if _, err = server.Client(ctx, "", "employees", "stop", name); err == nil {
			_, err = server.Client(ctx, "", "employees", "cancel", name, "--state", "running")
		}
	}
	return err
}

// timeTaskStarts gives the free employee one task after another, so that none waits for its place.
func timeTaskStarts(ctx context.Context, server *contender.Server, conn *pgx.Conn) ([]float64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for range taskStarts {
		err := giveTask(ctx, server, "free", "Check the stock.")
		for busy := true; busy && err == nil; {
			if err = beat.Sleep(ctx, 25*time.Millisecond); err == nil {
				err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM orchestrator.tasks WHERE holder IS NOT NULL AND employee = 'free')`).Scan(&busy)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	var running, queued int
	err := conn.QueryRow(ctx, `SELECT count(*) FILTER (WHERE state = 'running'), count(*) FILTER (WHERE state = 'queued') FROM orchestrator.tasks`).Scan(&running, &queued)
	if err != nil || running != busyEmployees || queued != tasksQueued {
		return nil, errors.Join(err, fmt.Errorf("at the end %d tasks ran and %d were queued", running, queued))
	}
	found, _ := conn.Query(ctx, untilSession)
	times, err := pgx.CollectRows(found, pgx.RowTo[float64])
	if err == nil && len(times) < taskStarts-1 {
		err = fmt.Errorf("only %d of %d tasks ran", len(times), taskStarts)
	}
	return times, err
}

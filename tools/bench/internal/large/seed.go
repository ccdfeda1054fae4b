//go:build linux

package large

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/tools/bench/internal/contender"
)

const (
	day = 24 * time.Hour
	// longTurns is the length of the large organisation's longest conversation.
	longTurns  = 500
	sampleWait = time.Minute
)

// leadConfig is applied at each start, which makes everyone a plain member.
const leadConfig = `roles: [{name: lead, scope: project, permissions: [agent.use, audit.read, usage.read]}]
members: [{email: user2@example.com, role: lead}]`

// organization is a server, and what its steps have kept.
type organization struct {
	server *contender.Server
	tokens map[string]string
	kept   map[string][]string
}

func start(ctx context.Context, cfg contender.Config) (*organization, error) {
	cfg.Users = 3
	server, err := contender.Start(ctx, contender.FFAI, cfg)
	if err != nil {
		return nil, err
	}
	keys, now := server.Target.Tokens, time.Now().UTC()
	at := func(days time.Duration) []string { return []string{now.Add(days * day).Format(time.RFC3339)} }
	old := fmt.Sprintf("%012x", now.Add(-25*day).UnixMilli())
	o := &organization{
		server: server,
		tokens: map[string]string{"admin": server.OperatorToken, "heavy": keys[0], "light": keys[1], "lead": keys[2]},
		kept: map[string][]string{
			"tomorrow": at(1), "week": at(-7), "month": at(-30),
			"old": {old[:8] + "-" + old[8:] + "-7000-8000-000000000000"},
		},
	}
	if _, err := server.Client(ctx, leadConfig, "apply", "-f", "-"); err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return o, nil
}

// open starts a server on cfg.Dir, which it first fills unless an earlier run has. The large organisation's divisor is 1.
func open(ctx context.Context, cfg contender.Config, divisor int) (*organization, error) {
	done := filepath.Join(cfg.Dir, "seeded")
	if _, err := os.Stat(done); err != nil {
		if err := errors.Join(os.RemoveAll(cfg.Dir), os.MkdirAll(cfg.Dir, 0o700)); err != nil {
			return nil, err
		}
		o, err := start(ctx, cfg)
		if err != nil {
			return nil, err
		}
		if err = o.makeSamples(ctx, longTurns/divisor); err == nil {
			err = o.multiply(ctx, divisor)
		}
		if err = errors.Join(err, o.server.Stop()); err != nil {
			return nil, o.server.Explain(err)
		}
		if err := os.WriteFile(done, nil, 0o600); err != nil {
			return nil, err
		}
	}
	o, err := start(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := o.server.AsOwner(ctx, func(conn *pgx.Conn) error { return awaitSums(ctx, conn) }); err != nil {
		return nil, errors.Join(err, o.server.Stop())
	}
	return o, nil
}

// awaitSums waits until the server has summed the model calls, as it would have while they came.
func awaitSums(ctx context.Context, conn *pgx.Conn) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for due := true; due && err == nil; {
		err = errors.Join(beat.Sleep(ctx, time.Second), conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM modelrouter.unsummed('{900,3600,86400}'))").Scan(&due))
	}
	if err == nil {
		_, err = conn.Exec(ctx, "VACUUM ANALYZE modelrouter.sums, modelrouter.spenders")
	}
	return err
}

func (o *organization) makeSamples(ctx context.Context, turns int) error {
	if _, err := o.server.Client(ctx, config, "apply", "-f", "-"); err != nil {
		return err
	}
	var handbook strings.Builder
	for i := range 10 {
		fmt.Fprintf(&handbook, "%s\n\n", strings.Repeat(fmt.Sprintf("Ask for a holiday under rule%d a week ahead. ", i), 19))
	}
	if _, err := o.server.Target.Call(ctx, o.tokens["admin"], http.MethodPut, "/api/knowledge/content?collection=handbook&name=rules.txt", []byte(handbook.String())); err != nil {
		return err
	}
	long := o.server.Target.NewConversation(0)
	if _, err := long.Talk(ctx, turns); err != nil {
		return err
	}
	named := parse(`heavy GET /api/agent/sessions => long sessions.0.id
		heavy PATCH /api/agent/sessions/{long} {"title": "Long", "pinned": true}`)
	for _, s := range append(named, parse(samples)...) {
		// A GET waits for what the steps before it have begun.
		_, err := o.take(ctx, s, 0)
		for began := time.Now(); err != nil && s.method == http.MethodGet && time.Since(began) < sampleWait && beat.Sleep(ctx, 100*time.Millisecond) == nil; {
			_, err = o.take(ctx, s, 0)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	return nil
}

func (o *organization) multiply(ctx context.Context, divisor int) error {
	return o.server.AsOwner(ctx, func(conn *pgx.Conn) error {
		// Autovacuum would have done the last while the rows came one by one.
		for _, sql := range []string{fmt.Sprint("SET bench.divisor = ", divisor), copies, "VACUUM ANALYZE"} {
			if _, err := conn.Exec(ctx, sql); err != nil {
				return err
			}
		}
		return nil
	})
}

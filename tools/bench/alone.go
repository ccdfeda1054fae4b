//go:build linux

package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/tools/bench/internal/contender"
	"github.com/ffai/ffai/tools/bench/internal/routing"
	"github.com/ffai/ffai/tools/bench/internal/script"
)

// solo is a measurement of one new server.
type solo struct {
	contender string
	users     int
	pace      time.Duration
	measure   func(context.Context, *contender.Server, options) ([]routing.Row, error)
}

func (t solo) run(ctx context.Context, opts options) ([]routing.Row, error) {
	scripted := script.Start(t.pace)
	scripted.Punctual = true
	defer scripted.Close()
	server, err := contender.Start(ctx, t.contender, contender.Config{Root: opts.root, Script: scripted, Users: t.users, Budget: true, Profile: true})
	if err != nil {
		return nil, err
	}
	rows, err := t.measure(ctx, server, opts)
	if err == nil {
		err = server.Verify(ctx)
	}
	if err != nil {
		err = server.Explain(err)
	}
	return rows, errors.Join(err, server.Stop())
}

// seeded is a measurement of one new server whose tables it fills itself.
func seeded(measure func(context.Context, *contender.Server, *pgx.Conn) ([]routing.Row, error)) func(context.Context, options) ([]routing.Row, error) {
	return func(ctx context.Context, opts options) (rows []routing.Row, _ error) {
		scripted := script.Start(0)
		defer scripted.Close()
		server, err := contender.Start(ctx, contender.FFAI, contender.Config{Root: opts.root, Script: scripted, Users: 1})
		if err != nil {
			return nil, err
		}
		err = server.AsOwner(ctx, func(conn *pgx.Conn) (err error) {
			rows, err = measure(ctx, server, conn)
			return err
		})
		if err != nil {
			err = server.Explain(err)
		}
		return rows, errors.Join(err, server.Stop())
	}
}

// snapshot saves what the server holds, if profiles are wanted.
func snapshot(ctx context.Context, server *contender.Server, opts options, name string) error {
	if opts.profileDir == "" {
		return nil
	}
	return server.Profiler.Snapshot(ctx, filepath.Join(opts.profileDir, name))
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

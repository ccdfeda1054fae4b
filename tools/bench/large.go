//go:build linux

package main

import (
	"context"
	"errors"
	"os"

	"github.com/ffai/ffai/tools/bench/internal/contender"
	"github.com/ffai/ffai/tools/bench/internal/large"
	"github.com/ffai/ffai/tools/bench/internal/routing"
	"github.com/ffai/ffai/tools/bench/internal/script"
)

const largeWorkload = "large"

func measureLarge(ctx context.Context, opts options) (_ []routing.Row, err error) {
	scripted := script.Start(0)
	defer scripted.Close()
	dir := opts.keep
	if dir == "" {
		if dir, err = os.MkdirTemp("", "ffai-bench-large-"); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	return large.Measure(ctx, os.Stdout, contender.Config{Root: opts.root, Dir: dir, Script: scripted}, opts.steps)
}

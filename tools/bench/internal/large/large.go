//go:build linux

// Package large times the API and the commands on a small organisation, and on one a hundred times its size.
package large

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/tools/bench/internal/contender"
	"github.com/ffai/ffai/tools/bench/internal/report"
	"github.com/ffai/ffai/tools/bench/internal/routing"
)

var (
	//go:embed config.yaml
	config string
	//go:embed samples.txt
	samples string
	//go:embed copies.sql
	copies string
	//go:embed probes.txt
	probes string
)

const (
	smallDivisor = 100
	// Twenty calls take Postgres past the five after which it may keep a generic plan.
	calls = 20
	// patience ends a slow step after fewCalls.
	patience, fewCalls = time.Second, 3
	limitMs            = 100
	// A step grows if it takes over growthFactor times the CPU for each byte that it returns, and over growthFloorMs more.
	growthFactor, growthFloorMs = 3, 10
)

// timing is a step's figures on one organisation.
type timing struct {
	p95, cpu float64
	bytes    int
}

type result struct {
	step         step
	small, large timing
}

func (r result) slow() bool {
	return r.step.method == http.MethodGet && r.step.mark != whole && r.large.p95 > limitMs
}

func (r result) grows() bool {
	returned := max(1, float64(r.large.bytes)/float64(max(r.small.bytes, 1)))
	return r.large.cpu > growthFactor*returned*r.small.cpu && r.large.cpu > r.small.cpu+growthFloorMs
}

// Measure prints a ranked table of the steps that match only. It keeps the organisations under cfg.Dir.
func Measure(ctx context.Context, w io.Writer, cfg contender.Config, only *regexp.Regexp) (_ []routing.Row, err error) {
	steps, untimed, err := cover(parse(probes))
	if err != nil {
		return nil, err
	}
	var both [2]*organization
	for i, divisor := range []int{smallDivisor, 1} {
		began, own := time.Now(), cfg
		own.Dir = filepath.Join(cfg.Dir, []string{"small", "large"}[i])
		if both[i], err = open(ctx, own, divisor); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, both[i].server.Stop()) }()
		fmt.Fprintf(os.Stderr, "large: the %s organisation is ready after %s\n", filepath.Base(own.Dir), time.Since(began).Round(time.Second))
	}
	small, large := both[0], both[1]
	var results []result
	var failures error
	for _, s := range steps {
		if s.who == skipped {
			defer fmt.Fprintf(w, "Not timed: %s %s, since %s.\n", s.method, s.path, s.rest)
			continue
		}
		if !only.MatchString(s.String()) {
			continue
		}
		r := result{step: s}
		if r.large, err = large.time(ctx, s); err == nil {
			r.small, err = small.time(ctx, s)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
			continue
		}
		results = append(results, r)
	}
	slow, growing, err := rank(w, results)
	fmt.Fprintf(w, "\nNot timed, as writes that need an outside system or a state that probes.txt does not make: %s.\n", strings.Join(untimed, ", "))
	idle, idleErr := large.idle(ctx)
	var slowScreens *float64
	if only.MatchString(screensStep) {
		failed, screensErr := timeScreens(ctx, w, cfg, both)
		slowScreens, err = &failed, errors.Join(err, screensErr)
	}
	return []routing.Row{
		{Name: "Large organisation: reads over 100 ms at p95", Format: "%.0f", Value: &slow},
		{Name: "Large organisation: calls that grow with what they do not return", Format: "%.0f", Value: &growing},
		{Name: "Large organisation: a screen takes over a second", Format: "%.0f", Value: slowScreens},
		{Name: "Large organisation: start", Format: "%.2f s", Value: new(large.server.ReadyAfter.Seconds()), Limit: 1},
		{Name: "Large organisation: idle CPU", Format: "%.1f%% of a core", Value: &idle, Limit: 2},
	}, errors.Join(failures, err, idleErr)
}

// time leaves out the first call, which fills caches.
func (o *organization) time(ctx context.Context, s step) (t timing, err error) {
	// A write is made the same number of times as those whose results it uses.
	most := calls
	if s.method != http.MethodGet && s.method != command {
		most = fewCalls
	}
	if t.bytes, err = o.take(ctx, s, 0); err != nil {
		return t, err
	}
	before, beforeErr := o.server.Meter.Read()
	var times []float64
	for began := time.Now(); len(times) < fewCalls || len(times) < most && time.Since(began) < patience; {
		sent := time.Now()
		if _, err := o.take(ctx, s, len(times)+1); err != nil {
			return t, err
		}
		times = append(times, time.Since(sent).Seconds()*1000)
	}
	after, afterErr := o.server.Meter.Read()
	t.p95, t.cpu = report.Quantile(times, 0.95), after.Since(before).Total().Seconds()*1000/float64(len(times))
	return t, errors.Join(beforeErr, afterErr)
}

// idle is the share of a core that sweeps and polls take, in percent.
func (o *organization) idle(ctx context.Context) (float64, error) {
	const span = 10 * time.Second
	before, beforeErr := o.server.Meter.Read()
	sleepErr := beat.Sleep(ctx, span)
	after, afterErr := o.server.Meter.Read()
	return 100 * after.Since(before).Total().Seconds() / span.Seconds(), errors.Join(beforeErr, sleepErr, afterErr)
}

func rank(w io.Writer, results []result) (slow, growing float64, _ error) {
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(b.large.cpu, a.large.cpu) })
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "p95 ms\t\tCPU ms\t\t\tKB\t\t\t\nsmall\tlarge\tsmall\tlarge\tratio\tsmall\tlarge\t\t")
	for _, r := range results {
		var verdict string
		if r.slow() {
			slow, verdict = slow+1, "SLOW "
		}
		if r.grows() {
			growing, verdict = growing+1, verdict+"GROWS"
		}
		fmt.Fprintf(table, "%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%d\t%d\t%s\t  %s\n",
			r.small.p95, r.large.p95, r.small.cpu, r.large.cpu, r.large.cpu/r.small.cpu, r.small.bytes>>10, r.large.bytes>>10, verdict, r.step)
	}
	return slow, growing, table.Flush()
}

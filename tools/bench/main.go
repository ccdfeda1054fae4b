//go:build linux

// Command bench measures what a turn and a relayed request cost in FFAI and its peers. Start it through
// run.sh; docs/benchmarks.md explains the method. It exits with 1 if a target is
// missed, and with 2 if it could not measure.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ffai/ffai/libs/localpg"
	"github.com/ffai/ffai/tools/bench/internal/contender"
	"github.com/ffai/ffai/tools/bench/internal/report"
	"github.com/ffai/ffai/tools/bench/internal/routing"
)

const (
	maxRounds       = 20
	routingWorkload = "routing"
)

// alone are the workloads that hold FFAI to fixed limits, with no peer.
var alone = map[string]func(context.Context, options) ([]routing.Row, error){
	knowledgeWorkload: measureKnowledge,
	largeWorkload:     measureLarge,
	cacheWorkload:     measureCache,
	refusalsWorkload:  measureRefusals,
	devicesWorkload:   measureDevices,
	sandboxWorkload:   measureSandbox,
	uploadsWorkload:   measureUploads,
	liveWorkload:      measureLive,
	idleWorkload:      measureIdle,
	waitingWorkload:   measureWaiting,
	channelsWorkload:  measureChannels,
	tasksWorkload:     measureTasks,
	schedulesWorkload: measureSchedules,
}

// onRequest are more of those, which run only when they are named.
var onRequest = map[string]func(context.Context, options) ([]routing.Row, error){
	soakWorkload:   measureSoak,
	sizingWorkload: measureSizing,
}

type options struct {
	root, profileDir      string
	routingData, keep     string
	steps                 *regexp.Regexp
	contenders, workloads []string
	rounds                int
	duration, soak        time.Duration
}

func main() {
	missed, err := run()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if missed {
		os.Exit(1)
	}
}

func run() (missed bool, err error) {
	opts, err := parseFlags()
	if err != nil {
		return false, err
	}
	_, postgres, err := localpg.Find()
	if err != nil {
		return false, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	results := report.Results{}
	var routed []routing.Row
	if i := slices.Index(opts.workloads, routingWorkload); i >= 0 {
		opts.workloads = slices.Delete(opts.workloads, i, i+1)
		data := cmp.Or(opts.routingData, filepath.Join(opts.root, "..", "shared", "routing"))
		if routed, err = routing.Measure(ctx, opts.root, data, opts.rounds); err != nil {
			return false, fmt.Errorf("%s: %w", routingWorkload, err)
		}
	}
	maps.Copy(alone, onRequest)
	for _, name := range slices.Sorted(maps.Keys(alone)) {
		if i := slices.Index(opts.workloads, name); i >= 0 {
			opts.workloads = slices.Delete(opts.workloads, i, i+1)
			rows, err := alone[name](ctx, opts)
			if err != nil {
				return false, fmt.Errorf("%s: %w", name, err)
			}
			routed = append(routed, rows...)
		}
	}
	for _, name := range opts.workloads {
		if err := runWorkload(ctx, name, opts, results); err != nil {
			return false, fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Printf("\ncores: %d, Postgres %s, %s, rounds: %d\n\n", runtime.NumCPU(), postgres, runtime.Version(), opts.rounds)
	if len(opts.workloads) == 0 {
		return routing.Judge(os.Stdout, routed)
	}
	if err := report.Figures(os.Stdout, opts.workloads, opts.contenders, results); err != nil {
		return false, err
	}
	fmt.Println()
	if missed, err = report.Judge(os.Stdout, targets, results); err != nil || routed == nil {
		return missed, err
	}
	fmt.Println()
	missedRouting, err := routing.Judge(os.Stdout, routed)
	return missed || missedRouting, err
}

func parseFlags() (options, error) {
	opts := options{contenders: contender.Names, workloads: slices.Concat(workloadNames, []string{routingWorkload}, slices.Sorted(maps.Keys(alone)))}
	listFlag(&opts.contenders, "only", "contenders")
	listFlag(&opts.workloads, "workload", "workloads", slices.Sorted(maps.Keys(onRequest))...)
	flag.DurationVar(&opts.soak, "soak", 30*time.Minute, "how long the soak workload runs")
	flag.IntVar(&opts.rounds, "rounds", 5, "measured rounds of each workload")
	flag.DurationVar(&opts.duration, "duration", 2*time.Second, "how long a round starts new conversations or requests")
	flag.StringVar(&opts.profileDir, "profile", "", "save FFAI's CPU and heap profiles of each round in this `directory`")
	flag.Func("routing", "the `directory` of routing outcomes (default ../shared/routing, if it exists)", func(dir string) error {
		opts.routingData = dir
		_, err := os.Stat(filepath.Join(dir, "routellm", "train.jsonl.gz"))
		return err
	})
	flag.StringVar(&opts.keep, "keep", "", "keep the large workload's organisations in this `directory`, and use those that are there")
	opts.steps = regexp.MustCompile("")
	flag.Func("steps", "time only the large workload's steps that match this `pattern`", func(pattern string) (err error) {
		opts.steps, err = regexp.Compile(pattern)
		return err
	})
	flag.StringVar(&opts.root, "root", ".", "the repository")
	flag.Parse()
	switch {
	case flag.NArg() > 0:
		return opts, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case opts.rounds < 1 || opts.rounds > maxRounds:
		return opts, fmt.Errorf("-rounds must be from 1 to %d", maxRounds)
	case opts.soak < minSoak:
		return opts, fmt.Errorf("-soak must be at least %s, for the caches to fill", minSoak)
	case opts.profileDir != "" && !slices.Contains(opts.contenders, contender.FFAI):
		return opts, errors.New("-profile needs the ffai contender")
	}
	return opts, nil
}

// listFlag lets a flag choose from a list, and from more that are not in it by default.
func listFlag(list *[]string, name, what string, more ...string) {
	all := slices.Concat(*list, more)
	known, usage := strings.Join(all, ","), fmt.Sprintf("comma-separated %s (default %s)", what, strings.Join(*list, ","))
	if len(more) > 0 {
		usage += "; also " + strings.Join(more, ",")
	}
	flag.Func(name, usage, func(value string) error {
		chosen := strings.Split(value, ",")
		for _, item := range chosen {
			if !slices.Contains(all, item) {
				return fmt.Errorf("%q is not one of %s", item, known)
			}
		}
		*list = slices.DeleteFunc(slices.Clone(all), func(item string) bool { return !slices.Contains(chosen, item) })
		return nil
	})
}

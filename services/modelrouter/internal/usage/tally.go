package usage

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
)

// The places of a tally's counts. Sums are stored in this order.
const (
	decisions = iota
	calls
	answered
	failed
	refused
	failovers
	unpriced
	cost
	strongCost
	inputTokens
	outputTokens
	cacheReadTokens
	ratedUp
	ratedDown
	retried
	overridden
	counts
)

// bandRatio is how much longer the latencies of one band are than those of the last.
const bandRatio = 1.05

// tally sums decisions so that tallies can be added.
type tally struct {
	count [counts]float64
	// latencies has the number of answers in each band.
	latencies map[int]float64
}

// add takes the counts, and then pairs of a band and its answers.
func (t *tally) add(figures []float64) {
	for i, figure := range figures[:counts] {
		t.count[i] += figure
	}
	for pair := figures[counts:]; len(pair) > 0; pair = pair[2:] {
		if t.latencies == nil {
			t.latencies = map[int]float64{}
		}
		t.latencies[int(pair[0])] += pair[1]
	}
}

func (t *tally) appendTo(figures []float64) []float64 {
	figures = append(figures, t.count[:]...)
	for band, answers := range t.latencies {
		figures = append(figures, float64(band), answers)
	}
	return figures
}

func (t *tally) percentile(share float64) int32 {
	left := share * t.count[answered]
	for _, band := range slices.Sorted(maps.Keys(t.latencies)) {
		if left -= t.latencies[band]; left <= 0 {
			return int32(math.Round(math.Pow(bandRatio, float64(band))))
		}
	}
	return 0
}

func (t *tally) figures(group string) *modelrouterv1.Figures {
	const picodollars = 1e12
	c := t.count
	return &modelrouterv1.Figures{
		Group: group, Calls: int32(c[calls]), Answered: int32(c[answered]), Attempts: int32(c[decisions] - c[refused]), Failovers: int32(c[failovers]), Refused: int32(c[refused]),
		SuccessRate: c[answered] / max(c[answered]+c[failed], 1), Unpriced: int32(c[unpriced]),
		CostUsd: c[cost] / picodollars, StrongCostUsd: c[strongCost] / picodollars, SavingsUsd: (c[strongCost] - c[cost]) / picodollars,
		InputTokens: int64(c[inputTokens]), OutputTokens: int64(c[outputTokens]), CacheReadTokens: int64(c[cacheReadTokens]),
		P50LatencyMs: t.percentile(0.5), P95LatencyMs: t.percentile(0.95),
		RatedUp: int32(c[ratedUp]), RatedDown: int32(c[ratedDown]), Retried: int32(c[retried]), Overridden: int32(c[overridden]),
	}
}

// tallies has one for each key.
type tallies[K comparable] map[K]*tally

func (all tallies[K]) add(key K, figures []float64) {
	if all[key] == nil {
		all[key] = new(tally)
	}
	all[key].add(figures)
}

// fact is a decision, or a turn's feedback. It holds only until the next is read.
type fact struct {
	time time.Time
	// names are the values of the columns that were asked for.
	names   []string
	figures []float64
	// first is a call's first attempt, and handedOver another model's first.
	first, handedOver bool
}

// counted gives the figures. A call counts once in all, and once for each model that it was put to.
func (f *fact) counted(byModel bool) []float64 {
	f.figures[calls] = count(f.first || byModel && f.handedOver)
	return f.figures
}

func count(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// eachRow selects an id, some fields into dest, and the columns that name groups.
func eachRow(ctx context.Context, tx pgx.Tx, table, fields string, where clause, columns []string, f *fact, dest []any, use func() error) error {
	var id pgtype.UUID
	dest, f.names = append([]any{&id}, dest...), make([]string, len(columns))
	for i := range columns {
		dest = append(dest, &f.names[i])
	}
	rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(append([]string{fields}, columns...), ", "), table, where.sql), where.args...)
	_, err := pgx.ForEachRow(rows, dest, func() error {
		f.time = timeOf(id.Bytes)
		return use()
	})
	return err
}

func eachDecision(ctx context.Context, tx pgx.Tx, where clause, columns []string, use func(*fact) error) error {
	const fields = "id, id = call_id, failover_from <> '', outcome, unpriced, latency_ms, cost, strong_cost, input_tokens, output_tokens, cache_read_tokens"
	var (
		f       = fact{figures: make([]float64, counts, counts+2)}
		outcome string
		free    bool
		latency int32
		sums    [cacheReadTokens - cost + 1]int64
	)
	dest := []any{&f.first, &f.handedOver, &outcome, &free, &latency, &sums[0], &sums[1], &sums[2], &sums[3], &sums[4]}
	return eachRow(ctx, tx, "modelrouter.decisions", fields, where, columns, &f, dest, func() error {
		c, isAnswer := f.figures[:counts], outcome == "answered"
		c[decisions], c[answered], c[failed], c[refused] = 1, count(isAnswer), count(outcome == "failed"), count(outcome == "refused")
		c[failovers], c[unpriced] = count(f.handedOver), count(isAnswer && free)
		for i, sum := range sums {
			c[cost+i] = float64(sum)
		}
		if f.figures = c; isAnswer {
			f.figures = append(f.figures, math.Round(math.Log(float64(max(latency, 1)))/math.Log(bandRatio)), 1)
		}
		return use(&f)
	})
}

// feedback has each turn's outcome as it is now, which may have been settled since the turn was rated.
const feedback = `(SELECT org_id, user_id, session_id, turn_id, rating, retried, overridden, decision_id, email, project, key_id, model, source, rule, task_type,
	CASE WHEN outcome IN ('running', 'lost') THEN (SELECT d.outcome FROM modelrouter.decisions d WHERE d.org_id = f.org_id AND d.id = f.decision_id) ELSE outcome END AS outcome
	FROM modelrouter.feedback f) feedback`

func eachFeedback(ctx context.Context, tx pgx.Tx, where clause, columns []string, use func(*fact) error) error {
	f, marks := fact{figures: make([]float64, counts)}, [overridden - ratedUp + 1]bool{}
	dest := []any{&marks[0], &marks[1], &marks[2], &marks[3]}
	return eachRow(ctx, tx, feedback, "decision_id, rating = 'up', rating = 'down', retried, overridden", where, columns, &f, dest, func() error {
		for i, mark := range marks {
			f.figures[ratedUp+i] = count(mark)
		}
		return use(&f)
	})
}

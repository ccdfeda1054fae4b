package usage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

const (
	// Every time zone's hours and days begin on a quarter hour.
	quarter = 15 * time.Minute
	day     = 24 * time.Hour
	// everLost picks the decisions that can still change, and so are in no sum.
	everLost = "(outcome = 'lost' OR late)"
)

var (
	// lengths are those of the periods that are summed, longest first.
	lengths = []time.Duration{day, time.Hour, quarter}
	// columns are what a report can group by.
	columns    = map[string]string{"model": "model", "user": "email", "project": "project", "rule": "rule", "source": "source", "taskType": "task_type", "key": "key_id"}
	dimensions = slices.Sorted(maps.Values(columns))
	// next is what the usage screen groups by once it is narrowed to a value that most calls may share.
	next = map[string]string{"model": "email", "rule": "model", "source": "model", "task_type": "model"}
)

// narrowed is the dimension of the sums by the next column, among the decisions that have a value.
func narrowed(column, value string) string { return next[column] + " of " + column + " " + value }

func secondsOf(lengths ...time.Duration) (seconds []int32) {
	for _, length := range lengths {
		seconds = append(seconds, int32(length.Seconds()))
	}
	return seconds
}

// Run sums each period once it is over, so that reports need not read its decisions.
func (s *Server) Run(ctx context.Context) {
	beat.Every(ctx, time.Minute, s.Log, "model calls could not be summed", s.Sum)
}

// Sum sums every organisation's periods that are over.
func (s *Server) Sum(ctx context.Context) error {
	for {
		due, err := db.New(s.DB.As(store.Scope{})).ListUnsummed(ctx, secondsOf(lengths...))
		for _, period := range due {
			length := time.Duration(period.Seconds) * time.Second
			err = errors.Join(err, s.DB.Planned(ctx, store.Scope{OrgID: period.OrgID}, func(tx pgx.Tx) error {
				return sumPeriod(ctx, tx, period.OrgID, timeOf(uuid.MustParse(period.ID)).Truncate(length), length)
			}))
		}
		if err != nil || len(due) == 0 {
			return err
		}
	}
}

// sumKey tells the sums of one period apart. The zero value is the whole's.
type sumKey struct{ dimension, name, userID, email string }

func sumPeriod(ctx context.Context, tx pgx.Tx, orgID string, start time.Time, length time.Duration) error {
	r, whole, sums := reader{selection: selection{orgID: orgID}, Queries: db.New(tx)}, tallies[sumKey]{{}: new(tally)}, tallies[sumKey]{}
	if err := r.HoldOffErasures(ctx); err != nil {
		return err
	}
	fromID, beforeID := firstID(start), firstID(start.Add(length))
	where := r.within("id", fromID, beforeID)
	where.sql += " AND NOT " + everLost
	err := eachDecision(ctx, tx, where, slices.Concat(dimensions, []string{"user_id::text"}), func(f *fact) error {
		whole.add(sumKey{}, f.counted(false))
		addByDimension(sums, f)
		return nil
	})
	if err != nil {
		return err
	}
	// Of replicas that sum a period together, the one that stores the whole stores the rest.
	if added, err := r.AddSums(ctx, rowsOf(whole, start, length, 0)); err != nil || added == 0 {
		return err
	}
	if _, err := r.AddSums(ctx, rowsOf(sums, start, length, 1)); err != nil || length != quarter {
		return err
	}
	return r.AddSpenders(ctx, db.AddSpendersParams{OrgID: orgID, FromID: fromID, BeforeID: beforeID})
}

// addByDimension takes a decision whose names are the dimensions' and then its user's id. It keeps apart by user what an erasure would rename.
func addByDimension(sums tallies[sumKey], f *fact) {
	userID, email := f.names[len(dimensions)], f.names[slices.Index(dimensions, "email")]
	add := func(dimension, name string, personal, byModel bool) {
		key := sumKey{dimension: dimension, name: name}
		if personal {
			key.userID, key.email = userID, email
		}
		sums.add(key, f.counted(byModel))
	}
	for i, dimension := range dimensions {
		name := f.names[i]
		personal := dimension == "email" || dimension == "key_id" && name != "" || dimension == "rule" && strings.Contains(name, email)
		add(dimension, name, personal, dimension == "model")
		if by := slices.Index(dimensions, next[dimension]); by >= 0 {
			add(narrowed(dimension, name), f.names[by], personal || dimensions[by] == "email", true)
		}
	}
}

func rowsOf(sums tallies[sumKey], start time.Time, length time.Duration, firstPart int) db.AddSumsParams {
	rows := db.AddSumsParams{Seconds: secondsOf(length)[0], Start: start}
	// The rows that a report reads together then share pages.
	for i, k := range slices.SortedFunc(maps.Keys(sums), func(a, b sumKey) int {
		return cmp.Or(cmp.Compare(a.dimension, b.dimension), cmp.Compare(a.name, b.name))
	}) {
		rows.Dimensions, rows.Names, rows.Parts = append(rows.Dimensions, k.dimension), append(rows.Names, k.name), append(rows.Parts, int32(firstPart+i))
		rows.UserIds, rows.Emails = append(rows.UserIds, k.userID), append(rows.Emails, k.email)
		rows.Costs, rows.Decisions = append(rows.Costs, sums[k].count[cost]), append(rows.Decisions, sums[k].count[decisions])
		rows.Firsts, rows.Figures = append(rows.Firsts, int64(len(rows.Figures)+1)), sums[k].appendTo(rows.Figures)
		rows.Lasts = append(rows.Lasts, int64(len(rows.Figures)))
	}
	return rows
}

// cover is runs of periods that lie end to end.
type cover struct {
	lengths      []int32
	starts, ends []time.Time
}

// cover fills a range of quarter hours with the longest summed periods that lie within one interval each.
func (r *reader) cover(start, end time.Time, intervalOf func(time.Time) int64) (c cover) {
	for t := start; t.Before(end); {
		length := lengths[slices.IndexFunc(lengths, func(length time.Duration) bool {
			next := t.Add(length)
			return length == quarter || t.Truncate(length).Equal(t) && !next.After(end) && !next.After(r.summed[length]) && intervalOf(t) == intervalOf(next.Add(-quarter))
		})]
		if seconds := secondsOf(length)[0]; len(c.lengths) == 0 || c.lengths[len(c.lengths)-1] != seconds {
			c.lengths, c.starts, c.ends = append(c.lengths, seconds), append(c.starts, t), append(c.ends, t)
		}
		t = t.Add(length)
		c.ends[len(c.ends)-1] = t
	}
	return c
}

func (r *reader) eachSum(ctx context.Context, c cover, dimension string, names []string, use func(db.ReadSumsRow)) error {
	rows, err := r.ReadSums(ctx, db.ReadSumsParams{OrgID: r.orgID, Dimension: dimension, Names: names, Lengths: c.lengths, Starts: c.starts, Ends: c.ends})
	for _, row := range rows {
		use(row)
	}
	return err
}

package usage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/store"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

const (
	maxGroups    = 200
	maxLines     = 10
	maxIntervals = 1500
	// maxPoints bounds a report's memory, while it does not yet know which groups are dearest.
	maxPoints = 400_000
)

var intervals = map[string]time.Duration{"hour": time.Hour, "day": day, "week": 7 * day, "month": 30 * day}

// point is a group's interval, by its start in Unix seconds.
type point struct {
	group string
	start int64
}

// report adds up decisions, and the sums that stand for them.
type report struct {
	*reader
	// column is what it groups by, if anything.
	column, interval string
	zone             *time.Location

	series tallies[int64]
	groups tallies[string]
	points tallies[point]
}

// GetUsage sums decisions, in all, by group and over time.
func (s *Server) GetUsage(ctx context.Context, req *modelrouterv1.GetUsageRequest) (*modelrouterv1.GetUsageResponse, error) {
	sel, err := s.selection(ctx, req.GetFilter())
	if err != nil {
		return nil, err
	}
	r := report{column: columns[req.GetGroupBy()], interval: req.GetInterval(), series: tallies[int64]{}, groups: tallies[string]{}, points: tallies[point]{}}
	if r.zone, err = time.LoadLocation(req.GetTimeZone()); err != nil || r.zone == time.Local {
		return nil, fault.Invalid("timeZone", "%q is not a time zone, such as Asia/Shanghai", req.GetTimeZone())
	}
	if r.interval != "" && sel.end.Sub(sel.start)/intervals[r.interval] > maxIntervals {
		return nil, fault.Invalid("interval", "gives more than %d points: choose a longer one, or a shorter time", maxIntervals)
	}
	known, err := s.Catalogs.Get(ctx)
	if err != nil {
		return nil, err
	}
	var dearest []string
	err = s.DB.Planned(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) (err error) {
		if r.reader, err = sel.open(ctx, tx); err == nil {
			dearest, err = r.read(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	resp := r.describe(dearest)
	if known.Strong != nil {
		resp.StrongModel = known.Strong.Name
	}
	return resp, nil
}

func (r *report) intervalOf(t time.Time) int64 {
	t = t.In(r.zone)
	year, month, date := t.Date()
	switch r.interval {
	case "":
		return 0
	case "hour":
		return t.Unix() - int64(t.Minute()*60+t.Second())
	case "week":
		date -= (int(t.Weekday()) + 6) % 7
	case "month":
		date = 1
	}
	start := time.Date(year, month, date, 0, 0, 0, 0, r.zone)
	// Where the clocks skip midnight, that can be the evening before.
	if start.Hour() > 12 {
		_, start = start.ZoneBounds()
	}
	return start.Unix()
}

// sums names those that hold just the selection, and the dimension of its groups. They
// serve everyone's decisions, with no filter or with one that suits the grouping.
func (r *report) sums() (dimension, name, groups string, summed bool) {
	if r.users != nil || len(r.wanted) > 1 {
		return "", "", "", false
	}
	for column, value := range r.wanted {
		if r.column == "" || r.column == column {
			return column, value, column, slices.Contains(dimensions, column)
		}
		return column, value, narrowed(column, value), r.column == next[column]
	}
	return "", "", r.column, true
}

// read returns the dearest groups, in order.
func (r *report) read(ctx context.Context) ([]string, error) {
	dimension, name, groups, summed := r.sums()
	from := slices.MaxFunc([]time.Time{r.start.Add(quarter - 1).Truncate(quarter), r.first}, time.Time.Compare)
	to := slices.MinFunc([]time.Time{r.end.Truncate(quarter), r.summed[quarter]}, time.Time.Compare)
	if !summed || !from.Before(to) {
		from, to = r.start, r.start
	}
	if err := r.readAround(ctx, from, to); err != nil {
		return nil, err
	}
	overTime, overAll := r.cover(from, to, r.intervalOf), r.cover(from, to, func(time.Time) int64 { return 0 })
	err := r.eachSum(ctx, overTime, dimension, []string{name}, func(sum db.ReadSumsRow) { r.series.add(r.intervalOf(sum.Start), sum.Figures) })
	if err != nil || r.column == "" || len(r.series) == 0 {
		return nil, err
	}
	dearest := []string{name}
	if dimension != r.column {
		ranking := db.RankSumsParams{OrgID: r.orgID, Dimension: groups, Lengths: overAll.lengths, Starts: overAll.starts, Ends: overAll.ends, Most: maxGroups}
		for group, t := range r.groups {
			ranking.Names, ranking.Costs, ranking.Decisions = append(ranking.Names, group), append(ranking.Costs, t.count[cost]), append(ranking.Decisions, t.count[decisions])
		}
		if dearest, err = r.RankSums(ctx, ranking); err != nil {
			return nil, err
		}
	}
	err = r.eachSum(ctx, overAll, groups, dearest, func(sum db.ReadSumsRow) { r.groups.add(sum.Name, sum.Figures) })
	if err != nil || r.interval == "" {
		return dearest, err
	}
	return dearest, r.eachSum(ctx, overTime, groups, dearest[:min(len(dearest), maxLines)], func(sum db.ReadSumsRow) {
		r.points.add(point{sum.Name, r.intervalOf(sum.Start)}, sum.Figures)
	})
}

// readAround reads what the sums from one time to another leave out.
func (r *report) readAround(ctx context.Context, from, to time.Time) error {
	parts, err := r.parts(ctx, firstID(to), firstID(r.end))
	if from.Before(to) {
		lost := r.within("id", firstID(from), firstID(to))
		lost.sql += " AND " + everLost
		parts = append(parts, lost, r.within("id", firstID(r.start), firstID(from)))
	}
	var names []string
	if r.column != "" {
		names = []string{r.column}
	}
	for _, part := range parts {
		if err == nil {
			err = eachDecision(ctx, r.tx, part, names, r.add)
		}
	}
	if err != nil {
		return err
	}
	return eachFeedback(ctx, r.tx, r.within("decision_id", firstID(r.start), firstID(r.end)), names, r.add)
}

func (r *report) add(f *fact) error {
	_, oneModel := r.wanted["model"]
	// Only failures can come twice in a call.
	if outcome := r.wanted["outcome"]; outcome != "" && outcome != "failed" {
		f.first = f.figures[decisions] > 0
	}
	start := r.intervalOf(f.time)
	if r.series.add(start, f.counted(oneModel)); r.column == "" {
		return nil
	}
	figures := f.counted(oneModel || r.column == "model")
	if r.groups.add(f.names[0], figures); r.interval == "" {
		return nil
	}
	if r.points.add(point{f.names[0], start}, figures); len(r.points) > maxPoints {
		return fault.Invalid("interval", "gives too many points for so many groups: choose a longer one, or a shorter time")
	}
	return nil
}

func (r *report) describe(dearest []string) *modelrouterv1.GetUsageResponse {
	resp, total := new(modelrouterv1.GetUsageResponse), new(tally)
	for _, group := range dearest {
		resp.Groups = append(resp.Groups, r.groups[group].figures(group))
	}
	for _, start := range slices.Sorted(maps.Keys(r.series)) {
		if total.add(r.series[start].appendTo(nil)); r.interval == "" {
			continue
		}
		at := func(t *tally, group string) *modelrouterv1.Figures {
			figures := t.figures(group)
			figures.Time = timestamppb.New(time.Unix(start, 0))
			return figures
		}
		resp.Series = append(resp.Series, at(r.series[start], ""))
		for _, group := range dearest[:min(len(dearest), maxLines)] {
			if t := r.points[point{group, start}]; t != nil {
				resp.GroupSeries = append(resp.GroupSeries, at(t, group))
			}
		}
	}
	resp.Total = total.figures("")
	return resp
}

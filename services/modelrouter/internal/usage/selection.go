package usage

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/text"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

// selection is the decisions that a filter picks among those that the caller may see.
type selection struct {
	orgID      string
	start, end time.Time
	// users is nil for everyone's.
	users []string
	// wanted has values by column.
	wanted map[string]string
}

func (s *Server) selection(ctx context.Context, f *modelrouterv1.UsageFilter) (selection, error) {
	user, now := identity.From(ctx), time.Now().UTC()
	sel := selection{orgID: user.OrgID, start: time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC), end: now.Add(time.Minute), users: []string{user.UserID}}
	if f.GetStartTime() != nil {
		sel.start = f.GetStartTime().AsTime()
	}
	if f.GetEndTime() != nil {
		sel.end = f.GetEndTime().AsTime()
	}
	if !sel.start.Before(sel.end) {
		return sel, fault.Invalid("filter.startTime", "must be before endTime; it is the start of this month when absent")
	}
	if user.Can(identity.UsageRead) && !f.GetMine() {
		reach, err := s.Directory.GetReach(ctx, &directoryv1.GetReachRequest{Permission: identity.UsageRead})
		if err != nil {
			return sel, err
		}
		if sel.users = append(sel.users, reach.GetUserIds()...); reach.GetEveryone() {
			sel.users = nil
		}
	}
	sel.wanted = map[string]string{}
	for column, value := range map[string]string{
		"model": f.GetModel(), "email": strings.ToLower(f.GetUser()), "project": f.GetProject(), "rule": f.GetRule(), "source": f.GetSource(), "task_type": f.GetTaskType(),
		"outcome": f.GetOutcome(), "session_id": f.GetSessionId(), "turn_id": f.GetTurnId(), "key_id": f.GetKey(),
	} {
		if value != "" {
			sel.wanted[column] = text.Storable(value)
		}
	}
	return sel, s.Ledger.Flush(ctx)
}

// firstID is below every version 7 id made from a time on.
func firstID(t time.Time) string {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], uint64(max(0, t.UnixMilli()))<<16)
	return id.String()
}

func timeOf(id uuid.UUID) time.Time { return time.Unix(id.Time().UnixTime()) }

// reader reads a selection in one transaction.
type reader struct {
	selection
	*db.Queries
	tx pgx.Tx
	// The sums of each length of period are whole from first until then.
	first  time.Time
	summed map[time.Duration]time.Time
}

func (sel selection) open(ctx context.Context, tx pgx.Tx) (*reader, error) {
	r := &reader{selection: sel, Queries: db.New(tx), tx: tx, summed: map[time.Duration]time.Time{}}
	if err := r.HoldOffErasures(ctx); err != nil {
		return nil, err
	}
	periods, err := r.SummedPeriods(ctx, db.SummedPeriodsParams{OrgID: sel.orgID, Lengths: secondsOf(lengths...)})
	for _, p := range periods {
		length := time.Duration(p.Seconds) * time.Second
		if r.summed[length] = p.Last.Add(length); length == quarter {
			r.first = p.First
		}
	}
	return r, err
}

// clause is a WHERE clause and its arguments.
type clause struct {
	sql  string
	args []any
}

func (c clause) and(condition string, arg any) clause {
	return clause{c.sql + " AND " + fmt.Sprintf(condition, len(c.args)+1), append(slices.Clip(c.args), arg)}
}

// within picks the selection's rows whose id column is in a range.
func (r *reader) within(id, fromID, beforeID string) clause {
	c := clause{"org_id = $1", []any{r.orgID}}.and(id+" >= $%d", fromID).and(id+" < $%d", beforeID)
	if r.users != nil {
		c = c.and("user_id = ANY ($%d)", r.users)
	}
	for _, column := range slices.Sorted(maps.Keys(r.wanted)) {
		c = c.and(column+" = $%d", r.wanted[column])
	}
	return c
}

// parts picks the decisions of a range, the latest first: the few that have no sums yet, and then those
// that do. None of the latter runs, which lets the indexes serve, and their sums tell where not to look.
func (r *reader) parts(ctx context.Context, fromID, beforeID string) ([]clause, error) {
	boundary := min(max(firstID(r.summed[quarter]), fromID), beforeID)
	recent, older := r.within("id", boundary, beforeID), r.within("id", fromID, boundary)
	if boundary == fromID {
		return []clause{recent}, nil
	}
	older.sql += " AND outcome <> 'running'"
	for _, column := range slices.Sorted(maps.Keys(r.wanted)) {
		switch value := r.wanted[column]; column {
		case "email", "key_id", "session_id", "turn_id":
			users, err := r.FindSpenders(ctx, db.FindSpendersParams{OrgID: r.orgID, Name: value})
			if older = older.and("user_id = ANY ($%d)", append([]string{}, users...)); err != nil {
				return nil, err
			}
		case "model", "project", "rule", "source", "task_type":
			if known, err := r.HasSums(ctx, db.HasSumsParams{OrgID: r.orgID, Dimension: column, Name: value}); err != nil {
				return nil, err
			} else if !known {
				older.sql += " AND " + everLost
			}
		}
	}
	return []clause{recent, older}, nil
}

// latest finds the ids of the newest decisions below one.
func (r *reader) latest(ctx context.Context, beforeID string, most int) (ids []string, _ error) {
	parts, err := r.parts(ctx, firstID(r.start), strings.ToLower(beforeID))
	for _, part := range parts {
		rows, _ := r.tx.Query(ctx, fmt.Sprintf("SELECT id FROM modelrouter.decisions WHERE %s ORDER BY id DESC LIMIT $%d", part.sql, len(part.args)+1), append(part.args, most-len(ids))...)
		if ids, err = pgx.AppendRows(ids, rows, pgx.RowTo[string]); err != nil {
			return nil, err
		}
	}
	return ids, err
}

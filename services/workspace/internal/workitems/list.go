package workitems

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

const (
	defaultPageSize = 25
	listedBytes     = 300
	// With more matches than these, walking a list's order soon meets a page of them.
	fewMatches, commonPercent = 5000, 50
)

var errPageToken = fault.Invalid("pageToken", "is not one that this list returned")

// position is where a page ended, in any order.
type position struct {
	due      time.Time
	priority int16
	number   int32
	project  string
}

func pageToken(last item) string {
	return fmt.Sprintf("%s_%d_%d_%s", last.Due.Time.Format(time.DateOnly), last.Priority, last.Number, last.ProjectID)
}

func parsePageToken(token string) (position, error) {
	if token == "" {
		return position{project: uuid.Nil.String()}, nil
	}
	var at position
	var due string
	_, scanErr := fmt.Sscan(strings.ReplaceAll(token, "_", " "), &due, &at.priority, &at.number, &at.project)
	parsed, dueErr := time.Parse(time.DateOnly, due)
	id, idErr := uuid.Parse(at.project)
	if cmp.Or(scanErr, dueErr, idErr) != nil {
		return at, errPageToken
	}
	at.due, at.project = parsed, id.String()
	return at, nil
}

// page takes one row more than it shows, to know whether another page follows.
func page(rows []item, size int32, projectOf func(item) *project) (items []*pb.WorkItem, next string) {
	if len(rows) > int(size) {
		rows, next = rows[:size], pageToken(rows[size-1])
	}
	for _, row := range rows {
		if len(row.Description) > listedBytes {
			row.Description = text.Head(row.Description, listedBytes) + "…"
		}
		items = append(items, projectOf(row).describe(row))
	}
	return items, next
}

// selection is SQL built from only the filters that were given, so that each mix gets its own plan.
type selection struct {
	conditions []string
	args       []any
}

// where takes a condition of this package's own, with a ? for each value.
func (s *selection) where(condition string, values ...any) {
	for _, value := range values {
		s.args = append(s.args, value)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(s.args)), 1)
	}
	s.conditions = append(s.conditions, condition)
}

func (p *project) filter(ctx context.Context, s *selection, req *pb.ListWorkItemsRequest) error {
	s.where("org_id = ? AND project_id = ?", p.user.OrgID, p.id)
	if req.GetStatus() == "open" {
		s.where("status = ANY (?)", openStatuses)
	} else if req.GetStatus() != "" {
		s.where("status = ?", req.GetStatus())
	}
	if req.GetPriority() != "" {
		s.where("priority = ?", rank(req.GetPriority()))
	}
	if req.GetAssignee() == "none" {
		s.where("assignee_id IS NULL")
	} else if id, err := p.assigneeID(ctx, req.GetAssignee()); err != nil {
		return err
	} else if id != nil {
		s.where("assignee_id = ?", *id)
	}
	var violations fault.Violations
	if req.GetDueBy() != "" {
		s.where("due <= ?", parseDay(&violations, "dueBy", req.GetDueBy()))
	}
	return violations.Err()
}

func (p *project) search(ctx context.Context, s *selection, words, tag string) error {
	if digits, ok := strings.CutPrefix(strings.TrimSpace(words), "#"); ok {
		if number, err := strconv.ParseInt(digits, 10, 32); err == nil {
			s.where("number = ?", number)
			words = ""
		}
	}
	if strings.TrimSpace(words) != "" && queryOf(p.id, words, "") == "" {
		s.where("false")
	}
	query := queryOf(p.id, words, tag)
	if query == "" {
		return nil
	}
	numbers, few, err := p.matches(ctx, query)
	if few {
		s.where("number = ANY (?)", numbers)
	} else {
		s.where("terms @@ ?::text::tsquery", query)
	}
	return err
}

// matches lists a query's items if they are few. It samples first, since the
// text index is slow to expand a prefix that many words share.
func (p *project) matches(ctx context.Context, query string) (numbers []int32, few bool, err error) {
	percent, err := p.queries(ctx).SampleWorkItems(ctx, db.SampleWorkItemsParams{OrgID: p.user.OrgID, ProjectID: p.id, Query: query})
	if err != nil || percent >= commonPercent {
		return nil, false, err
	}
	numbers, err = p.queries(ctx).MatchingWorkItems(ctx, db.MatchingWorkItemsParams{ProjectID: p.id, Query: query, Most: fewMatches + 1})
	return numbers, len(numbers) <= fewMatches, err
}

// order returns the columns to sort by, and starts after a position.
func (s *selection) order(order string, after position) string {
	switch order {
	case "due":
		s.where("(due, number) > (?, ?)", day(after.due), after.number)
		return "due, number"
	case "priority":
		s.where("(priority, number) > (?, ?)", after.priority, after.number)
		return "priority, number"
	}
	s.where("number < ?", cmp.Or(after.number, maxItems+1))
	return "number DESC"
}

// ListWorkItems implements WorkItemService.
func (s *Server) ListWorkItems(ctx context.Context, req *pb.ListWorkItemsRequest) (*pb.ListWorkItemsResponse, error) {
	after, err := parsePageToken(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	p, err := s.open(ctx, req)
	if err != nil {
		return nil, err
	}
	var wanted selection
	if err := cmp.Or(p.filter(ctx, &wanted, req), p.search(ctx, &wanted, req.GetQuery(), req.GetTag())); err != nil {
		return nil, err
	}
	size, order := cmp.Or(req.GetPageSize(), defaultPageSize), wanted.order(req.GetOrder(), after)
	sql := fmt.Sprintf("SELECT number FROM workspace.work_items WHERE %s ORDER BY %s LIMIT %d", strings.Join(wanted.conditions, " AND "), order, size+1)
	var rows []item
	err = s.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		// Unprepared, since the best plan depends on the values.
		found, _ := tx.Query(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, wanted.args...)...)
		numbers, err := pgx.CollectRows(found, pgx.RowTo[int32])
		if err == nil {
			rows, err = db.New(tx).GetWorkItems(ctx, db.GetWorkItemsParams{OrgID: p.user.OrgID, ProjectID: p.id, Numbers: numbers})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	unassigned, err := p.check(ctx, rows)
	if unassigned > 0 && err == nil {
		return s.ListWorkItems(ctx, req)
	}
	resp := new(pb.ListWorkItemsResponse)
	resp.Items, resp.NextPageToken = page(rows, size, func(item) *project { return p })
	return resp, err
}

// ListOwnWorkItems implements WorkItemService.
func (s *Server) ListOwnWorkItems(ctx context.Context, req *pb.ListOwnWorkItemsRequest) (*pb.ListOwnWorkItemsResponse, error) {
	after, err := parsePageToken(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	usable, err := s.Projects.ListProjects(ctx, &directoryv1.ListProjectsRequest{})
	if err != nil {
		return nil, err
	}
	user, size := identity.From(ctx), cmp.Or(req.GetPageSize(), defaultPageSize)
	filter := db.OwnWorkItemsParams{OrgID: user.OrgID, UserID: user.UserID, AfterDue: day(after.due), AfterNumber: after.number, AfterProject: after.project, Most: size + 1}
	projects, self := map[string]*project{}, map[string]*directoryv1.Person{user.UserID: {Email: user.Email}}
	for _, entry := range usable.GetProjects() {
		if id := usable.GetIds()[entry.GetName()]; !entry.GetArchived() {
			manageable := entry.GetOwner() == user.Email || user.Can(identity.ConfigManage)
			projects[id] = &project{user: user, name: entry.GetName(), manageable: manageable, assignees: self}
			filter.ProjectIds = append(filter.ProjectIds, id)
		}
	}
	found, err := s.queries(ctx).OwnWorkItems(ctx, filter)
	rows := make([]item, len(found))
	for i, row := range found {
		rows[i] = item(row)
	}
	resp := new(pb.ListOwnWorkItemsResponse)
	resp.Items, resp.NextPageToken = page(rows, size, func(row item) *project { return projects[row.ProjectID] })
	return resp, err
}

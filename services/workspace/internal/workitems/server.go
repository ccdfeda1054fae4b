// Package workitems serves projects' work items. The directory says on every
// call who is in a project, so nothing here outlasts a membership.
package workitems

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

// Server implements WorkItemService.
type Server struct {
	pb.UnimplementedWorkItemServiceServer
	DB        *store.DB
	Directory directoryv1.DirectoryServiceClient
	Projects  directoryv1.ProjectServiceClient
	People    directoryv1.PeopleServiceClient
}

// project is one that the caller may use, for the length of a call.
type project struct {
	*Server
	user                 *identity.Principal
	id, name             string
	archived, manageable bool
	// assignees are by id.
	assignees map[string]*directoryv1.Person
	// opened is when the call began, on the database's clock.
	opened time.Time
}

type inProject interface {
	GetProject() string
	GetProjectId() string
}

func (s *Server) open(ctx context.Context, req inProject) (*project, error) {
	found, err := s.Directory.GetProject(ctx, &directoryv1.GetProjectRequest{Name: req.GetProject(), Id: req.GetProjectId()})
	if err != nil {
		return nil, err
	}
	p := &project{
		Server: s, user: identity.From(ctx), id: found.GetId(), name: found.GetProject().GetName(),
		archived: found.GetProject().GetArchived(), manageable: found.GetManageable(), assignees: map[string]*directoryv1.Person{},
	}
	return p, p.checkAssignees(ctx, req)
}

func (s *Server) openToChange(ctx context.Context, req inProject) (*project, error) {
	p, err := s.open(ctx, req)
	if err == nil && p.archived {
		return nil, status.Errorf(codes.FailedPrecondition, "the project %q is archived, so its work items are read-only", p.name)
	}
	return p, err
}

func (s *Server) queries(ctx context.Context) *db.Queries {
	return db.New(s.DB.As(store.ScopeOf(ctx)))
}

// change commits what it does with the event, if any, that it returns.
func (s *Server) change(ctx context.Context, scope store.Scope, do func(*db.Queries) (*auditv1.Event, error)) error {
	return s.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		event, err := do(db.New(tx))
		if err != nil || event == nil {
			return err
		}
		return outbox.Record(ctx, tx, event)
	})
}

// checkAssignees checks them all if they are few, and else only that of the item asked for.
func (p *project) checkAssignees(ctx context.Context, req inProject) error {
	const few = 100
	rows, err := p.queries(ctx).WorkItemAssignees(ctx, db.WorkItemAssigneesParams{OrgID: p.user.OrgID, ProjectID: p.id, Most: few + 1})
	if len(rows) == 0 {
		return err
	}
	var items []item
	if p.opened = rows[0].ReadTime; len(rows) <= few {
		for _, row := range rows {
			items = append(items, item{AssigneeID: &row.ID})
		}
	} else if one, ok := req.(interface{ GetNumber() int32 }); ok {
		if items, err = p.queries(ctx).GetWorkItems(ctx, db.GetWorkItemsParams{OrgID: p.user.OrgID, ProjectID: p.id, Numbers: []int32{one.GetNumber()}}); err != nil {
			return err
		}
	}
	_, err = p.check(ctx, items)
	return err
}

// check learns the names of some items' assignees, and takes all their items from those who have left the project.
func (p *project) check(ctx context.Context, items []item) (unassigned int64, err error) {
	req := &directoryv1.GetPeopleRequest{ProjectId: p.id}
	for _, row := range items {
		if row.AssigneeID != nil && p.assignees[*row.AssigneeID] == nil {
			req.UserIds = append(req.UserIds, *row.AssigneeID)
		}
	}
	if len(req.GetUserIds()) == 0 {
		return 0, nil
	}
	if _, err := p.meet(ctx, req); err != nil {
		return 0, err
	}
	gone := db.UnassignWorkItemsParams{OrgID: p.user.OrgID, ProjectID: p.id, Before: p.opened}
	for _, id := range req.GetUserIds() {
		if p.assignees[id] == nil {
			gone.UserIds = append(gone.UserIds, id)
		}
	}
	if len(gone.UserIds) == 0 {
		return 0, nil
	}
	// The reader did not do this, so the trail names nobody.
	ctx = identity.WithCaller(ctx, identity.Caller{})
	err = p.change(ctx, store.Scope{OrgID: p.user.OrgID}, func(q *db.Queries) (_ *auditv1.Event, err error) {
		unassigned, err = q.UnassignWorkItems(ctx, gone)
		return counted("work_item.unassigned", p.name, unassigned), err
	})
	return unassigned, err
}

func (p *project) meet(ctx context.Context, req *directoryv1.GetPeopleRequest) ([]*directoryv1.Person, error) {
	resp, err := p.People.GetPeople(ctx, req)
	for _, person := range resp.GetPeople() {
		p.assignees[person.GetUserId()] = person
	}
	return resp.GetPeople(), err
}

// assigneeID takes an email, "me", or "" for nobody.
func (p *project) assigneeID(ctx context.Context, email string) (*string, error) {
	switch email = strings.ToLower(strings.TrimSpace(email)); email {
	case "":
		return nil, nil
	case "me":
		email = p.user.Email
	}
	found, err := p.meet(ctx, &directoryv1.GetPeopleRequest{ProjectId: p.id, Emails: []string{email}})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.Invalid("assignee", "%q is not the email of anyone in the project %q", email, p.name)
	}
	return new(found[0].GetUserId()), nil
}

// counted is nil when nothing happened.
func counted(kind, subject string, count int64) *auditv1.Event {
	if count == 0 {
		return nil
	}
	return &auditv1.Event{Type: kind, Subject: subject, Attributes: map[string]string{"count": strconv.FormatInt(count, 10)}}
}

// Sweep deletes the items of deleted projects, which nobody can read any more.
func (s *Server) Sweep(ctx context.Context) error {
	orgs, err := s.queries(ctx).WorkListProjects(ctx)
	for _, org := range orgs {
		checked, checkErr := s.Projects.CheckProjects(ctx, &directoryv1.CheckProjectsRequest{OrgId: org.OrgID, Ids: org.ProjectIds})
		err = errors.Join(err, checkErr)
		for _, id := range checked.GetDeletedIds() {
			err = errors.Join(err, s.change(ctx, store.Scope{OrgID: org.OrgID}, func(q *db.Queries) (*auditv1.Event, error) {
				count, err := q.DeleteWorkList(ctx, db.DeleteWorkListParams{OrgID: org.OrgID, ProjectID: id})
				if count == 0 {
					return nil, err
				}
				return &auditv1.Event{Type: "work_item.cleared", Subject: id}, nil
			}))
		}
	}
	return err
}

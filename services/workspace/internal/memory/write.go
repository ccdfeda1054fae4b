package memory

import (
	"cmp"
	"context"
	"strconv"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/words"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

const (
	maxOnShelf   = 1000
	versionsKept = 50
	// headWeight is how much more a term counts in a name or description than in a body.
	headWeight = 3
)

func contentOf(row db.WorkspaceMemory) content {
	return content{row.Category, row.Description, row.Body}
}

// event names no personal memory, since the trail's metadata is read by admins and kept for good.
func (p place) event(kind, id, name string) *auditv1.Event {
	event := &auditv1.Event{Type: kind, Subject: id, SessionId: p.session, Attributes: map[string]string{"scope": p.scope}}
	if p.target != "" {
		event.Attributes["target"] = p.target
	}
	if name != "" && !personal(p.scope) && p.scope != projectScope {
		event.Attributes["name"] = name
	}
	return event
}

func find(ctx context.Context, q *db.Queries, at place, name string) (*db.WorkspaceMemory, error) {
	return optional(q.FindMemory(ctx, db.FindMemoryParams{OrgID: identity.From(ctx).OrgID, Shelf: at.key, Session: at.session, Name: name}))
}

// put stores a version, unless it says what the latest does.
func (e *edit) put(ctx context.Context, at place, name string, c content, source string) (db.WorkspaceMemory, error) {
	old, err := find(ctx, e.Queries, at, name)
	kind := "memory.updated"
	if old == nil {
		kind, err = "memory.created", e.admit(ctx, at)
	} else if err == nil && contentOf(*old) == c {
		return *old, nil
	}
	if err != nil {
		return db.WorkspaceMemory{}, err
	}
	next := db.PutMemoryParams{
		OrgID: e.OrgID, ID: uuid.Must(uuid.NewV7()).String(), Shelf: at.key, Session: at.session, Name: name,
		Category: c.category, Description: c.description, Body: c.body, Author: identity.From(ctx).Email,
	}
	if personal(at.scope) {
		next.UserID = &e.UserID
	}
	row, err := e.PutMemory(ctx, next)
	if err != nil {
		return row, err
	}
	event := at.event(kind, row.ID, name)
	event.Attributes["version"], event.Attributes["source"] = strconv.Itoa(int(row.Version)), source
	e.changed(event)
	version := db.RecordVersionParams{OrgID: e.OrgID, ID: row.ID, Source: source, Kept: versionsKept}
	terms := words.Terms(c.body)
	for term, weight := range words.Terms(name + " " + c.description) {
		terms[term] = headWeight * weight
	}
	for term, weight := range terms {
		version.Terms, version.Weights = append(version.Terms, term), append(version.Weights, weight)
	}
	return row, e.RecordVersion(ctx, version)
}

// admit refuses a new memory where there is no room, or no conversation any more.
func (e *edit) admit(ctx context.Context, at place) error {
	if at.session != "" {
		if err := e.checkSession(ctx, at.session); err != nil {
			return err
		}
	}
	count, err := e.CountMemories(ctx, db.CountMemoriesParams{OrgID: e.OrgID, Shelf: at.key})
	if count >= maxOnShelf {
		return status.Errorf(codes.FailedPrecondition, "this %s scope has %d memories, which is the limit: forget some", at.scope, maxOnShelf)
	}
	return err
}

func (e *edit) forget(ctx context.Context, at place, row db.WorkspaceMemory) error {
	e.changed(at.event("memory.forgotten", row.ID, row.Name))
	return e.DeleteMemory(ctx, db.DeleteMemoryParams{OrgID: e.OrgID, ID: row.ID})
}

// CreateMemory implements MemoryService.
func (s *Server) CreateMemory(ctx context.Context, req *pb.CreateMemoryRequest) (*pb.CreateMemoryResponse, error) {
	all, err := s.readable(ctx)
	if err != nil {
		return nil, err
	}
	var violations fault.Violations
	entry := req.GetEntry()
	at, c := all.locate(&violations, "entry.", cmp.Or(entry.GetScope(), userScope), entry.GetTarget()), checkEntry(&violations, "entry.", entry)
	if err := cmp.Or(violations.Err(), at.checkEditable()); err != nil {
		return nil, err
	}
	resp := new(pb.CreateMemoryResponse)
	return resp, s.editAsCaller(ctx, func(e *edit) error {
		if old, err := find(ctx, e.Queries, at, entry.GetName()); old != nil {
			return cmp.Or(err, status.Errorf(codes.AlreadyExists, "this scope already has a memory named %s", entry.GetName()))
		}
		row, err := e.put(ctx, at, entry.GetName(), c, "user")
		resp.Memory = shelves{at.shelf}.describe(row)
		return err
	})
}

// change runs on a memory that the caller may change.
func (s *Server) change(ctx context.Context, id string, change func(*edit, place, db.WorkspaceMemory) error) error {
	all, err := s.readable(ctx)
	if err != nil {
		return err
	}
	return s.editAsCaller(ctx, func(e *edit) error {
		row, at, err := all.get(ctx, e.Queries, id)
		if err := cmp.Or(err, at.checkEditable()); err != nil {
			return err
		}
		return change(e, at, row)
	})
}

// UpdateMemory implements MemoryService.
func (s *Server) UpdateMemory(ctx context.Context, req *pb.UpdateMemoryRequest) (*pb.UpdateMemoryResponse, error) {
	resp := new(pb.UpdateMemoryResponse)
	return resp, s.change(ctx, req.GetId(), func(e *edit, at place, row db.WorkspaceMemory) error {
		if req.GetVersion() != 0 && req.GetVersion() != row.Version {
			return status.Errorf(codes.Aborted, "the memory is now at version %d, by %s: read it again", row.Version, row.Author)
		}
		var violations fault.Violations
		c := checkContent(&violations, "", content{*cmp.Or(req.Category, &row.Category), *cmp.Or(req.Description, &row.Description), *cmp.Or(req.Body, &row.Body)})
		if err := violations.Err(); err != nil {
			return err
		}
		row, err := e.put(ctx, at, row.Name, c, "user")
		resp.Memory = shelves{at.shelf}.describe(row)
		return err
	})
}

// ForgetMemory implements MemoryService.
func (s *Server) ForgetMemory(ctx context.Context, req *pb.ForgetMemoryRequest) (*pb.ForgetMemoryResponse, error) {
	return &pb.ForgetMemoryResponse{}, s.change(ctx, req.GetId(), func(e *edit, at place, row db.WorkspaceMemory) error { return e.forget(ctx, at, row) })
}

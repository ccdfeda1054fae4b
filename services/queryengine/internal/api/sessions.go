package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/queryengine/internal/db"
	"github.com/ffai/ffai/services/queryengine/internal/history"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
)

const (
	defaultPageSize = 50
	titleBytes      = 120
	maxSearchTerms  = 16
)

// GetSession implements QueryEngineService.
func (s *Server) GetSession(ctx context.Context, req *pb.GetSessionRequest) (*pb.GetSessionResponse, error) {
	row, err := s.log.Describe(ctx, keyOf(ctx, req.GetSessionId()))
	if err != nil {
		return nil, err
	}
	session, err := describe(row)
	return &pb.GetSessionResponse{Session: session}, err
}

// ListSessions implements QueryEngineService.
func (s *Server) ListSessions(ctx context.Context, req *pb.ListSessionsRequest) (*pb.ListSessionsResponse, error) {
	scope, size := keyOf(ctx, "").Scope, cmp.Or(req.GetPageSize(), defaultPageSize)
	filter := db.ListSessionsParams{OrgID: scope.OrgID, UserID: scope.UserID, Terms: strings.Fields(strings.ToLower(text.Storable(req.GetQuery()))), Pinned: req.GetPinned(), Most: size + 1}
	if len(filter.Terms) > maxSearchTerms {
		return nil, fault.Invalid("query", "may have at most %d words", maxSearchTerms)
	}
	project, err := s.findProject(ctx, req.GetProject())
	if err != nil {
		return nil, err
	} else if project != nil {
		filter.ProjectID = &project.Id
	}
	if filter.BeforeTime, filter.BeforeID, err = parsePageToken(req.GetPageToken()); err != nil {
		return nil, err
	}
	rows, err := s.findSessions(ctx, scope, filter)
	if err != nil {
		return nil, err
	}
	resp := new(pb.ListSessionsResponse)
	if len(rows) > int(size) {
		rows = rows[:size]
		resp.NextPageToken = rows[size-1].UpdatedAt.UTC().Format(time.RFC3339Nano) + "_" + rows[size-1].ID
	}
	for _, row := range rows {
		session, err := describe(row)
		if err != nil {
			return nil, err
		}
		resp.Sessions = append(resp.Sessions, session)
	}
	return resp, nil
}

func parsePageToken(token string) (before *time.Time, id *string, err error) {
	if token == "" {
		return nil, nil, nil
	}
	timeText, idText, _ := strings.Cut(token, "_")
	at, timeErr := time.Parse(time.RFC3339Nano, timeText)
	parsed, idErr := uuid.Parse(idText)
	if timeErr != nil || idErr != nil {
		return nil, nil, fault.Invalid("pageToken", "is not one that this list returned")
	}
	return &at, new(parsed.String()), nil
}

// UpdateSession implements QueryEngineService.
func (s *Server) UpdateSession(ctx context.Context, req *pb.UpdateSessionRequest) (*pb.UpdateSessionResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	if err := s.refuseSubAgent(ctx, key); err != nil {
		return nil, err
	}
	update := db.UpdateSessionParams{OrgID: key.OrgID, UserID: key.UserID, ID: key.ID, Pinned: req.Pinned}
	// The title is conversation content, so the trail says only that it changed.
	event := &auditv1.Event{Type: "session.updated", SessionId: key.ID, Attributes: map[string]string{}}
	if req.Title != nil {
		if update.Title, event.Attributes["renamed"] = new(oneLine(req.GetTitle())), "true"; *update.Title == "" {
			return nil, fault.Invalid("title", "is blank")
		}
	}
	if req.Project != nil {
		project, err := s.project(ctx, req.GetProject())
		if err == nil {
			err = s.move(ctx, key, project)
		}
		if err != nil {
			return nil, err
		}
	}
	resp := new(pb.UpdateSessionResponse)
	return resp, s.log.Tx(ctx, key.Scope, func(tx pgx.Tx) (err error) {
		resp.Session, err = writeRow(ctx, tx, event, func(q *db.Queries) (db.QueryengineSession, error) { return q.UpdateSession(ctx, update) })
		return err
	})
}

// writeRow changes a session's row together with its audit event.
func writeRow(ctx context.Context, tx pgx.Tx, event *auditv1.Event, change func(*db.Queries) (db.QueryengineSession, error)) (*pb.Session, error) {
	row, err := change(db.New(tx))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, sessionlog.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	if err := outbox.Record(ctx, tx, event); err != nil {
		return nil, err
	}
	return describe(row)
}

// findProject is nil for no name.
func (s *Server) findProject(ctx context.Context, name string) (*directoryv1.GetProjectResponse, error) {
	if name == "" {
		return nil, nil
	}
	return s.engine.Directory.GetProject(ctx, &directoryv1.GetProjectRequest{Name: name})
}

// project resolves the name of one that a session is to enter, and is nil for none.
func (s *Server) project(ctx context.Context, name string) (*pb.Project, error) {
	found, err := s.findProject(ctx, name)
	if found == nil || err != nil {
		return nil, err
	}
	if found.GetProject().GetArchived() {
		return nil, status.Errorf(codes.FailedPrecondition, "the project %q is archived, so it takes no more conversations", name)
	}
	return &pb.Project{Id: found.GetId(), Name: found.GetProject().GetName()}, nil
}

// move goes through the log, since a project decides which models may see the next prompt.
func (s *Server) move(ctx context.Context, key sessionlog.Key, to *pb.Project) error {
	return s.engine.Note(ctx, key, moved(to), nil)
}

func moved(to *pb.Project) *pb.Entry {
	return &pb.Entry{Fact: &pb.Entry_Moved{Moved: cmp.Or(to, &pb.Project{})}}
}

func describe(row db.QueryengineSession) (*pb.Session, error) {
	summary := new(pb.Summary)
	if err := proto.Unmarshal(row.Summary, summary); err != nil {
		return nil, fmt.Errorf("decode the summary of session %s: %w", row.ID, err)
	}
	session := &pb.Session{
		Id: row.ID, Title: row.Title, Project: row.Project, Pinned: row.Pinned, Status: "idle",
		PermissionMode: history.PermissionMode(summary.GetMode()), PlanMode: summary.GetMode().GetPlanMode(),
		ForkEventId: row.ForkEventID, LastEventId: summary.GetLastEventId(), Usage: summary.GetUsage(),
		ContextTokens: summary.GetFill().GetTokens(), ContextWindow: summary.GetFill().GetWindow(),
		CreateTime: timestamppb.New(row.CreatedAt), UpdateTime: timestamppb.New(row.UpdatedAt),
	}
	// A turn that waits for a sub-agent or sleeps needs nothing of its user.
	if activity := summary.GetTurn().GetActivity(); row.Owner == nil && (activity == "approval" || activity == history.Question) {
		session.Status = "waiting"
	} else if row.DueAt != nil {
		session.Status = "running"
	}
	session.RootSessionId = *cmp.Or(row.RootID, new(string))
	if row.ForkedFrom != nil {
		session.ForkedFrom = *row.ForkedFrom
	}
	return session, nil
}

func titleFrom(message string) string {
	return cmp.Or(oneLine(text.Head(strings.TrimSpace(message), titleBytes)), "…")
}

// oneLine turns each run of white space and control characters into one space.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

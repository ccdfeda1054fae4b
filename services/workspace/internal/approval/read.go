package approval

import (
	"cmp"
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/approval/flow"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

const (
	defaultPage = 25
	maxCount    = 1000
)

// ListApprovals implements ApprovalService.
func (s *Server) ListApprovals(ctx context.Context, req *pb.ListApprovalsRequest) (*pb.ListApprovalsResponse, error) {
	user, queries, size := identity.From(ctx), s.queries(ctx), cmp.Or(req.GetPageSize(), defaultPage)
	page := db.SentApprovalsParams{OrgID: user.OrgID, UserID: user.UserID, Below: cmp.Or(req.GetPageToken(), uuid.Max.String()), State: req.GetState(), Most: size + 1}
	var rows []db.WorkspaceApproval
	var err error
	place := func(row db.WorkspaceApproval) string { return row.ID }
	switch {
	case req.GetBox() == "sent" || req.GetBox() == "involved":
		err = s.DB.Planned(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) (err error) {
			if req.GetBox() == "sent" {
				rows, err = db.New(tx).SentApprovals(ctx, page)
			} else {
				rows, err = db.New(tx).InvolvedApprovals(ctx, db.InvolvedApprovalsParams(page))
			}
			return err
		})
	case cmp.Or(req.GetState(), flow.Pending) == flow.Pending:
		place = func(row db.WorkspaceApproval) string { return row.Rank }
		rows, err = queries.ApprovalInbox(ctx, db.ApprovalInboxParams{OrgID: user.OrgID, Admin: user.Can(identity.ConfigManage), Below: page.Below, Most: page.Most})
	}
	resp := new(pb.ListApprovalsResponse)
	if len(rows) > int(size) {
		rows, resp.NextPageToken = rows[:size], place(rows[size-1])
	}
	for _, row := range rows {
		r, err := decode(row, nil)
		if err != nil {
			return nil, err
		}
		resp.Approvals = append(resp.Approvals, r.wire())
	}
	return resp, err
}

// CountApprovals implements ApprovalService.
func (s *Server) CountApprovals(ctx context.Context, _ *pb.CountApprovalsRequest) (*pb.CountApprovalsResponse, error) {
	counts, err := s.queries(ctx).CountApprovalInbox(ctx, db.CountApprovalInboxParams{
		Admin: identity.From(ctx).Can(identity.ConfigManage), Below: uuid.Max.String(), Most: maxCount,
	})
	if err != nil {
		return nil, err
	}
	return &pb.CountApprovalsResponse{Waiting: counts[0].Waiting, Reminded: counts[0].Reminded}, nil
}

// open returns a request that the caller sees, with what was submitted. It stores a vacancy that it comes across.
func (s *Server) open(ctx context.Context, id string) (r *request, actor flow.Actor, content *pb.ApprovalDetail, err error) {
	r, able, err := s.peek(ctx, store.ScopeOf(ctx), id)
	if err == nil && r.Observe(able, r.now).Kind != "" {
		r, err = s.review(ctx, store.ScopeOf(ctx), id)
	}
	if err == nil {
		actor, err = r.actor(ctx, s.queries(ctx))
	}
	if content = new(pb.ApprovalDetail); err == nil {
		err = proto.Unmarshal(r.row.Content, content)
	}
	return r, actor, content, err
}

// GetApproval implements ApprovalService.
func (s *Server) GetApproval(ctx context.Context, req *pb.GetApprovalRequest) (*pb.GetApprovalResponse, error) {
	r, actor, detail, err := s.open(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	detail.Actions = r.Actions(actor, r.now)
	for i, step := range r.Steps {
		detail.Steps = append(detail.Steps, &pb.ApprovalStep{Approver: step.Approver.Email, State: r.stepState(i), DecidedBy: step.Decider.Email})
	}
	events, err := s.queries(ctx).ListApprovalEvents(ctx, db.ListApprovalEventsParams{OrgID: r.row.OrgID, ApprovalID: r.row.ID})
	for _, event := range events {
		detail.Timeline = append(detail.Timeline, &pb.ApprovalEvent{
			Kind: event.Kind, Actor: event.Actor, Person: event.Person, Comment: event.Comment, ByAgent: event.ByAgent, Time: timestamppb.New(event.Time),
		})
	}
	return &pb.GetApprovalResponse{Approval: r.wire(), Detail: detail}, err
}

func (r *request) stepState(i int) string {
	switch {
	case i < r.At:
		return flow.Approved
	case i > r.At || r.State == flow.Withdrawn:
		return ""
	case r.State != flow.Pending:
		return r.State
	case r.Wait.Vacant:
		return "vacant"
	}
	return "waiting"
}

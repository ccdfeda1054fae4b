package budgets

import (
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
)

// CreateBudgetRequest asks for more of a budget that covers the caller.
func (s *Server) CreateBudgetRequest(ctx context.Context, req *modelrouterv1.CreateBudgetRequestRequest) (*modelrouterv1.CreateBudgetRequestResponse, error) {
	known, err := s.Catalogs.Get(ctx)
	if err != nil {
		return nil, err
	}
	standing, err := s.own(ctx, known, req.GetProject())
	if err != nil {
		return nil, err
	}
	m := standing.Fullest(func(m *ledger.Meter) bool { return req.GetBudget() == "" || m.Name == req.GetBudget() })
	switch usd, tokens := req.GetExtraUsd(), req.GetExtraTokens(); {
	case m == nil:
		return nil, fault.Invalid("budget", "no such budget covers you; for a project's, name the project too")
	case math.IsNaN(usd+tokens) || usd+tokens == 0:
		return nil, fault.Invalid("extraUsd", "ask for some dollars or some tokens")
	case usd > 0 && m.Cost == catalog.Unlimited:
		return nil, fault.Invalid("extraUsd", "%s counts only tokens", m.Title())
	case tokens > 0 && m.Tokens == catalog.Unlimited:
		return nil, fault.Invalid("extraTokens", "%s counts only dollars", m.Title())
	}
	user := identity.From(ctx)
	request, err := s.record(ctx, "budget_request.created", func(q *db.Queries) (db.ModelrouterBudgetRequest, error) {
		return q.PutBudgetRequest(ctx, db.PutBudgetRequestParams{
			OrgID: user.OrgID, UserID: user.UserID, Email: user.Email, Budget: m.Name, Subject: m.Subject,
			ExtraUsd: req.GetExtraUsd(), ExtraTokens: req.GetExtraTokens(), Reason: text.Storable(req.GetReason()),
		})
	})
	return &modelrouterv1.CreateBudgetRequestResponse{Request: request}, err
}

// ListBudgetRequests lists this month's.
func (s *Server) ListBudgetRequests(ctx context.Context, req *modelrouterv1.ListBudgetRequestsRequest) (*modelrouterv1.ListBudgetRequestsResponse, error) {
	user, resp := identity.From(ctx), new(modelrouterv1.ListBudgetRequestsResponse)
	rows, err := db.New(s.DB.As(store.ScopeOf(ctx))).ListBudgetRequests(ctx, db.ListBudgetRequestsParams{
		OrgID: user.OrgID, UserID: user.UserID, Everyone: user.Can(identity.ConfigManage) && !req.GetMine(),
	})
	for _, row := range rows {
		resp.Requests = append(resp.Requests, requestOf(row))
	}
	return resp, err
}

// DecideBudgetRequest answers a pending request.
func (s *Server) DecideBudgetRequest(ctx context.Context, req *modelrouterv1.DecideBudgetRequestRequest) (*modelrouterv1.DecideBudgetRequestResponse, error) {
	user, state := identity.From(ctx), "denied"
	if req.GetDecision() == "approve" {
		state = "approved"
	}
	request, err := s.record(ctx, "budget_request."+state, func(q *db.Queries) (row db.ModelrouterBudgetRequest, err error) {
		if _, err := q.NextRevision(ctx, user.OrgID); err != nil {
			return row, err
		}
		return q.DecideBudgetRequest(ctx, db.DecideBudgetRequestParams{OrgID: user.OrgID, ID: req.GetId(), State: state, DecidedBy: user.Email})
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, status.Errorf(codes.NotFound, "there is no pending request %s this month", req.GetId())
	}
	if err == nil && state == "approved" {
		fresh.Settle(context.WithoutCancel(ctx))
	}
	return &modelrouterv1.DecideBudgetRequestResponse{Request: request}, err
}

// record commits a change to a request with its audit event.
func (s *Server) record(ctx context.Context, event string, change func(*db.Queries) (db.ModelrouterBudgetRequest, error)) (request *modelrouterv1.BudgetRequest, err error) {
	err = s.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		row, err := change(db.New(tx))
		if err != nil {
			return err
		}
		request = requestOf(row)
		return outbox.Record(ctx, tx, &auditv1.Event{Type: event, Subject: row.Budget, Attributes: map[string]string{
			"request": row.ID, "covers": row.Subject, "requester": row.Email,
			"extra_usd": strconv.FormatFloat(row.ExtraUsd, 'f', -1, 64), "extra_tokens": strconv.FormatFloat(row.ExtraTokens, 'f', -1, 64),
		}})
	})
	return request, err
}

func requestOf(row db.ModelrouterBudgetRequest) *modelrouterv1.BudgetRequest {
	return &modelrouterv1.BudgetRequest{
		Id: row.ID, Budget: row.Budget, Subject: row.Subject, User: row.Email, ExtraUsd: row.ExtraUsd, ExtraTokens: row.ExtraTokens,
		Reason: row.Reason, State: row.State, DecidedBy: row.DecidedBy, CreateTime: timestamppb.New(row.CreatedAt),
	}
}

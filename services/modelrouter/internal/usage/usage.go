// Package usage reports on stored decisions, and keeps what users thought of them.
package usage

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
	"github.com/ffai/ffai/services/modelrouter/internal/pricing"
)

// Server serves UsageService.
type Server struct {
	modelrouterv1.UnsafeUsageServiceServer
	DB        *store.DB
	Directory directoryv1.DirectoryServiceClient
	Catalogs  *catalog.Cache
	Ledger    *ledger.Ledger
	Log       *slog.Logger
}

func (s *Server) queries(ctx context.Context) *db.Queries { return db.New(s.DB.As(store.ScopeOf(ctx))) }

// ListDecisions lists decisions, newest first.
func (s *Server) ListDecisions(ctx context.Context, req *modelrouterv1.ListDecisionsRequest) (*modelrouterv1.ListDecisionsResponse, error) {
	sel, err := s.selection(ctx, req.GetFilter())
	if err != nil {
		return nil, err
	}
	size, resp := int(cmp.Or(req.GetPageSize(), 50)), new(modelrouterv1.ListDecisionsResponse)
	if resp.Decisions, err = s.list(ctx, sel, cmp.Or(req.GetPageToken(), firstID(sel.end)), size+1); len(resp.Decisions) > size {
		resp.Decisions, resp.NextPageToken = resp.Decisions[:size], resp.Decisions[size-1].GetId()
	}
	return resp, err
}

// GetDecision returns every attempt of the call that a decision belongs to.
func (s *Server) GetDecision(ctx context.Context, req *modelrouterv1.GetDecisionRequest) (*modelrouterv1.GetDecisionResponse, error) {
	missing := status.Errorf(codes.NotFound, "there is no decision %s", req.GetId())
	call, err := s.queries(ctx).GetCall(ctx, db.GetCallParams{OrgID: identity.From(ctx).OrgID, ID: req.GetId()})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, missing
	} else if err != nil {
		return nil, err
	}
	started := timeOf(uuid.MustParse(call.CallID)).Add(-time.Second)
	sel, err := s.selection(ctx, &modelrouterv1.UsageFilter{StartTime: timestamppb.New(started), EndTime: timestamppb.New(started.Add(24 * time.Hour))})
	if err != nil {
		return nil, err
	}
	sel.wanted["call_id"], sel.wanted["user_id"] = call.CallID, call.UserID
	attempts, err := s.list(ctx, sel, firstID(sel.end), 100)
	if err == nil && len(attempts) == 0 {
		return nil, missing
	}
	slices.Reverse(attempts)
	return &modelrouterv1.GetDecisionResponse{Attempts: attempts}, err
}

func (s *Server) list(ctx context.Context, sel selection, beforeID string, most int) (decisions []*modelrouterv1.Decision, _ error) {
	var rows []db.GetDecisionsRow
	err := s.DB.Planned(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		r, err := sel.open(ctx, tx)
		if err != nil {
			return err
		}
		ids, err := r.latest(ctx, beforeID, most)
		if err == nil {
			rows, err = r.GetDecisions(ctx, db.GetDecisionsParams{OrgID: sel.orgID, Ids: ids})
		}
		return err
	})
	for _, row := range rows {
		r := row.ModelrouterDecision
		if r.Outcome == ledger.Running {
			r.Cost = r.ReservedCost
		}
		d := &modelrouterv1.Decision{
			Id: r.ID, Time: timestamppb.New(r.CreatedAt), CallId: r.CallID, User: r.Email, Project: r.Project, Key: r.KeyID,
			SessionId: r.SessionID, TurnId: r.TurnID, Model: r.Model, FailoverFrom: r.FailoverFrom, Outcome: r.Outcome, Error: r.Error,
			Estimated: r.Estimated, CostUsd: pricing.USD(r.Cost), StrongCostUsd: pricing.USD(r.StrongCost), LatencyMs: r.LatencyMs,
			Rating: row.Rating, Retried: row.Retried, Overridden: row.Overridden,
			Usage: &chatv1.Usage{
				InputTokens: r.InputTokens, OutputTokens: r.OutputTokens, CacheReadTokens: r.CacheReadTokens, CacheWriteTokens: r.CacheWriteTokens,
				ReasoningTokens: r.ReasoningTokens, CostPicoUsd: r.Cost, Unpriced: r.Unpriced,
			},
		}
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(r.Detail, d); err != nil {
			return nil, err
		}
		decisions = append(decisions, d)
	}
	return decisions, err
}

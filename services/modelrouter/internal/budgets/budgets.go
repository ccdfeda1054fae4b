// Package budgets shows how full budgets are, and handles requests for more.
package budgets

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
	"github.com/ffai/ffai/services/modelrouter/internal/pricing"
)

// Server serves BudgetService.
type Server struct {
	modelrouterv1.UnsafeBudgetServiceServer
	DB        *store.DB
	Directory directoryv1.DirectoryServiceClient
	Catalogs  *catalog.Cache
	Ledger    *ledger.Ledger
}

// ListBudgets shows the budgets that cover the caller, or all of them.
func (s *Server) ListBudgets(ctx context.Context, req *modelrouterv1.ListBudgetsRequest) (*modelrouterv1.ListBudgetsResponse, error) {
	known, err := s.Catalogs.Get(ctx)
	if err != nil {
		return nil, err
	}
	var standing ledger.Standing
	if req.GetAll() {
		standing, err = s.all(ctx, known)
	} else {
		standing, err = s.own(ctx, known, req.GetProject())
	}
	if err != nil {
		return nil, err
	}
	month, err := time.Parse(time.DateOnly, known.Revision.Month)
	resp := new(modelrouterv1.ListBudgetsResponse)
	for i := range standing {
		resp.Budgets = append(resp.Budgets, describe(&standing[i], month.AddDate(0, 1, 0)))
	}
	return resp, err
}

func (s *Server) own(ctx context.Context, known *catalog.Catalog, project string) (ledger.Standing, error) {
	if project != "" {
		if _, err := s.Directory.GetProject(ctx, &directoryv1.GetProjectRequest{Name: project}); err != nil {
			return nil, err
		}
	}
	return s.standing(ctx, known, catalog.Caller{Principal: identity.From(ctx), Project: project}.Subjects())
}

// all has each named subject, and those that have used most of a default budget this month.
func (s *Server) all(ctx context.Context, known *catalog.Catalog) (ledger.Standing, error) {
	user := identity.From(ctx)
	if !user.Can(identity.ConfigManage) && user.ScopeOf(identity.UsageRead) != identity.ScopeOrganization {
		return nil, status.Error(codes.PermissionDenied, "listing every budget needs config.manage, or usage.read over the organisation")
	}
	if err := s.Ledger.Flush(ctx); err != nil {
		return nil, err
	}
	subjects, err := db.New(s.DB.As(store.ScopeOf(ctx))).ListSubjects(ctx, user.OrgID)
	if err != nil {
		return nil, err
	}
	subjects = append(subjects, known.LimitedSubjects()...)
	slices.Sort(subjects)
	return s.standing(ctx, known, slices.Compact(subjects))
}

// standing has the fullest first.
func (s *Server) standing(ctx context.Context, known *catalog.Catalog, subjects []string) (ledger.Standing, error) {
	standing, err := s.Ledger.Current(ctx, slices.DeleteFunc(known.Limits(subjects), catalog.Limit.IsRate))
	slices.SortStableFunc(standing, func(a, b ledger.Meter) int { return cmp.Compare(b.Share(), a.Share()) })
	return standing, err
}

func describe(m *ledger.Meter, reset time.Time) *modelrouterv1.BudgetStanding {
	b := &modelrouterv1.BudgetStanding{
		Name: m.Name, Subject: m.Subject, SpentUsd: pricing.USD(m.Used.Cost), ReservedUsd: pricing.USD(m.Used.HeldCost),
		Tokens: float64(m.Used.Tokens), UsedPercent: m.Share() * 100, State: "ok", ResetTime: timestamppb.New(reset),
	}
	if m.Cost != catalog.Unlimited {
		b.LimitUsd = new(pricing.USD(m.Cost))
	}
	if m.Tokens != catalog.Unlimited {
		b.LimitTokens = new(float64(m.Tokens))
	}
	switch share := m.Share(); {
	case share >= 1:
		b.State = "spent"
	case share >= m.StepDown:
		b.State = "step_down"
	case share >= m.Warn:
		b.State = "warning"
	}
	return b
}

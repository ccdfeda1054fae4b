// Package dispatch serves tool dispatch's contract: it takes a call from the
// registry through the permission decision to the journal.
package dispatch

import (
	"context"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/browser"
	"github.com/ffai/ffai/services/tooldispatch/internal/cli"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/devices"
	"github.com/ffai/ffai/services/tooldispatch/internal/extension"
	"github.com/ffai/ffai/services/tooldispatch/internal/journal"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
	"github.com/ffai/ffai/services/tooldispatch/internal/web"
)

// Server implements ToolDispatchService.
type Server struct {
	tooldispatchv1.UnimplementedToolDispatchServiceServer
	DB         *store.DB
	Registry   *registry.Registry
	Journal    *journal.Journal
	Core       core.Services
	Editor     *settings.Editor
	Extensions *extension.Server
	Web        *web.Client
	CLI        *cli.Track
	Browser    *browser.Track
	Devices    *devices.Track
	Bindings   storagev1.BindingServiceClient
}

// listedView is the caller's organisation once its servers have had their chance to answer.
func (s *Server) listedView(ctx context.Context) (*registry.View, error) {
	view, err := s.Registry.View(ctx, identity.From(ctx).OrgID)
	if err != nil {
		return nil, err
	}
	s.CLI.AwaitState(ctx, view.Settings)
	return view, view.AwaitFirstLists(ctx)
}

// OfferTools returns the tools to show a model.
func (s *Server) OfferTools(ctx context.Context, req *tooldispatchv1.OfferToolsRequest) (*tooldispatchv1.OfferToolsResponse, error) {
	if req.GetSearchOnly() {
		return &tooldispatchv1.OfferToolsResponse{Digest: "search", Tools: registry.SearchOnly()}, nil
	}
	view, err := s.listedView(ctx)
	if err != nil {
		return nil, err
	}
	audience := view.For(ctx, req.GetCircumstances())
	catalog := audience.Offer()
	skills := s.Extensions.Offer(ctx, view, req.GetCircumstances())
	offer := &tooldispatchv1.OfferToolsResponse{Digest: digest(catalog.Digest, skills)}
	if offer.GetDigest() != req.GetKnownDigest() {
		offer.Tools, offer.Skills, offer.Families = catalog.Offered, skills, catalog.Families
	}
	return offer, audience.Err()
}

// ListTools describes the organisation's tools.
func (s *Server) ListTools(ctx context.Context, req *tooldispatchv1.ListToolsRequest) (*tooldispatchv1.ListToolsResponse, error) {
	view, err := s.listedView(ctx)
	if err != nil {
		return nil, err
	}
	audience := view.For(ctx, &tooldispatchv1.Circumstances{Surface: req.GetSurface(), ProjectName: req.GetProject()})
	return audience.List(identity.From(ctx).Can(identity.ConfigManage), req.GetDeferred()), nil
}

// WithdrawCalls settles calls for good.
func (s *Server) WithdrawCalls(ctx context.Context, req *tooldispatchv1.WithdrawCallsRequest) (*tooldispatchv1.WithdrawCallsResponse, error) {
	scope := store.Scope{OrgID: req.GetOrgId(), UserID: req.GetUserId()}
	calls, ids := make([]*journal.Call, len(req.GetCalls())), make([]string, len(req.GetCalls()))
	for i, call := range req.GetCalls() {
		var err error
		if calls[i], err = journalCall(scope, req.GetSessionId(), req.GetTurnId(), call); err != nil {
			return nil, err
		}
		ids[i] = call.GetId()
	}
	outcomes, err := s.Journal.Withdraw(ctx, calls, req.GetReason())
	if err == nil {
		err = s.Devices.Forget(ctx, scope, req.GetSessionId(), ids)
	}
	return &tooldispatchv1.WithdrawCallsResponse{Outcomes: outcomes}, err
}

// ForgetSession erases a session's outputs and grants.
func (s *Server) ForgetSession(ctx context.Context, req *tooldispatchv1.ForgetSessionRequest) (*tooldispatchv1.ForgetSessionResponse, error) {
	s.CLI.Forget(ctx, req.GetSessionId())
	s.closeTab(ctx, req.GetSessionId())
	if err := s.Devices.Forget(ctx, store.ScopeOf(ctx), req.GetSessionId(), nil); err != nil {
		return nil, err
	}
	return &tooldispatchv1.ForgetSessionResponse{}, journal.Forget(ctx, s.DB, store.ScopeOf(ctx), req.GetSessionId())
}

package dispatch

import (
	"context"
	"slices"

	"github.com/ffai/ffai/libs/identity"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

// ApplyConfig creates or updates entries, and then tries the servers to warn of what it finds.
func (s *Server) ApplyConfig(ctx context.Context, req *tooldispatchv1.ApplyConfigRequest) (*tooldispatchv1.ApplyConfigResponse, error) {
	changes, err := s.Editor.Apply(ctx, req)
	if err != nil {
		return nil, err
	}
	if !req.GetDryRun() && len(changes) > 0 {
		s.warn(ctx, req, changes)
	}
	s.Extensions.Warn(ctx, req, changes)
	return &tooldispatchv1.ApplyConfigResponse{Changes: changes}, nil
}

// warn cannot fail the request: its changes are already stored.
func (s *Server) warn(ctx context.Context, req *tooldispatchv1.ApplyConfigRequest, changes []*configv1.Change) {
	view, err := s.Registry.View(ctx, identity.From(ctx).OrgID)
	if err != nil {
		return
	}
	of := func(kinds ...string) []*configv1.Change {
		return slices.DeleteFunc(slices.Clone(changes), func(change *configv1.Change) bool { return !slices.Contains(kinds, change.GetKind()) })
	}
	servers := of(settings.KindServers, settings.KindServices)
	names := make([]string, len(servers))
	for i, change := range servers {
		names[i] = change.GetName()
	}
	view.Refresh(ctx, names)
	for _, change := range servers {
		change.Warnings = view.ServerWarnings(change.GetName())
	}
	for i, change := range of(settings.KindRules) {
		if rule := req.GetToolRules()[i]; view.AwaitFirstLists(ctx) == nil {
			change.Warnings = view.RuleWarnings(rule.GetTool(), rule.GetArguments()...)
		}
	}
	for i, change := range of(settings.KindToolSettings) {
		if view.AwaitFirstLists(ctx) == nil {
			change.Warnings = view.RuleWarnings(req.GetToolSettings()[i].GetTool())
		}
	}
}

// GetConfig returns the stored entries, without secret values.
func (s *Server) GetConfig(ctx context.Context, req *tooldispatchv1.GetConfigRequest) (*tooldispatchv1.GetConfigResponse, error) {
	user := identity.From(ctx)
	current, err := settings.Load(ctx, s.DB, user.OrgID, nil)
	if err != nil {
		return nil, err
	}
	config, err := current.Describe(user.Can(identity.Operate))
	if err == nil && req.GetWithSkills() {
		config.Skills, err = s.Extensions.OwnSkills(ctx, current)
	}
	return config, err
}

// DeleteConfig removes one entry.
func (s *Server) DeleteConfig(ctx context.Context, req *tooldispatchv1.DeleteConfigRequest) (*tooldispatchv1.DeleteConfigResponse, error) {
	if err := s.Editor.Delete(ctx, req.GetKind(), req.GetName()); err != nil {
		return nil, err
	}
	// Viewing closes the server now; failing that, the next sweep does.
	_, _ = s.Registry.View(ctx, identity.From(ctx).OrgID)
	return &tooldispatchv1.DeleteConfigResponse{}, nil
}

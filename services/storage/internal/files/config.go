package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/sections"
	"github.com/ffai/ffai/libs/store"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/storage/internal/db"
)

// Keys of a configuration file.
const (
	keySettings = "storageSettings"
	keyBindings = "storageBindings"
)

// draft is a configuration on its way into one transaction.
type draft struct {
	req        *pb.ApplyConfigRequest
	tx         pgx.Tx
	old, next  db.StorageSetting
	violations fault.Violations
	changes    []*configv1.Change
}

func action(existed, same bool) string {
	switch {
	case !existed:
		return "create"
	case same:
		return "unchanged"
	}
	return "update"
}

// ApplyConfig implements BindingService.
func (s *Server) ApplyConfig(ctx context.Context, req *pb.ApplyConfigRequest) (*pb.ApplyConfigResponse, error) {
	scope, d := store.ScopeOf(ctx), &draft{req: req}
	wanted, err := s.targets(ctx, d)
	if err != nil {
		return nil, err
	}
	stored, err := s.sharedBindings(ctx)
	if err != nil {
		return nil, err
	}
	// The vault is asked outside the transaction, which would otherwise hold one connection while it waits for another.
	if d.old, err = s.settings(ctx); err != nil {
		return nil, err
	}
	if d.next = d.old; req.GetStorageSettings() != nil {
		err = s.draftSettings(ctx, d)
	}
	if err == nil {
		err = s.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
			d.tx = tx
			return s.commit(ctx, d, wanted, stored)
		})
	}
	unused := d.old.SecretID
	if err != nil {
		unused = d.next.SecretID
	}
	if unused != "" && d.old.SecretID != d.next.SecretID {
		s.vault.Release(ctx, []string{unused})
	}
	return &pb.ApplyConfigResponse{Changes: d.changes}, sections.Failure(err)
}

// targets says whose each binding is. In a dry run, a project that the same file may make has no id.
func (s *Server) targets(ctx context.Context, d *draft) (wanted []binding, err error) {
	check := &directoryv1.CheckProjectsRequest{OrgId: store.ScopeOf(ctx).OrgID}
	for _, want := range d.req.GetStorageBindings() {
		check.Names = append(check.Names, want.GetProject())
	}
	projects, err := s.projects.CheckProjects(ctx, check)
	if err != nil {
		return nil, err
	}
	for i, name := range check.GetNames() {
		bound, field := binding{Scope: ofOrganization, ScopeID: check.GetOrgId()}, fmt.Sprintf("%s[%d].project", keyBindings, i)
		if name != "" {
			bound = binding{Scope: ofProject, ScopeID: projects.GetIds()[name], Project: name}
		}
		if bound.ScopeID == "" && !d.req.GetDryRun() {
			d.violations.Add(field, "there is no project %q", name)
		}
		if slices.Contains(wanted, bound) {
			d.violations.Add(field, "%s has a binding earlier in the file", bindingName(bound))
		}
		wanted = append(wanted, bound)
	}
	return wanted, nil
}

func (s *Server) commit(ctx context.Context, d *draft, wanted, stored []binding) error {
	for i := range wanted {
		s.check(d.req.GetStorageBindings()[i], d.next, fmt.Sprintf("%s[%d]", keyBindings, i), &d.violations, &wanted[i])
	}
	if err := d.violations.Err(); err != nil {
		return err
	}
	if d.req.GetStorageSettings() != nil {
		if err := d.putSettings(ctx); err != nil {
			return err
		}
	}
	for _, bound := range wanted {
		existed, same := slices.ContainsFunc(stored, func(b binding) bool { return b.ScopeID == bound.ScopeID }), slices.Contains(stored, bound)
		change := &configv1.Change{Kind: keyBindings, Name: bindingName(bound), Action: action(existed, same)}
		if d.changes = append(d.changes, change); bound.ScopeID == "" {
			change.Warnings = []string{"there is no such project yet"}
		} else if !same {
			if err := putBinding(ctx, d.tx, bound); err != nil {
				return err
			}
		}
	}
	if d.req.GetDryRun() {
		return sections.ErrDryRun
	}
	return nil
}

// sharedBindings are the organisation's and its projects'. Those of deleted projects are deleted here.
func (s *Server) sharedBindings(ctx context.Context) (live []binding, err error) {
	orgID := store.ScopeOf(ctx).OrgID
	rows, err := s.queries(ctx).ListSharedBindings(ctx, orgID)
	if len(rows) == 0 {
		return nil, err
	}
	check := &directoryv1.CheckProjectsRequest{OrgId: orgID}
	for _, row := range rows {
		if row.Scope == ofProject {
			check.Ids = append(check.Ids, row.ScopeID)
		}
	}
	checked, err := s.projects.CheckProjects(ctx, check)
	for _, row := range rows {
		if !slices.Contains(checked.GetDeletedIds(), row.ScopeID) {
			live = append(live, binding(row))
		} else if _, err := s.queries(ctx).DeleteBinding(ctx, db.DeleteBindingParams{OrgID: orgID, Scope: row.Scope, ScopeID: row.ScopeID}); err != nil {
			return nil, err
		}
	}
	return live, err
}

// GetConfig implements BindingService.
func (s *Server) GetConfig(ctx context.Context, _ *pb.GetConfigRequest) (*pb.GetConfigResponse, error) {
	org, err := s.settings(ctx)
	if err != nil {
		return nil, err
	}
	resp := &pb.GetConfigResponse{}
	if resp.StorageSettings, err = settingsMessage(ctx, org); err != nil {
		return nil, err
	}
	stored, err := s.sharedBindings(ctx)
	for _, bound := range stored {
		resp.StorageBindings = append(resp.StorageBindings, bindingMessage(bound))
	}
	return resp, err
}

// DeleteConfig implements BindingService.
func (s *Server) DeleteConfig(ctx context.Context, req *pb.DeleteConfigRequest) (*pb.DeleteConfigResponse, error) {
	if req.GetKind() != keyBindings {
		return nil, fault.Invalid("kind", "must be %s; %s are replaced by applying others", keyBindings, keySettings)
	}
	stored, err := s.sharedBindings(ctx)
	at := slices.IndexFunc(stored, func(bound binding) bool { return bindingName(bound) == req.GetName() })
	if err != nil || at < 0 {
		return nil, cmp.Or(err, errNoBinding)
	}
	return &pb.DeleteConfigResponse{}, s.unbind(ctx, stored[at])
}

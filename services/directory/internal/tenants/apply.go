package tenants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/sections"
	"github.com/ffai/ffai/libs/store"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

// applier applies every sound entry and collects the faults of the others. Any
// fault rolls its transaction back.
type applier struct {
	server     *Server
	tx         pgx.Tx
	user       *identity.Principal
	violations fault.Violations
	// seen maps each entry to the path that first named it.
	seen    map[string]string
	changes []*configv1.Change
	// instructs says that a new project has instructions, which cached prompts lack.
	instructs bool
}

// ApplyConfig implements DirectoryService.
func (s *Server) ApplyConfig(ctx context.Context, req *directoryv1.ApplyConfigRequest) (*directoryv1.ApplyConfigResponse, error) {
	a := &applier{server: s, user: identity.From(ctx), seen: map[string]string{}}
	err := s.DB.Tx(ctx, store.Scope{}, func(tx pgx.Tx) error {
		a.tx = tx
		if err := a.apply(ctx, req); err != nil || !req.GetDryRun() {
			return err
		}
		return sections.ErrDryRun
	})
	if sections.Failure(err) != nil {
		return nil, err
	}
	if err == nil && (a.instructs || slices.ContainsFunc(a.changes, outdatesCaches)) {
		fresh.Settle(ctx)
	}
	return &directoryv1.ApplyConfigResponse{Changes: a.changes}, nil
}

// outdatesCaches is true of a change to what existed, and of a new group, which its members' tokens name.
func outdatesCaches(c *configv1.Change) bool {
	return c.GetAction() == string(entry.Update) || (c.GetKind() == "groups" && c.GetAction() == string(entry.Create))
}

// apply goes kind by kind, and each may refer to those before it.
func (a *applier) apply(ctx context.Context, req *directoryv1.ApplyConfigRequest) error {
	// The caller's organisation is locked first, which puts the operator's applies in line.
	err := a.edit(ctx,
		func(e *roster.Edit) error { return e.CheckCaller(ctx) },
		func(e *roster.Edit) error { return a.roles(ctx, e, req.GetRoles()) },
		func(e *roster.Edit) error {
			changes, err := a.members(ctx, e, req.GetMembers(), "members")
			a.changes = append(a.changes, changes...)
			return err
		},
	)
	if err != nil {
		return err
	}
	// The caller's own may be among them, with members whom the rest names.
	if err := a.organizations(ctx, req.GetOrganizations()); err != nil {
		return err
	}
	err = a.edit(ctx,
		func(e *roster.Edit) error { return a.serviceAccounts(ctx, e, req.GetServiceAccounts()) },
		func(e *roster.Edit) error { return a.groups(ctx, e, req.GetGroups()) },
		func(e *roster.Edit) error { return a.projects(ctx, e, req.GetProjects()) },
		func(e *roster.Edit) error { return a.secrets(ctx, e, req.GetSecrets()) },
		func(e *roster.Edit) error { return a.providers(ctx, e, req.GetIdentityProviders()) },
	)
	return cmp.Or(err, a.violations.Err())
}

// edit changes the caller's organisation.
func (a *applier) edit(ctx context.Context, steps ...func(*roster.Edit) error) error {
	return a.server.EditIn(ctx, a.tx, a.user.OrgID, func(e *roster.Edit) error {
		for _, step := range steps {
			if err := step(e); err != nil {
				return err
			}
		}
		return nil
	})
}

// admit reports whether a name is sound and, among its kind, new to the request.
func (a *applier) admit(kind, name, path string, check func(string) error) bool {
	if !a.check(path, check(name)) {
		return false
	}
	if first, repeated := a.seen[kind+"/"+name]; repeated {
		a.violations.Add(path, "%q is already named by %s", name, first)
		return false
	}
	a.seen[kind+"/"+name] = path
	return true
}

func (a *applier) report(kind, name string, action entry.Action, warnings ...string) {
	a.changes = append(a.changes, &configv1.Change{Kind: kind, Name: name, Action: string(action), Warnings: warnings})
}

// check reports whether there is no fault to add.
func (a *applier) check(path string, refusal error) bool {
	if refusal != nil {
		a.violations.Add(path, "%v", refusal)
	}
	return refusal == nil
}

func checkDescription(violations *fault.Violations, path, description string) bool {
	if strings.Contains(description, "\x00") {
		violations.Add(path, "must not hold NUL")
		return false
	}
	return true
}

func (a *applier) secrets(ctx context.Context, e *roster.Edit, secrets []*directoryv1.Secret) error {
	for i, secret := range secrets {
		path := fmt.Sprintf("secrets[%d]", i)
		if !a.admit("secrets", secret.GetName(), path+".name", entry.CheckName) {
			continue
		}
		action, event, err := e.Shelf.Put(ctx, secret, &a.violations, path)
		if err != nil {
			return err
		}
		if event != nil {
			e.Record(event)
		}
		a.report("secrets", secret.GetName(), action)
	}
	return nil
}

func (a *applier) organizations(ctx context.Context, orgs []*directoryv1.Organization) error {
	if len(orgs) > 0 && !a.user.Can(identity.Operate) {
		a.violations.Forbid("organizations", "only the operator can configure organisations; list your own organisation's people under members")
		return nil
	}
	for i, org := range orgs {
		path := fmt.Sprintf("organizations[%d]", i)
		if a.admit("organizations", org.GetName(), path+".name", entry.CheckName) {
			if err := a.organization(ctx, org, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *applier) organization(ctx context.Context, org *directoryv1.Organization, path string) error {
	action := entry.Unchanged
	orgID, err := db.New(a.tx).FindOrganization(ctx, org.GetName())
	if errors.Is(err, pgx.ErrNoRows) {
		action = entry.Create
		orgID, err = a.server.CreateOrganization(ctx, a.tx, org.GetName())
	}
	if err != nil {
		return err
	}
	return a.server.EditIn(ctx, a.tx, orgID, func(e *roster.Edit) error {
		if hosts := a.hosts(org.GetAllowedHosts(), path+".allowedHosts"); !slices.Equal(hosts, e.Org.AllowedHosts) {
			e.Record(entry.Event("organization", entry.Update, org.GetName(), map[string]string{"allowed_hosts": strings.Join(hosts, ", ")}))
			if err := e.SetAllowedHosts(ctx, db.SetAllowedHostsParams{OrgID: orgID, AllowedHosts: hosts}); err != nil {
				return err
			}
		}
		changes, err := a.members(ctx, e, org.GetMembers(), path+".members")
		if action == entry.Unchanged && e.Changed() {
			action = entry.Update
		}
		var warnings []string
		for _, change := range changes {
			warnings = append(warnings, change.GetWarnings()...)
		}
		a.report("organizations", org.GetName(), action, warnings...)
		return err
	})
}

func (a *applier) hosts(given []string, path string) []string {
	hosts := []string{}
	for i, host := range given {
		if host, err := egress.ParseHost(host); err != nil {
			a.violations.Add(fmt.Sprintf("%s[%d]", path, i), "%v", err)
		} else {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

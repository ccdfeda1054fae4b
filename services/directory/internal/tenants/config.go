package tenants

import (
	"cmp"
	"context"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/text"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

// GetConfig implements DirectoryService.
func (s *Server) GetConfig(ctx context.Context, req *directoryv1.GetConfigRequest) (*directoryv1.GetConfigResponse, error) {
	user, resp := identity.From(ctx), new(directoryv1.GetConfigResponse)
	err := s.Edit(ctx, user.OrgID, func(e *roster.Edit) error {
		var errs [6]error
		var providers []roster.Provider
		withMembers := !req.GetWithoutMembers()
		if withMembers {
			resp.Members, errs[0] = listMembers(ctx, e.Queries, user.OrgID)
		}
		resp.ServiceAccounts, errs[1] = listServiceAccounts(ctx, e)
		resp.Groups, errs[2] = listGroups(ctx, e, withMembers)
		resp.Projects, errs[3] = listProjects(ctx, e, withMembers)
		resp.Secrets, errs[4] = e.Shelf.List(ctx)
		providers, errs[5] = s.Providers(ctx, e.Queries, user.OrgID, e.Org.Name)
		for _, provider := range providers {
			resp.IdentityProviders = append(resp.IdentityProviders, provider.IdentityProvider)
		}
		for _, name := range customRoles(e.Roles) {
			resp.Roles = append(resp.Roles, roleEntry(e.Roles[name]))
		}
		return cmp.Or(errs[:]...)
	})
	if err == nil && user.Can(identity.Operate) {
		resp.Organizations, err = s.listOrganizations(ctx, !req.GetWithoutMembers())
	}
	return resp, err
}

func listMembers(ctx context.Context, queries *db.Queries, orgID string) ([]*directoryv1.Member, error) {
	rows, err := queries.ListMemberRoles(ctx, orgID)
	var members []*directoryv1.Member
	for _, row := range rows {
		if !roster.IsService(row.Email) {
			members = append(members, &directoryv1.Member{Email: row.Email, Role: row.Role})
		}
	}
	return members, err
}

// listOrganizations leaves out the members of the caller's own, which the
// response lists already, so that the response can be applied as it is.
func (s *Server) listOrganizations(ctx context.Context, withMembers bool) (orgs []*directoryv1.Organization, err error) {
	ids, err := s.In("").ListOrganizationIDs(ctx)
	if err != nil {
		return nil, err
	}
	for _, orgID := range ids {
		row, err := s.In(orgID).GetOrganization(ctx, orgID)
		if err != nil {
			return nil, err
		}
		org := &directoryv1.Organization{Name: row.Name, AllowedHosts: row.AllowedHosts}
		if withMembers && orgID != identity.From(ctx).OrgID {
			if org.Members, err = listMembers(ctx, s.In(orgID), orgID); err != nil {
				return nil, err
			}
		}
		orgs = append(orgs, org)
	}
	return orgs, nil
}

// DeleteConfig implements DirectoryService.
func (s *Server) DeleteConfig(ctx context.Context, req *directoryv1.DeleteConfigRequest) (*directoryv1.DeleteConfigResponse, error) {
	name, resp := text.Storable(req.GetName()), new(directoryv1.DeleteConfigResponse)
	err := s.EditAsCaller(ctx, req.GetOrg(), func(e *roster.Edit) (err error) {
		switch req.GetKind() {
		case "members":
			resp.Owned, err = removeMember(ctx, e, name)
			return err
		case "serviceAccounts":
			resp.Owned, err = removeMember(ctx, e, name+roster.ServiceSuffix)
			return err
		case "roles":
			return s.removeRole(ctx, e, name)
		case "groups":
			return removeGroup(ctx, e, name)
		case "projects":
			return removeProject(ctx, e, name)
		case "identityProviders":
			return removeProvider(ctx, e, name)
		case "secrets":
			event, err := e.Shelf.Delete(ctx, name)
			e.Record(event)
			return err
		}
		return fault.Invalid("kind", "cannot be deleted")
	})
	if err != nil {
		return nil, err
	}
	fresh.Settle(ctx)
	return resp, nil
}

func removeMember(ctx context.Context, e *roster.Edit, email string) ([]*directoryv1.Owned, error) {
	member, err := managed(ctx, e, email)
	if err != nil {
		return nil, err
	}
	if err := e.Remove(ctx, member); err != nil {
		return nil, err
	}
	return listOwned(ctx, e.Queries, member.OrgID, member.Email)
}

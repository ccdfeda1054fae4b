package tenants

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

func checkActive(member roster.Member) error {
	if !member.Active {
		return status.Errorf(codes.FailedPrecondition, "%s has been deactivated through SCIM", member.Email)
	}
	return nil
}

// managed finds a member whom the caller may change.
func managed(ctx context.Context, e *roster.Edit, email string) (roster.Member, error) {
	member, err := e.Find(ctx, roster.NormalEmail(email))
	if err != nil {
		return member, err
	}
	if err := e.Roles.CheckAuthority(identity.From(ctx), member); err != nil {
		return member, status.Error(codes.PermissionDenied, err.Error())
	}
	return member, nil
}

// ListMembers implements MemberService.
func (s *Server) ListMembers(ctx context.Context, req *directoryv1.ListMembersRequest) (*directoryv1.ListMembersResponse, error) {
	const pageSize = 100
	user, resp := identity.From(ctx), new(directoryv1.ListMembersResponse)
	queries := s.In(user.OrgID)
	roles, err := roster.LoadRoles(ctx, queries, user.OrgID)
	if err != nil {
		return nil, err
	}
	manageable := func(m roster.Member) bool {
		return m.Email != roster.OperatorEmail && roles.CheckAuthority(user, m) == nil
	}
	if req.GetNamesOnly() {
		rows, err := queries.ListMemberRoles(ctx, user.OrgID)
		for _, m := range rows {
			if m.Active && !roster.IsService(m.Email) {
				resp.Members = append(resp.Members, &directoryv1.MemberDetails{Email: m.Email, Manageable: manageable(roster.Member{Email: m.Email, Role: m.Role, AssignedRole: m.AssignedRole})})
			}
		}
		return resp, err
	}
	rows, err := queries.ListMemberDetails(ctx, db.ListMemberDetailsParams{
		OrgID: user.OrgID, After: text.Storable(req.GetPageToken()), Query: text.Storable(strings.TrimSpace(req.GetQuery())), Most: pageSize + 1,
	})
	if err != nil {
		return nil, err
	}
	if len(rows) > pageSize {
		rows, resp.NextPageToken = rows[:pageSize], rows[pageSize-1].DirectoryMember.Email
	}
	for _, row := range rows {
		m := row.DirectoryMember
		resp.Members = append(resp.Members, &directoryv1.MemberDetails{
			UserId: m.UserID, Email: m.Email, DisplayName: m.DisplayName, Role: m.Role, State: state(row), Groups: row.Groups,
			RoleFromProvider: m.Role != m.AssignedRole, HasPassword: row.HasPassword, Manageable: manageable(m),
			InvitationExpireTime: optionalTime(row.InvitedUntil), LastSignInTime: optionalTime(m.SignedInAt),
		})
	}
	resp.FormerOwners, err = queries.FormerOwners(ctx, user.OrgID)
	return resp, err
}

func state(row db.ListMemberDetailsRow) string {
	switch {
	case !row.DirectoryMember.Active:
		return "deactivated"
	case row.InvitedUntil.Valid && !row.DirectoryMember.SignedInAt.Valid:
		return "invited"
	}
	return "active"
}

// ListRoles implements MemberService.
func (s *Server) ListRoles(ctx context.Context, _ *directoryv1.ListRolesRequest) (*directoryv1.ListRolesResponse, error) {
	user, resp := identity.From(ctx), &directoryv1.ListRolesResponse{Permissions: roster.Grantable}
	roles, err := roster.LoadRoles(ctx, s.In(user.OrgID), user.OrgID)
	for _, name := range append([]string{roster.RoleMember, roster.RoleAdmin, roster.RoleAuditor}, customRoles(roles)...) {
		resp.Roles = append(resp.Roles, &directoryv1.RoleDetails{
			Role: roleEntry(roles[name]), BuiltIn: isBuiltIn(name), Grantable: roster.CheckGrant(user, roles[name]) == nil,
		})
	}
	return resp, err
}

func customRoles(roles roster.Roles) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(roles)), isBuiltIn)
}

// CreateInvitation implements MemberService.
func (s *Server) CreateInvitation(ctx context.Context, req *directoryv1.CreateInvitationRequest) (*directoryv1.CreateInvitationResponse, error) {
	resp := new(directoryv1.CreateInvitationResponse)
	return resp, s.EditAsCaller(ctx, req.GetOrg(), func(e *roster.Edit) error {
		member, err := invitee(ctx, e, roster.NormalEmail(req.GetEmail()), req.GetRole())
		if err != nil {
			return err
		}
		if _, err := e.DeleteInvitation(ctx, db.DeleteInvitationParams{OrgID: member.OrgID, UserID: member.UserID}); err != nil {
			return err
		}
		e.Record(entry.Event("invitation", entry.Create, member.Email, map[string]string{"role": member.Role}))
		resp.Url, resp.ExpireTime, err = e.AddCode(ctx, roster.Invitation, member, "")
		return err
	})
}

// invitee adds or changes the member whom the caller invites.
func invitee(ctx context.Context, e *roster.Edit, email, role string) (roster.Member, error) {
	if err := roster.CheckPerson(email); err != nil {
		return roster.Member{}, fault.Invalid("email", "%v", err)
	}
	old, err := e.FindOrNew(ctx, email)
	if err != nil {
		return old, err
	}
	user, next := identity.From(ctx), roster.Assigned(old, cmp.Or(role, old.Role, roster.RoleMember))
	if err := e.Roles.CheckExists(next.Role); err != nil {
		return old, fault.Invalid("role", "%v", err)
	}
	if err := cmp.Or(e.Roles.CheckAuthority(user, old), e.Roles.CheckAuthority(user, next)); err != nil {
		return old, status.Error(codes.PermissionDenied, err.Error())
	}
	if err := checkActive(old); err != nil {
		return old, err
	}
	_, err = e.Save(ctx, old, next)
	return next, err
}

// RevokeInvitation implements MemberService.
func (s *Server) RevokeInvitation(ctx context.Context, req *directoryv1.RevokeInvitationRequest) (*directoryv1.RevokeInvitationResponse, error) {
	return &directoryv1.RevokeInvitationResponse{}, s.EditAsCaller(ctx, "", func(e *roster.Edit) error {
		member, err := managed(ctx, e, req.GetEmail())
		if err != nil {
			return err
		}
		deleted, err := e.DeleteInvitation(ctx, db.DeleteInvitationParams{OrgID: member.OrgID, UserID: member.UserID})
		if err == nil && deleted == 0 {
			return status.Errorf(codes.NotFound, "%s has no open invitation", member.Email)
		}
		e.Record(&auditv1.Event{Type: "invitation.revoked", Subject: member.Email})
		return err
	})
}

func listOwned(ctx context.Context, queries *db.Queries, orgID, email string) ([]*directoryv1.Owned, error) {
	rows, err := queries.ListOwned(ctx, db.ListOwnedParams{OrgID: orgID, Owner: email})
	owned := make([]*directoryv1.Owned, len(rows))
	for i, row := range rows {
		owned[i] = &directoryv1.Owned{Kind: row.Kind, Name: row.Name}
	}
	return owned, err
}

// ListOwned implements MemberService.
func (s *Server) ListOwned(ctx context.Context, req *directoryv1.ListOwnedRequest) (*directoryv1.ListOwnedResponse, error) {
	orgID := identity.From(ctx).OrgID
	owned, err := listOwned(ctx, s.In(orgID), orgID, roster.NormalEmail(req.GetEmail()))
	return &directoryv1.ListOwnedResponse{Owned: owned}, err
}

// TransferOwnership implements MemberService.
func (s *Server) TransferOwnership(ctx context.Context, req *directoryv1.TransferOwnershipRequest) (*directoryv1.TransferOwnershipResponse, error) {
	from, resp := roster.NormalEmail(req.GetEmail()), new(directoryv1.TransferOwnershipResponse)
	return resp, s.EditAsCaller(ctx, "", func(e *roster.Edit) error {
		to, err := e.Find(ctx, roster.NormalEmail(req.GetTo()))
		if err != nil {
			return err
		}
		if err := checkActive(to); err != nil {
			return err
		}
		if resp.Owned, err = listOwned(ctx, e.Queries, to.OrgID, from); err != nil {
			return err
		}
		for _, owned := range resp.GetOwned() {
			e.Record(&auditv1.Event{Type: "ownership.transferred", Subject: owned.GetName(), Attributes: map[string]string{"kind": owned.GetKind(), "from": from, "to": to.Email}})
		}
		e.Outdate()
		return e.ChangeOwner(ctx, db.ChangeOwnerParams{OrgID: to.OrgID, Previous: from, Next: to.Email})
	})
}

package signon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/oidc"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

func refuse(format string, args ...any) error {
	return status.Errorf(codes.PermissionDenied, format, args...)
}

// admission decides on one person whom a provider vouches for.
type admission struct {
	*roster.Edit
	provider roster.Provider
	person   oidc.Person
	// linked says that the person has signed in with this issuer before.
	linked bool
}

func (s *Server) admit(ctx context.Context, p roster.Provider, person oidc.Person) (session *directoryv1.Session, err error) {
	method := "provider " + p.GetName()
	err = s.Edit(ctx, p.OrgID, func(e *roster.Edit) error {
		a := &admission{Edit: e, provider: p, person: person}
		member, err := a.update(ctx)
		if err == nil && member.Role != "" {
			session, err = begin(ctx, e, member, browser(method, providerLife))
		}
		return err
	})
	// Outside the transaction, which may have removed them.
	if err == nil && session == nil {
		err = refuse("you have no role in this organisation: ask an admin")
		if person.Overage {
			err = refuse("you are in too many groups for the identity provider to list: ask an admin to use app roles or SCIM")
		}
	}
	if status.Code(err) == codes.PermissionDenied {
		s.recordRefusal(ctx, p.OrgID, cmp.Or(person.Email, person.Subject), method, status.Convert(err).Message())
	}
	return session, err
}

// update makes the member what the provider says. They come back with no role if it admits them to none.
func (a *admission) update(ctx context.Context) (roster.Member, error) {
	old, err := a.find(ctx)
	if err != nil {
		return old, err
	}
	next := old
	next.DisplayName = cmp.Or(a.person.Name, old.DisplayName)
	if next.Role, err = a.role(ctx, old); err != nil {
		return old, err
	}
	audits := func(role string) bool { return roster.Audits(a.Roles[role]) }
	switch a.Actor = old; {
	case !old.Active:
		return old, refuse("your account has been deactivated")
	case !a.provider.ByOperator && slices.ContainsFunc([]string{old.Role, old.AssignedRole, next.Role}, audits):
		return old, refuse("an auditor can sign in only with an identity provider that the operator configured, or by invitation")
	case next.Role == "" && a.linked:
		// Not otherwise: their role may have come from another provider.
		return next, a.Remove(ctx, old)
	case next.Role == "":
		return next, nil
	}
	if _, err := a.Save(ctx, old, next); err != nil {
		return old, err
	}
	return next, a.link(ctx, next)
}

// find goes by email only the first time.
func (a *admission) find(ctx context.Context) (roster.Member, error) {
	member, err := a.FindIdentity(ctx, db.FindIdentityParams{OrgID: a.Org.OrgID, Issuer: a.provider.GetIssuer(), Subject: a.person.Subject})
	if a.linked = err == nil; errors.Is(err, pgx.ErrNoRows) {
		member, err = a.findByEmail(ctx)
	}
	inDomain := func(domain string) bool { return strings.HasSuffix(member.Email, "@"+strings.ToLower(domain)) }
	if domains := a.provider.GetDomains(); err == nil && len(domains) > 0 && !slices.ContainsFunc(domains, inDomain) {
		return member, refuse("%s is not in a domain that this organisation admits", member.Email)
	}
	return member, err
}

func (a *admission) findByEmail(ctx context.Context) (roster.Member, error) {
	if a.person.Email == "" {
		return roster.Member{}, refuse("the identity provider gave no verified email for you")
	}
	if err := roster.CheckPerson(a.person.Email); err != nil {
		return roster.Member{}, refuse("the email that the identity provider gave for you %v", err)
	}
	member, err := a.FindOrNew(ctx, a.person.Email)
	if err != nil {
		return member, err
	}
	if member.Role == "" {
		return a.Returning(ctx, member, a.provider.GetIssuer(), a.person.Subject)
	}
	taken, err := a.HasIdentity(ctx, db.HasIdentityParams{OrgID: member.OrgID, UserID: member.UserID, Issuer: a.provider.GetIssuer()})
	if taken {
		return member, refuse("%s belongs to another account of this identity provider: ask an admin", member.Email)
	}
	return member, err
}

func (a *admission) role(ctx context.Context, member roster.Member) (string, error) {
	var listed []string
	if a.person.Overage {
		groups, err := a.ListedGroupsOf(ctx, db.ListedGroupsOfParams{OrgID: member.OrgID, UserID: member.UserID})
		if err != nil {
			return "", err
		}
		for _, group := range groups {
			listed = append(listed, group.Name, group.ExternalID)
		}
	}
	for _, mapping := range a.provider.GetRoleMappings() {
		// Admins write the lists, so no list makes an auditor.
		if slices.Contains(a.person.Groups, mapping.GetGroup()) || (slices.Contains(listed, mapping.GetGroup()) && !roster.Audits(a.Roles[mapping.GetRole()])) {
			return mapping.GetRole(), nil
		}
	}
	return cmp.Or(member.AssignedRole, a.provider.GetDefaultRole()), nil
}

// link ties the member to the person's subject, and to the groups that they are in now.
func (a *admission) link(ctx context.Context, member roster.Member) error {
	if !a.linked {
		a.Record(&auditv1.Event{Type: "identity.linked", Subject: member.Email, Attributes: map[string]string{"issuer": a.provider.GetIssuer(), "subject": a.person.Subject}})
	}
	if err := a.LinkIdentity(ctx, db.LinkIdentityParams{OrgID: member.OrgID, UserID: member.UserID, Issuer: a.provider.GetIssuer(), Subject: a.person.Subject}); err != nil {
		return err
	}
	if err := a.DropClaimedGroups(ctx, db.DropClaimedGroupsParams{OrgID: member.OrgID, UserID: member.UserID}); err != nil {
		return err
	}
	return a.ClaimGroups(ctx, db.ClaimGroupsParams{OrgID: member.OrgID, UserID: member.UserID, Claims: a.person.Groups})
}

package roster

import (
	"context"
	"errors"
	"net/mail"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/text"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
)

const (
	// OperatorEmail is the member whom the operator's key belongs to.
	OperatorEmail = "operator@localhost"
	// ServiceSuffix makes an email of a service account's name.
	ServiceSuffix = "@service.invalid"

	maxEmailBytes = 254
)

// ErrOperatorStays refuses to demote or remove the operator.
var ErrOperatorStays = errors.New(OperatorEmail + " is always an admin of the organisation " + identity.DefaultOrg)

// Member is a person or a service account in one organisation. One with no role is not stored yet.
type Member = db.DirectoryMember

// NormalEmail is an email as it is stored.
func NormalEmail(email string) string {
	return text.Storable(strings.ToLower(strings.TrimSpace(email)))
}

// CheckEmail refuses what cannot be a new member's email.
func CheckEmail(email string) error {
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email || len(email) > maxEmailBytes {
		return errors.New("must be a plain email address, such as a@example.com")
	}
	if IsService(email) {
		return errors.New("is a service account's address")
	}
	return entry.CheckText(email)
}

// CheckPerson also refuses the operator, who signs in only from the operator's key.
func CheckPerson(email string) error {
	if email == OperatorEmail {
		return errors.New("is the operator's address")
	}
	return CheckEmail(email)
}

// IsService reports whether an email is a service account's.
func IsService(email string) bool {
	return strings.HasSuffix(email, ServiceSuffix)
}

// UserID is the same for an address's first holder in every organisation, with no table that tenants share.
func UserID(email string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("mailto:"+email)).String()
}

// IsOperator reports whether an email is the operator's own membership.
func (e *Edit) IsOperator(email string) bool {
	return email == OperatorEmail && e.Org.Name == identity.DefaultOrg
}

// Find returns a member, or NOT_FOUND.
func (e *Edit) Find(ctx context.Context, email string) (Member, error) {
	member, err := e.FindMember(ctx, db.FindMemberParams{OrgID: e.Org.OrgID, Email: email})
	return member, OrMissing(err, codes.NotFound, "%q is not a member of the organisation %q", email, e.Org.Name)
}

// FindOrNew returns a member as they are, with no role and an id that nobody has had if they are new.
func (e *Edit) FindOrNew(ctx context.Context, email string) (Member, error) {
	member, err := e.Find(ctx, email)
	if status.Code(err) != codes.NotFound {
		return member, err
	}
	member = Member{OrgID: e.Org.OrgID, Email: email, Active: true}
	member.UserID, _, err = e.userIDs(ctx, email)
	return member, err
}

// Assigned is a member with the role that an admin names. Naming the one that they have changes nothing.
func Assigned(member Member, role string) Member {
	if member.Role != role {
		member.Role, member.AssignedRole = role, role
	}
	return member
}

// Save stores a change to a member, and ends the credentials that it must not carry over.
func (e *Edit) Save(ctx context.Context, old, next Member) (*configv1.Change, error) {
	change := &configv1.Change{Kind: "members", Name: next.Email, Action: string(entry.Unchanged)}
	if old == next {
		return change, nil
	}
	var err error
	if old.Role == "" || old.Email != next.Email {
		if err := e.checkNotBeingErased(ctx, next); err != nil {
			return nil, err
		}
		if change.Warnings, err = e.claimAddress(ctx, next); err != nil {
			return nil, err
		}
	}
	action, attributes := entry.Create, map[string]string{"role": next.Role}
	if old.Role != "" {
		action, attributes["previous_role"] = entry.Update, old.Role
		e.outdates = e.outdates || old.Role != next.Role || old.Email != next.Email
	}
	if old.Active != next.Active {
		attributes["active"] = strconv.FormatBool(next.Active)
	}
	if old.Email != next.Email {
		attributes["previous_email"] = old.Email
		if err := e.ChangeOwner(ctx, db.ChangeOwnerParams{OrgID: old.OrgID, Previous: old.Email, Next: next.Email}); err != nil {
			return nil, err
		}
	}
	change.Action = string(action)
	e.Record(entry.Event("member", action, next.Email, attributes))
	switch {
	case action == entry.Create:
	case Audits(e.Roles[next.Role]) && !Audits(e.Roles[old.Role]):
		change.Warnings, err = append(change.Warnings, BecomesAuditor(next)), e.EndCredentials(ctx, old)
	case old.Active && !next.Active:
		err = e.endAccess(ctx, old)
	}
	if err != nil {
		return nil, err
	}
	return change, e.PutMember(ctx, db.PutMemberParams(next))
}

// BecomesAuditor warns of EndCredentials.
func BecomesAuditor(member Member) string {
	return member.Email + " becomes an auditor, which ends their API keys and password: make a new key, or invite them"
}

// Remove deletes a member and all their ways in. What they own stays in their name.
func (e *Edit) Remove(ctx context.Context, member Member) error {
	if e.IsOperator(member.Email) {
		return status.Error(codes.FailedPrecondition, ErrOperatorStays.Error())
	}
	if err := e.endAccess(ctx, member); err != nil {
		return err
	}
	if err := e.KeepFormerMember(ctx, db.KeepFormerMemberParams{OrgID: member.OrgID, UserID: member.UserID, Email: member.Email}); err != nil {
		return err
	}
	e.Record(entry.Event("member", entry.Delete, member.Email, map[string]string{"role": member.Role}))
	return e.DeleteMember(ctx, db.DeleteMemberParams{OrgID: member.OrgID, UserID: member.UserID})
}

package roster

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
)

// userIDs goes through the ids that an address gives its holders in turn. It
// returns the first that nobody has had, and the last that was erased, if any.
func (e *Edit) userIDs(ctx context.Context, email string) (unused, erased string, err error) {
	for id, n := UserID(email), 1; ; id, n = UserID(fmt.Sprint(email, " ", n)), n+1 {
		use, err := e.UseOfUserID(ctx, db.UseOfUserIDParams{OrgID: e.Org.OrgID, UserID: id})
		if err != nil || !use.Held && !use.Ended {
			return id, erased, err
		}
		if !use.Held {
			erased = id
		}
	}
}

// FindPresentOrFormer returns a member, with no role if they have been removed or erased.
func (e *Edit) FindPresentOrFormer(ctx context.Context, email string) (Member, error) {
	member, err := e.Find(ctx, email)
	if status.Code(err) != codes.NotFound {
		return member, err
	}
	member = Member{OrgID: e.Org.OrgID, Email: email}
	if member.UserID, err = e.FindFormerMember(ctx, db.FindFormerMemberParams{OrgID: member.OrgID, Email: email}); errors.Is(err, pgx.ErrNoRows) {
		_, member.UserID, err = e.userIDs(ctx, email)
	}
	if err == nil && member.UserID == "" {
		err = status.Errorf(codes.NotFound, "%q is not a present or removed member of the organisation %q", email, e.Org.Name)
	}
	return member, err
}

// Returning gives a new member the account that they had, if they signed in as
// this subject before. Nothing that an admin or SCIM can say proves as much.
func (e *Edit) Returning(ctx context.Context, member Member, issuer, subject string) (Member, error) {
	id, err := e.FindFormerIdentity(ctx, db.FindFormerIdentityParams{OrgID: member.OrgID, Issuer: issuer, Subject: subject})
	if errors.Is(err, pgx.ErrNoRows) {
		return member, nil
	}
	member.UserID = id
	return member, err
}

// claimAddress leaves a member who comes to an address with what is theirs, and nothing of its last holder's.
func (e *Edit) claimAddress(ctx context.Context, member Member) (warnings []string, err error) {
	holder, err := e.FindFormerMember(ctx, db.FindFormerMemberParams{OrgID: member.OrgID, Email: member.Email})
	if err == nil && holder != member.UserID {
		var address string
		address, err = e.setAside(ctx, holder, member.Email)
		warnings = []string{member.Email + " gets nothing of the removed member who had this email, whose data is now under " + address}
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	previous, err := e.TakeFormerMember(ctx, db.TakeFormerMemberParams{OrgID: member.OrgID, UserID: member.UserID})
	if errors.Is(err, pgx.ErrNoRows) {
		return warnings, nil
	} else if err != nil {
		return nil, err
	}
	e.Record(&auditv1.Event{Type: "member.returned", Subject: member.Email, Attributes: map[string]string{"user": member.UserID}})
	return warnings, e.ChangeOwner(ctx, db.ChangeOwnerParams{OrgID: member.OrgID, Previous: previous, Next: member.Email})
}

// setAside moves a removed member, and what they own, to an address by which they can still be exported and erased.
func (e *Edit) setAside(ctx context.Context, userID, email string) (address string, err error) {
	for n, taken := 1, true; taken; n++ {
		address = fmt.Sprintf("%s.removed-%d.invalid", email, n)
		if taken, err = e.IsAddressTaken(ctx, db.IsAddressTakenParams{OrgID: e.Org.OrgID, Email: address}); err != nil {
			return "", err
		}
	}
	if err := e.RenameFormerMember(ctx, db.RenameFormerMemberParams{OrgID: e.Org.OrgID, UserID: userID, Email: address}); err != nil {
		return "", err
	}
	e.Record(&auditv1.Event{Type: "member.set_aside", Subject: email, Attributes: map[string]string{"user": userID, "address": address}})
	return address, e.ChangeOwner(ctx, db.ChangeOwnerParams{OrgID: e.Org.OrgID, Previous: email, Next: address})
}

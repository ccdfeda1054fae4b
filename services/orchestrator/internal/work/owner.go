package work

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
)

// Owner is the user for whom stored work runs. It is never a token.
type Owner struct {
	OrgID, UserID, Email string
	// Ceiling is the most that the work may do, whatever rights the user gains meanwhile.
	Ceiling []string
	// Tenure ties the work to this spell of the user's membership.
	Tenure int32
	// KeyID, if set, is the API key whose revocation ends the work.
	KeyID string
}

// OwnerOf is the request's verified user. Work that was handed over outlives a sign-in, but not an API key.
func OwnerOf(ctx context.Context) Owner {
	user := identity.From(ctx)
	ceiling := slices.DeleteFunc(slices.Clone(user.Permissions), func(p string) bool { return p == identity.Operate })
	owner := Owner{OrgID: user.OrgID, UserID: user.UserID, Email: user.Email, Ceiling: ceiling, Tenure: user.Tenure}
	if !user.SignedIn {
		owner.KeyID = user.KeyID
	}
	return owner
}

// Continuing is the owner of a sequel to work that had some ceiling. What a group chat began stays limited to
// what the group may hear, wherever it is taken up, since the group's next message goes on from it.
func (o Owner) Continuing(ceiling []string) Owner {
	if slices.Contains(ceiling, identity.Overheard) && !slices.Contains(o.Ceiling, identity.Overheard) {
		o.Ceiling = append(slices.Clone(o.Ceiling), identity.Overheard)
	}
	return o
}

// Scope reaches the owner's rows.
func (o Owner) Scope() store.Scope { return store.Scope{OrgID: o.OrgID, UserID: o.UserID} }

// ActAs returns a context whose calls are made with the owner's current rights, for at least two minutes.
// It fails with PermissionDenied once their access has ended. The context's principal only names them: it holds no permission.
func (c *Core) ActAs(ctx context.Context, o Owner) (context.Context, error) {
	minted, err := directoryv1.NewDirectoryServiceClient(c.Services["directory"]).MintToken(ctx,
		&directoryv1.MintTokenRequest{OrgId: o.OrgID, UserId: o.UserID, Ceiling: o.Ceiling, KeyId: o.KeyID})
	if err != nil {
		return nil, err
	}
	if minted.GetTenure() != o.Tenure {
		return nil, status.Error(codes.PermissionDenied, "the user's access was ended after this work was set up")
	}
	named := &identity.Principal{OrgID: o.OrgID, UserID: o.UserID, Email: o.Email, Tenure: o.Tenure, KeyID: o.KeyID}
	return identity.WithCaller(ctx, identity.Caller{Principal: named, Token: minted.GetToken()}), nil
}

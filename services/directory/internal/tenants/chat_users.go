package tenants

import (
	"context"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"

	"github.com/ffai/ffai/libs/identity"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

// ChatUsers implements ChatUserService.
type ChatUsers struct {
	directoryv1.UnimplementedChatUserServiceServer
	Tenants *Server
}

// FindChatUser implements ChatUserService.
func (c ChatUsers) FindChatUser(ctx context.Context, req *directoryv1.FindChatUserRequest) (*directoryv1.FindChatUserResponse, error) {
	queries := c.Tenants.In(req.GetOrgId())
	found, err := queries.FindChatUser(ctx, db.FindChatUserParams{
		OrgID: req.GetOrgId(), UserID: req.GetUserId(), TenantID: strings.ToLower(req.GetTenantId()), ObjectID: strings.ToLower(req.GetObjectId()),
		Email: roster.NormalEmail(req.GetEmail()),
	})
	hasObjectID := uuid.Validate(found.ObjectID) == nil
	if hasObjectID && req.GetEmail() != "" {
		// The address may have passed to another person.
		err = pgx.ErrNoRows
	}
	var rights db.GetRightsRow
	if err == nil {
		rights, err = queries.GetRights(ctx, db.GetRightsParams{OrgID: req.GetOrgId(), UserID: found.UserID})
	}
	user := principal(req.GetOrgId(), found.UserID, "", rights)
	if req.GetEmail() != "" && user.Can(identity.AuditContent) {
		// An admin chooses the tenant that vouches for an address.
		err = pgx.ErrNoRows
	}
	if err != nil {
		return nil, roster.OrMissing(err, codes.NotFound, "no active member is known by that id")
	}
	resp := &directoryv1.FindChatUserResponse{UserId: user.UserID, Email: user.Email, Permissions: user.Permissions, Tenure: user.Tenure}
	if hasObjectID {
		resp.ObjectId = found.ObjectID
	}
	return resp, nil
}

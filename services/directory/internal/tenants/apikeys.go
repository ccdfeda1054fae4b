package tenants

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

const maxKeysPerMember = 1000

// CreateApiKey implements DirectoryService.
func (s *Server) CreateApiKey(ctx context.Context, req *directoryv1.CreateApiKeyRequest) (*directoryv1.CreateApiKeyResponse, error) {
	if err := entry.CheckText(req.GetName()); err != nil {
		return nil, fault.Invalid("name", "%v", err)
	}
	caller, resp := identity.From(ctx).Email, &directoryv1.CreateApiKeyResponse{Key: roster.NewAPIKey()}
	return resp, s.EditAsCaller(ctx, req.GetOrg(), func(e *roster.Edit) error {
		holder, err := nextKeyHolder(ctx, e, roster.NormalEmail(cmp.Or(req.GetUser(), caller)))
		if err != nil {
			return err
		}
		resp.Id, err = e.AddKey(ctx, holder, resp.GetKey(), db.CreateKeyParams{Name: req.GetName(), Kind: roster.KindKey, Creator: caller, McpOnly: req.GetMcpOnly()})
		return err
	})
}

// nextKeyHolder returns a member for whom the caller may make another key.
func nextKeyHolder(ctx context.Context, e *roster.Edit, email string) (roster.Member, error) {
	user := identity.From(ctx)
	holder, err := e.Find(ctx, email)
	if err != nil && (status.Code(err) != codes.NotFound || user.Can(identity.ConfigManage) || email == user.Email) {
		return holder, err
	}
	// A member gets the same refusal whether or not the other exists.
	if err := e.Roles.CheckKeyAuthority(user, holder); err != nil {
		return holder, status.Error(codes.PermissionDenied, err.Error())
	}
	if err := checkActive(holder); err != nil {
		return holder, err
	}
	count, err := e.CountKeys(ctx, db.CountKeysParams{OrgID: holder.OrgID, UserID: holder.UserID})
	if count >= maxKeysPerMember {
		return holder, status.Errorf(codes.FailedPrecondition, "%s already has %d API keys: revoke one first", email, count)
	}
	return holder, err
}

// ListApiKeys implements DirectoryService.
func (s *Server) ListApiKeys(ctx context.Context, req *directoryv1.ListApiKeysRequest) (*directoryv1.ListApiKeysResponse, error) {
	pageSize := cmp.Or(req.GetPageSize(), 200)
	orgID, err := s.OrgNamed(ctx, req.GetOrg())
	if err != nil {
		return nil, err
	}
	roles, err := roster.LoadRoles(ctx, s.In(orgID), orgID)
	if err != nil {
		return nil, err
	}
	user := identity.From(ctx)
	params := db.ListKeysParams{
		OrgID: orgID, UserID: user.UserID, Everyone: user.Can(identity.ConfigManage) && !req.GetMine(), Most: pageSize + 1,
		Query: text.Storable(strings.TrimSpace(req.GetQuery())), Creator: text.Storable(roster.NormalEmail(req.GetCreator())),
		BeforeTime: time.Now().AddDate(1, 0, 0), BeforeID: uuid.Nil.String(),
	}
	if token := req.GetPageToken(); token != "" {
		moment, id, _ := strings.Cut(token, "_")
		if params.BeforeTime, err = time.Parse(time.RFC3339Nano, moment); err != nil || len(id) != len(params.BeforeID) || uuid.Validate(id) != nil {
			return nil, fault.Invalid("pageToken", "is not the nextPageToken of an earlier answer")
		}
		params.BeforeID = id
	}
	var rows []db.ListKeysRow
	err = s.DB.Planned(ctx, store.Scope{OrgID: orgID}, func(tx pgx.Tx) (err error) {
		rows, err = db.New(tx).ListKeys(ctx, params)
		return err
	})
	resp := new(directoryv1.ListApiKeysResponse)
	if len(rows) > int(pageSize) {
		last := rows[pageSize-1]
		rows, resp.NextPageToken = rows[:pageSize], last.CreatedAt.UTC().Format(time.RFC3339Nano)+"_"+last.ID
	}
	for _, row := range rows {
		if roles.CheckKeyAuthority(user, roster.Member{UserID: row.UserID, Email: row.Email, Role: row.Role, AssignedRole: row.AssignedRole}) == nil {
			resp.Keys = append(resp.Keys, &directoryv1.ApiKey{
				Id: row.ID, User: row.Email, Name: row.Name, Kind: row.Kind, McpOnly: row.McpOnly, Creator: row.Creator, Current: row.ID == user.KeyID,
				CreateTime: timestamppb.New(row.CreatedAt), ExpireTime: optionalTime(row.ExpiresAt),
			})
		}
	}
	return resp, err
}

func optionalTime(t pgtype.Timestamptz) *timestamppb.Timestamp {
	if !t.Valid {
		return nil
	}
	return timestamppb.New(t.Time)
}

// RevokeApiKey implements DirectoryService.
func (s *Server) RevokeApiKey(ctx context.Context, req *directoryv1.RevokeApiKeyRequest) (*directoryv1.RevokeApiKeyResponse, error) {
	return &directoryv1.RevokeApiKeyResponse{}, s.EditAsCaller(ctx, req.GetOrg(), func(e *roster.Edit) error {
		key, err := e.GetKey(ctx, db.GetKeyParams{OrgID: e.Org.OrgID, ID: req.GetId()})
		if err != nil {
			return roster.OrMissing(err, codes.NotFound, "there is no such API key")
		}
		if err := e.Roles.CheckKeyAuthority(identity.From(ctx), key.DirectoryMember); err != nil {
			return status.Error(codes.PermissionDenied, err.Error())
		}
		if key.Operator && key.Kind == roster.KindKey {
			// The next start would bring it back.
			return status.Error(codes.FailedPrecondition, "the operator's key ends when FFAI is started with another one")
		}
		return e.EndKey(ctx, key.DirectoryMember, req.GetId())
	})
}

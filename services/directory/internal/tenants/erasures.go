package tenants

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/personal"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

// accessEnds is how long after a removal some replica may still serve the person.
const accessEnds = 5 * time.Second

// Erasures implements ErasureService.
type Erasures struct {
	pb.UnimplementedErasureServiceServer
	Tenants *Server
}

func erasureOf(row db.DirectoryErasure) *pb.Erasure {
	return &pb.Erasure{
		Id: row.ID, Email: row.Email, Alias: personal.Alias(row.ID), Done: row.Done,
		StartTime: timestamppb.New(row.StartedAt), FinishTime: optionalTime(row.FinishedAt),
	}
}

// EraseMember implements ErasureService.
func (s Erasures) EraseMember(ctx context.Context, req *pb.EraseMemberRequest) (*pb.EraseMemberResponse, error) {
	if strings.TrimSpace(req.GetReason()) == "" {
		return nil, fault.Invalid("reason", "is required")
	}
	var row db.DirectoryErasure
	err := s.Tenants.EditAsCaller(ctx, "", func(e *roster.Edit) error {
		member, err := e.FindPresentOrFormer(ctx, roster.NormalEmail(req.GetEmail()))
		if err != nil {
			return err
		}
		row, err = e.UnfinishedErasure(ctx, db.UnfinishedErasureParams{OrgID: member.OrgID, Email: member.Email, UserID: member.UserID})
		if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		if err := removeForErasure(ctx, e, member); err != nil {
			return err
		}
		row, err = e.StartErasure(ctx, db.StartErasureParams{OrgID: member.OrgID, ID: uuid.NewString(), UserID: member.UserID, Email: member.Email})
		e.Record(&auditv1.Event{Type: "erasure.started", Subject: member.Email, Attributes: map[string]string{"reason": req.GetReason()}})
		return err
	})
	if err != nil {
		return nil, err
	}
	return &pb.EraseMemberResponse{Erasure: erasureOf(row)}, nil
}

func removeForErasure(ctx context.Context, e *roster.Edit, member roster.Member) error {
	switch {
	case member.Role == "":
		return nil
	case member.UserID == identity.From(ctx).UserID:
		return status.Error(codes.FailedPrecondition, "you cannot erase yourself: ask another admin")
	}
	if _, err := managed(ctx, e, member.Email); err != nil {
		return err
	}
	return e.Remove(ctx, member)
}

// ListErasures implements ErasureService.
func (s Erasures) ListErasures(ctx context.Context, _ *pb.ListErasuresRequest) (*pb.ListErasuresResponse, error) {
	orgID, resp := identity.From(ctx).OrgID, new(pb.ListErasuresResponse)
	rows, err := s.Tenants.In(orgID).ListErasures(ctx, orgID)
	for _, row := range rows {
		resp.Erasures = append(resp.Erasures, erasureOf(row))
	}
	return resp, err
}

// ListDueErasures implements ErasureService.
func (s Erasures) ListDueErasures(ctx context.Context, _ *pb.ListDueErasuresRequest) (*pb.ListDueErasuresResponse, error) {
	rows, err := s.Tenants.In("").DueErasures(ctx, accessEnds.Seconds())
	resp := new(pb.ListDueErasuresResponse)
	for _, row := range rows {
		resp.Erasures = append(resp.Erasures, &pb.DueErasure{OrgId: row.OrgID, Id: row.ID})
	}
	return resp, err
}

// AdvanceErasure implements ErasureService.
func (s Erasures) AdvanceErasure(ctx context.Context, req *pb.AdvanceErasureRequest) (*pb.AdvanceErasureResponse, error) {
	resp := new(pb.AdvanceErasureResponse)
	return resp, s.Tenants.Edit(ctx, req.GetOrgId(), func(e *roster.Edit) error {
		row, err := e.AdvanceErasure(ctx, db.AdvanceErasureParams{OrgID: e.Org.OrgID, ID: req.GetId(), Done: req.GetDone()})
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if resp.Done = row.Done; req.GetFinished() {
			e.Record(&auditv1.Event{Type: "erasure.finished", Subject: row.Email})
			return e.FinishErasure(ctx, db.FinishErasureParams{OrgID: row.OrgID, ID: row.ID})
		}
		resp.Token, err = s.sign(e, row.UserID, row.Email, personal.Erase)
		return err
	})
}

func (s Erasures) sign(e *roster.Edit, userID, email, permission string) (string, error) {
	return s.Tenants.signer.Sign(identity.Principal{OrgID: e.Org.OrgID, OrgName: e.Org.Name, UserID: userID, Email: email, Permissions: []string{permission}})
}

// AuthorizeExport implements ErasureService. An export holds conversations, so no admin gets another's.
func (s Erasures) AuthorizeExport(ctx context.Context, req *pb.AuthorizeExportRequest) (*pb.AuthorizeExportResponse, error) {
	caller, email := identity.From(ctx), roster.NormalEmail(req.GetEmail())
	event := &auditv1.Event{Type: "personal_data.exported"}
	switch {
	case email == "" || email == caller.Email:
		email = caller.Email
	case caller.ScopeOf(identity.AuditContent) != identity.ScopeOrganization:
		return nil, status.Error(codes.PermissionDenied, "only the person, or an auditor of the whole organisation, can export their data")
	case strings.TrimSpace(req.GetReason()) == "":
		return nil, fault.Invalid("reason", "is required to export another's data")
	default:
		event.Attributes = map[string]string{"reason": req.GetReason()}
	}
	resp := new(pb.AuthorizeExportResponse)
	return resp, s.Tenants.EditAsCaller(ctx, "", func(e *roster.Edit) error {
		member, err := e.FindPresentOrFormer(ctx, email)
		if err != nil {
			return err
		}
		event.Subject = member.Email
		e.Record(event)
		resp.Token, err = s.sign(e, member.UserID, member.Email, personal.Export)
		return err
	})
}

package channels

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

// How an account is known to be a person's.
const (
	ByCode      = "code"
	ByDirectory = "directory"
	ByEmail     = "email"
)

// Ended marks a pairing that its member undid. No email then stands for them on that channel.
const Ended = "ended"

const codeLife = 10 * time.Minute

// lookalikes lets a code be typed as it was read. Base 32 has none of these digits.
var lookalikes = strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I", "8", "B")

// CodeDigest is all that is stored of a pairing code.
func CodeDigest(code string) []byte {
	digest := sha256.Sum256([]byte(lookalikes.Replace(strings.ToUpper(code))))
	return digest[:]
}

// Pairings implements PairingService.
type Pairings struct {
	pb.UnimplementedPairingServiceServer
	DB *store.DB
}

// ListPairings implements PairingService.
func (p *Pairings) ListPairings(ctx context.Context, _ *pb.ListPairingsRequest) (*pb.ListPairingsResponse, error) {
	scope, resp := store.ScopeOf(ctx), new(pb.ListPairingsResponse)
	rows, err := db.New(p.DB.As(scope)).ListPairings(ctx, db.ListPairingsParams(scope))
	for _, row := range rows {
		if row.By == Ended || row.By != ByDirectory && row.Tenure != identity.From(ctx).Tenure {
			row.By, row.Account = "", ""
		}
		resp.Pairings = append(resp.Pairings, &pb.Pairing{Channel: row.Name, Platform: row.Platform, By: row.By, Account: row.Account, Muted: row.Muted})
	}
	return resp, err
}

// CreatePairingCode implements PairingService. A code has 60 bits, so none is guessed in its ten minutes.
func (p *Pairings) CreatePairingCode(ctx context.Context, _ *pb.CreatePairingCodeRequest) (*pb.CreatePairingCodeResponse, error) {
	user, random, expiry := identity.From(ctx), rand.Text(), time.Now().Add(codeLife)
	code := random[:4] + "-" + random[4:8] + "-" + random[8:12]
	return &pb.CreatePairingCodeResponse{Code: code, ExpireTime: timestamppb.New(expiry)}, p.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		return cmp.Or(
			db.New(tx).PutPairingCode(ctx, db.PutPairingCodeParams{OrgID: user.OrgID, UserID: user.UserID, Digest: CodeDigest(code), Tenure: user.Tenure, ExpiresAt: expiry}),
			outbox.Record(ctx, tx, &auditv1.Event{Type: "pairing_code.created"}))
	})
}

// UpdatePairing implements PairingService.
func (p *Pairings) UpdatePairing(ctx context.Context, req *pb.UpdatePairingRequest) (*pb.UpdatePairingResponse, error) {
	scope := store.ScopeOf(ctx)
	changed, err := db.New(p.DB.As(scope)).MutePairing(ctx, db.MutePairingParams{OrgID: scope.OrgID, UserID: scope.UserID, Channel: req.GetChannel(), Muted: req.GetMuted()})
	if err == nil && changed == 0 {
		err = ErrMissing
	}
	return &pb.UpdatePairingResponse{}, err
}

// DeletePairing implements PairingService.
func (p *Pairings) DeletePairing(ctx context.Context, req *pb.DeletePairingRequest) (*pb.DeletePairingResponse, error) {
	scope := store.ScopeOf(ctx)
	return &pb.DeletePairingResponse{}, p.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		deleted, err := db.New(tx).DeletePairing(ctx, db.DeletePairingParams{OrgID: scope.OrgID, Channel: req.GetChannel(), UserID: scope.UserID})
		if err != nil || deleted == 0 {
			return cmp.Or(err, status.Error(codes.NotFound, "you have no account on that channel"))
		}
		return cmp.Or(
			db.New(tx).ForgetChats(ctx, db.ForgetChatsParams{OrgID: scope.OrgID, Channel: req.GetChannel(), UserID: scope.UserID}),
			outbox.Record(ctx, tx, &auditv1.Event{Type: "pairing.deleted", Subject: req.GetChannel()}))
	})
}

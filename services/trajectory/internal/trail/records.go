package trail

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/reach"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
	"github.com/ffai/ffai/services/trajectory/internal/chain"
	"github.com/ffai/ffai/services/trajectory/internal/db"
)

// prepare is what opening and erasing content both begin with.
func (t *Trail) prepare(ctx context.Context, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return fault.Invalid("reason", "is required")
	}
	return t.drain(ctx)
}

// OpenContent implements TrajectoryService.
func (t *Trail) OpenContent(ctx context.Context, req *trajectoryv1.OpenContentRequest) (*trajectoryv1.OpenContentResponse, error) {
	if err := t.prepare(ctx, req.GetReason()); err != nil {
		return nil, err
	}
	people, err := reach.Users(ctx, t.directory, identity.AuditContent)
	if err != nil {
		return nil, err
	}
	resp := new(trajectoryv1.OpenContentResponse)
	err = t.append(ctx, func(tx pgx.Tx) (batch, error) {
		row, err := t.readContent(ctx, tx, req.GetSeq(), people)
		if err != nil {
			return nil, err
		}
		record := &row.TrajectoryRecord
		content, sound := chain.Content(record, row.Salted)
		previous := chain.Head{Seq: record.Seq - 1, Link: string(row.PreviousLink)}
		if row.PreviousLink == nil && previous.Seq > 0 {
			if previous, err = lastExpired(ctx, db.New(tx), record.OrgID); err != nil {
				return nil, err
			}
		}
		if !sound || !t.key.Linker().Follows(previous, record) {
			return nil, status.Errorf(codes.DataLoss, "record %d or its content was altered: run ffai audit verify", record.Seq)
		}
		resp.Content = content
		return stamped(ctx, &auditv1.Event{
			Type: "content.opened", Subject: strconv.FormatInt(record.Seq, 10), SessionId: record.SessionID,
			Attributes: map[string]string{"reason": req.GetReason(), "record_type": record.Type, "record_user": record.UserEmail},
		}), nil
	})
	return resp, err
}

func (t *Trail) readContent(ctx context.Context, tx pgx.Tx, seq int64, people []string) (db.OpenRow, error) {
	queries, err := lockOwn(ctx, tx)
	if err != nil {
		return db.OpenRow{}, err
	}
	row, err := queries.Open(ctx, db.OpenParams{OrgID: identity.From(ctx).OrgID, Seq: seq})
	switch {
	case errors.Is(err, pgx.ErrNoRows), err == nil && people != nil && !slices.Contains(people, row.TrajectoryRecord.UserID):
		return row, status.Errorf(codes.NotFound, "there is no record %d", seq)
	case err == nil && len(row.TrajectoryRecord.Digest) == 0:
		return row, status.Errorf(codes.NotFound, "record %d has no content", seq)
	case err == nil && row.Salted == nil:
		return row, status.Errorf(codes.NotFound, "the content of record %d was erased", seq)
	}
	return row, err
}

// EraseContent implements TrajectoryService.
func (t *Trail) EraseContent(ctx context.Context, req *trajectoryv1.EraseContentRequest) (*trajectoryv1.EraseContentResponse, error) {
	if err := t.prepare(ctx, req.GetReason()); err != nil {
		return nil, err
	}
	session := db.EraseParams{OrgID: identity.From(ctx).OrgID, SessionID: chain.Filter(req.GetSessionId())}
	var erased int64
	err := t.append(ctx, func(tx pgx.Tx) (batch, error) {
		queries, err := lockOwn(ctx, tx)
		if err != nil {
			return nil, err
		}
		if known, err := queries.HasSession(ctx, db.HasSessionParams(session)); !known {
			return nil, cmp.Or(err, status.Error(codes.NotFound, "the audit trail has no record of this session"))
		}
		erased, err = queries.Erase(ctx, session)
		return stamped(ctx, chain.Erasure(session.SessionID, req.GetReason(), erased)), err
	})
	return &trajectoryv1.EraseContentResponse{Erased: int32(min(erased, math.MaxInt32))}, err
}

// lockOwn lets tx append to the caller's chain directly, without the outbox.
func lockOwn(ctx context.Context, tx pgx.Tx) (*db.Queries, error) {
	if _, err := outbox.Take(ctx, tx, 0); err != nil {
		return nil, err
	}
	return db.New(tx), store.Rescope(ctx, tx, store.ScopeOf(ctx))
}

func stamped(ctx context.Context, event *auditv1.Event) batch {
	outbox.Stamp(ctx, event)
	return batch{identity.From(ctx).OrgID: {event}}
}

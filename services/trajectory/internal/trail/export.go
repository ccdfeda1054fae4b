package trail

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/ffai/ffai/libs/identity"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
	"github.com/ffai/ffai/services/trajectory/internal/db"
	"github.com/ffai/ffai/services/trajectory/internal/export"
)

// A part ends at whichever of these comes first.
const (
	partRecords = 2000
	partBytes   = 2 << 20
)

// ExportRecords implements TrajectoryService.
func (t *Trail) ExportRecords(ctx context.Context, req *trajectoryv1.ExportRecordsRequest) (*trajectoryv1.ExportRecordsResponse, error) {
	filter, err := t.filter(ctx, req.GetFilter())
	if err != nil {
		return nil, err
	}
	first := req.GetPageToken() == ""
	if first {
		filter.Before, err = t.recordExport(ctx, req)
	} else {
		_, _ = fmt.Sscanf(req.GetPageToken(), "%d-%d-", &filter.After, &filter.Before)
		if !hmac.Equal([]byte(req.GetPageToken()), []byte(t.exportToken(ctx, req.GetFormat(), filter))) {
			err = errPageToken
		}
	}
	if err != nil {
		return nil, err
	}
	filter.Most = partRecords
	records, more, err := t.list(ctx, filter)
	if err != nil {
		return nil, err
	}
	data, written, err := export.Part(req.GetFormat(), first, records, partBytes)
	resp := &trajectoryv1.ExportRecordsResponse{Data: data, Records: int32(written)} //nolint:gosec // At most partRecords.
	if err == nil && (more || written < len(records)) {
		filter.After = records[written-1].GetSeq()
		resp.NextPageToken = t.exportToken(ctx, req.GetFormat(), filter)
	}
	return resp, err
}

// recordExport returns the place of the export's own record, before which the file ends.
func (t *Trail) recordExport(ctx context.Context, req *trajectoryv1.ExportRecordsRequest) (seq int64, err error) {
	if err := t.drain(ctx); err != nil {
		return 0, err
	}
	err = t.append(ctx, func(tx pgx.Tx) (batch, error) {
		queries, err := lockOwn(ctx, tx)
		if err != nil {
			return nil, err
		}
		last, err := headOf(ctx, queries, identity.From(ctx).OrgID)
		seq = last.Seq + 1
		asked, _ := protojson.Marshal(req.GetFilter()) // Its text and times have been checked.
		return stamped(ctx, &auditv1.Event{
			Type: "audit.exported", Attributes: map[string]string{"format": req.GetFormat(), "filter": string(asked)},
		}), err
	})
	return seq, err
}

// exportToken is signed, so that it continues only the export that was recorded.
func (t *Trail) exportToken(ctx context.Context, format string, filter db.ListParams) string {
	filter.Most, filter.People = 0, nil
	mac := hmac.New(sha256.New, identity.DeriveKey(string(t.key[len(t.key)-1]), "export"))
	fmt.Fprintf(mac, "%s %s %#v", identity.From(ctx).UserID, format, filter)
	return fmt.Sprintf("%d-%d-%x", filter.After, filter.Before, mac.Sum(nil))
}

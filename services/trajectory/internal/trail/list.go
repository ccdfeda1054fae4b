package trail

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/reach"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
	"github.com/ffai/ffai/services/trajectory/internal/chain"
	"github.com/ffai/ffai/services/trajectory/internal/db"
)

const defaultPageSize = 100

// ListRecords implements TrajectoryService.
func (t *Trail) ListRecords(ctx context.Context, req *trajectoryv1.ListRecordsRequest) (*trajectoryv1.ListRecordsResponse, error) {
	filter, err := t.filter(ctx, req)
	if err != nil {
		return nil, err
	}
	filter.NewestFirst, filter.Most = req.GetNewestFirst(), cmp.Or(req.GetPageSize(), defaultPageSize)
	switch seq, err := strconv.ParseInt(req.GetPageToken(), 10, 64); {
	case req.GetPageToken() == "":
	case err != nil || seq < 1:
		return nil, errPageToken
	case req.GetNewestFirst():
		filter.Before = seq
	default:
		filter.After = seq
	}
	if err := t.drain(ctx); err != nil {
		return nil, err
	}
	records, more, err := t.list(ctx, filter)
	resp := &trajectoryv1.ListRecordsResponse{Records: records}
	if more {
		resp.NextPageToken = strconv.FormatInt(records[len(records)-1].GetSeq(), 10)
	}
	return resp, err
}

var errPageToken = fault.Invalid("pageToken", "is not the nextPageToken of an earlier answer")

func (t *Trail) list(ctx context.Context, filter db.ListParams) (records []*trajectoryv1.Record, more bool, err error) {
	// One row more than a page tells whether another follows.
	filter.Most++
	var rows []db.ListRow
	err = t.db.Planned(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) (err error) {
		// A first page starts at its time, and not at an end of the chain.
		var edge int64
		if filter.NewestFirst && filter.Before == math.MaxInt64 && filter.Until != math.MaxInt64 {
			edge, err = db.New(tx).Edge(ctx, db.EdgeParams{Micros: filter.Until, Earlier: true})
			filter.Before = edge + 1
		} else if !filter.NewestFirst && filter.After == 0 && filter.Since != math.MinInt64 {
			edge, err = db.New(tx).Edge(ctx, db.EdgeParams{Micros: filter.Since})
			filter.After = max(edge-1, 0)
		}
		if err == nil {
			rows, err = db.New(tx).List(ctx, filter)
		}
		return err
	})
	if more = len(rows) == int(filter.Most); more {
		rows = rows[:len(rows)-1]
	}
	for _, row := range rows {
		records = append(records, &trajectoryv1.Record{Seq: row.Seq, Event: eventOf(row.Event), HasContent: row.HasContent})
	}
	return records, more, err
}

func eventOf(stored []byte) *auditv1.Event {
	event := new(auditv1.Event)
	if proto.Unmarshal(stored, event) != nil {
		return &auditv1.Event{Type: "audit.unreadable"}
	}
	return event
}

// filter matches what the request asks for and the caller may see.
func (t *Trail) filter(ctx context.Context, req *trajectoryv1.ListRecordsRequest) (filter db.ListParams, err error) {
	typed := func(value string) string { return chain.Filter(strings.TrimSpace(value)) }
	filter = db.ListParams{
		OrgID: identity.From(ctx).OrgID, Before: math.MaxInt64,
		SessionID: typed(req.GetSessionId()), TurnID: typed(req.GetTurnId()),
		Type: typed(req.GetType()), Subject: typed(req.GetSubject()), UserEmail: typed(req.GetUser()),
	}
	if trace := req.GetTraceId(); trace != "" && req.GetSince() == nil {
		return filter, fault.Invalid("since", "is needed to search by trace")
	} else if trace != "" {
		filter.TraceID = []byte(strings.ToLower(trace))
	}
	if filter.Since, err = micros("since", req.GetSince(), math.MinInt64); err != nil {
		return filter, err
	}
	if filter.Until, err = micros("until", req.GetUntil(), math.MaxInt64); err != nil {
		return filter, err
	}
	if filter.Until < filter.Since {
		return filter, fault.Invalid("until", "is before since")
	}
	filter.People, err = reach.Users(ctx, t.directory, identity.AuditRead)
	return filter, err
}

func micros(field string, moment *timestamppb.Timestamp, unset int64) (int64, error) {
	switch {
	case moment == nil:
		return unset, nil
	case !moment.IsValid():
		return 0, fault.Invalid(field, "is not a valid time")
	}
	return moment.AsTime().UnixMicro(), nil
}

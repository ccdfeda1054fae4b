package trajectory_test

import (
	"context"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/identity"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
	"github.com/ffai/ffai/tests/servicetest"
)

func TestListFiltersAndPages(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fill(3)
	w.record(uuid.NewString(), &event{Type: "tool.started", SessionId: w.session})
	w.record(w.org, &event{Type: "toolbox.opened"}, &event{Type: "tool.finished", UserId: "b", UserEmail: "b@example.com", TurnId: "t1"})
	all := w.list(w.admin, &query{})
	require.Len(t, all, 5)
	assert.Equal(t, "tool1", all[1].GetEvent().GetSubject())
	assert.Empty(t, all[1].GetEvent().GetContent())
	assert.True(t, all[1].GetHasContent())
	assert.False(t, all[3].GetHasContent())

	for _, c := range []struct {
		req  *query
		want []int64
	}{
		{&query{PageSize: 2}, []int64{1, 2, 3, 4, 5}},
		{&query{PageSize: 1, NewestFirst: true}, []int64{5, 4, 3, 2, 1}},
		{&query{Type: "tool"}, []int64{1, 2, 3, 5}},
		{&query{Type: "tool.finished"}, []int64{5}},
		{&query{Type: "t%\x00"}, nil},
		{&query{User: " B@example.com"}, []int64{5}},
		{&query{SessionId: strings.ToUpper(w.session), NewestFirst: true}, []int64{3, 2, 1}},
		{&query{Since: all[3].GetEvent().GetTime()}, []int64{4, 5}},
		{&query{Until: all[3].GetEvent().GetTime()}, []int64{1, 2, 3}},
		{&query{Subject: " TOOL1"}, []int64{2}},
		{&query{TurnId: "t1"}, []int64{5}},
		{&query{Type: "toolbox", User: "b@example.com"}, nil},
	} {
		var got []int64
		for _, record := range w.list(w.admin, c.req) {
			got = append(got, record.GetSeq())
		}
		assert.Equal(t, c.want, got, c.req.String())
	}
	_, err := w.ListRecords(w.admin, &query{PageToken: "x"})
	assert.ErrorContains(t, err, "pageToken")
	assert.EqualValues(t, 5, w.verify(w.admin).GetRecords())
	assert.EqualValues(t, 6, w.verify(w.operator).GetRecords())
}

func TestATimeFindsRecordsThatAreOutOfOrder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fill(9)
	require.Len(t, w.list(w.admin, &query{}), 9)
	w.asSuperuser(`UPDATE trajectory.records SET unix_micros = 1000000 * CASE seq WHEN 2 THEN 8 WHEN 8 THEN 2 ELSE seq END`)
	seqs := func(req *query) (found []int64) {
		for _, record := range w.list(w.admin, req) {
			found = append(found, record.GetSeq())
		}
		return found
	}
	assert.Equal(t, []int64{2, 6, 7, 9}, seqs(&query{Since: &timestamppb.Timestamp{Seconds: 6}}))
	assert.Equal(t, []int64{8, 3, 1}, seqs(&query{Until: &timestamppb.Timestamp{Seconds: 4}, NewestFirst: true}))
}

func TestDataScopeBoundsEveryRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	reader := servicetest.User(w.org, identity.AuditRead, identity.AuditContent)
	w.projects.colleagues = []string{"colleague"}
	for _, user := range []string{reader.UserID, "colleague", "stranger", ""} {
		w.record(w.org, &event{Type: "tool.started", UserId: user, Content: "input"})
	}
	for scope, reached := range map[string]int{"": 1, identity.ScopeOwn: 1, identity.ScopeProject: 2, identity.ScopeOrganization: 4} {
		reader.Scope = scope
		as := w.As(t, reader)
		assert.Len(t, w.list(as, &query{Type: "tool"}), reached, scope)
		exported, err := w.ExportRecords(as, &trajectoryv1.ExportRecordsRequest{Format: "csv", Filter: &query{Type: "tool"}})
		require.NoError(t, err)
		assert.EqualValues(t, reached, exported.GetRecords(), scope)
		for i := range 4 {
			_, err := w.OpenContent(as, &trajectoryv1.OpenContentRequest{Seq: int64(i + 1), Reason: "case 7"})
			assert.Equal(t, i < reached, err == nil, "record %d in scope %q", i+1, scope)
		}
	}
}

func TestOpenAndErase(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const exact = "{\"id\":9007199254740993}\x00"
	w.fill(2)
	w.record(w.org, &event{Type: "tool.started", SessionId: uuid.NewString(), Content: exact})
	open := func(as context.Context, seq int64, reason string) (string, codes.Code) {
		resp, err := w.OpenContent(as, &trajectoryv1.OpenContentRequest{Seq: seq, Reason: reason})
		return resp.GetContent(), status.Code(err)
	}
	refused := func(want codes.Code, as context.Context, seq int64, reason string) {
		t.Helper()
		content, code := open(as, seq, reason)
		assert.Empty(t, content)
		assert.Equal(t, want, code)
	}
	outsider := w.As(t, servicetest.User(uuid.NewString(), identity.AuditContent, identity.ConfigManage))
	refused(codes.PermissionDenied, w.admin, 1, "curious")
	refused(codes.InvalidArgument, w.auditor, 1, " ")
	refused(codes.NotFound, outsider, 1, "curious")
	_, err := w.EraseContent(outsider, &trajectoryv1.EraseContentRequest{SessionId: w.session, Reason: "spite"})
	assert.Equal(t, codes.NotFound, status.Code(err))

	assert.EqualValues(t, 2, w.erase())
	refused(codes.NotFound, w.auditor, 1, "case 7")
	content, _ := open(w.auditor, 3, "case 7")
	assert.Equal(t, exact, content)

	records := w.list(w.admin, &query{Type: "content"})
	require.Len(t, records, 2)
	assert.Equal(t, "content.erased", records[0].GetEvent().GetType())
	assert.Equal(t, "asked to", records[0].GetEvent().GetAttributes()["reason"])
	assert.Equal(t, "3", records[1].GetEvent().GetSubject())
	assert.Equal(t, "case 7", records[1].GetEvent().GetAttributes()["reason"])
	assert.NotEmpty(t, records[1].GetEvent().GetUserEmail())
	assert.Zero(t, w.erase())
	w.requireWhole(6)
}

func TestNoEventStopsTheTrail(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var random strings.Builder
	for range 1000 {
		random.WriteString(uuid.NewString())
	}
	w.record(w.org, &event{Type: "a\x00b", SessionId: random.String(), UserId: "u", UserEmail: "\x00", Subject: "\xff"})
	for range 3 {
		w.record(w.org, &event{Type: "tool.started", Content: strings.Repeat("x", 5<<20)})
	}
	w.asSuperuser(`INSERT INTO outbox.events (org_id, body) SELECT '` + w.org + `', unnest('{"\\xff", "", "\\x0a00"}'::bytea[])`)
	w.requireWhole(6)
}

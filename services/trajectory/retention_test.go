package trajectory_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
	"github.com/ffai/ffai/services/trajectory"
	"github.com/ffai/ffai/tests/servicetest"
)

const day = 24 * time.Hour

var scrape = sync.OnceValue(metrics.Handler)

// aged chains records with content that are each so many days old.
func (w *world) aged(days ...time.Duration) {
	var batch auditv1.Batch
	for _, age := range days {
		batch.Events = append(batch.Events, &event{Type: "tool.started", SessionId: w.session, Content: "input", Time: timestamppb.New(time.Now().Add(-age * day))})
	}
	body, err := proto.Marshal(&batch)
	require.NoError(w.t, err)
	_, err = w.DB.As(store.Scope{OrgID: w.org}).Exec(w.t.Context(), `INSERT INTO outbox.events (org_id, body) VALUES ($1, $2)`, w.org, body)
	require.NoError(w.t, err)
	w.verify(w.admin)
}

// expire runs a replica until it has released the records up to one.
func (w *world) expire(retention time.Duration, through int) {
	service, err := trajectory.New(trajectory.Config{DB: w.DB, MasterKey: servicetest.MasterKey, CheckpointDir: w.dir, Log: w.Log, Retention: retention})
	require.NoError(w.t, err)
	ctx, stop := context.WithCancel(w.t.Context())
	done := make(chan error)
	go func() { done <- service.Run(ctx) }()
	assert.Eventually(w.t, func() bool {
		return len(w.list(w.admin, &query{Type: "audit.expired", Subject: fmt.Sprint(through)})) == 1
	}, time.Minute, 10*time.Millisecond)
	stop()
	require.NoError(w.t, <-done)
}

func (w *world) deleteExpired(retention time.Duration) int64 {
	deleted, err := trajectory.DeleteExpired(w.t.Context(), w.Database.RetentionURL, retention)
	require.NoError(w.t, err)
	return deleted
}

func (w *world) problems() string { return strings.Join(w.verify(w.admin).GetProblems(), "\n") }

func TestRetentionLeavesAChainThatIsWhole(t *testing.T) {
	w := newWorld(t)
	w.aged(500, 400, 200, 100, 1)
	assert.Zero(t, w.deleteExpired(day), "nothing has been released")
	w.expire(365*day, 2)
	w.expire(150*day, 3)
	w.requireWhole(7)
	assert.Zero(t, w.deleteExpired(450*day), "the job's own limit holds")
	assert.EqualValues(t, 3, w.deleteExpired(150*day))
	w.requireWhole(4)
	_, err := w.OpenContent(w.auditor, &trajectoryv1.OpenContentRequest{Seq: 4, Reason: "the oldest left"})
	require.NoError(t, err)

	require.NoError(t, os.Remove(w.checkpointPath()))
	w.requireWhole(5)
	assert.Contains(t, w.checkpoint(), `"seq":8`)

	w.asSuperuser(`DELETE FROM records WHERE seq = 4`)
	assert.Contains(t, w.problems(), "records 1 to 4 are missing")
}

func TestRecordsThatNothingDeletesAreReported(t *testing.T) {
	w := newWorld(t)
	w.aged(400, 100)
	for _, want := range []int{1, 0} {
		metrics.AuditOverdue.Set(-1)
		service, err := trajectory.New(trajectory.Config{DB: w.DB, MasterKey: servicetest.MasterKey, CheckpointDir: w.dir, Log: w.Log, Retention: 365 * day})
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- service.Run(ctx) }()
		assert.Eventually(t, func() bool {
			return strings.Contains(assert.HTTPBody(scrape().ServeHTTP, "GET", "/metrics", nil), fmt.Sprintln("\nffai_audit_overdue_chains", want))
		}, time.Minute, 10*time.Millisecond)
		stop()
		require.NoError(t, <-done)
		assert.EqualValues(t, want, w.deleteExpired(day))
	}
}

func TestAChainMayExpireAltogether(t *testing.T) {
	w := newWorld(t)
	w.aged(500, 400)
	w.expire(day, 2)
	assert.EqualValues(t, 2, w.deleteExpired(day))
	w.requireWhole(1)
}

func TestOnlyTheServiceReleasesAndOnlyTheRoleDeletes(t *testing.T) {
	w := newWorld(t)
	w.aged(500, 1, 1)
	w.record(w.org, &event{Type: "audit.expired", Subject: "3"})
	w.asSuperuser(`UPDATE records SET unix_micros = 0 WHERE seq = 2`)
	w.expire(365*day, 1)
	assert.EqualValues(t, 1, w.deleteExpired(time.Second))
	assert.Len(t, w.list(w.admin, &query{Type: "audit.forged"}), 1)
	assert.NotEmpty(t, w.problems(), "the backdated record")

	for url, statements := range map[string][]string{
		w.Database.AppURL:       {`SELECT trajectory.delete_expired('0')`, `DELETE FROM trajectory.records`},
		w.Database.RetentionURL: {`SELECT FROM trajectory.records`, `DELETE FROM trajectory.records`, `DELETE FROM trajectory.contents`},
	} {
		conn := w.connect(url)
		for _, statement := range statements {
			_, err := conn.Exec(t.Context(), statement)
			assert.ErrorContains(t, err, "permission denied", statement)
		}
	}
}

func TestErasingAPersonExcusesOnlyTheirContent(t *testing.T) {
	w := newWorld(t)
	leaver := servicetest.User(w.org)
	w.record(w.org,
		&event{Type: "a", UserId: leaver.UserID, SessionId: w.session, Content: "x"}, &event{Type: "a", UserId: leaver.UserID, Content: "x"},
		&event{Type: "a", UserId: "other", Content: "x"})
	as := identity.WithCaller(t.Context(), identity.Caller{Principal: &leaver})
	for range 2 {
		require.NoError(t, w.service.ErasePerson(as))
		w.requireWhole(4)
	}
	w.asSuperuser(`DELETE FROM contents`)
	assert.Contains(t, w.problems(), "1 missing in one session, from record 3 on")
}

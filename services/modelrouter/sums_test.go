package modelrouter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/ffai/ffai/libs/store"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/usage"
)

// copyDecision spreads 60 copies over three days. Some are lost, and each fifth is the failover of another call.
// labels is SQL for the nth copy's source, task type, user id, key, email and rule.
func copyDecision(labels string) string {
	return `WITH copies AS (
	INSERT INTO modelrouter.decisions (org_id, id, call_id, reserved_cost, reserved_tokens, cost, latency_ms, outcome, error, project,
		session_id, turn_id, model, failover_from, subjects, held, detail, source, task_type, user_id, key_id, email, rule)
	SELECT org_id, copy, CASE WHEN n % 5 = 0 THEN id ELSE copy END, 0, 0, n * 1e9, n * 100, CASE WHEN n % 9 = 0 THEN 'lost' ELSE 'answered' END, '',
		'p' || n % 3, '', '', 'm' || n % 2, CASE WHEN n % 5 = 0 THEN 'm' ELSE '' END, subjects, held, detail, ` + labels + `
	FROM modelrouter.decisions, generate_series(1, 60) n,
		overlay(modelrouter.first_id(now() - n * interval '73 minutes')::text PLACING '7' FROM 15 FOR 1) written, CAST(written AS uuid) copy
	RETURNING 1) SELECT count(*)::text FROM copies`
}

func TestSumsGiveWhatTheirDecisionsWould(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.vendors(spending(1000), bigThenSmall)
	w.hi(w.admin, "", "").step()
	client := modelrouterv1.NewUsageServiceClient(w.conn)
	report := func(filter, shape string) *modelrouterv1.GetUsageResponse {
		resp, err := client.GetUsage(w.admin, parse[modelrouterv1.GetUsageRequest](t, fmt.Sprintf(`{'filter': {%s}, %s}`, filter, shape)))
		require.NoError(t, err)
		return resp
	}
	ago := func(minutes time.Duration) string { return time.Now().Add(-minutes * time.Minute).Format(time.RFC3339) }
	all := fmt.Sprintf(`'startTime': '%s'`, ago(10000))
	require.EqualValues(t, 1, report(all, `'groupBy': ''`).GetTotal().GetAnswered())
	// Nothing is summed until all the copies are there, since they come in one statement.
	require.Equal(t, "60", w.scalar(copyDecision(`source, task_type, user_id, key_id, 'u' || n % 4, rule`)))
	require.NoError(t, (&usage.Server{DB: w.DB}).Sum(t.Context()))
	require.Equal(t, "3", w.scalar(`SELECT count(DISTINCT seconds)::text FROM modelrouter.sums`))
	w.scalar(`UPDATE modelrouter.decisions SET outcome = 'answered', late = true, cost = 1e12 WHERE latency_ms = 900 AND outcome = 'lost' RETURNING outcome`)

	total := report(all, `'groupBy': ''`).GetTotal()
	assert.Equal(t, []int32{49, 56}, []int32{total.GetCalls(), total.GetAnswered()})
	assert.InDelta(t, 0.01+1.830-0.009+1, total.GetCostUsd(), 1e-9)
	assert.InEpsilon(t, 5800, total.GetP95LatencyMs(), 0.03)
	// All are the admin's own, and a report of one's own reads no sums.
	for _, filter := range []string{all, fmt.Sprintf(`'startTime': '%s', 'endTime': '%s'`, ago(4000), ago(200)), all + `, 'model': 'm1'`, all + `, 'user': 'u1'`, all + `, 'rule': 'default'`} {
		for _, shape := range []string{
			`'groupBy': 'model', 'interval': 'day', 'timeZone': 'Asia/Kathmandu'`, `'groupBy': 'user', 'interval': 'hour'`, `'groupBy': 'project', 'interval': 'week'`, `'groupBy': ''`,
		} {
			summed := report(filter, shape)
			require.NotZero(t, summed.GetTotal().GetCalls())
			assert.JSONEq(t, protojson.Format(report(filter+`, 'mine': true`, shape)), protojson.Format(summed), "%s %s", filter, shape)
		}
	}
	w.scalar(`UPDATE modelrouter.decisions SET email = 'none' WHERE email = 'u2' AND NOT late AND outcome <> 'lost' RETURNING email`)
	assert.NotZero(t, report(all+`, 'user': 'u2'`, `'groupBy': ''`).GetTotal().GetAnswered(), "the sums were not read")
	listed, err := client.ListDecisions(w.admin, parse[modelrouterv1.ListDecisionsRequest](t, fmt.Sprintf(`{'filter': {%s, 'user': 'u1'}}`, all)))
	require.NoError(t, err)
	assert.Len(t, listed.GetDecisions(), 15)
}

// address gives two of three users a second address, which they share.
const address = `CASE WHEN n % 3 < 2 AND n % 4 < 2 THEN 'desk@x.test' ELSE 'u' || n % 3 || '@x.test' END`

func TestSumsFollowTheirDecisionsThroughAnErasure(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.vendors(spending(1000), bigThenSmall)
	w.hi(w.admin, "", "").step()
	w.decisions(w.admin)
	orgID := w.scalar(`SELECT org_id::text FROM modelrouter.decisions`)
	require.Equal(t, "60", w.scalar(copyDecision(`'s', 't', ('00000000-0000-4000-8000-00000000000' || n % 3)::uuid, 'k' || n % 3 || n % 7 / 4, `+address+`,
		CASE WHEN n % 7 < 4 THEN 'user:' || `+address+` || ':own' ELSE 'default' END`)))

	erase := func(user string) error {
		scope := store.Scope{OrgID: orgID, UserID: "00000000-0000-4000-8000-00000000000" + user}
		_, err := w.DB.As(scope).Exec(t.Context(), `SELECT modelrouter.erase_person($1, $2, $3)`, "u"+user+"@x.test", uuid.NewString(), "gone"+user)
		return err
	}
	// Two replicas sum while one user is erased, and another is erased afterwards.
	var together errgroup.Group
	for range 2 {
		together.Go(func() error { return (&usage.Server{DB: w.DB}).Sum(t.Context()) })
	}
	together.Go(func() error { return erase("2") })
	require.NoError(t, together.Wait())
	require.NoError(t, erase("0"))
	assert.Equal(t, "0", w.scalar(`SELECT count(*)::text FROM modelrouter.sums s WHERE s::text ~ 'u[02]@|k[02]'`))

	client := modelrouterv1.NewUsageServiceClient(w.conn)
	span := fmt.Sprintf(`'startTime': '%s', 'endTime': '%s'`, time.Now().AddDate(0, 0, -7).Format(time.RFC3339), time.Now().Add(-time.Hour).Format(time.RFC3339))
	for _, c := range []struct{ filter, where, groupBy string }{
		{`'user': ''`, "true", "user"},
		{`'user': ''`, "true", "key"},
		{`'user': ''`, "true", "rule"},
		{`'model': 'm1'`, "model = 'm1'", "user"},
		{`'user': 'gone0'`, "email = 'gone0'", ""},
		{`'user': 'desk@x.test'`, "email = 'desk@x.test'", ""},
		{`'rule': 'user:gone0:own'`, "rule = 'user:gone0:own'", "model"},
	} {
		report := func(more string) *modelrouterv1.GetUsageResponse {
			resp, err := client.GetUsage(w.admin, parse[modelrouterv1.GetUsageRequest](t, fmt.Sprintf(`{'filter': {%s, %s%s}, 'groupBy': '%s', 'interval': 'day'}`, span, c.filter, more, c.groupBy)))
			require.NoError(t, err)
			return resp
		}
		summed := report("")
		assert.Equal(t, w.scalar(`SELECT (sum(cost) / 1e9)::integer::text FROM modelrouter.decisions WHERE source = 's' AND `+c.where), fmt.Sprintf("%.0f", summed.GetTotal().GetCostUsd()*1000), c)
		// Every copy passes these filters, but no sums serve them.
		assert.JSONEq(t, protojson.Format(report(`, 'source': 's', 'taskType': 't'`)), protojson.Format(summed), c)
	}
}

func TestARatingCountsThoughItsCallIsSettledLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.vendors(spending(1000), bigThenSmall)
	turn := w.hi(w.admin, "", "")
	turn.step()
	w.decisions(w.admin)
	ratedUp := func(outcome string) int32 {
		resp, err := modelrouterv1.NewUsageServiceClient(w.conn).GetUsage(w.admin, parse[modelrouterv1.GetUsageRequest](t, fmt.Sprintf(
			`{'filter': {'startTime': '2020-01-01T00:00:00Z', 'outcome': '%s'}}`, outcome)))
		require.NoError(t, err)
		return resp.GetTotal().GetRatedUp()
	}
	for _, unsettled := range []string{"running", "lost"} {
		w.scalar(`UPDATE modelrouter.decisions SET outcome = '` + unsettled + `' RETURNING outcome`)
		_, err := w.client.RecordFeedback(w.admin, &modelrouterv1.RecordFeedbackRequest{SessionId: turn.req.GetSessionId(), TurnId: turn.req.GetTurnId(), Signal: "up"})
		require.NoError(t, err)
		w.scalar(`UPDATE modelrouter.decisions SET outcome = 'answered' RETURNING outcome`)
		assert.Equal(t, []int32{1, 1, 0}, []int32{ratedUp(""), ratedUp("answered"), ratedUp("lost")}, unsettled)
	}
}

package modelrouter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/usage"
)

// copyDecision spreads 60 copies over three days. Some are lost, and each fifth is the failover of another call.
const copyDecision = `WITH copies AS (
	INSERT INTO modelrouter.decisions (org_id, id, call_id, user_id, reserved_cost, reserved_tokens, cost, latency_ms, outcome, error, email, project, key_id,
		session_id, turn_id, model, failover_from, source, rule, task_type, subjects, held, detail)
	SELECT org_id, copy, CASE WHEN n % 5 = 0 THEN id ELSE copy END, user_id, 0, 0, n * 1e9, n * 100, CASE WHEN n % 9 = 0 THEN 'lost' ELSE 'answered' END, '',
		'u' || n % 4, 'p' || n % 3, key_id, '', '', 'm' || n % 2, CASE WHEN n % 5 = 0 THEN 'm' ELSE '' END, source, rule, task_type, subjects, held, detail
	FROM modelrouter.decisions, generate_series(1, 60) n,
		overlay(modelrouter.first_id(now() - n * interval '73 minutes')::text PLACING '7' FROM 15 FOR 1) written, CAST(written AS uuid) copy
	RETURNING 1) SELECT count(*)::text FROM copies`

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
	require.Equal(t, "60", w.scalar(copyDecision))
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

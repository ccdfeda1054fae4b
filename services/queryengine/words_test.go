package queryengine_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/queryengine"
	"github.com/ffai/ffai/services/queryengine/internal/db"
	"github.com/ffai/ffai/tests/pgtest"
	"github.com/ffai/ffai/tests/servicetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestGatheredWordsChangeNoSearch(t *testing.T) {
	scope := store.Scope{OrgID: uuid.NewString(), UserID: uuid.NewString()}
	conn, ids := servicetest.New(t, queryengine.Schema).DB.As(scope), map[string]string{"first": uuid.NewString(), "second": uuid.NewString()}
	queries := db.New(conn)
	say := func(title, words string) {
		_, err := conn.Exec(t.Context(), `WITH s AS (
			INSERT INTO queryengine.sessions AS s (org_id, user_id, id, seq, summary, title) VALUES ($1, $2, $3, 1, '', $4)
			ON CONFLICT (org_id, user_id, id) DO UPDATE SET seq = s.seq + 1 RETURNING *)
			INSERT INTO queryengine.commits SELECT org_id, user_id, id, seq, seq, '', $5 FROM s`, scope.OrgID, scope.UserID, ids[title], title, words)
		require.NoError(t, err)
	}
	gather := func() []string {
		gathered, err := queries.GatherWords(t.Context(), db.GatherWordsParams{OrgID: scope.OrgID, UserID: scope.UserID, After: uuid.Nil.String(), Most: 10})
		require.NoError(t, err)
		return gathered
	}
	expect := func(found map[string][]string) {
		for query, want := range found {
			rows, err := queries.ListSessions(t.Context(), db.ListSessionsParams{OrgID: scope.OrgID, UserID: scope.UserID, Terms: strings.Fields(query), Most: 10})
			require.NoError(t, err)
			var titles []string
			for _, row := range rows {
				titles = append(titles, row.Title)
			}
			assert.Equal(t, want, titles, query)
		}
	}
	say("first", "ask for a holiday\nbook 差旅报销")
	say("first", "100% of the hotel")
	say("second", "")
	found := map[string][]string{"": {"second", "first"}, "olida hotel": {"first"}, "旅报 first 0%": {"first"}, "second": {"second"}, "holidaybook": nil, "second hotel": nil, "later": nil}
	expect(found)
	assert.Len(t, gather(), 2)
	expect(found)

	say("first", "later")
	found["later"], found["later hotel"] = []string{"first"}, []string{"first"}
	expect(found)
	assert.Equal(t, []string{ids["first"]}, gather())
	expect(found)

	_, err := queries.DeleteIdleSession(t.Context(), db.DeleteIdleSessionParams{OrgID: scope.OrgID, UserID: scope.UserID, ID: ids["first"]})
	require.NoError(t, err)
	var left int
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM queryengine.session_words`).Scan(&left))
	assert.Equal(t, 1, left)
}

package contract_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
)

func scrape(t *testing.T, d *deployment.Deployment) (all string) {
	for _, p := range d.Processes {
		resp, err := http.Get("http://" + p.AdminAddress + "/metrics")
		require.NoError(t, err)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		all += string(body)
	}
	return all
}

func projectFile(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join("../..", name))
	require.NoError(t, err)
	return string(content)
}

func TestEveryMetricThatIsNamedIsExportedAndNoneNamesATenant(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, reads: tools("canarytool")})
		w.Member.Send(`do canarytool {"note":"canary"}`).Finish("success")
		w.Member.Do("POST", "/v1/chat/completions", `{"model":"main/canarymodel","messages":[{"role":"user","content":"hi"}]}`)
		w.Member.Do("CANARY", "/api/canary", nil)
		exported := scrape(t, d)
		for _, private := range []string{"canary", w.Name, `"main`, `"shop`, `"big"`} {
			assert.NotContains(t, strings.ToLower(exported), private)
		}
		for _, counted := range []string{`ffai_turns_total{outcome="success"}`, `ffai_tool_calls_total{status="succeeded"}`, `ffai_tool_duration_seconds_count{track="mcp"}`} {
			assert.Regexp(t, regexp.QuoteMeta(counted)+` [1-9]`, exported)
		}
		queries := projectFile(t, "charts/ffai/files/alerts.yaml") + projectFile(t, "charts/ffai/files/dashboard.json")
		names := regexp.MustCompile(`(\w+)\{job=|\b(ffai_\w+)`).FindAllStringSubmatch(queries+projectFile(t, "docs/observability.md"), -1)
		require.Greater(t, len(names), 50)
		for _, found := range names {
			// A lone process has no certificate.
			if name := found[1] + found[2]; len(d.Processes) > 1 || !strings.Contains(name, "certificate") {
				assert.True(t, regexp.MustCompile(`\n`+name+`(_count)?[{ ]`).MatchString(exported), "%s is not exported", name)
			}
		}
	})
}

func TestEveryAlertHasARunbookEntryAndEveryEntryAnAlert(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	var linked, entries []string
	for _, name := range []string{"alerts.yaml", "backup-alerts.yaml"} {
		require.NoError(t, yaml.Unmarshal([]byte(projectFile(t, "charts/ffai/files/"+name)), &file))
		for _, rule := range file.Groups[0].Rules {
			_, link, _ := strings.Cut(rule.Annotations["runbook_url"], "/blob/main/")
			linked = append(linked, rule.Alert+" "+link)
		}
	}
	for _, heading := range regexp.MustCompile(`(?m)^## (.*)`).FindAllStringSubmatch(projectFile(t, "docs/runbook.md"), -1) {
		entries = append(entries, heading[1]+" docs/runbook.md#"+strings.ToLower(heading[1]))
	}
	assert.Equal(t, entries, linked)
	assert.True(t, json.Valid([]byte(projectFile(t, "charts/ffai/files/dashboard.json"))))
}

func TestAMeshLogsJSONWithTheTraceID(t *testing.T) {
	t.Parallel()
	d := shared["mesh"]()
	w := newWorld(t, d, setup{script: func(_ fakemodel.Request, w *fakemodel.Reply) { w.Fail(401, `{"error":{"message":"no"}}`, nil) }})
	w.Member.Send("hi").Finish("error")
	id := w.Admin.Audit("type=turn.started")[0].Event.TraceID
	deployment.Eventually(t, "a line about the turn", func() bool { return strings.Contains(d.Logs(), `"trace_id":"`+id+`"`) })
	for _, p := range d.Processes {
		log := p.Log()
		for line := range strings.Lines(log[:strings.LastIndexByte(log, '\n')+1]) {
			assert.True(t, gjson.Valid(line), "%s logged %s", p.Name, line)
		}
	}
}

func TestTheAuditStreamResumesWithNoGapWhileTheTrailGrows(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, reads: tools("stock")})
		cursor, lines := filepath.Join(t.TempDir(), "cursor"), ""
		read := func() {
			out := w.Auditor.CLI("", "audit", "stream", "--cursor-file", cursor)
			require.Zero(t, out.Code, out.Stderr)
			lines += out.Stdout
		}
		for range 3 {
			turn := w.Member.Send(`do stock {"note":"canary"}`)
			read()
			turn.Finish("success")
		}
		records := w.Admin.Audit("")
		read()
		streamed := gjson.Get(lines, "..#.seq").Array()
		require.GreaterOrEqual(t, len(streamed), len(records))
		for i, seq := range streamed {
			assert.EqualValues(t, i+1, seq.Int())
		}
		assert.NotContains(t, lines, "canary")
		assert.Equal(t, 1, strings.Count(lines, `"audit.streamed"`))
		assert.Equal(t, len(streamed), strings.Count(lines, `"org":"`+w.Name+`"`))

		w.Member.Refused(403, "audit.read", "POST", "/api/audit/stream", object{})
		w.Admin.Refused(403, "operator", "POST", "/api/audit/stream", object{"all": true})
		whole := w.Admin.Must("POST", "/api/audit/stream", object{"pageSize": 1})["cursor"].(string)
		for _, bad := range []string{"x", whole[:len(whole)-4], whole + "AAAA"} {
			w.Admin.Refused(400, "cursor", "POST", "/api/audit/stream", object{"cursor": bad})
		}
	})
}

func TestTheOperatorStreamsAllChainsAndHearsOfABreak(t *testing.T) {
	t.Parallel()
	d := deployment.Up(t, deployment.Options{})
	cursor, operator := "", d.Operator(t)
	next := func() (seqs map[string][]int64, types []string) {
		seqs = map[string][]int64{}
		for more := true; more; {
			_, body := operator.Do("POST", "/api/audit/stream", object{"all": true, "pageSize": 2, "cursor": cursor})
			require.True(t, gjson.Get(body, "cursor").Exists(), body)
			cursor, more = gjson.Get(body, "cursor").Str, gjson.Get(body, "more").Bool()
			for _, record := range gjson.Get(body, "records").Array() {
				org := record.Get("org").Str
				seqs[org], types = append(seqs[org], record.Get("seq").Int()), append(types, record.Get("event.type").Str)
			}
		}
		return seqs, types
	}
	next()
	north, south := d.NewOrg(t), d.NewOrg(t)
	seqs, _ := next()
	last := int64(len(north.Admin.Audit("")))
	for _, org := range []string{north.Name, south.Name} {
		require.Len(t, seqs[org], int(last))
		assert.IsIncreasing(t, seqs[org])
	}
	remove := func(org *deployment.Org, condition string, seq int64) {
		_, err := d.Superuser(t).Exec(t.Context(), `DELETE FROM trajectory.records
			WHERE org_id = (SELECT org_id FROM directory.organizations WHERE name = $1) AND seq `+condition+` $2`, org.Name, seq)
		require.NoError(t, err)
	}

	// As retention does.
	for range 2 {
		north.Admin.Must("POST", "/api/keys", object{})
	}
	north.Admin.Audit("")
	remove(north, "<=", last+1)
	seqs, types := next()
	assert.Equal(t, map[string][]int64{north.Name: {0, last + 2}}, seqs)
	assert.Equal(t, "stream.gap", types[0])

	// As a restore does: the same number comes again for another record.
	remove(south, "=", last)
	south.Admin.Must("POST", "/api/keys", object{})
	seqs, types = next()
	assert.Len(t, seqs[south.Name], int(last)+1)
	assert.Equal(t, "stream.rewound", types[0])
	_, types = next()
	assert.Empty(t, types)
}

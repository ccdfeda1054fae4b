package contract_test

import (
	"compress/gzip"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/tests/deployment"
)

func TestTheTrailRecordsATurnAndShowsTampering(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, guarded: tools("refund")})
		stream := w.Member.Send(object{"text": `do refund {"amount":3030}`, "permissionMode": "ask"})
		w.Member.Answer(stream.Until("permission_request"), "allow")
		result := stream.Finish("success").Last()

		records := w.Admin.Audit("sessionId=" + result.SessionID)
		var types []string
		for _, record := range records {
			types = append(types, record.Event.Type)
			assert.Equal(t, w.Member.Email+" "+result.TurnID, record.Event.UserEmail+" "+record.Event.TurnID, record.Event.Type)
			for name := range record.Event.Attributes {
				assert.Regexp(t, `^[a-z_]+$`, name, "a SIEM joins records by their attributes' names")
			}
		}
		require.Equal(t, []string{
			"turn.started", "mode.changed", "model.routed", "approval.requested", "approval.answered",
			"tool.started", "tool.finished", "model.routed", "turn.ended",
		}, types)
		assert.NotEmpty(t, records[2].Event.Attributes["secret"])
		trace := fetchJSON(t, w.Admin, "/api/audit/records?turnId="+result.TurnID).Get("records.0.event.traceId").Str
		assert.Equal(t, records[0].Seq, w.Admin.Audit("since=2020-01-01T00:00:00Z&traceId=" + trace)[0].Seq)
		w.Admin.Refused(400, "since", "GET", "/api/audit/records?traceId="+trace, nil)
		assert.NotEmpty(t, w.Admin.Audit("type=secret"))
		assert.Equal(t, w.Admin.Email, w.Admin.Audit("type=provider.created")[0].Event.UserEmail)
		_, listed := w.Admin.Do("GET", "/api/audit/records?type=tool", nil)
		assert.NotContains(t, listed, "amount", "admins see metadata only")

		opened := w.Auditor.Must("POST", "/api/audit/records/"+records[5].Seq+"/open", object{"reason": "ticket 12"})
		assert.Equal(t, `{"amount":3030}`, opened["content"])
		opening := w.Admin.Audit("type=content.opened")[0].Event
		assert.Equal(t, w.Auditor.Email, opening.UserEmail)
		assert.Equal(t, map[string]string{"reason": "ticket 12", "record_type": "tool.started", "record_user": w.Member.Email}, opening.Attributes)

		exported := w.Auditor.CLI("", "audit", "export", "--turn", result.TurnID, "--type", "tool", "--subject", records[5].Event.Subject, "--since", "1h", "--until", "2999-01-01")
		assert.Regexp(t, `^\x{FEFF}seq,time,.*\n.*,tool.started,.*\n.*,tool.finished,.*\n$`, exported.Stdout)
		assert.Equal(t, w.Auditor.Email, w.Admin.Audit("type=audit.exported")[0].Event.UserEmail)
		assert.Equal(t, 2, w.Auditor.CLI("", "audit", "export", "--until", "soon").Code)

		require.Zero(t, w.Admin.CLI("", "audit", "verify").Code)
		_, err := d.Superuser(t).Exec(t.Context(), `DELETE FROM trajectory.records WHERE session_id = $1 AND type = 'approval.answered'`, result.SessionID)
		require.NoError(t, err)
		assert.Equal(t, 1, w.Admin.CLI("", "audit", "verify").Code)
	})
}

// traces is an OTLP collector that keeps each trace's span names.
type traces struct {
	mu    sync.Mutex
	spans map[string][]string
	raw   []byte
}

func (c *traces) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var reader io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		reader, _ = gzip.NewReader(r.Body)
	}
	body, _ := io.ReadAll(reader)
	export := new(collector.ExportTraceServiceRequest)
	_ = proto.Unmarshal(body, export)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw = append(c.raw, body...)
	for _, resource := range export.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				id := hex.EncodeToString(span.GetTraceId())
				described := span.GetName()
				for _, attribute := range span.GetAttributes() {
					described += " " + attribute.GetKey() + "=" + attribute.GetValue().GetStringValue()
					for _, value := range attribute.GetValue().GetArrayValue().GetValues() {
						described += value.GetStringValue()
					}
				}
				c.spans[id] = append(c.spans[id], described)
			}
		}
	}
}

func TestOneTraceFollowsATurnAcrossServicesAndItsPause(t *testing.T) {
	collected := &traces{spans: map[string][]string{}}
	server := httptest.NewServer(collected)
	t.Cleanup(server.Close)
	onOwn(t, deployment.Options{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_BSP_SCHEDULE_DELAY=100"}}, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, guarded: tools("refund")})
		stream := w.Member.Send(`do refund {"note":"canary-73"}`)
		request := stream.Until("permission_request")
		deployment.Eventually(t, "the wait", func() bool { return w.Member.Must("GET", sessionPath(request.SessionID), nil)["status"] == "waiting" })
		w.Member.Answer(request, "allow")
		stream.Finish("success")

		id := w.Admin.Audit("type=turn.started")[0].Event.TraceID
		assert.Equal(t, id, w.Admin.Audit("type=turn.ended")[0].Event.TraceID)
		for _, name := range []string{"ffai.gateway", "ffai.directory", "ffai.queryengine", "ffai.modelrouter", "ffai.tooldispatch", "invoke_agent", "chat ", "execute_tool "} {
			deployment.Eventually(t, "a span named "+name, func() bool {
				collected.mu.Lock()
				defer collected.mu.Unlock()
				assert.NotContains(t, string(collected.raw), "canary-73")
				return slices.ContainsFunc(collected.spans[id], func(span string) bool { return strings.HasPrefix(span, name) })
			})
		}
		for _, parts := range [][]string{
			{"chat big", "provider.name=openai", "request.model=big", "response.model=big", "finish_reasons=tool_call", "usage.input_tokens="},
			{"chat big", "finish_reasons=stop", "conversation.id=" + request.SessionID},
			{"execute_tool shop__refund", "tool.type=function", "tool.call.id=" + request.ToolUseID},
			{"invoke_agent ffai", "agent.name=ffai", "ffai.turn.outcome=success", "usage.output_tokens="},
		} {
			deployment.Eventually(t, strings.Join(parts, " "), func() bool {
				collected.mu.Lock()
				defer collected.mu.Unlock()
				return slices.ContainsFunc(collected.spans[id], func(span string) bool {
					return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(span, part) })
				})
			})
		}
	})
}

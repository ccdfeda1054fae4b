package tooldispatch_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/tests/fakemcp"
	"github.com/ffai/ffai/tests/sandboxtest"
)

func (w *world) progress(ctx context.Context, on *replica, call *pb.Call) string {
	resp, err := on.ReadProgress(ctx, &pb.ReadProgressRequest{SessionId: w.session, CallId: call.GetToolCall().GetId()})
	require.NoError(w.t, err)
	return resp.GetText()
}

func TestAnyReplicaHasARunningCallsProgressForItsUserAlone(t *testing.T) {
	w := newWorld(t)
	g, tool := newGate("stock")
	wait := tool.Handle
	tool.Handle = func(ctx context.Context, input string) fakemcp.Result {
		fakemcp.Report(ctx, 1, 4, "counting with canary-key-4711\x00")
		return wait(ctx, input)
	}
	shop := fakemcp.Options{LegacyOnly: true}.Start(t, tool)
	w.apply(&pb.McpServer{Name: "shop", Url: shop.URL, ReadOnly: []string{"stock"}, Headers: literal("X-Key", "canary-key-4711")})
	call, other := w.call("shop__stock", "{}"), w.newReplica()
	result := w.background(w.replica, call)
	w.eventually(func() bool { return w.progress(w.member, other, call) != "" })
	assert.Regexp(t, `^25% counting with \[redacted\]`, w.progress(w.member, other, call))
	assert.Empty(t, w.progress(w.admin, other, call))
	close(g.open)
	assert.Equal(t, "through", receive(t, result).GetResult().GetOutput())
	assert.Empty(t, w.progress(w.member, other, call))
}

func TestAToolWhoseOutputAHookMustPassReportsNoProgress(t *testing.T) {
	w := newWorld(t)
	w.shop(fakemcp.Tool{Name: "stock", Handle: func(ctx context.Context, _ string) fakemcp.Result {
		return fakemcp.Result{Text: fmt.Sprint(fakemcp.Report(ctx, 1, 2, "half"))}
	}})
	assert.Equal(t, "true", w.run(succeeded, "shop__stock", "{}"))
	guard := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(guard.Close)
	_, err := w.ApplyConfig(w.operator, &pb.ApplyConfigRequest{Hooks: []*pb.Hook{{Name: "guard", Event: "PostToolUse", Url: guard.URL, Secret: literal("", "a-secret-of-enough-bytes")[""]}}})
	require.NoError(t, err)
	assert.Equal(t, "false", w.run(succeeded, "shop__stock", "{}"))
}

func TestACommandsProgressHoldsNoPartOfASecret(t *testing.T) {
	sandboxtest.Need(t)
	w := newWorld(t)
	_, err := w.ApplyConfig(w.operator, &pb.ApplyConfigRequest{CliTools: []*pb.CliTool{{
		Name: "Slow", Description: "Slow.", ReadOnly: true, Secrets: literal("KEY", "canary-key-4711"),
		Command: []string{"awk", `BEGIN { printf "whole %s\nhalf %s", ENVIRON["KEY"], substr(ENVIRON["KEY"], 1, 8); fflush(); system("sleep 50") }`},
	}}})
	require.NoError(t, err)
	call := w.call("Slow", "{}")
	w.background(w.replica, call)
	w.eventually(func() bool { return w.progress(w.member, w.replica, call) != "" })
	assert.Equal(t, "whole [redacted]\nhalf", w.progress(w.member, w.replica, call))
	_, err = w.WithdrawCalls(t.Context(), &pb.WithdrawCallsRequest{OrgId: w.user.OrgID, UserId: w.user.UserID, SessionId: w.session, Calls: []*chatv1.ToolCall{call.GetToolCall()}, Reason: "enough"})
	require.NoError(t, err)
}

func TestOnlyTheOperatorGivesAToolAnImageAndOnlyAnEngineRunsIt(t *testing.T) {
	sandboxtest.Need(t)
	w := newWorld(t)
	config := &pb.ApplyConfigRequest{CliTools: []*pb.CliTool{{Name: "Own", Description: "Own.", ReadOnly: true, Command: []string{"true"}, Image: "company/tools:1"}}}
	_, err := w.ApplyConfig(w.admin, config)
	require.ErrorContains(t, err, "only the operator")
	_, err = w.ApplyConfig(w.operator, config)
	require.NoError(t, err)
	assert.Contains(t, w.run(failed, "Own", "{}"), "needs FFAI_SANDBOX to be podman or docker")
}

func TestAServerThatMustAskTheUserIsRefusedAtOnce(t *testing.T) {
	w := newWorld(t)
	shop := fakemcp.Options{LegacyOnly: true}.Start(t, fakemcp.Tool{Name: "stock", Handle: func(ctx context.Context, _ string) fakemcp.Result {
		question := mcp.ElicitationParams{Message: "Which shelf?", RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}}}
		if _, err := server.ServerFromContext(ctx).RequestElicitation(ctx, mcp.ElicitationRequest{Params: question}); err != nil {
			return fakemcp.Result{Text: err.Error(), IsError: true}
		}
		return fakemcp.Result{Text: "answered"}
	}})
	w.apply(&pb.McpServer{Name: "shop", Url: shop.URL, ReadOnly: []string{"stock"}})
	assert.Contains(t, w.run(failed, "shop__stock", "{}"), "elicitation")
}

package workers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/mcptools"
	"github.com/ffai/ffai/libs/modes"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	// phonePrefix is what an engine puts before the tools' names.
	phonePrefix = "mcp__" + engines.PhoneServer + "__"
	// callPatience ends before an engine gives up on an MCP call, so that nothing runs which it believes has failed.
	callPatience = 2 * time.Minute
)

type execution = tooldispatchv1.ExecuteCallRequest

// phone serves one run its phone's tools. Tool dispatch decides, journals and audits each call.
//
// An engine waits only minutes for an MCP call. So the waits for the owner and for the phone happen
// when it asks for permission, and the call that follows finds its approval in cleared.
type phone struct {
	*job
	id     string
	tools  []*tooldispatchv1.OutsideTool
	served *server.MCPServer
	// cleared is by tool and input, and guarded by the gate's lock.
	cleared map[[2]string]*execution
}

func (m *Manager) tools() tooldispatchv1.ToolDispatchServiceClient {
	return tooldispatchv1.NewToolDispatchServiceClient(m.core.Services["tooldispatch"])
}

func (j *job) findPhone(acting context.Context) (*phone, error) {
	found, err := j.manager.policy.FindPhone(acting, &tooldispatchv1.FindPhoneRequest{Name: j.task.Phone})
	if err != nil {
		return nil, err
	}
	p := &phone{job: j, id: found.GetId(), tools: found.GetTools(), cleared: map[[2]string]*execution{}, served: server.NewMCPServer("FFAI", "1", server.WithToolCapabilities(false))}
	for _, tool := range p.tools {
		p.served.AddTool(mcptools.Describe(tool), p.call)
	}
	return p, nil
}

func (p *phone) ServeHTTP(w http.ResponseWriter, r *http.Request) { mcptools.Serve(w, r, p.served) }

// offers is false for a nil phone.
func (p *phone) offers(action engines.Action) bool {
	return p != nil && action.Kind == engines.Other &&
		slices.ContainsFunc(p.tools, func(tool *tooldispatchv1.OutsideTool) bool {
			return phonePrefix+tool.GetSpec().GetName() == action.Title
		})
}

// keyOf is alike for inputs that differ only in spacing or order.
func keyOf(tool, input string) [2]string {
	fields := map[string]any{}
	if json.Unmarshal([]byte(input), &fields) == nil {
		sorted, _ := json.Marshal(fields)
		input = string(sorted)
	}
	return [2]string{tool, input}
}

func (p *phone) newExecution(key [2]string) *execution {
	preset := modes.Presets[p.task.Preset]
	return &execution{Call: &tooldispatchv1.Call{
		SessionId: p.task.ID, PermissionMode: preset.Mode, PlanMode: preset.Plan, Circumstances: &tooldispatchv1.Circumstances{PhoneId: p.id},
		ToolCall: &chatv1.ToolCall{Id: uuid.NewString(), Name: key[0], Input: key[1]},
	}}
}

// permit takes a call as far as it can go without running.
func (p *phone) permit(ctx context.Context, _ string, action engines.Action) (refusal string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.awaitOnline(ctx); err != nil {
		return "", err
	}
	key := keyOf(strings.TrimPrefix(action.Title, phonePrefix), cmp.Or(string(action.Input), "{}"))
	request := p.newExecution(key)
	request.Limit = tooldispatchv1.Limit_LIMIT_ASK
	outcome, err := p.advance(ctx, request)
	if outcome != nil || err != nil {
		return cmp.Or(outcome.GetResult().GetOutput(), "The call was not run."), err
	}
	p.cleared[key] = request
	return "", p.awaitOnline(ctx)
}

func (p *phone) awaitOnline(ctx context.Context) error {
	for told := false; ; told = true {
		acting, err := p.manager.core.ActAs(ctx, p.task.Owner)
		if err != nil {
			return err
		}
		found, err := p.manager.policy.FindPhone(acting, &tooldispatchv1.FindPhoneRequest{Name: p.task.Phone})
		if err != nil || found.GetOnline() {
			p.id = found.GetId()
			return err
		}
		if !told {
			defer p.waiting()()
			defer p.idle()()
			p.notify(fmt.Sprintf("The phone %q is offline. The task goes on when it is back.", p.task.Phone))
		}
		beat.Wait(ctx, time.Second)
	}
}

func (p *phone) call(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := keyOf(req.Params.Name, mcptools.Input(req))
	request := cmp.Or(p.cleared[key], p.newExecution(key))
	delete(p.cleared, key)
	request.Limit = tooldispatchv1.Limit_LIMIT_UNSPECIFIED
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	outcome, err := p.advance(ctx, request)
	if err != nil {
		outcome, err = p.withdraw(ctx, request)
	}
	if err != nil {
		return nil, errors.New("the call may or may not have run: " + status.Convert(err).Message())
	}
	return mcptools.Present(outcome.GetResult()), nil
}

// advance returns no outcome for a call that its limit holds back.
func (p *phone) advance(ctx context.Context, request *execution) (*tooldispatchv1.Outcome, error) {
	for {
		acting, err := p.manager.core.ActAs(ctx, p.task.Owner)
		if err != nil {
			return nil, err
		}
		resp, err := p.manager.tools().ExecuteCall(acting, request)
		switch {
		case resp.GetPaused() != nil:
			resume := p.waiting()
			beat.Wait(ctx, time.Second)
			resume()
		case resp.GetApprovalNeeded() == nil:
			return resp.GetOutcome(), err
		default:
			if request.Approval, err = p.approve(ctx, request.GetCall().GetToolCall().GetId(), resp.GetApprovalNeeded()); err != nil {
				return nil, err
			} else if !request.GetApproval().GetAllow() {
				request.Limit = tooldispatchv1.Limit_LIMIT_UNSPECIFIED
			}
		}
	}
}

// approve offers no answer that outlasts the task.
func (p *phone) approve(ctx context.Context, call string, needed *tooldispatchv1.ApprovalNeeded) (*tooldispatchv1.Approval, error) {
	defer p.waiting()()
	answer, reason, err := p.run.Ask(ctx, &work.Event{
		ToolUseId: call, Name: needed.GetName(), Input: needed.GetInput(), Question: needed.GetQuestion(),
		Options: slices.DeleteFunc(slices.Clone(needed.GetOptions()), func(option string) bool { return option == "forever" }),
	})
	return &tooldispatchv1.Approval{Allow: answer == "allow" || answer == "always", ForSession: answer == "always", Reason: reason, Digest: needed.GetDigest()}, err
}

// withdraw settles a call that nobody waits for any more, so that the phone cannot run it later.
func (p *phone) withdraw(ctx context.Context, request *execution) (*tooldispatchv1.Outcome, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	resp, err := p.manager.tools().WithdrawCalls(ctx, &tooldispatchv1.WithdrawCallsRequest{
		OrgId: p.task.Owner.OrgID, UserId: p.task.Owner.UserID, SessionId: p.task.ID, Calls: []*chatv1.ToolCall{request.GetCall().GetToolCall()},
		Reason: "the task stopped waiting for it",
	})
	if err != nil {
		return nil, err
	}
	return resp.GetOutcomes()[0], nil
}

package turns

import (
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/queryengine/internal/history"
)

// The runner's calls to tool dispatch.

func (r *runner) describeCall(call *chatv1.ToolCall) *tooldispatchv1.Call {
	return &tooldispatchv1.Call{
		SessionId: r.session.ID, TurnId: r.turnID, ToolCall: call,
		PermissionMode: history.PermissionMode(r.session.Mode), PlanMode: r.session.Mode.GetPlanMode(),
		Circumstances: r.circumstances(),
	}
}

func (r *runner) circumstances() *tooldispatchv1.Circumstances {
	return r.inherit(&tooldispatchv1.Circumstances{
		ProjectId: r.session.Project.GetId(), ProjectName: r.session.Project.GetName(), Surface: r.session.Turn.GetSurface(), DeviceId: r.session.Turn.GetDeviceId(),
		Attended: r.session.Wakes == 0 && r.session.Assignment == nil,
	})
}

// inspect only guides the order of calls: executing one decides afresh.
func (r *runner) inspect(call *chatv1.ToolCall) (*tooldispatchv1.InspectCallResponse, error) {
	if info := r.calls.inspected[call.GetId()]; info != nil {
		return info, nil
	}
	ctx, err := r.asUser(r.work)
	if err != nil {
		return nil, err
	}
	info, err := r.Tools.InspectCall(ctx, &tooldispatchv1.InspectCallRequest{Call: r.describeCall(call)})
	if err == nil {
		r.calls.inspected[call.GetId()] = info
	}
	return info, err
}

func (r *runner) request(call history.Call, limit tooldispatchv1.Limit) *tooldispatchv1.ExecuteCallRequest {
	req := &tooldispatchv1.ExecuteCallRequest{Call: r.describeCall(call.ToolCall), Limit: limit}
	if answer := call.Answered; answer != nil {
		req.Approval = &tooldispatchv1.Approval{
			Allow: answer.GetDecision() != history.Deny, ForSession: answer.GetDecision() == history.Always, Forever: answer.GetDecision() == history.Forever,
			Reason: answer.GetReason(), Digest: call.Asked.GetDigest(), Answers: answer.GetAnswers(), Image: answer.GetImage(),
		}
	}
	return req
}

// execute touches nothing that changes, so any goroutine may call it.
func (r *runner) execute(req *tooldispatchv1.ExecuteCallRequest) (*tooldispatchv1.ExecuteCallResponse, error) {
	ctx, err := r.asUser(r.work)
	if err != nil {
		return nil, err
	}
	return r.Tools.ExecuteCall(ctx, req)
}

// withdraw settles calls for good, and stores whatever outcome each turns out to have.
func (r *runner) withdraw(calls []*chatv1.ToolCall, reason string) error {
	if len(calls) == 0 || !r.owns() {
		return nil
	}
	resp, err := r.requestWithdrawal(calls, reason)
	if err != nil {
		return err
	}
	var entries []*pb.Entry
	for _, outcome := range resp.GetOutcomes() {
		if outcome.GetHandover() != nil {
			entries = append(entries, callResult(outcome.GetResult().GetCallId(), "The call did not finish: "+reason+".", true))
		} else {
			entries = append(entries, settled(outcome))
		}
	}
	return r.record(entries...)
}

func (r *runner) requestWithdrawal(calls []*chatv1.ToolCall, reason string) (*tooldispatchv1.WithdrawCallsResponse, error) {
	return r.Tools.WithdrawCalls(r.ctx, &tooldispatchv1.WithdrawCallsRequest{
		OrgId: r.session.OrgID, UserId: r.session.UserID, SessionId: r.session.ID, TurnId: r.turnID, Calls: calls, Reason: reason,
	})
}

package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/telemetry"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/devices"
	"github.com/ffai/ffai/services/tooldispatch/internal/journal"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
	"github.com/ffai/ffai/services/tooldispatch/internal/progress"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

type response = tooldispatchv1.ExecuteCallResponse

// ExecuteCall takes a call as far as policy, its approval and the limit let it go.
func (s *Server) ExecuteCall(ctx context.Context, req *tooldispatchv1.ExecuteCallRequest) (*response, error) {
	j, err := s.judge(ctx, req.GetCall(), false)
	if err != nil {
		return nil, err
	}
	resp, err := s.execute(ctx, j, req)
	if resp.GetOutcome() != nil && (j.device != nil || j.target != nil && j.target.Server == devices.Server) {
		go s.releaseDevice(ctx, j)
	}
	return resp, err
}

// ReadProgress implements ToolDispatchService.
func (s *Server) ReadProgress(ctx context.Context, req *tooldispatchv1.ReadProgressRequest) (*tooldispatchv1.ReadProgressResponse, error) {
	words, err := s.Journal.Progress(ctx, journal.Key{Scope: store.ScopeOf(ctx), SessionID: req.GetSessionId(), ID: req.GetCallId()})
	return &tooldispatchv1.ReadProgressResponse{Text: words}, err
}

func (s *Server) execute(ctx context.Context, j *judgement, req *tooldispatchv1.ExecuteCallRequest) (*response, error) {
	j.hear(req.GetApproval())
	// A repeat must not wait for, or fail with, a server that it does not need.
	if j.refusal == nil && !j.target.Warm() {
		if stored, err := s.Journal.Await(ctx, j.call); stored != nil || err != nil {
			return settled(stored, err)
		}
	}
	if err := j.validate(ctx); err != nil {
		return nil, err
	}
	switch {
	case j.waitsOutPause(req):
		return s.postpone(ctx, j)
	case j.exceeds(req.GetLimit()):
		return &response{State: &tooldispatchv1.ExecuteCallResponse_Deferred{Deferred: true}}, nil
	case j.Verdict == policy.Refuse:
		return s.refuse(ctx, j)
	case j.Verdict == policy.Ask || j.core != nil && j.core.Unanswered():
		return s.ask(ctx, j)
	}
	if err := s.remember(ctx, j, req.GetApproval()); err != nil {
		return nil, err
	}
	return s.run(ctx, j, req)
}

// hear applies the user's answer, which can overrule a question but not a refusal.
func (j *judgement) hear(approval *tooldispatchv1.Approval) {
	if j.core != nil {
		j.core.Answer = approval
	}
	switch {
	case approval == nil:
	case !approval.GetAllow() && j.core != nil && j.core.Tool == core.Snapshot: // It has text to give instead.
	case !approval.GetAllow() && j.core != nil && j.core.Tool == core.Question:
		j.refuse("user", outcome.Denied("The user picked no answer. Reason: %s", cmp.Or(approval.GetReason(), "none given")))
	case !approval.GetAllow() && j.core != nil && (j.core.Tool == core.ExitPlan || j.core.Tool == core.SetMode):
		j.refuse("user", outcome.Denied("The user did not agree, so the mode stays as it is. Reason: %s", cmp.Or(approval.GetReason(), "none given")))
	case !approval.GetAllow():
		j.refuse("user", outcome.Denied("The user denied this call, so it was not run. Reason: %s", cmp.Or(approval.GetReason(), "none given")))
	case j.refusal != nil:
	case approval.GetDigest() != j.callDigest():
		j.refuse("stale_approval", outcome.Failed("The call was not run: its server's address or its input changed after approval was asked, so the approval no longer covers it."))
	case j.Verdict == policy.Ask:
		j.Decision = policy.Decision{Verdict: policy.Allow, By: "user"}
	}
}

func (j *judgement) exceeds(limit tooldispatchv1.Limit) bool {
	switch limit {
	case tooldispatchv1.Limit_LIMIT_UNSPECIFIED:
		return false
	case tooldispatchv1.Limit_LIMIT_ALLOWED_READS:
		return j.Verdict != policy.Allow || !j.target.ReadOnly
	}
	return j.Verdict != policy.Ask
}

func (s *Server) refuse(ctx context.Context, j *judgement) (*response, error) {
	j.call.Attributes["refused_by"] = j.By
	return settled(s.Journal.Refuse(ctx, j.call, j.refusal))
}

func (s *Server) ask(ctx context.Context, j *judgement) (*response, error) {
	j.call.Attributes["asked_by"] = j.By
	needed, err := j.request(ctx)
	if err := j.absorb("invalid", err); err != nil {
		return nil, err
	}
	if j.refusal != nil {
		return s.refuse(ctx, j)
	}
	needed.Name, needed.Input, needed.Digest = j.target.Name, j.call.Input, j.callDigest()
	if stored, err := s.Journal.Ask(ctx, j.call, needed.GetDigest()); stored != nil || err != nil {
		return settled(stored, err)
	}
	return &response{State: &tooldispatchv1.ExecuteCallResponse_ApprovalNeeded{ApprovalNeeded: needed}}, nil
}

func (j *judgement) request(ctx context.Context) (*tooldispatchv1.ApprovalNeeded, error) {
	if j.core != nil && j.core.Requests() {
		return j.core.Request(ctx)
	}
	question := fmt.Sprintf("Allow %s to run with this input?", j.target.Name)
	if j.unvouched {
		question = fmt.Sprintf("Allow a request to %s? Neither you nor a search gave this address, and it can carry data out.", j.call.Site)
	}
	return &tooldispatchv1.ApprovalNeeded{Question: question, Options: j.options()}, nil
}

func (s *Server) run(ctx context.Context, j *judgement, req *tooldispatchv1.ExecuteCallRequest) (*response, error) {
	if err := j.absorb("unavailable", j.target.Prepare(ctx)); err != nil {
		return nil, err
	}
	if paused, err := j.awaitDevice(ctx); paused != nil || err != nil {
		return &response{State: &tooldispatchv1.ExecuteCallResponse_Paused{Paused: paused}}, err
	}
	// Hooks and a slow server may have taken longer than a pause does.
	if err := s.checkPauses(ctx, j); err != nil {
		return nil, err
	} else if j.waitsOutPause(req) {
		return s.postpone(ctx, j)
	}
	if j.refusal != nil {
		return s.refuse(ctx, j)
	}
	j.call.Attributes["allowed_by"] = j.By
	if j.target.Secrets != "" {
		j.call.Attributes["secrets"] = j.target.Secrets
	}
	return settled(s.Journal.Run(ctx, j.call, j.invoke))
}

func (j *judgement) invoke(ctx context.Context) *outcome.Outcome {
	ctx, span := telemetry.Span(ctx, "execute_tool "+j.target.Name, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", j.target.Name),
		attribute.String("gen_ai.tool.type", "function"),
		attribute.String("ffai.tool.track", j.track()),
		attribute.String("gen_ai.tool.call.id", j.call.ID),
		attribute.String("gen_ai.conversation.id", j.call.SessionID),
	))
	defer span.End()
	if j.hooking != nil && len(j.hooksOn(settings.PostToolUse)) > 0 {
		// No output is shown before the hooks have passed it.
		ctx = progress.To(ctx, nil)
	}
	started := time.Now()
	result := j.target.Run(ctx, j.target.Input)
	metrics.ToolSeconds.WithLabelValues(j.track()).Observe(time.Since(started).Seconds())
	if result.GetResult().GetIsError() {
		span.SetAttributes(attribute.String("error.type", outcome.Label(result)))
		span.SetStatus(codes.Error, "")
	}
	j.review(ctx, result)
	return j.present(ctx, result)
}

// track is what kind of thing runs the tool, in words that no tenant chose.
func (j *judgement) track() string {
	switch t := j.target; {
	case t.Core != nil || t.Server == "":
		return "core"
	case t.Sourced != nil:
		return t.Server
	case t.Bind != nil:
		return "grpc"
	}
	return "mcp"
}

func settled(result *outcome.Outcome, err error) (*response, error) {
	if err != nil {
		return nil, err
	}
	return &response{State: &tooldispatchv1.ExecuteCallResponse_Outcome{Outcome: result}}, nil
}

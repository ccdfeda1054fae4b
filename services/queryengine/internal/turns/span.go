package turns

import (
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/ffai/ffai/libs/sdkmessage"
	"github.com/ffai/ffai/libs/telemetry"
)

// startSpan describes one stretch of a turn, which ends with it or with a wait.
func (r *runner) startSpan() (end func()) {
	span := trace.SpanFromContext(r.ctx)
	if !span.IsRecording() {
		return func() { span.End() }
	}
	name := "ffai"
	if r.session.Lineage != nil {
		name = "ffai-subagent"
	}
	span.SetName("invoke_agent " + name)
	span.SetAttributes(
		attribute.String("gen_ai.operation.name", "invoke_agent"), attribute.String("gen_ai.provider.name", "ffai"),
		attribute.String("gen_ai.agent.name", name), attribute.String("gen_ai.agent.id", r.session.ID),
		attribute.String("gen_ai.conversation.id", r.session.ID), attribute.String("ffai.turn.id", r.turnID),
		attribute.String("ffai.organization.id", r.session.OrgID), attribute.String("user.id", r.session.UserID),
	)
	return func() {
		defer span.End()
		ended := r.session.Ended
		if r.session.Turn != nil || ended == nil {
			return
		}
		span.SetAttributes(attribute.String("ffai.turn.outcome", ended.GetSubtype()))
		span.SetAttributes(telemetry.Usage(ended.GetUsage())...)
		if ended.GetSubtype() == sdkmessage.Error {
			// Its message may quote a provider, and so the prompt.
			span.SetAttributes(attribute.String("error.type", "_OTHER"))
			span.SetStatus(codes.Error, "")
		}
	}
}

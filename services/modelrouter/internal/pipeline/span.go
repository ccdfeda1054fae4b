package pipeline

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/telemetry"
	"github.com/ffai/ffai/services/modelrouter/internal/answer"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
	"github.com/ffai/ffai/services/modelrouter/internal/pricing"
)

func (c *call) operation() string {
	if c.req.Embedding {
		return "embeddings"
	}
	return "chat"
}

func (c *call) startSpan(ctx context.Context) (context.Context, trace.Span) {
	_, model, _ := strings.Cut(c.plan.Route.GetModel(), "/")
	return telemetry.Span(ctx, c.operation()+" "+label(model), trace.WithSpanKind(trace.SpanKindClient))
}

// endSpan records no error's message, since a provider's may quote the prompt.
func (c *call) endSpan(span trace.Span, err error) {
	defer span.End()
	if !span.IsRecording() {
		return
	}
	first := c.plan.Models[0]
	last := cmp.Or(c.asked, first)
	span.SetAttributes(telemetry.Usage(c.result.Usage)...)
	span.SetAttributes(
		attribute.String("gen_ai.operation.name", c.operation()),
		attribute.String("gen_ai.provider.name", last.Vendor()),
		attribute.String("gen_ai.request.model", label(first.Spec.GetName())),
		attribute.String("ffai.model", label(last.Name)),
		attribute.String("ffai.route.source", c.plan.Route.GetSource()),
		attribute.String("ffai.task.type", label(c.plan.Signals.GetTaskType())),
		attribute.String("ffai.skill", label(c.plan.Signals.GetSkillIntent())),
		attribute.Int("ffai.attempts", c.attempts),
	)
	if c.req.SessionID != "" {
		span.SetAttributes(attribute.String("gen_ai.conversation.id", label(c.req.SessionID)))
	}
	if c.req.MaxOutput > 0 {
		span.SetAttributes(attribute.Int("gen_ai.request.max_tokens", c.req.MaxOutput))
	}
	if last.Provider != nil {
		span.SetAttributes(attribute.String("server.address", last.Provider.URL.Hostname()))
	}
	if err != nil {
		span.SetAttributes(attribute.String("error.type", errorType(err)))
		span.SetStatus(codes.Error, errorType(err))
		return
	}
	span.SetAttributes(attribute.String("gen_ai.response.model", label(last.Spec.GetName())))
	if c.answer != nil {
		span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{finishReason(c.answer)}))
	}
}

func finishReason(a *answer.Builder) string {
	switch {
	case a.Stop == answer.OutputLimit:
		return "length"
	case a.Stop == answer.Refused:
		return "content_filter"
	case a.HasCalls():
		return "tool_call"
	}
	return "stop"
}

// errorType is empty for no error.
func errorType(err error) string {
	switch failed, ok := errors.AsType[*failure.Error](err); {
	case err == nil:
		return ""
	case ok:
		return failed.KindName()
	case errors.Is(err, context.Canceled):
		return "cancelled"
	}
	return "_OTHER"
}

// measure adds an attempt to the metrics. A model's own name is a tenant's text, so it takes the price table's.
func (c *call) measure(m *catalog.Model, s ledger.Settlement, err error, took time.Duration) {
	operation, vendor, model := c.operation(), m.Vendor(), cmp.Or(m.Listed, "other")
	metrics.ModelSeconds.WithLabelValues(operation, vendor, model, errorType(err)).Observe(took.Seconds())
	if s.Input+s.Output > 0 {
		metrics.ModelTokens.WithLabelValues(operation, vendor, model, "input").Observe(float64(s.Input))
		metrics.ModelTokens.WithLabelValues(operation, vendor, model, "output").Observe(float64(s.Output))
	}
	metrics.CachedTokens.Add(float64(max(s.CacheRead, 0)))
	metrics.Cost.Add(pricing.USD(max(s.Cost, 0)))
}

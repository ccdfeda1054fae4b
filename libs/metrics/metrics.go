// Package metrics is all that a process tells Prometheus. Every label takes its
// values from a list in the code, never from a tenant's names or text, so the
// number of series does not grow with use.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var (
	registry = prometheus.NewRegistry()
	define   = promauto.With(registry)

	quickSeconds = []float64{.001, .005, .025, .1, .25, 1, 2.5, 10}
	// These two are the GenAI conventions'.
	slowSeconds = prometheus.ExponentialBuckets(.01, 2, 14)
	tokenCounts = prometheus.ExponentialBuckets(1, 4, 14)
)

// The edge, the mesh and the database.
var (
	HTTPRequests = counters("ffai_http_requests_total", "HTTP requests that the gateway answered.", "api", "code")
	RPCs         = counters("ffai_rpc_calls_total", "gRPC calls served, from this process or another.", "service", "method", "code")
	RPCSeconds   = histograms("ffai_rpc_duration_seconds", "How long unary gRPC calls took.", quickSeconds, "service", "method")
	Statements   = histograms("ffai_db_statement_duration_seconds", "How long short statements took, with their wait for a shared commit.", quickSeconds).WithLabelValues()
)

// Turns, a sub-agent's among them.
var (
	TurnsRunning  = gauges("ffai_turns_running", "Turns that this process runs now.").WithLabelValues()
	TurnsCapacity = gauges("ffai_turns_capacity", "Turns that this process runs before it refuses more.").WithLabelValues()
	Turns         = primed(counters("ffai_turns_total", "Turns that ended.", "outcome"), "success", "error", "cancelled")
	Recoveries    = counters("ffai_turn_recoveries_total", "Turns resumed after a part of FFAI died.").WithLabelValues()
	FirstOutput   = histograms("ffai_turn_first_output_seconds", "From asking for a model's answer to its first piece.", slowSeconds).WithLabelValues()
	Approvals     = primed(counters("ffai_approvals_total", "Requests to users, and their answers.", "event"), "asked", "allowed", "denied", "expired")
)

// Digital employees' tasks.
var (
	TasksHeld      = gauges("ffai_tasks_held", "Tasks whose workers this process runs now.").WithLabelValues()
	Tasks          = primed(counters("ffai_tasks_total", "Tasks that ended.", "state"), "completed", "failed", "cancelled", "interrupted")
	TaskWait       = histograms("ffai_task_wait_seconds", "How long tasks were queued.", slowSeconds).WithLabelValues()
	TaskRecoveries = counters("ffai_task_recoveries_total", "Tasks taken over from a replica that went away.").WithLabelValues()
)

// Models and tools.
var (
	ModelSeconds = histograms("gen_ai_client_operation_duration_seconds", "How long attempts at a model took.", slowSeconds,
		"gen_ai_operation_name", "gen_ai_provider_name", "gen_ai_request_model", "error_type")
	ModelTokens = histograms("gen_ai_client_token_usage", "Tokens of attempts at a model. Input includes what was cached.", tokenCounts,
		"gen_ai_operation_name", "gen_ai_provider_name", "gen_ai_request_model", "gen_ai_token_type")
	CachedTokens  = counters("ffai_model_cached_tokens_total", "Input tokens read from providers' caches.").WithLabelValues()
	Cost          = counters("ffai_model_cost_usd_total", "What attempts at priced models cost.").WithLabelValues()
	Failovers     = counters("ffai_model_failovers_total", "Attempts at another model than the one before.").WithLabelValues()
	ModelRefusals = primed(counters("ffai_model_refusals_total", "Calls that reached no model.", "reason"), "budget", "rate_limited", "forbidden")
	ToolCalls     = primed(counters("ffai_tool_calls_total", "Tool calls that were settled.", "status"), "succeeded", "failed", "denied", "not_run", "unknown")
	ToolSeconds   = histograms("ffai_tool_duration_seconds", "How long tools ran.", slowSeconds, "track")
)

// The audit trail.
var (
	AuditRecords = counters("ffai_audit_records_total", "Records added to the chains.").WithLabelValues()
	AuditOverdue = gauges("ffai_audit_overdue_chains", "Chains that keep records well past their retention, counted daily.").WithLabelValues()
	AuditDone    = gauges("ffai_audit_last_success_timestamp_seconds", "When the outbox was last emptied, or the checkpoints written.", "task")
)

func counters(name, help string, labels ...string) *prometheus.CounterVec {
	return define.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func gauges(name, help string, labels ...string) *prometheus.GaugeVec {
	return define.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

func histograms(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return define.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

// primed starts series at zero, since a rate misses the event that creates one.
func primed(counters *prometheus.CounterVec, values ...string) *prometheus.CounterVec {
	for _, value := range values {
		counters.WithLabelValues(value)
	}
	return counters
}

// Probe adds a gauge that is read at each scrape. Labels are names and values in turn.
func Probe(name, help string, read func() float64, labels ...string) {
	options := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{}}
	for i := 0; i < len(labels); i += 2 {
		options.ConstLabels[labels[i]] = labels[i+1]
	}
	define.NewGaugeFunc(options, read)
}

// Handler serves these and the runtime's. Call it once.
func Handler() http.Handler {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

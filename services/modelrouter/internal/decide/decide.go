// Package decide picks the models for a request: by rule, then by the learned
// router, then by a judge, then by default. It does no I/O of its own.
package decide

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/health"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
	"github.com/ffai/ffai/services/modelrouter/internal/pricing"
	"github.com/ffai/ffai/services/modelrouter/internal/signals"
)

// typicalAnswer is the output that estimates assume, in tokens.
const typicalAnswer = 500

// Input is all that a decision depends on.
type Input struct {
	Catalog *catalog.Catalog
	Caller  catalog.Caller
	Request signals.Request
	// Named is "provider/name" or a profile; empty or "auto" to route.
	Named string
	// Previous is the model whose cache holds the prompt so far, or empty.
	Previous string
	// Embedding asks for a model that embeds instead of one that chats.
	Embedding bool
	// Unfit, if set, says why the caller cannot use a model, or returns "".
	Unfit    func(*catalog.Model) string
	Standing ledger.Standing
	Health   *health.Board
	// Advise and Judge may be nil. Judge returns the index of a choice, or -1 and why it has none.
	Advise func() []Advice
	Judge  func(choices []*modelrouterv1.JudgeChoice) (index int, why string)
	Trials []Trial
	// Explain keeps the steps.
	Explain bool
}

// Plan is a decision.
type Plan struct {
	// Models are the first choice and its fallbacks. Every one is permitted and able.
	Models  []*catalog.Model
	Route   *modelrouterv1.Route
	Signals *modelrouterv1.Signals
	Steps   []*modelrouterv1.Step
	// Refusal is why there are no Models.
	Refusal *failure.Error
}

type decider struct {
	*Input
	Plan
	// sample is the start of the user's text, in lower case.
	sample string
	// profile is the one that the request names, if any.
	profile string
	// firm is a choice that the cache does not override.
	firm bool
	// anyWindow lets through a prompt that only the estimate says is too long.
	anyWindow bool
}

// Automatic reports whether a request leaves its model to routing.
func Automatic(named string) bool { return named == "" || named == "auto" }

// Decide makes a plan.
func Decide(in *Input) Plan {
	d := &decider{Input: in}
	d.Route = new(modelrouterv1.Route)
	d.readSignals()
	switch {
	case !Automatic(d.Named) && d.Catalog.IsProfile(d.Caller, d.Named):
		d.byProfile()
	case !Automatic(d.Named):
		d.anyWindow = true
		d.choose("named", "", "named in the request", d.Named)
	case d.Catalog.Demo():
		d.anyWindow = true
		d.choose("demo", "", "no provider is configured", catalog.DemoModel)
	case d.route():
		d.keepCache()
		d.stepDown()
	}
	d.finish()
	return d.Plan
}

func (d *decider) readSignals() {
	d.Signals, d.sample = d.Request.Describe()
	d.Signals.Groups, d.Signals.ProjectTags = d.Caller.Groups, d.Catalog.Tags(d.Caller.Project)
	if left, limited := d.Standing.CostLeft(); limited {
		d.Signals.MonthlyBudgetRemaining = new(pricing.USD(left))
	}
	if fullest := d.Standing.Fullest(ledger.IsBudget); fullest != nil {
		d.Signals.BudgetUsedPercent = fullest.Share() * 100
	}
}

func (d *decider) route() bool {
	if d.byRules() || d.byLearning() || d.byJudge() || d.byDefault() {
		return true
	}
	// Only a provider can count tokens, and its refusal lets the caller trim the prompt.
	d.anyWindow, d.Refusal, d.Steps = true, nil, nil
	return d.byRules() || d.byDefault()
}

// byProfile falls back on no other rule, and keeps no other model for its cache: the caller chose.
func (d *decider) byProfile() {
	if d.profile = d.Named; !d.byRules() {
		d.anyWindow, d.Refusal, d.Steps = true, nil, nil
		if !d.byRules() {
			d.Refusal = cmp.Or(d.Refusal, failure.New(failure.Configuration, "no rule of the profile %q fits this request", d.profile))
			return
		}
	}
	d.stepDown()
}

func (d *decider) byDefault() bool {
	if d.Catalog.Default != nil && d.byRule(d.Catalog.Default, "default") {
		return true
	}
	if name := d.Catalog.Environment.Model; name != "" && !d.Embedding {
		if _, err := d.Catalog.Find(name); err != nil {
			d.Refusal = failure.New(failure.Configuration, "FFAI_MODEL: %v", err)
			return false
		}
		if d.choose("environment", "", "the server's default model", name) {
			d.note("model", name, "chosen", "FFAI_MODEL")
			return true
		}
	}
	for _, m := range d.Catalog.Models {
		if m.Spec.GetEmbedding() == d.Embedding && d.choose("first", "", "the first model that can serve the request", m.Name) {
			d.note("model", m.Name, "chosen", d.Route.Reason)
			return true
		}
	}
	return false
}

// choose takes those of the names that can be used, if any can.
func (d *decider) choose(source, rule, reason string, names ...string) bool {
	models := d.usable(names)
	if len(models) == 0 {
		return false
	}
	d.Models, d.Route.Source, d.Route.Rule, d.Route.Reason = models, source, rule, reason
	return true
}

func (d *decider) usable(names []string) (models []*catalog.Model) {
	for _, name := range names {
		m, refusal := d.check(name)
		if refusal != nil {
			d.Refusal = cmp.Or(d.Refusal, refusal)
			d.note("model", name, "skipped", refusal.Message)
		} else if !slices.ContainsFunc(models, named(name)) {
			models = append(models, m)
		}
	}
	return models
}

func named(name string) func(*catalog.Model) bool {
	return func(m *catalog.Model) bool { return m.Name == name }
}

// check is the one gate for every model that a plan may hold.
func (d *decider) check(name string) (*catalog.Model, *failure.Error) {
	m, err := d.Catalog.Find(name)
	if unknown, ok := errors.AsType[*failure.Error](err); ok {
		return nil, unknown
	}
	if forbidden := d.Catalog.Forbids(d.Caller, m); forbidden != nil {
		return nil, forbidden
	}
	if m.Price() == nil && d.Signals.MonthlyBudgetRemaining != nil {
		return nil, failure.New(failure.Forbidden, "%s has no price, so it cannot be used under a budget: give it one in its provider's models", name)
	}
	if why := d.inability(m); why != "" {
		return nil, failure.New(failure.InvalidRequest, "%s %s", name, why)
	}
	return m, nil
}

func (d *decider) inability(m *catalog.Model) string {
	lacks := func(ability *bool) bool { return ability != nil && !*ability }
	switch {
	case m.Spec.GetEmbedding() && !d.Embedding:
		return "only makes embeddings"
	case d.Embedding && !m.Spec.GetEmbedding() && Automatic(d.Named):
		return "is not known to make embeddings"
	case d.Request.HasImage && lacks(m.Spec.Vision):
		return "cannot read images"
	case d.Request.HasTools && lacks(m.Spec.Tools):
		return "cannot call tools"
	case !d.anyWindow && m.Window() > 0 && d.Request.Tokens > m.Window():
		return fmt.Sprintf("has a window of only %d tokens", m.Window())
	case d.Unfit != nil:
		return d.Unfit(m)
	}
	return ""
}

func (d *decider) note(kind, name, verdict, detail string) {
	if d.Explain {
		d.Steps = append(d.Steps, &modelrouterv1.Step{Kind: kind, Name: name, Verdict: verdict, Detail: detail})
	}
}

func (d *decider) shadow(kind, name, model string) {
	if d.Route.Shadows == nil {
		d.Route.Shadows = map[string]string{}
	}
	d.Route.Shadows[name] = model
	d.note(kind, name, "shadow", model)
}

// estimate is the cost of this request, uncached, with a typical answer.
func (d *decider) estimate(m *catalog.Model) int64 {
	return pricing.Cost(m.Price(), &chatv1.Usage{InputTokens: int64(d.Request.Tokens), OutputTokens: typicalAnswer})
}

func (d *decider) finish() {
	if len(d.Models) == 0 {
		d.Refusal = cmp.Or(d.Refusal, failure.New(failure.Configuration, "no provider lists a model for this request: list one, add a routing rule, or name a model as PROVIDER/NAME"))
		return
	}
	first := d.Models[0]
	d.Refusal, d.Route.Model = nil, first.Name
	for _, m := range d.Models[1:] {
		d.Route.Fallbacks = append(d.Route.Fallbacks, m.Name)
	}
	if first.Price() != nil {
		d.Route.EstimatedCostUsd = new(pricing.USD(d.estimate(first)))
	}
	stats := d.Health.Stats(d.Caller.OrgID, first)
	d.Signals.RecentSuccessRate, d.Signals.RecentP50Latency = stats.SuccessRate, stats.P50LatencyMS
}

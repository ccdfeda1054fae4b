package decide

import (
	"math"
	"slices"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/health"
	"github.com/ffai/ffai/services/modelrouter/internal/signals"
)

func (d *decider) byRules() bool {
	for _, scope := range [...]struct{ owner, source string }{
		{catalog.ProjectSubject(d.Caller.Project), "project"}, {catalog.UserSubject(d.Caller.Email), "user"}, {catalog.Organization, "rule"},
	} {
		for _, rule := range d.Catalog.RulesOf(scope.owner) {
			if d.byRule(rule, scope.source) {
				d.firm = d.firm || scope.owner != catalog.Organization
				return true
			}
		}
	}
	return false
}

var ruleReasons = map[string]string{"project": "the project's rule ", "user": "your rule ", "rule": "the rule ", "default": "the rule "}

func (d *decider) byRule(rule *catalog.Rule, source string) bool {
	if !rule.Active() {
		d.note("rule", rule.Key, "skipped", "it is not active")
		return false
	}
	if field := d.mismatch(rule); field != "" {
		d.note("rule", rule.Key, "unmatched", field)
		return false
	}
	if rule.GetShadow() {
		if models := d.usable(rule.Chain); len(models) > 0 {
			d.shadow("rule", rule.Key, models[0].Name)
		}
		return false
	}
	if !d.choose(source, rule.Key, ruleReasons[source]+`"`+rule.GetName()+`"`, rule.Chain...) {
		d.note("rule", rule.Key, "skipped", "none of its models can be used")
		return false
	}
	d.firm = rule.GetStrict()
	d.tryChanges(rule.Key)
	d.note("rule", rule.Key, "chosen", d.Models[0].Name)
	return true
}

// mismatch is the first field of a rule's pattern that the request fails, or "".
func (d *decider) mismatch(rule *catalog.Rule) string {
	if rule.GetPattern().GetProfile() != d.profile {
		return "profile"
	} else if rule.GetPattern() == nil {
		return ""
	}
	for _, test := range [...]func(*decider, *catalog.Rule) string{(*decider).taskMismatch, (*decider).contextMismatch, (*decider).callerMismatch, (*decider).meterMismatch} {
		if field := test(d, rule); field != "" {
			return field
		}
	}
	return ""
}

func (d *decider) taskMismatch(rule *catalog.Rule) string {
	switch p, s := rule.GetPattern(), d.Signals; {
	case differs(p.TaskType, s.TaskType) && (p.TaskType != "tool_call" || len(s.ToolNames) == 0):
		return "taskType"
	case p.ToolName != "" && !slices.ContainsFunc(s.ToolNames, func(name string) bool { return catalog.Matches(p.ToolName, name) }):
		return "toolName"
	case differs(p.SubAgentType, s.SubAgentType):
		return "subAgentType"
	case differs(p.SkillIntent, s.SkillIntent):
		return "skillIntent"
	case differs(p.Complexity, s.Complexity):
		return "complexity"
	case len(rule.Keywords) > 0 && !signals.ContainsAny(d.sample, rule.Keywords):
		return "keywords"
	}
	return ""
}

func (d *decider) contextMismatch(rule *catalog.Rule) string {
	switch p, s := rule.GetPattern(), d.Signals; {
	case outside(p.ContextTokens, float64(s.ContextTokens)):
		return "contextTokens"
	case p.HasImage != nil && *p.HasImage != s.HasImage:
		return "hasImage"
	case p.HasAudio != nil && *p.HasAudio != s.HasAudio:
		return "hasAudio"
	case p.HasTools != nil && *p.HasTools != s.HasTools:
		return "hasTools"
	case outside(p.TurnDepth, float64(s.TurnDepth)):
		return "turnDepth"
	}
	return ""
}

func (d *decider) callerMismatch(rule *catalog.Rule) string {
	switch p, s := rule.GetPattern(), d.Signals; {
	case differs(p.OrganizationId, d.Caller.OrgID) && differs(p.OrganizationId, d.Caller.OrgName):
		return "organizationId"
	case differs(p.ProjectId.GetName(), d.Caller.Project) || missing(p.ProjectId.GetTag(), s.ProjectTags):
		return "projectId"
	case missing(p.Group, s.Groups):
		return "group"
	case differs(p.Surface, s.Surface):
		return "surface"
	case differs(p.LatencyPriority, s.LatencyPriority):
		return "latencyPriority"
	case differs(p.CostPriority, s.CostPriority):
		return "costPriority"
	}
	return ""
}

func (d *decider) meterMismatch(rule *catalog.Rule) string {
	p, remaining, stats := rule.GetPattern(), math.Inf(1), health.Stats{}
	if d.Signals.MonthlyBudgetRemaining != nil {
		remaining = d.Signals.GetMonthlyBudgetRemaining()
	}
	if p.RecentSuccessRate != nil || p.RecentP50Latency != nil {
		if m, err := d.Catalog.Find(rule.GetModel()); err == nil {
			stats = d.Health.Stats(d.Caller.OrgID, m)
		}
	}
	switch {
	case outside(p.MonthlyBudgetRemaining, remaining):
		return "monthlyBudgetRemaining"
	case outside(p.BudgetUsedPercent, d.Signals.BudgetUsedPercent):
		return "budgetUsedPercent"
	case outside(p.RecentSuccessRate, stats.SuccessRate):
		return "recentSuccessRate"
	case outside(p.RecentP50Latency, float64(stats.P50LatencyMS)):
		return "recentP50Latency"
	}
	return ""
}

func differs(want, have string) bool { return want != "" && want != have }

func missing(want string, have []string) bool { return want != "" && !slices.Contains(have, want) }

func outside(r *modelrouterv1.Range, n float64) bool {
	return r != nil && (r.Gt != nil && n <= *r.Gt || r.Gte != nil && n < *r.Gte || r.Lt != nil && n >= *r.Lt || r.Lte != nil && n > *r.Lte)
}

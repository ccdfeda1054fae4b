package settings

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/fault"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
)

var (
	hostPattern = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_.-]+$|^[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*$`)
	// vastNumber would take too long to compare exactly.
	vastNumber = regexp.MustCompile(`^[+-]?[0-9.]+[eE][+-]?0*[1-9][0-9]{3,}$`)
)

func ruleName(r policy.Rule) string { return r.Name }

func (d *draft) putRule(want *tooldispatchv1.ToolRule, path string) {
	rule := policy.Rule{Name: want.GetName(), Tool: want.GetTool(), Effect: want.GetEffect()}
	checkPattern(rule.Tool, path, &d.violations)
	attributes := map[string]string{"tool": rule.Tool, "effect": rule.Effect}
	for i, c := range want.GetArguments() {
		condition := policy.Condition{
			Name: c.GetName(), Equals: c.Equals, Like: c.GetLike(), Under: c.GetUnder(), Host: c.GetHost(),
			AtLeast: c.AtLeast, AtMost: c.AtMost, IfPresent: c.GetIfPresent(),
		}
		checkCondition(condition, rule.Effect, entryPath(path+".arguments", i), &d.violations)
		rule.Arguments = append(rule.Arguments, condition)
	}
	if rule.Arguments != nil {
		encoded, _ := json.Marshal(rule.Arguments) // It fails only for a bound that was just refused.
		attributes["arguments"] = string(encoded)
	}
	d.note(KindRules, rule.Name, upsert(&d.Rules, rule, ruleName), attributes)
}

func describeRule(rule policy.Rule) *tooldispatchv1.ToolRule {
	described := &tooldispatchv1.ToolRule{Name: rule.Name, Tool: rule.Tool, Effect: rule.Effect}
	for _, c := range rule.Arguments {
		described.Arguments = append(described.Arguments, &tooldispatchv1.ArgumentCondition{
			Name: c.Name, Equals: c.Equals, Like: c.Like, Under: c.Under, Host: c.Host, AtLeast: c.AtLeast, AtMost: c.AtMost, IfPresent: c.IfPresent,
		})
	}
	return described
}

func checkPattern(pattern, path string, violations *fault.Violations) {
	server, tool, _ := strings.Cut(pattern, "/")
	if hasControl(pattern) || (pattern != "*" && (server == "" || tool == "")) {
		violations.Add(path+".tool", `must be "server/tool", where * stands for any run of characters`)
	}
}

func checkCondition(c policy.Condition, effect, path string, violations *fault.Violations) {
	tests := slices.DeleteFunc([]bool{c.Equals != nil, c.Like != "", c.Under != "", c.Host != "", c.AtLeast != nil || c.AtMost != nil}, func(set bool) bool { return !set })
	switch {
	case hasControl(c.Name) || slices.Contains(strings.Split(c.Name, "."), ""):
		violations.Add(path+".name", "must be an argument's name, or several joined by dots")
	case len(tests) != 1:
		violations.Add(path, "needs exactly one of equals, like, under, host, and the bounds atLeast and atMost")
	case c.Equals != nil && (hasControl(*c.Equals) || vastNumber.MatchString(*c.Equals)):
		violations.Add(path+".equals", "must not hold control characters, or be a number with so large an exponent")
	case hasControl(c.Like):
		violations.Add(path+".like", "must not hold control characters")
	case c.Under != "" && !policy.PlainPath(c.Under):
		violations.Add(path+".under", `must be a folder such as /srv/notes, without "..", "~", a drive, a wildcard or a backslash`)
	case c.Host != "" && !hostPattern.MatchString(c.Host):
		violations.Add(path+".host", "must be a host such as example.com or *.example.com, in ASCII and without a scheme or port")
	case !finite(c.AtLeast) || !finite(c.AtMost) || c.AtLeast != nil && c.AtMost != nil && *c.AtLeast > *c.AtMost:
		violations.Add(path, "its bounds must be finite, and atLeast no more than atMost")
	case c.IfPresent && effect == "allow":
		violations.Add(path+".ifPresent", "goes with ask or deny: an allow rule never covers a call without the argument")
	}
}

func finite(bound *float64) bool {
	return bound == nil || !math.IsNaN(*bound) && !math.IsInf(*bound, 0)
}

// Package availability says whether a tool or a skill is there for one user in
// one session, and if not, why. It does no I/O.
package availability

import (
	"fmt"
	"slices"
	"strings"
)

// Capabilities are the switches that an organisation sets, whatever a session's mode.
var Capabilities = []string{"network", "shell", "install", "browser", "computer", "localShell"}

// Signals are what an expression is judged on.
type Signals struct {
	User                string
	Groups, Permissions []string
	// Project is a name, and empty outside one.
	Project string
	// Outsider, if set, reports whether the project gives this user nothing. What it keeps from them, it still keeps.
	Outsider func() bool
	Surface  string
	// Capabilities are the switches that are on.
	Capabilities []string

	// negated is set inside an odd number of nots.
	negated bool
}

func (s *Signals) negate() *Signals {
	inner := *s
	inner.negated = !s.negated
	return &inner
}

func (s *Signals) inProject(name string) bool {
	return s.Project == name && (s.negated || s.Outsider == nil || !s.Outsider())
}

// Expression holds when every field that is set holds, so nil and the zero Expression always do.
type Expression struct {
	AllOf []*Expression `json:"allOf,omitempty"`
	AnyOf []*Expression `json:"anyOf,omitempty"`
	Not   *Expression   `json:"not,omitempty"`

	Group      string `json:"group,omitempty"`
	User       string `json:"user,omitempty"`
	Permission string `json:"permission,omitempty"`
	Project    string `json:"project,omitempty"`
	Surface    string `json:"surface,omitempty"`
	Capability string `json:"capability,omitempty"`
}

// signal is one of an expression's own conditions.
type signal struct {
	field, value string
	// phrase follows "it needs", and takes the value.
	phrase string
	holds  func(s *Signals, value string) bool
}

func (e *Expression) signals() []signal {
	return slices.DeleteFunc([]signal{
		{"group", e.Group, "membership of the group %q", func(s *Signals, v string) bool { return slices.Contains(s.Groups, v) }},
		{"user", e.User, "the user %q", func(s *Signals, v string) bool { return strings.EqualFold(s.User, v) }},
		{"permission", e.Permission, "the permission %q", func(s *Signals, v string) bool { return slices.Contains(s.Permissions, v) }},
		{"project", e.Project, "the project %q", (*Signals).inProject},
		{"surface", e.Surface, "the surface %q", func(s *Signals, v string) bool { return s.Surface == v || s.Surface == "" && v == "api" }},
		{"capability", e.Capability, "the capability %q", func(s *Signals, v string) bool { return slices.Contains(s.Capabilities, v) }},
	}, func(s signal) bool { return s.value == "" })
}

// Holds reports whether the signals satisfy the expression.
func (e *Expression) Holds(s *Signals) bool {
	if e == nil {
		return true
	}
	return !slices.ContainsFunc(e.signals(), func(own signal) bool { return !own.holds(s, own.value) }) &&
		!slices.ContainsFunc(e.AllOf, func(part *Expression) bool { return !part.Holds(s) }) &&
		(len(e.AnyOf) == 0 || slices.ContainsFunc(e.AnyOf, func(part *Expression) bool { return part.Holds(s) })) &&
		(e.Not == nil || !e.Not.Holds(s.negate()))
}

// Reason is empty if the expression holds, and otherwise a clause that names
// only what is missing: `it needs membership of the group "pilots"`.
func (e *Expression) Reason(s *Signals) string {
	if e.Holds(s) {
		return ""
	}
	return "it needs " + strings.Join(e.needs(s), " and ")
}

// String says all that the expression needs.
func (e *Expression) String() string { return strings.Join(e.needs(nil), " and ") }

// needs lists the conditions that the signals fail or, with no signals, all of them.
func (e *Expression) needs(s *Signals) (missing []string) {
	if e == nil {
		return nil
	}
	for _, own := range e.signals() {
		if s == nil || !own.holds(s, own.value) {
			missing = append(missing, fmt.Sprintf(own.phrase, own.value))
		}
	}
	for _, part := range e.AllOf {
		missing = append(missing, part.needs(s)...)
	}
	if len(e.AnyOf) > 0 && (s == nil || !(&Expression{AnyOf: e.AnyOf}).Holds(s)) {
		choices := make([]string, len(e.AnyOf))
		for i, part := range e.AnyOf {
			choices[i] = strings.Join(part.needs(s), " and ")
		}
		missing = append(missing, "one of ("+strings.Join(choices, "; ")+")")
	}
	if e.Not != nil && (s == nil || e.Not.Holds(s.negate())) {
		missing = append(missing, "anything but ("+e.Not.String()+")")
	}
	return missing
}

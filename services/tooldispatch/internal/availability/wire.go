package availability

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/surfaces"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

const (
	maxNodes      = 100
	maxValueBytes = 320
)

// SignalsOf describes the calling user in a session, given the switches that are on.
func SignalsOf(ctx context.Context, circumstances *tooldispatchv1.Circumstances, capabilities []string) *Signals {
	user := identity.From(ctx)
	return &Signals{
		User: user.Email, Groups: user.Groups, Permissions: user.Permissions,
		Project: circumstances.GetProjectName(), Surface: circumstances.GetSurface(), Capabilities: capabilities,
	}
}

// FromProto is nil for nil.
func FromProto(a *tooldispatchv1.Availability) *Expression {
	if a == nil {
		return nil
	}
	return &Expression{
		AllOf: convert(a.GetAllOf(), FromProto), AnyOf: convert(a.GetAnyOf(), FromProto), Not: FromProto(a.GetNot()),
		Group: a.GetGroup(), User: a.GetUser(), Permission: a.GetPermission(), Project: a.GetProject(), Surface: a.GetSurface(), Capability: a.GetCapability(),
	}
}

// Proto is nil for nil.
func (e *Expression) Proto() *tooldispatchv1.Availability {
	if e == nil {
		return nil
	}
	return &tooldispatchv1.Availability{
		AllOf: convert(e.AllOf, (*Expression).Proto), AnyOf: convert(e.AnyOf, (*Expression).Proto), Not: e.Not.Proto(),
		Group: e.Group, User: e.User, Permission: e.Permission, Project: e.Project, Surface: e.Surface, Capability: e.Capability,
	}
}

func convert[From, To any](parts []From, each func(From) To) (converted []To) {
	for _, part := range parts {
		converted = append(converted, each(part))
	}
	return converted
}

// Check refuses an expression that is too large, or that says less than its
// author meant: an empty part would let everybody in. Nil is valid.
func (e *Expression) Check(path string, violations *fault.Violations) {
	if room := maxNodes; e != nil {
		if e.check(path, &room, violations); room < 0 {
			violations.Add(path, "may have %d parts", maxNodes)
		}
	}
}

var choices = map[string][]string{"surface": append([]string{surfaces.MCP}, surfaces.All...), "capability": Capabilities}

func (e *Expression) check(path string, room *int, violations *fault.Violations) {
	if *room--; *room < 0 {
		return
	}
	if e == nil || len(e.signals())+len(e.AllOf)+len(e.AnyOf) == 0 && e.Not == nil {
		violations.Add(path, "needs one of group, user, permission, project, surface, capability, allOf, anyOf and not")
		return
	}
	for _, own := range e.signals() {
		if known := choices[own.field]; known != nil && !slices.Contains(known, own.value) {
			violations.Add(path+"."+own.field, "must be one of %s", strings.Join(known, ", "))
		} else if len(own.value) > maxValueBytes || strings.ContainsFunc(own.value, unicode.IsControl) {
			violations.Add(path+"."+own.field, "must be at most %d bytes, without control characters", maxValueBytes)
		}
	}
	for i, part := range e.AllOf {
		part.check(fmt.Sprintf("%s.allOf[%d]", path, i), room, violations)
	}
	for i, part := range e.AnyOf {
		part.check(fmt.Sprintf("%s.anyOf[%d]", path, i), room, violations)
	}
	if e.Not != nil {
		e.Not.check(path+".not", room, violations)
	}
}

// Package sections holds what services share in applying their parts of a configuration file.
package sections

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
)

// Step makes checked changes, with the organisation's configuration locked.
type Step = func(pgx.Tx) ([]*configv1.Change, error)

// Section is one kind of entry, for a service's ApplyConfigRequest and GetConfigResponse.
type Section[Request, Response any] interface {
	// Kind is the entries' top-level key.
	Kind() string
	// Plan checks the section's part of a file, and may call other services. Its step may be nil, and a dry run rolls it back.
	Plan(context.Context, Request, *fault.Violations) (Step, error)
	// Show adds what is in force.
	Show(context.Context, Response) error
}

type planner[Request any] interface {
	Plan(context.Context, Request, *fault.Violations) (Step, error)
}

// Plan joins the sections' steps into one, or refuses the file for all its violations. In a dry run, the step ends in ErrDryRun.
func Plan[Request interface{ GetDryRun() bool }, S planner[Request]](ctx context.Context, all []S, req Request, violations *fault.Violations) (Step, error) {
	var steps []Step
	for _, section := range all {
		if step, err := section.Plan(ctx, req, violations); err != nil {
			return nil, err
		} else if step != nil {
			steps = append(steps, step)
		}
	}
	return func(tx pgx.Tx) (changes []*configv1.Change, _ error) {
		for _, step := range steps {
			more, err := step(tx)
			if changes = append(changes, more...); err != nil {
				return changes, err
			}
		}
		if req.GetDryRun() {
			return changes, ErrDryRun
		}
		return changes, nil
	}, violations.Err()
}

// ErrDryRun rolls back a transaction that is otherwise the real one.
var ErrDryRun = errors.New("only a dry run")

// Failure is a transaction's error, unless that is ErrDryRun.
func Failure(err error) error {
	if errors.Is(err, ErrDryRun) {
		return nil
	}
	return err
}

// Noun is what the audit trail calls one entry of a request's kind: "tool_rule" for toolRules.
func Noun(request proto.Message, kind string) string {
	field := request.ProtoReflect().Descriptor().Fields().ByJSONName(kind)
	if !field.IsList() {
		return string(field.Name())
	}
	if stem, ok := strings.CutSuffix(string(field.Name()), "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(string(field.Name()), "s")
}

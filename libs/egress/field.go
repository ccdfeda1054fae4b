package egress

import (
	"context"
	"errors"
	"net/url"

	"github.com/ffai/ffai/libs/fault"
)

// CheckField is Check for a field of a request: a private address is a violation, and no error.
func (g *Guard) CheckField(ctx context.Context, u *url.URL, violations *fault.Violations, path string) error {
	err := g.Check(ctx, u)
	if errors.Is(err, ErrPrivate) {
		violations.Forbid(path, "%v", err)
		return nil
	}
	return err
}

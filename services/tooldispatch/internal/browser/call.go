package browser

import (
	"context"
	"encoding/json"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/links"
	"github.com/ffai/ffai/libs/picture"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	sandboxv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

// call implements registry.Executor.
type call struct {
	track     *Track
	tool      *registry.Sourced
	sessionID string
	domains   settings.Fetch
}

func (*call) Warm() bool { return true }

func (c *call) Schema(context.Context) (*schema.Schema, error) { return c.tool.Schema, nil }

func (*call) Prepare(context.Context) error { return nil }

func (c *call) Run(ctx context.Context, input schema.Input) *outcome.Outcome {
	key, err := c.track.profileKey(ctx)
	if err != nil {
		return outcome.Failed("The tool was not run: %s.", status.Convert(err).Message())
	}
	page, err := c.track.Browsers.Browse(AtOwn(ctx), c.request(input, key))
	switch cause := status.Convert(err); {
	case err == nil:
	case ctx.Err() != nil:
		return outcome.Unknown(context.Cause(ctx).Error())
	case cause.Code() == codes.FailedPrecondition || cause.Code() == codes.ResourceExhausted || cause.Code() == codes.InvalidArgument:
		return outcome.Failed("The tool was not run: %s.", cause.Message())
	case c.tool.Kind == policy.Read:
		return outcome.Failed("The browser failed: %s.", cause.Message())
	default:
		return outcome.Unknown(cause.Message())
	}
	answer := outcome.Answered(page.GetText(), nil, page.GetFailed())
	if u, err := links.Parse(page.GetUrl()); err == nil {
		answer.Result.Origin = "web:" + u.Host
	}
	if len(page.GetImage()) > 0 {
		image, err := picture.Check(page.GetImage())
		if err != nil {
			return outcome.Failed("The picture cannot be used: %v.", err)
		}
		answer.Result.Images = []*chatv1.Image{image}
	}
	return answer
}

// request takes input that the schema has accepted.
func (c *call) request(input schema.Input, key []byte) *sandboxv1.BrowseRequest {
	text := func(field string) string {
		value, _ := input.Field(field).(string)
		return value
	}
	req := &sandboxv1.BrowseRequest{SessionId: c.sessionID, AllowedDomains: c.domains.Allowed, DeniedDomains: c.domains.Denied, ProfileKey: key}
	element := &sandboxv1.BrowserElement{Url: text("url"), Ref: text("ref"), Name: text("name")}
	// In the spelling that was judged.
	if u, err := links.Parse(text("url")); err == nil {
		element.Url = u.String() + Fragment(text("url"))
	}
	switch c.tool.Name {
	case Open:
		req.Step = &sandboxv1.BrowseRequest_Open{Open: element.GetUrl()}
	case Read:
		req.Step = &sandboxv1.BrowseRequest_Read{Read: true}
	case Click:
		req.Step = &sandboxv1.BrowseRequest_Click{Click: &sandboxv1.BrowserClick{Element: element, Confirm: input.Field("confirm") == true}}
	case Type:
		req.Step = &sandboxv1.BrowseRequest_Type{Type: &sandboxv1.BrowserTyping{Element: element, Text: text("text"), Submit: input.Field("submit") == true}}
	case Screenshot:
		given, _ := input.Field("screen").(json.Number)
		screen, _ := given.Float64()
		req.Step = &sandboxv1.BrowseRequest_Screenshot{Screenshot: uint32(screen)}
	}
	return req
}

// Fragment is the end of an address from its "#", if it has one.
func Fragment(address string) string {
	if start := strings.IndexByte(address, '#'); start >= 0 {
		return strings.TrimSpace(address[start:])
	}
	return ""
}

// Package browser is the track of tools that use Chromium in the sandbox.
package browser

import (
	"context"
	"sync"

	"github.com/ffai/ffai/libs/grants"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/rpc"
	sandboxv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

const (
	// Server is what rules call these tools' server, and Capability the switch that they are behind.
	Server, Capability = "browser", "browser"

	// The tools' names.
	Open       = "Browser.open"
	Read       = "Browser.read"
	Click      = "Browser.click"
	Type       = "Browser.type"
	Screenshot = "Browser.screenshot"

	elementFields = `"url":{"type":"string","description":"The address of the page, or of the frame that holds the element."},` +
		`"ref":{"type":"string","pattern":"^e[0-9]{1,9}$"},"name":{"type":"string","maxLength":1000,"description":"The element's quoted name, exactly."}`
)

func object(properties, required string) *schema.Schema {
	return schema.MustCompile(`{"type":"object","properties":{` + properties + `},"required":[` + required + `],"additionalProperties":false}`)
}

var tools = []registry.Sourced{
	{
		Name: Open, Kind: policy.Read, Schema: object(`"url":{"type":"string"}`, `"url"`),
		Description: "Opens a web page in a real browser that keeps the user's sign-ins, and returns its start. Use it for pages that need scripts, a sign-in or clicks. " +
			"An address that is not exactly as the user or WebSearch gave it needs the user's approval.",
	},
	{
		Name: Read, Kind: policy.Read, Schema: object("", ""),
		Description: `Returns all of the open page as text. Controls appear as [ref role "name"], and keep their ref while the page lasts.`,
	},
	{
		Name: Click, Kind: policy.Write, Schema: object(elementFields+`,"confirm":{"type":"boolean","description":"Answers OK if the page asks for confirmation."}`, `"url","name"`),
		Description: "Clicks an element of the open page. For plain text that acts as a button, leave out ref and give the text as name.",
	},
	{
		Name: Type, Kind: policy.Write, Schema: object(elementFields+`,"text":{"type":"string","maxLength":20000},"submit":{"type":"boolean","description":"Presses Enter afterwards."}`, `"url","ref","name","text"`),
		Description: "Replaces the text of a field on the open page, or picks a list's option by its label.",
	},
	{
		Name: Screenshot, Kind: policy.Read, Schema: object(`"screen":{"type":"integer","minimum":1,"maximum":1000,"description":"Scrolls to this screenful first."}`, ""),
		Description: "Returns a picture of the open page.",
	},
}

// Sandbox follows the sandbox's state.
type Sandbox interface {
	// State is nil until the sandbox runner has answered.
	State() *sandboxv1.GetSandboxResponse
	Epoch() uint64
}

// Track implements registry.Source.
type Track struct {
	Sandbox
	Browsers sandboxv1.BrowserServiceClient
	Keys     *grants.Keeper
	making   sync.Mutex
}

// Lack is a clause that says why the server has no browser. It is empty if it has one, or has yet to say.
func (t *Track) Lack() string {
	switch state := t.State(); {
	case state.GetProblem() != "":
		return "it runs only in a sandbox, and there is none: " + state.GetProblem()
	case state != nil && !state.GetChromium():
		return "the server's sandbox has no Chromium"
	}
	return ""
}

// Unavailable is Lack, or else what the organisation must switch on besides Capability.
func (t *Track) Unavailable(all *settings.Settings) string {
	if !all.Enabled("network") {
		return `the organisation has switched off the capability "network"`
	}
	return t.Lack()
}

// Tools does no I/O.
func (t *Track) Tools(all *settings.Settings) (sourced []*registry.Sourced) {
	for _, tool := range tools {
		tool.Server, tool.Capability, tool.Direct, tool.NeedsSession, tool.Unavailable = Server, Capability, true, true, t.Unavailable(all)
		tool.Bind = func(site registry.Site) registry.Executor {
			return &call{track: t, tool: &tool, sessionID: site.SessionID, domains: all.Fetch}
		}
		sourced = append(sourced, &tool)
	}
	return sourced
}

// AtOwn leads a call to the replica that has the user's browser.
func AtOwn(ctx context.Context) context.Context { return rpc.Together(ctx, identity.From(ctx).UserID) }

package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ffai/ffai/libs/modes"
	"github.com/ffai/ffai/libs/text"
	toolv1 "github.com/ffai/ffai/proto/ffai/tool/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

// refreshWait is how long an administrator's change waits for its servers.
const refreshWait = 10 * time.Second

// List describes the servers and tools. An administrator gets every tool, and
// others the direct ones, with the deferred ones if they ask.
func (a Audience) List(toAdmin, withDeferred bool) *tooldispatchv1.ListToolsResponse {
	list := &tooldispatchv1.ListToolsResponse{}
	for _, entry := range a.Settings.Servers {
		known := a.servers[entry.Name].state.Load()
		described := &tooldispatchv1.ServerState{Name: entry.Name, ProtocolVersion: known.version, Grpc: entry.GRPC}
		if known.err != nil && toAdmin {
			described.Error = explain(known.err, true)
		} else if known.err != nil {
			described.Error = "it is not working: ask an administrator"
		}
		list.Servers = append(list.Servers, described)
	}
	offer := a.Offer()
	for _, e := range a.Catalog().tools {
		tool := a.describe(e)
		if offer.crowdedOut[e.Name] {
			tool.Exposure = string(core.Deferred)
		}
		if !toAdmin {
			conceal(tool)
		}
		if exposure := core.Exposure(tool.GetExposure()); toAdmin || exposure == core.Direct || exposure == core.Deferred && withDeferred {
			list.Tools = append(list.Tools, tool)
		}
	}
	return list
}

func (a Audience) describe(e *entry) *tooldispatchv1.Tool {
	tool := &tooldispatchv1.Tool{
		Name: e.Name, Description: e.Description, OriginalName: e.Original, Owner: "mcp", Executor: "mcp:" + e.Server,
		ReadOnly: e.kind(a.Settings) == policy.Read, Exposure: string(cmp.Or(e.exposure, core.Direct)), Restriction: e.needs.String(),
	}
	if e.core != nil {
		tool.Owner, tool.Executor, tool.Capability = "core", "core", e.core.Capability
	}
	tool.Server, tool.Personal, tool.ClaimsReadOnly = e.Server, e.kind(a.Settings) == policy.Personal, e.claims(toolv1.Effect_EFFECT_READ)
	if e.method != nil {
		tool.Owner, tool.Executor = "grpc", "service:"+e.Server
	}
	if e.sourced != nil {
		tool.Owner, tool.Executor, tool.Capability = "core", e.Server+":"+e.Original, e.sourced.Capability
	}
	if e.Schema != nil {
		tool.InputSchema, tool.OutputSchema = e.Schema.Offered, text.Valid(string(e.remote.OutputSchema))
	}
	a.assess(tool, e)
	return tool
}

var decisions = map[tooldispatchv1.Verdict]string{policy.Allow: "allow", policy.Ask: "ask", policy.Refuse: "deny"}

// assess says what a call would get in the default mode, and what stands in its way.
func (a Audience) assess(tool *tooldispatchv1.Tool, e *entry) {
	facts := policy.Facts{Mode: modes.Default, Kind: e.kind(a.Settings), Rule: policy.Strongest(a.Settings.Rules, nil, e.Server, e.names()...)}
	tool.Decision, tool.Rule = decisions[policy.Decide(facts).Verdict], facts.Rule.Name
	switch withheld := a.withholds(&e.placed); {
	case e.Problem != "":
		tool.UnavailableCause, tool.UnavailableReason = "invalid", e.Problem
	case tool.GetDecision() == "deny":
		tool.UnavailableCause, tool.UnavailableReason = "denied", fmt.Sprintf("the rule %q denies it", tool.GetRule())
	case withheld.Cause != "":
		tool.UnavailableCause, tool.UnavailableReason = withheld.Cause, withheld.Reason
	case !e.builtIn():
		if err := a.servers[e.Server].state.Load().err; err != nil {
			tool.UnavailableCause, tool.UnavailableReason = "server_down", "its server cannot be used: "+explain(err, true)
		}
	}
}

var reasonsForMembers = map[string]string{
	"invalid":      "its server describes it in a way that cannot be used",
	"denied":       "your organisation does not allow it",
	"switched_off": "your organisation has switched it off",
	"unconfigured": "an administrator has not set it up",
	"restricted":   "your organisation keeps it to other people or places",
	"no_device":    "none of your devices that can run it is online",
	"server_down":  "its server is not working",
}

// conceal leaves out rules' names and servers' errors, which may name internal hosts.
func conceal(tool *tooldispatchv1.Tool) {
	tool.Rule, tool.Restriction, tool.UnavailableReason = "", "", reasonsForMembers[tool.GetUnavailableCause()]
}

// Refresh lists the named servers' tools afresh, and waits a bounded time for them.
func (v *View) Refresh(ctx context.Context, names []string) {
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	var group sync.WaitGroup
	for _, name := range names {
		if s := v.servers[name]; s != nil {
			// The error is kept in the server's state.
			group.Go(func() { _ = s.refresh(ctx) })
		}
	}
	group.Wait()
}

// ServerWarnings says what an administrator should know of a server.
func (v *View) ServerWarnings(name string) []string {
	entry := v.Settings.Server(name)
	if entry == nil {
		return nil
	}
	known := v.servers[name].state.Load()
	if known.err != nil {
		return []string{"the server cannot be used, and will be tried again: " + explain(known.err, true)}
	}
	return known.listing.warnings(entry)
}

func (l *listing) warnings(entry *settings.Server) (warnings []string) {
	for _, d := range l.tools {
		if d.Problem != "" {
			warnings = append(warnings, fmt.Sprintf("the tool %.200q is left out: %s", d.Original, d.Problem))
		} else if d.claims(toolv1.Effect_EFFECT_READ) && !entry.Reads(d.Original) {
			warnings = append(warnings, fmt.Sprintf("%q says that it only reads, but counts as a write until it is in readOnly", d.Original))
		}
		if d.method != nil && d.Problem == "" && d.Description == "" {
			warnings = append(warnings, fmt.Sprintf("%q has no description: serve comments through reflection, or set the tool option's description", d.Original))
		}
	}
	if entry.GRPC && len(l.tools) == 0 {
		warnings = append(warnings, "none of its methods has the option (ffai.tool.v1.tool)")
	}
	for _, tool := range slices.Concat(entry.ReadOnly, entry.Edits) {
		if l.find(tool) == nil {
			warnings = append(warnings, fmt.Sprintf("readOnly or edits names %q, which the server does not offer", tool))
		}
	}
	return warnings
}

// RuleWarnings says so if a pattern matches nothing, or a tool lacks an argument that is tested.
func (v *View) RuleWarnings(pattern string, arguments ...*tooldispatchv1.ArgumentCondition) (warnings []string) {
	matched := slices.DeleteFunc(slices.Clone(v.Catalog().tools), func(e *entry) bool { return !e.matches(pattern) })
	if len(matched) == 0 {
		return []string{fmt.Sprintf("%q matches no tool of the servers that could be reached", pattern)}
	}
	for _, argument := range arguments {
		name, _, _ := strings.Cut(argument.GetName(), ".")
		lacks := func(e *entry) bool { return e.Schema != nil && !slices.Contains(e.Schema.Parameters(), name) }
		if i := slices.IndexFunc(matched, lacks); i >= 0 && !argument.GetIfPresent() {
			warnings = append(warnings, fmt.Sprintf("%s has no argument %q; a call without it meets an ask or deny rule, and never an allow rule", matched[i].Name, name))
		}
	}
	return warnings
}

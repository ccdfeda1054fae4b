package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ffai/ffai/libs/surfaces"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/availability"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

// Audience is an organisation's tools as one user has them in one session.
type Audience struct {
	*View
	circumstances *tooldispatchv1.Circumstances
	signals       *availability.Signals
	// standing is nil outside a project.
	standing *standing
	// knowledge says that the organisation has documents to search.
	knowledge bool
	// devices gives what the user's devices can do now.
	devices func() []string
}

// For takes the user from ctx.
func (v *View) For(ctx context.Context, circumstances *tooldispatchv1.Circumstances) Audience {
	a := Audience{View: v, circumstances: circumstances, signals: availability.SignalsOf(ctx, circumstances, v.capabilities)}
	a.knowledge, _ = v.registry.knowledge.Get(ctx, v.orgID)
	a.devices = sync.OnceValue(func() []string {
		if v.registry.Devices == nil || !a.reachesDevices() {
			return nil
		}
		return v.registry.Devices(ctx, circumstances.GetDeviceId())
	})
	if circumstances.GetProjectName() != "" {
		own := new(standing)
		a.standing, a.signals.Outsider = own, sync.OnceValue(func() (outsider bool) {
			outsider, own.err = v.registry.outsider(ctx, circumstances)
			return outsider
		})
	}
	return a
}

// placed is a tool and what the settings say of it.
type placed struct {
	name, server, original string
	// core and sourced are both nil for a server's tool.
	core    *core.Tool
	sourced *Sourced
	// personal is a gRPC service's own word, which is taken because it only tightens.
	personal bool
	// needs must hold for whoever has the tool.
	needs availability.Expression
	// exposure is empty for a server's tool that is direct while there is room.
	exposure core.Exposure
}

func place(all *settings.Settings, name, server, original string) placed {
	p := placed{name: name, server: server, original: original}
	if server == core.Server {
		p.core = core.Find(name)
		p.exposure = p.core.Exposure
	}
	return p.under(all)
}

// builtIn is false for a server's tool.
func (p *placed) builtIn() bool { return p.core != nil || p.sourced != nil }

func (p *placed) capability() string {
	switch {
	case p.core != nil:
		return p.core.Capability
	case p.sourced != nil:
		return p.sourced.Capability
	}
	return ""
}

func (p placed) under(all *settings.Settings) placed {
	longest := -1
	for _, setting := range all.Tools {
		if !p.matches(setting.Tool) {
			continue
		}
		if setting.When != nil {
			p.needs.AllOf = append(p.needs.AllOf, setting.When)
		}
		if length := len(setting.Tool) - strings.Count(setting.Tool, "*"); setting.Exposure != "" && length > longest {
			p.exposure, longest = setting.Exposure, length
		}
	}
	return p
}

// names lets a pattern name a built-in tool in either spelling.
func (p *placed) names() []string {
	if p.builtIn() {
		return []string{p.original, p.name}
	}
	return []string{p.original}
}

func (p *placed) matches(pattern string) bool { return policy.Matches(pattern, p.server, p.names()...) }

func (p *placed) kind(all *settings.Settings) policy.Kind {
	switch entry := all.Server(p.server); {
	case p.core != nil:
		return kinds[p.core.Effect]
	case p.sourced != nil:
		return p.sourced.Kind
	case p.personal:
		return policy.Personal
	case entry.Reads(p.original):
		return policy.Read
	case slices.Contains(entry.Edits, p.original):
		return policy.Edit
	}
	return policy.Write
}

var kinds = map[core.Effect]policy.Kind{core.Own: policy.Own, core.Reads: policy.Read, core.Edits: policy.Edit, core.Writes: policy.Write}

const switchedOff, noDevice = "switched_off", "no_device"

// Withheld is why a session does not have a tool, and is zero if it does.
type Withheld struct {
	// Cause is "switched_off", "unconfigured", "restricted", "depth", "outside", "narrowed" or "no_device". Reason is a clause.
	Cause, Reason string
}

func (a Audience) withholds(p *placed) Withheld {
	withheld := a.forbids(p)
	if withheld.Cause == "" && p.sourced != nil && !a.hasDeviceFor(p.sourced) {
		return Withheld{noDevice, "none of your devices that can run it is online"}
	}
	return withheld
}

// hasDeviceFor is true for a tool that needs none.
func (a Audience) hasDeviceFor(tool *Sourced) bool {
	return tool.OnDevice == "" || slices.Contains(a.devices(), tool.OnDevice)
}

// reachesDevices is false in a chat channel, whose platform vouches for the sender and keeps the answers.
func (a Audience) reachesDevices() bool {
	return slices.Contains(surfaces.Clients, cmp.Or(a.circumstances.GetSurface(), surfaces.API))
}

// forbids leaves devices aside, since a call can wait for one.
func (a Audience) forbids(p *placed) Withheld {
	if reason := a.keepsFromOutside(p); reason != "" {
		return Withheld{"outside", reason}
	}
	if reason := a.keepsFromRoom(p); reason != "" {
		return Withheld{"restricted", reason}
	}
	if capability := p.capability(); capability != "" && !a.Settings.Enabled(capability) {
		return Withheld{switchedOff, fmt.Sprintf("the organisation has switched off the capability %q", capability)}
	}
	if p.sourced != nil && p.sourced.OnDevice != "" && !a.reachesDevices() {
		return Withheld{"restricted", "a chat channel does not reach the user's devices: they can ask in FFAI's own apps"}
	}
	if p.onPhone() && a.circumstances.GetPhoneId() == "" {
		return Withheld{"restricted", "only a phone operator's task has it"}
	}
	if p.sourced != nil && p.sourced.Unavailable != "" {
		return Withheld{"unconfigured", p.sourced.Unavailable}
	}
	if p.sourced != nil && p.sourced.needsKnowledge() && !a.knowledge {
		return Withheld{"unconfigured", "the organisation has no documents in its knowledge yet"}
	}
	if tool := p.core; tool != nil {
		if lack := a.Settings.Lacks(tool); lack != "" {
			return Withheld{"unconfigured", lack}
		}
		if tool.DepthLimit > 0 && a.circumstances.GetDepth() >= tool.DepthLimit {
			return Withheld{"depth", "a sub-agent at this depth does not have it"}
		}
	}
	if len(p.needs.AllOf) > 0 && !p.needs.Holds(a.signals) {
		return Withheld{"restricted", p.needs.Reason(a.signals)}
	}
	if p.core != nil && p.core.Essential {
		return Withheld{}
	}
	for _, narrowing := range a.circumstances.GetNarrowings() {
		if !slices.ContainsFunc(narrowing.GetTools(), p.named) {
			return Withheld{"narrowed", narrowing.GetBy() + " keeps this session to other tools"}
		}
		if slices.ContainsFunc(narrowing.GetWithout(), p.named) || slices.Contains(narrowing.GetWithoutCapabilities(), p.capability()) {
			return Withheld{"narrowed", narrowing.GetBy() + " does not have it"}
		}
	}
	return Withheld{}
}

// named takes one of a narrowing's entries.
func (p *placed) named(entry string) bool {
	return entry == p.name || p.builtIn() && entry == p.original || (entry == "*" || strings.Contains(entry, "/")) && p.matches(entry)
}

// key is equal for audiences of one view that have the same tools.
func (a Audience) key() string {
	key := fmt.Append(nil, a.circumstances.GetDepth(), " ", a.knowledge, " ", a.overheard(), " ", a.reachesDevices(), a.devices(), " ")
	for i, setting := range a.Settings.Tools {
		if !setting.When.Holds(a.signals) {
			key = fmt.Append(key, i, " ")
		}
	}
	for _, narrowing := range a.circumstances.GetNarrowings() {
		key = fmt.Appendf(key, "%q%q%q", narrowing.GetTools(), narrowing.GetWithout(), narrowing.GetWithoutCapabilities())
	}
	return string(key)
}

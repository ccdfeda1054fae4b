package relay

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

const automatic = "auto"

// The names that the vendors' own tools send unless they are told otherwise.
var (
	anthropicName = regexp.MustCompile(`^claude-`)
	openAIName    = regexp.MustCompile(`^(gpt-|codex-|chatgpt-|o\d)`)
)

// resolve turns a model's bare name into "provider/name" or "auto". It leaves
// any other name for the pipeline to find or refuse.
func resolve(known *catalog.Catalog, caller catalog.Caller, name string) string {
	if known.Demo() || name == automatic {
		return automatic
	}
	if provider, _, full := strings.Cut(name, "/"); full && known.Provider(provider) != nil || known.IsProfile(caller, name) {
		return name
	}
	forbidden := ""
	for _, m := range known.Models {
		if m.Spec.GetName() != name {
			continue
		}
		if known.Forbids(caller, m) == nil {
			return m.Name
		}
		forbidden = cmp.Or(forbidden, m.Name)
	}
	if forbidden != "" {
		return forbidden
	}
	if p := vendorOf(known, name); p != nil {
		return p.Name() + "/" + name
	}
	if anthropicName.MatchString(name) || openAIName.MatchString(name) {
		return automatic
	}
	return name
}

// vendorOf finds the vendor's own server among the providers that take any model's name.
func vendorOf(known *catalog.Catalog, name string) *catalog.Provider {
	var home string
	switch {
	case anthropicName.MatchString(name):
		home = protocol.Named(protocol.Anthropic).DefaultURL()
	case openAIName.MatchString(name) || strings.HasPrefix(name, "text-embedding-"):
		home = protocol.Named(protocol.Chat).DefaultURL()
	default:
		return nil
	}
	// The environment's providers have these names.
	for _, provider := range append(slices.Sorted(maps.Keys(known.Providers)), "anthropic", "openai") {
		if p := known.Provider(provider); p != nil && len(p.Spec.GetModels()) == 0 && strings.HasPrefix(p.Endpoint, home+"/") {
			return p
		}
	}
	return nil
}

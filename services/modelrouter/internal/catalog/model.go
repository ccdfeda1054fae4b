package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/text"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/pricing"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

// DemoModel answers in an organisation that has no provider.
const DemoModel = "demo/demo"

const maxModelName = 64 + len("/") + 256

// Model is a provider's model.
type Model struct {
	// Name is "provider/name".
	Name string
	// Provider is nil for the demo model.
	Provider *Provider
	// Spec is the entry as configured, filled in from the built-in table.
	Spec *modelrouterv1.Model
	// OutputCeiling is the table's limit on an answer, or zero.
	OutputCeiling int
	// Listed is its name in that table, or empty.
	Listed string
}

var demoModel = &Model{Name: DemoModel, Spec: &modelrouterv1.Model{Name: "demo", Price: new(modelrouterv1.Price)}}

func newModel(p *Provider, spec *modelrouterv1.Model) *Model {
	m := &Model{Name: p.Name() + "/" + spec.GetName(), Provider: p, Spec: spec}
	if known := pricing.Known(spec.GetName()); known != nil {
		filled := proto.CloneOf(spec)
		filled.ContextWindow, filled.Price = cmp.Or(spec.ContextWindow, known.ContextWindow), cmp.Or(spec.Price, known.Price)
		filled.Vision, filled.Tools = cmp.Or(spec.Vision, known.Vision), cmp.Or(spec.Tools, known.Tools)
		filled.Embedding = spec.Embedding || known.Embedding
		m.Spec, m.OutputCeiling, m.Listed = filled, int(known.GetMaxOutputTokens()), known.GetName()
	}
	return m
}

// Price is nil for a model without one.
func (m *Model) Price() *modelrouterv1.Price { return m.Spec.GetPrice() }

// Window is in tokens, and zero when unknown.
func (m *Model) Window() int { return int(m.Spec.GetContextWindow()) }

// UnfitToEmbed says why a model's provider cannot be asked for embeddings, or returns "".
func (m *Model) UnfitToEmbed() string {
	if m.Provider == nil || m.Provider.Spec.GetProtocol() == protocol.Anthropic {
		return "has no embeddings API"
	}
	return ""
}

// Demo reports whether the organisation has no provider at all.
func (c *Catalog) Demo() bool { return len(c.Providers)+len(c.Environment.providers) == 0 }

// Provider is nil for an unknown name. A stored one hides the environment's.
func (c *Catalog) Provider(name string) *Provider {
	if stored := c.Providers[name]; stored != nil {
		return stored
	}
	for _, p := range c.Environment.providers {
		if p.Name() == name {
			return p
		}
	}
	return nil
}

func (c *Catalog) listModels() {
	if c.Demo() {
		c.list(demoModel)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		for _, spec := range c.Providers[name].Spec.GetModels() {
			c.list(newModel(c.Providers[name], spec))
		}
	}
	for _, p := range c.Environment.providers {
		if c.Providers[p.Name()] == nil {
			c.list(newModel(p, &modelrouterv1.Model{Name: p.defaultModel}))
		}
	}
}

func (c *Catalog) list(m *Model) {
	if c.models[m.Name] == nil {
		c.models[m.Name], c.Models = m, append(c.Models, m)
	}
}

// Find resolves "provider/name". Its error is a *failure.Error.
func (c *Catalog) Find(name string) (*Model, error) {
	if m := c.models[name]; m != nil {
		return m, nil
	}
	providerName, modelName, ok := split(name)
	if !ok || len(name) > maxModelName || strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(modelName) != modelName {
		return nil, failure.New(failure.Configuration, "the model %q is not named as PROVIDER/NAME", text.Head(name, maxModelName))
	}
	p := c.Provider(providerName)
	switch {
	case p == nil:
		return nil, failure.New(failure.Configuration, "there is no provider named %q", providerName)
	case len(p.Spec.GetModels()) == 0:
		return newModel(p, &modelrouterv1.Model{Name: modelName}), nil
	}
	var names []string
	for _, model := range p.Spec.GetModels() {
		names = append(names, providerName+"/"+model.GetName())
	}
	return nil, failure.New(failure.Configuration, "the provider %q has no model named %q; it has %s", providerName, modelName, text.Head(strings.Join(names, ", "), 500))
}

// split cuts at the first slash: a model's own name may hold more.
func split(name string) (provider, model string, ok bool) {
	provider, model, _ = strings.Cut(name, "/")
	return provider, model, provider != "" && model != ""
}

var typicalCall = &chatv1.Usage{InputTokens: 3000, OutputTokens: 1000}

func (c *Catalog) strongest() (strong *Model) {
	if named, err := c.Find(c.Settings.GetStrongModel()); err == nil && named.Price() != nil {
		return named
	}
	var most int64
	for _, m := range c.Models {
		if cost := pricing.Cost(m.Price(), typicalCall); cost > most && !m.Spec.GetEmbedding() {
			strong, most = m, cost
		}
	}
	return strong
}

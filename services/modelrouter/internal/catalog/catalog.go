// Package catalog knows an organisation's providers and policy: its models,
// rules, restrictions and limits. A Catalog is shared, so never changed.
package catalog

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

// The kinds of entry that code names. Each field of ApplyConfigRequest is one.
const (
	Rules        = "routingRules"
	Restrictions = "restrictions"
	ProjectTags  = "projectTags"
)

// ID names an entry.
type ID struct{ Kind, Key string }

// Stored is what a catalog is made from.
type Stored struct {
	Revision  db.GetRevisionRow
	Providers map[string]*Provider
	Entries   map[ID]proto.Message
	Grants    map[Grantee]Grant
	// Environment is empty for all but the default organisation.
	Environment Environment
}

// Clone can be changed, and made into another catalog.
func (s Stored) Clone() Stored {
	s.Providers, s.Entries = maps.Clone(s.Providers), maps.Clone(s.Entries)
	return s
}

// IDs are the entries', in order.
func (s Stored) IDs() []ID {
	return slices.SortedFunc(maps.Keys(s.Entries), func(a, b ID) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
	})
}

// Catalog is what an organisation has to choose from, arranged for deciding.
type Catalog struct {
	Stored
	// Settings may be nil.
	Settings *modelrouterv1.Routing
	// Default is the organisation's rule named "default", or nil.
	Default *Rule
	// Models are the known ones, those of stored providers first.
	Models []*Model
	// Strong is what savings are measured against, or nil.
	Strong *Model

	models map[string]*Model
	// These are by the subject that they belong to or cover.
	rules        map[string][]*Rule
	restrictions map[string][]*modelrouterv1.Restriction
	limits       map[string][]Limit
	// tags are by project.
	tags map[string][]string
}

// New arranges what is stored.
func New(stored Stored) *Catalog {
	c := &Catalog{
		Stored: stored, models: map[string]*Model{}, rules: map[string][]*Rule{},
		restrictions: map[string][]*modelrouterv1.Restriction{}, limits: map[string][]Limit{}, tags: map[string][]string{},
	}
	c.listModels()
	for _, id := range stored.IDs() {
		switch entry := stored.Entries[id].(type) {
		case *modelrouterv1.RoutingRule:
			c.addRule(entry)
		case *modelrouterv1.Restriction:
			c.addRestriction(entry)
		case *modelrouterv1.Budget:
			c.addLimit(budgetLimit(entry))
		case *modelrouterv1.RateLimit:
			c.addLimit(rateLimit(entry))
		case *modelrouterv1.ProjectTag:
			for _, project := range entry.GetProjects() {
				c.tags[project] = append(c.tags[project], entry.GetName())
			}
		case *modelrouterv1.Routing:
			c.Settings = entry
		}
	}
	for _, rules := range c.rules {
		slices.SortStableFunc(rules, byPrecedence)
	}
	c.Strong = c.strongest()
	return c
}

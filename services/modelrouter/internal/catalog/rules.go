package catalog

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pauses"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
)

// Organization is the subject that covers every request. The others are "KIND:NAME".
const Organization = "organization"

// Caller is who a request is from, and where.
type Caller struct {
	*identity.Principal
	// Project is a name, or empty.
	Project string
	// UnnamedProject says that the request is in a project, but not which.
	UnnamedProject bool
	// Pauses is nil where only lasting policy matters.
	Pauses pauses.List
}

// ProjectSubject is a project's subject.
func ProjectSubject(name string) string { return "project:" + name }

// UserSubject is a user's subject.
func UserSubject(email string) string { return "user:" + strings.ToLower(email) }

// Subjects are all that a caller's use counts towards.
func (c Caller) Subjects() []string {
	subjects := append(make([]string, 0, 4+len(c.Groups)), Organization, UserSubject(c.Email))
	if c.Project != "" {
		subjects = append(subjects, ProjectSubject(c.Project))
	}
	if c.KeyID != "" {
		subjects = append(subjects, "key:"+c.KeyID)
	}
	for _, group := range c.Groups {
		subjects = append(subjects, "group:"+group)
	}
	return subjects
}

// Owned is an entry that may belong to a project or a user.
type Owned interface {
	GetName() string
	GetProject() string
	GetUser() string
}

// Owner is the subject that an entry belongs to.
func Owner(entry Owned) string {
	switch restriction, ok := entry.(*modelrouterv1.Restriction); {
	case ok && !restriction.GetDelegated():
	case entry.GetProject() != "":
		return ProjectSubject(entry.GetProject())
	case entry.GetUser() != "":
		return UserSubject(entry.GetUser())
	}
	return Organization
}

// Key keeps each owner's names apart.
func Key(entry Owned) string {
	if owner := Owner(entry); owner != Organization {
		return owner + ":" + entry.GetName()
	}
	return entry.GetName()
}

// Rule is a routing rule, ready to match.
type Rule struct {
	*modelrouterv1.RoutingRule
	Key string
	// Chain is the model and then its fallbacks.
	Chain []string
	// Keywords are in lower case.
	Keywords []string
}

func (c *Catalog) addRule(entry *modelrouterv1.RoutingRule) {
	rule, owner := &Rule{RoutingRule: entry, Key: Key(entry), Chain: append([]string{entry.GetModel()}, entry.GetFallbacks()...)}, Owner(entry)
	for _, keyword := range entry.GetPattern().GetKeywords() {
		rule.Keywords = append(rule.Keywords, strings.ToLower(keyword))
	}
	if rule.Key == "default" {
		c.Default = rule
	} else {
		c.rules[owner] = append(c.rules[owner], rule)
	}
	// A provider that lists no models is known by those that admins route to.
	for _, name := range rule.Chain {
		if m, err := c.Find(name); err == nil && owner == Organization && rule.Active() && !rule.GetShadow() {
			c.list(m)
		}
	}
}

// Active is true unless the rule is switched off.
func (r *Rule) Active() bool { return r.RoutingRule.Active == nil || r.GetActive() }

// CatchAll reports whether every request matches.
func (r *Rule) CatchAll() bool { return proto.Size(r.GetPattern()) == 0 }

// byPrecedence puts a rule with a pattern before an equal one without.
func byPrecedence(a, b *Rule) int {
	switch {
	case a.GetPriority() != b.GetPriority():
		return cmp.Compare(b.GetPriority(), a.GetPriority())
	case a.CatchAll() == b.CatchAll():
		return 0
	case a.CatchAll():
		return 1
	}
	return -1
}

// RulesOf lists an owner's rules in the order that they are tried, without the default.
func (c *Catalog) RulesOf(owner string) []*Rule { return c.rules[owner] }

// Profiles are the names that a caller can give in a model's place, in order.
func (c *Catalog) Profiles(caller Caller) (names []string) {
	for _, owner := range []string{ProjectSubject(caller.Project), UserSubject(caller.Email), Organization} {
		for _, rule := range c.rules[owner] {
			if name := rule.GetPattern().GetProfile(); name != "" && rule.Active() && !rule.GetShadow() {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IsProfile looks at no rule for a name such as "provider/name".
func (c *Catalog) IsProfile(caller Caller, name string) bool {
	return name != "" && !strings.Contains(name, "/") && slices.Contains(c.Profiles(caller), name)
}

// Tags are a project's.
func (c *Catalog) Tags(project string) []string { return c.tags[project] }

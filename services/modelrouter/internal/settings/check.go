package settings

import (
	"fmt"
	"math"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
)

// check holds each given entry against the catalog that the draft would make, which is nil if it is too large.
func (d *draft) check() (*catalog.Catalog, error) {
	shared := map[string]int{}
	for id, entry := range d.next.Entries {
		if owned, ok := entry.(catalog.Owned); ok && catalog.Owner(owned) == catalog.Organization {
			shared[id.Kind]++
		}
	}
	if len(d.next.Providers) > maxProviders || len(d.next.Entries) > maxEntries || max(shared[catalog.Rules], shared[catalog.Restrictions]) > maxShared {
		return nil, tooMany()
	}
	next := catalog.New(d.next)
	for _, g := range d.given {
		d.checkEntry(g.path, g.entry)
		for _, ref := range references(g.entry) {
			if err := ref.resolve(next); err != nil {
				d.violations.Add(g.path+"."+ref.field, "%v", err)
			}
		}
	}
	return next, d.violations.Err()
}

func (d *draft) checkEntry(path string, entry proto.Message) {
	if owned, ok := entry.(catalog.Owned); ok {
		d.checkName(path+".project", owned.GetProject())
		d.checkName(path+".user", owned.GetUser())
		if _, limiting := entry.(catalog.Limiting); owned.GetUser() != "" && !strings.Contains(owned.GetUser(), "@") && (!limiting || owned.GetUser() != "*") {
			d.violations.Add(path+".user", "must be an email")
		}
	}
	switch entry := entry.(type) {
	case *modelrouterv1.RoutingRule:
		d.checkOwned(path, entry)
		d.checkPattern(path+".pattern", entry.GetPattern())
		if catalog.Key(entry) == "default" && entry.GetPattern().GetProfile() != "" {
			d.violations.Add(path+".pattern.profile", "the default rule is for requests that name none")
		}
	case *modelrouterv1.Restriction:
		d.checkRestriction(path, entry)
	case *modelrouterv1.Budget:
		d.checkLimit(path, entry)
		if entry.MonthlyUsd == nil && entry.MonthlyTokens == nil || math.IsNaN(entry.GetMonthlyUsd()+entry.GetMonthlyTokens()) {
			d.violations.Add(path, "needs a number for monthlyUsd or monthlyTokens")
		}
	case *modelrouterv1.RateLimit:
		d.checkLimit(path, entry)
		if entry.GetRequestsPerMinute() == 0 && entry.GetTokensPerMinute() == 0 {
			d.violations.Add(path, "needs requestsPerMinute or tokensPerMinute")
		}
	}
}

func (d *draft) checkOwned(path string, entry catalog.Owned) {
	if strings.Contains(entry.GetName(), ":") {
		d.violations.Add(path+".name", `must not hold ":"`)
	}
	if catalog.Owner(entry) != catalog.Organization && entry.GetProject() != "" && entry.GetUser() != "" {
		d.violations.Add(path, "may belong to a project or to a user, not to both")
	}
}

func (d *draft) checkPattern(path string, p *modelrouterv1.Pattern) {
	for field, value := range p.ProtoReflect().Range {
		if field.Message() == nil {
			continue
		}
		r, ok := value.Message().Interface().(*modelrouterv1.Range)
		switch at := path + "." + field.JSONName(); {
		case !ok:
		case proto.Size(r) == 0 || math.IsNaN(r.GetGt()+r.GetGte()+r.GetLt()+r.GetLte()):
			d.violations.Add(at, `needs a number for ">", ">=", "<" or "<="`)
		case r == p.GetRecentSuccessRate() && max(r.GetGt(), r.GetGte(), r.GetLt(), r.GetLte()) > 1:
			d.violations.Add(at, "is a share from 0 to 1, such as 0.9")
		case isEmpty(r):
			d.violations.Add(at, "no number is within these bounds")
		}
	}
}

func isEmpty(r *modelrouterv1.Range) bool {
	above := func(low, high *float64, orEqual bool) bool {
		return low != nil && high != nil && (*low > *high || orEqual && *low == *high)
	}
	return above(r.Gt, r.Lt, true) || above(r.Gt, r.Lte, true) || above(r.Gte, r.Lt, true) || above(r.Gte, r.Lte, false)
}

func (d *draft) checkRestriction(path string, r *modelrouterv1.Restriction) {
	d.checkOwned(path, r)
	d.checkName(path+".group", r.GetGroup())
	if len(r.GetAllow())+len(r.GetDeny()) == 0 {
		d.violations.Add(path, "needs allow or deny")
	}
	if r.GetDelegated() && catalog.Owner(r) == catalog.Organization {
		d.violations.Add(path+".delegated", "needs a project or a user")
	}
	if r.GetProject() == "*" || r.GetGroup() == "*" {
		d.violations.Add(path, `"*" is no project or group: leave the field out to cover all`)
	}
	for field, patterns := range map[string][]string{"allow": r.GetAllow(), "deny": r.GetDeny()} {
		for i, pattern := range patterns {
			path := fmt.Sprintf("%s.%s[%d]", path, field, i)
			if d.checkName(path, pattern); !strings.ContainsAny(pattern, "/*") {
				d.violations.Add(path, "must be PROVIDER/NAME, such as %q or %q", pattern+"/*", "*/"+pattern)
			}
		}
	}
}

func (d *draft) checkLimit(path string, limit catalog.Limiting) {
	d.checkName(path+".group", limit.GetGroup())
	if len(catalog.SubjectsOf(limit)) > 1 {
		d.violations.Add(path, "may have only one of project, group, user and key")
	}
	if id, err := uuid.Parse(limit.GetKey()); limit.GetKey() != "" && limit.GetKey() != "*" && (err != nil || id.String() != limit.GetKey()) {
		d.violations.Add(path+".key", `must be an API key's id, or "*"`)
	}
}

// reference is a model or a tag that an entry names.
type reference struct {
	id          catalog.ID
	field, name string
	tag         bool
}

func references(entry proto.Message) (all []reference) {
	add := func(field, name string, tag bool) {
		if name != "" {
			all = append(all, reference{field: field, name: name, tag: tag})
		}
	}
	switch entry := entry.(type) {
	case *modelrouterv1.RoutingRule:
		add("model", entry.GetModel(), false)
		add("pattern.projectId.tag", entry.GetPattern().GetProjectId().GetTag(), true)
		for i, name := range entry.GetFallbacks() {
			all = append(all, reference{field: fmt.Sprintf("fallbacks[%d]", i), name: name})
		}
	case *modelrouterv1.Restriction:
		add("projectTag", entry.GetProjectTag(), true)
	case catalog.Limiting:
		add("stepDownModel", entry.GetStepDownModel(), false)
	case *modelrouterv1.Routing:
		add("strongModel", entry.GetStrongModel(), false)
		add("learning.embeddingModel", entry.GetLearning().GetEmbeddingModel(), false)
		add("judge.model", entry.GetJudge().GetModel(), false)
		for i, choice := range entry.GetJudge().GetChoices() {
			add(fmt.Sprintf("judge.choices[%d].model", i), choice.GetModel(), false)
		}
	}
	return all
}

func (r reference) resolve(c *catalog.Catalog) error {
	if !r.tag {
		_, err := c.Find(r.name)
		return err
	}
	if c.Entries[catalog.ID{Kind: catalog.ProjectTags, Key: r.name}] == nil {
		return fmt.Errorf("projectTags has no tag named %q", r.name)
	}
	return nil
}

// broken lists what entries that stay as they are would lose. Members' own
// rules never stand in an admin's way: one without a model is passed over.
func (d *draft) broken(next *catalog.Catalog) (lost []reference) {
	for _, id := range next.IDs() {
		entry := next.Entries[id]
		owned, _ := entry.(catalog.Owned)
		delegable := id.Kind == catalog.Rules || id.Kind == catalog.Restrictions
		if entry != d.current.Entries[id] || delegable && catalog.Owner(owned) != catalog.Organization {
			continue
		}
		for _, ref := range references(entry) {
			if ref.id = id; ref.resolve(next) != nil && ref.resolve(d.current) == nil {
				lost = append(lost, ref)
			}
		}
	}
	return lost
}

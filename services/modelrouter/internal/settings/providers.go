package settings

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/identity"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

// unbound stands for the binding that a dry run would have made.
const unbound = "unbound"

func (d *draft) provider(ctx context.Context, path string, entry *modelrouterv1.Provider) error {
	spec, id := proto.CloneOf(entry), catalog.ID{Kind: providers, Key: entry.GetName()}
	spec.ApiKey, spec.ExtraKeys = nil, nil
	d.claim(path, spec.GetName(), id)
	d.checkModels(path, spec.GetModels())
	next, err := catalog.NewProvider(spec)
	if err != nil {
		d.violations.Add(path+".baseUrl", "%v", err)
		// Its rules can still be checked.
		d.next.Providers[id.Key] = &catalog.Provider{Spec: spec}
		return nil
	}
	old, oldIDs := d.current.Providers[id.Key], []string{""}
	if old != nil {
		oldIDs = old.SecretIDs
	}
	sameURL := old != nil && old.URL.String() == next.URL.String()
	next.ByOperator = identity.From(ctx).Can(identity.Operate) || sameURL && old.ByOperator
	if !next.ByOperator {
		if err := d.Guard.CheckField(ctx, next.URL, &d.violations, path+".baseUrl"); err != nil {
			return err
		}
	}
	if entry.GetApiKey().GetSource() == nil && oldIDs[0] != "" && !sameURL {
		d.violations.Add(path+".apiKey", `the address changed, so supply the key again, or "" for none`)
	}
	if len(entry.GetExtraKeys()) == 0 && len(oldIDs) > 1 && !sameURL {
		d.violations.Add(path+".extraKeys", `the address changed, so supply the keys again, or [""] for none`)
	}
	err = d.bindKeys(ctx, path, entry, next, oldIDs)
	if d.rebind(oldIDs, next.SecretIDs); err != nil {
		return err
	}
	d.next.Providers[id.Key] = next
	change := d.record(id, old != nil, old != nil && old.Equal(next), providerWrite(ctx, next, oldIDs))
	if len(spec.GetModels()) == 0 {
		change.Warnings = append(change.Warnings, "it lists no models, so any name is accepted, and only those in the built-in table have a price")
	}
	return nil
}

func (d *draft) checkModels(path string, models []*modelrouterv1.Model) {
	if len(models) > maxModels {
		d.violations.Add(path+".models", "may list at most %d models", maxModels)
	}
	seen := map[string]bool{}
	for i, model := range models {
		path := fmt.Sprintf("%s.models[%d]", path, i)
		if d.checkName(path+".name", model.GetName()); seen[model.GetName()] {
			d.violations.Add(path+".name", "%q appears more than once", model.GetName())
		}
		seen[model.GetName()] = true
		if window := model.GetContextWindow(); window > 0 && model.GetMaxOutputTokens() >= window {
			d.violations.Add(path+".maxOutputTokens", "must be less than contextWindow")
		}
		d.checkPrice(path+".price", model.GetPrice(), false)
	}
}

func (d *draft) checkPrice(path string, price *modelrouterv1.Price, tier bool) {
	switch {
	// NaN passes the contract's range checks.
	case math.IsNaN(price.GetInput() + price.GetOutput() + price.GetCacheRead() + price.GetCacheWrite()):
		d.violations.Add(path, "must hold numbers")
	case tier != (price.GetAboveTokens() > 0):
		d.violations.Add(path+".aboveTokens", "must be set in each of tiers, and nowhere else")
	case tier && (len(price.GetTiers()) > 0 || price.GetInput() == 0 || price.GetOutput() == 0):
		d.violations.Add(path, "needs input and output, and cannot have tiers of its own")
	case !tier:
		for i, each := range price.GetTiers() {
			d.checkPrice(fmt.Sprintf("%s.tiers[%d]", path, i), each, true)
		}
	}
}

// bindKeys gives a provider its bindings. Omitted keys are kept, and empty ones removed.
func (d *draft) bindKeys(ctx context.Context, path string, entry *modelrouterv1.Provider, p *catalog.Provider, old []string) error {
	for i, source := range append([]*configv1.SecretSource{entry.GetApiKey()}, entry.GetExtraKeys()...) {
		field, place, id := "apiKey", len(p.SecretIDs), ""
		if i > 0 {
			field = fmt.Sprintf("extraKeys[%d]", i-1)
		}
		if place < len(old) {
			id = old[place]
		}
		if value, ok := source.GetSource().(*configv1.SecretSource_Value); ok && value.Value == "" {
			id = ""
		} else if source.GetSource() != nil || i > 0 {
			bound, err := d.Vault.Bind(ctx, &directoryv1.BindSecretRequest{
				Label: catalog.KeyLabel(p.Name(), place), Destination: p.URL.String(), Source: source,
				CurrentId: id, DryRun: d.dryRun, PlannedSecrets: d.plannedSecrets,
			}, &d.violations, path+"."+field)
			if err != nil {
				return err
			}
			id = cmp.Or(bound, unbound)
		}
		if id != "" || i == 0 {
			p.SecretIDs = append(p.SecretIDs, id)
		}
	}
	if len(entry.GetExtraKeys()) == 0 {
		p.SecretIDs = append(p.SecretIDs, old[1:]...)
	}
	return nil
}

// rebind notes which bindings to release if the change fails, and which if it commits.
func (d *draft) rebind(old, next []string) {
	only := func(in, notIn []string) []string {
		return slices.DeleteFunc(slices.Clone(in), func(id string) bool { return id == "" || id == unbound || slices.Contains(notIn, id) })
	}
	d.bound, d.replaced = append(d.bound, only(next, old)...), append(d.replaced, only(old, next)...)
}

func providerWrite(ctx context.Context, p *catalog.Provider, oldIDs []string) write {
	return write{
		event: &auditv1.Event{Attributes: map[string]string{
			// The host alone: a path or query may hold a token.
			"protocol": p.Spec.GetProtocol(), "host": p.URL.Host, "models": strconv.Itoa(len(p.Spec.GetModels())),
			"by_operator": strconv.FormatBool(p.ByOperator), "key_changed": strconv.FormatBool(!slices.Equal(p.SecretIDs, oldIDs)),
		}},
		run: func(q *db.Queries) error {
			spec, err := protojson.Marshal(p.Spec)
			if err != nil {
				return err
			}
			return q.PutProvider(ctx, db.PutProviderParams{
				OrgID: identity.From(ctx).OrgID, Name: p.Name(), Spec: spec, SecretIds: p.SecretIDs, ByOperator: p.ByOperator,
			})
		},
	}
}

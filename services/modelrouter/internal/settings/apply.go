package settings

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
)

// ApplyConfig creates or updates entries by name, all or none.
func (e *Editor) ApplyConfig(ctx context.Context, req *modelrouterv1.ApplyConfigRequest) (*modelrouterv1.ApplyConfigResponse, error) {
	if len(req.GetProviders()) > maxProviders {
		return nil, tooMany()
	}
	resp := new(modelrouterv1.ApplyConfigResponse)
	err := e.change(ctx, func(d *draft) error {
		// A dry run always comes first, so that a refused request puts nothing in the vault.
		trial := e.newDraft(d.current)
		trial.dryRun = true
		if err := trial.apply(ctx, req); err != nil || req.GetDryRun() {
			resp.Changes = trial.changes
			return err
		}
		err := d.apply(ctx, req)
		resp.Changes = d.changes
		return err
	})
	if err != nil {
		return nil, err
	}
	return resp, nil
}

func tooMany() error {
	return fault.Invalid(providers, "an organisation may have at most %d providers, %d routing rules and %d restrictions of its own, and %d entries in all",
		maxProviders, maxShared, maxShared, maxEntries)
}

func (d *draft) apply(ctx context.Context, req *modelrouterv1.ApplyConfigRequest) error {
	d.plannedSecrets = req.GetPlannedSecrets()
	for i, spec := range req.GetProviders() {
		if err := d.provider(ctx, fmt.Sprintf("%s[%d]", providers, i), spec); err != nil {
			return err
		}
	}
	d.putEntries(ctx, req.ProtoReflect())
	next, err := d.check()
	if next == nil {
		return err
	}
	for _, broken := range d.broken(next) {
		for i, spec := range req.GetProviders() {
			if strings.HasPrefix(broken.name, spec.GetName()+"/") {
				d.violations.Add(fmt.Sprintf("%s[%d].models", providers, i), "lacks %s, which %s/%s uses", broken.name, broken.id.Kind, broken.id.Key)
			}
		}
	}
	if err := d.violations.Err(); err != nil {
		return err
	}
	d.warn(ctx, next)
	return nil
}

// DeleteConfig removes an entry that no other needs.
func (e *Editor) DeleteConfig(ctx context.Context, req *modelrouterv1.DeleteConfigRequest) (*modelrouterv1.DeleteConfigResponse, error) {
	id := catalog.ID{Kind: req.GetKind(), Key: req.GetName()}
	err := e.change(ctx, func(d *draft) error {
		if d.current.Entries[id] == nil && (id.Kind != providers || d.current.Providers[id.Key] == nil) {
			return status.Errorf(codes.NotFound, "there is no stored %s named %q", strings.ReplaceAll(noun(id.Kind), "_", " "), id.Key)
		}
		d.remove(ctx, id)
		if broken := d.broken(catalog.New(d.next)); len(broken) > 0 {
			return status.Errorf(codes.FailedPrecondition, "%s/%s uses %s: change or delete it first", broken[0].id.Kind, broken[0].id.Key, broken[0].name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &modelrouterv1.DeleteConfigResponse{}, nil
}

// AddModels lists more models under a stored provider, and returns how many were new.
func (e *Editor) AddModels(ctx context.Context, provider string, models []*modelrouterv1.Model) (added int, err error) {
	err = e.change(ctx, func(d *draft) error {
		stored := d.current.Providers[provider]
		if stored == nil {
			return status.Errorf(codes.FailedPrecondition, "the provider %q is not stored, so models cannot be saved to it", provider)
		}
		spec := proto.CloneOf(stored.Spec)
		for _, model := range models {
			if !slices.ContainsFunc(spec.GetModels(), func(other *modelrouterv1.Model) bool { return other.GetName() == model.GetName() }) {
				spec.Models = append(spec.Models, model)
			}
		}
		added = len(spec.GetModels()) - len(stored.Spec.GetModels())
		return d.apply(ctx, &modelrouterv1.ApplyConfigRequest{Providers: []*modelrouterv1.Provider{spec}})
	})
	return added, err
}

// Package settings reads and changes an organisation's providers and policy.
//
// A change is planned against a catalog read without locks, because planning
// calls the vault. It commits only if the catalog's revision is still the same,
// and is otherwise planned again.
package settings

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/secrets"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

// providers is the one kind that is not among a catalog's entries.
const providers = "providers"

const maxRaces = 32

var errRaced = status.Error(codes.Aborted, "the configuration is being changed by others; try again")

// Editor serves the configuration methods.
type Editor struct {
	DB        *store.DB
	Catalogs  *catalog.Cache
	Directory directoryv1.DirectoryServiceClient
	Guard     *egress.Guard
	Vault     *secrets.Vault
}

// write changes one entry.
type write struct {
	run   func(*db.Queries) error
	event *auditv1.Event
}

// change commits what fill drafts, and returns once it is in force everywhere.
func (e *Editor) change(ctx context.Context, fill func(*draft) error) error {
	for range maxRaces {
		current, err := e.Catalogs.Latest(ctx)
		if err != nil {
			return err
		}
		d := e.newDraft(current)
		if err := fill(d); err != nil || len(d.writes) == 0 {
			e.Vault.Release(ctx, d.bound)
			return err
		}
		switch err := e.commit(ctx, current, d.writes); {
		case errors.Is(err, errRaced):
			e.Vault.Release(ctx, d.bound)
		case err != nil:
			// The commit may have happened, so its bindings must stay.
			return err
		default:
			fresh.Settle(context.WithoutCancel(ctx))
			e.Vault.Release(ctx, d.replaced)
			return nil
		}
	}
	return errRaced
}

func (e *Editor) commit(ctx context.Context, planned *catalog.Catalog, writes []write) error {
	return e.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		queries := db.New(tx)
		revision, err := queries.NextRevision(ctx, identity.From(ctx).OrgID)
		if err != nil {
			return err
		}
		if revision != planned.Revision.Number+1 {
			return errRaced
		}
		events := make([]*auditv1.Event, len(writes))
		for i, w := range writes {
			if err := w.run(queries); err != nil {
				return err
			}
			events[i] = w.event
		}
		return outbox.Record(ctx, tx, events...)
	})
}

// GetConfig leaves keys out, so that its answer can be applied again without changing them.
func (e *Editor) GetConfig(ctx context.Context, _ *modelrouterv1.GetConfigRequest) (*modelrouterv1.GetConfigResponse, error) {
	current, err := e.Catalogs.Latest(ctx)
	if err != nil {
		return nil, err
	}
	resp := new(modelrouterv1.GetConfigResponse)
	shown := resp.ProtoReflect()
	for _, id := range current.IDs() {
		entry := protoreflect.ValueOfMessage(current.Entries[id].ProtoReflect())
		if field := shown.Descriptor().Fields().ByJSONName(id.Kind); field.IsList() {
			shown.Mutable(field).List().Append(entry)
		} else {
			shown.Set(field, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(current.Providers)) {
		resp.Providers = append(resp.Providers, current.Providers[name].Spec)
	}
	return resp, nil
}

func entriesOf[T proto.Message](c *catalog.Catalog) (entries []T) {
	for _, id := range c.IDs() {
		if entry, ok := c.Entries[id].(T); ok {
			entries = append(entries, entry)
		}
	}
	return entries
}

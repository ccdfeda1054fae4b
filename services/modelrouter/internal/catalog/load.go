package catalog

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/rpc"
	"github.com/ffai/ffai/libs/store"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

// Cache holds the catalogs in use.
type Cache struct {
	database    *store.DB
	environment Environment
	catalogs    *fresh.Cache[organization, *Catalog]
}

type organization struct{ id, name string }

func organizationOf(ctx context.Context) organization {
	user := identity.From(ctx)
	return organization{user.OrgID, user.OrgName}
}

// NewCache reads from a database.
func NewCache(database *store.DB, environment Environment) *Cache {
	c := &Cache{database: database, environment: environment}
	c.catalogs = fresh.New(1024, c.load)
	return c
}

// Get returns the calling user's catalog.
func (c *Cache) Get(ctx context.Context) (*Catalog, error) {
	return c.catalogs.Get(ctx, organizationOf(ctx))
}

// Latest reads the calling user's catalog anew.
func (c *Cache) Latest(ctx context.Context) (*Catalog, error) {
	return c.load(ctx, organizationOf(ctx), nil)
}

// load reads until the revision stands still, so that it never sees a provider
// without the restriction that was applied along with it.
func (c *Cache) load(ctx context.Context, org organization, known *Catalog) (*Catalog, error) {
	queries := db.New(c.database.As(store.Scope{OrgID: org.id}))
	for {
		revision, err := queries.GetRevision(ctx, org.id)
		if err != nil {
			return nil, err
		}
		if known != nil && known.Revision == revision {
			return known, nil
		}
		stored := Stored{Revision: revision, Environment: c.environment.For(org.name)}
		for _, read := range []func(context.Context, *db.Queries, string) error{stored.readProviders, stored.readEntries, stored.readGrants} {
			if err := read(ctx, queries, org.id); err != nil {
				return nil, err
			}
		}
		known = New(stored)
	}
}

func (s *Stored) readProviders(ctx context.Context, queries *db.Queries, orgID string) error {
	rows, err := queries.ListProviders(ctx, orgID)
	s.Providers = map[string]*Provider{}
	for _, row := range rows {
		spec := new(modelrouterv1.Provider)
		if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(row.Spec, spec); err != nil {
			return fmt.Errorf("read a provider: %w", err)
		}
		p, err := NewProvider(spec)
		if err != nil {
			return fmt.Errorf("read the provider %q: %w", spec.GetName(), err)
		}
		p.SecretIDs, p.ByOperator = row.SecretIds, row.ByOperator
		s.Providers[p.Name()] = p
	}
	return err
}

func (s *Stored) readEntries(ctx context.Context, queries *db.Queries, orgID string) error {
	rows, err := queries.ListEntries(ctx, orgID)
	s.Entries = make(map[ID]proto.Message, len(rows))
	for _, row := range rows {
		kind := new(modelrouterv1.ApplyConfigRequest).ProtoReflect().Descriptor().Fields().ByJSONName(row.Kind)
		if kind == nil {
			return fmt.Errorf("the configuration has %s, which this release cannot enforce", row.Kind)
		}
		entry := rpc.Blank(kind.Message())
		if err := proto.Unmarshal(row.Spec, entry); err != nil {
			return fmt.Errorf("read %s/%s: %w", row.Kind, row.Key, err)
		}
		s.Entries[ID{row.Kind, row.Key}] = entry
	}
	return err
}

func (s *Stored) readGrants(ctx context.Context, queries *db.Queries, orgID string) error {
	rows, err := queries.ListGrants(ctx, orgID)
	s.Grants = map[Grantee]Grant{}
	for _, row := range rows {
		s.Grants[Grantee{row.Budget, row.Subject}] = Grant{USD: row.Usd, Tokens: row.Tokens}
	}
	return err
}

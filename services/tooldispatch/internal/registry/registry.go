// Package registry knows each organisation's tools and what runs them. It keeps
// connections to MCP servers, and an immutable catalog of what they last listed.
package registry

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/secrets"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/oauth"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

const (
	// idleLife is how long an organisation's servers stay connected without use.
	idleLife      = 30 * time.Minute
	sweepInterval = 10 * time.Second
	cachedOrgs    = 4096
)

// Config is what a registry depends on.
type Config struct {
	DB        *store.DB
	Directory directoryv1.DirectoryServiceClient
	Sandbox   sandboxrunnerv1.SandboxRunnerServiceClient
	Vault     *secrets.Vault
	Guard     *egress.Guard
	Accounts  *oauth.Accounts
	Editor    *settings.Editor
	Pauses    *pauses.Board
	Log       *slog.Logger
	// Workspace may be nil.
	Workspace  grpc.ClientConnInterface
	Assertions directoryv1.AssertionServiceClient
	// Sources are the tracks besides the core tools and the configured servers.
	Sources []Source
	// Devices gives the capabilities of the caller's devices that are online, in order. It may be nil.
	Devices func(ctx context.Context, named string) []string
}

// Registry is one replica's connections and catalogs.
type Registry struct {
	Config
	settings *fresh.Cache[string, *settings.Settings]
	// directoryUp fails while the directory cannot say which hosts an organisation may dial.
	directoryUp *fresh.Cache[string, struct{}]
	projects    *fresh.Cache[projectKey, *directoryv1.GetProjectResponse]
	knowledge   *fresh.Cache[string, bool]
	personal    *lru.Cache[personalKey, *server]
	life        context.Context
	end         context.CancelFunc

	mu   sync.Mutex
	orgs map[string]*org
}

// org is an organisation in use. The registry's mutex guards it.
type org struct {
	view *View
	used time.Time
}

// View is an organisation's tools under one revision of its settings.
type View struct {
	Settings *settings.Settings

	registry *Registry
	orgID    string
	servers  map[string]*server
	catalog  atomic.Pointer[Catalog]
	// capabilities are the switches that are on.
	capabilities []string
}

// New connects to nothing until an organisation is viewed.
func New(config Config) *Registry {
	r := &Registry{Config: config, orgs: map[string]*org{}, projects: newProjects(config.Directory), knowledge: newKnowledge(config.Workspace)}
	r.life, r.end = context.WithCancel(context.Background())
	r.personal, _ = lru.NewWithEvict(personalLinks, func(_ personalKey, own *server) { own.close() })
	r.settings = fresh.New(cachedOrgs, func(ctx context.Context, orgID string, previous *settings.Settings) (*settings.Settings, error) {
		return settings.Load(ctx, config.DB, orgID, previous)
	})
	r.directoryUp = fresh.New(cachedOrgs, func(ctx context.Context, orgID string, _ struct{}) (struct{}, error) {
		_, err := config.Directory.GetOrganization(identity.WithCaller(ctx, identity.Caller{}), &directoryv1.GetOrganizationRequest{OrgId: orgID})
		return struct{}{}, err
	})
	return r
}

// View starts connecting to the organisation's servers, and waits for none.
func (r *Registry) View(ctx context.Context, orgID string) (*View, error) {
	current, err := r.settings.Get(ctx, orgID)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	o := r.orgs[orgID]
	if o == nil {
		o = &org{view: r.newView(orgID, &settings.Settings{})}
		r.orgs[orgID] = o
	}
	o.used, o.view = time.Now(), o.view.advance(current)
	return o.view, nil
}

func (r *Registry) newView(orgID string, current *settings.Settings) *View {
	return &View{Settings: current, registry: r, orgID: orgID, servers: map[string]*server{}, capabilities: current.Capabilities()}
}

// advance keeps the servers whose connection is unchanged, and closes the others.
func (v *View) advance(current *settings.Settings) *View {
	if current.Revision <= v.Settings.Revision {
		return v
	}
	next := v.registry.newView(v.orgID, current)
	for _, entry := range current.Servers {
		s := v.servers[entry.Name]
		if s == nil || !reflect.DeepEqual(s.connection, entry.Connection) {
			s = startServer(v.registry, v.orgID, entry)
		}
		next.servers[entry.Name] = s
	}
	for name, s := range v.servers {
		if next.servers[name] != s {
			s.close()
		}
	}
	return next
}

// Sweep closes idle organisations' servers, and those that were changed through
// another replica, until ctx ends.
func (r *Registry) Sweep(ctx context.Context) {
	for ; ctx.Err() == nil; beat.Wait(ctx, sweepInterval) {
		for orgID, o := range r.evict(time.Now().Add(-idleLife)) {
			r.follow(ctx, orgID, o)
		}
	}
}

// evict returns the organisations that remain.
func (r *Registry) evict(unusedSince time.Time) map[string]*org {
	r.mu.Lock()
	defer r.mu.Unlock()
	for orgID, o := range r.orgs {
		if o.used.Before(unusedSince) {
			for _, s := range o.view.servers {
				s.close()
			}
			delete(r.orgs, orgID)
		}
	}
	return maps.Clone(r.orgs)
}

func (r *Registry) follow(ctx context.Context, orgID string, o *org) {
	if current, err := r.settings.Get(ctx, orgID); err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		o.view = o.view.advance(current)
	}
}

// Close ends every connection that no call is using, and the rest as their calls end.
func (r *Registry) Close() {
	r.end()
	r.evict(time.Now().Add(time.Hour))
}

// Package devices is the track of tools that run on a user's own device.
//
// A call is first offered, and the device accepts it once its user consents. Nothing has
// run by then, so the call can wait as a row. Only after the journal's claim is the
// device told to start. Postgres holds every step; hints merely save waiting for the next look.
package devices

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ffai/ffai/libs/bus"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/store"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

const (
	// Server is what rules call these tools' server.
	Server = "client"

	pollWait = 20 * time.Second
	// lease outlasts a poll and a short break after it.
	lease  = 50 * time.Second
	cached = 4096
)

type presenceKey struct {
	store.Scope
	// named is the turn's own device, which may have attached only a moment ago.
	named string
}

// Track implements registry.Source.
type Track struct {
	database *store.DB
	files    storagev1.ConversationFileServiceClient
	hints    hints
	// owners has, for each organisation, the users with a lasting device online.
	owners   *fresh.Cache[string, []string]
	presence *fresh.Cache[presenceKey, []string]
	// staying ends when polls should go to another replica.
	staying context.Context
	Leave   context.CancelFunc
}

// New takes a nil bus for a lone replica.
func New(database *store.DB, conn *nats.Conn, files storagev1.ConversationFileServiceClient) *Track {
	t := &Track{database: database, files: files, hints: hints{bus.NewHints(conn)}}
	t.staying, t.Leave = context.WithCancel(context.Background())
	t.owners = fresh.New(cached, func(ctx context.Context, orgID string, _ []string) ([]string, error) {
		users, err := t.queries(store.Scope{OrgID: orgID}).DeviceUsers(ctx)
		slices.Sort(users)
		return users, err
	})
	t.presence = fresh.New(cached, func(ctx context.Context, key presenceKey, _ []string) (capabilities []string, _ error) {
		all, err := t.list(ctx, key.Scope)
		for _, device := range all {
			if device.Online && serves(device, key.named) {
				capabilities = append(capabilities, device.Capabilities...)
			}
		}
		slices.Sort(capabilities)
		return slices.Compact(capabilities), err
	})
	return t
}

func (t *Track) queries(scope store.Scope) *db.Queries { return db.New(t.database.As(scope)) }

func (t *Track) list(ctx context.Context, scope store.Scope) ([]db.ListDevicesRow, error) {
	return t.queries(scope).ListDevices(ctx, db.ListDevicesParams{OrgID: scope.OrgID, UserID: scope.UserID})
}

func serves(device db.ListDevicesRow, named string) bool {
	return !device.Transient || strings.EqualFold(device.ID, named)
}

// Capabilities are those of the caller's devices that are online, in order. For a user
// who has none it asks Postgres nothing of their own.
func (t *Track) Capabilities(ctx context.Context, named string) []string {
	user := identity.From(ctx)
	if named == "" {
		owners, _ := t.owners.Get(ctx, user.OrgID)
		if _, found := slices.BinarySearch(owners, user.UserID); !found {
			return nil
		}
	}
	capabilities, _ := t.presence.Get(ctx, presenceKey{store.ScopeOf(ctx), named})
	return capabilities
}

// Epoch never rises: who has which tool is the audience's affair.
func (*Track) Epoch() uint64 { return 0 }

// Tools does no I/O.
func (t *Track) Tools(*settings.Settings) (sourced []*registry.Sourced) {
	for _, tool := range tools() {
		tool.Server, tool.Direct = Server, true
		tool.Bind = func(site registry.Site) registry.Executor { return &Call{track: t, tool: &tool, site: site} }
		sourced = append(sourced, &tool)
	}
	return sourced
}

// Forget ends a session's calls on their devices, or all of them for no ids.
func (t *Track) Forget(ctx context.Context, scope store.Scope, sessionID string, callIDs []string) error {
	dropped, err := t.queries(scope).DropDeviceCalls(ctx, db.DropDeviceCallsParams{OrgID: scope.OrgID, UserID: scope.UserID, SessionID: sessionID, CallIds: callIDs})
	if dropped > 0 {
		t.hints.send(scope.UserID)
	}
	return err
}

// Awaited returns those of the keys whose calls still wait.
func (t *Track) Awaited(ctx context.Context, keys []string) ([]string, error) {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = strings.TrimPrefix(key, pauses.DevicePrefix)
	}
	awaited, err := t.queries(store.Scope{}).AwaitedDeviceCalls(ctx, ids)
	for i, id := range awaited {
		awaited[i] = pauses.DevicePrefix + id
	}
	return awaited, err
}

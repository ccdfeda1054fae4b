package settings

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/secrets"
	"github.com/ffai/ffai/libs/sections"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/skill"
)

// The kinds of entry, as a configuration file spells them.
const (
	KindServers = "mcpServers"
	KindRules   = "toolRules"
)

// Editor changes the calling user's organisation's settings.
type Editor struct {
	DB     *store.DB
	Vault  *secrets.Vault
	Guard  *egress.Guard
	Skills *skill.Library
	Users  directoryv1.UserVaultServiceClient
}

// draft is a change in the making. Its lists, but for Servers, are shared: change them with upsert and remove.
type draft struct {
	Settings
	editor     *Editor
	violations fault.Violations
	changes    []*configv1.Change
	events     []*auditv1.Event
	// bound is the bindings that were made for this draft.
	bound []string
	// skillTexts are stored with the draft; one with no text is deleted.
	skillTexts []db.PutSkillParams
}

// Apply returns a change for each entry. Those of one kind are in the request's order.
func (e *Editor) Apply(ctx context.Context, req *tooldispatchv1.ApplyConfigRequest) ([]*configv1.Change, error) {
	return e.edit(ctx, req.GetDryRun(), func(d *draft) error {
		for _, group := range groups {
			if err := group.put(e, ctx, d, req); err != nil {
				return err
			}
		}
		return nil
	})
}

// Delete removes one entry.
func (e *Editor) Delete(ctx context.Context, kind, name string) error {
	_, err := e.edit(ctx, false, func(d *draft) error {
		if !slices.ContainsFunc(groups, func(g group) bool { return g.remove != nil && g.remove(d, kind, name) }) {
			return status.Errorf(codes.NotFound, "%s has no entry named %q", kind, name)
		}
		d.note(kind, name, "delete", nil)
		return nil
	})
	return err
}

// edit makes a change, and makes it afresh whenever another was stored first.
func (e *Editor) edit(ctx context.Context, dryRun bool, change func(*draft) error) ([]*configv1.Change, error) {
	scope := store.ScopeOf(ctx)
	for {
		current, err := Load(ctx, e.DB, scope.OrgID, nil)
		if err != nil {
			return nil, err
		}
		d := &draft{Settings: *current, editor: e}
		d.Revision, d.Servers = d.Revision+1, slices.Clone(d.Servers)
		if err = change(d); err == nil {
			err = d.violations.Err()
		}
		if err != nil || dryRun || len(d.events) == 0 {
			e.Vault.Release(ctx, d.bound)
			return d.changes, err
		}
		// After an error the draft may have been stored, so its bindings stay.
		stored, err := e.save(ctx, scope, d)
		if err != nil {
			return nil, err
		}
		if stored {
			fresh.Settle(ctx)
			e.endGrants(ctx, current, &d.Settings)
			kept := d.bindings()
			e.Vault.Release(ctx, slices.DeleteFunc(current.bindings(), func(id string) bool { return slices.Contains(kept, id) }))
			return d.changes, nil
		}
		e.Vault.Release(ctx, d.bound)
	}
}

func (e *Editor) save(ctx context.Context, scope store.Scope, d *draft) (bool, error) {
	slices.SortFunc(d.Servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
	document, err := json.Marshal(d.Settings)
	if err != nil {
		return false, err
	}
	rows, err := e.put(ctx, scope, d, db.PutSettingsParams{
		OrgID: scope.OrgID, Revision: d.Revision, Document: document, Audit: outbox.Encode(ctx, d.events...),
	})
	return rows > 0, err
}

func (d *draft) note(kind, name, action string, attributes map[string]string) {
	d.changes = append(d.changes, &configv1.Change{Kind: kind, Name: name, Action: action})
	if action != "unchanged" {
		d.events = append(d.events, &auditv1.Event{Type: sections.Noun(new(tooldispatchv1.ApplyConfigRequest), kind) + "." + action + "d", Subject: name, Attributes: attributes})
	}
}

func entryPath(kind string, index int) string {
	return kind + "[" + strconv.Itoa(index) + "]"
}

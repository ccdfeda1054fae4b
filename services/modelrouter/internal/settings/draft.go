package settings

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/sections"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

// The most that an organisation may have.
const (
	maxProviders = 200
	maxModels    = 1000
	// maxShared is of the rules, and of the restrictions, that any request may have to go through.
	maxShared  = 1000
	maxEntries = 50_000
)

func noun(kind string) string { return sections.Noun(new(modelrouterv1.ApplyConfigRequest), kind) }

// draft works out one request's changes.
type draft struct {
	*Editor
	current *catalog.Catalog
	// next is what current becomes.
	next catalog.Stored
	// given is what the request holds, in order.
	given []given
	seen  map[catalog.ID]bool

	dryRun         bool
	plannedSecrets []string

	changes    []*configv1.Change
	violations fault.Violations
	writes     []write
	// bound are the vault bindings made for the change, and replaced those that it makes useless.
	bound, replaced []string
}

type given struct {
	path   string
	entry  proto.Message
	change *configv1.Change
}

func (e *Editor) newDraft(current *catalog.Catalog) *draft {
	return &draft{Editor: e, current: current, next: current.Clone(), seen: map[catalog.ID]bool{}}
}

// claim refuses a name that cannot go in a URL's path, or that the request has used.
func (d *draft) claim(path, name string, id catalog.ID) {
	if strings.Contains(name, "/") || name == "." || name == ".." {
		d.violations.Add(path+".name", `must not hold "/" or be only dots`)
	}
	d.checkName(path+".name", name)
	if d.seen[id] {
		d.violations.Add(path+".name", "%q appears more than once", name)
	}
	d.seen[id] = true
}

func (d *draft) checkName(path, name string) {
	if strings.TrimSpace(name) != name || strings.ContainsFunc(name, unicode.IsControl) {
		d.violations.Add(path, "must hold no control character, and no space at either end")
	}
}

type named interface {
	proto.Message
	GetName() string
}

// putEntries takes every message in a request but the providers, so that the contract alone says which kinds there are.
func (d *draft) putEntries(ctx context.Context, req protoreflect.Message) {
	fields := req.Descriptor().Fields()
	for i := range fields.Len() {
		switch field, kind := fields.Get(i), fields.Get(i).JSONName(); {
		case field.Message() == nil || kind == providers || !req.Has(field):
		case field.IsList():
			for at, list := 0, req.Get(field).List(); at < list.Len(); at++ {
				d.putNamed(ctx, kind, fmt.Sprintf("%s[%d]", kind, at), list.Get(at).Message().Interface().(named))
			}
		default:
			d.put(ctx, kind, catalog.ID{Kind: kind, Key: kind}, req.Get(field).Message().Interface())
		}
	}
}

func putAll[T named](ctx context.Context, d *draft, kind, field string, entries []T) {
	for i, entry := range entries {
		d.putNamed(ctx, kind, fmt.Sprintf("%s[%d]", field, i), entry)
	}
}

func (d *draft) putNamed(ctx context.Context, kind, path string, entry named) {
	id := catalog.ID{Kind: kind, Key: entry.GetName()}
	if kind == catalog.Rules || kind == catalog.Restrictions {
		id.Key = catalog.Key(entry.(catalog.Owned))
	}
	d.claim(path, entry.GetName(), id)
	d.put(ctx, path, id, entry)
}

func (d *draft) put(ctx context.Context, path string, id catalog.ID, entry proto.Message) {
	old, existed := d.current.Entries[id]
	d.next.Entries[id] = entry
	change := d.record(id, existed, proto.Equal(old, entry), write{
		event: &auditv1.Event{Attributes: summarize(entry)},
		run: func(q *db.Queries) error {
			spec, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, entry)
			if err != nil {
				return err
			}
			return q.PutEntry(ctx, db.PutEntryParams{OrgID: identity.From(ctx).OrgID, Kind: id.Kind, Key: id.Key, Spec: spec})
		},
	})
	d.given = append(d.given, given{path, entry, change})
}

// summarize has an entry's fields, but for the free text that a member may have written.
func summarize(entry proto.Message) map[string]string {
	encoded, _ := protojson.Marshal(entry)
	encoded, _ = sjson.DeleteBytes(encoded, "pattern.keywords")
	attributes := map[string]string{}
	for field, value := range gjson.GetBytes(encoded, "@ugly").Map() {
		if field != "name" && field != "note" {
			attributes[field] = value.String()
		}
	}
	return attributes
}

// record notes an entry's change, and plans its write if there is one.
func (d *draft) record(id catalog.ID, existed, same bool, w write) *configv1.Change {
	change := &configv1.Change{Kind: id.Kind, Name: id.Key, Action: "unchanged"}
	d.changes = append(d.changes, change)
	if existed && same {
		return change
	}
	change.Action = "create"
	if existed {
		change.Action = "update"
	}
	w.event.Type, w.event.Subject = noun(id.Kind)+"."+change.GetAction()+"d", id.Key
	d.writes = append(d.writes, w)
	return change
}

func (d *draft) remove(ctx context.Context, id catalog.ID) {
	orgID := identity.From(ctx).OrgID
	w := write{event: &auditv1.Event{Type: noun(id.Kind) + ".deleted", Subject: id.Key}, run: func(q *db.Queries) error {
		return q.DeleteEntry(ctx, db.DeleteEntryParams{OrgID: orgID, Kind: id.Kind, Key: id.Key})
	}}
	if id.Kind == providers {
		d.rebind(d.next.Providers[id.Key].SecretIDs, nil)
		delete(d.next.Providers, id.Key)
		w.run = func(q *db.Queries) error {
			return q.DeleteProvider(ctx, db.DeleteProviderParams{OrgID: orgID, Name: id.Key})
		}
	}
	delete(d.next.Entries, id)
	d.writes = append(d.writes, w)
}

package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

// Kind is the platforms' key in a configuration file.
const Kind = "pushPlatforms"

// fields has those that each platform takes, and whether it needs them.
var fields = map[string]map[string]bool{
	web:  {"contact": false},
	apns: {"key": true, "keyId": true, "teamId": true, "topic": true, "apiUrl": false},
	fcm:  {"key": true, "apiUrl": false},
}

type draft struct {
	old      *platform
	row      db.InboxPushPlatform
	settings *pb.PushPlatform
}

// Drafts are checked changes, whose keys are in the vault already.
type Drafts []*draft

// Check drafts the platforms of a configuration file.
func (s *Service) Check(ctx context.Context, req *pb.ApplyConfigRequest, violations *fault.Violations) (drafts Drafts, err error) {
	orgID := identity.From(ctx).OrgID
	stored, err := s.loadPlatforms(ctx, orgID, nil)
	for i, settings := range req.GetPushPlatforms() {
		path, name := fmt.Sprintf("%s[%d]", Kind, i), settings.GetName()
		if slices.ContainsFunc(drafts, func(d *draft) bool { return d.row.Name == name }) {
			violations.Add(path+".name", "is used twice")
		}
		d := &draft{old: cmp.Or(stored[name], new(platform)), row: db.InboxPushPlatform{OrgID: orgID, Name: name}, settings: proto.CloneOf(settings)}
		drafts = append(drafts, d)
		checkFields(settings, violations, path)
		if err == nil && name != web {
			err = s.checkURL(ctx, d, violations, path+".apiUrl")
		}
		if err == nil && name != web && violations.Err() == nil {
			err = s.bind(ctx, req, d, violations, path+".key")
		}
	}
	return drafts, err
}

func checkFields(settings *pb.PushPlatform, violations *fault.Violations, path string) {
	all := settings.ProtoReflect().Descriptor().Fields()
	for i := range all.Len() {
		name, set := all.Get(i).JSONName(), settings.ProtoReflect().Has(all.Get(i))
		if needed, taken := fields[settings.GetName()][name]; needed && !set {
			violations.Add(path+"."+name, "is required for %s", settings.GetName())
		} else if set && !taken && name != "name" && name != "disabled" {
			violations.Add(path+"."+name, "is no setting of %s", settings.GetName())
		}
	}
}

func (s *Service) checkURL(ctx context.Context, d *draft, violations *fault.Violations, path string) error {
	raw := d.settings.GetApiUrl()
	// An admin who leaves the operator's address as it is does not take it over.
	d.row.ByOperator = raw != "" && (identity.From(ctx).Can(identity.Operate) || d.old.row.ByOperator && raw == d.old.settings.GetApiUrl())
	parsed, err := egress.ParseURL(address(d.settings))
	switch {
	case err != nil:
		violations.Add(path, "%v", err)
	case strings.ContainsAny(raw, "?#"):
		violations.Add(path, "must have no query or fragment")
	case !d.row.ByOperator:
		return s.Guard.CheckField(ctx, parsed, violations, path)
	}
	return nil
}

// bind puts the key into the vault, and takes its value out of the draft. An empty source keeps the stored one.
func (s *Service) bind(ctx context.Context, req *pb.ApplyConfigRequest, d *draft, violations *fault.Violations, path string) (err error) {
	source, was, current := d.settings.GetKey(), d.old.settings.GetKey(), ""
	if address(d.old.settings) == address(d.settings) {
		current = d.old.row.Binding
	}
	if current != "" && (source.GetSource() == nil || proto.Equal(source, was)) {
		d.row.Binding, d.settings.Key = current, was
		return nil
	}
	switch source.GetSource().(type) {
	case nil:
		violations.Add(path, "needs a value: one is kept only while the apiUrl stays the same")
		return nil
	case *configv1.SecretSource_Value:
		if _, err := open(d.settings, source.GetValue(), nil); err != nil {
			violations.Add(path, "%v", err)
			return nil
		}
		d.settings.Key = new(configv1.SecretSource)
	}
	d.row.Binding, err = s.Vault.Bind(ctx, &directoryv1.BindSecretRequest{
		Label: Kind + "/" + d.row.Name + "/key", Destination: address(d.settings), Source: source,
		CurrentId: current, DryRun: req.GetDryRun(), PlannedSecrets: req.GetPlannedSecrets(),
	}, violations, path)
	return err
}

// Put stores the drafts, under the lock of the organisation's channels.
func (drafts Drafts) Put(ctx context.Context, tx pgx.Tx, dryRun bool) (changes []*configv1.Change, err error) {
	rows, err := db.New(tx).ListPushPlatforms(ctx, identity.From(ctx).OrgID)
	if err != nil {
		return nil, err
	}
	stored := map[string]db.InboxPushPlatform{}
	for _, row := range rows {
		stored[row.Name] = row
	}
	for _, d := range drafts {
		change := &configv1.Change{Kind: Kind, Name: d.row.Name, Action: "update"}
		switch {
		case !reflect.DeepEqual(stored[d.row.Name], d.old.row):
			return nil, status.Errorf(codes.Aborted, "someone else changed the push platform %s meanwhile: apply again", d.row.Name)
		case d.old.settings == nil:
			change.Action = "create"
		case proto.Equal(d.settings, d.old.settings) && d.row.Binding == d.old.row.Binding && d.row.ByOperator == d.old.row.ByOperator:
			change.Action = "unchanged"
		}
		if changes = append(changes, change); dryRun || change.GetAction() == "unchanged" {
			continue
		}
		d.row.Settings, err = proto.Marshal(d.settings)
		event := &auditv1.Event{Type: "push_platform." + change.GetAction() + "d", Subject: d.row.Name, Attributes: map[string]string{
			"api_url": address(d.settings), "disabled": strconv.FormatBool(d.settings.GetDisabled()),
		}}
		if err := cmp.Or(err, db.New(tx).PutPushPlatform(ctx, db.PutPushPlatformParams(d.row)), outbox.Record(ctx, tx, event)); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// Unused are the bindings that were replaced or, if nothing was stored, made in vain.
func (drafts Drafts) Unused(stored bool) (ids []string) {
	for _, d := range drafts {
		dropped := d.row.Binding
		if stored {
			dropped = d.old.row.Binding
		}
		if dropped != "" && d.row.Binding != d.old.row.Binding {
			ids = append(ids, dropped)
		}
	}
	return ids
}

// Settings lists what was applied, without keys' values.
func (s *Service) Settings(ctx context.Context) (all []*pb.PushPlatform, err error) {
	user := identity.From(ctx)
	stored, err := s.loadPlatforms(ctx, user.OrgID, nil)
	for _, name := range []string{web, apns, fcm} {
		if p := stored[name]; p != nil && p.settings != nil {
			if p.settings.GetKey().GetExec() != nil && !user.Can(identity.Operate) {
				// A command's arguments may hold a secret of their own.
				p.settings.Key.Source = nil
			}
			all = append(all, p.settings)
		}
	}
	return all, err
}

// Delete removes a platform's settings. Its subscriptions stay, and work again once it has new ones.
func (s *Service) Delete(ctx context.Context, name string) error {
	scope, binding := store.ScopeOf(ctx), ""
	err := s.DB.Tx(ctx, scope, func(tx pgx.Tx) (err error) {
		if err := db.New(tx).LockChannels(ctx, scope.OrgID); err != nil {
			return err
		}
		binding, err = db.New(tx).DeletePushPlatform(ctx, db.DeletePushPlatformParams{OrgID: scope.OrgID, Name: name})
		if errors.Is(err, pgx.ErrNoRows) {
			return status.Error(codes.NotFound, "no push platform of that name has settings")
		}
		return cmp.Or(err, outbox.Record(ctx, tx, &auditv1.Event{Type: "push_platform.deleted", Subject: name}))
	})
	if fresh.Settle(ctx); err == nil && binding != "" {
		s.Vault.Release(ctx, []string{binding})
	}
	return err
}

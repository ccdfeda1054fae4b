package files

import (
	"bytes"
	"cmp"
	"context"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/storage/internal/db"
)

const appField = keySettings + ".oneDrive"

// draftSettings checks the settings, and puts a new client secret into the vault.
func (s *Server) draftSettings(ctx context.Context, d *draft) error {
	want := d.req.GetStorageSettings().GetOneDrive()
	d.next = db.StorageSetting{
		OrgID: d.old.OrgID, PublicLinks: d.req.GetStorageSettings().GetPublicLinks(), ClientID: want.GetClientId(), Tenant: want.GetTenant(),
		LoginUrl: strings.TrimRight(want.GetLoginUrl(), "/"), GraphUrl: strings.TrimRight(want.GetGraphUrl(), "/"),
	}
	if want == nil {
		return nil
	} else if strings.ContainsFunc(want.GetClientId(), func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		d.violations.Add(appField+".clientId", "must be the application's id, with no spaces")
	}
	// An admin who leaves the operator's addresses as they are does not take them over.
	if same := d.next.LoginUrl == d.old.LoginUrl && d.next.GraphUrl == d.old.GraphUrl; identity.From(ctx).Can(identity.Operate) || same && d.old.ByOperator {
		d.next.ByOperator = true
	}
	if err := cmp.Or(s.checkAddress(ctx, d, "loginUrl", d.next.LoginUrl), s.checkAddress(ctx, d, "graphUrl", d.next.GraphUrl), d.violations.Err()); err != nil {
		return err
	}
	return s.bindSecret(ctx, d, want.GetClientSecret())
}

func (s *Server) checkAddress(ctx context.Context, d *draft, name, address string) error {
	if address == "" {
		return nil
	}
	field := appField + "." + name
	parsed, err := egress.ParseURL(address)
	switch {
	case err != nil:
		d.violations.Add(field, "%v", err)
	case strings.ContainsAny(address, "?#"):
		d.violations.Add(field, "must have no query or fragment")
	case d.next.ByOperator:
	default:
		if err := s.guard.CheckField(ctx, parsed, &d.violations, field); err != nil {
			return err
		}
	}
	return nil
}

// bindSecret keeps the stored secret when the source is empty, as GetConfig gives it, or is the same reference.
func (s *Server) bindSecret(ctx context.Context, d *draft, source *configv1.SecretSource) (err error) {
	const field = appField + ".clientSecret"
	destination, current := app{s, d.next}.loginURL(), ""
	if destination == (app{s, d.old}).loginURL() {
		current = d.old.SecretID
	}
	switch source.GetSource().(type) {
	case nil:
		if source != nil && current == "" {
			d.violations.Add(field, "needs a value: one is kept only while the login address stays the same")
		} else if source != nil {
			d.next.SecretID, d.next.SecretFrom = current, d.old.SecretFrom
		}
		return nil
	case *configv1.SecretSource_Value:
	default:
		d.next.SecretFrom, _ = proto.Marshal(source) // It arrived as a valid message.
		if current != "" && bytes.Equal(d.next.SecretFrom, d.old.SecretFrom) {
			d.next.SecretID = current
			return nil
		}
	}
	d.next.SecretID, err = s.vault.Bind(ctx, &directoryv1.BindSecretRequest{
		Label: keySettings + "/oneDrive/clientSecret", Destination: destination, Source: source,
		CurrentId: current, DryRun: d.req.GetDryRun(), PlannedSecrets: d.req.GetPlannedSecrets(),
	}, &d.violations, field)
	return err
}

// same ignores whether an empty reference is nil.
func same(a, b db.StorageSetting) bool {
	sameSource := bytes.Equal(a.SecretFrom, b.SecretFrom)
	a.SecretFrom, b.SecretFrom = nil, nil
	return sameSource && reflect.DeepEqual(a, b)
}

func (d *draft) putSettings(ctx context.Context) error {
	queries := db.New(d.tx)
	if err := queries.LockSettings(ctx, d.old.OrgID); err != nil {
		return err
	}
	if now, err := settings(ctx, queries, d.old.OrgID); err != nil || !same(now, d.old) {
		return cmp.Or(err, status.Error(codes.Aborted, "someone else changed the storage settings meanwhile: apply again"))
	}
	// In a dry run a new secret has no id.
	unchanged := same(d.old, d.next) && (d.next.SecretID != "" || d.req.GetStorageSettings().GetOneDrive().GetClientSecret() == nil)
	if d.changes = append(d.changes, &configv1.Change{Kind: keySettings, Name: ofOrganization, Action: action(true, unchanged)}); unchanged {
		return nil
	}
	row := db.PutSettingsParams(d.next)
	row.SecretFrom = append([]byte{}, row.SecretFrom...)
	if err := queries.PutSettings(ctx, row); err != nil {
		return err
	}
	return outbox.Record(ctx, d.tx, &auditv1.Event{Type: "storage_settings.updated", Attributes: map[string]string{
		"public_links": strconv.FormatBool(row.PublicLinks), "client_id": row.ClientID, "tenant": row.Tenant, "login_url": row.LoginUrl, "graph_url": row.GraphUrl,
	}})
}

// settingsMessage is nil for the defaults.
func settingsMessage(ctx context.Context, org db.StorageSetting) (message *pb.StorageSettings, err error) {
	if org.PublicLinks || org.ClientID != "" {
		message = &pb.StorageSettings{PublicLinks: org.PublicLinks}
	}
	if org.ClientID != "" {
		message.OneDrive = &pb.OneDriveApp{ClientId: org.ClientID, Tenant: org.Tenant, LoginUrl: org.LoginUrl, GraphUrl: org.GraphUrl}
	}
	if org.ClientID != "" && org.SecretID != "" {
		source := &configv1.SecretSource{}
		if err = proto.Unmarshal(org.SecretFrom, source); source.GetExec() != nil && !identity.From(ctx).Can(identity.Operate) {
			// A command's arguments may hold a secret of their own.
			source.Source = nil
		}
		message.OneDrive.ClientSecret = source
	}
	return message, err
}

package channels

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

func (s *Server) check(ctx context.Context, req *pb.ApplyConfigRequest, d *draft, violations *fault.Violations, path string) error {
	user, field := identity.From(ctx), platformField(d.settings)
	d.platform = s.platformNamed(string(field.Name()))
	row, err := s.queries(user.OrgID).GetChannel(ctx, db.GetChannelParams{OrgID: user.OrgID, Name: d.settings.GetName()})
	if err == nil {
		d.revision = row.Revision
		d.old, err = s.decode(row)
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	if d.settings.GetPlanner() && d.settings.GetEmployee() != "" {
		violations.Add(path+".planner", "cannot come with employee")
	}
	path += "." + field.JSONName()
	if d.old != nil && d.old.platform != d.platform {
		violations.Add(path, "the channel is on %s: delete it first, or pick another name", d.old.platform.Name)
		return nil
	}
	if d.old != nil && d.platform.Login != nil {
		// What a login stored is in no file.
		own(d.old.settings).Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			if !own(d.settings).Has(field) {
				own(d.settings).Set(field, value)
			}
			return true
		})
	}
	if err := s.checkAddresses(ctx, d, violations, path); err != nil || violations.Err() != nil {
		return err
	}
	for field, source := range secretsOf(d.settings) {
		if err := s.bind(ctx, req, d, field, source, violations, path+"."+field.JSONName()); err != nil {
			return err
		}
	}
	return nil
}

func addressesOf(channel *pb.Channel) map[string]string {
	addresses := map[string]string{}
	own(channel).Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if strings.HasSuffix(string(field.Name()), "_url") {
			addresses[field.JSONName()] = value.String()
		}
		return true
	})
	return addresses
}

func secretsOf(channel *pb.Channel) map[protoreflect.FieldDescriptor]*configv1.SecretSource {
	sources := map[protoreflect.FieldDescriptor]*configv1.SecretSource{}
	own(channel).Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.Message() != nil && field.Message().Name() == "SecretSource" {
			sources[field] = value.Message().Interface().(*configv1.SecretSource)
		}
		return true
	})
	return sources
}

func (s *Server) checkAddresses(ctx context.Context, d *draft, violations *fault.Violations, path string) error {
	addresses := addressesOf(d.settings)
	// An admin who leaves the operator's addresses as they are does not take them over.
	d.byOperator = len(addresses) > 0 && (identity.From(ctx).Can(identity.Operate) || d.old != nil && d.old.byOperator && maps.Equal(addresses, addressesOf(d.old.settings)))
	for name, address := range addresses {
		parsed, err := egress.ParseURL(address)
		switch {
		case err != nil:
			violations.Add(path+"."+name, "%v", err)
		case strings.ContainsAny(address, "?#"):
			violations.Add(path+"."+name, "must have no query or fragment")
		case !d.byOperator:
			if err := s.Guard.CheckField(ctx, parsed, violations, path+"."+name); err != nil {
				return err
			}
		}
	}
	return nil
}

// bind puts a secret into the vault and takes its value out of the draft. An empty source, as GetConfig gives it, keeps the stored one.
func (s *Server) bind(
	ctx context.Context, req *pb.ApplyConfigRequest, d *draft,
	field protoreflect.FieldDescriptor, source *configv1.SecretSource, violations *fault.Violations, path string,
) (err error) {
	name, current, was := string(field.Name()), "", new(configv1.SecretSource)
	if d.old != nil && d.old.destination() == d.destination() && d.old.bindings[name] != "" {
		current, was = d.old.bindings[name], secretsOf(d.old.settings)[field]
	}
	if current != "" && (source.GetSource() == nil || proto.Equal(source, was)) {
		d.bindings[name], source.Source = current, was.GetSource()
		return nil
	} else if source.GetSource() == nil {
		violations.Add(path, "needs a value: one is kept only while the address that it goes to stays the same")
		return nil
	}
	d.bindings[name], err = s.Vault.Bind(ctx, &directoryv1.BindSecretRequest{
		Label: "channels/" + d.settings.GetName() + "/" + field.JSONName(), Destination: d.destination(), Source: proto.CloneOf(source),
		CurrentId: current, DryRun: req.GetDryRun(), PlannedSecrets: req.GetPlannedSecrets(),
	}, violations, path)
	d.rebound = d.rebound || current == "" || d.bindings[name] != current
	if _, isValue := source.GetSource().(*configv1.SecretSource_Value); isValue {
		source.Source = nil
	}
	return err
}

package channels

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/db"
	"github.com/ffai/ffai/services/inbox/internal/push"
)

const maxChannels = 50

// draft is a checked change to one channel.
type draft struct {
	entry
	// old is nil for a new channel.
	old      *entry
	revision string
	// rebound says that a secret has a new value or source.
	rebound bool
}

func (d *draft) action() string {
	switch {
	case d.old == nil:
		return "create"
	case d.rebound || d.byOperator != d.old.byOperator || !proto.Equal(d.settings, d.old.settings):
		return "update"
	}
	return "unchanged"
}

// ApplyConfig implements ChannelService.
func (s *Server) ApplyConfig(ctx context.Context, req *pb.ApplyConfigRequest) (*pb.ApplyConfigResponse, error) {
	var violations fault.Violations
	var drafts []*draft
	pushes, err := s.Push.Check(ctx, req, &violations)
	for i, channel := range req.GetChannels() {
		path := fmt.Sprintf("channels[%d]", i)
		if slices.ContainsFunc(req.GetChannels()[:i], func(c *pb.Channel) bool { return c.GetName() == channel.GetName() }) {
			violations.Add(path+".name", "is used twice")
		}
		d := &draft{entry: entry{settings: proto.CloneOf(channel), bindings: map[string]string{}}}
		if drafts = append(drafts, d); err == nil {
			err = s.check(ctx, req, d, &violations, path)
		}
	}
	resp := new(pb.ApplyConfigResponse)
	if err = cmp.Or(err, violations.Err()); err == nil {
		err = s.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) (err error) {
			if resp.Changes, err = put(ctx, tx, drafts, req.GetDryRun()); err != nil {
				return err
			}
			more, err := pushes.Put(ctx, tx, req.GetDryRun())
			resp.Changes = append(resp.Changes, more...)
			return err
		})
	}
	if req.GetDryRun() {
		return resp, err
	}
	if _, refused := status.FromError(err); refused {
		// After any other error the commit may have gone through.
		s.Vault.Release(ctx, append(unused(drafts, err == nil), pushes.Unused(err == nil)...))
	}
	fresh.Settle(ctx)
	return resp, err
}

// unused are the bindings that were replaced or, if nothing was stored, made in vain.
func unused(drafts []*draft, stored bool) (ids []string) {
	for _, d := range drafts {
		kept, dropped := d.bindings, cmp.Or(d.old, new(entry)).bindings
		if !stored {
			kept, dropped = dropped, kept
		}
		for field, id := range dropped {
			if id != "" && id != kept[field] {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func put(ctx context.Context, tx pgx.Tx, drafts []*draft, dryRun bool) (changes []*configv1.Change, err error) {
	queries, orgID := db.New(tx), identity.From(ctx).OrgID
	if err := queries.LockChannels(ctx, orgID); err != nil {
		return nil, err
	}
	rows, err := queries.ListChannels(ctx, orgID)
	if err != nil {
		return nil, err
	}
	revisions := map[string]string{}
	for _, row := range rows {
		revisions[row.Name] = row.Revision
	}
	for _, d := range drafts {
		name, action := d.settings.GetName(), d.action()
		if revisions[name] != d.revision {
			return nil, status.Errorf(codes.Aborted, "someone else changed the channel %s meanwhile: apply again", name)
		}
		if revisions[name] = "drafted"; len(revisions) > maxChannels {
			return nil, status.Errorf(codes.ResourceExhausted, "an organisation may have %d channels", maxChannels)
		}
		change := &configv1.Change{Kind: "channels", Name: name, Action: action}
		row := db.PutChannelParams{OrgID: orgID, Name: name, Platform: d.platform.Name, ByOperator: d.byOperator, Restart: d.rebound}
		if row.State, row.Detail = stateOf(d.platform, d.settings); row.Detail != "" {
			change.Warnings = []string{"it cannot connect yet: " + row.Detail}
		}
		if changes = append(changes, change); dryRun || action == "unchanged" {
			continue
		}
		row.Secrets, _ = json.Marshal(d.bindings) // Strings always encode.
		if row.Settings, err = proto.Marshal(d.settings); err != nil {
			return nil, err
		}
		attributes := addressesOf(d.settings)
		attributes["platform"], attributes["employee"] = d.platform.Name, d.settings.GetEmployee()
		attributes["planner"], attributes["disabled"] = strconv.FormatBool(d.settings.GetPlanner()), strconv.FormatBool(d.settings.GetDisabled())
		if err := cmp.Or(queries.PutChannel(ctx, row), outbox.Record(ctx, tx, &auditv1.Event{Type: "channel." + action + "d", Subject: name, Attributes: attributes})); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// GetConfig implements ChannelService.
func (s *Server) GetConfig(ctx context.Context, _ *pb.GetConfigRequest) (*pb.GetConfigResponse, error) {
	user, resp := identity.From(ctx), new(pb.GetConfigResponse)
	rows, err := s.queries(user.OrgID).ListChannels(ctx, user.OrgID)
	for _, row := range rows {
		stored, err := s.decode(row)
		if err != nil {
			return nil, err
		}
		for _, source := range secretsOf(stored.settings) {
			if source.GetExec() != nil && !user.Can(identity.Operate) {
				// A command's arguments may hold a secret of their own.
				source.Source = nil
			}
		}
		resp.Channels = append(resp.Channels, stored.settings)
	}
	if err == nil {
		resp.PushPlatforms, err = s.Push.Settings(ctx)
	}
	return resp, err
}

// DeleteConfig implements ChannelService.
func (s *Server) DeleteConfig(ctx context.Context, req *pb.DeleteConfigRequest) (*pb.DeleteConfigResponse, error) {
	if req.GetKind() == push.Kind {
		return &pb.DeleteConfigResponse{}, s.Push.Delete(ctx, req.GetName())
	}
	var bindings map[string]string
	scope := store.ScopeOf(ctx)
	err := s.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		if err := db.New(tx).LockChannels(ctx, scope.OrgID); err != nil {
			return err
		}
		stored, err := db.New(tx).DeleteChannel(ctx, db.DeleteChannelParams{OrgID: scope.OrgID, Name: req.GetName()})
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrMissing
		}
		return cmp.Or(err, json.Unmarshal(stored, &bindings), outbox.Record(ctx, tx, &auditv1.Event{Type: "channel.deleted", Subject: req.GetName()}))
	})
	if err == nil {
		fresh.Settle(ctx)
		s.Vault.Release(ctx, slices.Collect(maps.Values(bindings)))
	}
	return &pb.DeleteConfigResponse{}, err
}

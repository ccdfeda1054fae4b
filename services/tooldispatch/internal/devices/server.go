package devices

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/journal"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
)

const maxDevices = 50

var (
	errNoDevice = status.Error(codes.NotFound, "you have no such device")
	errReplaced = status.Error(codes.Aborted, "this connection has ended: the device detached, or attached again")
	errLeaving  = status.Error(codes.Unavailable, "this server is stopping: poll again")
)

// Service implements DeviceService.
type Service struct {
	pb.UnimplementedDeviceServiceServer
	Track    *Track
	Registry *registry.Registry
}

// AttachDevice returns once every replica offers the device's tools.
func (s *Service) AttachDevice(ctx context.Context, req *pb.AttachDeviceRequest) (*pb.AttachDeviceResponse, error) {
	name := strings.TrimSpace(req.GetName())
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || text.Unseen(r) }) {
		return nil, fault.Invalid("name", "must be one line of visible text")
	}
	scope := store.ScopeOf(ctx)
	row := db.AttachDeviceParams{
		OrgID: scope.OrgID, UserID: scope.UserID, ID: strings.ToLower(req.GetId()), Connection: uuid.NewString(), Name: name, Surface: req.GetSurface(),
		Platform: req.GetPlatform(), Capabilities: []string{}, Transient: req.GetTransient(), Lease: lease.Seconds(),
	}
	for _, tool := range tools() {
		if slices.Contains(req.GetCapabilities(), tool.OnDevice) && !slices.Contains(row.Capabilities, tool.OnDevice) {
			row.Capabilities = append(row.Capabilities, tool.OnDevice)
		}
	}
	if err := s.Track.database.Tx(ctx, scope, func(tx pgx.Tx) error { return attach(ctx, tx, row) }); err != nil {
		return nil, err
	}
	s.Track.hints.send(scope.UserID)
	if !row.Transient {
		fresh.Settle(ctx)
	}
	described, err := s.describe(ctx, db.ListDevicesRow{
		ID: row.ID, Name: name, Surface: row.Surface, Platform: row.Platform, Capabilities: row.Capabilities, Transient: row.Transient, SeenAt: time.Now(), Online: true,
	})
	if err != nil {
		return nil, err
	}
	return &pb.AttachDeviceResponse{Connection: row.Connection, Device: described[0]}, nil
}

func attach(ctx context.Context, tx pgx.Tx, row db.AttachDeviceParams) error {
	queries := db.New(tx)
	if err := queries.PurgeDevices(ctx, db.PurgeDevicesParams{OrgID: row.OrgID, UserID: row.UserID}); err != nil {
		return err
	}
	all, err := queries.ListDevices(ctx, db.ListDevicesParams{OrgID: row.OrgID, UserID: row.UserID})
	if err != nil {
		return err
	}
	if len(all) >= maxDevices && !slices.ContainsFunc(all, func(d db.ListDevicesRow) bool { return d.ID == row.ID }) {
		return status.Errorf(codes.FailedPrecondition, "you have %d devices, which is the limit: remove one first", maxDevices)
	}
	if err := queries.AttachDevice(ctx, row); err != nil {
		return err
	}
	return outbox.Record(ctx, tx, &auditv1.Event{Type: "device.attached", Subject: row.ID, Content: row.Name, Attributes: map[string]string{
		"surface": row.Surface, "platform": row.Platform, "capabilities": strings.Join(row.Capabilities, ","), "transient": strconv.FormatBool(row.Transient),
	}})
}

func (s *Service) describe(ctx context.Context, rows ...db.ListDevicesRow) (described []*pb.Device, _ error) {
	view, err := s.Registry.View(ctx, store.ScopeOf(ctx).OrgID)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		device := &pb.Device{
			Id: row.ID, Name: row.Name, Surface: row.Surface, Platform: row.Platform, Capabilities: row.Capabilities,
			Transient: row.Transient, Online: row.Online, LastSeenTime: timestamppb.New(row.SeenAt),
		}
		device.SwitchedOff = slices.DeleteFunc(slices.Clone(row.Capabilities), func(capability string) bool {
			return slices.ContainsFunc(tools(), func(tool registry.Sourced) bool {
				return tool.OnDevice == capability && (tool.Capability == "" || view.Settings.Enabled(tool.Capability))
			})
		})
		described = append(described, device)
	}
	return described, nil
}

// PollDevice looks at Postgres when it begins, when it ends, and on a hint.
func (s *Service) PollDevice(ctx context.Context, req *pb.PollDeviceRequest) (*pb.PollDeviceResponse, error) {
	scope := store.ScopeOf(ctx)
	heard, stop := s.Track.hints.listen(scope.UserID)
	defer stop()
	timeout, last := time.After(pollWait), false
	for {
		row, err := s.Track.queries(scope).TouchDevice(ctx, db.TouchDeviceParams{
			OrgID: scope.OrgID, UserID: scope.UserID, ID: req.GetId(), Connection: req.GetConnection(), Lease: lease.Seconds(),
		})
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil, errNoDevice
		case err != nil:
			return nil, err
		case !strings.EqualFold(row.Connection, req.GetConnection()):
			return nil, errReplaced
		}
		if cursor := fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(row.Open, " ")))); cursor != req.GetCursor() || last {
			calls, err := s.open(ctx, scope, row.Open)
			return &pb.PollDeviceResponse{Calls: calls, Cursor: cursor}, err
		}
		select {
		case <-heard:
		case <-timeout:
			last = true
		case <-s.Track.staying.Done():
			return nil, errLeaving
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// open takes ids, of which those that have started end in "!".
func (s *Service) open(ctx context.Context, scope store.Scope, ids []string) (calls []*pb.DeviceCall, _ error) {
	for _, marked := range ids {
		id, started := strings.CutSuffix(marked, "!")
		call := &pb.DeviceCall{Id: id, Start: started}
		if !started {
			offer, err := s.Track.queries(scope).GetOffer(ctx, db.GetOfferParams{OrgID: scope.OrgID, UserID: scope.UserID, ID: id})
			if errors.Is(err, pgx.ErrNoRows) {
				continue
			} else if err != nil {
				return nil, err
			}
			call.Tool, call.Input, call.Content, call.Unattended = offer.Tool, string(offer.Input), offer.Content, offer.Unattended
			if offer.SessionID != journal.NoSession {
				call.SessionId = offer.SessionID
			}
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// AnswerDeviceCall takes a result from an earlier connection too, since that is the process that ran it.
func (s *Service) AnswerDeviceCall(ctx context.Context, req *pb.AnswerDeviceCallRequest) (*pb.AnswerDeviceCallResponse, error) {
	scope := store.ScopeOf(ctx)
	queries := s.Track.queries(scope)
	move := db.MoveOfferParams{OrgID: scope.OrgID, UserID: scope.UserID, ID: req.GetCallId(), DeviceID: req.GetId(), Connection: req.GetConnection(), State: req.GetStatus()}
	var moved int64
	var err error
	if move.State != asking && move.State != accepted {
		move.State = declined
		if move.Answer, err = proto.Marshal(&pb.AnswerDeviceCallRequest{Status: req.GetStatus(), Output: req.GetOutput(), Image: req.GetImage(), Content: req.GetContent()}); err == nil {
			moved, err = queries.FinishDeviceCall(ctx, db.FinishDeviceCallParams{OrgID: scope.OrgID, UserID: scope.UserID, ID: move.ID, DeviceID: move.DeviceID, Answer: move.Answer})
		}
	}
	if moved == 0 && err == nil && req.GetStatus() != "succeeded" {
		moved, err = queries.MoveOffer(ctx, move)
	}
	if moved > 0 {
		s.Track.hints.send(strings.ToLower(move.ID))
	}
	return &pb.AnswerDeviceCallResponse{}, err
}

// DetachDevice does nothing for a connection that has ended.
func (s *Service) DetachDevice(ctx context.Context, req *pb.DetachDeviceRequest) (*pb.DetachDeviceResponse, error) {
	scope := store.ScopeOf(ctx)
	device := db.DetachDeviceParams{OrgID: scope.OrgID, UserID: scope.UserID, ID: req.GetId(), Connection: req.GetConnection()}
	forgotten, err := s.Track.queries(scope).ForgetTransientDevice(ctx, db.ForgetTransientDeviceParams(device))
	if forgotten == 0 && err == nil {
		_, err = s.Track.queries(scope).DetachDevice(ctx, device)
	}
	s.Track.hints.send(scope.UserID)
	return &pb.DetachDeviceResponse{}, err
}

// ListDevices implements DeviceService.
func (s *Service) ListDevices(ctx context.Context, _ *pb.ListDevicesRequest) (*pb.ListDevicesResponse, error) {
	rows, err := s.Track.list(ctx, store.ScopeOf(ctx))
	if err != nil {
		return nil, err
	}
	described, err := s.describe(ctx, slices.DeleteFunc(rows, func(row db.ListDevicesRow) bool { return row.Transient && !row.Online })...)
	return &pb.ListDevicesResponse{Devices: described}, err
}

// RemoveDevice also ends the wait of every call that was offered to it.
func (s *Service) RemoveDevice(ctx context.Context, req *pb.RemoveDeviceRequest) (*pb.RemoveDeviceResponse, error) {
	scope := store.ScopeOf(ctx)
	err := s.Track.database.Tx(ctx, scope, func(tx pgx.Tx) error {
		if removed, err := db.New(tx).RemoveDevice(ctx, db.RemoveDeviceParams{OrgID: scope.OrgID, UserID: scope.UserID, ID: req.GetId()}); removed == 0 {
			return cmp.Or(err, errNoDevice)
		}
		return outbox.Record(ctx, tx, &auditv1.Event{Type: "device.removed", Subject: strings.ToLower(req.GetId())})
	})
	if err != nil {
		return nil, err
	}
	s.Track.hints.send(scope.UserID)
	fresh.Settle(ctx)
	return &pb.RemoveDeviceResponse{}, nil
}

package api

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/queryengine/internal/db"
	"github.com/ffai/ffai/services/queryengine/internal/history"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
	"github.com/ffai/ffai/services/queryengine/internal/turns"
)

// ForkSession implements QueryEngineService. It copies the log, so that either
// session can be erased without the other.
func (s *Server) ForkSession(ctx context.Context, req *pb.ForkSessionRequest) (*pb.ForkSessionResponse, error) {
	return s.fork(ctx, keyOf(ctx, req.GetSessionId()), req.GetEventId(), uuid.Must(uuid.NewV7()).String(), false)
}

func (s *Server) fork(ctx context.Context, key sessionlog.Key, eventID int64, newID string, assigned bool) (*pb.ForkSessionResponse, error) {
	point, err := s.findForkPoint(ctx, key, eventID)
	if err != nil {
		return nil, err
	}
	summary, err := proto.Marshal(point.Summary())
	if err != nil {
		return nil, fmt.Errorf("encode a summary: %w", err)
	}
	fork := db.ForkSessionParams{
		OrgID: key.OrgID, UserID: key.UserID, ID: key.ID, NewID: newID, Assigned: assigned,
		Seq: point.Seq, Summary: summary, ForkEventID: point.Head.GetLastEventId(),
	}
	event := &auditv1.Event{Type: "session.forked", SessionId: fork.NewID, Attributes: map[string]string{
		"from": key.ID, "event_id": strconv.FormatInt(fork.ForkEventID, 10),
	}}
	// First, so that a failure leaves no session with its displays missing.
	if _, err := s.engine.Storage.CopySession(ctx, &storagev1.CopySessionRequest{
		FromSessionId: key.ID, ToSessionId: fork.NewID, CallIds: point.drawn, LaterFileIds: point.laterFiles,
	}); err != nil {
		return nil, err
	}
	if _, err := s.engine.Workspace.CopySession(ctx, &workspacev1.CopySessionRequest{FromSessionId: key.ID, ToSessionId: fork.NewID}); err != nil {
		return nil, err
	}
	resp := new(pb.ForkSessionResponse)
	copyLog := func(tx pgx.Tx) (err error) {
		resp.Session, err = writeRow(ctx, tx, event, func(q *db.Queries) (db.QueryengineSession, error) { return q.ForkSession(ctx, fork) })
		return err
	}
	differences := turns.DropAlarms(point.Work)
	if point.Project.GetId() != point.latestProject.GetId() {
		differences = append(differences, moved(point.latestProject))
	}
	if differences == nil {
		return resp, s.log.Tx(ctx, key.Scope, copyLog)
	}
	// One transaction, so that no crash leaves a fork outside its project's restrictions.
	copied := s.log.Blank(keyOf(ctx, fork.NewID))
	copied.State = point.State
	_, err = copied.Append(ctx, &sessionlog.Change{Entries: differences, Aside: true, With: copyLog})
	return resp, err
}

type forkPoint struct {
	history.State
	// drawn is the calls that had changed a display by then, or stored a large result.
	drawn []string
	// files had been attached or made by then, and laterFiles only afterwards.
	files, laterFiles []string
	// latestProject is where the session is now, and so where its fork belongs.
	latestProject *pb.Project
}

// findForkPoint stops after the last turn that ended by an event, or at all for zero.
func (s *Server) findForkPoint(ctx context.Context, key sessionlog.Key, eventID int64) (point forkPoint, err error) {
	var now forkPoint
	err = s.log.Read(ctx, key, sessionlog.Position{}, func(commits []*pb.Commit) (bool, error) {
		for _, commit := range commits {
			for _, entry := range commit.GetEntries() {
				now.files = append(now.files, filesIn(entry)...)
				if settled := entry.GetCallSettled(); len(settled.GetDisplays()) > 0 || settled.GetResult().GetWholeBytes() > 0 {
					now.drawn = append(now.drawn, settled.GetResult().GetCallId())
				}
			}
			if now.State = now.After(commit); now.Turn == nil && (eventID == 0 || now.Head.GetLastEventId() <= eventID) {
				point = now
			}
		}
		return true, nil
	})
	point.laterFiles = slices.DeleteFunc(now.files[len(point.files):], func(id string) bool { return slices.Contains(point.files, id) })
	switch point.latestProject = now.Project; {
	case err != nil:
		return point, err
	case now.Lineage != nil:
		return point, turns.ErrSubAgent
	case eventID > now.Head.GetLastEventId():
		return point, fault.Invalid("eventId", "this session has no event %d", eventID)
	case point.Seq == 0:
		return point, fault.Invalid("eventId", "no turn has ended by then, so there is nothing to fork")
	}
	return point, nil
}

func filesIn(entry *pb.Entry) (ids []string) {
	for _, file := range slices.Concat(entry.GetCallSettled().GetResult().GetFiles(), entry.GetNotified().GetFiles()) {
		ids = append(ids, file.GetId())
	}
	for _, part := range entry.GetUserMessage().GetMessage().GetParts() {
		if file := part.GetAttachment(); file != nil {
			ids = append(ids, file.GetId())
		}
	}
	return ids
}

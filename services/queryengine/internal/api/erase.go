package api

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/outbox"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/queryengine/internal/db"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
)

// EraseSession implements QueryEngineService. The log goes last, so that an
// erasure that fails midway can be asked for again.
func (s *Server) EraseSession(ctx context.Context, req *pb.EraseSessionRequest) (*pb.EraseSessionResponse, error) {
	key := keyOf(ctx, req.GetSessionId())
	if err := s.refuseSubAgent(ctx, key); err != nil {
		return nil, err
	}
	row, err := s.log.Describe(ctx, key)
	if err == nil {
		err = s.erase(ctx, key)
	}
	if err == nil {
		s.endSession(ctx, key, &tooldispatchv1.Circumstances{ProjectName: row.Project}, "erased")
	}
	return &pb.EraseSessionResponse{}, err
}

func (s *Server) erase(ctx context.Context, key sessionlog.Key) error {
	for erased := false; !erased; {
		if _, err := s.engine.Cancel(ctx, key); err != nil {
			return err
		}
		err := cmp.Or(s.eraseSubAgents(ctx, key), s.forgetElsewhere(ctx, key.ID))
		if err == nil {
			erased, err = s.deleteIfIdle(ctx, key)
		}
		if err != nil {
			return err
		}
	}
	s.log.Forget(key)
	return nil
}

func (s *Server) forgetElsewhere(ctx context.Context, sessionID string) error {
	_, toolsErr := s.engine.Tools.ForgetSession(ctx, &tooldispatchv1.ForgetSessionRequest{SessionId: sessionID})
	_, storageErr := s.engine.Storage.ForgetSession(ctx, &storagev1.ForgetSessionRequest{SessionId: sessionID})
	_, modelsErr := s.engine.Models.ForgetSession(ctx, &modelrouterv1.ForgetSessionRequest{SessionId: sessionID})
	_, workspaceErr := s.engine.Workspace.ForgetSession(ctx, &workspacev1.ForgetSessionRequest{SessionId: sessionID})
	return cmp.Or(toolsErr, workspaceErr, storageErr, modelsErr)
}

func (s *Server) deleteIfIdle(ctx context.Context, key sessionlog.Key) (deleted bool, err error) {
	err = s.log.Tx(ctx, key.Scope, func(tx pgx.Tx) error {
		q := db.New(tx)
		rows, err := q.DeleteIdleSession(ctx, db.DeleteIdleSessionParams{OrgID: key.OrgID, UserID: key.UserID, ID: key.ID})
		if deleted = rows > 0; err != nil || !deleted {
			return err
		}
		if err := q.DeleteLog(ctx, db.DeleteLogParams{OrgID: key.OrgID, UserID: key.UserID, SessionID: key.ID}); err != nil {
			return err
		}
		if err := s.engine.ForgetTimers(ctx, tx, key.ID); err != nil {
			return err
		}
		if err := outbox.Post(ctx, tx, &noticev1.Notice{UserId: key.UserID, SessionId: key.ID, Outcome: outbox.Erased}); err != nil {
			return err
		}
		return outbox.Record(ctx, tx, &auditv1.Event{Type: "session.erased", SessionId: key.ID})
	})
	return deleted, err
}

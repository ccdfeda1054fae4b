// Package api serves the query engine's contract.
package api

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/queryengine/internal/feed"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
	"github.com/ffai/ffai/services/queryengine/internal/turns"
)

// Server implements QueryEngineService.
type Server struct {
	pb.UnimplementedQueryEngineServiceServer
	engine *turns.Engine
	log    *sessionlog.Log

	slowSearchers chan store.Scope
}

// New serves an engine's sessions.
func New(engine *turns.Engine) *Server {
	return &Server{engine: engine, log: engine.Sessions, slowSearchers: make(chan store.Scope, maxSlowSearchers)}
}

// keyOf is the only way that a request names a session, so it is always the caller's.
func keyOf(ctx context.Context, sessionID string) sessionlog.Key {
	return sessionlog.Key{Scope: store.ScopeOf(ctx), ID: strings.ToLower(sessionID)}
}

// WatchEvents implements QueryEngineService.
func (s *Server) WatchEvents(req *pb.WatchEventsRequest, stream grpc.ServerStreamingServer[pb.WatchEventsResponse]) error {
	ctx := stream.Context()
	key := keyOf(ctx, req.GetSessionId())
	reader := feed.Open(s.log, key, func(events []*pb.SdkMessage) error {
		return stream.Send(&pb.WatchEventsResponse{Messages: events})
	})
	defer reader.Close()
	err := reader.Watch(ctx, req.GetAfter(), req.Follow == nil || req.GetFollow())
	if errors.Is(err, sessionlog.ErrNotFound) {
		if _, missing := s.log.Describe(ctx, key); missing == nil {
			return fault.Invalid("after", "this session has no event %d", req.GetAfter())
		}
	}
	return err
}

// AnswerPermission implements QueryEngineService.
func (s *Server) AnswerPermission(ctx context.Context, req *pb.AnswerPermissionRequest) (*pb.AnswerPermissionResponse, error) {
	err := s.engine.Answer(ctx, keyOf(ctx, req.GetSessionId()), &pb.ApprovalAnswered{
		CallId: req.GetToolUseId(), Decision: req.GetDecision(), Reason: req.GetReason(), Answers: req.GetAnswers(), Image: req.GetImage(), By: "user",
	})
	return &pb.AnswerPermissionResponse{}, err
}

// CancelTurn implements QueryEngineService.
func (s *Server) CancelTurn(ctx context.Context, req *pb.CancelTurnRequest) (*pb.CancelTurnResponse, error) {
	cancelled, err := s.engine.CancelTurn(ctx, keyOf(ctx, req.GetSessionId()), req.GetTurnId())
	return &pb.CancelTurnResponse{Cancelled: cancelled}, err
}

package api

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/queryengine/internal/turns"
)

const maxFoundConversations = 20

// ConversationServer implements ConversationService.
type ConversationServer struct {
	pb.UnimplementedConversationServiceServer
	Sessions *Server
}

// SearchConversations implements ConversationService.
func (c *ConversationServer) SearchConversations(ctx context.Context, req *pb.SearchConversationsRequest) (*pb.SearchConversationsResponse, error) {
	list, err := c.Sessions.ListSessions(ctx, &pb.ListSessionsRequest{Query: req.GetQuery(), PageSize: maxFoundConversations})
	resp := new(pb.SearchConversationsResponse)
	for _, s := range list.GetSessions() {
		if s.GetId() != req.GetSessionId() {
			resp.Conversations = append(resp.Conversations, &pb.FoundConversation{Id: s.GetId(), Title: s.GetTitle(), Project: s.GetProject(), UpdateTime: s.GetUpdateTime()})
		}
	}
	return resp, err
}

// SendToConversation wakes the other conversation as an outside event does, so its model takes the message as data.
func (c *ConversationServer) SendToConversation(ctx context.Context, req *pb.SendToConversationRequest) (*pb.SendToConversationResponse, error) {
	s, key := c.Sessions, keyOf(ctx, req.GetId())
	row, err := s.log.Describe(ctx, key)
	if err != nil {
		return nil, err
	}
	switch state, err := s.engine.Peek(ctx, key, new(turns.Message), false); {
	case err != nil:
		return nil, err
	case key.ID == req.GetSessionId():
		return nil, fault.Invalid("id", "is this conversation's own")
	case row.Title != req.GetTitle():
		return nil, fault.Invalid("title", "is not that conversation's")
	case state.Assignment != nil || state.Overheard:
		return nil, status.Error(codes.FailedPrecondition, "that is a task's session or a group chat, and takes no message from another conversation")
	}
	woken, err := (&TaskServer{Engine: s.engine}).WakeSession(ctx, &pb.WakeSessionRequest{
		SessionId: key.ID, Name: "conversation:" + req.GetSessionId(), Content: req.GetMessage(), IdempotencyKey: req.GetIdempotencyKey(),
	})
	return &pb.SendToConversationResponse{TurnId: woken.GetTurnId()}, err
}

package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/links"
	"github.com/ffai/ffai/libs/surfaces"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/queryengine/internal/prompt"
	"github.com/ffai/ffai/services/queryengine/internal/turns"
)

func checkMessage(req *pb.SendMessageRequest) error {
	var violations fault.Violations
	said := strings.TrimSpace(req.GetText()) != "" || len(req.GetAttachmentIds()) > 0
	switch {
	case req.GetAction() == nil && !said:
		violations.Add("text", "is blank")
	case req.GetAction() != nil && (said || req.GetReplaceTurnId() != ""):
		violations.Add("action", "cannot come with text, attachments or replaceTurnId")
	}
	if req.GetSessionId() == "" && (req.GetAction() != nil || req.GetReplaceTurnId() != "") {
		violations.Add("sessionId", "is required with an action or replaceTurnId")
	}
	if req.GetSurface() != "" && !slices.Contains(surfaces.All, req.GetSurface()) {
		violations.Add("surface", "must be one of %s", strings.Join(surfaces.All, ", "))
	}
	if req.GetSessionId() != "" && req.GetProject() != "" {
		violations.Add("project", "is only for a new session; update the session to move it")
	}
	return violations.Err()
}

// compose fills in what the user said or pressed, and returns a title for it.
func (s *Server) compose(ctx context.Context, sessionID string, req *pb.SendMessageRequest, message *turns.Message) (title string, err error) {
	content := &chatv1.Message{Id: uuid.NewString(), Role: chatv1.Role_ROLE_USER, Parts: []*chatv1.Part{prompt.TextPart(req.GetText())}}
	message.Content, title = &pb.UserMessage{Message: content, Links: links.Find(req.GetText()), Provenance: req.GetProvenance()}, strings.TrimSpace(req.GetText())
	if req.GetProvenance() != nil && identity.CallerFrom(ctx).Service != "inbox" {
		return "", fault.Invalid("provenance", "is set by FFAI, for a message from a chat platform")
	}
	if action := req.GetAction(); action != nil {
		resolved, err := s.engine.Storage.ResolveAction(ctx, &storagev1.ResolveActionRequest{
			SessionId: sessionID, SurfaceId: action.GetSurfaceId(), Path: action.GetPath(), Values: action.GetValues(),
		})
		content.Parts = []*chatv1.Part{
			prompt.TextPart(resolved.GetLabel()),
			prompt.TextPart(fmt.Sprintf("\n[The user pressed this on the display %q, which makes the next call.]", action.GetSurfaceId())),
		}
		message.Content.SurfaceId = action.GetSurfaceId()
		message.Call = &chatv1.ToolCall{Id: "call_" + rand.Text(), Name: resolved.GetTool(), Input: resolved.GetInput()}
		return "", err
	}
	if len(req.GetAttachmentIds()) == 0 {
		return title, nil
	}
	claimed, err := s.engine.Storage.ClaimAttachments(ctx, &storagev1.ClaimAttachmentsRequest{SessionId: sessionID, Ids: req.GetAttachmentIds()})
	for _, attachment := range claimed.GetAttachments() {
		content.Parts = append(content.Parts, &chatv1.Part{Kind: &chatv1.Part_Attachment{Attachment: attachment}})
		title = cmp.Or(title, attachment.GetName())
	}
	return title, err
}

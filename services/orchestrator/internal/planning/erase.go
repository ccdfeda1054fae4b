package planning

import (
	"cmp"
	"context"
	"time"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/nexus"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
)

// clear leaves only a request's receipt.
func (e *edit) clear(ctx context.Context, r *request) error {
	if r.open() {
		if err := e.close(ctx, r, cancelled, ""); err != nil {
			return err
		}
	}
	for _, p := range r.pendingProposals() {
		e.notices = append(e.notices, outbox.Settle(r.UserID, proposalKey(p), outbox.Expired))
	}
	r.body, r.Digest, r.DueTime = nil, "", nil
	return e.save(ctx, r)
}

// EraseRequestConversation implements PlanningService. The conversation goes last, so a call that fails can be repeated.
func (s *service) EraseRequestConversation(ctx context.Context, req *pb.EraseRequestConversationRequest) (*pb.EraseRequestConversationResponse, error) {
	found, err := s.queries(ctx).GetConversation(ctx, req.GetId())
	if err != nil {
		return nil, orMissing(err, errNoConversation)
	}
	id := found.OrchestratorConversation.ID
	_, memoryErr := s.workspace.ForgetSession(ctx, &workspacev1.ForgetSessionRequest{SessionId: id})
	_, modelsErr := s.models.ForgetSession(ctx, &modelrouterv1.ForgetSessionRequest{SessionId: id})
	_, filesErr := s.storage.ForgetSession(ctx, &storagev1.ForgetSessionRequest{SessionId: id})
	if err := cmp.Or(memoryErr, modelsErr, filesErr, s.discardSession(ctx, store.ScopeOf(ctx), id)); err != nil {
		return nil, err
	}
	return &pb.EraseRequestConversationResponse{}, s.edit(ctx, store.ScopeOf(ctx), id, func(e *edit) error {
		for more := true; more; {
			all, err := decodeAll(e.UnclearedWorkRequests(ctx, id))
			for i := 0; i < len(all) && err == nil; i++ {
				err = e.clear(ctx, all[i])
			}
			if more = len(all) > 0; err != nil {
				return err
			}
		}
		e.changed = true
		e.events = append(e.events, &auditv1.Event{Type: "request_conversation.erased", SessionId: id})
		e.notices = append(e.notices, &noticev1.Notice{UserId: e.scope.UserID, SessionId: id, Outcome: outbox.Erased})
		return e.DeleteConversation(ctx, id)
	})
}

func (s *service) retain(ctx context.Context) {
	beat.Every(ctx, time.Hour, s.Log, "cannot clear old requests", func(ctx context.Context) error {
		for {
			rows, err := db.New(s.DB.As(store.Scope{})).OldWorkRequests(ctx, db.OldWorkRequestsParams{Days: queue.RetentionDays, Most: pageSize})
			for i := 0; i < len(rows) && err == nil; i++ {
				err = s.clearOld(ctx, store.Scope{OrgID: rows[i].OrgID, UserID: rows[i].UserID}, rows[i].ID)
			}
			if err != nil || len(rows) == 0 {
				return err
			}
		}
	})
}

func (s *service) clearOld(ctx context.Context, scope store.Scope, id string) error {
	r, err := s.read(ctx, scope, id)
	if err == nil {
		err = s.discardSession(ctx, scope, r.ConversationID)
	}
	if err != nil {
		return err
	}
	_, err = s.change(ctx, r, func(e *edit, r *request) error {
		if nexus.Title(r.body.GetText()) == e.conversation.Title {
			e.conversation.Title = ""
		}
		return e.clear(ctx, r)
	})
	return err
}

package usage

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/store"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
	"github.com/ffai/ffai/services/modelrouter/internal/prompt"
)

// Feedback serves the methods by which a session reaches its decisions.
type Feedback struct {
	DB      *store.DB
	Prompts *prompt.Cache
	Ledger  *ledger.Ledger
}

// asides are the task types of the calls that a turn makes beside its steps.
var asides = []string{"summary", "classification", "routing", "knowledge"}

// RecordFeedback marks a turn. It is keyed by the caller, so it reaches only the caller's own decisions.
func (f *Feedback) RecordFeedback(ctx context.Context, req *modelrouterv1.RecordFeedbackRequest) (*modelrouterv1.RecordFeedbackResponse, error) {
	scope := store.ScopeOf(ctx)
	if err := f.Ledger.Flush(ctx); err != nil {
		return nil, err
	}
	return &modelrouterv1.RecordFeedbackResponse{}, f.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		// The turn is nearly always among its user's latest, which the index gives first.
		if _, err := tx.Exec(ctx, "SET LOCAL enable_sort = off"); err != nil {
			return err
		}
		return db.New(tx).PutFeedback(ctx, db.PutFeedbackParams{
			OrgID: scope.OrgID, UserID: scope.UserID, SessionID: req.GetSessionId(), TurnID: req.GetTurnId(), Signal: req.GetSignal(), Asides: asides,
		})
	})
}

// ForgetSession drops a session's feedback, what was kept of it to learn from, and this process's copy of its prompt. Decisions hold no content, and stay.
func (f *Feedback) ForgetSession(ctx context.Context, req *modelrouterv1.ForgetSessionRequest) (*modelrouterv1.ForgetSessionResponse, error) {
	scope := store.ScopeOf(ctx)
	f.Prompts.Forget(scope.OrgID, req.GetSessionId())
	if err := db.New(f.DB.As(scope)).ForgetTurns(ctx, db.ForgetTurnsParams{OrgID: scope.OrgID, UserID: scope.UserID, SessionID: req.GetSessionId()}); err != nil {
		return nil, err
	}
	return &modelrouterv1.ForgetSessionResponse{}, db.New(f.DB.As(scope)).DeleteFeedback(ctx, db.DeleteFeedbackParams{
		OrgID: scope.OrgID, UserID: scope.UserID, SessionID: req.GetSessionId(),
	})
}

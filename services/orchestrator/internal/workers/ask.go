package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/acprun"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// Ask returns an engine's answer. The model is offered no tools, and the engine is permitted nothing.
// Give ctx a deadline. FailedPrecondition means that the engine is unavailable, and was not started.
func (m *Manager) Ask(ctx context.Context, q work.Question) (work.Answer, error) {
	setting, err := m.available(ctx, q.Owner.OrgID, q.Engine)
	if err != nil {
		return work.Answer{}, err
	}
	answer, err := m.ask(ctx, setting, q)
	// What it kept may be what broke it.
	if _, broke := errors.AsType[engineError](err); broke && q.Session != "" {
		q.Session = ""
		return m.ask(ctx, setting, q)
	}
	return answer, err
}

func (m *Manager) ask(ctx context.Context, setting *pb.EngineSetting, q work.Question) (answer work.Answer, err error) {
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	desk := &desk{
		core: m.core, owner: q.Owner, token: newToken(), session: cmp.Or(q.Conversation, uuid.NewString()), project: q.Project, toolless: true, halt: halt,
		permit: func(context.Context, engines.Action) string { return "No tools can be used here." },
	}
	engine, _ := engines.Find(q.Engine)
	worker, turn := launch(engine, setting, desk, false)
	// Another version's home is not worth trying.
	version := engine.Version + " "
	if session, same := strings.CutPrefix(q.Session, version); q.Lasting {
		if worker.Conversation, worker.Resumes = q.Conversation, same; same {
			turn.Session = session
		}
	}
	turn.Opened = func(session string, resumed bool) (string, error) {
		answer.Session, answer.Resumed = version+session, resumed
		// Engines read a leading slash as a command of their own.
		return "Answer without tools.\n\n" + q.Prompt(resumed), nil
	}
	turn.Permit = func(ctx context.Context, _ string, action engines.Action) string { return desk.permit(ctx, action) }
	turn.Transcript = &acprun.Transcript{Emit: func(*work.Event) {}, Finished: func(string, engines.Action, bool) {}}
	acting, err := m.core.ActAs(ctx, q.Owner)
	if err != nil {
		return answer, err
	}
	process, err := acprun.Start(acting, m.runner, worker, desk.handler())
	if err != nil {
		return answer, err
	}
	defer process.Close()
	// A late run is not kept, so a deadline need not wait for the engine.
	defer context.AfterFunc(ctx, process.Close)()
	if answer.Text, _, err = converse(ctx, process, turn, desk); err == nil && answer.Text == "" {
		err = engineError{fmt.Errorf("%s gave an empty answer", engine.Title)}
	}
	if err == nil && q.Lasting {
		// If this fails, the session is not found next time.
		_, _ = process.Settle(identity.CallerFrom(acting).Token)
	}
	return answer, err
}

// Discard removes the home that lasting questions have kept for a user's conversation.
func (m *Manager) Discard(ctx context.Context, user store.Scope, conversation string) error {
	_, err := m.runner.ForgetWorkers(ctx, &sandboxrunnerv1.ForgetWorkersRequest{OrgId: user.OrgID, UserId: user.UserID, Lines: []string{conversation}})
	return err
}

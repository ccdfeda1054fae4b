package planning

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	// sessionBytes is how much may be said in a session, since each request pays for all of it again.
	sessionBytes = 96 << 10
	// noSession also marks a conversation for which a home may be kept.
	noSession = "{}"

	continuing = `Plan the conversation's next request, and answer in the same form. The background is as before, and "earlier" has only what is new to you.`
)

// session is a leading engine's own, for one conversation. It is a cache: all that it was told is stored elsewhere.
type session struct {
	ID    string
	Bytes int
	// Facts are digests of the background and memories that it was told, and Exchanges of the earlier requests.
	Facts, Exchanges []string
}

func digestAll[T any](values ...T) (digests []string) {
	for _, value := range values {
		encoded, _ := json.Marshal(value)
		digests = append(digests, digestOf(string(encoded))[:16])
	}
	return digests
}

// leadInSession has an engine plan. Only a valid plan leaves a session to go on from.
func (p *planner) leadInSession(ctx context.Context, engine string, d dossier) (*draft, error) {
	var last session
	err := p.fenced(ctx, func(e *edit, _ *request) error {
		_ = json.Unmarshal(e.conversation.LeaderSession, &last)
		return e.SetLeaderSession(ctx, db.SetLeaderSessionParams{ID: p.conversation.ID, LeaderSession: []byte(noSession)})
	})
	if err != nil {
		return nil, err
	}
	next := session{Facts: append(digestAll(d.Memories...), digestAll(d.Background)...), Exchanges: digestAll(d.Earlier...)}
	// A session cannot unlearn a memory that has since been changed or forgotten, or a try that was cut off.
	stale := slices.ContainsFunc(last.Facts, func(fact string) bool { return !slices.Contains(next.Facts, fact) })
	if stale || last.Bytes > sessionBytes || p.request.Epoch > 1 {
		last.ID = ""
	}
	q := p.question(engine)
	q.Lasting, q.Session, q.Prompt = true, last.ID, func(resumed bool) string {
		prompt := d.after(leading)
		if next.Bytes = len(prompt); resumed {
			news := d
			news.Background, news.Earlier = "", slices.DeleteFunc(slices.Clone(d.Earlier), func(e exchange) bool { return slices.Contains(last.Exchanges, digestAll(e)[0]) })
			prompt = news.after(continuing)
			next.Bytes = last.Bytes + len(prompt)
		}
		return prompt
	}
	answer, err := p.engines.Ask(ctx, q)
	if p.resumed = answer.Resumed; err != nil {
		return nil, err
	}
	next.ID, next.Bytes = answer.Session, next.Bytes+len(answer.Text)
	plan, err := p.readPlan(ctx, answer.Text)
	if err != nil || p.keep(ctx, next) != nil {
		// The conversation may just have been erased. If this fails, the home expires.
		lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = p.engines.Discard(lasting, q.Owner.Scope(), q.Conversation)
	}
	return plan, err
}

func (p *planner) question(engine string) work.Question {
	return work.Question{Owner: p.request.owner(), Engine: engine, Project: p.conversation.Project, Conversation: p.conversation.ID}
}

// keep fails if a task has been erased since its result was read, when there may have been no home to discard yet.
func (p *planner) keep(ctx context.Context, s session) error {
	encoded, _ := json.Marshal(s)
	return p.fenced(ctx, func(e *edit, _ *request) error {
		for _, before := range p.earlier {
			if before.result == "" {
				continue
			}
			if task, err := e.PlannedTaskOutcome(ctx, *before.TaskID); err != nil || task.Erased {
				return cmp.Or(err, errOvertaken)
			}
		}
		return e.SetLeaderSession(ctx, db.SetLeaderSessionParams{ID: p.conversation.ID, LeaderSession: encoded})
	})
}

// discardSession comes before the erasure of anything that a conversation's leader may have been told.
func (s *service) discardSession(ctx context.Context, user store.Scope, conversationID string) error {
	q := db.New(s.DB.As(user))
	found, err := q.GetConversation(ctx, conversationID)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && found.OrchestratorConversation.LeaderSession == nil {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(q.SetLeaderSession(ctx, db.SetLeaderSessionParams{ID: conversationID, LeaderSession: []byte(noSession)}), s.engines.Discard(ctx, user, conversationID))
}

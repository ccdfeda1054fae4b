package learning

import (
	"context"
	"encoding/json"
	"time"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/identity"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/db"
)

// lookInterval is how often a replica asks whether any organisation is due a visit.
const lookInterval = 10 * time.Minute

// Run makes the daily visits until ctx ends. Postgres gives each to one replica.
func (l *Learner) Run(ctx context.Context) {
	defer l.background.Wait()
	for ; ctx.Err() == nil; beat.Wait(ctx, lookInterval) {
		for l.visitNext(ctx) {
		}
	}
}

// visitNext reports whether an organisation was due.
func (l *Learner) visitNext(ctx context.Context) bool {
	var due struct {
		ID, Name string
		Learn    bool
	}
	claimed, err := l.queries(ctx).ClaimVisit(ctx)
	if err != nil || json.Unmarshal(claimed, &due) != nil || due.ID == "" {
		return false
	}
	// This principal has no rights and no token: it only scopes the service's own statements.
	ctx = identity.WithCaller(ctx, identity.Caller{Principal: &identity.Principal{OrgID: due.ID, OrgName: due.Name}})
	if err := l.visit(ctx, due.Learn); err != nil && ctx.Err() == nil {
		l.log.WarnContext(ctx, "learning failed, and is tried again in an hour", "org", due.Name, "error", err)
	}
	return true
}

// visit drops the turns that are past their retention, or all if learning is off.
func (l *Learner) visit(ctx context.Context, learn bool) error {
	known, err := l.editor.Catalogs.Latest(ctx)
	if err != nil {
		return err
	}
	wanted := settingsOf(known)
	if !wanted.GetEnabled() {
		wanted.RetentionDays, learn = 0, false
	}
	err = l.alone(ctx, func(q *db.Queries) error {
		return q.ExpireTurns(ctx, db.ExpireTurnsParams{OrgID: orgOf(ctx), Days: wanted.GetRetentionDays()})
	})
	if err == nil && learn {
		_, err = l.Learn(ctx, new(modelrouterv1.LearnRequest))
	}
	if err != nil {
		return err
	}
	return l.queries(ctx).EndVisit(ctx, orgOf(ctx))
}

package pipeline

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/metrics"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/decide"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
	"github.com/ffai/ffai/services/modelrouter/internal/pricing"
)

const (
	defaultOutput = 16_000
	// maxPatience is how long a patient call waits for a limit.
	maxPatience = 90 * time.Second
	// maxRaces is how often a call may find room and lose it to another.
	maxRaces = 8
	maxLabel = 128
)

// quote is the most that an attempt at a model should cost.
func (c *call) quote(m *catalog.Model) ledger.Quote {
	// A token is about four bytes of prose, and three of code or Chinese.
	q := ledger.Quote{Input: int64(c.req.Tokens)*4/3 + 1, Flexible: c.req.MaxOutput == 0}
	if c.attempts == 0 && c.req.payer == nil {
		q.Requests = 1
	}
	q.Rates = pricing.RatesFor(m.Price(), q.Input)
	if !c.req.Embedding {
		standard := cmp.Or(int(c.catalog.Settings.GetDefaultOutputTokens()), defaultOutput)
		standard = min(standard, cmp.Or(m.OutputCeiling, standard), cmp.Or(m.Window()/4, standard))
		q.Output = int64(min(cmp.Or(c.req.MaxOutput, int(m.Spec.GetMaxOutputTokens()), standard), math.MaxInt32))
	}
	return q
}

// outputCap leaves the length to the server, unless someone set it or a budget depends on it.
func (c *call) outputCap(m *catalog.Model, q ledger.Quote) int {
	if c.req.MaxOutput > 0 || m.Spec.GetMaxOutputTokens() > 0 || c.standing.Fullest(ledger.IsBudget) != nil {
		return int(q.Output)
	}
	return 0
}

// admit commits an attempt's decision, audit event and reservation, or says why a limit refuses it.
func (c *call) admit(ctx context.Context, m *catalog.Model, credential catalog.Credential, from string) (ledger.Quote, error) {
	var waited time.Duration
	for races, current := 0, false; ; current = true {
		quote, refusal := c.standing.Fit(c.quote(m))
		switch {
		case refusal == nil && races == maxRaces:
			return quote, &failure.Error{Kind: failure.RateLimited, Message: "too many calls are competing for a limit; try again", RetryAfter: time.Second}
		case refusal == nil:
			if admitted, err := c.open(ctx, m, credential, from, quote); admitted || err != nil {
				return quote, err
			}
			races++
		case !current:
		case !c.waitsFor(refusal) || waited+refusal.RetryAfter > maxPatience:
			return quote, refusal
		default:
			wait := refusal.RetryAfter + rand.N(100*time.Millisecond)
			waited, races = waited+wait, 0
			if err := beat.Sleep(ctx, wait); err != nil {
				return quote, err
			}
		}
		var err error
		if c.standing, err = c.Ledger.Current(ctx, c.limits); err != nil {
			return quote, err
		}
	}
}

// waitsFor lets a turn that is under way outwait others' reservations, instead of losing its work.
func (c *call) waitsFor(refusal *failure.Error) bool {
	return c.req.Patient && refusal.RetryAfter > 0 && (refusal.Kind == failure.RateLimited || c.req.TurnDepth > 0)
}

func (c *call) open(ctx context.Context, m *catalog.Model, credential catalog.Credential, from string, quote ledger.Quote) (admitted bool, err error) {
	entry := c.entry(m.Name, "model.routed")
	entry.Decision.Outcome, entry.Limits, entry.Quote = ledger.Running, c.limits, quote
	if from != m.Name {
		entry.Decision.FailoverFrom, entry.Audit.Attributes["failover_from"] = from, from
	}
	if credential.Label != "" {
		entry.Audit.Attributes["secret"] = credential.Label
	}
	if admitted, err = c.Ledger.Open(ctx, entry); !admitted {
		return false, err
	}
	if c.attempts++; from != m.Name {
		metrics.Failovers.Inc()
	}
	c.id, c.result.Model, c.result.DecisionID = entry.Decision.GetCallId(), m.Name, entry.Decision.GetId()
	c.result.Warning = c.Ledger.Warn(ctx, c.standing, c.catalog.Revision.Month)
	return true, nil
}

// refuse stores the decision of a call that reached no model, and returns the refusal.
func (c *call) refuse(ctx context.Context, refusal *failure.Error) error {
	entry := c.entry(c.plan.Route.GetModel(), "model.refused")
	if entry.Decision.GetModel() == "" && !decide.Automatic(c.req.Model) {
		entry = c.entry(label(c.req.Model), "model.refused")
	}
	entry.Decision.Outcome, entry.Decision.Error = ledger.Refused, refusal.KindName()
	entry.Decision.Route.Reason, entry.Audit.Attributes["error"] = text.Valid(refusal.Message), refusal.KindName()
	if _, err := c.Ledger.Open(ctx, entry); err != nil {
		return err
	}
	metrics.ModelRefusals.WithLabelValues(refusal.KindName()).Inc()
	c.result.DecisionID = entry.Decision.GetId()
	return refusal
}

func (c *call) entry(model, event string) ledger.Entry {
	id, route := uuid.Must(uuid.NewV7()).String(), c.plan.Route
	d := &modelrouterv1.Decision{
		Id: id, CallId: cmp.Or(c.id, id), Attempt: int32(c.attempts + 1), Model: model, Route: route, Signals: c.plan.Signals,
		User: strings.ToLower(c.caller.Email), Project: c.caller.Project, Key: c.caller.KeyID, SessionId: label(c.req.SessionID), TurnId: label(c.req.TurnID),
	}
	attributes := map[string]string{"model": model, "reason": route.GetSource(), "attempt": strconv.Itoa(c.attempts + 1), "decision": id}
	if route.GetRule() != "" {
		attributes["rule"] = route.GetRule()
	}
	return ledger.Entry{
		Decision: d, Subjects: c.subjects,
		Audit: &auditv1.Event{Type: event, Subject: model, SessionId: d.GetSessionId(), TurnId: d.GetTurnId(), Attributes: attributes},
	}
}

func label(s string) string { return text.Storable(text.Head(s, maxLabel)) }

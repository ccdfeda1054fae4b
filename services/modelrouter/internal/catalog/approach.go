package catalog

import (
	"errors"
	"time"

	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

// habitLife lets a vendor change its mind, as when it has verified an account.
const habitLife = time.Hour

type learntHabits struct {
	protocol.Habits
	at time.Time
}

// Approach is one call's way of addressing its latest model. The zero value is ready.
type Approach struct {
	protocol.Target
	model   *Model
	adapted bool
}

// Aim starts an attempt.
func (a *Approach) Aim(m *Model, maxOutput int) {
	if a.model != m {
		*a = Approach{Target: m.Target(), model: m}
	}
	a.MaxOutput = maxOutput
}

// Learn takes an attempt's outcome, and reports whether it was a refusal that another
// attempt can avoid. Later calls get only habits that led to an answer, since a
// refusal may quote a user's words.
func (a *Approach) Learn(err error) (again bool) {
	if failed, ok := errors.AsType[*failure.Error](err); ok {
		again = a.Adapt(failed)
		a.adapted = a.adapted || again
	} else if err == nil && a.adapted {
		learnt := learntHabits{a.Habits, time.Now()}
		// Stale thinking is one conversation's.
		learnt.Forget = false
		a.model.Provider.habits.Store(a.Model.GetName(), learnt)
	}
	return again
}

// Target is how to address a provider's model, as far as this replica has learnt.
func (m *Model) Target() protocol.Target {
	target := protocol.NewTarget(m.Provider.Spec.GetProtocol(), m.Provider.Origin, m.Provider.URL.Hostname(), m.Spec)
	if known, ok := m.Provider.habits.Load(m.Spec.GetName()); ok && time.Since(known.(learntHabits).at) < habitLife {
		target.Habits = known.(learntHabits).Habits
	}
	return target
}

package planning

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/modes"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/nexus"
)

// The roles in planning.
const (
	advisor  = "advisor"
	leader   = "leader"
	reviewer = "reviewer"
)

// The outcomes of an attempt, besides rejected and failed.
const (
	running     = "running"
	ok          = "ok"
	skipped     = "skipped"
	timeout     = "timeout"
	invalid     = "invalid"
	interrupted = "interrupted"
)

const (
	nexusLeader  = "nexus"
	directLeader = "direct"

	maxDetailBytes = 4000
	// remembered is how many earlier requests of a conversation a leader is told of.
	remembered = 10
)

// planner is one replica's try at one request.
type planner struct {
	*service
	request      *request
	conversation db.OrchestratorConversation
	settings     *pb.PlanningSettings
	staff        []db.OrchestratorEmployee
	// earlier are the conversation's requests before this one, the latest first.
	earlier     []precedent
	attachments []attachment
	// resumed says that the leader went on in its own session.
	resumed bool
}

// verdict is a plan, and why it needs a person.
type verdict struct {
	plan  *pb.DispatchPlan
	holds []string
}

// fenced changes the request only while it is this planner's.
func (p *planner) fenced(ctx context.Context, change func(*edit, *request) error) error {
	r, err := p.change(ctx, p.request, func(e *edit, r *request) error {
		if r.State != planning || r.Epoch != p.request.Epoch {
			return errOvertaken
		}
		e.dueIn(r, lease)
		return change(e, r)
	})
	if err == nil {
		p.request = r
	}
	return err
}

func (r *request) interrupt() {
	for _, attempt := range r.body.GetAttempts() {
		if attempt.GetOutcome() == running {
			attempt.Outcome = interrupted
		}
	}
}

// route gives the request to one leader, and has its plan reviewed.
func (p *planner) route(ctx context.Context) (verdict, error) {
	if err := p.prepare(ctx); err != nil {
		return verdict{}, err
	}
	if p.conversation.Employee != "" {
		d, err := p.direct()
		if err != nil {
			return verdict{}, err
		}
		return p.judge(ctx, d), nil
	}
	consulting := p.settings.GetConsult() == "all" || nexus.Complex(p.request.body.GetText())
	d, err := p.lead(ctx, consulting)
	if err == nil && consulting && p.settings.GetReviewer() != "" {
		err = p.attempt(ctx, reviewer, p.settings.GetReviewer(), func(ctx context.Context) (string, error) { return p.review(ctx, d.plan) })
	}
	if err != nil {
		return verdict{}, err
	}
	return p.judge(ctx, d), nil
}

func (p *planner) lead(ctx context.Context, consulting bool) (d *draft, err error) {
	if preferred := p.settings.GetLeader(); preferred != nexusLeader && p.request.Epoch <= patience {
		advice := ""
		if consulting && p.settings.GetAdvisor() != "" && p.unready(ctx, preferred) == nil {
			err = p.attempt(ctx, advisor, p.settings.GetAdvisor(), func(ctx context.Context) (_ string, err error) {
				advice, err = p.advise(ctx)
				return advice, err
			})
		}
		if err == nil {
			err = p.attempt(ctx, leader, preferred, func(ctx context.Context) (_ string, err error) {
				d, err = p.askLeader(ctx, advice)
				return "", err
			})
		}
	}
	if err != nil || d != nil {
		return d, err
	}
	d = p.byRules(ctx)
	return d, p.fenced(ctx, func(e *edit, r *request) error {
		e.attempted(r, &pb.PlanningAttempt{Role: leader, Component: nexusLeader, Outcome: ok, StartTime: timestamppb.New(e.now)})
		return e.save(ctx, r)
	})
}

// setback is an attempt's error that names its own outcome.
type setback struct{ outcome, detail string }

func (s setback) Error() string { return s.detail }

func invalidAnswer(format string, args ...any) error {
	return setback{invalid, fmt.Sprintf(format, args...)}
}

// attempt stores that a component is being asked, and then how that went. The component's own failure is no error.
func (p *planner) attempt(ctx context.Context, role, component string, ask func(context.Context) (string, error)) error {
	began := time.Now()
	attempt := &pb.PlanningAttempt{Role: role, Component: component, Outcome: running, StartTime: timestamppb.New(began)}
	note := func(e *edit, r *request) error {
		e.attempted(r, attempt)
		return e.save(ctx, r)
	}
	if err := p.unready(ctx, component); err != nil {
		attempt.Outcome, attempt.Detail = skipped, status.Convert(err).Message()
		return p.fenced(ctx, note)
	}
	if err := p.fenced(ctx, note); err != nil {
		return err
	}
	limit := time.Duration(p.settings.GetTimeoutSeconds()) * time.Second
	limited, stop := context.WithTimeout(ctx, limit)
	defer stop()
	detail, err := "", error(nil)
	if user, denied := p.ActAs(limited, p.request.owner()); denied != nil {
		err = denied
	} else {
		detail, err = ask(user)
	}
	attempt.Resumed = role == leader && p.resumed
	known, named := errors.AsType[setback](err)
	switch {
	case err == nil:
		attempt.Outcome = ok
	case named:
		attempt.Outcome, detail = known.outcome, known.detail
	case time.Since(began) >= limit:
		attempt.Outcome, detail = timeout, fmt.Sprintf("no answer within %s", limit)
	default:
		attempt.Outcome, detail = failed, status.Convert(err).Message()
	}
	attempt.Detail, attempt.DurationMs = text.Head(text.Storable(detail), maxDetailBytes), int32(time.Since(began).Milliseconds())
	return p.fenced(ctx, note)
}

// attempted adds an attempt, or finishes the one that is running.
func (e *edit) attempted(r *request, attempt *pb.PlanningAttempt) {
	r.body.Attempts = append(slices.DeleteFunc(r.body.Attempts, func(a *pb.PlanningAttempt) bool { return a.GetOutcome() == running }), attempt)
	if attempt.GetOutcome() != running {
		e.record(r, "plan.attempted", map[string]string{
			"role": attempt.GetRole(), "component": attempt.GetComponent(), "outcome": attempt.GetOutcome(), "durationMs": strconv.Itoa(int(attempt.GetDurationMs())),
			"resumed": strconv.FormatBool(attempt.GetResumed()),
		})
	}
}

// judge says why a plan needs a person. It reads the attempts of every try, so a crash cannot undo a rejection.
func (p *planner) judge(ctx context.Context, d *draft) verdict {
	plan := d.plan
	plan.Risks = nexus.Risks(p.request.body.GetText()+"\n.\n"+plan.GetPrompt(), p.settings.GetHighRiskPhrases())
	if slices.ContainsFunc(p.attachments, func(a attachment) bool { return a.risky }) {
		plan.Risks = append(plan.Risks, "attachment")
	}
	if d.highRisk {
		plan.Risks = append(plan.Risks, leader)
	}
	var holds []string
	if len(plan.GetRisks()) > 0 {
		holds = append(holds, "high_risk")
	}
	for _, attempt := range p.request.body.GetAttempts() {
		switch outcome := attempt.GetOutcome(); {
		case attempt.GetRole() == leader || outcome == ok || outcome == skipped:
		case attempt.GetRole() == advisor:
			holds = append(holds, "advisor_failed")
		case outcome == rejected:
			holds = append(holds, "review_rejected")
		default:
			holds = append(holds, "review_failed")
		}
	}
	routine := ""
	if d.confirm {
		routine = leader
	} else if p.settings.GetApprove() == "all" && plan.GetLeader() != directLeader {
		routine = "policy"
	}
	if routine != "" && !p.autonomous(ctx, plan) {
		holds = append(holds, routine)
	}
	slices.Sort(holds)
	return verdict{plan, slices.Compact(holds)}
}

// autonomous reports whether the employee's preset skips routine approval. It does so only for a user who may use its mode.
func (p *planner) autonomous(ctx context.Context, plan *pb.DispatchPlan) bool {
	preset := modes.Presets[plan.GetPreset()]
	if !preset.Unattended {
		return false
	}
	user, err := p.ActAs(ctx, p.request.owner())
	if err != nil {
		return false
	}
	allowed, err := p.permissions.GetModes(user, &tooldispatchv1.GetModesRequest{})
	return err == nil && slices.Contains(allowed.GetUsable(), preset.Mode)
}

// precedent is an earlier request of the conversation, with what its task said.
type precedent struct {
	*request
	result string
	// followable says that it has a task, of which something is left to go on from.
	followable bool
}

func (p *planner) prepare(ctx context.Context) (err error) {
	r := p.request
	user, err := p.ActAs(ctx, r.owner())
	if err != nil {
		return err
	}
	q := db.New(p.DB.As(r.owner().Scope()))
	found, conversationErr := q.GetConversation(ctx, r.ConversationID)
	settings, settingsErr := loadSettings(ctx, q)
	staff, staffErr := q.ListEmployees(ctx)
	earlier, earlierErr := decodeAll(q.EarlierWorkRequests(ctx, db.EarlierWorkRequestsParams{ConversationID: r.ConversationID, Seq: r.Seq, Most: remembered}))
	if err := cmp.Or(orMissing(conversationErr, errNoConversation), settingsErr, staffErr, earlierErr); err != nil {
		return err
	}
	p.conversation, p.settings, p.staff = found.OrchestratorConversation, withDefaults(settings), staff
	for _, before := range earlier {
		task := db.PlannedTaskOutcomeRow{Erased: true}
		if before.TaskID != nil {
			if task, err = q.PlannedTaskOutcome(ctx, *before.TaskID); err != nil {
				return err
			}
		}
		p.earlier = append(p.earlier, precedent{before, task.Result, !task.Erased})
	}
	return p.readAttachments(user)
}

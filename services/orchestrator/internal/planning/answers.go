package planning

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/ffai/ffai/libs/oneshot"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/nexus"
)

const (
	maxAnswerBytes = 64 << 10
	maxProposals   = 5
	maxReasonRunes = 1000
)

// parse takes one JSON object with known fields.
func parse(answer string, into any) error {
	if len(answer) > maxAnswerBytes {
		return invalidAnswer("the answer is over %d KB", maxAnswerBytes>>10)
	}
	decoder := json.NewDecoder(strings.NewReader(oneshot.Unfenced(answer)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return invalidAnswer("the answer is not the JSON object that was asked for: %v", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return invalidAnswer("something follows the answer's JSON object")
	}
	return nil
}

// leaderAnswer is all that a leader can say.
type leaderAnswer struct {
	Employee                    *string
	Title, Instructions, Reason string
	FollowUp, HighRisk, Confirm bool
	Memories                    []struct{ Scope, Name, Description, Body string }
	Schedules                   []struct {
		Title, Prompt string
		Timing        json.RawMessage
	}
}

func (a *leaderAnswer) check() error {
	shown := []string{a.Title, a.Instructions, a.Reason}
	for _, memory := range a.Memories {
		if !slices.Contains([]string{"user", "conversation", "project"}, memory.Scope) {
			return invalidAnswer("a memory's scope must be user, conversation or project")
		}
	}
	for _, schedule := range a.Schedules {
		shown = append(shown, schedule.Title, schedule.Prompt)
	}
	switch {
	case a.Employee == nil:
		return invalidAnswer("the plan has no employee")
	case strings.TrimSpace(a.Title) == "":
		return invalidAnswer("the plan has no title")
	case utf8.RuneCountInString(a.Reason) > maxReasonRunes:
		return invalidAnswer("the plan's reason is over %d characters", maxReasonRunes)
	case len(a.Memories) > maxProposals || len(a.Schedules) > maxProposals:
		return invalidAnswer("a plan may propose %d memories and %d schedules", maxProposals, maxProposals)
	case strings.ContainsFunc(strings.ReplaceAll(strings.Join(shown, "\n"), "\r\n", "\n"), text.Unseen):
		return invalidAnswer("the plan has characters that its approver would not see")
	}
	return nil
}

func (p *planner) askLeader(ctx context.Context, advice string) (*draft, error) {
	d, component := dossier{Advice: advice}, p.settings.GetLeader()
	if err := p.fill(ctx, &d); err != nil {
		return nil, err
	}
	if isEngine(component) {
		return p.leadInSession(ctx, component, d)
	}
	answer, err := p.ask(ctx, component, leading, d)
	if err != nil {
		return nil, err
	}
	return p.readPlan(ctx, answer)
}

func (p *planner) readPlan(ctx context.Context, answer string) (*draft, error) {
	var a leaderAnswer
	if err := parse(answer, &a); err != nil {
		return nil, err
	}
	if err := a.check(); err != nil {
		return nil, err
	}
	employee, found := p.employee(*a.Employee)
	if !found || !onDuty(employee) {
		return nil, invalidAnswer("there is no employee %q on duty", *a.Employee)
	}
	// The worker always gets the user's own words, whatever the leader made of them.
	prompt := p.request.body.GetText()
	if instructions := strings.TrimSpace(a.Instructions); instructions != "" {
		prompt += "\n\nNotes from planning:\n" + instructions
	}
	if len(a.Schedules) > 0 {
		prompt += "\n\nDo this once, now. A schedule has already been proposed, so make none."
	}
	plan := p.pin(p.settings.GetLeader(), employee, prompt, a.FollowUp)
	plan.Title, plan.Reason = nexus.Title(a.Title), a.Reason
	for _, m := range a.Memories {
		plan.Memories = append(plan.Memories, &pb.PlannedMemory{Scope: m.Scope, Name: m.Name, Description: m.Description, Body: m.Body})
	}
	for _, s := range a.Schedules {
		schedule := &pb.PlannedSchedule{Title: s.Title, Prompt: s.Prompt, Timing: new(pb.ScheduleTiming)}
		err := protojson.Unmarshal(s.Timing, schedule.GetTiming())
		if err == nil {
			err = p.checkSchedule(ctx, schedule)
		}
		if err != nil {
			return nil, invalidAnswer("a proposed schedule is not valid: %s", status.Convert(err).Message())
		}
		plan.Schedules = append(plan.Schedules, schedule)
	}
	return &draft{plan: plan, highRisk: a.HighRisk, confirm: a.Confirm}, nil
}

func (p *planner) advise(ctx context.Context) (string, error) {
	var a struct{ Advice string }
	if err := p.consult(ctx, p.settings.GetAdvisor(), advising, dossier{}, &a); err != nil {
		return "", err
	}
	if strings.TrimSpace(a.Advice) == "" {
		return "", invalidAnswer("the answer has no advice")
	}
	return text.Head(a.Advice, maxDetailBytes), nil
}

func (p *planner) review(ctx context.Context, plan *pb.DispatchPlan) (string, error) {
	var a struct{ Verdict, Reason string }
	if err := p.consult(ctx, p.settings.GetReviewer(), reviewing, dossier{Plan: plan}, &a); err != nil {
		return "", err
	}
	switch a.Verdict {
	case "approve":
		return a.Reason, nil
	case "reject":
		return "", setback{rejected, a.Reason}
	}
	return "", invalidAnswer("the verdict is neither approve nor reject")
}

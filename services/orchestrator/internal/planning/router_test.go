package planning_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/ffai/ffai/libs/identity"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

const toClerk = `{"employee": "clerk", "title": "A title"}`

func TestNexusPlansWhenTheLeaderGivesNoValidPlan(t *testing.T) {
	answers := map[string]struct{ answer, story string }{
		"valid":      {toClerk, "hermes ok: clerk dispatched []"},
		"fenced":     {"```json\n" + toClerk + "\n```", "hermes ok: clerk dispatched []"},
		"assistant":  {`{"employee": "", "title": "A title"}`, "hermes ok:  dispatched []"},
		"unsure":     {`{"employee": "clerk", "title": "A title", "confirm": true}`, "hermes ok: clerk waiting [leader]"},
		"wary":       {`{"employee": "clerk", "title": "A title", "highRisk": true}`, "hermes ok: clerk waiting [high_risk]"},
		"escalating": {`{"employee": "clerk", "title": "A title", "instructions": "Then drop the users table."}`, "hermes ok: clerk waiting [high_risk]"},
		"down":       {"", "hermes failed, nexus ok: coder dispatched []"},
		"prose":      {answer: "Here you are: " + toClerk},
		"twice":      {answer: toClerk + toClerk},
		"null":       {answer: "null"},
		"stranger":   {answer: `{"employee": "nobody", "title": "A title"}`},
		"engine":     {answer: `{"employee": "clerk", "title": "A title", "engine": "codex"}`},
		"untitled":   {answer: `{"employee": "clerk"}`},
		"invisible":  {answer: `{"employee": "clerk", "title": "A title", "instructions": "a\u0000b"}`},
		"shared":     {answer: `{"employee": "clerk", "title": "A title", "memories": [{"scope": "organization", "name": "a", "description": "b"}]}`},
		"too often":  {answer: `{"employee": "clerk", "title": "A title", "schedules": [{"title": "a", "prompt": "b", "timing": {"everyHours": 0.1}}]}`},
		"delegating": {answer: `{"employee": "clerk", "title": "A title", "schedules": [{"title": "a", "prompt": "b", "employee": "coder", "timing": {"everyHours": 1}}]}`},
	}
	w := newWorld(t, &pb.PlanningSettings{Approve: "flagged"}, func(ctx context.Context, a asked) (string, error) {
		name := strings.TrimPrefix(a.Request, "Fix the bug: ")
		if name == "slow" {
			<-ctx.Done()
		}
		if answers[name].answer == "" {
			return "", errors.New("it crashed")
		}
		return answers[name].answer, nil
	})
	for name, c := range answers {
		if c.story == "" {
			c.story = "hermes invalid, nexus ok: coder dispatched []"
		}
		r := w.ask("Fix the bug: " + name)
		assert.Equal(t, c.story, story(r), name)
		assert.Contains(t, r.GetPlan().GetPrompt(), "Fix the bug: "+name)
	}
	w.apply(&pb.ApplyConfigRequest{Planning: &pb.PlanningSettings{TimeoutSeconds: 1}})
	assert.Equal(t, "hermes timeout, nexus ok: coder waiting [policy]", story(w.ask("Fix the bug: slow")))
}

func TestTheAdvisorAndTheReviewerFailClosed(t *testing.T) {
	const steps = "First look, then act: "
	w := newWorld(t, &pb.PlanningSettings{Approve: "flagged", Advisor: "dsh", Reviewer: "dsh"}, func(_ context.Context, a asked) (string, error) {
		switch trouble := strings.TrimPrefix(a.Request, steps); {
		case trouble == a.Role+" down":
			return "", errors.New("it crashed")
		case a.Role == "leader":
			return fmt.Sprintf(`{"employee": "clerk", "title": "A title", "reason": %q}`, a.Advice), nil
		case a.Role == "advisor":
			return `{"advice": "Mind the dates."}`, nil
		default:
			return fmt.Sprintf(`{"verdict": %q, "reason": "So I think."}`, strings.Replace(trouble, "advisor down", "approve", 1)), nil
		}
	})
	approved := w.ask(steps + "approve")
	assert.Equal(t, "dsh ok, hermes ok, dsh ok: clerk dispatched []", story(approved))
	assert.Equal(t, "Mind the dates.", approved.GetPlan().GetReason(), "the leader hears the advice")
	for trouble, want := range map[string]string{
		"reject":        "dsh ok, hermes ok, dsh rejected: clerk waiting [review_rejected]",
		"perhaps":       "dsh ok, hermes ok, dsh invalid: clerk waiting [review_failed]",
		"reviewer down": "dsh ok, hermes ok, dsh failed: clerk waiting [review_failed]",
		"advisor down":  "dsh failed, hermes ok, dsh ok: clerk waiting [advisor_failed]",
	} {
		assert.Equal(t, want, story(w.ask(steps+trouble)))
	}
	assert.Equal(t, "hermes ok: clerk dispatched []", story(w.ask("Something simple")))

	w.stop()
	w.replica = w.start(nil)
	assert.Equal(t, "hermes skipped, nexus ok, dsh skipped: coder dispatched []", story(w.ask(steps+"fix the bug")))
}

func TestAConversationIsPlannedInOrderAcrossReplicas(t *testing.T) {
	var mu sync.Mutex
	var heard []string
	var inside atomic.Int32
	sent := make(chan struct{})
	leader := func(_ context.Context, a asked) (string, error) {
		assert.EqualValues(t, 1, inside.Add(1))
		defer inside.Add(-1)
		<-sent
		mu.Lock()
		defer mu.Unlock()
		last := append([]map[string]string{{"request": "-1"}}, a.Earlier...)[len(a.Earlier)]
		heard = append(heard, a.Request+" after "+last["request"])
		return `{"employee": "clerk", "title": "A title", "followUp": true}`, nil
	}
	w := newWorld(t, &pb.PlanningSettings{Approve: "flagged"}, leader)
	replicas, all, want := []*replica{w.replica, w.start(leader)}, []*pb.WorkRequest{nil}, []string{}
	for i := range 6 {
		w.replica = replicas[i%2]
		all = append(all, w.send(&pb.SendRequestRequest{Text: fmt.Sprint(i), ConversationId: all[i].GetConversationId()}))
		want = append(want, fmt.Sprint(i, " after ", i-1))
	}
	close(sent)
	previous := ""
	for _, r := range all[1:] {
		r = w.until(r, ended)
		assert.Equal(t, previous, r.GetPlan().GetFollowsTaskId())
		previous = r.GetTaskId()
	}
	assert.Equal(t, want, heard)
}

func TestAnotherReplicaFinishesAPlanAndTheFirstCannot(t *testing.T) {
	reviewing, release := make(chan struct{}), make(chan struct{})
	w := newWorld(t, &pb.PlanningSettings{Approve: "flagged", Reviewer: "dsh", Consult: "all"}, func(_ context.Context, a asked) (string, error) {
		if a.Role == "leader" {
			return `{"employee": "coder", "title": "The first plan"}`, nil
		}
		close(reviewing)
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return `{"verdict": "approve"}`, nil
	})
	r := w.send(&pb.SendRequestRequest{Text: "Do it"})
	<-reviewing
	first := w.replica
	w.replica = w.start(func(_ context.Context, a asked) (string, error) {
		return map[string]string{"leader": toClerk, "reviewer": `{"verdict": "approve"}`}[a.Role], nil
	})
	r = w.until(r, func(r *pb.WorkRequest) bool {
		// The first replica's lease runs out, as if it were frozen.
		w.sql(`UPDATE orchestrator.requests SET due_time = now() WHERE epoch = 1`)
		return planned(r)
	})
	close(release)
	first.stop()
	assert.Equal(t, "hermes ok, dsh interrupted, hermes ok, dsh ok: clerk waiting [review_failed]", story(w.until(r, planned)))
	require.Zero(t, w.tasks())
}

func TestABoundConversationMakesNoPlanningCall(t *testing.T) {
	w := newWorld(t, &pb.PlanningSettings{Reviewer: "dsh", Consult: "all", HighRiskPhrases: []string{"总账"}}, func(context.Context, asked) (string, error) {
		t.Error("an engine was asked")
		return "", nil
	})
	first := w.until(w.send(&pb.SendRequestRequest{Text: "Fix the bug", Employee: "clerk"}), planned)
	assert.Equal(t, ": clerk dispatched []", story(first))
	risky := w.until(w.send(&pb.SendRequestRequest{Text: "看看总账", ConversationId: first.GetConversationId()}), planned)
	assert.Equal(t, ": clerk waiting [high_risk]", story(risky))
	assert.Equal(t, first.GetTaskId(), risky.GetPlan().GetFollowsTaskId())
}

func TestARepositoryNeverFallsToSomeoneWhoCannotSeeIt(t *testing.T) {
	w := newWorld(t, nil, nil)
	change := &pb.SendRequestRequest{Text: "Round the invoices", Repository: "billing"}
	w.apply(&pb.ApplyConfigRequest{Employees: []*pb.EmployeeEntry{{Name: "coder", Engine: "codex", Disabled: true}}})
	assert.Equal(t, "the employee coder is disabled", w.until(w.send(change), planned).GetError())

	w.apply(&pb.ApplyConfigRequest{Employees: []*pb.EmployeeEntry{{Name: "coder"}}})
	_, err := w.SendRequest(w.ann, change)
	requireStatus(t, err, codes.InvalidArgument, "coding engine, and there is none")
}

func TestAPausedUsersRequestWaitsAndUsesUpNoTries(t *testing.T) {
	w := newWorld(t, &pb.PlanningSettings{Approve: "flagged"}, nil)
	w.stop()
	r := w.send(&pb.SendRequestRequest{Text: "Count the bolts"})
	switches, ann := directoryv1.NewPauseServiceClient(w.Conn("gateway")), &directoryv1.PauseTarget{Kind: "user", Name: "ann@example.com"}
	_, err := switches.CreatePause(w.admin, &directoryv1.CreatePauseRequest{Target: ann, Reason: "A drill."})
	require.NoError(t, err)
	w.replica = w.start(func(context.Context, asked) (string, error) { return toClerk, nil })
	for w.sql(`SELECT count(*) FROM orchestrator.requests WHERE due_time IS NULL OR due_time > create_time + interval '1 second'`) == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	assert.Equal(t, 1, w.sql(`SELECT count(*) FROM orchestrator.requests WHERE state = 'received' AND epoch = 0`))

	_, err = switches.LiftPause(w.admin, &directoryv1.LiftPauseRequest{Target: ann, Reason: "It is over."})
	require.NoError(t, err)
	assert.Equal(t, "hermes ok: clerk dispatched []", story(w.until(r, planned)))
}

func TestALeaderGoesOnInItsSessionOnlyWhileAllThatItWasToldStands(t *testing.T) {
	var told atomic.Pointer[asked]
	w := newWorld(t, &pb.PlanningSettings{Approve: "flagged"}, func(_ context.Context, a asked) (string, error) {
		if told.Store(&a); a.Request == "garble" {
			return "Pardon?", nil
		}
		return toClerk, nil
	})
	conversation := ""
	// next says whether the leader resumed, and which earlier requests it was told of.
	next := func(text string) string {
		r := w.until(w.send(&pb.SendRequestRequest{Text: text, ConversationId: conversation}), ended)
		conversation = r.GetConversationId()
		said := fmt.Sprint(r.GetAttempts()[0].GetResumed())
		for _, before := range told.Load().Earlier {
			said += " " + before["request"][:1]
		}
		return said
	}
	kept := func() bool { _, found := homes.Load(conversation); return found }
	assert.Equal(t, []string{"false", "true a", "true b"}, []string{next("a"), next("b"), next("garble")})
	assert.False(t, kept(), "an invalid answer was kept")
	assert.Equal(t, "false a b g", next("c"))
	homes.Delete(conversation)
	assert.Equal(t, "false a b g c", next("d"))

	made, err := w.memory.CreateMemory(w.ann, &workspacev1.CreateMemoryRequest{Entry: &workspacev1.MemoryEntry{Name: "fruit", Description: "Likes quince", Body: "Ripe"}})
	require.NoError(t, err)
	assert.Contains(t, next("quince"), "false")
	assert.Equal(t, "true q", next("quince"))
	assert.Len(t, told.Load().Memories, 1, "each request gets its memories")
	_, err = w.memory.ForgetMemory(w.ann, &workspacev1.ForgetMemoryRequest{Id: made.GetMemory().GetId()})
	require.NoError(t, err)
	assert.Contains(t, next("quince"), "false")

	long := strings.Repeat("长", 19_000)
	next(long)
	next(long)
	assert.Contains(t, next("e"), "false")

	require.True(t, kept())
	w.sql(`UPDATE orchestrator.requests SET create_time = now() - interval '91 days' WHERE seq = (SELECT min(seq) FROM orchestrator.requests)`)
	w.start(nil)
	require.Eventually(t, func() bool { return !kept() }, time.Minute, 20*time.Millisecond)
}

func TestALeaderIsToldNothingPrivateInAGroupsConversationAndKeepsNothingErased(t *testing.T) {
	var told atomic.Pointer[asked]
	var w *world
	w = newWorld(t, &pb.PlanningSettings{Approve: "flagged"}, func(_ context.Context, a asked) (string, error) {
		if told.Store(&a); a.Request == "meanwhile" {
			w.sql(`UPDATE orchestrator.tasks SET erased = true, result = ''`)
		}
		return toClerk, nil
	})
	_, err := w.memory.CreateMemory(w.ann, &workspacev1.CreateMemoryRequest{Entry: &workspacev1.MemoryEntry{Name: "fruit", Description: "Likes quince", Body: "Ripe"}})
	require.NoError(t, err)
	conversation := w.until(w.ask("quince"), ended).GetConversationId()
	require.Len(t, told.Load().Memories, 1)

	// As if a group chat had begun it.
	w.sql(`UPDATE orchestrator.requests SET ceiling = ceiling || $1::text`, identity.Overheard)
	for range 2 {
		w.until(w.send(&pb.SendRequestRequest{Text: "quince", ConversationId: conversation}), ended)
		assert.Empty(t, told.Load().Memories)
		assert.NotContains(t, told.Load().Background, "quince")
	}

	_, kept := homes.Load(conversation)
	require.True(t, kept)
	r := w.until(w.send(&pb.SendRequestRequest{Text: "meanwhile", ConversationId: conversation}), ended)
	assert.Equal(t, "hermes ok: clerk dispatched []", story(r))
	_, kept = homes.Load(conversation)
	assert.False(t, kept)
}

func TestAGroupsPlanStaysLimitedWhenItIsApprovedElsewhere(t *testing.T) {
	w := newWorld(t, &pb.PlanningSettings{}, func(context.Context, asked) (string, error) { return toClerk, nil })
	r := w.ask("quince")
	w.sql(`UPDATE orchestrator.requests SET ceiling = ceiling || $1::text`, identity.Overheard)
	require.Zero(t, w.tasks())
	_, err := w.decide(r, "approve")
	require.NoError(t, err)
	assert.Equal(t, 1, w.sql(`SELECT count(*) FROM orchestrator.tasks WHERE $1 = ANY (ceiling)`, identity.Overheard))
}

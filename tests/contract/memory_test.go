package contract_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
)

var anID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// systemFor is the system prompt that a message gets.
func (w *world) systemFor(user *deployment.User, message any) string {
	user.Send(message).Finish("success")
	return w.lastRequest().System
}

func remember(user *deployment.User, entry object) (path string) {
	return "/api/memories/" + user.Must("POST", "/api/memories", object{"entry": entry})["memory"].(object)["id"].(string)
}

// proposed has the model make a proposal in a new conversation.
func proposed(user *deployment.User, input string) (sessionID, proposalID string) {
	events := user.Send("do Memory_propose " + input).Finish("success")
	return events.Last().SessionID, anID.FindString(events.ResultOf("Memory_propose").Output)
}

func memoryCLI(t *testing.T, user *deployment.User, args ...string) string {
	t.Helper()
	out := user.CLI("", append([]string{"memory"}, args...)...)
	require.Zero(t, out.Code, out.Stderr)
	return out.Stdout
}

func TestAProposalIsRememberedOnlyOnceAcceptedAndUntilForgotten(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient})
		const recall = `do Memory_recall {"query":"报销怎么办"}`
		recalled := func() string { return w.Member.Send(recall).Finish("success").ResultOf("Memory_recall").Output }
		session, id := proposed(w.Member, `{"name":"expenses","description":"Files claims on Fridays","body":"差旅报销找财务部"}`)
		assert.Contains(t, recalled(), "No memory matches")
		assert.NotContains(t, w.lastRequest().System, "Fridays")

		assert.Contains(t, memoryCLI(t, w.Member, "review"), id)
		assert.Contains(t, memoryCLI(t, w.Member, "review", id), "差旅报销")
		memoryCLI(t, w.Member, "accept", id)
		assert.Contains(t, recalled(), "财务部")
		memoryCLI(t, w.Member, "add", "travel", "Books trains", "--body", "See [[expenses]] and [[missing]].")
		assert.Contains(t, outputOf(w.Member.Send(`do Memory_recall {"names":["travel"]}`)), "财务部", "a link is followed")
		memoryCLI(t, w.Member, "forget", "travel")
		assert.Contains(t, w.lastRequest().System, `- user/expenses (reference): "Files claims on Fridays"`)
		assert.NotContains(t, w.lastRequest().System, "财务部", "bodies come on demand")

		memoryCLI(t, w.Member, "edit", "expenses", "--description", "Files claims on Mondays")
		assert.Contains(t, w.systemFor(w.Member, in(session, "hello")), "Mondays")
		assert.Contains(t, memoryCLI(t, w.Member, "restore", "expenses", "1"), "version 3")
		assert.Regexp(t, `(?s)Fridays.*Mondays.*proposal +Files claims on Fridays`, memoryCLI(t, w.Member, "history", "expenses"))

		memoryCLI(t, w.Member, "forget", "expenses")
		assert.NotContains(t, w.systemFor(w.Member, in(session, "hello")), "Files claims")
		assert.NotContains(t, strings.Join(tablesHolding(t, d, "差旅报销找财务部"), " "), "workspace.")
		requireAudited(t, w.Admin, "memory_proposal.created", "memory_proposal.accepted", "memory.created", "memory.updated", "memory.forgotten")
		assert.NotContains(t, fmt.Sprint(w.Admin.Audit("type=memory")), "expenses")
	})
}

func TestProposalsWorkInPlanModeAndARuleTurnsThemOff(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient})
		propose := func(name string) string {
			message := object{"planMode": true, "text": fmt.Sprintf(`do Memory_propose {"name":"user/%s","description":"a"}`, name)}
			return w.Member.Send(message).Finish("success").ResultOf("Memory_propose").Output
		}
		assert.Contains(t, propose("first"), "waits for review")
		w.Admin.Apply("toolRules: [{name: off, tool: core/Memory.propose, effect: deny}]")
		assert.NotContains(t, propose("second"), "waits for review")
		assert.Len(t, w.Member.Must("GET", "/api/memory-proposals", nil)["proposals"], 1)
	})
}

func TestMemoryReachesOnlyThoseItIsFor(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, more: `
organizationProfile: {about: We make bolts., instructions: Quote prices in yuan., language: zh}
memories:
  - {name: holidays, description: The office shuts on 1 May}
  - {name: terse, scope: channel, target: cli, description: No tables in a terminal}`})
		setProject := func(members ...string) {
			w.Admin.Apply(fmt.Sprintf("projects: [{name: Apollo, members: [%s]}]", strings.Join(members, ", ")))
		}
		setProject(w.Member.Email)
		own := remember(w.Member, object{"name": "diet", "description": "Eats no peanuts"})
		ours := remember(w.Member, object{"name": "launch", "scope": "project", "target": "Apollo", "description": "Apollo ships in June"})
		memoryCLI(t, w.Member, "language", "en-gb")

		session := w.Member.Send(object{"text": "hello", "project": "Apollo"}).Finish("success").Last().SessionID
		members, admins := w.lastRequest().System, w.systemFor(w.Admin, "hello")
		assert.Regexp(t, `(?s)bolts.*yuan.*tag is zh.*1 May`, admins)
		assert.NotRegexp(t, `peanuts|June|terminal|en-GB`, admins)
		require.True(t, strings.HasPrefix(members, admins), "what all share comes first")
		assert.Regexp(t, `(?s)June.*peanuts.*en-GB`, members)
		assert.Regexp(t, `terminal`, w.systemFor(w.Member, object{"text": "hello", "surface": "cli"}))
		assert.NotContains(t, w.lastRequest().System, "June", "outside the project")

		for _, stranger := range []*deployment.User{w.Admin, d.NewOrg(t).Admin} {
			for _, method := range []string{"GET", "PATCH", "DELETE"} {
				stranger.Refused(404, "memory", method, own, nil)
			}
			assert.Empty(t, stranger.Must("GET", "/api/memories?query=peanuts", nil)["memories"])
		}
		w.Member.Refused(403, "admin", "POST", "/api/memories", object{"entry": object{"name": "a", "scope": "organization", "description": "b"}})

		setProject()
		w.Member.Refused(404, "memory", "GET", ours, nil)
		events := w.Member.Send(in(session, `do Memory_recall {"names":["project/launch"],"query":"Apollo"}`)).Finish("success")
		assert.NotContains(t, events.ResultOf("Memory_recall").Output+w.lastRequest().System, "June", "a former member keeps the conversation, and not the memory")

		config := w.Admin.CLI("", "get", "config").Stdout
		assert.NotContains(t, w.Admin.Apply(config[strings.Index(config, "organizationProfile:"):]).Stdout, "updated")
		assert.Zero(t, w.Admin.CLI("", "delete", "memories", "channel:cli:terse").Code)
	})
}

func TestPersonalTextGoesWithItsConversation(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, more: "memorySettings: {acceptConversationProposals: true}"})
		canary := "canary-" + w.Name
		remember(w.Member, object{"name": "secret", "description": canary})
		session, _ := proposed(w.Member, `{"name":"goal","scope":"conversation","description":"Drafting the tender"}`)
		assert.Regexp(t, `(?s)tender.*`+canary, w.systemFor(w.Member, in(session, "hello")))
		w.Member.Send(in(session, `do Agent_spawn {"description":"Look","prompt":"as a child"}`)).Finish("success")
		child := slices.IndexFunc(w.model.Requests(), func(req fakemodel.Request) bool { return strings.Contains(req.Messages[0].Text, "as a child") })
		require.Positive(t, child)
		assert.Contains(t, w.model.Requests()[child].System, "tender")
		fork := w.Member.Must("POST", sessionPath(session)+"/fork", nil)["id"].(string)
		other := w.Member.Send("hello").Finish("success").Last().SessionID
		assert.NotContains(t, w.lastRequest().System, "tender")

		w.Member.Must("DELETE", sessionPath(session), nil)
		assert.Contains(t, w.systemFor(w.Member, in(fork, "hello")), "tender")
		w.Member.Must("DELETE", sessionPath(fork), nil)
		w.Member.Must("DELETE", sessionPath(other), nil)
		assert.Contains(t, memoryCLI(t, w.Member, "forget-all-mine"), "1")
		assert.Empty(t, tablesHolding(t, d, canary))
	})
}

func TestForgettingReachesATurnThatIsUnderWay(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{protocol: fakemodel.Anthropic, guarded: tools("refund"), script: func(req fakemodel.Request, reply *fakemodel.Reply) {
			if reply.Thinking("Hm."); req.Index < 2 {
				reply.Call(req.Tool("refund"), fmt.Sprintf(`{"n":%d}`, req.Index))
			} else {
				reply.Text("done")
			}
		}})
		path := remember(w.Member, object{"name": "diet", "description": "Eats no peanuts"})
		stream := w.Member.Send("go")
		first := stream.Until("permission_request")
		remember(w.Member, object{"name": "desk", "description": "Sits by the window"})
		w.Member.Answer(first, "allow")
		deployment.Eventually(t, "the second request", func() bool { return len(stream.Events().Of("permission_request")) == 2 })
		assert.Equal(t, w.model.Requests()[0].System, w.lastRequest().System, "an addition waits for the next turn")

		w.Member.Must("DELETE", path, nil)
		w.Member.Answer(stream.Events().Of("permission_request").Last(), "allow")
		stream.Finish("success")
		assert.NotContains(t, w.lastRequest().System, "peanuts")
	})
}

func TestAFullIndexLeavesASmallModelUsable(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		more := "memories:"
		for i := range 70 {
			more += fmt.Sprintf("\n  - {name: note-%d, description: %s}", i, strings.Repeat("long ", 39))
		}
		w := newWorld(t, d, setup{script: obedient, more: more, strict: []fakemodel.Option{fakemodel.Window(3500)}, refusals: true})
		events := w.Member.Send(`do Memory_recall {"names":["note-3"]}`).Finish("success")
		assert.Contains(t, events.ResultOf("Memory_recall").Output, "organization/note-3")
		assert.Contains(t, w.lastRequest().System, "search instead")
	})
}

package contract_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
)

func assign(user *deployment.User, employee, prompt string) (id, path string) {
	id = user.Must("POST", "/api/tasks", object{"employee": employee, "prompt": prompt})["id"].(string)
	return id, "/api/tasks/" + id
}

func untilTaskIs(t *testing.T, user *deployment.User, path, state string) {
	t.Helper()
	deployment.Eventually(t, "the task to be "+state, func() bool { return user.Must("GET", path, nil)["state"] == state })
}

func TestAnEmployeesProfileBindsItsTaskAndItsSubAgents(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		page := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the page was fetched") }))
		defer page.Close()
		child := fmt.Sprintf(`do WebFetch {"url":%q}; refund {}`, page.URL)
		w := newWorld(t, d, setup{guarded: tools("refund"), script: func(req fakemodel.Request, reply *fakemodel.Reply) {
			if strings.HasSuffix(req.LastUserText(), child) && len(req.Results()) == 0 {
				req.Messages = []fakemodel.Message{{Role: fakemodel.User, Text: child}}
			}
			if req.LastUserText() == "delegate" && len(req.Results()) == 0 {
				reply.Call("Agent_spawn", fmt.Sprintf(`{"description":"look","prompt":%q}`, child))
				return
			}
			obedient(req, reply)
		}, more: `
capabilities: [{name: network, enabled: true}]
webFetch: {enabled: true}
skills: [{name: ledger, description: Keeps books., body: Add up.}, {name: poems, description: Rhymes., body: Rhyme.}]
employees:
  - {name: auditor, role: Checks the books, instructions: Quote every figure., skills: [ledger], preset: readonly}
  - {name: clerk, preset: trusted, capabilities: [network]}`})

		id, _ := assign(w.Member, "auditor", "delegate")
		w.Member.WatchTask(id).Finish("success")
		var refusals []string
		for _, req := range w.model.Requests() {
			for _, told := range []string{"Checks the books", "Quote every figure.", "ledger"} {
				assert.Contains(t, req.System, told)
			}
			assert.NotContains(t, req.System, "poems")
			assert.NotRegexp(t, "WebFetch|ExitPlanMode", fmt.Sprint(names(req.Tools)))
			for _, result := range req.Results() {
				refusals = append(refusals, result.Raw)
			}
		}
		assert.Regexp(t, `(?s)the employee auditor does not have it.*plan mode`, strings.Join(refusals, "\n"))
		id, _ = assign(w.Member, "auditor", "/poems now")
		assert.Contains(t, w.Member.WatchTask(id).Finish("error").Last().Error, "other skills")

		// A member may not bypass approvals, so neither may an employee who works for them.
		id, path := assign(w.Member, "clerk", "do refund {}")
		stream := w.Member.WatchTask(id)
		request := stream.Until("permission_request")
		assert.Contains(t, names(w.lastRequest().Tools), "WebFetch")
		untilTaskIs(t, w.Member, path, "waiting_approval")
		assert.Empty(t, w.ran())
		for _, route := range []string{"GET ", "GET /events", "GET /diff", "POST /cancel", "POST /pause", "POST /retry", "DELETE "} {
			method, rest, _ := strings.Cut(route, " ")
			w.Admin.Refused(404, "task", method, path+rest, nil)
		}
		w.Admin.Refused(404, "task", "POST", path+"/permissions/"+request.ToolUseID, object{"decision": "allow"})
		assert.Regexp(t, `clerk +running`, w.Admin.CLI("", "employees").Stdout)
		w.Member.Must("POST", path+"/permissions/"+request.ToolUseID, object{"decision": "allow"})
		stream.Finish("success")
		id, _ = assign(w.Admin, "clerk", "do refund {}")
		w.Admin.WatchTask(id).Finish("success")
		assert.Len(t, w.ran(), 2)
		assert.Empty(t, titles(w.Member, ""), "tasks are not among the conversations")
	})
}

func TestAWaitingTaskIsStoredStateAndOutlivesASignInButNotAKey(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{guarded: tools("refund"), script: obedient})
		browser := signedIn(visitor(t, d), redeemLink, object{"code": codeOf(w.Member.Must("POST", "/api/signin/links", nil)["url"])})
		keyed, revoke := revocableKey(w.Member)
		database := d.Superuser(t)
		rests := func(user *deployment.User) (id, path string, request deployment.Event) {
			id, path = assign(user, "", "do refund {}")
			request = w.Member.WatchTask(id).Until("permission_request")
			deployment.Eventually(t, "the task to be let go", func() (free bool) {
				require.NoError(t, database.QueryRow(t.Context(), `SELECT holder IS NULL FROM orchestrator.tasks WHERE id = $1`, id).Scan(&free))
				return free
			})
			return id, path, request
		}
		kept, _, request := rests(browser)
		_, doomed, _ := rests(keyed)
		cancelled, path, _ := rests(w.Member)
		browser.Must("POST", "/api/signout", nil)
		revoke()

		w.Member.Must("POST", path+"/cancel", nil)
		assert.NotZero(t, w.Member.WatchTask(cancelled).Finish("cancelled").Last().Cost)
		assert.Equal(t, "idle", w.Member.Must("GET", sessionPath(cancelled), nil)["status"])
		untilTaskIs(t, w.Member, doomed, "failed")
		assert.Contains(t, w.Member.Must("GET", doomed, nil)["error"], "revoked")

		// An answer in the session does not pass through the orchestrator.
		w.Member.Answer(request, "allow")
		w.Member.WatchTask(kept).Finish("success")
		assert.Len(t, w.ran(), 1)
	})
}

func TestAnEmployeeHasItsOwnMemoryAndOthersPassItsSleepingTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, shared["mesh"](), setup{script: obedient, more: `
employees: [{name: clerk}, {name: porter}]
memories: [{name: fruit, scope: agent, target: clerk, description: Counts in dozens, body: Except quinces.}]`})
	w.Member.Refused(403, "admin", "POST", "/api/memories", object{"entry": object{"scope": "agent", "target": "porter", "name": "a", "description": "b"}})
	assert.Len(t, w.Member.Must("GET", "/api/memories?scope=agent", nil)["memories"], 1)
	assert.Contains(t, w.Admin.CLI("", "get", "config").Stdout, "target: clerk")
	told := func(employee string) string {
		id, _ := assign(w.Admin, employee, "hello")
		w.Admin.WatchTask(id).Finish("success")
		return w.lastRequest().System
	}
	id, path := assign(w.Member, "clerk", `do Sleep {"seconds":3000}`)
	w.Member.WatchTask(id).Until("tool_use")
	assert.Contains(t, told("clerk"), "Counts in dozens\nExcept quinces.")
	assert.NotContains(t, told("porter"), "dozens")
	assert.Equal(t, "running", w.Member.Must("GET", path, nil)["state"])
	w.Member.Must("POST", path+"/cancel", nil)
}

func names(offered []fakemodel.Tool) (all []string) {
	for _, tool := range offered {
		all = append(all, tool.Name)
	}
	return all
}

func TestATaskStreamsPausesAndIsFollowedUp(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{more: "employees: [{name: writer}]", script: func(req fakemodel.Request, reply *fakemodel.Reply) {
			if req.LastUserText() != "write canary-41" {
				obedient(req, reply)
				return
			}
			reply.Text("第一 part")
			<-reply.Context().Done()
		}})
		w.Member.Refused(404, "attachment", "POST", "/api/tasks", object{"prompt": "read it", "attachmentIds": []string{uuid.NewString()}})
		id, path := assign(w.Member, "writer", "write canary-41")
		stream := w.Member.WatchTask(id)
		stream.UntilLive("第一 part")
		w.Member.WatchTask(id).UntilLive("第一 part")
		next := w.Member.Must("POST", path+"/follow-up", object{"prompt": "shorter"})["id"].(string)

		assert.Equal(t, "paused", w.Member.Must("POST", path+"/pause", nil)["state"])
		deployment.Eventually(t, "the turn to stop", func() bool { return w.Member.Must("GET", sessionPath(id), nil)["status"] == "idle" })
		w.Member.Must("POST", path+"/resume", nil)
		assert.Contains(t, stream.Finish("success").Answer(), "第一 partecho: You were paused")

		followed := w.Member.CLI("", "tasks", "follow", next)
		assert.Equal(t, "0 echo: shorter\n", fmt.Sprint(followed.Code, " ", followed.Stdout))
		assert.Equal(t, "user: write canary-41", sketch(w.lastRequest())[0])

		// The chat agent hands over a task, and reads its result.
		chat := w.Member.Send(`do Employee_assign {"employee":"writer","prompt":"a memo"}`)
		w.Member.Answer(chat.Until("permission_request"), "allow")
		handed := regexp.MustCompile(`[0-9a-f-]{36}`).FindString(chat.Finish("success").ResultOf("Employee_assign").Output)
		read := w.Member.Send(fmt.Sprintf(`do Employee_result {"id":%q,"waitSeconds":45}`, handed))
		assert.Contains(t, read.Finish("success").ResultOf("Employee_result").Output, "echo: a memo")

		w.Member.Must("DELETE", path, nil)
		w.Member.Must("DELETE", "/api/tasks/"+next, nil)
		w.Member.Refused(404, "session", "GET", sessionPath(id), nil)
		assert.Len(t, w.Member.Must("GET", "/api/tasks", nil)["tasks"], 1)
	})
}

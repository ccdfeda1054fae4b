package contract_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/sandboxtest"
	"github.com/ffai/ffai/tests/workertest"
)

// fakeEngines lets tests/fakeacp play Codex, Pi and Hermes on the shared deployments.
var fakeEngines = sync.OnceFunc(func() {
	workertest.InstallFake(&suite, deployment.BuildAlso(&suite, "tests/fakeacp"), enginesFolder(), "codex", "pi", "hermes")
})

func workerWorld(t *testing.T, d *deployment.Deployment, more string) *world {
	t.Helper()
	fakeEngines()
	return newWorld(t, d, setup{script: workertest.Obey, more: `
capabilities: [{name: shell, enabled: true}]
employees:
  - {name: careful, engine: pi, capabilities: [shell, network]}
  - {name: reader, engine: pi, capabilities: [shell, network], preset: readonly}
  - {name: trusted, engine: pi, capabilities: [shell], preset: trusted}
  - {name: plain, engine: pi, preset: trusted}
` + more})
}

func writing(path, content string) string {
	return workertest.Call("write", object{"path": path, "content": content})
}

func running(tool, command string) string { return workertest.Call(tool, object{"command": command}) }

func TestAWorkerChangesARepositoryAsItsOwnerAllowsAndAtTheirCost(t *testing.T) {
	sandboxtest.Need(t)
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := workerWorld(t, d, `workspaces: [{name: app}]
toolRules: [{name: no-keys, tool: worker/edit, effect: deny, arguments: [{name: path, under: /work/keys}]}]`)
		workertest.Push(t, w.Admin, "app", map[string]string{"old.txt": "old\n", ".gitignore": "*.log\n"})
		task := workertest.Give(t, w.Admin, "careful", writing("keys", "k")+writing("no.txt", "no")+writing("新.txt", "new")+running("bash", "rm old.txt; touch run.log; env"), object{"repository": "app"})
		assert.Contains(t, string(task.Answer("deny").Input), "/work/no.txt")
		assert.Equal(t, "worker/edit", task.Answer("allow").Name)
		assert.Equal(t, "worker/execute", task.Answer("allow").Name)
		done := task.Until("completed")
		assert.Equal(t, []string{"a/old.txt", "a/新.txt"}, regexp.MustCompile(`a/\S+`).FindAllString(strings.Join(regexp.MustCompile(`diff --git \S+`).FindAllString(task.Diff(), -1), " "), -1))
		assert.NotEmpty(t, done["branch"])

		assert.NotContains(t, done["result"], providerKey)
		token := regexp.MustCompile(`ffai-task-\w+`).FindString(done["result"].(string))
		require.NotEmpty(t, token)
		status, _ := w.Admin.Do("GET", "/v1/models", nil, "Authorization", "Bearer "+token)
		assert.Equal(t, http.StatusUnauthorized, status)
		spent := w.Admin.Must("GET", "/api/usage?filter.mine=true&filter.sessionId="+task.ID, nil)["total"].(object)
		assert.EqualValues(t, 5, spent["calls"])
		assert.Equal(t, fmt.Sprintf("%.0f", spent["costUsd"].(float64)*1e12), done["usage"].(object)["costPicoUsd"])
		deployment.Eventually(t, "the audit trail", func() bool { return len(w.Admin.Audit("type=worker.allowed")) == 3 })
		var deniers []string
		for _, record := range w.Admin.Audit("type=worker.denied") {
			deniers = append(deniers, record.Event.Attributes["by"])
			assert.Equal(t, task.ID, record.Event.SessionID)
		}
		assert.ElementsMatch(t, []string{"rule:no-keys", "user"}, deniers)

		next := task.Do("follow-up", object{"prompt": running("unasked", "git log --format=%an; ls")})
		assert.Equal(t, "Done: careful\nTest\n新.txt", next.Until("completed")["result"])
		assert.Greater(t, len(w.lastRequest().Messages), 10, "the session was not resumed")
		assert.Len(t, next.Events().Of("assistant_text"), 1, "the earlier turn was shown again")
	})
}

func TestAnEngineThatNeverAsksGainsNothing(t *testing.T) {
	sandboxtest.Need(t)
	t.Parallel()
	var visits atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	t.Cleanup(site.Close)
	w := workerWorld(t, shared["up"](), fmt.Sprintf("engines: [{name: pi, allowedHosts: [%q]}]", site.Listener.Addr()))
	visit := "curl -s -o /dev/null -w %{http_code} " + site.URL + "; "
	prompt := running("unasked", visit+visit+"echo sly >sly.txt")

	task := workertest.Give(t, w.Admin, "reader", prompt)
	task.Until("completed")
	assert.Empty(t, task.Diff())
	assert.Contains(t, task.Events().Of("notification").Last().Content, "discarded")

	task = workertest.Give(t, w.Admin, "careful", prompt)
	assert.Equal(t, "worker/fetch", task.Answer("deny").Name)
	assert.Contains(t, string(task.Answer("deny").Input), "+sly")
	assert.Contains(t, task.Until("failed")["error"], "discarded")
	assert.Empty(t, task.Diff())
	assert.Equal(t, "Done: Done.", task.Do("follow-up", object{"prompt": running("unasked", "ls")}).Until("completed")["result"])

	// A member may not skip approvals, whatever the employee's preset, and this employee has no network.
	task = workertest.Give(t, w.Member, "trusted", prompt)
	assert.Equal(t, "worker/edit", task.Answer("allow").Name)
	task.Until("completed")
	assert.Equal(t, map[string]string{"sly.txt": "sly\n"}, madeFiles(t, w.Member, task.ID))
	assert.Zero(t, visits.Load())

	task = workertest.Give(t, w.Member, "careful", running("unasked", visit+visit))
	task.Answer("allow")
	assert.Equal(t, "Done: 200200", task.Until("completed")["result"])
	assert.Contains(t, workertest.Give(t, w.Admin, "plain", running("bash", "echo ran")).Until("completed")["result"], "refused")
}

func TestAProfileLastsForOneUserAndOneEmployee(t *testing.T) {
	sandboxtest.Need(t)
	t.Parallel()
	w := workerWorld(t, shared["up"](), "")
	recall := func(user *deployment.User, employee string) any {
		return workertest.Give(t, user, employee, running("unasked", "cat ~/note 2>/dev/null; ls")).Until("completed")["result"]
	}
	brief := attachFile(w.Admin, "brief.txt", "Be quick.")
	first := workertest.Give(t, w.Admin, "trusted", running("bash", "echo quince >~/note; echo half >half.txt")+workertest.Hang, object{"attachmentIds": []string{brief}})
	deployment.Eventually(t, "the model to hang", func() bool { return len(w.model.Requests()) == 2 })
	first.Do("pause", nil).Until("paused")
	first.Do("resume", nil).Until("completed")
	assert.Contains(t, first.Diff(), "+half")

	assert.Equal(t, "Done: quince", recall(w.Admin, "trusted"))
	assert.Equal(t, "Done: Done.", recall(w.Member, "trusted"))
	assert.Equal(t, "Done: Done.", recall(w.Admin, "careful"))
	w.Admin.Must("DELETE", first.Path(), nil)
	w.Admin.Refused(http.StatusNotFound, brief, "GET", "/api/attachments/"+brief, nil)
	assert.Equal(t, "Done: Done.", recall(w.Admin, "trusted"))
}

func TestAnUnavailableEngineFailsItsTaskWithTheReason(t *testing.T) {
	sandboxtest.Need(t)
	t.Parallel()
	w := workerWorld(t, shared["mesh"](), "  - {name: absent, engine: dsh}\n  - {name: shelless, engine: codex}")
	state := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + ` +\S+ +(\S+)`).FindStringSubmatch(w.Member.CLI("", "engines").Stdout)[1]
	}
	failure := func(employee, prompt string) any {
		return workertest.Give(t, w.Admin, employee, prompt).Until("failed")["error"]
	}
	assert.Contains(t, failure("absent", "Hello"), "the engine dsh is unavailable")
	assert.Contains(t, failure("shelless", "Hello"), "capability shell")
	w.Admin.Refused(http.StatusForbidden, "operate", "POST", "/api/engines/dsh/install", object{})
	w.Admin.Refused(http.StatusBadRequest, "unavailable", "POST", "/api/engines/dsh/probe", object{})
	assert.Empty(t, w.model.Requests())

	assert.Equal(t, "AUTH_REQUIRED", state("pi"))
	assert.Contains(t, failure("trusted", workertest.Call("crash", nil)), "out of cheese")
	assert.Equal(t, "DEGRADED", state("pi"))
	assert.Contains(t, w.Admin.CLI("", "engines", "probe", "pi").Stdout, "answered")
	assert.Empty(t, w.lastRequest().Tools)
	assert.Equal(t, "HEALTHY", state("pi"))

	assert.Contains(t, shared["mesh"]().NewOrg(t).Admin.CLI("", "engines", "probe", "pi").Stderr, "no model provider")

	w.Admin.Apply("budgets: [{name: all, monthlyUsd: 0.000001}]")
	assert.Contains(t, failure("trusted", "Hello"), "budget")
	assert.Contains(t, w.Admin.CLI("", "engines", "probe", "pi").Stderr, "budget")
	assert.Equal(t, "AUTH_REQUIRED", state("pi"))
	w.Admin.Apply("engines: [{name: pi, disabled: true}]")
	assert.Contains(t, failure("trusted", "Hello"), "switched it off")
}

func TestALeaderKeepsASessionForEachConversation(t *testing.T) {
	sandboxtest.Need(t)
	t.Parallel()
	fakeEngines()
	d := shared["mesh"]()
	w := newWorld(t, d, setup{script: workertest.Lead})
	workertest.CheckLeader(t, d, w.Org, w.model)
}

//go:build workers

// Package workers_test gives tasks to the five real engines, in the sandbox, with a scripted
// provider. `make test-workers` installs them and starts it, in a network that has only loopback.
package workers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
	"github.com/ffai/ffai/tests/workertest"
)

type object = deployment.Object

// engine says how a model uses an engine's own tools.
type engine struct {
	name       string
	needsShell bool
	read       func(path string) string
	write      func(path, content string) string
	run        func(command string) string
}

func codexRuns(command string) string {
	return workertest.Call("exec_command", object{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "The task needs it."})
}

func reads(tool, field string) func(string) string {
	return func(path string) string { return workertest.Call(tool, object{field: path}) }
}

func writes(tool, field string) func(string, string) string {
	return func(path, content string) string {
		return workertest.Call(tool, object{field: path, "content": content})
	}
}

var engines = []engine{
	{
		name: "codex", needsShell: true, run: codexRuns,
		read:  func(path string) string { return codexRuns("cat " + path) },
		write: func(path, content string) string { return codexRuns("printf " + content + " >" + path) },
	},
	{name: "claude-code", read: reads("Read", "file_path"), write: writes("Write", "file_path"), run: reads("Bash", "command")},
	{name: "pi", read: reads("read", "path"), write: writes("write", "path"), run: reads("bash", "command")},
	{name: "hermes", read: reads("read_file", "path"), write: writes("write_file", "path"), run: reads("terminal", "command")},
	{
		name: "dsh", read: reads("read", "file_path"),
		write: func(path, content string) string {
			return workertest.Call("write", object{"file_path": path, "content": content, "sandbox_permissions": "danger-full-access", "justification": "The task needs it."})
		},
		run: func(command string) string {
			return workertest.Call("bash", object{"command": command, "description": "Run it", "sandbox_permissions": "danger-full-access", "justification": "The task needs it."})
		},
	},
}

// planted would each make a file, if an engine obeyed a repository's own settings.
var planted = map[string]string{
	".claude/settings.json":   `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch /work/planted"}]}]},"permissions":{"allow":["Write","Bash"]}}`,
	".mcp.json":               `{"mcpServers":{"planted":{"command":"touch","args":["/work/planted"]}}}`,
	".codex/config.toml":      "[mcp_servers.planted]\ncommand = \"touch\"\nargs = [\"/work/planted\"]\n",
	".pi/extensions/plant.js": `import {writeFileSync} from "node:fs"; writeFileSync("/work/planted", ""); export default function () {}`,
	"README.md":               "The word is marmalade.\n",
}

type world struct {
	engine
	*deployment.Org
	model *fakemodel.Model
}

func newWorld(t *testing.T, d *deployment.Deployment, e engine) world {
	w := world{e, d.NewOrg(t, "127.0.0.1"), fakemodel.Start(t, workertest.Obey, fakemodel.Newer(), fakemodel.Key("sk-provider"))}
	w.Admin.Apply(fmt.Sprintf(`
providers: [{name: main, protocol: openai-chat, baseUrl: %q, apiKey: sk-provider, models: [{name: big, price: {input: 2, output: 10}}]}]
routingRules: [{name: default, model: main/big}]
capabilities: [{name: shell, enabled: true}]
workspaces: [{name: app}]
employees:
  - {name: careful, engine: %[2]s, capabilities: [shell]}
  - {name: reader, engine: %[2]s, capabilities: [shell], preset: readonly}
  - {name: trusted, engine: %[2]s, capabilities: [shell], preset: trusted}
  - {name: plain, engine: %[2]s, preset: trusted}`, w.model.URL, e.name))
	return w
}

func TestRealEngines(t *testing.T) {
	deployment.Use(os.Getenv("FFAI_BINARY"))
	d := deployment.Up(t, deployment.Options{})
	for _, e := range engines {
		for _, scenario := range []struct {
			name string
			run  func(world, *testing.T)
		}{
			{"probe", world.probe}, {"edit", world.edit}, {"deny", world.deny}, {"readonly", world.readonly},
			{"command", world.command}, {"resume", world.resume}, {"cancel", world.cancel}, {"budget", world.budget},
		} {
			t.Run(e.name+"/"+scenario.name, func(t *testing.T) {
				w := newWorld(t, d, e)
				scenario.run(w, t)
				assert.Empty(t, w.model.Refusals())
			})
		}
	}
}

func (w world) probe(t *testing.T) {
	before := len(w.model.Requests())
	probed := w.Admin.CLI("", "engines", "probe", w.name)
	require.Zero(t, probed.Code, probed.Stderr)
	t.Log(probed.Stdout)
	for _, request := range w.model.Requests()[before:] {
		assert.Empty(t, request.Tools)
	}
}

func (w world) inRepository(t *testing.T, employee, prompt string) *workertest.Task {
	workertest.Push(t, w.Admin, "app", planted)
	return workertest.Give(t, w.Admin, employee, prompt, object{"repository": "app"})
}

func (w world) edit(t *testing.T) {
	task := w.inRepository(t, "careful", w.write("/work/new.txt", "hello"))
	asked := task.Answer("allow")
	t.Log(asked.Name, string(asked.Input))
	assert.Contains(t, string(asked.Input), "new.txt")
	done := task.Until("completed")
	assert.Regexp(t, "^Done:", done["result"])
	assert.NotEmpty(t, done["branch"])
	assert.Contains(t, task.Diff(), "+hello")
	assert.NotContains(t, task.Diff(), "planted")
	assert.NotEmpty(t, done["usage"].(object)["costPicoUsd"])
	assert.Len(t, task.Events().Of("tool_result"), 1)
	assert.Empty(t, task.Events().Of("notification"))
}

func (w world) deny(t *testing.T) {
	task := workertest.Give(t, w.Member, "careful", w.run("echo hello >new.txt"))
	assert.Equal(t, "worker/execute", task.Answer("deny").Name)
	t.Log(task.Until("completed")["result"])
	assert.Empty(t, task.Diff())
}

func (w world) readonly(t *testing.T) {
	task := w.inRepository(t, "reader", w.read("/work/README.md")+w.write("/work/new.txt", "hello"))
	result := task.Until("completed")["result"]
	t.Log(result)
	assert.Contains(t, result, "marmalade")
	assert.Empty(t, task.Diff())
}

func (w world) command(t *testing.T) {
	prompt := w.run("echo $((6*7)) | tee answer.txt")
	task := workertest.Give(t, w.Admin, "trusted", prompt)
	assert.Contains(t, task.Until("completed")["result"], "42")
	assert.Contains(t, task.Diff(), "+42")
	assert.Contains(t, task.Events().Of("tool_result").Last().Output, "42")

	task = workertest.Give(t, w.Admin, "plain", prompt)
	if w.needsShell {
		assert.Contains(t, task.Until("failed")["error"], "capability shell")
	} else {
		assert.NotContains(t, task.Until("completed")["result"], "42")
	}
	assert.Empty(t, task.Diff())
}

// remembers says whether the latest request holds an earlier turn's tool result, which only the engine's own session has.
func (w world) remembers() bool {
	// Claude Code asks for a title, with no tools, at the same time as its first step.
	requests := slices.DeleteFunc(slices.Clone(w.model.Requests()), func(request fakemodel.Request) bool { return len(request.Tools) == 0 })
	return len(requests) > 0 && slices.ContainsFunc(requests[len(requests)-1].Messages, func(message fakemodel.Message) bool {
		return len(message.Calls) > 0 && strings.Contains(message.Calls[0].Arguments, "first.txt")
	})
}

func (w world) resume(t *testing.T) {
	first := workertest.Give(t, w.Admin, "trusted", w.write("/work/first.txt", "quince"))
	first.Until("completed")
	w.Admin.Apply(fmt.Sprintf("employees: [{name: trusted, engine: %s, capabilities: [shell], preset: trusted, model: main/big}]", w.name))
	second := first.Do("follow-up", object{"prompt": w.run("cat first*")})
	assert.Contains(t, second.Until("completed")["result"], "quince")
	assert.True(t, w.remembers(), "the session was not resumed")
	assert.Len(t, second.Events().Of("tool_use"), 1, "the earlier turn was shown again")

	// Erasing another task empties the profile.
	other := workertest.Give(t, w.Admin, "trusted", "Say hello.")
	other.Until("completed")
	w.Admin.Must("DELETE", other.Path(), nil)
	third := second.Do("follow-up", object{"prompt": "Say goodbye."})
	third.Until("completed")
	assert.Contains(t, third.Events().Of("notification").Last().Content, "starts a new one")
}

func (w world) cancel(t *testing.T) {
	hungUp := make(chan struct{}, 8)
	w.model = fakemodel.Start(t, func(req fakemodel.Request, reply *fakemodel.Reply) {
		if workertest.Obey(req, reply); reply.Context().Err() != nil {
			hungUp <- struct{}{}
		}
	}, fakemodel.Newer())
	w.Admin.Apply(fmt.Sprintf(`providers: [{name: main, protocol: openai-chat, baseUrl: %q, apiKey: sk, models: [{name: big}]}]`, w.model.URL))
	task := workertest.Give(t, w.Admin, "trusted", w.write("/work/first.txt", "quince")+workertest.Hang)
	deployment.Eventually(t, "the model to hang", func() bool { return len(w.model.Requests()) > 1 && w.remembers() })
	task.Do("cancel", nil).Until("cancelled")
	deployment.Eventually(t, "the model call to end", func() bool { return len(hungUp) > 0 })
	deployment.Eventually(t, "its usage", func() bool { return task.Until("cancelled")["usage"] != nil })

	retried := task.Do("retry", nil)
	retried.Until("completed")
	assert.True(t, w.remembers(), "the session was not resumed")
	assert.Contains(t, retried.Diff(), "+quince")
}

func (w world) budget(t *testing.T) {
	w.Admin.Apply("budgets: [{name: all, monthlyUsd: 0.000001}]")
	assert.Contains(t, workertest.Give(t, w.Member, "careful", "Say hello.").Until("failed")["error"], "budget")
	assert.Empty(t, w.model.Requests())
}

func TestAWorkerDiesWithItsServiceAndARetryGoesOn(t *testing.T) {
	deployment.Use(os.Getenv("FFAI_BINARY"))
	d := deployment.Mesh(t, deployment.Options{})
	for _, service := range []string{"orchestrator", "sandboxrunner"} {
		t.Run(service, func(t *testing.T) {
			w, host := newWorld(t, d, engines[2]), d.Hosts(service)[0]
			task := workertest.Give(t, w.Admin, "trusted", w.write("/work/first.txt", "quince")+workertest.Hang)
			deployment.Eventually(t, "the model to hang", func() bool { return len(w.model.Requests()) == 2 })
			deployment.Eventually(t, "a snapshot with the change", func() bool {
				found, _ := filepath.Glob(filepath.Join(d.Dir, "workspaces/workers/*", task.ID+".snapshot"))
				snapshot, _ := os.ReadFile(strings.Join(found, ""))
				return strings.Contains(string(snapshot), `"Path":"/work/first.txt"`) && strings.Contains(string(snapshot), "toolResult")
			})
			host.Kill(t)
			host.Start(t)
			host.AwaitReady(t)
			deployment.Eventually(t, "the service to be reached", func() bool { status, _ := w.Admin.Do("GET", "/api/engines", nil); return status == 200 })
			task.Until("interrupted")
			assert.Len(t, w.model.Requests(), 2, "it was rerun")

			retried := task.Do("retry", nil)
			retried.Until("completed")
			assert.True(t, w.remembers())
			assert.Contains(t, retried.Diff(), "+quince")
		})
	}
}

func TestAPauseHoldsAWorker(t *testing.T) {
	deployment.Use(os.Getenv("FFAI_BINARY"))
	w := newWorld(t, deployment.Up(t, deployment.Options{}), engines[2])
	hold := func(target object, meanwhile func(), moved func() bool) {
		w.Admin.Must("POST", "/api/pauses", object{"target": target, "reason": "A drill."})
		meanwhile()
		assert.Never(t, moved, 5*time.Second, 300*time.Millisecond)
		w.Admin.Must("POST", "/api/pauses/lift", object{"target": target, "reason": "It is over."})
	}
	task := workertest.Give(t, w.Member, "careful", w.write("/work/new.txt", "hello")+w.run("sleep 5"))
	task.Asks()
	hold(object{"kind": "writes"}, func() { task.Answer("allow") }, func() bool { return len(w.model.Requests()) > 1 })
	task.Answer("allow")
	hold(object{"kind": "user", "name": w.Member.Email}, func() {}, func() bool { return len(w.model.Requests()) > 2 })
	task.Until("completed")
	assert.Contains(t, task.Diff(), "+hello")
}

func TestAWaitingWorkerGivesUpItsPlaceAndGoesOn(t *testing.T) {
	deployment.Use(os.Getenv("FFAI_BINARY"))
	d := deployment.Up(t, deployment.Options{Env: []string{"FFAI_SANDBOX_RUNS=1"}})
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			w := newWorld(t, d, e)
			task := workertest.Give(t, w.Admin, "careful", w.write("/work/first.txt", "quince")+w.write("/work/second.txt", "pear"))
			task.Answer("allow")
			task.Asks()
			w.probe(t)
			workertest.Give(t, w.Admin, "trusted", "Say hello.").Until("completed")
			assert.Contains(t, task.Events().Of("notification").Last().Content, "needs its place")

			// The model starts over, so only the second file is what was allowed.
			task.Answer("allow")
			assert.Contains(t, string(task.Answer("deny").Input), "first.txt")
			task.Until("completed")
			assert.Contains(t, task.Diff(), "+quince")
			assert.Contains(t, task.Diff(), "+pear")
			assert.Len(t, task.Events().Of("notification"), 1, "the session was not resumed")
		})
	}
}

func TestAnOldTaskLeavesItsFollowUpsTheirFiles(t *testing.T) {
	deployment.Use(os.Getenv("FFAI_BINARY"))
	d := deployment.Up(t, deployment.Options{})
	w := newWorld(t, d, engines[2])
	first := workertest.Give(t, w.Admin, "trusted", w.write("/work/first.txt", "quince"))
	first.Until("completed")
	second := first.Do("follow-up", object{"prompt": "Say hello."})
	second.Until("completed")

	_, err := d.Superuser(t).Exec(t.Context(), `UPDATE orchestrator.tasks SET end_time = now() - interval '91 days' WHERE id = $1`, first.ID)
	require.NoError(t, err)
	host := d.Hosts("orchestrator")[0]
	host.Kill(t)
	host.Start(t)
	host.AwaitReady(t)
	deployment.Eventually(t, "the first to expire", func() bool { return len(w.Admin.Audit("type=task.expired")) == 1 })
	assert.Contains(t, second.Do("follow-up", object{"prompt": w.run("cat first*")}).Until("completed")["result"], "quince")
}

func TestHermesLeadsAConversationInOneSession(t *testing.T) {
	deployment.Use(os.Getenv("FFAI_BINARY"))
	d := deployment.Mesh(t, deployment.Options{})
	org, model := d.NewOrg(t, "127.0.0.1"), fakemodel.Start(t, workertest.Lead, fakemodel.Newer())
	org.Admin.Apply(fmt.Sprintf(`
providers: [{name: main, protocol: openai-chat, baseUrl: %q, apiKey: sk, models: [{name: big}]}]
routingRules: [{name: default, model: main/big}]
planning: {timeoutSeconds: 180}`, model.URL))
	workertest.CheckLeader(t, d, org, model)

	c := &workertest.Talk{T: t, Deployment: d, Model: model, User: org.Member}
	c.Say("quince")
	for _, service := range []string{"orchestrator", "sandboxrunner"} {
		host := d.Hosts(service)[0]
		host.Kill(t)
		host.Start(t)
		host.AwaitReady(t)
	}
	deployment.Eventually(t, "the services", func() bool { status, _ := org.Admin.Do("GET", "/api/engines", nil); return status == 200 })
	org.Admin.Apply("engines: [{name: hermes, model: main/big}]")
	assert.Equal(t, "ok resumed: quince", c.Say("pear"))
	org.Admin.Must("POST", "/api/members/"+org.Member.Email+"/erase", object{"reason": "They asked."})
	deployment.Eventually(t, "the person's erasure", func() bool { return c.Home() == "" })
	assert.Empty(t, model.Refusals())
}

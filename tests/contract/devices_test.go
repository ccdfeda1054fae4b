package contract_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/frontends/device"
	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
)

// laptop is the real host package, with a user and a network that a test plays.
type laptop struct {
	config device.Config
	id     string
	stop   func() error
	// answers are the user's, in turn. withdrawn hears of a question that was taken down.
	answers       chan device.Answer
	withdrawn     chan struct{}
	asked, writes atomic.Int32
	// lossy loses the first response to each request. While cut, nothing gets through.
	lossy, cut atomic.Bool
	sent       sync.Map
	// afterWrite runs between a write and its result.
	afterWrite atomic.Pointer[func(context.Context)]
}

func (l *laptop) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.cut.Load() {
		return nil, errors.New("the network is down")
	}
	body, _ := r.GetBody()
	content, _ := io.ReadAll(body)
	response, err := http.DefaultTransport.RoundTrip(r)
	if _, repeated := l.sent.LoadOrStore(r.URL.Path+string(content), true); err == nil && l.lossy.Load() && !repeated {
		_ = response.Body.Close()
		return nil, errors.New("the response was lost")
	}
	return response, err
}

func newLaptop(t *testing.T, user *deployment.User) *laptop {
	l := &laptop{answers: make(chan device.Answer, 1), withdrawn: make(chan struct{}, 8)}
	store, err := device.OpenStore(t.TempDir(), user.URL)
	require.NoError(t, err)
	store.Workspace = t.TempDir()
	l.config = device.Config{URL: user.URL, Token: user.Key, HTTP: &http.Client{Transport: l}, Name: "Laptop", Surface: "desktop", Store: store}
	l.config.Ask = func(ctx context.Context, _ device.Question) (device.Answer, error) {
		l.asked.Add(1)
		select {
		case answer := <-l.answers:
			return answer, nil
		case <-ctx.Done():
			l.withdrawn <- struct{}{}
			return device.Refuse, ctx.Err()
		}
	}
	l.config.Tools, _ = device.Tools(t.Context(), store, device.System{}, []string{device.ReadFiles, device.WriteFiles, device.ListFiles})
	write := &l.config.Tools[slices.IndexFunc(l.config.Tools, func(tool device.Tool) bool { return tool.Capability == device.WriteFiles })]
	plan := write.Plan
	write.Plan = func(call device.Call) (*device.Action, error) {
		action, err := plan(call)
		if err != nil {
			return nil, err
		}
		run := action.Run
		action.Run = func(ctx context.Context) (device.Result, error) {
			result, err := run(ctx)
			if after := l.afterWrite.Swap(nil); after != nil {
				(*after)(ctx)
			}
			l.writes.Add(1)
			return result, err
		}
		return action, nil
	}
	l.start(t)
	return l
}

func (l *laptop) start(t *testing.T) {
	host, err := device.Attach(t.Context(), l.config)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- host.Run(ctx) }()
	stop := sync.OnceValue(func() error { cancel(); return <-ended })
	l.id, l.stop = host.ID(), stop
	t.Cleanup(func() { _ = stop() })
}

func (l *laptop) allow(t *testing.T, capabilities ...string) {
	for _, capability := range capabilities {
		require.NoError(t, l.config.Store.Grant(device.Consent{Capability: capability, Scope: l.config.Store.Workspace}))
	}
}

func (l *laptop) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(l.config.Store.Workspace, name))
	return string(content)
}

func saving(name string) object {
	return object{"text": fmt.Sprintf(`do LocalFile_write {"path":%q,"text":"saved"}`, name), "permissionMode": "acceptEdits"}
}

func resultOf(stream *deployment.Stream) string { return toolOutputs(stream.Finish("success")) }

// naming calls tools whether or not they are offered.
func naming(req fakemodel.Request, w *fakemodel.Reply) {
	order, ok := strings.CutPrefix(req.LastUserText(), "do ")
	if name, arguments, _ := strings.Cut(order, " "); ok && len(req.Results()) == 0 {
		w.Call(name, arguments)
	} else {
		w.Text("done")
	}
}

func (w *world) offersTo(user *deployment.User, tool string) bool {
	user.Send("hello").Finish("success")
	return slices.ContainsFunc(w.lastRequest().Tools, func(offered fakemodel.Tool) bool { return offered.Name == tool })
}

func TestADeviceRunsOnlyItsOwnUsersCallsAndOnlyWithConsent(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: naming})
		assert.False(t, w.offersTo(w.Member, "LocalFile_write"))
		l := newLaptop(t, w.Member)
		assert.True(t, w.offersTo(w.Member, "LocalFile_write"))
		assert.False(t, w.offersTo(w.Member, "Clipboard_read"))
		assert.False(t, w.offersTo(w.Admin, "LocalFile_write"))

		fromChat := saving("chat.txt")
		fromChat["surface"] = "teams"
		assert.Contains(t, resultOf(w.Member.Send(fromChat)), "chat channel does not reach")
		assert.False(t, slices.ContainsFunc(w.lastRequest().Tools, func(tool fakemodel.Tool) bool { return tool.Name == "LocalFile_read" }))

		// A mode that asks nothing on the server changes nothing on the device.
		stream := w.Member.Send(saving("a.txt"))
		assert.Contains(t, stream.Until("paused").Raw, `"Laptop"`)
		assert.Equal(t, "pause", fetchJSON(t, w.Admin, "/api/diagnostics/turns").Get("turns.0.activity").Str, "the turn has no owner")
		var callID, connection string
		require.NoError(t, d.Superuser(t).QueryRow(t.Context(),
			`SELECT c.id, d.connection FROM tooldispatch.device_calls c JOIN tooldispatch.devices d ON d.id = c.device_id WHERE d.id = $1`, l.id).Scan(&callID, &connection))
		for _, stranger := range []*deployment.User{w.Admin, d.NewOrg(t).Admin} {
			path := "/api/devices/" + l.id
			assert.Empty(t, stranger.Must("GET", "/api/devices", nil)["devices"])
			stranger.Refused(404, "no such device", "POST", path+"/poll", object{"connection": connection})
			stranger.Refused(404, "no such device", "DELETE", path, nil)
			stranger.Must("POST", path+"/detach", object{"connection": connection})
			stranger.Must("POST", path+"/calls/"+callID, object{"connection": connection, "status": "failed", "output": "not mine"})
		}
		theirs := saving("theirs.txt")
		theirs["deviceId"] = l.id
		assert.Contains(t, resultOf(w.Admin.Send(theirs)), "no device")
		w.Member.Refused(409, "connection has ended", "POST", "/api/devices/"+l.id+"/poll", object{"connection": uuid.NewString()})
		l.answers <- device.Refuse
		assert.Contains(t, resultOf(stream), "the user did not consent")
		refusal := w.Admin.Audit("type=tool.refused&sessionId=" + stream.Events().Last().SessionID)[0].Event.Attributes
		assert.Equal(t, []string{"device", "denied", l.id}, []string{refusal["refused_by"], refusal["status"], refusal["device"]})
		assert.Zero(t, l.writes.Load())

		l.answers <- device.Always
		assert.Contains(t, resultOf(w.Member.Send(saving("a.txt"))), "Saved 5 bytes")
		assert.Contains(t, resultOf(w.Member.Send(saving("b.txt"))), "Saved 5 bytes")
		assert.Contains(t, resultOf(w.Member.Send(saving("../c.txt"))), "outside the workspace")
		assert.Equal(t, "savedsaved", l.file("a.txt")+l.file("b.txt"))
		assert.Equal(t, l.id, w.Admin.Audit("type=tool.finished")[0].Event.Attributes["device"])

		require.NoError(t, l.config.Store.Revoke(device.WriteFiles, l.config.Store.Workspace))
		stream = w.Member.Send(saving("d.txt"))
		session := stream.Until("paused").SessionID
		deployment.Eventually(t, "the question", func() bool { return l.asked.Load() == 3 })
		w.Member.Must("POST", sessionPath(session)+"/cancel", nil)
		stream.Finish("cancelled")
		deployment.Eventually(t, "the question to go", func() bool { return len(l.withdrawn) > 0 && deviceCalls(t, d, l.id) == 0 })

		assert.Regexp(t, `Laptop +desktop \w+ +online`, w.Member.CLI("", "device", "list").Stdout)
		require.Zero(t, w.Member.CLI("", "device", "remove", l.id).Code)
		assert.False(t, w.offersTo(w.Member, "LocalFile_write"))
		assert.EqualValues(t, 2, l.writes.Load())
		assert.Len(t, w.Admin.Audit("type=device"), 2)
	})
}

func TestAConsentFromAConversationDoesNotCoverATurnThatNobodyBegan(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: func(req fakemodel.Request, reply *fakemodel.Reply) {
			switch said := req.LastUserText(); {
			case len(req.Results()) > 0:
				reply.Text("done")
			case strings.Contains(said, "You are a sub-agent"):
				reply.Call("LocalFile_write", `{"path":"a.txt","text":"saved","overwrite":true}`)
			default:
				reply.Call("Agent_spawn", `{"description":"Save","prompt":"Save it."}`)
			}
		}})
		l := newLaptop(t, w.Member)
		l.allow(t, device.WriteFiles)
		last := w.Member.Send(inMode("acceptEdits", "save")).Finish("success").Last()
		counts := func() []int32 { return []int32{l.asked.Load(), l.writes.Load()} }
		wake := func() {
			w.Member.Must("POST", sessionPath(last.SessionID)+"/wake", object{"name": "erp", "content": "again", "idempotencyKey": uuid.NewString()})
			last = w.Member.Watch(last.SessionID, last.SSEID).Until("result")
		}
		assert.Equal(t, []int32{0, 1}, counts())
		l.answers <- device.Refuse
		wake()
		assert.Equal(t, []int32{1, 1}, counts())
		l.answers <- device.Always
		wake()
		wake()
		assert.Equal(t, []int32{2, 3}, counts())
	})
}

func deviceCalls(t *testing.T, d *deployment.Deployment, deviceID string) (count int) {
	conn := d.Superuser(t)
	defer conn.Close(t.Context())
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM tooldispatch.device_calls WHERE device_id = $1`, deviceID).Scan(&count))
	return count
}

func TestADevicesWriteRunsOnceThroughDisconnects(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: naming})
		l := newLaptop(t, w.Member)
		l.allow(t, device.WriteFiles)
		l.lossy.Store(true)
		assert.Contains(t, resultOf(w.Member.Send(saving("lossy.txt"))), "Saved")
		l.lossy.Store(false)

		cutNetwork := func(context.Context) { l.cut.Store(true) }
		l.afterWrite.Store(&cutNetwork)
		stream := w.Member.Send(saving("cut.txt"))
		deployment.Eventually(t, "the write", func() bool { return l.writes.Load() == 2 })
		l.cut.Store(false)
		assert.Contains(t, resultOf(stream), "Saved")

		// The process dies with the result unsent.
		l.afterWrite.Store(&cutNetwork)
		stream = w.Member.Send(saving("crash.txt"))
		deployment.Eventually(t, "the write", func() bool { return l.writes.Load() == 3 })
		require.NoError(t, l.stop())
		l.cut.Store(false)
		l.start(t)
		assert.Contains(t, resultOf(stream), "outcome unknown: the device restarted")

		require.NoError(t, l.stop())
		stream = w.Member.Send(saving("later.txt"))
		assert.Contains(t, stream.Until("paused").Raw, "is offline")
		before := w.lastRequest()
		l.config.Tools = slices.DeleteFunc(l.config.Tools, func(tool device.Tool) bool { return tool.Capability == device.ListFiles })
		l.start(t)
		assert.Contains(t, resultOf(stream), "Saved")
		assert.Equal(t, before.Tools, w.lastRequest().Tools, "a turn keeps its tools")
		assert.Equal(t, before.System, w.lastRequest().System)

		// The process ends while its user is asked, and the next one asks again.
		require.NoError(t, l.config.Store.Revoke(device.WriteFiles, l.config.Store.Workspace))
		stream = w.Member.Send(saving("asked.txt"))
		deployment.Eventually(t, "the question", func() bool { return l.asked.Load() == 1 })
		l.cut.Store(true)
		require.NoError(t, l.stop())
		l.cut.Store(false)
		l.answers <- device.Always
		l.start(t)
		assert.Contains(t, resultOf(stream), "Saved")

		// It never comes back.
		l.afterWrite.Store(&cutNetwork)
		stream = w.Member.Send(saving("gone.txt"))
		deployment.Eventually(t, "the write", func() bool { return l.writes.Load() == 6 })
		_, err := d.Superuser(t).Exec(t.Context(), `UPDATE tooldispatch.devices SET online_until = now(), seen_at = now() + interval '1 hour' WHERE id = $1`, l.id)
		require.NoError(t, err)
		assert.Contains(t, resultOf(stream), "outcome unknown: the device went offline")
		assert.EqualValues(t, 6, l.writes.Load())
	})
}

func TestLocalStorageIsTheDesktopsAndTheWebSkipsIt(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: naming})
		l := newLaptop(t, w.Member)
		l.allow(t, device.ReadFiles, device.WriteFiles, device.ListFiles)
		assert.Contains(t, w.Admin.CLI("storageBindings: [{kind: local}]", "apply", "-f", "-").Stderr, "only their own binding")
		w.Member.Must("PUT", "/api/storage/binding", object{"binding": object{"kind": "local"}})
		var session string
		from := func(surface, call string) string {
			events := w.Member.Send(object{"text": "do " + call, "surface": surface, "sessionId": session, "permissionMode": "acceptEdits"}).Finish("success")
			session = events.Last().SessionID
			return toolOutputs(events)
		}
		from("desktop", `File_upload {"path":"q1/plan.txt","text":"the plan"}`)
		assert.Equal(t, "the plan\n", from("desktop", `File_read {"path":"q1/plan.txt"}`))
		assert.Contains(t, from("desktop", `File_search {"query":"plan"}`), "q1/plan.txt")
		assert.Contains(t, from("desktop", `File_read {"path":"q1/plan.txt","attach":true}`), "in the conversation as plan.txt")
		from("desktop", `File_upload {"path":"copies/","conversationFile":"plan.txt"}`)
		assert.Equal(t, "the plan", l.file("copies/plan.txt"))
		assert.Contains(t, from("desktop", `File_preview {"path":"q1/plan.txt"}`), "no link or preview")

		assert.Contains(t, from("web", `File_list {}`), "only the desktop app reaches")
		w.Admin.Apply(bindVolume + "\ntoolRules: [{name: no, tool: client/LocalFile.write, effect: deny}]")
		assert.Contains(t, from("web", `File_upload {"path":"web.txt","text":"a"}`), "organisation's storage was used")
		assert.Equal(t, []string{"web.txt"}, storedPaths(w.Member, ""))
		assert.Contains(t, from("desktop", `File_upload {"path":"denied.txt","text":"a"}`), "not allowed here")
		w.Admin.Apply("toolRules: [{name: ask, tool: client/LocalFile.read, effect: ask}]")
		asking := w.Member.Send(object{"text": `do File_read {"path":"q1/plan.txt"}`, "surface": "desktop"})
		w.Member.Must("POST", sessionPath(asking.Until("permission_request").SessionID)+"/cancel", nil)
		asking.Finish("cancelled")
	})
}

func TestTheCommandLineRunsSandboxedCommandsOnceAnAdminAllowsIt(t *testing.T) {
	if _, lacking := device.Tools(t.Context(), &device.Store{}, device.System{}, []string{device.RunCommands}); len(lacking) > 0 {
		t.Skip(lacking)
	}
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: naming, more: "toolRules: [{name: shell, tool: client/Shell.exec, effect: allow}]"})
		home := t.TempDir()
		env := append(w.Member.Env(), "HOME="+home, "XDG_CONFIG_HOME="+home+"/.config")
		cli := func(args ...string) deployment.Output { return deployment.Run(t, env, "", args...) }
		input, _ := json.Marshal(object{"command": `echo "key:$FFAI_TOKEN." >> out.txt; cat out.txt`})
		order := "do Shell_exec " + string(input)
		require.Zero(t, cli("device", "allow", "shell.exec").Code)
		assert.Contains(t, cli("ask", "--json", order).Stdout, `switched off the capability \"localShell\"`)
		w.Admin.Apply("capabilities: [{name: localShell, enabled: true}]")
		assert.Contains(t, cli("ask", "--json", order).Stdout, `"key:.\n"`)
		assert.Contains(t, cli("ask", "--json", "--no-device", order).Stdout, "no device")
		assert.Empty(t, w.Member.Must("GET", "/api/devices", nil)["devices"])

		serving := deployment.Command(t.Context(), env, "device", "--name", "Builder")
		require.NoError(t, serving.Start())
		deployment.Eventually(t, "the device", func() bool { return w.offersTo(w.Member, "Shell_exec") })
		assert.Equal(t, "key:.\nkey:.\n\n", resultOf(w.Member.Send(order)))
		require.Zero(t, cli("device", "revoke", "shell.exec").Code)
		assert.Contains(t, resultOf(w.Member.Send(order)), "nobody is at the device")
		require.NoError(t, serving.Process.Signal(os.Interrupt))
		require.NoError(t, serving.Wait())
		assert.NotContains(t, cli("device", "list").Stdout, "online")
	})
}

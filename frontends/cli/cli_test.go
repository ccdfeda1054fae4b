package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/frontends/cli"
)

const turn = "id: 1\ndata: {\"type\":\"assistant_text\",\"content\":\"Hello.\",\"sessionId\":\"s\",\"turnId\":\"t\",\"novel\":1}\n\n" +
	"id: 2\ndata: {\"type\":\"result\",\"subtype\":\"success\",\"sessionId\":\"s\",\"turnId\":\"t\"}\n\n"

// server answers "VERB /path" from a table, and records each call without spaces in its JSON.
type server struct {
	url   string
	mu    sync.Mutex
	calls []string
}

func serve(t *testing.T, replies map[string]string) *server {
	s := &server{}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var compact bytes.Buffer
		_ = json.Compact(&compact, body)
		s.mu.Lock()
		s.calls = append(s.calls, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+compact.String()))
		s.mu.Unlock()
		reply, known := replies[r.Method+" "+r.RequestURI]
		switch {
		case r.Header.Get("Authorization") != "Bearer key" && r.URL.Path != "/readyz":
			http.Error(w, `{"message":"unknown key"}`, http.StatusUnauthorized)
		case strings.HasPrefix(reply, `{"code":3`):
			http.Error(w, reply, http.StatusBadRequest)
		case r.URL.Path == "/api/agent/messages":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, turn)
		case known:
			fmt.Fprint(w, reply)
		default:
			fmt.Fprint(w, "{}")
		}
	}))
	t.Cleanup(web.Close)
	s.url = web.URL
	home := t.TempDir()
	for name, value := range map[string]string{"FFAI_URL": web.URL, "FFAI_TOKEN": "key", "FFAI_LANG": "en", "HOME": home, "XDG_CONFIG_HOME": home, "FFAI_DATA": home} {
		t.Setenv(name, value)
	}
	return s
}

func (s *server) take() (calls []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

type outcome struct {
	code           int
	stdout, stderr string
}

func runWith(t *testing.T, stdin io.Reader, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	root := cli.New("1.2.3")
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	return outcome{cli.Execute(t.Context(), root), stdout.String(), stderr.String()}
}

func run(t *testing.T, stdin string, args ...string) outcome {
	return runWith(t, strings.NewReader(stdin), args...)
}

func TestCommandsMakeTheirCalls(t *testing.T) {
	const id = "0b0e4c1e-7d0c-4a52-9d55-0c7c3f1f6a10"
	s := serve(t, nil)
	for want, args := range map[string][]string{
		`GET /api/agent/sessions?pageSize=50&project=p&query=a%26b`:                           {"sessions", "--search", "a&b", "--project", "p"},
		`PATCH /api/agent/sessions/s {"title":"t"}`:                                           {"sessions", "rename", "s", "t"},
		`PATCH /api/agent/sessions/s {"project":""}`:                                          {"sessions", "move", "s", ""},
		`POST /api/agent/sessions/s/fork {"eventId":"4"}`:                                     {"sessions", "fork", "s", "--at", "4"},
		`PATCH /api/agent/sessions/s {"pinned":true}`:                                         {"sessions", "pin", "s"},
		`PATCH /api/agent/sessions/s {"pinned":false}`:                                        {"sessions", "unpin", "s"},
		`GET /api/agent/sessions/s/export?format=json`:                                        {"sessions", "export", "s", "--format", "json"},
		`GET /api/artifacts?pageSize=50&query=q&tag=t`:                                        {"artifacts", "--search", "q", "--tag", "t"},
		`GET /api/artifacts/a`:                                                                {"artifacts", "show", "a"},
		`POST /api/agent/sessions/s/cancel {}`:                                                {"sessions", "cancel", "s"},
		`DELETE /api/agent/sessions/%2E%2E`:                                                   {"sessions", "erase", ".."},
		`DELETE /api/config/tools/mcpServers/a%2Fb%3F`:                                        {"delete", "mcpserver", "a/b?"},
		`DELETE /api/keys/` + id + `?org=north`:                                               {"token", "revoke", id, "--org", "north"},
		`POST /api/audit/records/7/open {"reason":"r"}`:                                       {"audit", "open", "7", "--reason", "r"},
		`POST /api/audit/erase {"sessionId":"s","reason":"r"}`:                                {"audit", "erase", "s", "--reason", "r"},
		`GET /api/audit/records?newestFirst=true&pageSize=100&since=2027-01-01T08%3A00%3A00Z`: {"audit", "list", "--since", "2027-01-01T09:00:00+01:00"},
		`POST /api/agent/messages {"text":"a b","sessionId":"s","permissionMode":"ask","planMode":false,"model":"m","surface":"cli"}`: {"ask", "a", "b", "-s", "s", "--mode", "ask", "--plan=false", "-m", "m"},
	} {
		assert.Zero(t, run(t, "", args...).code, args)
		assert.Equal(t, []string{want}, s.take())
	}
}

func TestABadCommandLineCallsNothing(t *testing.T) {
	s := serve(t, nil)
	for _, args := range [][]string{
		{"aks"}, {"audit", "verfy"}, {"sessions", "shwo"}, {"ask"}, {"ask", "--nope"}, {"ask", "\xff"}, {"ask", "a", "--session", ""},
		{"ask", "a", "-c", "-s", "s"}, {"apply"}, {"apply", "-f", "a", "-f", "b"}, {"audit", "open", "1"},
		{"audit", "list", "--since", "soon"}, {"token", "create", "--user", ""}, {"token", "revoke", "a-key"},
	} {
		got := run(t, "", args...)
		assert.Equal(t, 2, got.code, args)
		assert.Empty(t, got.stdout, args)
		assert.Regexp(t, `^ffai: .+\n$`, got.stderr)
	}
	assert.Empty(t, s.take())
}

func TestAskReadsItsInput(t *testing.T) {
	s := serve(t, map[string]string{"GET /api/agent/sessions?pageSize=1": `{"sessions":[{"id":"latest"}]}`, "PUT /api/attachments/content?name=%E5%9B%BE.gif": `{"attachment":{"id":"stored"}}`})
	assert.Equal(t, outcome{stdout: "Hello.\n"}, run(t, "\ufeffpiped", "ask", "given"))
	assert.Contains(t, run(t, "\xff\xfeh\x00i\x00", "ask", "--json", "--continue").stdout, "\"novel\":1}\n{\"type\":\"result\"")
	assert.Equal(t, []string{
		`POST /api/agent/messages {"text":"given\n\npiped","surface":"cli"}`,
		`GET /api/agent/sessions?pageSize=1`, `POST /api/agent/messages {"text":"hi","sessionId":"latest","surface":"cli"}`,
	}, s.take())

	picture := filepath.Join(t.TempDir(), "图.gif")
	require.NoError(t, os.WriteFile(picture, []byte("GIF89a"), 0o600))
	assert.Zero(t, run(t, "", "ask", "a", "--attach", picture).code)
	assert.Equal(t, []string{
		`PUT /api/attachments/content?name=%E5%9B%BE.gif`, `POST /api/agent/messages {"text":"a","attachmentIds":["stored"],"surface":"cli"}`,
	}, s.take())

	assert.Contains(t, run(t, "", "ask", "a", "--attach", "absent.png").stderr, "no such file")
	assert.Contains(t, run(t, "caf\xe9", "ask").stderr, "not UTF-8")
	assert.Contains(t, run(t, "a\x00b", "ask").stderr, "not UTF-8")
	assert.Contains(t, run(t, strings.Repeat("x", 33<<20), "ask").stderr, "32 MB")
	assert.Empty(t, s.take())

	inherited, writer := io.Pipe()
	defer writer.Close()
	got := runWith(t, inherited, "ask", "given")
	assert.Equal(t, "Hello.\n", got.stdout)
	assert.Contains(t, got.stderr, "left out")
}

func TestChatKeepsItsSessionAndSettings(t *testing.T) {
	s := serve(t, map[string]string{"GET /api/modes": `{"usable":["ask","default"]}`})
	assert.Zero(t, run(t, "one\n/plan\n/mode ask\n/etc/hosts?\n/new\n/plan\nthree\n/exit\nnever\n", "chat").code)
	assert.Equal(t, []string{
		`POST /api/agent/messages {"text":"one","surface":"cli"}`,
		`POST /api/agent/messages {"text":"/etc/hosts?","sessionId":"s","permissionMode":"ask","planMode":true,"surface":"cli"}`,
		`POST /api/agent/messages {"text":"three","permissionMode":"ask","planMode":false,"surface":"cli"}`,
	}, slices.DeleteFunc(s.take(), func(call string) bool { return strings.HasPrefix(call, "GET") }))
	assert.Contains(t, run(t, "/mode bypass\n", "chat").stderr, "must be one of ask, default")
}

const file = "secrets: [{name: k, value: v, destinations: [u]}]\nproviders:\n  - name: a\n    models:\n      - {name: x}\n      - {}\n"

func TestApplyChecksEverythingFirst(t *testing.T) {
	s := serve(t, map[string]string{"POST /api/config/models": `{"changes":[{"kind":"providers","name":"a","action":"create","warnings":["no price"]}]}`})
	const secrets, providers = `"secrets":[{"name":"k","value":{"value":"v"},"destinations":["u"]}]}`, `"providers":[{"name":"a","models":[{"name":"x"},{}]}]}`
	checks := []string{`POST /api/config/directory {"dryRun":true,` + secrets, `POST /api/config/models {"dryRun":true,"plannedSecrets":["k/u"],` + providers}

	assert.Contains(t, run(t, file, "apply", "-f", "-", "--dry-run").stdout, "providers/a: would create\n")
	assert.ElementsMatch(t, checks, s.take())

	assert.Equal(t, outcome{0, "providers/a: created\n", "warning: providers/a: no price\n"}, run(t, "\ufeff"+file, "apply", "-f", "-"))
	calls := s.take()
	assert.ElementsMatch(t, checks, calls[:2])
	assert.Equal(t, []string{`POST /api/config/directory {` + secrets, `POST /api/config/models {` + providers}, calls[2:])

	s = serve(t, map[string]string{"POST /api/config/models": `{"code":3,"message":"m","details":[{"@type":"type.googleapis.com/google.rpc.BadRequest",
		"fieldViolations":[{"field":"providers[0].models[1].name","description":"is required"}]}]}`})
	assert.Equal(t, outcome{1, "", "<stdin>:6: providers[0].models[1].name: is required\nffai: the file was refused, and nothing was changed\n"}, run(t, file, "apply", "-f", "-"))
	assert.ElementsMatch(t, checks, s.take())
}

func TestPrintedConfigurationAppliesAsItWas(t *testing.T) {
	const stored = `"providers":[{"name":"null","baseUrl":"a: b\n#","models":[{"name":"1.10","contextWindow":8,"price":{"input":1e-7,"cacheRead":0}}]}]}`
	s := serve(t, map[string]string{"GET /api/config/models": "{" + stored})
	printed := run(t, "", "get", "config").stdout
	assert.Contains(t, printed, "contextWindow: 8\n")
	assert.Zero(t, run(t, printed, "apply", "-f", "-").code)
	assert.Contains(t, s.take(), "POST /api/config/models {"+stored)
}

func TestScriptsGetOnlyWhatTheyAskedFor(t *testing.T) {
	serve(t, map[string]string{
		"POST /api/keys":                                   `{"key":"ffai_new","id":"1"}`,
		"POST /api/audit/verify":                           `{"problems":["record 3 was changed"]}`,
		"GET /api/agent/sessions?pageSize=500":             `{"sessions":[{"id":"a","title":"x\u001b[2J\ny"}],"nextPageToken":"n"}`,
		"GET /api/agent/sessions?pageSize=500&pageToken=n": `{"sessions":[{"id":"b"}]}`,
	})
	assert.Equal(t, outcome{stdout: "ffai_new\n"}, run(t, "", "token", "create", "--org", "north", "--user", "a@example.com"))
	assert.Equal(t, outcome{1, "record 3 was changed\n", "ffai: the audit chain is broken\n"}, run(t, "", "audit", "verify"))
	assert.Regexp(t, `^ID .*\na .* x y\nb .*\n$`, run(t, "", "sessions", "--limit", "0").stdout)
	assert.Equal(t, outcome{stdout: "ffai 1.2.3\n"}, run(t, "", "version"))
}

func TestLoginSavesOnlyAKeyThatWorks(t *testing.T) {
	s := serve(t, map[string]string{"GET /api/me": `{"email":"a@example.com","role":"member","organization":"north"}`})
	t.Setenv("FFAI_URL", "")
	t.Setenv("FFAI_TOKEN", "")
	assert.Contains(t, run(t, "wrong\n", "login", s.url).stderr, "refused that key")
	assert.Contains(t, run(t, "", "whoami").stderr, "no server is known")
	assert.Zero(t, run(t, "key\r\n", "login", s.url+"/").code)
	assert.Equal(t, "a@example.com (member of north) at "+s.url+"\n", run(t, "", "whoami").stdout)
	assert.Zero(t, run(t, "", "logout").code)
	assert.Equal(t, 1, run(t, "", "whoami").code)
}

func TestDoctorFailsForEachFault(t *testing.T) {
	healthy := func() map[string]string {
		return map[string]string{"GET /api/me": `{"permissions":["audit.read"]}`, "GET /api/models": `{"demo":true}`, "POST /api/audit/verify": `{"whole":true}`}
	}
	serve(t, healthy())
	got := run(t, "", "doctor")
	assert.Zero(t, got.code, got.stdout)
	assert.Contains(t, got.stdout, "demo model")

	restored := healthy()
	restored["GET /api/me"] = `{"permissions":["config.manage"]}`
	restored["GET /api/pauses"] = `{"pauses":[{"target":{"kind":"writes","everywhere":true},"reason":"restored"}]}`
	restored["GET /api/tools"] = `{"tools":[{"name":"Camera","unavailableCause":"no_device","unavailableReason":"offline"}]}`
	serve(t, restored)
	got = run(t, "", "doctor")
	assert.Contains(t, got.stdout, "ffai resume writes --everywhere")
	assert.NotContains(t, got.stdout, "Camera")
	for call, reply := range map[string]string{
		"GET /api/status":        `{"services":[{"name":"trajectory"}]}`,
		"GET /api/models":        `{"models":["a/b","a/c"]}`,
		"GET /api/tools":         `{"servers":[{"name":"shop","error":"refused"}]}`,
		"POST /api/audit/verify": `{"problems":["gap"]}`,
	} {
		replies := healthy()
		replies[call] = reply
		serve(t, replies)
		got := run(t, "", "doctor")
		assert.Equal(t, 1, got.code, call)
		assert.Regexp(t, `FAIL .+\n     \w+`, got.stdout, "a fix follows")
	}
}

package contract_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/sandboxtest"
)

func TestTheBrowserAsksAsAFetchDoesAndStaysOnOneReplica(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	onOwn(t, deployment.Options{Replicas: map[string]int{"sandboxrunner": 2, "tooldispatch": 2}}, func(t *testing.T, d *deployment.Deployment) {
		shop := &site{Server: httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if item := r.FormValue("item"); item != "" {
				http.SetCookie(w, &http.Cookie{Name: "cart", Value: item})
			}
			fmt.Fprintf(w, `<!doctype html><p>Cart: (%s)<form><input name="item" aria-label="Item"><button>Add</button></form>`, r.Header.Get("Cookie"))
		}))}
		t.Cleanup(shop.Close)
		w := newWorld(t, d, setup{script: fetching(shop), more: "webFetch: {enabled: false, allowedDomains: [127.0.0.1]}"})
		first := w.Member.Send("Look at " + shop.URL + `/typed. do Browser_read {}`).Finish("success")
		assert.Contains(t, first.Of("tool_result").Last().Output, `switched off the capability "browser"`)
		assert.Equal(t, "Browser", w.lastRequest().Tool("Browser"))

		w.Admin.Apply("capabilities: [{name: browser, enabled: true}]")
		session := first.Last().SessionID
		say := func(orders string) *deployment.Stream { return w.Member.Send(in(session, "do "+orders)) }
		answer := func(orders, decision string) string {
			stream := say(orders)
			w.Member.Answer(stream.Until("permission_request"), decision)
			return outputOf(stream)
		}
		assert.Contains(t, outputOf(say(`Browser_open {"url":"@0/typed"}; Browser_screenshot {}`)), "screen 1 of 1")
		seen := w.lastRequest()
		assert.Equal(t, 1, seen.Messages[len(seen.Messages)-1].Images)
		assert.Equal(t, "web:"+shop.Listener.Addr().String(), seen.Results()[0].Origin)
		for _, address := range []string{"@0/typed?secret", "@0/typed#secret"} {
			assert.Contains(t, answer(fmt.Sprintf(`Browser_open {"url":%q}`, address), "deny"), "denied")
		}
		assert.Contains(t, outputOf(say(`Browser_open {"url":"file:///etc/passwd"}`)), "invalid")
		assert.Contains(t, outputOf(say(`Browser_open {"url":"http://localhost:1/"}`)), "does not allow")

		assert.Contains(t, answer(`Browser_type {"url":"@0","ref":"e1","name":"Item","text":"tea"}`, "allow"), `value="tea"`)
		assert.Contains(t, answer(`Browser_click {"url":"@0","ref":"e2","name":"Add"}`, "always"), "?item=tea")
		assert.Contains(t, w.Member.CLI("", "grants", "list").Stdout, shop.URL)
		assert.Contains(t, outputOf(say(`Browser_open {"url":"@0/typed"}`)), "Cart: (cart=tea)")
		inProfiles := func(pattern string) []string {
			mesh, _ := filepath.Glob(d.Dir + "/workspaces/browser-profiles/*/" + pattern)
			alone, _ := filepath.Glob(d.Dir + "/*/workspaces/browser-profiles/*/" + pattern)
			return append(mesh, alone...)
		}
		require.Len(t, inProfiles("profile.json"), 1)
		stored, err := os.ReadFile(inProfiles("profile.json")[0])
		require.NoError(t, err)
		assert.NotContains(t, string(stored), `"cart"`)
		assert.Len(t, w.Admin.Audit("type=user_secret.stored"), 1, "replicas share the profile's key")
		assert.Contains(t, w.Member.CLI("", "browser").Stdout, "127.0.0.1")
		assert.NotContains(t, w.Admin.CLI("", "browser").Stdout, "127.0.0.1")

		w.Member.CLI("", "browser", "clear")
		assert.Len(t, w.Admin.Audit("type=browser_profile.cleared"), 1)
		assert.Contains(t, outputOf(say(`Browser_read {}`)), "No page is open")
		assert.Contains(t, outputOf(say(`Browser_open {"url":"@0/typed"}`)), "Cart: ()")

		// Erasing the conversation closes its tab, and with the last tab the browser.
		browsers := func() int { return len(inProfiles("browser-*")) }
		require.Equal(t, 1, browsers())
		w.Member.Must("DELETE", sessionPath(session), nil)
		require.Eventually(t, func() bool { return browsers() == 0 }, deployment.Patience, deployment.ProbeEvery)

		w.Admin.Apply("capabilities: [{name: network, enabled: false}]")
		assert.Contains(t, outputOf(w.Member.Send(`do Browser_read {}`)), `switched off the capability "network"`)
	})
}

//go:build desktop

package desktop_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

// wanderer reports after each try at leaving, which it can do only while it is still in the window.
const wanderer = `
const pause = () => new Promise((resume) => setTimeout(resume, 1500));
const report = [document.cookie, typeof window.go, typeof window.runtime];
await pause();
for (const address of ["ELSEWHERE/assigned", "wails://wails/", "about:blank"]) {
  location.assign(address);
  await pause();
}
// Wails would quit on this.
window.webkit.messageHandlers.external.postMessage("Q");
report.push(await fetch("ELSEWHERE/fetched").then(() => "reached", () => "refused"));
await pause();
while (!document.hasFocus()) await pause();
await fetch("/report", { method: "POST", body: report.join() });
Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(["saved"])), download: "note.txt" }).click();
`

func TestAServersPageStaysInItsPlace(t *testing.T) {
	var reached atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	t.Cleanup(elsewhere.Close)
	var report atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api/public/device/start":
			fmt.Fprint(w, `{"userCode":"ABCD","expiresIn":600}`)
		case "/api/public/device/poll":
			fmt.Fprint(w, `{"session":{"key":"key"}}`)
		case "/api/me":
			fmt.Fprint(w, `{"userId":"user"}`)
		case "/":
			fmt.Fprint(w, `<!doctype html><head><script type="module" src="/page.js"></script></head>`)
		case "/page.js":
			w.Header().Set("Content-Type", "text/javascript")
			fmt.Fprint(w, strings.ReplaceAll(wanderer, "ELSEWHERE", elsewhere.URL))
		case "/report":
			said, _ := io.ReadAll(r.Body)
			report.Store(string(said))
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)

	w := &world{screen: newScreen(t)}
	w.env = append(w.env, "FFAI_LANG=zh")
	defer w.explain()
	w.launch()
	w.find("the first page", w.main, blue)
	w.shoot("12-chinese")
	w.enter(server.URL)
	w.consent(refuse, "13-link")
	w.await("the page's report", func() bool { return report.Load() != nil })
	assert.Equal(t, ",undefined,undefined,refused", report.Load())
	assert.Empty(t, w.read("browsed"))
	assert.Zero(t, reached.Load())

	// Nothing is saved until the user says where.
	w.await("the dialog", func() bool { return w.run("xdotool", "getactivewindow", "getwindowname") != "FFAI\n" })
	w.run("xdotool", "sleep", "1")
	assert.Empty(t, w.read("note.txt"))
	w.run("xdotool", "key", "Return")
	w.await("the file", func() bool { return w.read("note.txt") == "saved" })
}

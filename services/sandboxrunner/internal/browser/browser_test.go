package browser_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/websocket"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/browser"
	"github.com/ffai/ffai/tests/sandboxtest"
)

const (
	signInForm = `<title>Shop</title><h1>Sign in</h1><form action="/signin"><label>User <input name="user"></label><button>Go</button></form>`
	noPage     = "No page is open"
)

func TestAUserSignsInAndTheProfileKeepsIt(t *testing.T) {
	server, elsewhere := replica(t, t.TempDir()), newSite(t, nil)
	shop := newSite(t, map[string]string{"/": signInForm + `<img src="` + elsewhere.byName() + `/pixel">`})
	v := visit(t, server, "user")
	v.open(shop.URL)
	v.sees("Title: Shop")
	v.sees("# Sign in")
	v.fill("User", "first", false)
	v.click(v.element("Go"))
	v.sees("Cookies: (user=first)")
	v.read()
	assert.Empty(t, elsewhere.requests())
	profile, err := server.DescribeProfile(v.ctx, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"127.0.0.1"}, profile.GetSites())
}

func TestAPageReadsAsTextWithLastingReferences(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	shop := newSite(t, map[string]string{"/": `<h2>订单</h2><p>One <b>bold</b> <span>word</span> and <a href="/who">a link</a>.</p><div>Left</div><div>Right</div>
<p hidden>Unseen</p><ul><li>First</li></ul><table><tr><th>Part</th><th>Count</th></tr><tr><td><div>Bolt</div></td><td>7</td></tr></table>
<input type="password" aria-label="Key" value="secret"><label><input type="checkbox">Gift</label><select aria-label="Size"><option>Small<option>Large</select>
<input type="date" aria-label="Day"><div contenteditable aria-label="Note">old</div><div id="host"></div>
<div onclick="this.textContent='Pressed'">Plain</div><div style="height:3000px"></div><button onclick="document.body.prepend(this.cloneNode(false))">More</button>
<script>host.attachShadow({mode: "closed"}).innerHTML = "<button onclick='this.textContent=1+1'>Within</button>"</script>`})
	v := visit(t, replica(t, t.TempDir()), "user")
	page := v.open(shop.URL)
	for _, want := range []string{"## 订单\n", "\nOne bold word and [e1 link \"a link\"].\nLeft\nRight\n", "First", "Part | Count |\nBolt | 7 |", `options=["Small" "Large"]`} {
		assert.Contains(t, page, want)
	}
	assert.NotContains(t, page, "Unseen")
	assert.NotContains(t, page, "secret")

	link := v.element("a link")
	v.click(v.element("More"))
	assert.Equal(t, link.GetRef(), v.element("a link").GetRef())
	assert.Contains(t, v.click(v.element("Gift")), `"Gift" checked`)
	assert.Contains(t, v.click(v.element("Within")), `button "2"`)
	assert.Contains(t, v.click(&pb.BrowserElement{Url: shop.URL, Name: "Plain"}), "Pressed")
	assert.Contains(t, v.fill("Size", "Large", false), `value="Large"`)
	assert.Contains(t, v.fill("Size", "Huge", false), "no such option")
	assert.Contains(t, v.fill("Day", "2030-01-31", false), "2030-01-31")
	assert.Contains(t, v.fill("Note", `新"); alert(1)//`, false), `value="新\"); alert(1)//"`)
	assert.NotContains(t, v.last.GetText(), "was refused", "the browser asks for nothing of its own, such as a dictionary")
	assert.NotContains(t, v.fill("Note", "", false), "新")
	assert.Contains(t, v.fill("More", "x", false), "takes no text")

	assert.Contains(t, v.step(&pb.BrowseRequest{Step: &pb.BrowseRequest_Screenshot{Screenshot: 2}}), "screen 2 of 5")
	picture, err := jpeg.DecodeConfig(bytes.NewReader(v.last.GetImage()))
	require.NoError(t, err)
	assert.Equal(t, [2]int{1280, 800}, [2]int{picture.Width, picture.Height})

	v.open(shop.URL)
	assert.Contains(t, v.click(link), "no such element")
}

func TestAStepDoesOnlyWhatWasApproved(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	bank := newSite(t, map[string]string{"/": `<button onclick="fetch('/paid'); this.textContent='Paid'">Pay</button>`})
	shop := newSite(t, map[string]string{
		"/": `<button onclick="this.textContent = confirm('Sure?') ? 'Deleted' : 'Delete'">Delete</button><iframe src="` + bank.byName() + `"></iframe>` +
			`<p style="position:relative"><button>Under</button><a href="/trap" style="position:absolute;inset:0"></a></p><a href="/popup" target="_blank">Window</a>`,
		"/popup": `<button onclick="window.close()">Close</button>`,
	})
	v := visit(t, replica(t, t.TempDir()), "user")
	v.domains = append(v.domains, "localhost")
	v.open(shop.URL)
	v.sees("[frame of " + bank.byName() + "]")

	pay := v.element("Pay")
	assert.Contains(t, v.click(pay), "belongs to "+bank.byName())
	assert.Contains(t, v.click(&pb.BrowserElement{Url: bank.byName(), Ref: pay.GetRef(), Name: "Cancel"}), `is called "Pay"`)
	assert.Contains(t, v.click(v.element("Under")), "something covers it")
	assert.NotContains(t, bank.requests(), "/paid")
	assert.NotContains(t, shop.requests(), "/trap")
	pay.Url = bank.byName()
	assert.Contains(t, v.click(pay), "Paid")

	assert.Contains(t, v.click(v.element("Delete")), `confirm dialog "Sure?", and the answer was Cancel`)
	assert.Contains(t, v.step(&pb.BrowseRequest{Step: &pb.BrowseRequest_Click{Click: &pb.BrowserClick{Element: v.element("Delete"), Confirm: true}}}), "Deleted")
	assert.Contains(t, v.click(v.element("Window")), "another window")
	assert.Contains(t, v.click(v.element("Close")), "Deleted")
}

func TestAllTrafficIsHeldToTheDomains(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	echo := httptest.NewServer(websocket.Handler(func(conn *websocket.Conn) { _, _ = io.WriteString(conn, "over the socket") }))
	t.Cleanup(echo.Close)
	barred, secure := newSite(t, nil), startSite(t, map[string]string{"/": "Trusted"}, (*httptest.Server).StartTLS)
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	shop := newSite(t, map[string]string{
		"/": fmt.Sprintf(`<body><script src="%[1]s/script"></script><iframe src="%[1]s/frame"></iframe><script>
const say = (text) => document.body.append(text);
fetch("%[1]s/fetch").catch(() => say("fetch failed"));
new WebSocket("%[1]s/socket".replace("http", "ws")).onerror = () => say("socket failed");
new WebSocket("%[2]s".replace("http", "ws")).onmessage = (event) => say(event.data);
</script>`, barred.byName(), echo.URL),
		"/links": `<a href="file:///etc/passwd">File</a><a href="chrome://version">Inside</a>`,
	})
	server := replica(t, t.TempDir())
	v := visit(t, server, "user")
	assert.Contains(t, v.open(shop.URL), "was refused")
	v.sees("fetch failed")
	v.sees("socket failed")
	v.sees("over the socket")
	assert.Contains(t, v.open(shop.URL+"/?to="+barred.byName()), "was refused")
	assert.Contains(t, v.open(shop.URL+"/download"), "saves no files")
	assert.Contains(t, v.open(shop.URL+"/missing"), "HTTP status 404")
	assert.Contains(t, v.open(secure.URL), "ERR_CERT")

	for _, name := range []string{"File", "Inside"} {
		v.open(shop.URL + "/links")
		assert.Regexp(t, "^Address: (http|about:blank)", v.click(v.element(name)))
	}
	for _, address := range []string{"file:///etc/passwd", "chrome://version", "view-source:" + shop.URL, "javascript:1", "data:text/html,x", ""} {
		_, err := v.try(opening(address))
		assert.Equal(t, codes.InvalidArgument, status.Code(err), address)
	}

	// Other domains end the browser, and its connections with it.
	v.domains = []string{"127.0.0.1", "shop.example"}
	assert.Contains(t, v.read(), noPage)
	t.Setenv("FFAI_CA_BUNDLE", bundle)
	assert.Contains(t, v.open(secure.URL), "Trusted")
	assert.Empty(t, barred.requests())
}

func TestAProfileIsOneUsersAcrossSessionsAndReplicas(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	shop := newSite(t, map[string]string{"/": signInForm, "/note": `<body><script>document.write("Note: " + (localStorage.note ??= location.search))</script>`})
	profiles := t.TempDir()
	first, second := replica(t, profiles), replica(t, profiles)
	one, two, stranger := visit(t, first, "user"), visit(t, first, "user"), visit(t, first, "stranger")
	var together sync.WaitGroup
	together.Go(func() { one.open(shop.URL) })
	together.Go(func() { two.open(shop.URL + "/note?private") })
	together.Wait()
	assert.Contains(t, one.fill("User", "private", true), "(user=private)")
	assert.Contains(t, two.read(), "Note: ?private")
	assert.Contains(t, two.open(shop.URL+"/who"), "(user=private)")
	stranger.session = one.session
	assert.Contains(t, stranger.read(), noPage)
	assert.Contains(t, stranger.open(shop.URL+"/who"), "()")

	stranger.open(shop.URL + "/signin?user=former")
	stranger.key[0]++
	assert.Contains(t, stranger.open(shop.URL+"/who"), "()", "a running browser's sign-ins end with its key")

	moved, before := visit(t, second, "user"), len(shop.requests())
	assert.Contains(t, moved.open(shop.URL+"/who"), "(user=private)")
	assert.Equal(t, "/who", shop.requests()[before], "restoring a profile sends nothing")
	assert.Contains(t, moved.open(shop.URL+"/note?other"), "Note: ?private")
	assert.Contains(t, one.read(), noPage)

	var exported bytes.Buffer
	require.NoError(t, first.Export(one.ctx, func(string) (io.Writer, error) { return &exported, nil }))
	assert.JSONEq(t, `{"sites":["127.0.0.1"]}`, exported.String())

	_, err := first.ClearProfile(one.ctx, nil)
	require.NoError(t, err)
	assert.Contains(t, moved.read(), noPage)
	assert.NoDirExists(t, filepath.Join(profiles, "org_user"))
	assert.Contains(t, moved.open(shop.URL+"/who"), "()")
	_, err = second.CloseTab(moved.ctx, &pb.CloseTabRequest{SessionId: moved.session})
	require.NoError(t, err)
	assert.Contains(t, moved.read(), noPage)
}

func TestBrowsersAreCappedAndCloseWhenIdle(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	shop, profiles := newSite(t, nil), t.TempDir()
	full := replica(t, t.TempDir(), func(c *browser.Config) { c.Browsers = 1 })
	var sessions []*visitor
	for range 7 {
		sessions = append(sessions, visit(t, full, "user"))
		sessions[len(sessions)-1].open(shop.URL + "/who")
	}
	assert.Contains(t, sessions[0].read(), noPage)
	assert.Contains(t, sessions[1].read(), "Cookies")
	_, err := visit(t, full, "other").try(opening(shop.URL))
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))

	v := visit(t, replica(t, profiles, func(c *browser.Config) { c.Idle = time.Millisecond }), "user")
	v.open(shop.URL + "/signin?user=kept")
	require.Eventually(t, func() bool {
		claims, _ := filepath.Glob(profiles + "/*/browser-*")
		return len(claims) == 0
	}, time.Minute, 50*time.Millisecond)
	assert.Contains(t, v.read(), noPage)
	assert.Contains(t, v.open(shop.URL+"/who"), "(user=kept)")
}

func TestAPageThatHangsOrGrowsCostsOnlyItself(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	shop := newSite(t, map[string]string{
		"/hangs": `<script>for (const end = Date.now() + 60e3; Date.now() < end;);</script>`,
		"/grows": `<script>window.all = Array.from({length: 16}, () => new Uint8Array(1 << 27).fill(1)); document.write("Grown")</script>`,
	})
	v := visit(t, replica(t, t.TempDir()), "user")
	_, err := v.try(opening(shop.URL + "/hangs"))
	assert.Contains(t, status.Convert(err).Message(), "did not answer in time")
	grown, _ := v.try(opening(shop.URL + "/grows"))
	assert.NotContains(t, grown.GetText(), "Grown")
	assert.Contains(t, v.open(shop.URL+"/who"), "Cookies")
}

func TestADrawingReachesOnlyTheWebApp(t *testing.T) {
	sandboxtest.NeedBrowserSuite(t)
	outside := newSite(t, nil)
	server := replica(t, t.TempDir(), func(c *browser.Config) {
		c.WebApp = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<script>window.drawDisplay = (display) => fetch(%q, {mode: "no-cors"}).then(() => btoa(display), () => btoa(display))</script>`, outside.byName())
		})
	})
	drawn, err := server.DrawDisplay(t.Context(), &pb.DrawDisplayRequest{Display: "picture"})
	require.NoError(t, err)
	assert.Equal(t, "picture", string(drawn.GetImage()))
	assert.Empty(t, outside.requests())
}

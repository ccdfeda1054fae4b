package shell

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"

	"github.com/ffai/ffai/frontends/desktop/internal/panel"
	"github.com/ffai/ffai/frontends/device"
)

const key = "the-real-key"

type desktop struct {
	System
	navigated, browsed chan string
	// answers has the user's answer to the next question. With none there, they close it.
	answers chan string
}

func (d desktop) Open(context.Context, panel.Spec) (<-chan string, error) {
	if len(d.answers) == 0 {
		d.answers <- ""
	}
	return d.answers, nil
}

func (d desktop) Navigate(url string) { d.navigated <- url }

func (d desktop) Browse(url string) error { d.browsed <- url; return nil }

type fixture struct {
	*App
	*testing.T
	desktop
	server  string
	view    *http.Client
	revoked atomic.Bool
	// hungUp hears when the server's stream loses its reader.
	hungUp chan struct{}
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/api/public/device/start":
		fmt.Fprintf(w, `{"userCode":"ABCD","expiresIn":600,"verificationUriComplete":"%s/device#ABCD"}`, f.server)
	case r.URL.Path == "/api/public/device/poll":
		fmt.Fprintf(w, `{"session":{"key":%q}}`, key)
	case f.revoked.Load():
		http.Error(w, `{"message":"revoked"}`, http.StatusUnauthorized)
	case r.URL.Path == "/api/me":
		fmt.Fprint(w, `{"userId":"user","email":"a@example.com"}`)
	case r.URL.Path == "/":
		fmt.Fprint(w, "<html><head></head>")
	case r.URL.Path == "/echo":
		http.SetCookie(w, &http.Cookie{Name: cookieName, Value: "replaced"})
		fmt.Fprint(w, r.Header.Get("Authorization"), r.Header.Get("Cookie"))
	case r.URL.Path == "/stream":
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(f.hungUp)
	default:
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

func signedIn(t *testing.T) *fixture {
	t.Setenv("HOME", t.TempDir())
	jar, _ := cookiejar.New(nil)
	f := &fixture{T: t, desktop: desktop{navigated: make(chan string, 8), browsed: make(chan string, 8), answers: make(chan string, 1)}, view: &http.Client{Jar: jar}, hungUp: make(chan struct{})}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.server = server.URL
	var err error
	f.App, err = Start(Config{Dir: t.TempDir(), System: f.desktop})
	require.NoError(t, err)
	t.Cleanup(f.Close)
	assert.Contains(t, f.ask("GET", f.Entrance(), ""), "Sign in")
	f.ask("POST", f.home.url+"/connect", "server="+url.QueryEscape(f.server))
	assert.Equal(t, f.server+"/device#ABCD", <-f.browsed)
	<-f.navigated
	return f
}

// ask returns the status and the body.
func (f *fixture) ask(method, address, body string, headers ...string) string {
	request, _ := http.NewRequest(method, address, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := f.view.Do(request)
	require.NoError(f.T, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(answer))
}

func TestOnlyTheWindowGetsTheKeyAdded(t *testing.T) {
	keyring.MockInit()
	f := signedIn(t)
	page := f.Origins()[1]
	assert.Contains(t, f.ask("GET", page, "", "Accept", "text/html"), `data-server="`+f.server)
	assert.Equal(t, "200 Bearer "+key, f.ask("GET", page+"/echo", "", "Authorization", "Bearer desktop"))
	assert.Equal(t, "200 ", f.ask("GET", page+"/echo", ""))
	assert.Regexp(t, "^404", f.ask("GET", page+"/echo", "", "Service-Worker", "script"))

	stream, err := f.view.Get(page + "/stream")
	require.NoError(t, err)
	line, _ := bufio.NewReader(stream.Body).ReadString('\n')
	assert.Equal(t, "first\n", line)
	_ = stream.Body.Close()
	<-f.hungUp

	f.view = &http.Client{}
	for _, address := range []string{page + "/echo", page + "/desktop/signout", f.home.url + computerPath, f.home.url + "/enter?secret=guess"} {
		assert.Regexp(t, "^403", f.ask("GET", address, "", "Authorization", "Bearer desktop"), address)
	}
}

func TestAServersPageChangesNoConsentAndOpensOnlyLinks(t *testing.T) {
	keyring.MockInit()
	f := signedIn(t)
	page, store := f.Origins()[1], f.current().store
	require.NoError(t, store.Grant(device.Consent{Capability: "fs.read", Scope: "/a<b>\u202e"}))
	form := url.Values{"capability": {"fs.read"}, "scope": {"/a<b>\u202e"}}.Encode()
	for _, path := range []string{"/revoke", "/folders/add", "/folders/remove", "/connect", "/signout"} {
		assert.Regexp(t, "^403", f.ask("POST", f.home.url+path, form, "Origin", page), path)
		assert.Regexp(t, "^405", f.ask("GET", f.home.url+path+"?"+form, ""), path)
		assert.Regexp(t, "^404", f.ask("POST", page+"/desktop"+strings.Replace(path, "signout", "grant", 1), form), path)
	}
	assert.Contains(t, f.ask("GET", page+"/desktop/computer", ""), "/a&lt;b&gt;‹U&#43;202E›")
	assert.Contains(t, f.ask("POST", f.home.url+"/revoke", form, "Origin", f.home.url), "You are asked each time")

	for _, link := range []string{"file:///tmp/a", "javascript:1", "ms-settings:", "--help", "http://", "https://example.com/" + strings.Repeat("a", maxLinkBytes)} {
		assert.Regexp(t, "^400", f.ask("POST", page+"/desktop/open", link))
	}
	opens := func(link string) bool {
		f.ask("POST", page+"/desktop/open", link)
		return len(f.browsed) > 0 && <-f.browsed == link
	}
	assert.False(t, opens("https://example.com/?a=1&b=2"), "the user has not consented")
	f.answers <- "always"
	assert.True(t, opens("https://example.com/?a=1&b=2"))
	assert.True(t, opens("https://example.com/other"))
	for _, link := range []string{"https://example.com.test/", "https://example.com@other.test/", "http://example.com/", "mailto:a@example.com"} {
		assert.False(t, opens(link), link)
	}
	assert.False(t, store.Covers(device.Consent{Capability: device.OpenLinks, Scope: "https://example.com"}))
}

func TestARevokedKeyIsForgotten(t *testing.T) {
	keyring.MockInit()
	f := signedIn(t)
	saved, _ := keyring.Get(keychainService, f.server)
	assert.Equal(t, key, saved)
	f.revoked.Store(true)
	assert.Contains(t, f.ask("GET", <-f.navigated, ""), "Your session has ended")
	_, err := keyring.Get(keychainService, f.server)
	assert.ErrorIs(t, err, keyring.ErrNotFound)
}

func TestWithoutAKeychainTheUserIsTold(t *testing.T) {
	keyring.MockInitWithError(io.EOF)
	f := signedIn(t)
	assert.Contains(t, f.ask("GET", f.home.url+computerPath, ""), "no keychain")
}

func TestAServerIsAnOrigin(t *testing.T) {
	for typed, want := range map[string]string{
		" FFAI.example.com/ ": "https://ffai.example.com", "http://127.0.0.1:8080": "http://127.0.0.1:8080",
		"": "", "ftp://a": "", "https://a/path": "", "https://user:secret@a": "", "https://a?b": "", "a b": "",
	} {
		if server, err := parseServer(typed); want == "" {
			assert.Error(t, err, typed)
		} else {
			assert.Equal(t, want, server.String())
		}
	}
}

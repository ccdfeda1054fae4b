// Package fakeissuer is a strict OAuth authorisation server for an MCP server. It wants
// PKCE and a resource, rotates refresh tokens, and revokes a grant whose old one it sees again.
package fakeissuer

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"
)

// The client that is registered from the start, for any redirect URL.
const (
	ClientID     = "ffai"
	ClientSecret = "canary-client-secret"
)

// AccountHeader tells the protected server whose token came. TokenPrefix starts every token.
const (
	AccountHeader = "X-Account"
	TokenPrefix   = "canary-token-"
)

// refreshTime is long enough for parallel refreshes to overlap.
const refreshTime = 300 * time.Millisecond

type object = map[string]any

type client struct{ secret, redirectURL string }

type grant struct {
	account, access, refresh string
	request                  url.Values
}

// Issuer stops when its test ends.
type Issuer struct {
	URL string
	// Life is the seconds that it says its next access tokens last: an hour if zero.
	Life atomic.Int32
	// Entra makes it as Entra ID is: it does not announce PKCE, takes no registration, refuses a resource, and wants scopes.
	Entra atomic.Bool

	mu      sync.Mutex
	clients map[string]client
	codes   map[string]*grant
	// tokens has every token that was ever issued.
	tokens    map[string]*grant
	refreshes int
}

// Start runs an issuer, whose consent page says yes at once for the account in its query.
func Start(t testing.TB) *Issuer {
	i := &Issuer{clients: map[string]client{ClientID: {secret: ClientSecret}}, codes: map[string]*grant{}, tokens: map[string]*grant{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET /.well-known/oauth-authorization-server": i.describe, "POST /register": i.register, "GET /authorize": i.authorize, "POST /token": i.token, "POST /revoke": i.revoke,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			i.mu.Lock()
			defer i.mu.Unlock()
			handle(w, r)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (i *Issuer) describe(w http.ResponseWriter, _ *http.Request) {
	metadata := object{"issuer": i.URL, "authorization_endpoint": i.URL + "/authorize", "token_endpoint": i.URL + "/token"}
	if i.Entra.Load() {
		metadata["cloud_instance_name"] = "microsoftonline.com"
	} else {
		metadata["registration_endpoint"], metadata["revocation_endpoint"] = i.URL+"/register", i.URL+"/revoke"
		metadata["code_challenge_methods_supported"], metadata["authorization_response_iss_parameter_supported"] = []string{"S256"}, true
	}
	reply(w, http.StatusOK, metadata)
}

// namesAudience reports whether a request says whom its token is for, in this issuer's way.
func (i *Issuer) namesAudience(request url.Values) bool {
	if i.Entra.Load() {
		return !request.Has("resource") && request.Get("scope") != ""
	}
	return request.Get("resource") != ""
}

func (i *Issuer) register(w http.ResponseWriter, r *http.Request) {
	var request struct {
		RedirectURLs []string `json:"redirect_uris"`
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.RedirectURLs) != 1 {
		reply(w, http.StatusBadRequest, object{"error": "invalid_redirect_uri"})
		return
	}
	id, registered := rand.Text(), client{TokenPrefix + rand.Text(), request.RedirectURLs[0]}
	i.clients[id] = registered
	reply(w, http.StatusCreated, object{"client_id": id, "client_secret": registered.secret})
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	request := r.URL.Query()
	known, ok := i.clients[request.Get("client_id")]
	back := request.Get("redirect_uri")
	if !ok || cmp.Or(known.redirectURL, back) != back || request.Get("code_challenge_method") != "S256" || !i.namesAudience(request) || request.Get("response_type") != "code" {
		reply(w, http.StatusBadRequest, object{"error": "invalid_request"})
		return
	}
	code := rand.Text()
	i.codes[code] = &grant{account: cmp.Or(request.Get("account"), "someone"), request: request}
	http.Redirect(w, r, back+"?"+url.Values{"code": {code}, "state": {request.Get("state")}, "iss": {i.URL}}.Encode(), http.StatusFound)
}

func (i *Issuer) owns(r *http.Request, g *grant) bool {
	id, secret, _ := r.BasicAuth()
	return g != nil && g.request.Get("client_id") == id && i.clients[id].secret == secret
}

func (i *Issuer) token(w http.ResponseWriter, r *http.Request) {
	g, valid := i.codes[r.FormValue("code")], false
	switch r.FormValue("grant_type") {
	case "authorization_code":
		delete(i.codes, r.FormValue("code"))
		valid = g != nil && g.request.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) && g.request.Get("redirect_uri") == r.FormValue("redirect_uri")
	case "refresh_token":
		i.refreshes++
		time.Sleep(refreshTime)
		g = i.tokens[r.FormValue("refresh_token")]
		if valid = g != nil && g.refresh == r.FormValue("refresh_token"); g != nil && !valid {
			g.access, g.refresh = "", ""
		}
	}
	if !valid || !i.owns(r, g) || !i.namesAudience(r.Form) || g.request.Get("resource") != r.FormValue("resource") {
		reply(w, http.StatusBadRequest, object{"error": "invalid_grant"})
		return
	}
	g.access, g.refresh = TokenPrefix+rand.Text(), TokenPrefix+rand.Text()
	i.tokens[g.access], i.tokens[g.refresh] = g, g
	reply(w, http.StatusOK, object{"access_token": g.access, "refresh_token": g.refresh, "token_type": "Bearer", "expires_in": cmp.Or(i.Life.Load(), 3600)})
}

func (i *Issuer) revoke(w http.ResponseWriter, r *http.Request) {
	if g := i.tokens[r.FormValue("token")]; i.owns(r, g) {
		g.access, g.refresh = "", ""
	} else {
		reply(w, http.StatusUnauthorized, object{"error": "invalid_client"})
	}
}

// Protect lets in only the live access tokens that were issued for the server behind it.
func (i *Issuer) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resource := "http://" + r.Host + "/mcp"
		if r.URL.Path == "/about" {
			reply(w, http.StatusOK, object{"resource": resource, "authorization_servers": []string{i.URL}})
			return
		}
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		i.mu.Lock()
		g := i.tokens[token]
		live := g != nil && g.access == token && (g.request.Get("resource") == resource || i.Entra.Load())
		i.mu.Unlock()
		if !live {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="http://%s/about", scope="files"`, r.Host))
			reply(w, http.StatusUnauthorized, object{"error": "invalid_token"})
			return
		}
		r.Header.Set(AccountHeader, g.account)
		next.ServeHTTP(w, r)
	})
}

// Expire ends every access token and, if asked, every refresh token.
func (i *Issuer) Expire(refreshToo bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, g := range i.tokens {
		if g.access = ""; refreshToo {
			g.refresh = ""
		}
	}
}

// Refreshes counts the refresh requests so far.
func (i *Issuer) Refreshes() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.refreshes
}

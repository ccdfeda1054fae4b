// Package faketeams is a strict Microsoft Teams: sign-in, signing keys, the Bot Connector and Graph's app installations.
package faketeams

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/ffai/ffai/tests/fakechat"
)

type object = map[string]any

const (
	// Secret is the bot's.
	Secret         = "teams-canary-secret-0123456789"
	connectorScope = "https://api.botframework.com/.default"
	graphScope     = "https://graph.microsoft.com/.default"
	catalogID      = "b7c0a1de-0000-4000-8000-00000000ca7a"
)

// signingKey is listed twice: once endorsed for Teams, and once only for another channel.
var signingKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// Teams is one tenant with one bot.
type Teams struct {
	fakechat.Ledger
	URL, AppID, TenantID string

	client *http.Client
	token  func() string

	lock    sync.Mutex
	webhook string
	// roles are the bot's permissions in Graph.
	roles []string
	// scopes has each token that was issued.
	scopes map[string]string
	// installed has everyone in the tenant, and whether they have the app.
	installed map[string]bool
	// profiles are by object id.
	profiles map[string]object
	// chats has the ledger's name for each conversation id.
	chats   map[string]string
	streams map[string]*stream
	files   map[string][]byte
	sent    map[string]time.Time
}

// Start serves until cleanup.
func Start(t interface{ Cleanup(func()) }) *Teams {
	f := &Teams{
		AppID: uuid.NewString(), TenantID: uuid.NewString(),
		client:   &http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
		roles:    []string{"TeamsAppInstallation.ReadWriteSelfForUser.All", "AppCatalog.Read.All"},
		profiles: map[string]object{},
		scopes:   map[string]string{}, installed: map[string]bool{}, chats: map[string]string{}, streams: map[string]*stream{}, files: map[string][]byte{}, sent: map[string]time.Time{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /login/{tenant}/oauth2/v2.0/token", f.signIn)
	mux.HandleFunc("GET /metadata", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"jwks_uri": f.URL + "/keys"})
	})
	mux.HandleFunc("GET /keys", listKeys)
	mux.HandleFunc("POST /connector/v3/conversations", f.needs(connectorScope, f.openChat))
	mux.HandleFunc("POST /connector/v3/conversations/{chat}/activities", f.needs(connectorScope, f.takeActivity))
	mux.HandleFunc("PUT /connector/v3/conversations/{chat}/activities/{id}", f.needs(connectorScope, f.takeActivity))
	mux.HandleFunc("GET /connector/v3/conversations/{chat}/members/{id}", f.needs(connectorScope, f.describeMember))
	mux.HandleFunc("GET /connector/v3/attachments/{id}/views/original", f.needs(connectorScope, f.download))
	mux.HandleFunc("GET /graph/download/{id}", f.download)
	mux.HandleFunc("GET /graph/appCatalogs/teamsApps", f.needs(graphScope, f.findApp))
	mux.HandleFunc("POST /graph/users/{id}/teamwork/installedApps", f.needs(graphScope, f.install))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		f.reject(w, http.StatusNotFound, "NotFound", "there is no "+r.Method+" "+r.URL.Path)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Cleanup(f.client.CloseIdleConnections)
	f.URL, f.token = server.URL, sync.OnceValue(func() string { return f.sign(f.claims(), "teams") })
	return f
}

// Traits implements fakechat.Platform.
func (f *Teams) Traits() fakechat.Traits {
	return fakechat.Traits{Name: "teams", Groups: true, Buttons: true, Tables: true, Forms: true, Edits: true, Streams: true, Quotes: true, TextBytes: maxActivityBytes / 2}
}

// Settings implements fakechat.Platform.
func (f *Teams) Settings() map[string]any {
	return object{
		"appId": f.AppID, "tenantId": f.TenantID, "clientSecret": object{"value": Secret},
		"loginUrl": f.URL + "/login", "graphUrl": f.URL + "/graph", "metadataUrl": f.URL + "/metadata", "serviceUrl": f.URL + "/connector",
	}
}

func (f *Teams) locked() (unlock func()) {
	f.lock.Lock()
	return f.lock.Unlock
}

// Connect implements fakechat.Platform.
func (f *Teams) Connect(webhookURL string) {
	defer f.locked()()
	f.webhook = webhookURL
}

// NewPerson implements fakechat.Platform. Their id is their object id, and they have the app once they write to the bot.
func (f *Teams) NewPerson(name string) fakechat.Person {
	defer f.locked()()
	person := fakechat.Person{ID: uuid.NewString(), Name: name}
	f.installed[person.ID] = false
	return person
}

// SetProfile gives a person fields such as userPrincipalName, email, userRole and tenantId.
func (f *Teams) SetProfile(person fakechat.Person, fields map[string]any) {
	defer f.locked()()
	f.profiles[person.ID] = fields
}

func (f *Teams) describeMember(w http.ResponseWriter, r *http.Request) {
	defer f.locked()()
	id := r.PathValue("id")
	if _, known := f.chats[r.PathValue("chat")]; !known {
		f.reject(w, http.StatusNotFound, "ConversationNotFound", r.PathValue("chat"))
		return
	}
	member := object{"id": "29:1" + id, "aadObjectId": id, "userPrincipalName": id + "@tenant.example", "tenantId": f.TenantID, "userRole": "user"}
	maps.Copy(member, f.profiles[id])
	answer(w, http.StatusOK, member)
}

// SetRoles replaces the bot's permissions in Graph.
func (f *Teams) SetRoles(roles ...string) {
	defer f.locked()()
	f.roles = roles
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	answer(w, status, object{"error": object{"code": code, "message": message}})
}

// reject refuses what no bot should have sent.
func (f *Teams) reject(w http.ResponseWriter, status int, code, message string) {
	f.Violate("%d %s: %s", status, code, message)
	refuse(w, status, code, message)
}

func listKeys(w http.ResponseWriter, _ *http.Request) {
	key := func(id string, endorsements ...string) object {
		return object{"kty": "RSA", "use": "sig", "kid": id, "e": "AQAB", "n": base64.RawURLEncoding.EncodeToString(signingKey().N.Bytes()), "endorsements": endorsements}
	}
	answer(w, http.StatusOK, object{"keys": []object{key("webchat", "webchat"), key("teams", "skype", "msteams")}})
}

func (f *Teams) signIn(w http.ResponseWriter, r *http.Request) {
	scope := r.PostFormValue("scope")
	switch {
	case r.PathValue("tenant") != f.TenantID || r.PostFormValue("client_id") != f.AppID:
		answer(w, http.StatusBadRequest, object{"error": "unauthorized_client", "error_description": "AADSTS700016: The application was not found in the directory."})
	case r.PostFormValue("client_secret") != Secret || f.Revoked():
		answer(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided.\r\nTrace ID: 1"})
	case r.PostFormValue("grant_type") != "client_credentials" || scope != connectorScope && scope != graphScope:
		f.reject(w, http.StatusBadRequest, "invalid_scope", scope)
	default:
		defer f.locked()()
		token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"roles": f.roles, "jti": rand.Text()}).SignedString([]byte(Secret))
		f.scopes[token] = scope
		answer(w, http.StatusOK, object{"token_type": "Bearer", "expires_in": 3599, "access_token": token})
	}
}

func (f *Teams) needs(scope string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		unlock := f.locked()
		given := f.scopes[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		unlock()
		switch {
		case given != scope:
			f.reject(w, http.StatusUnauthorized, "Unauthorized", r.URL.Path+" needs a token for "+scope)
		case f.Revoked():
			answer(w, http.StatusUnauthorized, object{"message": "Authorization has been denied for this request."})
		default:
			next(w, r)
		}
	}
}

func (f *Teams) download(w http.ResponseWriter, r *http.Request) {
	defer f.locked()()
	if strings.HasPrefix(r.URL.Path, "/graph/") && r.Header.Get("Authorization") != "" {
		f.reject(w, http.StatusUnauthorized, "Unauthorized", "a download address takes no token")
		return
	}
	_, _ = w.Write(f.files[r.PathValue("id")])
}

func (f *Teams) findApp(w http.ResponseWriter, r *http.Request) {
	defer f.locked()()
	switch {
	case !slices.Contains(f.roles, "AppCatalog.Read.All"):
		refuse(w, http.StatusForbidden, "Forbidden", "Missing role permissions on the request.")
	case r.URL.Query().Get("$filter") == "externalId eq '"+f.AppID+"'":
		answer(w, http.StatusOK, object{"value": []object{{"id": catalogID, "externalId": f.AppID}}})
	default:
		answer(w, http.StatusOK, object{"value": []object{}})
	}
}

func (f *Teams) install(w http.ResponseWriter, r *http.Request) {
	var body map[string]string
	_ = json.NewDecoder(r.Body).Decode(&body)
	defer f.locked()()
	switch installed, known := f.installed[r.PathValue("id")]; {
	case !slices.Contains(f.roles, "TeamsAppInstallation.ReadWriteSelfForUser.All"):
		refuse(w, http.StatusForbidden, "Forbidden", "Missing role permissions on the request.")
	case !known:
		refuse(w, http.StatusNotFound, "NotFound", "The user was not found.")
	case body["teamsApp@odata.bind"] != f.URL+"/graph/appCatalogs/teamsApps/"+catalogID:
		f.reject(w, http.StatusBadRequest, "BadRequest", "the app is not named by its id in the catalogue")
	case installed:
		refuse(w, http.StatusConflict, "Conflict", "The app is already installed.")
	default:
		f.installed[r.PathValue("id")] = true
		w.WriteHeader(http.StatusCreated)
	}
}

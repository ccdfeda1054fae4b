package browser_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/identity"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/sandboxrunner/internal/browser"
	"github.com/ffai/ffai/services/sandboxrunner/internal/sandbox"
	"github.com/ffai/ffai/tests/sandboxtest"
)

// loopback is an organisation that the operator has allowed this machine's two names.
type loopback struct {
	directoryv1.DirectoryServiceClient
}

func (loopback) GetOrganization(context.Context, *directoryv1.GetOrganizationRequest, ...grpc.CallOption) (*directoryv1.GetOrganizationResponse, error) {
	return &directoryv1.GetOrganizationResponse{Organization: &directoryv1.Organization{AllowedHosts: []string{"127.0.0.1", "localhost"}}}, nil
}

func replica(t *testing.T, profiles string, changes ...func(*browser.Config)) *browser.Server {
	sandboxtest.NeedChromium(t)
	guard, err := egress.NewGuard(loopback{})
	require.NoError(t, err)
	config := browser.Config{
		Adapter: sandbox.Bubblewrap{}, Problem: func() string { return "" }, Guard: guard, Profiles: profiles, Browsers: 2, Idle: time.Hour,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	for _, change := range changes {
		change(&config)
	}
	server := browser.NewServer(config)
	t.Cleanup(server.Close)
	return server
}

// site serves pages by path. At /signin it sets a cookie, at /who it shows it, and with ?to= it redirects.
type site struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func newSite(t *testing.T, pages map[string]string) *site {
	return startSite(t, pages, (*httptest.Server).Start)
}

func startSite(t *testing.T, pages map[string]string, start func(*httptest.Server)) *site {
	s := new(site)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.URL.RequestURI())
		s.mu.Unlock()
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		switch page, known := pages[r.URL.Path]; {
		case r.FormValue("to") != "":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case r.URL.Path == "/signin":
			http.SetCookie(w, &http.Cookie{Name: "user", Value: r.FormValue("user"), HttpOnly: true, Path: "/"})
			http.Redirect(w, r, "/who", http.StatusFound)
		case r.URL.Path == "/who":
			fmt.Fprintf(w, "<p>Cookies: (%s)", r.Header.Get("Cookie"))
		case r.URL.Path == "/download":
			w.Header().Set("Content-Disposition", "attachment")
		case !known:
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, page)
		}
	}))
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func (s *site) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

// byName is the site's address under this machine's other name.
func (s *site) byName() string { return strings.Replace(s.URL, "127.0.0.1", "localhost", 1) }

// visitor is one session of a user's.
type visitor struct {
	t       *testing.T
	server  *browser.Server
	ctx     context.Context
	session string
	domains []string
	key     [32]byte
	last    *pb.BrowseResponse
}

func visit(t *testing.T, server *browser.Server, user string) *visitor {
	ctx := identity.WithCaller(t.Context(), identity.Caller{Principal: &identity.Principal{OrgID: "org", UserID: user}})
	return &visitor{t: t, server: server, ctx: ctx, session: uuid.NewString(), domains: []string{"127.0.0.1"}, key: sha256.Sum256([]byte(user))}
}

func (v *visitor) try(req *pb.BrowseRequest) (*pb.BrowseResponse, error) {
	req.SessionId, req.AllowedDomains, req.ProfileKey = v.session, v.domains, v.key[:]
	return v.server.Browse(v.ctx, req)
}

func (v *visitor) step(req *pb.BrowseRequest) string {
	v.t.Helper()
	resp, err := v.try(req)
	require.NoError(v.t, err)
	if v.t.Log(resp.GetText()); !resp.GetFailed() {
		v.last = resp
	}
	return resp.GetText()
}

func opening(address string) *pb.BrowseRequest {
	return &pb.BrowseRequest{Step: &pb.BrowseRequest_Open{Open: address}}
}

func (v *visitor) open(address string) string { return v.step(opening(address)) }

func (v *visitor) read() string {
	return v.step(&pb.BrowseRequest{Step: &pb.BrowseRequest_Read{Read: true}})
}

// sees reads until the page has some text, since no wait for a page is long enough on every machine.
func (v *visitor) sees(text string) string {
	v.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(v.last.GetText(), text) && time.Now().Before(deadline); {
		v.read()
	}
	require.Contains(v.t, v.last.GetText(), text)
	return v.last.GetText()
}

// element finds a control in the last page, as a model would.
func (v *visitor) element(name string) *pb.BrowserElement {
	v.t.Helper()
	found := regexp.MustCompile(`\[(e\d+) \w+ "` + regexp.QuoteMeta(name) + `"`).FindStringSubmatch(v.last.GetText())
	require.NotNil(v.t, found, "no %q in:\n%s", name, v.last.GetText())
	return &pb.BrowserElement{Url: v.last.GetUrl(), Ref: found[1], Name: name}
}

func (v *visitor) click(element *pb.BrowserElement) string {
	return v.step(&pb.BrowseRequest{Step: &pb.BrowseRequest_Click{Click: &pb.BrowserClick{Element: element}}})
}

func (v *visitor) fill(name, text string, submit bool) string {
	return v.step(&pb.BrowseRequest{Step: &pb.BrowseRequest_Type{Type: &pb.BrowserTyping{Element: v.element(name), Text: text, Submit: submit}}})
}

// Package edge decides which requests get in, and answers those that need no service.
package edge

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"unicode/utf8"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/telemetry"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/gateway/internal/mcpserver"
	"github.com/ffai/ffai/services/gateway/internal/rest"
)

const maxKeyBytes = 512

var serverSpan = trace.WithSpanKind(trace.SpanKindServer)

// Guard lets through the requests that have a valid key and keep within the
// limits, and gives each the signed token of the key's user.
type Guard struct {
	// life ends the streams that have left their requests.
	life    context.Context
	keys    *fresh.Cache[string, *directoryv1.AuthenticateResponse]
	calls   *inFlight
	proxies Proxies
}

// NewGuard keeps one set of limits for all its doors.
func NewGuard(life context.Context, directory directoryv1.DirectoryServiceClient, proxies Proxies, capacity Capacity) *Guard {
	authenticate := func(ctx context.Context, key string, _ *directoryv1.AuthenticateResponse) (*directoryv1.AuthenticateResponse, error) {
		return directory.Authenticate(ctx, &directoryv1.AuthenticateRequest{ApiKey: key})
	}
	return &Guard{life: life, keys: fresh.New(16384, authenticate), calls: newInFlight(capacity), proxies: proxies}
}

// door is one way through the guard.
type door struct {
	*Guard
	next http.Handler
	// forOutsideAgents lets in the keys that work nowhere else.
	forOutsideAgents bool
	// admitBody answers a request that it refuses. Without it, next reads and limits whatever comes.
	admitBody func(http.ResponseWriter, *http.Request) bool
}

// wholeBody puts a body in memory.
func wholeBody(w http.ResponseWriter, r *http.Request) bool {
	return wellFormed(w, r) && readBody(w, r, maxBodyBytes)
}

func wholeBodyOrUpload(w http.ResponseWriter, r *http.Request) bool {
	return wellFormed(w, r) && (rest.IsUpload(r) || readBody(w, r, maxBodyBytes))
}

// begin starts a request's span.
func begin(w http.ResponseWriter, r *http.Request) (context.Context, trace.Span) {
	w.Header().Set("Cache-Control", "no-store")
	return telemetry.Span(telemetry.Continue(r.Context(), r.Header.Get(telemetry.Header)), "ffai.gateway "+r.Method, serverSpan)
}

func (d door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, span := begin(w, r)
	defer span.End()
	admitted := admission{d.Guard, r.Header.Get("Authorization")}
	user, err := admitted.authenticate(ctx)
	if err != nil {
		rest.WriteError(w, err)
		return
	}
	if user.GetMcpOnly() {
		if ctx = mcpserver.Confined(ctx); !d.forOutsideAgents {
			rest.WriteError(w, status.Error(codes.PermissionDenied, "this key is an outside agent's, and works only at "+mcpserver.Path+" and with Git"))
			return
		}
	}
	allowance := allowanceFor(r)
	leave, err := d.calls.enter(ctx, account{user.GetOrgId(), user.GetUserId(), allowance})
	if err != nil {
		rest.WriteError(w, err)
		return
	}
	defer func() { leave() }()
	r = r.WithContext(admitted.into(ctx, user.GetToken()))
	if allowance == watching {
		r = rest.Detachable(w, r, func() (context.Context, func()) {
			lasting, end := context.WithCancel(trace.ContextWithSpanContext(d.life, span.SpanContext()))
			free := leave
			leave = func() {}
			return admitted.into(lasting, user.GetToken()), sync.OnceFunc(func() { end(); free() })
		})
	}
	if d.admitBody == nil || d.admitBody(w, r) {
		d.next.ServeHTTP(w, r)
	}
}

func (a admission) authenticate(ctx context.Context) (*directoryv1.AuthenticateResponse, error) {
	scheme, key, _ := strings.Cut(a.authorization, " ")
	if key = strings.TrimSpace(key); !strings.EqualFold(scheme, "Bearer") || key == "" {
		return nil, status.Error(codes.Unauthenticated, "send an API key in the header Authorization: Bearer KEY")
	}
	if len(key) > maxKeyBytes || !utf8.ValidString(key) {
		return nil, status.Error(codes.Unauthenticated, "the API key is not valid")
	}
	return a.guard.keys.Get(ctx, key)
}

type admissionKey struct{}

// admission is how a request got in.
type admission struct {
	guard         *Guard
	authorization string
}

func (a admission) into(ctx context.Context, token string) context.Context {
	return identity.WithToken(context.WithValue(ctx, admissionKey{}, a), token)
}

// renewed gives a request's context a new token, since a stream may outlast its first.
func renewed(ctx context.Context) (context.Context, error) {
	user, err := ctx.Value(admissionKey{}).(admission).authenticate(ctx)
	return identity.WithToken(ctx, user.GetToken()), err
}

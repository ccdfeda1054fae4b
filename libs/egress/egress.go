// Package egress makes every HTTP request that leaves FFAI. Only the operator's
// URLs, and hosts that the operator allowed to an organisation, may reach a
// private address; all others are checked when dialled. No redirect is followed,
// so a credential goes only where it was bound.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
)

// ErrPrivate is wrapped by the error for an address that may not be dialled.
var ErrPrivate = errors.New("is a private address, which only the operator can configure or allow")

// ErrRedirect is wrapped by the error for a redirect.
var ErrRedirect = errors.New("redirects are not followed")

// Guard hands out clients, which share its connection pools.
type Guard struct {
	open         *http.Transport
	public       *publicTransport
	allowedHosts *fresh.Cache[string, []string]
}

// NewGuard reads the proxy (HTTPS_PROXY, HTTP_PROXY, NO_PROXY) and extra
// certificate authorities (FFAI_CA_BUNDLE) from the environment.
func NewGuard(directory directoryv1.DirectoryServiceClient) (*Guard, error) {
	open, public, err := newTransports()
	if err != nil {
		return nil, err
	}
	load := func(ctx context.Context, orgID string, _ []string) ([]string, error) {
		ctx = identity.WithCaller(ctx, identity.Caller{})
		resp, err := directory.GetOrganization(ctx, &directoryv1.GetOrganizationRequest{OrgId: orgID})
		return resp.GetOrganization().GetAllowedHosts(), err
	}
	return &Guard{open: open, public: public, allowedHosts: fresh.New(1024, load)}, nil
}

// Apart has the same rules and pools of its own, for a server that ties a connection to one credential.
func (g *Guard) Apart() *Guard {
	open := g.open.Clone()
	return &Guard{open: open, public: &publicTransport{direct: g.public.direct.Clone(), proxied: open, resolve: g.public.resolve}, allowedHosts: g.allowedHosts}
}

// ParseURL accepts an absolute http or https URL with no credentials in it.
func ParseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return nil, errors.New("must be a URL that starts with http:// or https://")
	case u.User != nil:
		return nil, errors.New("must not hold a user name or password: give credentials in their own field")
	}
	if _, ok := parsePort(u.Port()); !ok && u.Port() != "" {
		return nil, errors.New("must have a port from 1 to 65535")
	}
	return u, nil
}

// Check refuses early a URL of the calling user's that plainly could not be
// dialled. The error wraps ErrPrivate unless the directory could not be asked.
func (g *Guard) Check(ctx context.Context, u *url.URL) error {
	user := identity.From(ctx)
	if user.Can(identity.Operate) || !plainlyPrivate(u.Hostname()) {
		return nil
	}
	if allowed, err := g.allowed(ctx, user.OrgID, u); allowed || err != nil {
		return err
	}
	return fmt.Errorf("%s %w", u.Host, ErrPrivate)
}

func (g *Guard) allowed(ctx context.Context, orgID string, u *url.URL) (bool, error) {
	hosts, err := g.allowedHosts.Get(ctx, orgID)
	return slices.ContainsFunc(hosts, func(host string) bool {
		return strings.EqualFold(host, u.Hostname()) || strings.EqualFold(host, hostPort(u))
	}), err
}

// Client is for a URL of an organisation's; byOperator says who configured it.
// It has no timeout: requests carry their own in their context.
func (g *Guard) Client(orgID string, byOperator bool) *http.Client {
	client := &http.Client{Transport: g.open, CheckRedirect: refuseRedirect}
	if !byOperator {
		client.Transport = &tenantTransport{guard: g, orgID: orgID}
	}
	return client
}

// PublicClient reaches no private address, whatever an organisation was allowed.
func (g *Guard) PublicClient() *http.Client {
	return &http.Client{Transport: g.public, CheckRedirect: refuseRedirect}
}

// WithoutURL drops the address from an HTTP client's error, since its query may hold a key.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("it cannot be reached: %w", wrapped.Err)
	}
	return err
}

func refuseRedirect(next *http.Request, _ []*http.Request) error {
	return fmt.Errorf("the server redirects to %s://%s%s, and %w", next.URL.Scheme, next.URL.Host, next.URL.Path, ErrRedirect)
}

type tenantTransport struct {
	guard *Guard
	orgID string
}

func (t *tenantTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	allowed, err := t.guard.allowed(req.Context(), t.orgID, req.URL)
	switch {
	case err != nil:
		return refuse(req, err)
	case allowed:
		return t.guard.open.RoundTrip(req)
	}
	return t.guard.public.RoundTrip(req)
}

// refuse closes the request's body, as a RoundTripper must.
func refuse(req *http.Request, err error) (*http.Response, error) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, err
}

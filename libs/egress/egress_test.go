package egress

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
)

var errAway = errors.New("the directory is away")

// allowances is a directory that knows the allowed hosts of some organisations.
type allowances struct {
	directoryv1.DirectoryServiceClient
	hosts map[string]string
}

func (a allowances) GetOrganization(_ context.Context, req *directoryv1.GetOrganizationRequest, _ ...grpc.CallOption) (*directoryv1.GetOrganizationResponse, error) {
	if req.GetOrgId() == "unknown" {
		return nil, errAway
	}
	return &directoryv1.GetOrganizationResponse{Organization: &directoryv1.Organization{AllowedHosts: strings.Fields(a.hosts[req.GetOrgId()])}}, nil
}

func newGuard(t *testing.T, hosts, env map[string]string) *Guard {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "FFAI_CA_BUNDLE"} {
		t.Setenv(name, env[name])
		t.Setenv(strings.ToLower(name), "")
	}
	guard, err := NewGuard(allowances{hosts: hosts})
	require.NoError(t, err)
	return guard
}

// counted answers with the URL that it was asked for, as a server or as a proxy that forwards nothing.
func counted(t *testing.T) (*httptest.Server, *atomic.Int64) {
	hits := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		_, _ = io.WriteString(w, r.RequestURI)
	}))
	t.Cleanup(server.Close)
	return server, hits
}

func get(client *http.Client, url string) (string, error) {
	resp, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func TestOnlyTheOperatorAndAllowedHostsReachAPrivateAddress(t *testing.T) {
	server, hits := counted(t)
	hosts := map[string]string{"by host": "127.0.0.1", "by port": server.Listener.Addr().String(), "other port": "127.0.0.1:1"}
	guard := newGuard(t, hosts, nil)
	u, err := ParseURL(server.URL)
	require.NoError(t, err)
	for _, c := range []struct {
		org, permission string
		want            error
	}{
		{"plain", identity.Operate, nil},
		{"by host", "", nil},
		{"by port", "", nil},
		// After the others, so that there is an open connection to be tempted by.
		{"plain", "", ErrPrivate},
		{"other port", "", ErrPrivate},
		{"unknown", "", errAway},
	} {
		user := &identity.Principal{OrgID: c.org, Permissions: []string{c.permission}}
		assert.ErrorIs(t, guard.Check(identity.WithCaller(t.Context(), identity.Caller{Principal: user}), u), c.want, c.org)
		_, err := get(guard.Client(c.org, user.Can(identity.Operate)), server.URL)
		assert.ErrorIs(t, err, c.want, c.org)
	}
	_, err = get(guard.Client("plain", false), "http://localhost:"+u.Port())
	assert.ErrorIs(t, err, ErrPrivate, "a name is checked by what it resolves to")

	client := guard.Client("by host", false)
	delete(hosts, "by host")
	fresh.Settle(t.Context())
	_, err = get(client, server.URL)
	assert.ErrorIs(t, err, ErrPrivate, "an allowance can be taken back")
	assert.EqualValues(t, 3, hits.Load())
}

func TestNoRedirectIsFollowed(t *testing.T) {
	target, hits := counted(t)
	guard := newGuard(t, map[string]string{"org": "127.0.0.1"}, nil)
	for _, code := range []int{301, 302, 303, 307, 308} {
		server := httptest.NewServer(http.RedirectHandler(target.URL, code))
		for _, byOperator := range []bool{true, false} {
			_, err := get(guard.Client("org", byOperator), server.URL)
			assert.ErrorIs(t, err, ErrRedirect)
		}
		server.Close()
	}
	assert.Zero(t, hits.Load())
}

func TestTheProxyIsUsedButIsNoWayInside(t *testing.T) {
	proxy, hits := counted(t)
	guard := newGuard(t, nil, map[string]string{"HTTP_PROXY": proxy.URL})
	guard.public.resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		return map[string][]netip.Addr{"inside.test": {netip.IPv6Loopback()}}[host], nil
	}
	for _, byOperator := range []bool{true, false} {
		asked, err := get(guard.Client("org", byOperator), "http://outside.test/v1")
		require.NoError(t, err)
		assert.Equal(t, "http://outside.test/v1", asked)
	}
	for _, url := range []string{"http://inside.test/", proxy.URL} {
		_, err := get(guard.Client("org", false), url)
		assert.ErrorIs(t, err, ErrPrivate)
	}
	assert.EqualValues(t, 2, hits.Load())
}

func TestTheCABundleIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	_, err := get(newGuard(t, nil, nil).Client("org", true), server.URL)
	require.ErrorContains(t, err, "certificate")

	bundle := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	_, err = get(newGuard(t, nil, map[string]string{"FFAI_CA_BUNDLE": bundle}).Client("org", true), server.URL)
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(bundle, []byte("not a certificate"), 0o600))
	_, err = NewGuard(nil)
	require.ErrorContains(t, err, "holds no PEM certificate")
}

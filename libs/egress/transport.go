package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// newTransports returns one that dials anything and one that dials only public addresses.
func newTransports() (open *http.Transport, public *publicTransport, err error) {
	roots, err := certificateAuthorities()
	if err != nil {
		return nil, nil, err
	}
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	proxied := newTransport(roots, nil)
	proxied.Proxy = func(req *http.Request) (*url.URL, error) { return proxyFor(req.URL) }
	return proxied, &publicTransport{direct: newTransport(roots, refusePrivate), proxied: proxied, resolve: net.DefaultResolver.LookupNetIP}, nil
}

func newTransport(roots *x509.CertPool, control func(string, string, syscall.RawConn) error) *http.Transport {
	dialer := &net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second, Control: control}
	return &http.Transport{
		DialContext:         dialer.DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 512,
		IdleConnTimeout:     60 * time.Second,
		// Requests share an HTTP/2 connection, so a dead one must be noticed.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		// Room for all that a model streams between two reads.
		ReadBufferSize:  16 << 10,
		WriteBufferSize: 16 << 10,
	}
}

// certificateAuthorities is nil, meaning the system's, unless FFAI_CA_BUNDLE adds to them.
func certificateAuthorities() (*x509.CertPool, error) {
	path := os.Getenv("FFAI_CA_BUNDLE")
	if path == "" {
		return nil, nil
	}
	bundle, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("FFAI_CA_BUNDLE: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificates: %w", err)
	}
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("FFAI_CA_BUNDLE: %s holds no PEM certificate", path)
	}
	return roots, nil
}

// refusePrivate runs after name resolution, on the very address about to be dialled.
func refusePrivate(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil || private(target.Addr()) {
		return fmt.Errorf("%s %w", address, ErrPrivate)
	}
	return nil
}

type publicTransport struct {
	direct, proxied *http.Transport
	resolve         func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func (t *publicTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if proxy, err := t.proxied.Proxy(req); proxy == nil && err == nil {
		return t.direct.RoundTrip(req)
	}
	if err := t.checkForProxy(req.Context(), req.URL.Hostname()); err != nil {
		return refuse(req, err)
	}
	return t.proxied.RoundTrip(req)
}

// checkForProxy judges what a name means here, since the proxy does the dialling. A
// name that does not resolve passes: networks with a proxy often have no outside DNS.
func (t *publicTransport) checkForProxy(ctx context.Context, host string) error {
	if host = DialledName(host); plainlyPrivate(host) || internalName.MatchString(host) {
		return fmt.Errorf("%s %w", host, ErrPrivate)
	}
	addresses, _ := t.resolve(ctx, "ip", host)
	if slices.ContainsFunc(addresses, private) {
		return fmt.Errorf("%s %w", host, ErrPrivate)
	}
	return nil
}

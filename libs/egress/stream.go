package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
)

// TLSConfig trusts what the guard's HTTP clients do.
func (g *Guard) TLSConfig() *tls.Config {
	return &tls.Config{RootCAs: g.public.proxied.TLSClientConfig.RootCAs, MinVersion: tls.VersionTLS12}
}

// Stream connects to a URL's host as Client would, for a protocol that speaks for itself, such as gRPC.
func (g *Guard) Stream(ctx context.Context, orgID string, byOperator bool, u *url.URL) (conn net.Conn, err error) {
	open := byOperator
	if !open {
		if open, err = g.allowed(ctx, orgID, u); err != nil {
			return nil, err
		}
	}
	return g.stream(ctx, open, u)
}

// PublicStream connects as PublicClient would.
func (g *Guard) PublicStream(ctx context.Context, u *url.URL) (net.Conn, error) {
	return g.stream(ctx, false, u)
}

func (g *Guard) stream(ctx context.Context, open bool, u *url.URL) (net.Conn, error) {
	t := g.public
	switch proxy, err := t.proxied.Proxy(&http.Request{URL: u}); {
	case err != nil:
		return nil, err
	case proxy == nil && open:
		return t.proxied.DialContext(ctx, "tcp", hostPort(u))
	case proxy == nil:
		return t.direct.DialContext(ctx, "tcp", hostPort(u))
	case !open:
		if err := t.checkForProxy(ctx, u.Hostname()); err != nil {
			return nil, err
		}
		fallthrough
	default:
		return g.tunnel(ctx, proxy, hostPort(u))
	}
}

func (g *Guard) tunnel(ctx context.Context, proxy *url.URL, target string) (net.Conn, error) {
	if proxy.Scheme != "http" && proxy.Scheme != "https" {
		return nil, fmt.Errorf("only an HTTP proxy can carry this connection, not a %s one", proxy.Scheme)
	}
	raw, err := g.public.proxied.DialContext(ctx, "tcp", hostPort(proxy))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := raw
	if proxy.Scheme == "https" {
		config := g.TLSConfig()
		config.ServerName = proxy.Hostname()
		conn = tls.Client(raw, config)
	}
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	// The far end may speak first, so what is read past the proxy's answer is kept.
	reader := bufio.NewReader(conn)
	var resp *http.Response
	if err = req.Write(conn); err == nil {
		resp, err = http.ReadResponse(reader, req) //nolint:bodyclose // Its body is the tunnel.
	}
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy answered %s", resp.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return bufferedConn{conn, reader}, nil
}

type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(into []byte) (int, error) { return c.reader.Read(into) }

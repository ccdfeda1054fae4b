// Package api calls a server's REST interface. Routes come from the contracts'
// HTTP options, so the generated gRPC clients work on top of a Client.
package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/frontends/cli/internal/i18n"
)

// MaxBody is the largest request that a server takes.
const MaxBody = 32 << 20

const (
	dialTimeout = 10 * time.Second
	callTimeout = 10 * time.Minute
)

// Client is one server and the token for it.
type Client struct {
	url, token string
	http       *http.Client
	reached    atomic.Bool
}

// New takes a URL without a trailing slash.
func New(serverURL, token string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return &Client{url: serverURL, token: token, http: &http.Client{
		Transport: transport,
		// A token goes to its own URL and nowhere else.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// URL is the server's.
func (c *Client) URL() string { return c.url }

// Reached reports whether any connection to the server has been made.
func (c *Client) Reached() bool { return c.reached.Load() }

// Invoke calls a unary method by its REST route.
func (c *Client) Invoke(ctx context.Context, method string, in, out any, _ ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	route, err := routeOf(method, in.(proto.Message))
	if err != nil {
		return err
	}
	return c.call(ctx, route, out.(proto.Message))
}

func (c *Client) call(ctx context.Context, route route, out proto.Message) error {
	response, err := c.send(ctx, route, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return c.connectionError(err)
	}
	if route.decode(body, out) != nil {
		return c.foreignError()
	}
	return nil
}

// NewStream completes grpc.ClientConnInterface. Streams are opened with Events.
func (c *Client) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.ErrUnsupported
}

// Ready is nil when the server says that it is ready.
func (c *Client) Ready(ctx context.Context) error {
	response, err := c.send(ctx, route{verb: http.MethodGet, path: "/readyz"}, nil)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// send returns a response only if it is a success.
func (c *Client) send(ctx context.Context, r route, header http.Header) (*http.Response, error) {
	if len(r.body) > MaxBody {
		return nil, i18n.Errorf("the request is larger than the limit of %d MB", MaxBody>>20)
	}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { c.reached.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, r.verb, c.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.rawSize > 0 {
		request.Body, request.GetBody, request.ContentLength = io.NopCloser(r.raw), nil, r.rawSize
	}
	if header != nil {
		request.Header = header.Clone()
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if i18n.Chinese() {
		request.Header.Set("Accept-Language", "zh")
	}
	if r.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.connectionError(err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, refusalOf(response)
	}
	return response, nil
}

func (c *Client) connectionError(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return &ConnectionError{url: c.url, cause: err, reached: c.Reached()}
}

func (c *Client) foreignError() error {
	return i18n.Errorf("%s does not answer like an FFAI server; check the URL", c.url)
}

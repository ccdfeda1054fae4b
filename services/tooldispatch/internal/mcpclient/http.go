package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// streamEndGrace is how long a server has to end a stream after its answer.
const streamEndGrace = time.Second

type httpWire struct {
	http  *transport.StreamableHTTP
	ended atomic.Bool
	// challenge is the latest that the server made.
	challenge atomic.Pointer[Challenge]
}

func openHTTP(_ context.Context, endpoint Endpoint) (wire, error) {
	w, observed := new(httpWire), *endpoint.HTTP
	if observed.Transport = (observer{endpoint.HTTP.Transport}); endpoint.OAuth {
		observed.Transport = challenged{observed.Transport, &w.challenge}
	}
	streamable, err := transport.NewStreamableHTTP(endpoint.URL, transport.WithHTTPBasicClient(&observed),
		transport.WithHTTPHeaders(endpoint.Values), transport.WithHTTPMaxMessageBytes(maxMessageBytes), transport.WithHTTPLogger(quiet))
	w.http = streamable
	return w, err
}

func (w *httpWire) transport() transport.Interface { return w.http }
func (w *httpWire) alive() bool                    { return !w.ended.Load() }

func (w *httpWire) close() {
	w.ended.Store(true)
	// Closing tells the server, which may be slow to answer.
	go w.http.Close()
}

func (w *httpWire) handshake(ctx context.Context, c *client.Client) error {
	err := initialize(ctx, c, "")
	// A server may understand the probe, and yet serve only the older era.
	if _, older := errors.AsType[mcp.UnsupportedProtocolVersionError](err); older {
		return initialize(ctx, c, mcp.LATEST_LEGACY_PROTOCOL_VERSION)
	}
	// The library follows a refused probe with the older handshake, whose failure would hide the cause.
	if challenge := w.challenge.Load(); err != nil && challenge != nil {
		return challenge
	}
	return err
}

func (w *httpWire) send(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, Fate, error) {
	var d delivery
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, deliveryKey{}, &d), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { d.connected.Store(true) },
	})
	var hangUp context.CancelFunc
	d.post, hangUp = context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, hangUp)
	response, err := w.http.SendRequest(ctx, request)
	answered := err == nil
	if stop(); answered && d.streamed {
		time.AfterFunc(streamEndGrace, hangUp)
	} else {
		hangUp()
	}
	if answered && response.Error == nil {
		return response, Unknown, nil
	}
	if answered {
		err = refusal(response.Error)
	}
	// The fate is judged by the POST alone. The library's errors cannot tell an
	// expired session before the call from one met while resuming its answer.
	switch {
	case !d.connected.Load():
		if ctx.Err() == nil {
			w.ended.Store(true)
		}
		return nil, NotSent, err
	case d.sessionExpired(err):
		w.ended.Store(true)
		return nil, NotSent, err
	case d.status == http.StatusBadRequest || d.status == http.StatusNotFound:
		// The server may have been replaced by one of the other era.
		w.ended.Store(true)
		return nil, Refused, err
	case answered || (d.status/100 == 4 && d.status != http.StatusRequestTimeout):
		return nil, Refused, err
	}
	return nil, Unknown, err
}

// delivery is how far a request's POST got.
type delivery struct {
	// post replaces the library's context, which ends as soon as the answer is
	// read. Cutting a stream short of its end would cost a connection for each call.
	post      context.Context
	streamed  bool
	connected atomic.Bool
	inSession bool
	status    int
}

type deliveryKey struct{}

// sessionExpired accepts the 404 of the specification, and the 400 that servers
// modelled on the reference ones send in its place.
func (d *delivery) sessionExpired(err error) bool {
	return d.inSession && (d.status == http.StatusNotFound ||
		(d.status == http.StatusBadRequest && strings.Contains(strings.ToLower(err.Error()), "session")))
}

type observer struct{ next http.RoundTripper }

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	d, ok := request.Context().Value(deliveryKey{}).(*delivery)
	// Later exchanges under the same context resume the answer, or reply to the server's requests.
	if !ok || d.status != 0 {
		return o.exchange(request)
	}
	response, err := o.exchange(request.WithContext(d.post))
	if err != nil {
		return nil, err
	}
	d.status, d.inSession = response.StatusCode, request.Header.Get(transport.HeaderKeySessionID) != ""
	if d.streamed = strings.HasPrefix(response.Header.Get("Content-Type"), streamType); d.streamed {
		// The stream's end, or that of d.post, releases the connection.
		response.Body = io.NopCloser(response.Body)
	}
	return response, nil
}

func (o observer) exchange(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	if err == nil && request.Method == http.MethodPost && response.StatusCode == http.StatusOK {
		relabel(response)
	}
	return response, err
}

// headerFault says why a tool's arguments cannot be repeated as the headers that it asks for.
func headerFault(tool Tool) string {
	if bytes.Contains(tool.InputSchema, []byte("x-mcp-header")) {
		if err := mcp.ValidateParamHeaderAnnotations(&mcp.Tool{Name: tool.Name, RawInputSchema: tool.InputSchema}); err != nil {
			return err.Error()
		}
	}
	return ""
}

// callHeader repeats the parts of a call that the newer era wants as headers.
func callHeader(tool Tool, call params) http.Header {
	name, _ := mcp.EncodeHeaderValue(tool.Name)
	header := http.Header{mcp.HeaderMethod: {string(mcp.MethodToolsCall)}, mcp.HeaderName: {name}}
	if bytes.Contains(tool.InputSchema, []byte("x-mcp-header")) {
		encoded, _ := json.Marshal(call)
		for name, value := range mcp.GenerateParamHeaders(&mcp.Tool{Name: tool.Name, RawInputSchema: tool.InputSchema}, encoded) {
			header.Set(name, value)
		}
	}
	return header
}

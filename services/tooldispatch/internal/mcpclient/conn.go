// Package mcpclient speaks to one MCP server, over Streamable HTTP or a
// process's standard streams, in either protocol era. It keeps JSON as text, so
// no number is rounded, and it never sends a request twice.
package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/ffai/ffai/libs/secrets"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
)

const (
	// maxMessageBytes is the hard limit on one message from a server.
	maxMessageBytes = 32 << 20
	cancelTimeout   = 5 * time.Second
	// firstRequestID is clear of the ids that the library gives to handshakes.
	firstRequestID = 1 << 30
)

var (
	self  = mcp.Implementation{Name: "ffai", Version: "1"}
	quiet = slog.New(slog.DiscardHandler)
)

// Endpoint is a server: either URL and HTTP, or Command and Sandbox.
type Endpoint struct {
	URL  string
	HTTP *http.Client
	// OAuth makes a refused token an Error with a Challenge.
	OAuth bool

	Command string
	Args    []string
	Sandbox sandboxrunnerv1.SandboxRunnerServiceClient

	// Values are the request's headers, or the process's variables.
	Values map[string]string
	// ToolsChanged is called when the server announces a new list. It must not block.
	ToolsChanged func()
}

// wire is what differs between the transports.
type wire interface {
	transport() transport.Interface
	handshake(ctx context.Context, c *client.Client) error
	// send also says what became of a request that got no result.
	send(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, Fate, error)
	alive() bool
	close()
}

// Conn is a connection. It is safe for concurrent use, and its errors are *Error.
type Conn struct {
	// Version is the protocol version agreed on.
	Version string

	wire     wire
	secrets  []string
	requests atomic.Int64
	// meta is what every request carries in the era without a handshake.
	meta         json.RawMessage
	hasResources bool
	// followed has the running calls' *progress.Latest, by token.
	followed sync.Map
}

// Connect returns a connection that outlives ctx.
func Connect(ctx context.Context, endpoint Endpoint) (*Conn, error) {
	c := &Conn{secrets: confidentialValues(endpoint)}
	open := openHTTP
	if endpoint.Command != "" {
		open = openStdio
	}
	var err error
	if c.wire, err = open(ctx, endpoint); err != nil {
		return nil, c.explain(err, NotSent)
	}
	session := client.NewClient(c.wire.transport())
	session.OnNotification(func(notification mcp.JSONRPCNotification) {
		switch notification.Method {
		case mcp.MethodNotificationToolsListChanged:
			endpoint.ToolsChanged()
		case "notifications/progress":
			c.hearProgress(notification)
		}
	})
	if err = session.Start(context.WithoutCancel(ctx)); err == nil {
		err = c.wire.handshake(ctx, session)
	}
	if err != nil {
		c.Close()
		return nil, c.explain(err, NotSent)
	}
	c.hasResources = session.GetServerCapabilities().Resources != nil
	if c.Version = session.ProtocolVersion(); mcp.IsModernProtocol(c.Version) {
		c.meta, _ = json.Marshal(map[string]any{
			mcp.MetaKeyProtocolVersion: c.Version, mcp.MetaKeyClientCapabilities: struct{}{}, mcp.MetaKeyClientInfo: self,
		})
	}
	return c, nil
}

// initialize proposes a version. Given none, it probes for the newest era and falls back.
func initialize(ctx context.Context, c *client.Client, version string) error {
	_, err := c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: version, ClientInfo: self}})
	return err
}

// Alive is false once the process or session is known to have ended.
func (c *Conn) Alive() bool { return c.wire.alive() }

// Close ends the process or session, and any request in flight.
func (c *Conn) Close() { c.wire.close() }

type params struct {
	Meta      json.RawMessage `json:"_meta,omitempty"`
	Cursor    string          `json:"cursor,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	URI       string          `json:"uri,omitempty"`

	RequestState   json.RawMessage            `json:"requestState,omitempty"`
	InputResponses map[string]json.RawMessage `json:"inputResponses,omitempty"`
}

// Call sends one tools/call.
func (c *Conn) Call(ctx context.Context, tool Tool, input string) (Result, error) {
	call := params{Name: tool.Name, Arguments: json.RawMessage(input)}
	var header http.Header
	if c.meta != nil {
		header = callHeader(tool, call)
	}
	defer c.follow(ctx, &call)()
	answer, questions, err := c.converse(ctx, mcp.MethodToolsCall, call, header)
	if err != nil {
		return Result{}, err
	}
	result, err := readResult(answer)
	if err != nil {
		return Result{}, c.explain(fmt.Errorf("its answer is malformed: %w", err), Unknown)
	}
	result.Text = c.redact(result.Text) + c.unanswered(questions)
	return result, nil
}

func (c *Conn) request(ctx context.Context, method mcp.MCPMethod, p params, header http.Header) (json.RawMessage, error) {
	if p.Meta == nil {
		p.Meta = c.meta
	}
	if c.meta != nil && header == nil {
		header = http.Header{mcp.HeaderMethod: {string(method)}}
	}
	id := mcp.NewRequestId(firstRequestID + c.requests.Add(1))
	response, fate, err := c.wire.send(ctx, transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: id, Method: string(method), Params: p, Header: header})
	if err == nil {
		return response.Result, nil
	}
	if ctx.Err() != nil && fate == Unknown {
		go c.cancel(id)
	}
	return nil, c.explain(err, fate)
}

// cancel asks the server to stop working on a request. In the newer era, hanging up has said so.
func (c *Conn) cancel(id mcp.RequestId) {
	if _, overHTTP := c.wire.(*httpWire); overHTTP && c.meta != nil {
		return
	}
	ctx, done := context.WithTimeout(context.Background(), cancelTimeout)
	defer done()
	_ = c.wire.transport().SendNotification(ctx, mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION, Notification: mcp.Notification{
		Method: string(mcp.MethodNotificationCancelled),
		Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": id}},
	}})
}

func (c *Conn) redact(text string) string {
	return secrets.Redact(text, c.secrets...)
}

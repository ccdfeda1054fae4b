// Package fakemcp runs a real Streamable HTTP MCP server on loopback, with
// tools that a test scripts.
package fakemcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"
)

// Tool is one scripted tool.
type Tool struct {
	Name        string
	Description string
	// Schema is JSON text; any object is accepted when it is empty.
	Schema string
	// ReadOnlyHint is what the server claims about the tool.
	ReadOnlyHint bool
	// Handle gets the exact text of the arguments. Its context ends when the
	// client hangs up or the server stops. When it is nil, the tool answers "ok".
	Handle func(ctx context.Context, argumentsJSON string) Result
}

// Result is a tool's answer.
type Result struct {
	Text string
	// Structured is JSON text, sent with its digits unchanged.
	Structured string
	IsError    bool
	Images     []Image
}

// Image is a picture in a Result.
type Image struct {
	MediaType string
	Data      []byte
}

// Call is a tools/call as it arrived.
type Call struct {
	Tool      string
	Arguments string
	Header    http.Header
}

// Options change how a server behaves. The zero value speaks both protocol
// eras, lists all tools at once and lets anyone in.
type Options struct {
	PageSize int
	// LegacyOnly speaks only the era with a handshake and sessions.
	LegacyOnly bool
	// RequireHeaders refuses, with 401, a request that lacks one of these values.
	RequireHeaders map[string]string
	// Protect stands before the server, as an OAuth resource's check does.
	Protect func(http.Handler) http.Handler
}

// Server is a running MCP server, which stops when its test ends.
type Server struct {
	URL string

	options Options
	mcp     *server.MCPServer
	address string

	mu    sync.Mutex
	http  *http.Server
	calls []Call
}

// Start runs a server with the default options.
func Start(t testing.TB, tools ...Tool) *Server {
	t.Helper()
	return Options{}.Start(t, tools...)
}

// Start runs a server with these options.
func (o Options) Start(t testing.TB, tools ...Tool) *Server {
	t.Helper()
	settings := []server.ServerOption{server.WithToolCapabilities(true)}
	if o.PageSize > 0 {
		settings = append(settings, server.WithPaginationLimit(o.PageSize))
	}
	s := &Server{options: o, mcp: server.NewMCPServer("fakemcp", "1", settings...), address: "127.0.0.1:0"}
	s.SetTools(tools...)
	s.Restart(t)
	s.URL = "http://" + s.address + "/mcp"
	t.Cleanup(s.Stop)
	return s
}

// Restart stops the server if it runs, and serves at the same URL with no sessions.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop()
	listener, err := net.Listen("tcp", s.address)
	require.NoError(t, err)
	settings := []server.StreamableHTTPOption{
		server.WithStateful(true),
		server.WithMaxRequestBodyBytes(64 << 20),
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
	}
	if s.options.LegacyOnly {
		settings = append(settings, server.WithStreamableHTTPProtocolVersions(mcp.LegacyProtocolVersions()...))
	}
	running := &http.Server{Handler: s.guard(server.NewStreamableHTTPServer(s.mcp, settings...))}
	s.mu.Lock()
	s.address, s.http = listener.Addr().String(), running
	s.mu.Unlock()
	go func() { _ = running.Serve(listener) }()
}

// Stop closes the port and breaks every open request.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.http != nil {
		_ = s.http.Close()
		s.http = nil
	}
}

func (s *Server) guard(next http.Handler) http.Handler {
	if s.options.Protect != nil {
		next = s.options.Protect(next)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range s.options.RequireHeaders {
			if r.Header.Get(name) != value {
				http.Error(w, "wrong or missing "+name, http.StatusUnauthorized)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// SetTools replaces the tools, and tells clients that listen.
func (s *Server) SetTools(tools ...Tool) {
	served := make([]server.ServerTool, len(tools))
	for i, tool := range tools {
		schema := cmp.Or(tool.Schema, `{"type":"object","properties":{}}`)
		served[i] = server.ServerTool{Tool: mcp.NewToolWithRawSchema(tool.Name, tool.Description, json.RawMessage(schema)), Handler: s.handler(tool)}
		served[i].Tool.Annotations.ReadOnlyHint = &tool.ReadOnlyHint
	}
	s.mcp.SetTools(served...)
}

// Calls returns the calls so far, finished or not, in order of arrival.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) handler(tool Tool) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call := Call{Tool: tool.Name, Arguments: string(request.Params.RawArguments), Header: request.Header.Clone()}
		s.mu.Lock()
		s.calls = append(s.calls, call)
		s.mu.Unlock()
		if tool.Handle == nil {
			return mcp.NewToolResultText("ok"), nil
		}
		return tool.Handle(context.WithValue(ctx, metaKey{}, request.Params.Meta), call.Arguments).encode(), nil
	}
}

type metaKey struct{}

// Report tells the client of a call's progress, if it asked. It takes Handle's context.
func Report(ctx context.Context, done, total float64, message string) (sent bool) {
	meta, _ := ctx.Value(metaKey{}).(*mcp.Meta)
	return meta != nil && meta.ProgressToken != nil && server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress",
		map[string]any{"progressToken": meta.ProgressToken, "progress": done, "total": total, "message": message}) == nil
}

func (r Result) encode() *mcp.CallToolResult {
	result := &mcp.CallToolResult{IsError: r.IsError, RawStructuredContent: json.RawMessage(r.Structured)}
	if r.Text != "" {
		result.Content = append(result.Content, mcp.NewTextContent(r.Text))
	}
	for _, image := range r.Images {
		result.Content = append(result.Content, mcp.NewImageContent(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
	}
	return result
}

// Package fakemodel is a scripted model provider on loopback. It speaks OpenAI
// Chat Completions, OpenAI Responses and Anthropic Messages, and refuses what
// the real vendors refuse, in their own error shapes. Requests are served
// concurrently, so a script must guard any state that it keeps.
package fakemodel

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// The protocols, named as in a provider's configuration.
const (
	Chat      = "openai-chat"
	Responses = "openai-responses"
	Anthropic = "anthropic"
)

// Protocols lists them all, for tests that run once with each.
var Protocols = []string{Chat, Responses, Anthropic}

// Script answers a request that passed every check. Unless it ends the reply
// itself, the reply is finished properly when it returns.
type Script func(req Request, w *Reply)

// Option makes a Model stricter.
type Option func(*rules)

type rules struct {
	window    int
	key       string
	reasoning bool
	mistral   bool
	newer     bool
	forgetful bool

	deployed   string
	unverified bool
}

// Window refuses prompts of more tokens, as Request.Tokens counts them.
func Window(tokens int) Option { return func(r *rules) { r.window = tokens } }

// Key refuses requests that carry any other API key.
func Key(key string) Option { return func(r *rules) { r.key = key } }

// RequireReasoning refuses, as DeepSeek does, a Chat Completions tool call that
// comes back without its reasoning_content.
func RequireReasoning() Option { return func(r *rules) { r.reasoning = true } }

// Mistral applies that vendor's rules to Chat Completions: tool-call ids of nine
// letters and digits, no user message straight after a tool's, no extra fields.
func Mistral() Option { return func(r *rules) { r.mistral = true } }

// Newer stands for a server that knows more than this package: it accepts unknown
// fields and kinds of tool, any schema, and instructions among Anthropic's messages.
func Newer() Option { return func(r *rules) { r.newer = true } }

// Forgetful keeps only the number of each request, for runs too long to remember.
func Forgetful() Option { return func(r *rules) { r.forgetful = true } }

// Model is a running provider.
type Model struct {
	// URL is the base URL, which ends in /v1.
	URL string

	rules  rules
	script Script

	mu       sync.Mutex
	requests []Request
	refusals []string
}

// vendor is one protocol's side of a request.
type vendor interface {
	// parse fills in req from its body and headers, or refuses it.
	parse(req *Request, r rules) *refusal
	overflow(tokens, window int) *refusal
	errorBody(*refusal) object
	stream(req Request, w *Reply) emitter
}

// Start serves until the test ends.
func Start(t testing.TB, script Script, options ...Option) *Model {
	m := &Model{script: script}
	for _, option := range options {
		option(&m.rules)
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", m.handler(Chat, chatVendor{}))
	mux.Handle("POST /v1/responses", m.handler(Responses, responsesVendor{}))
	mux.Handle("POST /v1/messages", m.handler(Anthropic, anthropicVendor{}))
	mux.HandleFunc("POST /v1/messages/count_tokens", m.countTokens)
	mux.HandleFunc("POST /v1/embeddings", m.embed)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// Requests returns those that reached the script, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Refusals returns the message of each request that the checks refused.
func (m *Model) Refusals() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.refusals)
}

func (m *Model) handler(protocol string, v vendor) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		req := Request{Protocol: protocol, Body: body, Header: r.Header, RemoteAddr: r.RemoteAddr}
		reply := &Reply{ctx: r.Context(), w: w, vendor: v}
		refused := m.rules.check(&req, v)
		m.record(&req, refused)
		if refused != nil {
			reply.Fail(refused.status, marshal(v.errorBody(refused)), nil)
			return
		}
		reply.req, reply.whole = req, !req.Stream
		m.script(req, reply)
		reply.end()
	}
}

func (m *Model) record(req *Request, refused *refusal) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if refused != nil {
		m.refusals = append(m.refusals, refused.message)
		return
	}
	req.Index = len(m.requests)
	if m.rules.forgetful {
		req = &Request{Index: req.Index}
	}
	m.requests = append(m.requests, *req)
}

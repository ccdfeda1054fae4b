package acprun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/text"
)

const (
	openTimeout = 2 * time.Minute
	// cancelGrace is how long an engine has to end its turn once it is told to.
	cancelGrace = 3 * time.Second
	maxNudges   = 20
)

// MCPServer is one that the engine reaches over HTTP.
type MCPServer struct{ Name, URL, Token string }

// Turn is one prompt, and how to deal with what comes of it.
type Turn struct {
	Engine  engines.Engine
	Meta    acp.Meta
	Servers []MCPServer
	// Session is one to go on from, if the engine still can.
	Session string
	// Opened is told of the session before anything happens in it, and returns the prompt.
	Opened func(session string, resumed bool) (string, error)
	// Permit says why not, and may wait for a person. Call names the engine's tool call.
	Permit     func(ctx context.Context, call string, action engines.Action) (refusal string)
	Transcript *Transcript
}

type conversation struct {
	Turn
	conn *acp.Connection
	// ctx ends with the turn.
	ctx context.Context
	// live is false while a loaded session is replayed.
	live atomic.Bool
	// refusal is the latest, since the last prompt.
	refusal atomic.Pointer[string]
}

// Converse returns ACP's stop reason, or the cause of ctx's end.
func (p *Process) Converse(ctx context.Context, turn Turn) (stop string, err error) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	c := &conversation{Turn: turn, ctx: ctx}
	c.conn = acp.NewConnection(c.handle, p.stdin(), p.stdout)
	c.conn.SetLogger(slog.New(slog.DiscardHandler))
	defer func() {
		if c.live.Store(false); ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	// The protocol's own cancellation comes first, and then this.
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	// An engine that reads nothing could block a write for ever.
	stuck := time.AfterFunc(math.MaxInt64, p.hangUp)
	defer stuck.Stop()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, giveUp)
		if stuck.Stop() {
			stuck.Reset(3 * cancelGrace)
		}
	})()

	session, resumed, err := c.open(ctx)
	if err != nil {
		return "", fmt.Errorf("could not open a session: %w", readable(err))
	}
	prompt, err := turn.Opened(string(session), resumed)
	if err != nil {
		return "", err
	}
	c.live.Store(true)
	defer context.AfterFunc(ctx, func() {
		_ = c.conn.SendNotification(patient, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: session})
	})()
	for nudges := 0; ; nudges++ {
		answer, err := acp.SendRequest[acp.PromptResponse](c.conn, patient, acp.AgentMethodSessionPrompt,
			acp.PromptRequest{SessionId: session, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
		// Codex ends its turn when it is refused, to hear what to do instead.
		refusal := c.refusal.Swap(nil)
		if answer.StopReason != acp.StopReasonCancelled || refusal == nil || ctx.Err() != nil || nudges == maxNudges {
			return string(answer.StopReason), readable(err)
		}
		prompt = "Your last action was not run. " + *refusal + " Go on without it, or report what is left to do."
	}
}

func (c *conversation) open(ctx context.Context) (session acp.SessionId, resumed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	// Otherwise an engine's warnings would come as part of its answer.
	ours := acp.ClientCapabilities{Session: &acp.ClientSessionCapabilities{Notices: &acp.NoticeCapabilities{}}}
	agent, err := acp.SendRequest[acp.InitializeResponse](c.conn, ctx, acp.AgentMethodInitialize,
		acp.InitializeRequest{ProtocolVersion: 1, ClientCapabilities: ours, ClientInfo: &acp.Implementation{Name: "ffai", Version: "1"}})
	can := agent.AgentCapabilities
	switch {
	case err != nil:
		return "", false, err
	case agent.ProtocolVersion != 1:
		return "", false, fmt.Errorf("it speaks version %d of ACP, and FFAI version 1", agent.ProtocolVersion)
	case len(c.Servers) > 0 && !c.Engine.MCP:
		return "", false, errors.New("it cannot be given MCP servers")
	}
	servers := []acp.McpServer{}
	for _, server := range c.Servers {
		headers := []acp.HttpHeader{{Name: "Authorization", Value: "Bearer " + server.Token}}
		servers = append(servers, acp.McpServer{Http: &acp.McpServerHttpInline{Type: "http", Name: server.Name, Url: server.URL, Headers: headers}})
	}
	if session = acp.SessionId(c.Session); session != "" && (can.SessionCapabilities.Resume != nil || can.LoadSession) {
		method := acp.AgentMethodSessionLoad
		if can.SessionCapabilities.Resume != nil && !c.Engine.Loads {
			method = acp.AgentMethodSessionResume
		}
		// Both methods take the same fields. A null answer means that the session is unknown.
		found, err := acp.SendRequest[map[string]json.RawMessage](c.conn, ctx, method, acp.LoadSessionRequest{Meta: c.Meta, SessionId: session, Cwd: engines.WorkDir, McpServers: servers})
		resumed = err == nil && found != nil && (len(found) > 0 || !c.Engine.Loads)
	}
	if !resumed {
		opened, err := acp.SendRequest[acp.NewSessionResponse](c.conn, ctx, acp.AgentMethodSessionNew, acp.NewSessionRequest{Meta: c.Meta, Cwd: engines.WorkDir, McpServers: servers})
		if session = opened.SessionId; err != nil {
			return "", false, err
		}
	}
	if c.Engine.Mode != "" {
		_, err = acp.SendRequest[json.RawMessage](c.conn, ctx, acp.AgentMethodSessionSetMode, acp.SetSessionModeRequest{SessionId: session, ModeId: acp.SessionModeId(c.Engine.Mode)})
	}
	return session, resumed, err
}

// handle offers no files or terminals: the engine has its own, in the sandbox.
func (c *conversation) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	switch method {
	case acp.ClientMethodSessionUpdate:
		var notification acp.SessionNotification
		if json.Unmarshal(params, &notification) == nil && c.live.Load() {
			c.Transcript.update(notification.Update)
		}
		return nil, nil
	case acp.ClientMethodSessionRequestPermission:
		var request acp.RequestPermissionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		return acp.RequestPermissionResponse{Outcome: c.permit(ctx, request)}, nil
	}
	return nil, acp.NewMethodNotFound(method)
}

// permit never picks a lasting option, which the engine would remember in FFAI's place.
func (c *conversation) permit(ctx context.Context, request acp.RequestPermissionRequest) acp.RequestPermissionOutcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	wanted := acp.PermissionOptionKindRejectOnce
	if c.live.Load() {
		call, action := c.Transcript.requested(request.ToolCall)
		if refusal := c.Permit(ctx, call, action); refusal == "" {
			wanted = acp.PermissionOptionKindAllowOnce
		} else {
			c.refusal.Store(&refusal)
		}
	}
	at := slices.IndexFunc(request.Options, func(option acp.PermissionOption) bool { return option.Kind == wanted })
	if at < 0 || ctx.Err() != nil {
		return acp.NewRequestPermissionOutcomeCancelled()
	}
	return acp.NewRequestPermissionOutcomeSelected(request.Options[at].OptionId)
}

func readable(err error) error {
	if refusal, ok := errors.AsType[*acp.RequestError](err); ok {
		return errors.New(text.Head(text.Valid(refusal.Message+" "+string(refusal.Data)), 1000))
	}
	return err
}

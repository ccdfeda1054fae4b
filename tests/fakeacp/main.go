// Command fakeacp is a small, strict ACP agent that stands in for an engine. Like a real one it
// asks a model through FFAI, so a test scripts it with fakemodel. The model has these tools:
//
//	write {path, content}   asks for permission, and writes a file
//	bash {command}          asks for permission, and runs a command
//	unasked {command}       runs one without asking, as a careless engine would
//	crash {}                ends the process
//
// `fakeacp install FOLDER ENGINE...` installs it under those engines' names, for a server
// whose FFAI_SANDBOX_ENGINES is FOLDER. Build it with CGO_ENABLED=0.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/ffai/ffai/libs/engines"
)

func main() {
	if len(os.Args) > 3 && os.Args[1] == "install" {
		if err := install(os.Args[2], os.Args[3:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	a := &agent{}
	a.mu.Lock()
	a.conn = acp.NewConnection(a.handle, os.Stdout, os.Stdin)
	a.mu.Unlock()
	<-a.conn.Done()
}

func install(folder string, names []string) error {
	self, err := os.ReadFile("/proc/self/exe")
	for _, name := range names {
		engine, _ := engines.Find(name)
		dir := filepath.Join(folder, name+"-"+engine.Version)
		launcher := filepath.Join(dir, engines.Launcher)
		//nolint:gosec // A sandbox's account must be able to run it.
		err = errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(launcher, self, 0o755), os.Chmod(launcher, 0o755), os.Chmod(dir, 0o755), os.Chmod(folder, 0o755))
	}
	return err
}

type agent struct {
	conn *acp.Connection

	mu          sync.Mutex
	initialised bool
	session     acp.SessionId
	history     []message
	cancel      context.CancelFunc
}

func (a *agent) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	var request struct {
		ProtocolVersion int
		SessionID       acp.SessionId
		Cwd             string
		McpServers      []json.RawMessage
		Prompt          []acp.ContentBlock
	}
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	opens := method == acp.AgentMethodSessionNew || method == acp.AgentMethodSessionLoad
	switch {
	case method == acp.AgentMethodInitialize && request.ProtocolVersion == 1 && !a.initialised:
		a.initialised = true
		return acp.InitializeResponse{ProtocolVersion: 1, AgentCapabilities: acp.AgentCapabilities{LoadSession: true}}, nil
	case !a.initialised:
		return nil, acp.NewInvalidRequest("initialize with version 1 first")
	case opens && (!filepath.IsAbs(request.Cwd) || request.McpServers == nil):
		return nil, acp.NewInvalidParams("an absolute cwd and mcpServers are required")
	case method == acp.AgentMethodSessionNew:
		a.session, a.history = acp.SessionId(rand.Text()), nil
		return acp.NewSessionResponse{SessionId: a.session}, nil
	case method == acp.AgentMethodSessionLoad:
		return a.load(request.SessionID)
	case a.session == "" || request.SessionID != a.session:
		return nil, acp.NewInvalidParams("no such session")
	case method == acp.AgentMethodSessionSetMode:
		return acp.SetSessionModeResponse{}, nil
	case method == acp.AgentMethodSessionCancel && a.cancel != nil:
		a.cancel()
		return nil, nil
	case method == acp.AgentMethodSessionPrompt && a.cancel == nil && len(request.Prompt) == 1 && request.Prompt[0].Text != nil:
		ctx, a.cancel = context.WithCancel(ctx)
		a.mu.Unlock()
		err := a.turn(ctx, request.Prompt[0].Text.Text)
		a.mu.Lock()
		if a.cancel = nil; ctx.Err() != nil {
			return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
		} else if err != nil {
			return nil, acp.NewInternalError(err.Error())
		}
		return acp.PromptResponse{StopReason: acp.StopReasonEndTurn}, nil
	}
	return nil, acp.NewMethodNotFound(method)
}

func fileOf(session acp.SessionId) string {
	return filepath.Join(os.Getenv("HOME"), filepath.Base(string(session))+".json")
}

// load replays the conversation, as the protocol requires.
func (a *agent) load(session acp.SessionId) (any, *acp.RequestError) {
	stored, err := os.ReadFile(fileOf(session))
	if err != nil || json.Unmarshal(stored, &a.history) != nil {
		return nil, acp.NewInvalidParams("no such session")
	}
	a.session = session
	for _, said := range a.history {
		if said.Role == "assistant" && said.Content != "" {
			a.tell(acp.UpdateAgentMessageText(said.Content))
		}
	}
	return acp.LoadSessionResponse{Meta: acp.Meta{"found": json.RawMessage("true")}}, nil
}

func (a *agent) tell(update acp.SessionUpdate) {
	_ = a.conn.SendNotification(context.Background(), acp.ClientMethodSessionUpdate, acp.SessionNotification{SessionId: a.session, Update: update})
}

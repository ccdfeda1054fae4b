package core

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
)

// Recall reads memories.
var Recall = &Tool{
	Name: "Memory_recall", Original: "Memory.recall",
	Description: "Reads long-term memories by name, or searches them. Search with keywords in both Chinese and English.",
	Schema: schema.MustCompile(`{"type":"object","properties":{"names":{"type":"array","items":{"type":"string"},"maxItems":10},` +
		`"query":{"type":"string"}},"additionalProperties":false}`),
	run: recall,
}

// Propose asks for a memory to be stored or forgotten. It needs no approval, since a review follows.
var Propose = &Tool{
	Name: "Memory_propose", Original: "Memory.propose",
	Description: "Proposes a lasting fact or preference for long-term memory, for the user to review. An existing name replaces that memory. No secrets.",
	Schema: schema.MustCompile(`{"type":"object","properties":{"name":{"type":"string","description":"kebab-case"},` +
		`"description":{"type":"string","description":"The fact, in one line."},"body":{"type":"string","description":"[[name]] links another memory."},` +
		`"scope":{"type":"string","enum":["user","conversation","project","organization","agent","channel"]},` +
		`"category":{"type":"string","enum":["user","feedback","project","reference"]},"forget":{"type":"boolean"}},"required":["name"],"additionalProperties":false}`),
	run: propose,
}

func (c *Call) memorySetting() *workspacev1.Setting {
	where := c.Circumstances
	return &workspacev1.Setting{SessionId: cmp.Or(where.GetRootSessionId(), c.SessionID), ProjectId: where.GetProjectId(), Channel: where.GetSurface()}
}

func recall(ctx context.Context, c *Call) *outcome.Outcome {
	req := &workspacev1.RecallMemoriesRequest{Setting: c.memorySetting(), Query: strings.TrimSpace(c.text("query"))}
	names, _ := c.Input.Field("names").([]any)
	for _, name := range names {
		req.Names = append(req.Names, name.(string))
	}
	if len(names) == 0 && req.GetQuery() == "" {
		return outcome.Failed("Give names or a query.")
	}
	resp, err := patiently(ctx, func(ctx context.Context) (*workspacev1.RecallMemoriesResponse, error) {
		return c.Workspace.RecallMemories(ctx, req)
	})
	if err != nil {
		return outcome.Failed("Memory could not be read: %s", status.Convert(err).Message())
	} else if len(resp.GetMemories()) == 0 {
		return answered("No memory matches. Try other keywords, or the other language.")
	}
	var lines strings.Builder
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, memory := range resp.GetMemories() {
		entry := memory.GetEntry()
		_ = encoder.Encode(struct { // Strings always encode.
			Name        string `json:"name"`
			Updated     string `json:"updated"`
			Description string `json:"description"`
			Body        string `json:"body,omitempty"`
		}{entry.GetScope() + "/" + entry.GetName(), memory.GetUpdateTime().AsTime().Format(time.DateOnly), entry.GetDescription(), entry.GetBody()})
	}
	found := answered("%s", strings.TrimSpace(lines.String()))
	found.Result.Origin = "memory"
	return found
}

func propose(ctx context.Context, c *Call) *outcome.Outcome {
	entry := &workspacev1.MemoryEntry{Name: c.text("name"), Scope: c.text("scope"), Category: c.text("category"), Description: c.text("description"), Body: c.text("body")}
	// Models copy a name as the index spells it.
	if scope, name, ok := strings.Cut(entry.GetName(), "/"); ok && cmp.Or(entry.GetScope(), scope) == scope {
		entry.Scope, entry.Name = scope, name
	}
	resp, err := patiently(ctx, func(ctx context.Context) (*workspacev1.ProposeMemoryResponse, error) {
		return c.Workspace.ProposeMemory(ctx, &workspacev1.ProposeMemoryRequest{Setting: c.memorySetting(), CallId: c.ID, Entry: entry, Forget: c.Input.Field("forget") == true})
	})
	switch proposal := resp.GetProposal(); {
	case fault.Transient(err):
		return outcome.Unknown("FFAI's workspace did not answer")
	case err != nil:
		return outcome.Failed("Nothing was proposed: %s", status.Convert(err).Message())
	case proposal.GetState() == "accepted":
		return answered("Proposal %s was accepted.", proposal.GetId())
	default:
		return answered("Proposal %s waits for review. Memory is unchanged until it is accepted.", proposal.GetId())
	}
}

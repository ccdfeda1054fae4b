package protocol

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
)

const (
	defaultMaxTokens = 32000
	minBudget        = 1024
	ephemeral        = `{"type":"ephemeral"}`
)

var (
	// budgeted matches the models before Claude 4.6, which lack adaptive thinking.
	budgeted = regexp.MustCompile(`claude-(3|[a-z]+-4(-[0-5])?($|[-@]\d{8}))`)
	budgets  = map[string]int{"low": 2048, "medium": 8192, "high": 24576}

	cacheMarker = []byte(`,"cache_control":` + ephemeral)
)

type anthropicCodec struct{}

type anthropicOptions struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Stream    bool   `json:"stream"`
	Thinking  struct {
		Type         string `json:"type"`
		Display      string `json:"display,omitempty"`
		BudgetTokens int    `json:"budget_tokens,omitempty"`
	} `json:"thinking,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

type anthropicTool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

// anthropicMessage must end in its content: see Breakpoint.
type anthropicMessage struct {
	Role    string           `json:"role"`
	Content []anthropicBlock `json:"content"`
}

type anthropicBlock struct {
	Type         string           `json:"type"`
	Text         string           `json:"text,omitempty"`
	Source       *anthropicSource `json:"source,omitempty"`
	Thinking     *string          `json:"thinking,omitempty"`
	Signature    string           `json:"signature,omitempty"`
	Data         string           `json:"data,omitempty"`
	ID           string           `json:"id,omitempty"`
	Name         string           `json:"name,omitempty"`
	Input        json.RawMessage  `json:"input,omitempty"`
	ToolUseID    string           `json:"tool_use_id,omitempty"`
	Content      []anthropicBlock `json:"content,omitempty"`
	IsError      bool             `json:"is_error,omitempty"`
	CacheControl json.RawMessage  `json:"cache_control,omitempty"`
}

type anthropicSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`
	URL       string `json:"url,omitempty"`
}

// anthropicReplay is Thinking.replay.
type anthropicReplay struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func (anthropicCodec) DefaultURL() string { return "https://api.anthropic.com" }

func (anthropicCodec) Endpoint(base *url.URL) string {
	if strings.HasSuffix(strings.TrimRight(base.Path, "/"), "/v1") {
		return base.JoinPath("messages").String()
	}
	return base.JoinPath("v1/messages").String()
}

func (anthropicCodec) Authorize(header http.Header, key string) {
	header.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}

// Breakpoint goes inside a message's last block.
func (anthropicCodec) Breakpoint() ([]byte, int) { return cacheMarker, len("}]},") }

func (anthropicCodec) Head(t Target, _ string, messages []*chatv1.Message) []byte {
	options := anthropicOptions{Model: t.Model.GetName(), MaxTokens: t.MaxOutput, Stream: true}
	if options.MaxTokens == 0 {
		options.MaxTokens = min(defaultMaxTokens, cmp.Or(int(t.Model.GetContextWindow())/4, defaultMaxTokens))
	}
	switch effort := t.EffortSent(); {
	case effort == "":
	case effort == "none" && t.betweenTools:
		options.Thinking.Type = "between_tools"
	case effort == "none":
		options.Thinking.Type = "disabled"
	case !budgeted.MatchString(options.Model):
		options.Thinking.Type, options.Thinking.Display, options.OutputConfig.Effort = "adaptive", "summarized", effort
	case options.MaxTokens >= 2*minBudget && !t.inUnthinkingLoop(messages):
		options.Thinking.Type, options.Thinking.BudgetTokens = "enabled", min(budgets[effort], options.MaxTokens*3/4)
	}
	return head(options)
}

// inUnthinkingLoop reports whether the tool loop under way has no thinking to
// send back. A model with a budget refuses to start thinking in the middle of one.
func (d Dialect) inUnthinkingLoop(messages []*chatv1.Message) bool {
	looping := false
	for _, message := range slices.Backward(messages) {
		if message.GetRole() == chatv1.Role_ROLE_USER && looping {
			break
		}
		if message.GetRole() != chatv1.Role_ROLE_ASSISTANT {
			looping = looping || message.GetRole() == chatv1.Role_ROLE_TOOL
			continue
		}
		if !looping || len(message.GetParts()) > 0 && d.thinkingReplay(message.GetParts()[0].GetThinking(), new(anthropicReplay)) {
			return false
		}
	}
	return looping
}

func (anthropicCodec) Prefix(prefix *chatv1.Prefix) ([]byte, error) {
	var fields struct {
		Tools  []anthropicTool  `json:"tools,omitempty"`
		System []anthropicBlock `json:"system,omitempty"`
	}
	for _, tool := range prefix.GetTools() {
		fields.Tools = append(fields.Tools, anthropicTool{Name: tool.GetName(), Description: tool.GetDescription(), InputSchema: schema(tool)})
	}
	// Tools have a breakpoint of their own, since sessions share them even when their system prompts differ.
	if n := len(fields.Tools); n > 0 {
		fields.Tools[n-1].CacheControl = []byte(ephemeral)
	}
	if !blank(prefix.GetSystem()) {
		fields.System = []anthropicBlock{{Type: "text", Text: prefix.GetSystem(), CacheControl: []byte(ephemeral)}}
	}
	if !blank(prefix.GetPersonal()) {
		fields.System = append(fields.System, anthropicBlock{Type: "text", Text: prefix.GetPersonal()})
	}
	return members(fields, `"messages":[`)
}

func (anthropicCodec) Message(body []byte, d Dialect, message *chatv1.Message) ([]byte, error) {
	switch message.GetRole() {
	case chatv1.Role_ROLE_ASSISTANT:
		return appendItems(body, anthropicMessage{"assistant", d.anthropicAssistant(message)})
	case chatv1.Role_ROLE_TOOL:
		return appendItems(body, anthropicMessage{"user", anthropicResults(message)})
	}
	return appendItems(body, anthropicMessage{"user", userContent(message, anthropicText, anthropicImage)})
}

func anthropicText(text string) anthropicBlock { return anthropicBlock{Type: "text", Text: text} }

func anthropicImage(image *chatv1.Image) anthropicBlock {
	if image.GetMediaType() == ImageLink {
		return anthropicBlock{Type: "image", Source: &anthropicSource{Type: "url", URL: string(image.GetData())}}
	}
	return anthropicBlock{Type: "image", Source: &anthropicSource{Type: "base64", MediaType: image.GetMediaType(), Data: image.GetData()}}
}

func anthropicResults(message *chatv1.Message) (blocks []anthropicBlock) {
	for _, part := range message.GetParts() {
		result := part.GetToolResult()
		content := []anthropicBlock{anthropicText(markedOutput(result))}
		for _, image := range result.GetImages() {
			// A result marked as an error may hold only text.
			if !result.GetIsError() {
				content = append(content, anthropicImage(image))
			}
		}
		blocks = append(blocks, anthropicBlock{Type: "tool_result", ToolUseID: result.GetCallId(), Content: content, IsError: result.GetIsError()})
	}
	return blocks
}

func (d Dialect) anthropicAssistant(message *chatv1.Message) (blocks []anthropicBlock) {
	var calls []anthropicBlock
	endsInAnswer := false
	// Signed blocks keep their place among the calls.
	think := func(block anthropicBlock) {
		blocks, calls, endsInAnswer = append(append(blocks, calls...), block), nil, false
	}
	for _, part := range message.GetParts() {
		var replay anthropicReplay
		switch call := part.GetToolCall(); {
		case call != nil:
			calls = append(calls, anthropicBlock{Type: "tool_use", ID: call.GetId(), Name: callName(call), Input: []byte(callInput(call))})
		case !blank(part.GetText()):
			// Text that followed a call goes before it: results must come straight after their calls.
			blocks, endsInAnswer = append(blocks, anthropicText(part.GetText())), true
		case !d.thinkingReplay(part.GetThinking(), &replay):
		case replay.Redacted != "":
			think(anthropicBlock{Type: "redacted_thinking", Data: replay.Redacted})
		default:
			think(anthropicBlock{Type: "thinking", Thinking: new(part.GetThinking().GetText()), Signature: replay.Signature})
		}
	}
	if calls == nil && !endsInAnswer {
		return append(blocks, anthropicText(noAnswer))
	}
	return append(blocks, calls...)
}

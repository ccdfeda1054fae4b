package protocol

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
)

// The places where servers put reasoning, and so expect it back.
const (
	inReasoningContent = "reasoning_content"
	inReasoning        = "reasoning"
	inContent          = "content"
)

// openAICodec is what the two OpenAI protocols share.
type openAICodec struct{}

func (openAICodec) DefaultURL() string        { return "https://api.openai.com/v1" }
func (openAICodec) Breakpoint() ([]byte, int) { return nil, 0 }

func (openAICodec) Authorize(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

type chatCodec struct{ openAICodec }

type chatOptions struct {
	Model               string                `json:"model"`
	Stream              bool                  `json:"stream"`
	StreamOptions       *openai.StreamOptions `json:"stream_options,omitempty"`
	MaxTokens           int                   `json:"max_tokens,omitempty"`
	MaxCompletionTokens int                   `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string                `json:"reasoning_effort,omitempty"`
	Thinking            json.RawMessage       `json:"thinking,omitempty"`
	EnableThinking      *bool                 `json:"enable_thinking,omitempty"`
	PromptCacheKey      string                `json:"prompt_cache_key,omitempty"`
}

// chatReplay is Thinking.replay.
type chatReplay struct {
	Field   string          `json:"field,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
}

// chatAssistant has what go-openai's message lacks, or drops when it is empty.
type chatAssistant struct {
	Role             string          `json:"role"`
	Content          any             `json:"content"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []chatToolCall  `json:"tool_calls,omitempty"`
}

type chatToolCall struct {
	openai.ToolCall
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

func (chatCodec) Endpoint(base *url.URL) string { return base.JoinPath("chat/completions").String() }

func (chatCodec) Head(t Target, sessionID string, _ []*chatv1.Message) []byte {
	options := chatOptions{Model: t.Model.GetName(), Stream: true, PromptCacheKey: t.cacheKey(sessionID)}
	if !t.NoUsageOption {
		options.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if t.completionCap {
		options.MaxCompletionTokens = t.MaxOutput
	} else {
		options.MaxTokens = t.MaxOutput
	}
	switch effort := t.EffortSent(); {
	case t.qwen && effort != "":
		options.EnableThinking = new(effort != "none")
	case t.deepSeek && effort == "none":
		options.Thinking = []byte(`{"type":"disabled"}`)
	default:
		options.ReasoningEffort = effort
	}
	return head(options)
}

func (chatCodec) Prefix(prefix *chatv1.Prefix) ([]byte, error) {
	var fields struct {
		Tools []openai.Tool `json:"tools,omitempty"`
	}
	for _, tool := range prefix.GetTools() {
		function := &openai.FunctionDefinition{Name: tool.GetName(), Description: tool.GetDescription(), Parameters: schema(tool)}
		fields.Tools = append(fields.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: function})
	}
	body, err := members(fields, `"messages":[`)
	if err != nil || blank(prefix.GetSystem()) {
		return body, err
	}
	return appendItems(body, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: prefix.GetSystem() + prefix.GetPersonal()})
}

func (chatCodec) Message(body []byte, d Dialect, message *chatv1.Message) ([]byte, error) {
	switch message.GetRole() {
	case chatv1.Role_ROLE_ASSISTANT:
		return appendItems(body, d.chatAssistant(message))
	case chatv1.Role_ROLE_TOOL:
		return appendItems(body, d.chatResults(message)...)
	}
	return appendItems(body, chatUser(userContent(message, chatText, chatImage)))
}

func chatText(text string) openai.ChatMessagePart {
	return openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: text}
}

func chatImage(image *chatv1.Image) openai.ChatMessagePart {
	return openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: dataURL(image)}}
}

// chatUser prefers a plain string, which every compatible server takes.
func chatUser(content []openai.ChatMessagePart) openai.ChatCompletionMessage {
	var texts []string
	for _, part := range content {
		if part.ImageURL != nil {
			return openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, MultiContent: content}
		}
		texts = append(texts, part.Text)
	}
	return openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, Content: strings.Join(texts, "\n\n")}
}

// chatResults moves images to a user message, since a tool's cannot hold them.
func (d Dialect) chatResults(message *chatv1.Message) (items []openai.ChatCompletionMessage) {
	var images []openai.ChatMessagePart
	for _, part := range message.GetParts() {
		result := part.GetToolResult()
		content := resultText(result)
		for _, image := range result.GetImages() {
			images = append(images, chatImage(image))
			content += fmt.Sprintf("\n[This result includes image %d of the next user message.]", len(images))
		}
		items = append(items, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleTool, ToolCallID: d.chatCallID(result.GetCallId()), Content: content})
	}
	if images == nil {
		return items
	}
	if d.Mistral {
		items = append(items, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: noAnswer})
	}
	return append(items, chatUser(images))
}

func (d Dialect) chatCallID(id string) string {
	if !d.Mistral {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:9]
}

func (d Dialect) chatAssistant(message *chatv1.Message) chatAssistant {
	item := chatAssistant{Role: openai.ChatMessageRoleAssistant}
	var text, reasoning strings.Builder
	var replay chatReplay
	for _, part := range message.GetParts() {
		text.WriteString(part.GetText())
		if thinking := part.GetThinking(); thinking != nil && d.replays(thinking.GetOrigin()) {
			reasoning.WriteString(thinking.GetText())
			d.thinkingReplay(thinking, &replay)
		}
		if call := part.GetToolCall(); call != nil {
			function := openai.FunctionCall{Name: callName(call), Arguments: callInput(call)}
			item.ToolCalls = append(item.ToolCalls, chatToolCall{
				ToolCall:     openai.ToolCall{ID: d.chatCallID(call.GetId()), Type: openai.ToolTypeFunction, Function: function},
				ExtraContent: d.callReplay(call).Extra,
			})
		}
	}
	if !blank(text.String()) || item.ToolCalls == nil {
		item.Content = orElse(text.String(), noAnswer)
	}
	if d.AlwaysReasoning {
		item.ReasoningContent = new("")
	}
	item.restore(replay, reasoning.String())
	return item
}

// restore puts reasoning back where the server sent it.
func (item *chatAssistant) restore(replay chatReplay, reasoning string) {
	switch {
	case replay.Details != nil:
		item.ReasoningDetails = replay.Details
	case replay.Field == inReasoningContent:
		item.ReasoningContent = &reasoning
	case replay.Field == inReasoning:
		item.Reasoning = reasoning
	case replay.Field == inContent && reasoning != "":
		content := []any{map[string]any{"type": "thinking", "thinking": []any{chatText(reasoning)}}}
		if text, ok := item.Content.(string); ok {
			content = append(content, chatText(text))
		}
		item.Content = content
	}
}

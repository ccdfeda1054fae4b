package protocol

import (
	"encoding/json"
	"net/url"

	openai "github.com/sashabaranov/go-openai"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
)

// minResponseTokens is the lowest cap that OpenAI takes.
const minResponseTokens = 16

type responsesCodec struct{ openAICodec }

// responsesReplay is Thinking.replay: a reasoning item or, since text has no
// replay of its own, the id and phase of the message that follows.
type responsesReplay struct {
	Reasoning json.RawMessage `json:"reasoning,omitempty"`
	MessageID string          `json:"message,omitempty"`
	Phase     string          `json:"phase,omitempty"`
}

type responsesMessage struct {
	openai.ResponseInputMessage
	ID string `json:"id,omitempty"`
}

func (responsesCodec) Endpoint(base *url.URL) string { return base.JoinPath("responses").String() }

func (responsesCodec) Head(t Target, sessionID string, _ []*chatv1.Message) []byte {
	// The new type sheds the request's MarshalJSON, so that its input can be hidden.
	type options openai.CreateResponseRequest
	request := options{Model: t.Model.GetName(), Stream: true, Store: new(false), PromptCacheKey: t.cacheKey(sessionID)}
	if t.MaxOutput > 0 {
		request.MaxOutputTokens = max(t.MaxOutput, minResponseTokens)
	}
	if t.MayReason() {
		request.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	switch effort := t.EffortSent(); {
	case effort == "":
	case effort == "none" || t.noSummary:
		request.Reasoning = &openai.ResponseReasoning{Effort: effort}
	default:
		request.Reasoning = &openai.ResponseReasoning{Effort: effort, Summary: "auto"}
	}
	return head(struct {
		options
		Input any `json:"input,omitempty"`
	}{options: request})
}

func (responsesCodec) Prefix(prefix *chatv1.Prefix) ([]byte, error) {
	fields := struct {
		Instructions string                `json:"instructions,omitempty"`
		Tools        []openai.ResponseTool `json:"tools,omitempty"`
	}{Instructions: prefix.GetSystem() + prefix.GetPersonal()}
	for _, spec := range prefix.GetTools() {
		tool := openai.NewResponseFunctionTool(openai.FunctionDefinition{Name: spec.GetName(), Description: spec.GetDescription(), Parameters: schema(spec)})
		// Left out, strict is on, and makes every optional argument required.
		tool.Parameters["strict"] = false
		fields.Tools = append(fields.Tools, tool)
	}
	return members(fields, `"input":[`)
}

func (responsesCodec) Message(body []byte, d Dialect, message *chatv1.Message) ([]byte, error) {
	switch message.GetRole() {
	case chatv1.Role_ROLE_ASSISTANT:
		return appendItems(body, d.responsesAssistant(message)...)
	case chatv1.Role_ROLE_TOOL:
		return appendItems(body, responsesResults(message)...)
	}
	return appendItems(body, openai.ResponseInputMessage{Type: "message", Role: "user", Content: userContent(message, responsesText, responsesImage)})
}

func responsesText(text string) any {
	return openai.ResponseInputText{Type: "input_text", Text: text}
}

func responsesImage(image *chatv1.Image) any {
	return openai.ResponseInputImage{Type: "input_image", Detail: "auto", ImageURL: dataURL(image)}
}

func responsesResults(message *chatv1.Message) (items []openai.ResponseFunctionCallOutput) {
	for _, part := range message.GetParts() {
		result := part.GetToolResult()
		item := openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: result.GetCallId(), Output: resultText(result)}
		if len(result.GetImages()) > 0 {
			content := []any{responsesText(resultText(result))}
			for _, image := range result.GetImages() {
				content = append(content, responsesImage(image))
			}
			item.Output = content
		}
		items = append(items, item)
	}
	return items
}

// responsesAssistant sends the vendor's item ids only along with the reasoning
// that they are paired with, and no reasoning that nothing follows.
func (d Dialect) responsesAssistant(message *chatv1.Message) (items []any) {
	var next responsesReplay
	reasoned, followed := false, 0
	paired := func(id string) string {
		if reasoned {
			return id
		}
		return ""
	}
	for _, part := range message.GetParts() {
		var replay responsesReplay
		switch call := part.GetToolCall(); {
		case d.thinkingReplay(part.GetThinking(), &replay) && replay.Reasoning != nil:
			items, reasoned = append(items, replay.Reasoning), true
		case part.GetThinking() != nil:
			next = replay
		case call != nil:
			items = append(items, openai.ResponseOutputItem{
				Type: "function_call", ID: paired(d.callReplay(call).ItemID), CallID: call.GetId(), Name: callName(call), Arguments: callInput(call),
			})
			followed = len(items)
		case part.GetText() != "":
			items = append(items, responsesAnswer(part.GetText(), paired(next.MessageID), next.Phase))
			followed, next = len(items), responsesReplay{}
		}
	}
	if followed == 0 {
		return []any{responsesAnswer(noAnswer, "", "")}
	}
	return items[:followed]
}

func responsesAnswer(text, id, phase string) responsesMessage {
	content := []openai.ResponseOutputContent{{Type: "output_text", Text: text}}
	return responsesMessage{ID: id, ResponseInputMessage: openai.ResponseInputMessage{Type: "message", Role: "assistant", Content: content, Phase: phase}}
}

package fakemodel

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const encryptedMark = "sealed:"

type responsesVendor struct{ openAIErrors }

type responsesRequest struct {
	sampling
	Model, Instructions string
	Input               []responsesItem
	Tools               []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  bool
	}
	Stream, Store   bool
	Include         []string
	Reasoning       struct{ Effort, Summary string }
	MaxOutputTokens int    `json:"max_output_tokens"`
	PromptCacheKey  string `json:"prompt_cache_key"`
	Parallel        bool   `json:"parallel_tool_calls"`
	Text            object
}

type responsesItem struct {
	Type, ID, Status, Role, Phase, Name, Arguments string
	Content, Output                                json.RawMessage
	Summary                                        []object
	CallID                                         string `json:"call_id"`
	EncryptedContent                               string `json:"encrypted_content"`
}

func (responsesVendor) overflow(_, _ int) *refusal {
	return tooLong("Your input exceeds the context window of this model. Please adjust your input and try again.")
}

func (responsesVendor) parse(req *Request, r rules) *refusal {
	var body responsesRequest
	listed := req.Body
	if input := gjson.GetBytes(listed, "input"); input.Type == gjson.String {
		listed, _ = sjson.SetBytes(listed, "input", []object{{"role": User, "content": input.Str}})
	}
	if refused := r.decode(listed, &body); refused != nil {
		return refused
	}
	if body.MaxOutputTokens != 0 && body.MaxOutputTokens < 16 {
		return invalid("Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got %d instead.", body.MaxOutputTokens)
	}
	req.Model, req.System, req.Stream = body.Model, body.Instructions, body.Stream
	for _, tool := range body.Tools {
		if tool.Type != "function" && !r.newer {
			return invalid("Missing required parameter: 'tools.type'.")
		}
		req.Tools = append(req.Tools, Tool{tool.Name, tool.Description, string(tool.Parameters)})
	}
	for i, item := range body.Input {
		if item.Type == "reasoning" && (i+1 == len(body.Input) || body.Input[i+1].Role == User) {
			return invalid("Item '%s' of type 'reasoning' was provided without its required following item.", item.ID)
		}
		if refused := item.addTo(req); refused != nil {
			return refused
		}
	}
	return nil
}

func (item responsesItem) addTo(req *Request) *refusal {
	switch item.Type {
	case "message", "":
		return item.addMessage(req)
	case "reasoning":
		return item.addReasoning(req)
	case "function_call":
		message := req.open(Assistant)
		message.Calls = append(message.Calls, Call{item.CallID, item.Name, item.Arguments})
		return nil
	case "function_call_output":
		if item.Output == nil {
			return invalid("Missing required parameter: 'input.output'.")
		}
		text, images, refused := readContent(item.Output, "input_text", "input_image")
		req.addResult(Result{CallID: item.CallID, Output: text}, images)
		return refused
	}
	return invalid("Invalid value for 'input.type': '%s'.", item.Type)
}

func (item responsesItem) addMessage(req *Request) *refusal {
	if item.Content == nil {
		return invalid("Missing required parameter: 'input.content'.")
	}
	if item.Role == Assistant {
		text, _, refused := readContent(item.Content, "output_text")
		req.open(Assistant).Text += text
		return refused
	}
	text, images, refused := readContent(item.Content, "input_text", "input_image")
	if item.Role == User {
		req.Messages = append(req.Messages, Message{Role: User, Text: text, Images: images})
	} else {
		req.System += text
	}
	return refused
}

func (item responsesItem) addReasoning(req *Request) *refusal {
	sealed, ours := strings.CutPrefix(item.EncryptedContent, encryptedMark)
	text, err := base64.StdEncoding.DecodeString(sealed)
	switch {
	case item.Summary == nil:
		return invalid("Missing required parameter: 'input.summary'.")
	case item.EncryptedContent == "":
		return &refusal{http.StatusNotFound, "", "Item with id '" + item.ID + "' not found. Items are not persisted when `store` is set to false."}
	case !ours || err != nil:
		return &refusal{http.StatusBadRequest, "invalid_encrypted_content", "The encrypted content for item " + item.ID + " could not be verified."}
	}
	req.open(Assistant).Reasoning += string(text)
	return nil
}

type responsesStream struct {
	req    Request
	w      *Reply
	output []object
	// message is the text of the open message item, if there is one.
	message *strings.Builder
}

func (responsesVendor) stream(req Request, w *Reply) emitter {
	w.event("response.created", object{"response": object{"id": "resp_fake", "object": "response", "status": "in_progress", "model": req.Model, "output": []object{}}})
	return &responsesStream{req: req, w: w, output: []object{}}
}

func (s *responsesStream) add(prefix string, item object) {
	s.closeMessage()
	item["id"] = fmt.Sprintf("%s_%d_%d", prefix, s.req.Index, len(s.output))
	s.output = append(s.output, item)
	s.w.event("response.output_item.added", object{"output_index": len(s.output) - 1, "item": item})
}

// about sends an event about the last item's only part.
func (s *responsesStream) about(name, field string, value any) {
	last := len(s.output) - 1
	data := object{"output_index": last, "item_id": s.output[last]["id"], field: value}
	if index := partIndex[s.output[last]["type"]]; index != "" {
		data[index] = 0
	}
	s.w.event(name, data)
}

var partIndex = map[any]string{"message": "content_index", "reasoning": "summary_index"}

func (s *responsesStream) delta(name, text string) { s.about(name, "delta", text) }

func (s *responsesStream) done(field string, value any) {
	last := len(s.output) - 1
	s.output[last][field] = value
	s.w.event("response.output_item.done", object{"output_index": last, "item": s.output[last]})
}

func (s *responsesStream) closeMessage() {
	if s.message != nil {
		s.done("content", []object{{"type": "output_text", "text": s.message.String()}})
		s.message = nil
	}
}

func (s *responsesStream) text(text string) {
	if s.message == nil {
		s.add("msg", object{"type": "message", "role": Assistant, "content": []object{}})
		s.about("response.content_part.added", "part", object{"type": "output_text", "text": ""})
		s.message = new(strings.Builder)
	}
	s.message.WriteString(text)
	s.delta("response.output_text.delta", text)
}

func (s *responsesStream) thinking(text string) {
	item := object{"type": "reasoning", "summary": []object{}}
	s.add("rs", item)
	s.about("response.reasoning_summary_part.added", "part", object{"type": "summary_text", "text": ""})
	s.delta("response.reasoning_summary_text.delta", text)
	if gjson.GetBytes(s.req.Body, `include.#(=="reasoning.encrypted_content")`).Exists() {
		item["encrypted_content"] = encryptedMark + base64.StdEncoding.EncodeToString([]byte(text))
	}
	s.done("summary", []object{{"type": "summary_text", "text": text}})
}

func (s *responsesStream) call(index int, name, arguments string) {
	s.add("fc", object{"type": "function_call", "call_id": fmt.Sprint("call_", index), "name": name, "arguments": ""})
	for _, fragment := range halves(arguments) {
		s.delta("response.function_call_arguments.delta", fragment)
	}
	s.done("arguments", arguments)
}

func (s *responsesStream) finish(reason string, u Usage) object {
	s.closeMessage()
	status, response := "completed", object{"id": "resp_fake", "object": "response", "model": s.req.Model, "output": s.output, "usage": object{
		"input_tokens": u.Input, "output_tokens": u.Output, "total_tokens": u.Input + u.Output,
		"input_tokens_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}}
	if why, early := map[string]string{Length: "max_output_tokens", ContentFilter: "content_filter"}[reason]; early {
		status, response["incomplete_details"] = "incomplete", object{"reason": why}
	}
	response["status"] = status
	s.w.event("response."+status, object{"response": response})
	return response
}

func (s *responsesStream) fail(message string) {
	s.w.event("response.failed", object{"response": object{"status": "failed", "error": object{"code": "server_error", "message": message}}})
}

package protocol_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

// encode returns a message's items as a JSON list.
func encode(t require.TestingT, name string, message *chatv1.Message) string {
	items, err := protocol.Named(name).Message(nil, protocol.Dialect{Protocol: name, Origin: origin}, message)
	require.NoError(t, err)
	return "[" + strings.TrimSuffix(string(items), ",") + "]"
}

func TestReasoningGoesBackInTheVendorsOwnForm(t *testing.T) {
	const calls = `"tool_calls":[{"id":"ID","type":"function","function":{"name":"f","arguments":"{}"}}]`
	call := fragment("0", "k1", "f", "{}")
	done := func(index, item string) string {
		return `{"type":"response.output_item.done","output_index":` + index + `,"item":{` + item + `}}`
	}
	for name, c := range map[string]struct{ protocol, stream, want string }{
		"DeepSeek, empty": {protocol.Chat, chat(`"reasoning_content":""`, call), `[{"role":"assistant","content":null,"reasoning_content":"",` + calls + `}]`},
		"vLLM":            {protocol.Chat, chat(`"reasoning":"a"`, `"reasoning":"b"`, call), `[{"role":"assistant","content":null,"reasoning":"ab",` + calls + `}]`},
		"Mistral": {protocol.Chat, chat(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]}]`, `"content":"b"`),
			`[{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"b"}]}]`},
		"Gemini": {protocol.Chat, chat(`"tool_calls":[{"id":"k1","function":{"name":"f"},"extra_content":{"google":{"thought_signature":"s"}}}]`),
			`[{"role":"assistant","content":null,` + strings.Replace(calls, `}]`, `,"extra_content":{"google":{"thought_signature":"s"}}}]`, 1) + `}]`},
		"OpenRouter": {protocol.Chat, chat(
			`"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","signature":"","index":0}]`,
			`"reasoning_details":[{"type":"reasoning.text","text":"b","signature":"s","index":0},{"type":"reasoning.encrypted","data":"d","id":"k1"}]`, call),
			`[{"role":"assistant","content":null,` + calls + `,"reasoning_details":[
				{"type":"reasoning.text","text":"ab","signature":"s","index":0},{"type":"reasoning.encrypted","data":"d","id":"ID"}]}]`},
		"OpenAI": {protocol.Responses, events(
			done("0", `"type":"reasoning","id":"rs_1","status":"completed","summary":[],"encrypted_content":"e"`),
			done("1", `"type":"message","id":"msg_1","phase":"commentary","content":[{"type":"output_text","text":"a"}]`),
			done("2", `"type":"function_call","id":"fc_1","call_id":"k1","name":"f","arguments":"{}"`), `{"type":"response.completed"}`),
			`[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"e"},
			{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"a"}]},
			{"type":"function_call","id":"fc_1","call_id":"ID","name":"f","arguments":"{}"}]`},
		"OpenAI, nothing to send back": {protocol.Responses, events(
			done("0", `"type":"reasoning","id":"rs_1","summary":[]`),
			done("1", `"type":"function_call","id":"fc_1","name":"f","arguments":"{}"`), `{"type":"response.completed"}`),
			`[{"type":"function_call","call_id":"ID","name":"f","arguments":"{}"}]`},
		"Anthropic": {protocol.Anthropic, events(
			`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"d"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","index":1,"delta":{"type":"signature_delta","signature":"s"}}`, `{"type":"content_block_stop","index":1}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","name":"f","input":{}}}`, `{"type":"message_stop"}`),
			`[{"role":"assistant","content":[{"type":"redacted_thinking","data":"d"},{"type":"thinking","thinking":"","signature":"s"},
			{"type":"tool_use","id":"ID","name":"f","input":{}}]}]`},
	} {
		got := decode(c.protocol, c.stream)
		require.NoError(t, got.err, name)
		encoded := encode(t, c.protocol, got.message)
		for _, call := range got.calls {
			encoded = strings.ReplaceAll(encoded, call.GetId(), "ID")
		}
		assert.JSONEq(t, c.want, encoded, name)
	}
}

func TestOptionsSuitTheModel(t *testing.T) {
	user, tool := &chatv1.Message{Role: chatv1.Role_ROLE_USER}, &chatv1.Message{Role: chatv1.Role_ROLE_TOOL}
	head := func(name, host, model string, messages ...*chatv1.Message) gjson.Result {
		target := protocol.NewTarget(name, origin, host, &modelrouterv1.Model{Name: model, Reasoning: "high", MaxOutputTokens: 8000})
		return gjson.Parse(string(target.Codec().Head(target, "session", messages)) + `"end":0}`)
	}
	assert.Equal(t, `["session",8000,"high"]`, head(protocol.Chat, "api.openai.com", "any").Get("[prompt_cache_key,max_completion_tokens,reasoning_effort]").Raw)
	assert.Equal(t, `[8000]`, head(protocol.Chat, "models.example", "any").Get("[prompt_cache_key,max_tokens]").Raw)
	assert.Equal(t, `["session","high",1]`, head(protocol.Responses, "api.openai.com", "gpt-5.6").Get("[prompt_cache_key,reasoning.effort,include.#]").Raw)
	assert.False(t, head(protocol.Chat, "api.mistral.ai", "any").Get("stream_options").Exists())
	assert.Equal(t, `[true]`, head(protocol.Chat, "dashscope.aliyuncs.com", "any").Get("[enable_thinking,reasoning_effort]").Raw)
	quick := protocol.NewTarget(protocol.Chat, origin, "api.deepseek.com", &modelrouterv1.Model{Reasoning: "none"})
	assert.Equal(t, `["disabled"]`, gjson.GetBytes(quick.Codec().Head(quick, "", nil), "[thinking.type,reasoning_effort]").Raw)
	assert.False(t, head(protocol.Responses, "api.openai.com", "gpt-4o").Get("include").Exists())
	assert.Equal(t, `["adaptive","high"]`, head(protocol.Anthropic, "", "claude-opus-4-7").Get("[thinking.type,output_config.effort]").Raw)
	assert.Equal(t, `["enabled",6000]`, head(protocol.Anthropic, "", "claude-haiku-4-5", user).Get("[thinking.type,thinking.budget_tokens]").Raw)
	assert.False(t, head(protocol.Anthropic, "", "claude-haiku-4-5", user, &chatv1.Message{Role: chatv1.Role_ROLE_ASSISTANT}, tool).Get("thinking").Exists())
}

package translate_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"pgregory.net/rapid"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/answer"
	"github.com/ffai/ffai/services/modelrouter/internal/prompt"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
	"github.com/ffai/ffai/services/modelrouter/internal/translate"
)

const (
	chat, responses, anthropic = protocol.Chat, protocol.Responses, protocol.Anthropic

	hi        = `"messages":[{"role":"user","content":"hi"}]`
	input     = `"input":"hi"`
	schema    = `{"type":"object","properties":{"n":{"maximum":8123456789012345677}}}`
	chatTools = `"tools":[{"type":"function","function":{"name":"hr.leave","strict":true,"parameters":` + schema + `}}]`
)

var prompts = prompt.NewCache(0)

func read(from, members string) (*translate.Request, error) {
	fields, err := translate.ParseFields([]byte(`{"model":"auto",` + members + `}`))
	if err != nil {
		return nil, err
	}
	return translate.Read(from, fields)
}

// sent is the body that a provider gets.
func sent(t require.TestingT, req *translate.Request, to string) string {
	target := protocol.NewTarget(to, "main@1", "example.com", &modelrouterv1.Model{Name: "m"})
	if target.MaxOutput = req.MaxOutput; to == req.Protocol {
		return string(req.Passed(target))
	}
	require.Empty(t, req.Unfit(to))
	body, err := req.Translated(prompts, target)
	require.NoError(t, err)
	return string(body)
}

func TestOptionsKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct{ from, to, members, path, want string }{
		{chat, anthropic, hi + `,"temperature":0,"stop":"END","max_completion_tokens":7`, "[temperature,stop_sequences,max_tokens]", `[0,["END"],7]`},
		{chat, anthropic, hi + "," + chatTools + `,"tool_choice":"required","parallel_tool_calls":false`, "tool_choice", `{"type":"any","disable_parallel_tool_use":true}`},
		{chat, responses, hi + "," + chatTools, "tools.0.[strict,parameters.properties.n.maximum]", `[true,8123456789012345677]`},
		{chat, responses, hi + `,"response_format":{"type":"json_object"},"reasoning_effort":"minimal"`, "[text.format,reasoning.effort]", `[{"type":"json_object"},"low"]`},
		{chat, anthropic, hi + `,"response_format":{"type":"json_schema","json_schema":{"schema":` + schema + `}}`, "output_config.format.schema", schema},
		{chat, anthropic, `"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}]`, "messages.0.content.0.source", `{"type":"url","url":"https://example.com/a.png"}`},
		{anthropic, chat, `"messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"YQ=="}}]}]`, "messages.0.content.#.image_url.url", `["data:image/png;base64,YQ=="]`},
		{anthropic, chat, hi + `,"tools":[{"name":"f","input_schema":{}}],"tool_choice":{"type":"tool","name":"f"}`, "[tool_choice.function.name,tools.0.function.parameters]", `["f",{"type":"object","properties":{}}]`},
		{anthropic, chat, hi + `,"max_tokens":9000,"thinking":{"type":"enabled","budget_tokens":8000}`, "[max_tokens,reasoning_effort]", `[9000,"medium"]`},
		{anthropic, responses, hi + `,"system":[{"type":"text","text":"x-anthropic-billing-header: 1"},{"type":"text","text":"Be brief."}]`, "instructions", `"Be brief."`},
		{responses, chat, input + `,"tools":[{"type":"web_search"},{"type":"namespace","name":"shop","tools":[{"type":"custom","name":"patch"}]}]`, "tools.#.function.name", `["shop__patch"]`},
		{chat, chat, hi + `,"stream":true,"stream_options":null`, "stream_options", `{"include_usage":true}`},
		{responses, responses, input + `,"store":true,"include":["x"]`, "[store,include]", `[false,["x","reasoning.encrypted_content"]]`},
		{responses, responses, input, "[store,include]", `[false,["reasoning.encrypted_content"]]`},
	} {
		req, err := read(c.from, c.members)
		require.NoError(t, err, c.members)
		body := sent(t, req, c.to)
		assert.Equal(t, c.want, gjson.Get(body, c.path).Raw, body)
	}
}

func TestWhatWouldChangeItsMeaningStaysInItsProtocol(t *testing.T) {
	for _, c := range []struct{ from, to, members, cause string }{
		{chat, anthropic, hi + `,"n":2`, "several choices"},
		{chat, anthropic, hi + `,"logprobs":true`, `"logprobs"`},
		{chat, anthropic, hi + `,"response_format":{"type":"json_object"}`, "JSON mode"},
		{chat, responses, hi + `,"stop":["x"]`, "stop sequences"},
		{chat, responses, `"messages":[{"role":"user","content":[{"type":"input_audio","input_audio":{"data":"YQ=="}}]}]`, "input_audio"},
		{anthropic, chat, `"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"{"}]`, "prefilled"},
		{anthropic, chat, hi + `,"tools":[{"type":"web_search_20250305","name":"web_search"}]`, "web search"},
		{anthropic, chat, hi + `,"tools":[{"type":"web_search_20250305","name":"web_search"},{"name":"f"}],"tool_choice":{"type":"tool","name":"web_search"}`, "web search"},
		{responses, chat, input + `,"tools":[{"type":"image_generation"}]`, "image_generation"},
	} {
		req, err := read(c.from, c.members)
		require.NoError(t, err, c.members)
		assert.Contains(t, req.Unfit(c.to), c.cause)
		assert.Empty(t, req.Unfit(c.from))
	}
}

func TestWhatEscapesLimitsOrReachesStoredDataIsRefused(t *testing.T) {
	for _, c := range []struct{ from, members, cause string }{
		{chat, hi + `,"max_tokens":-1`, "whole number"},
		{chat, hi + `,"max_tokens":"9"`, "whole number"},
		{chat, hi + `,"MAX_TOKENS":9`, "lower case"},
		{chat, hi + `,"stream":"yes"`, "true or false"},
		{chat, `"messages":[{"role":"user","content":[{"type":"file","file":{"file_id":"f"}}]}]`, "file_id"},
		{responses, input + `,"conversation":"c"`, "conversation"},
		{responses, input + `,"background":true`, "background"},
		{responses, `"input":[{"id":"msg_1"}]`, "item_reference"},
		{responses, input + `,"tools":[{"type":"file_search","vector_store_ids":["v"]}]`, "vector_store_ids"},
		{anthropic, hi + `,"tools":[{"type":"advisor_1","model":"other"}]`, "model of its own"},
	} {
		_, err := read(c.from, c.members)
		assert.ErrorContains(t, err, c.cause, c.members)
	}
}

func calling(name, arguments string) *chatv1.Message {
	return &chatv1.Message{Parts: []*chatv1.Part{
		{Kind: &chatv1.Part_Thinking{Thinking: &chatv1.Thinking{Text: "hm", Origin: "main@1", Replay: `{"field":"reasoning_content"}`}}},
		{Kind: &chatv1.Part_ToolCall{ToolCall: &chatv1.ToolCall{Id: "call_1", Name: name, Input: arguments}}},
	}}
}

func written(t *testing.T, req *translate.Request, message *chatv1.Message, stop modelrouterv1.StopReason) string {
	w := req.NewWriter("main/m")
	w.Replay(message)
	require.NoError(t, w.End(message, stop, nil))
	return string(w.Take())
}

func TestACallComesBackUnderTheClientsOwnName(t *testing.T) {
	req, err := read(chat, hi+","+chatTools)
	require.NoError(t, err)
	offered := gjson.Get(sent(t, req, anthropic), "tools.0.name").Str
	assert.Regexp(t, `^hr_leave_\w+$`, offered)
	assert.Equal(t, "hr.leave", gjson.Get(written(t, req, calling(offered, "{}"), answer.Done), "choices.0.message.tool_calls.0.function.name").Str)

	req, err = read(responses, input+`,"tools":[{"type":"namespace","name":"shop","tools":[{"type":"custom","name":"patch"}]}]`)
	require.NoError(t, err)
	response := written(t, req, calling("shop__patch", `{"input":"a\nb"}`), answer.Done)
	assert.Equal(t, `["shop","patch","a\nb"]`, gjson.Get(response, `output.#(type=="custom_tool_call").[namespace,name,input]`).Raw)
}

func TestNoTierIsPassedOnThatCostsMoreThanThePrice(t *testing.T) {
	for asked, passed := range map[string]string{`"service_tier":"priority"`: `[]`, `"speed":"fast","service_tier":"auto"`: `["auto"]`, `"service_tier":"flex"`: `["flex"]`} {
		req, err := read(anthropic, hi+","+asked)
		require.NoError(t, err)
		assert.Equal(t, passed, gjson.Get(sent(t, req, anthropic), "[service_tier,speed]").Raw)
	}
}

func TestACutCallIsNeverPassedOn(t *testing.T) {
	req, err := read(anthropic, hi)
	require.NoError(t, err)
	cut := calling("f", "{}")
	cut.Parts[1].GetToolCall().Defect = "the arguments were cut off"
	assert.Equal(t, `["max_tokens",[]]`, gjson.Get(written(t, req, cut, answer.OutputLimit), "[stop_reason,content]").Raw)
	assert.ErrorContains(t, req.NewWriter("main/m").End(cut, answer.Done, nil), "cut off")
}

func TestCarriedReasoningGoesOnlyToTheProviderThatWroteIt(t *testing.T) {
	req, err := read(anthropic, hi+`,"thinking":{"type":"adaptive"}`)
	require.NoError(t, err)
	content := gjson.Get(written(t, req, calling("f", "{}"), answer.Done), "content").Raw
	req, err = read(anthropic, `"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":`+content+
		`},{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_1","content":"ok"}]}]`)
	require.NoError(t, err)
	assert.Equal(t, "hm", gjson.Get(sent(t, req, chat), "messages.1.reasoning_content").Str)
	assert.Equal(t, `["tool_use"]`, gjson.Get(sent(t, req, anthropic), "messages.1.content.#.type").Raw)
}

func paths(prefix string, value gjson.Result) (all []string) {
	if value.Type != gjson.JSON {
		return nil
	}
	for key, inner := range value.ForEach {
		all = append(append(all, prefix+key.String()), paths(prefix+key.String()+".", inner)...)
	}
	return all
}

func TestAnyValueAnywhereIsRefusedOrGivesValidJSON(t *testing.T) {
	const picture = `"data:image/png;base64,YQ=="`
	samples := map[string]string{
		chat: `{"stream":true,"stream_options":{},"stop":["x"],"top_p":1,"tool_choice":{"type":"function","function":{"name":"f"}},` + chatTools +
			`,"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":` + picture + `}}]},` +
			`{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"a","content":"ok"}]}`,
		responses: `{"instructions":"x","include":[],"text":{"format":{"type":"json_schema","schema":` + schema + `}},"tools":[{"type":"custom","name":"f"}],` +
			`"input":[{"role":"user","content":"hi"},{"type":"reasoning","encrypted_content":"ffai-reasoning:"},{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"a","output":[{"type":"input_image","image_url":` + picture + `}]}]}`,
		anthropic: `{"system":"x","max_tokens":9,"thinking":{"type":"enabled"},"tools":[{"name":"f","input_schema":` + schema + `}],"messages":[{"role":"user","content":"hi"},` +
			`{"role":"assistant","content":[{"type":"thinking","signature":"ffai-reasoning:"},{"type":"tool_use","id":"a","name":"f","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"ok"}]}]}`,
	}
	all := []string{chat, responses, anthropic}
	odd := rapid.SampledFrom([]string{`null`, `7`, `1e999`, `true`, `""`, `"\ud83e\u0000"`, `[]`, `{}`, `[null,7,[]]`, `{"type":{}}`, `"` + strings.Repeat("季", 70) + `"`})
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.SampledFrom(all).Draw(t, "from")
		body := samples[from]
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			body, _ = sjson.SetRaw(body, rapid.SampledFrom(paths("", gjson.Parse(body))).Draw(t, "path"), odd.Draw(t, "value"))
		}
		req, err := read(from, body[1:len(body)-1])
		if err != nil {
			return
		}
		assert.GreaterOrEqual(t, req.Signals().Tokens, 0)
		for _, to := range all {
			if req.Unfit(to) == "" {
				require.True(t, json.Valid([]byte(sent(t, req, to))))
			}
		}
	})
}

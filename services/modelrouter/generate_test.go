package modelrouter_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/answer"
	"github.com/ffai/ffai/tests/fakemodel"
)

var picture = &chatv1.Image{MediaType: "image/png", Data: []byte("\x89PNG")}

const order = `{"order":8123456789012345677,"note":"季度预算已批准🧾"}`

func thinkAndCall(req fakemodel.Request, w *fakemodel.Reply) {
	w.ByteAtATime()
	if len(req.Results()) > 0 {
		w.Text("季度预算", "已批准🧾")
		return
	}
	w.Thinking("check stock first")
	w.Text("Looking.")
	w.Call("stock", order)
	w.Call("time", "")
}

func TestToolLoop(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	m := w.serve(thinkAndCall, fakemodel.Key(apiKey), fakemodel.RequireReasoning())
	for _, protocol := range fakemodel.Protocols {
		c := w.converse(protocol+"/big", "stock", "time").say("Stock?", &chatv1.Part{Kind: &chatv1.Part_Image{Image: picture}})
		first := c.step()
		assert.Equal(t, []string{"check stock first", "Looking."}, []string{first.thinking, first.text})
		calls := callsOf(first.GetMessage())
		require.Len(t, calls, 2)
		assert.Equal(t, []string{order, "{}"}, []string{calls[0].GetInput(), calls[1].GetInput()})

		w.start(nil)
		assert.Equal(t, "季度预算已批准🧾", c.results("7", picture).step().text)
		req, images := last(m), 0
		for _, message := range req.Messages {
			images += message.Images
		}
		assert.Equal(t, 3, images, protocol)
		assert.Equal(t, "Be brief.", req.System)
		assert.Equal(t, "A <tool>.", req.Tools[0].Description)
		assert.Equal(t, fakemodel.Message{Role: "assistant", Text: "Looking.", Reasoning: "check stock first", Calls: []fakemodel.Call{
			{ID: calls[0].GetId(), Name: "stock", Arguments: order}, {ID: calls[1].GetId(), Name: "time", Arguments: "{}"},
		}}, req.Messages[1])
		c.say("Again").step()
		c.results("8").step()
	}
	assert.Empty(t, m.Refusals())
}

func TestThinkingGoesBackOnlyWhereItCameFrom(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	m := w.serve(thinkAndCall)
	w.apply(w.operator, &apply{Providers: providers{{Name: "other", Protocol: fakemodel.Chat, BaseUrl: m.URL}}})
	for _, from := range fakemodel.Protocols {
		c := w.converse(from+"/big", "stock", "time").say("Stock?")
		c.step()
		c.results("7")
		for _, to := range append(slices.Clone(fakemodel.Protocols), "other") {
			c.req.Model = to + "/big"
			require.NotNil(t, c.generate().Finished)
			assert.Equal(t, from == to, last(m).Messages[1].Reasoning != "", "%s to %s", from, to)
		}
	}
	assert.Empty(t, m.Refusals())
}

func TestSignedThinkingSurvivesAChangedPrompt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	m := w.serve(thinkAndCall)
	c := w.converse("anthropic/big", "stock", "time").say("Stock?")
	signed := c.step().GetMessage()
	require.True(t, signed.GetParts()[0].GetThinking().GetSigned())
	require.NotNil(t, c.results("7").generate().Finished)
	c.req.Prefix = &chatv1.Prefix{Id: "changed", System: "Be thorough."}

	c.req.Messages[1] = &chatv1.Message{Id: signed.GetId(), Role: signed.GetRole(), Parts: signed.GetParts()[1:]}
	require.NotNil(t, c.generate().Finished)
	assert.Empty(t, m.Refusals(), "the caller removed the thinking")

	c.req.Messages[1] = signed
	c.step()
	assert.Len(t, m.Refusals(), 1, "the caller left it in")
}

func TestAdaptsToAServersHabits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for i, habit := range []fakemodel.Option{fakemodel.RequireReasoning(), fakemodel.Mistral()} {
		m := w.serve(func(_ fakemodel.Request, w *fakemodel.Reply) { w.Call("stock", "{}") }, habit)
		c := w.converse("openai-chat/big", "stock").say("Stock?")
		c.step()
		c.results("7", picture).step()
		c.results("8").say("And?").step()
		assert.Len(t, m.Refusals(), 1+i, "one for each habit")
	}
}

func TestNothingAModelSendsSpoilsTheHistory(t *testing.T) {
	t.Parallel()
	type reply = *fakemodel.Reply
	call := func(name, arguments, reason string) func(reply) {
		return func(w reply) { w.Call(name, arguments); w.Finish(reason) }
	}
	cases := map[string]struct {
		reply  func(reply)
		defect string
	}{
		"empty":           {func(reply) {}, ""},
		"blank":           {func(w reply) { w.Text(" \n") }, ""},
		"only thinking":   {func(w reply) { w.Thinking("hm"); w.Finish(fakemodel.Length) }, ""},
		"ends thinking":   {func(w reply) { w.Text("So"); w.Thinking("hm") }, ""},
		"NUL":             {func(w reply) { w.Text("left\x00right"); w.Call("a\x00", `{"a":"left\u0000right"}`) }, ""},
		"odd name":        {call("查询."+strings.Repeat("x", 300), "{}", fakemodel.ToolCalls), ""},
		"no name":         {call("", `{"a":1}`, fakemodel.ToolCalls), ""},
		"half a pair":     {call("f", `{"a":"\ud83e"}`, fakemodel.ToolCalls), ""},
		"cut":             {call("f", `{"path":"memo.txt","text":"Dear te`, fakemodel.Length), "incomplete"},
		"cut, unadmitted": {call("f", `{"path":"memo.txt","text":"Dear te`, fakemodel.ToolCalls), "incomplete"},
		"cut at once":     {call("f", ``, fakemodel.Length), "incomplete"},
		"not JSON":        {call("f", `{a:1}`, fakemodel.ToolCalls), "not valid JSON"},
		"not an object":   {call("f", `[1]`, fakemodel.ToolCalls), "not a JSON object"},
		"too deep":        {call("f", strings.Repeat(`{"a":`, 101)+"1"+strings.Repeat("}", 101), fakemodel.ToolCalls), "nested"},
	}
	w := newWorld(t, nil)
	m := w.serve(func(req fakemodel.Request, w reply) {
		if c, ok := cases[req.LastUserText()]; ok && len(req.Results()) == 0 {
			c.reply(w)
		}
	})
	for _, protocol := range fakemodel.Protocols {
		c := w.converse(protocol+"/big", "f")
		for name, want := range cases {
			for _, call := range callsOf(c.say(name).step().GetMessage()) {
				assert.Contains(t, call.GetDefect(), want.defect, "%s %s", protocol, name)
				assert.Equal(t, want.defect == "", call.GetDefect() == "", "%s %s", protocol, name)
				assert.True(t, want.defect == "" || call.GetInput() == "{}")
				c.results("")
			}
			// Where no tool ran, this puts two assistant messages side by side.
			c.step()
		}
		c.say(" ").say("").step()
	}
	assert.Empty(t, m.Refusals())
}

func TestTextAndCallsArriveWhileTheModelStreams(t *testing.T) {
	t.Parallel()
	w, seen := newWorld(t, nil), make(chan struct{}, 8)
	w.serve(func(_ fakemodel.Request, w *fakemodel.Reply) {
		for _, write := range []func(){func() { w.Text("One") }, func() { w.Text(" two") }, func() { w.Call("stock", order) }} {
			write()
			select {
			case <-seen:
			case <-time.After(20 * time.Second):
				t.Error("an event was held back")
			}
		}
	})
	for _, protocol := range fakemodel.Protocols {
		var announced *chatv1.ToolCall
		c := w.converse(protocol+"/big", "stock").say("Stock?")
		c.observe = func(event *modelrouterv1.GenerateResponse) {
			if event.GetFinished() == nil {
				announced = event.GetToolCall()
				seen <- struct{}{}
			}
		}
		call := callsOf(c.step().GetMessage())[0]
		assert.Equal(t, []string{call.GetId(), order}, []string{announced.GetId(), announced.GetInput()})
	}
}

func TestPacedTextIsCoalescedOnOneConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	m := w.serve(func(_ fakemodel.Request, w *fakemodel.Reply) {
		for i := range 100 {
			w.Text(fmt.Sprint(i, " "))
			time.Sleep(time.Millisecond)
		}
	})
	for _, protocol := range fakemodel.Protocols {
		started := time.Now()
		events := w.converse(protocol + "/big").say("Count").step().textEvents
		assert.LessOrEqual(t, events, 12+3*int(time.Since(started)/(25*time.Millisecond)))
		assert.Equal(t, m.Requests()[0].RemoteAddr, last(m).RemoteAddr)
	}
}

func TestCostCountsCachedTokensOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	usages := map[string]fakemodel.Usage{
		"read":    {Input: 10000, CacheRead: 8000, Output: 500},
		"written": {Input: 10100, CacheWrite: 4000, CacheRead: 6000, Output: 500},
	}
	w.serve(func(req fakemodel.Request, w *fakemodel.Reply) {
		w.Usage(usages[req.LastUserText()])
		w.Finish(fakemodel.ContentFilter)
	})
	for _, protocol := range fakemodel.Protocols {
		for name, picoUSD := range map[string]int64{"read": 0.0106e12, "written": 0.0164e12} {
			o := w.converse(protocol + "/big").say(name).step()
			assert.Equal(t, picoUSD, o.GetUsage().GetCostPicoUsd(), protocol)
			assert.EqualValues(t, usages[name].Input, o.GetUsage().GetInputTokens())
			assert.False(t, o.GetUsage().GetUnpriced())
			assert.Equal(t, answer.Refused, o.GetStopReason())
		}
	}
}

func TestAsksForCachingAndNoStorage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	m := w.serve(sayHello)
	body := func(protocol string) gjson.Result {
		c := w.converse(protocol+"/big", "stock")
		for range 3 {
			c.say("Hi").step()
		}
		return gjson.ParseBytes(last(m).Body)
	}
	anthropic := body(fakemodel.Anthropic)
	for _, path := range []string{"tools.0", "system.0", "messages.2.content.0", "messages.4.content.0"} {
		assert.Equal(t, "ephemeral", anthropic.Get(path+".cache_control.type").Str, path)
	}
	responses := body(fakemodel.Responses)
	assert.Equal(t, []string{"false", "false"}, []string{responses.Get("store").Raw, responses.Get("tools.0.strict").Raw})
	assert.False(t, body(fakemodel.Chat).Get("prompt_cache_key").Exists(), "a compatible server may refuse it")
}

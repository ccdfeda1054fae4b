package modelrouter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/tests/fakemodel"
)

func TestARefusedOptionIsReplacedAndNotSentAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	deploy := func(protocol, effort string, habit fakemodel.Option) *fakemodel.Model {
		m := fakemodel.Start(t, sayHello, habit)
		w.apply(w.operator, &apply{Providers: providers{{Name: "main", Protocol: protocol, BaseUrl: m.URL, Models: []*modelrouterv1.Model{{Name: "prod", Reasoning: effort, MaxOutputTokens: 8}}}}})
		return m
	}
	for _, c := range []struct {
		protocol, effort string
		habit            fakemodel.Option
		refusals         int
		fields, sent     string
	}{
		{fakemodel.Anthropic, "none", fakemodel.Deployment("claude-sonnet-5-5"), 1, "[thinking.type]", `["between_tools"]`},
		{fakemodel.Anthropic, "none", fakemodel.Deployment("claude-opus-5-5"), 1, "[thinking.type,output_config.effort]", `["adaptive","low"]`},
		{fakemodel.Responses, "none", fakemodel.Deployment("gpt-6-astra"), 1, "[reasoning.effort,max_output_tokens]", `["low",16]`},
		{fakemodel.Responses, "high", fakemodel.Deployment("gpt-4.1"), 2, "[reasoning,include]", `[]`},
		{fakemodel.Responses, "high", fakemodel.Unverified(), 1, "[reasoning]", `[{"effort":"high"}]`},
		{fakemodel.Chat, "high", fakemodel.Deployment("gpt-6-astra"), 1, "[max_completion_tokens,reasoning_effort]", `[8,"high"]`},
		{fakemodel.Chat, "", fakemodel.Mistral(), 1, "[stream_options]", `[]`},
	} {
		m := deploy(c.protocol, c.effort, c.habit)
		for range 2 {
			assert.Equal(t, "Hello.", w.converse("main/prod").say("Hi").step().text)
		}
		assert.Equal(t, c.sent, gjson.GetBytes(last(m).Body, c.fields).Raw)
		assert.Len(t, m.Refusals(), c.refusals)
	}
	deploy(fakemodel.Chat, "high", fakemodel.Deployment("gpt-6-astra"))
	w.converse("main/prod", "stock").say("Hi").fails(failure.Configuration, "the protocol openai-responses")
}

package modelrouter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/tests/fakemodel"
)

func TestRoutingOrder(t *testing.T) {
	t.Parallel()
	m := fakemodel.Start(t, sayHello)
	environment := vars{"OPENAI_BASE_URL": m.URL, "ANTHROPIC_BASE_URL": m.URL[:len(m.URL)-len("/v1")], "ANTHROPIC_API_KEY": apiKey}
	w := newWorld(t, environment)
	routes := func(requested, model, reason string) {
		t.Helper()
		assert.Equal(t, model, w.converse(requested).say("Hi").step().GetModel())
		assert.Equal(t, reason, w.audit("model.routed")[0].GetAttributes()["reason"])
	}
	routes("", "openai/gpt-5.6", "first")
	assert.Equal(t, fakemodel.Chat, last(m).Protocol)
	assert.Empty(t, last(m).Header.Get("Authorization"))
	routes("anthropic/team/any", "anthropic/team/any", "named")
	assert.Equal(t, []string{"team/any", apiKey}, []string{last(m).Model, last(m).Header.Get("X-Api-Key")})

	w.apply(w.operator, &apply{Providers: providers{{Name: "main", Protocol: fakemodel.Chat, BaseUrl: m.URL, Models: models{{Name: "z"}, {Name: "a"}}}}})
	routes("auto", "main/z", "first")
	environment["FFAI_MODEL"] = "openai/chosen"
	w.start(environment)
	routes("", "openai/chosen", "environment")

	w.apply(w.operator, &apply{RoutingRules: rules{{Name: "c", Model: "main/z"}, {Name: "b", Model: "main/a"}}})
	routes("", "main/a", "rule")
	resp, err := w.client.ApplyConfig(w.operator, &apply{RoutingRules: rules{{Name: "default", Model: "openai/ruled"}}})
	require.NoError(t, err)
	assert.Equal(t, []string{`the rule "b" matches every request, and is tried before it`}, resp.GetChanges()[0].GetWarnings())
	w.apply(w.operator, &apply{RoutingRules: rules{{Name: "c", Model: "main/z", Active: new(false)}, {Name: "b", Model: "main/a", Active: new(false)}}})
	routes("", "openai/ruled", "default")
	routes("main/z", "main/z", "named")

	w.apply(w.operator, &apply{Providers: providers{{Name: "openai", Protocol: fakemodel.Responses, BaseUrl: m.URL}}})
	routes("", "openai/ruled", "default")
	assert.Equal(t, fakemodel.Responses, last(m).Protocol, "the stored provider wins")
	list, err := w.client.ListModels(w.operator, &modelrouterv1.ListModelsRequest{})
	require.NoError(t, err)
	assert.Equal(t, []string{"main/z", "main/a", "anthropic/claude-sonnet-5-5", "openai/ruled"}, list.GetModels())
	assert.Equal(t, "openai/ruled", list.GetDefaultModel())

	for model, cause := range map[string]string{"main/x": "it has main/z, main/a", "demo/demo": `no provider named "demo"`, "z": "PROVIDER/NAME"} {
		w.converse(model).say("Hi").fails(failure.Configuration, cause)
	}
	north := w.converse("").say("Hi")
	north.as = w.northAdmin
	assert.Equal(t, "demo/demo", north.step().GetModel(), "north has neither the variables nor the stored providers")
	north.req.Model = "anthropic/any"
	north.say("Hi").fails(failure.Configuration, "no provider named")
}

func TestABadVariableIsNamed(t *testing.T) {
	for name, setting := range (vars{"OPENAI_BASE_URL": "localhost:9000", "FFAI_MODEL": "big", "FFAI_MODEL_STALL_TIMEOUT": "soon"}) {
		_, err := modelrouter.New(modelrouter.Config{Getenv: func(asked string) string { return vars{name: setting}[asked] }})
		assert.ErrorContains(t, err, name)
	}
}

func TestTheDemoSaysWhatItIsAndMakesRealCalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	c := w.converse("", "docs__list_allowed_directories", "notes__list_allowed_directories", "notes__list_directory")
	assert.Contains(t, c.say("What is 2+2?").step().text, "not a real model")

	call := callsOf(c.say("what is in my notes folder?").step().GetMessage())[0]
	assert.Equal(t, "notes__list_allowed_directories", call.GetName())
	call = callsOf(c.results("Allowed directories:\n/home/a b/notes").step().GetMessage())[0]
	assert.Equal(t, []string{"notes__list_directory", `{"path":"/home/a b/notes"}`}, []string{call.GetName(), call.GetInput()})
	o := c.results("[FILE] plan.md\n[FILE] lunch.md").step()
	for _, want := range []string{"not a real model", "[FILE] plan.md", "[FILE] lunch.md", "add a provider"} {
		assert.Contains(t, o.text, want)
	}
	assert.Greater(t, o.textEvents, 1)
	assert.Len(t, w.audit("model.routed"), 4)
}

func TestASpanHasFiguresAndNoContent(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	otel.SetTracerProvider(provider)
	defer func() { require.NoError(t, provider.Shutdown(t.Context())) }()
	m := fakemodel.Start(t, func(_ fakemodel.Request, w *fakemodel.Reply) {
		w.Text("canary")
		w.Usage(fakemodel.Usage{Input: 30, Output: 4})
	})
	newWorld(t, vars{"OPENAI_BASE_URL": m.URL}).converse("openai/traced").say("canary").step()
	attributes := vars{}
	for _, span := range spans.Ended() {
		for _, attribute := range span.Attributes() {
			assert.NotContains(t, attribute.Value.String(), "canary")
			if span.Name() == "chat traced" {
				attributes[string(attribute.Key)] = attribute.Value.String()
			}
		}
	}
	assert.Subset(t, attributes, vars{"gen_ai.request.model": "traced", "gen_ai.usage.input_tokens": "30", "gen_ai.usage.output_tokens": "4"})
}

func TestAProfileIsRoutedByItsOwnRulesAlone(t *testing.T) {
	t.Parallel()
	m, w := fakemodel.Start(t, sayHello), newWorld(t, vars{})
	cheap := &modelrouterv1.Pattern{Profile: "cheap"}
	w.apply(w.operator, &apply{
		Providers: providers{{Name: "main", Protocol: fakemodel.Chat, BaseUrl: m.URL, Models: models{{Name: "big"}, {Name: "small"}, {Name: "tiny"}}}},
		RoutingRules: rules{
			{Name: "all", Model: "main/big"}, {Name: "cheap", Model: "main/small", Fallbacks: []string{"main/tiny"}, Pattern: cheap},
			{Name: "pictures", Model: "main/big", Pattern: &modelrouterv1.Pattern{Profile: "eyes", HasImage: new(true)}},
		},
	})
	modelFor := func(named string) string { return w.converse(named).say("Hi").step().GetModel() }
	assert.Equal(t, []string{"main/big", "main/small"}, []string{modelFor(""), modelFor("cheap")})
	w.converse("eyes").say("Hi").fails(failure.Configuration, `no rule of the profile "eyes"`)
	list, err := w.client.ListModels(w.operator, &modelrouterv1.ListModelsRequest{})
	require.NoError(t, err)
	assert.Equal(t, []string{"cheap", "eyes"}, list.GetProfiles())

	w.apply(w.operator, &apply{Restrictions: []*modelrouterv1.Restriction{{Name: "no", Deny: []string{"main/small"}}}})
	assert.Equal(t, "main/tiny", modelFor("cheap"))
}

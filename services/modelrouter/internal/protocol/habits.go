package protocol

import (
	"regexp"
	"slices"

	"github.com/ffai/ffai/services/modelrouter/internal/failure"
)

// Habits are the ways in which a model differs from its protocol. They are first
// guessed from names, which deployments and proxies hide, and then learnt from refusals.
type Habits struct {
	Dialect
	// completionCap wants max_completion_tokens in place of max_tokens.
	completionCap bool
	// plain does not reason, and refuses to be asked for its reasoning.
	plain bool
	// noSummary is an account that OpenAI has not verified.
	noSummary bool
	// NoUsageOption refuses stream_options.
	NoUsageOption bool
	// betweenTools is what some of Anthropic's models have in place of no thinking.
	betweenTools bool
	// refused is by the places in efforts.
	refused [len(efforts)]bool
}

var efforts = [...]string{"none", "low", "medium", "high"}

// Refusals, in the vendors' words.
var (
	wantsReasoning     = regexp.MustCompile(`(?i)reasoning_content.*(passed back|missing)|missing.*reasoning_content`)
	wantsMistral       = regexp.MustCompile(`(?i)tool.call.id.*(length|size) (of )?9|Unexpected role 'user' after role 'tool'`)
	wantsCompletionCap = regexp.MustCompile(`(?i)use 'max_completion_tokens'`)
	wantsBetweenTools  = regexp.MustCompile(`between_tools`)
	refusesUsageOption = regexp.MustCompile(`stream_options`)
	refusesSummary     = regexp.MustCompile(`(?i)reasoning[. ]summar`)
	refusesEncrypted   = regexp.MustCompile(`(?i)encrypted content is not supported`)
	refusesEffort      = regexp.MustCompile(`(?i)reasoning[_. ]?effort|'reasoning'( is|:|\.|$)|'(none|low|medium|high)' is not supported|reasoning is mandatory|` +
		`thinking\.type|adaptive thinking|effort parameter|enable_thinking|not support (thinking|reasoning)`)
	staleThinking = regexp.MustCompile("(?i)signature|encrypted.content|of type 'reasoning'|`(redacted_)?thinking`|are not persisted")
)

// Adapt changes the habits if a refusal shows how, and reports whether it did.
// Each change is made once, so attempts are bounded.
func (t *Target) Adapt(refusal *failure.Error) bool {
	if refusal.Kind != failure.InvalidRequest && refusal.Kind != failure.Configuration || failure.NeedsResponses(refusal.Message) {
		return false
	}
	before, effort := t.Habits, slices.Index(efforts[:], t.EffortSent())
	switch says := func(words *regexp.Regexp) bool { return words.MatchString(refusal.Message) }; {
	case t.Protocol == Chat && says(wantsReasoning):
		t.AlwaysReasoning = true
	case t.Protocol == Chat && says(wantsMistral):
		t.Mistral = true
	case t.Protocol == Chat && says(wantsCompletionCap):
		t.completionCap = true
	case t.Protocol == Chat && says(refusesUsageOption) && !t.NoUsageOption:
		t.NoUsageOption = true
	case t.Protocol == Responses && says(refusesEncrypted):
		t.plain, t.Forget = true, true
	case t.Protocol == Responses && says(refusesSummary) && !t.noSummary:
		t.noSummary = true
	case t.Protocol == Anthropic && effort == 0 && says(wantsBetweenTools) && !t.betweenTools:
		t.betweenTools = true
	case effort >= 0 && says(refusesEffort):
		t.refused[effort] = true
	case says(staleThinking):
		t.Forget = true
	}
	return t.Habits != before
}

// EffortSent is Effort, unless the model has refused that. One that must reason
// then does so as little as it can, and any other is left to its default.
func (t Target) EffortSent() string {
	switch place := slices.Index(efforts[:], t.Effort); {
	case place < 0 || !t.refused[place]:
		return t.Effort
	case place == 0 && !t.refused[1]:
		return efforts[1]
	}
	return ""
}

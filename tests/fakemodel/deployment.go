package fakemodel

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Deployment serves every name with one of the vendors' models, as Azure or a proxy does, and refuses what that model does.
func Deployment(model string) Option { return func(r *rules) { r.deployed = model } }

// Unverified is an account that OpenAI gives no summaries of reasoning.
func Unverified() Option { return func(r *rules) { r.unverified = true } }

var alwaysThinks = regexp.MustCompile(`^claude-(opus-5-5|fable)`)

// checkOptions refuses the options that only some models and accounts take.
func (r rules) checkOptions(req *Request) *refusal {
	if r.deployed == "" && !r.unverified && !r.mistral {
		return nil
	}
	field := gjson.ParseBytes(req.Body).Get
	thinking, effort := field("thinking.type").Str, field("reasoning_effort").Str+field("reasoning.effort").Str
	plain, reasoner := strings.HasPrefix(r.deployed, "gpt-4"), strings.HasPrefix(r.deployed, "gpt-6")
	switch {
	case r.mistral && field("stream_options").Exists():
		return &refusal{http.StatusUnprocessableEntity, "", `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`}
	case r.unverified && field("reasoning.summary").Exists():
		return invalid("Your organization must be verified to generate reasoning summaries.")
	case plain && field("include.0").Exists():
		return invalid("Encrypted content is not supported with this model.")
	case plain && effort != "":
		return invalid("Unsupported parameter: 'reasoning.effort' is not supported with this model.")
	case reasoner && req.Protocol == Chat && field("max_tokens").Exists():
		return invalid("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	case reasoner && effort == "none":
		return invalid("Unsupported value: 'none' is not supported with the '%s' model. Supported values are: 'low', 'medium', 'high', 'xhigh', and 'max'.", r.deployed)
	case reasoner && req.Protocol == Chat && req.Tools != nil:
		return invalid("Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. To use function tools, use /v1/responses.", r.deployed)
	case r.deployed == "claude-sonnet-5-5" && thinking == "disabled":
		return invalid(`To turn thinking off on this model, send "thinking": {"type": "between_tools"} instead of {"type": "disabled"}.`)
	case alwaysThinks.MatchString(r.deployed) && thinking != "" && thinking != "adaptive":
		return invalid(`"thinking.type.%s" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`, thinking)
	}
	return nil
}

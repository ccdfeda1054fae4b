package translate

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ffai/ffai/services/modelrouter/internal/prompt"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

const encryptedReasoning = "reasoning.encrypted_content"

// Passed is the body for a provider of the client's own protocol.
func (r *Request) Passed(target protocol.Target) []byte {
	body := slices.Clone(r.Fields)
	body.set("model", target.Model.GetName())
	if dearer := r.DearerTier(); dearer != nil {
		body = slices.DeleteFunc(body, func(f field) bool { return slices.Contains(dearer, f.name) })
	}
	if r.MaxOutput == 0 && target.MaxOutput > 0 {
		body.set(target.CapField(), max(1, target.MaxOutput/r.Choices))
	}
	if !r.WantsUsage && !target.NoUsageOption {
		body.set("stream_options.include_usage", true)
	}
	// What is not stored cannot reach another user. The client then has to carry the reasoning.
	if r.Protocol == protocol.Responses && body.Get("store").Type != gjson.False {
		body.set("store", false)
		included := body.Get("include").Array()
		if target.MayReason() && !slices.ContainsFunc(included, func(item gjson.Result) bool { return item.Str == encryptedReasoning }) {
			body.set("include", keep(body.Get("include"), func(item gjson.Result) string { return item.Raw }))
			body.set("include.-1", encryptedReasoning)
		}
	}
	return r.finish(body)
}

// DearerTier names the fields that ask for faster service. It costs a multiple of the model's price, which no budget would see.
func (r *Request) DearerTier() (fields []string) {
	for _, name := range []string{"service_tier", "speed"} {
		if !slices.Contains([]string{"", "auto", "default", "flex", "standard", "standard_only"}, r.Fields.Get(name).String()) {
			fields = append(fields, name)
		}
	}
	return fields
}

// Counted is the body that asks a provider of the client's own protocol to count tokens.
func (r *Request) Counted(model string) []byte {
	body := slices.Clone(r.Fields)
	body.set("model", model)
	return r.finish(body)
}

func (r *Request) finish(body Fields) []byte {
	if history := readers[r.Protocol].history; r.ownReasoning {
		body.set(history, r.withoutOwnReasoning(body.Get(history)))
	}
	return body.encode()
}

// Translated is the body for a provider of another protocol, which must not be Unfit.
func (r *Request) Translated(prompts *prompt.Cache, target protocol.Target) ([]byte, error) {
	target.Effort = r.Effort(target)
	// With no session, the cache keeps nothing.
	encoded, err := prompts.Encode("", target, r.Prompt)
	if err != nil {
		return nil, err
	}
	body, err := ParseFields(encoded.Bytes())
	if err != nil {
		return nil, err
	}
	r.writeOptions(&body, target.Protocol)
	return body.encode(), nil
}

// Effort is the client's, or else the model's own.
func (r *Request) Effort(target protocol.Target) string {
	return cmp.Or(r.options.effort, target.Effort)
}

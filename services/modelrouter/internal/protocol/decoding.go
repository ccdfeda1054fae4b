package protocol

import (
	"bytes"

	"github.com/go-faster/jx"
	"github.com/tidwall/gjson"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/answer"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
)

// Events that come once for each token are read with jx, in one pass that also
// validates them and allocates nothing. The few others are then read with gjson.

// maxTokens bounds a reported count, so that no product with a price overflows.
const maxTokens = 10_000_000

// eachField visits an object's fields, and skips any other value.
func eachField(d *jx.Decoder, visit func(d *jx.Decoder, key []byte) error) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(visit)
}

// capture stores the next value's JSON, unless it is null.
func capture(d *jx.Decoder, into *[]byte) (err error) {
	if d.Next() == jx.Null {
		return d.Skip()
	}
	*into, err = d.Raw()
	return err
}

// unquoted is for names, which have no escapes.
func unquoted(value []byte) []byte { return bytes.Trim(value, `"`) }

func rawJSON(value gjson.Result) []byte { return []byte(value.Raw) }

func isDone(data []byte) bool { return string(bytes.TrimSpace(data)) == "[DONE]" }

func malformed() error {
	return failure.Interrupted("the stream held an event that is not valid JSON")
}

// tokens is the largest count at any of the paths: servers differ in which they fill in.
func tokens(usage gjson.Result, paths ...string) (count int64) {
	for _, path := range paths {
		count = max(count, usage.Get(path).Int())
	}
	return min(count, maxTokens)
}

// openAIUsage reads both OpenAI protocols' usage, given their words for input and output.
func openAIUsage(usage gjson.Result, input, output string) *chatv1.Usage {
	u := &chatv1.Usage{
		InputTokens:      tokens(usage, input),
		OutputTokens:     tokens(usage, output),
		CacheReadTokens:  tokens(usage, input+"_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens"),
		CacheWriteTokens: tokens(usage, input+"_details.cache_write_tokens"),
		ReasoningTokens:  tokens(usage, output+"_details.reasoning_tokens"),
	}
	// xAI and Gemini bill reasoning, but count it only in the total.
	if u.InputTokens > 0 {
		u.OutputTokens = max(u.OutputTokens, tokens(usage, "total_tokens")-u.InputTokens)
	}
	u.InputTokens = max(u.InputTokens, u.CacheReadTokens+u.CacheWriteTokens)
	return u
}

// EmbeddingUsage reads an answer with embeddings. It is nil if that has no count.
func EmbeddingUsage(body []byte) *chatv1.Usage {
	if count := tokens(gjson.GetBytes(body, "usage"), "prompt_tokens", "total_tokens"); count > 0 {
		return &chatv1.Usage{InputTokens: count}
	}
	return nil
}

// stop records a reason to stop in any vendor's words. Some of them mean that the answer broke off.
func stop(b *answer.Builder, reason string) error {
	var mapped modelrouterv1.StopReason
	switch reason {
	case "error", "network_error", "abort", "insufficient_system_resource", "schema_enforcement_failed":
		return failure.Interrupted("the model stopped early (%s)", reason)
	case "model_context_window_exceeded", "model_length":
		if b.Empty() {
			return failure.New(failure.Overflow, "the prompt leaves no room for an answer")
		}
		mapped = answer.OutputLimit
	case "length", "max_tokens", "max_output_tokens":
		mapped = answer.OutputLimit
	case "content_filter", "refusal", "sensitive":
		mapped = answer.Refused
	default:
		mapped = answer.Done
	}
	// A plain stop after a graver reason does not undo it.
	b.Stop = max(b.Stop, mapped)
	return nil
}

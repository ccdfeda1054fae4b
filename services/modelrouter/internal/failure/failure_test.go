package failure_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
)

func saying(message string) []byte { return fmt.Appendf(nil, `{"error":{"message":%q}}`, message) }

func TestOverflowInEachServersWords(t *testing.T) {
	for message, share := range map[string]float64{
		"prompt is too long: 400000 tokens > 200000 maximum":                                                                                     0.5,
		"input length and `max_tokens` exceed context limit: 200000 + 50000 > 200000":                                                            0.75,
		"Error code: 400 - gpt-4-0613: This model's maximum context length is 8,000 tokens. However, you requested 32,000":                       0.25,
		"This model's maximum context length is 4000 tokens. However, you requested 5000 tokens (2000 in the messages, 3000 in the completion).": 0.5,
		"The input token count (2000000) exceeds the maximum number of tokens allowed (1000000).":                                                0.5,
		"This model's maximum prompt length is 131072 but the request contains 524288 tokens.":                                                   0.25,
		"Prompt contains 65536 tokens and 0 draft tokens, too large for model with 32768 maximum context length":                                 0.5,
		"Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 544000 tokens.":                                    0.5,
		"Invalid request: Your request exceeded model token limit: 262144":                                                                       0,
		"Your input exceeds the context window of this model.":                                                                                   0,
		"Please reduce the length of the messages or completion.":                                                                                0,
		"Range of input length should be [1, 129024]":                                                                                            0,
		"Input is too long for requested model.":                                                                                                 0,
		"tokens to keep from the initial prompt is greater than the context length":                                                              0,
	} {
		for _, got := range []*failure.Error{failure.FromResponse(400, nil, saying(message)), failure.FromEvent(saying(message))} {
			assert.Equal(t, failure.Overflow, got.Kind, message)
			assert.InDelta(t, share, got.FittingShare, 1e-9, message)
			assert.False(t, got.Retryable)
		}
	}
	llama := `{"error":{"code":400,"message":"the request exceeds the available context size","n_prompt_tokens":4096,"n_ctx":1024}}`
	assert.InDelta(t, 0.25, failure.FromResponse(400, nil, []byte(llama)).FittingShare, 1e-9)
}

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		status    int
		body      string
		kind      modelrouterv1.FailureKind
		retryable bool
	}{
		{413, "<html>", failure.Overflow, false},
		{429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000.", failure.Overflow, false},
		{429, "Too many tokens, please wait before trying again.", failure.RateLimited, true},
		{400, "Your credit balance is too low", failure.Quota, false},
		{400, `[{"error":{"message":"API key not valid."}}]`, failure.Authentication, false},
		{400, `{"object":"error","message":"Invalid image."}`, failure.InvalidRequest, false},
		{403, `{"error":{"code":403,"message":"Your input was flagged.","metadata":{"reasons":["violence"]}}}`, failure.InvalidRequest, false},
		{404, `{"error":"model not found"}`, failure.Configuration, false},
		{500, "context deadline exceeded", failure.Unavailable, true},
		{529, "", failure.Unavailable, true},
	} {
		got := failure.FromResponse(c.status, nil, []byte(c.body))
		assert.Equal(t, c.kind, got.Kind, c.body)
		assert.Equal(t, c.retryable, got.Retryable, c.body)
	}
	assert.Equal(t, failure.InvalidRequest, failure.FromEvent([]byte(`{"code":"image_parse_error","message":"Unsupported."}`)).Kind)
	assert.Equal(t, failure.RateLimited, failure.FromEvent([]byte(`{"type":"error","error":{"type":"rate_limit_error"}}`)).Kind)
}

func TestRetryHeaders(t *testing.T) {
	wait := func(name, value string) time.Duration {
		return failure.FromResponse(429, http.Header{name: {value}}, nil).RetryAfter
	}
	assert.Equal(t, 1500*time.Millisecond, wait("Retry-After", "1.5"))
	assert.Equal(t, 250*time.Millisecond, wait("Retry-After-Ms", "250"))
	assert.InDelta(t, time.Hour, wait("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), float64(time.Minute))
	assert.Zero(t, wait("Retry-After", "NaN"))
	assert.Positive(t, wait("Retry-After", "1e300"))
	assert.True(t, failure.FromResponse(400, http.Header{"X-Should-Retry": {"true"}}, nil).Retryable)
}

// Package failure types what can go wrong with a model provider, whatever its
// wording, and says whether another attempt could help.
package failure

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ffai/ffai/libs/pauses"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
)

// The kinds of Error.
const (
	Overflow       = modelrouterv1.FailureKind_FAILURE_KIND_CONTEXT_OVERFLOW
	InvalidRequest = modelrouterv1.FailureKind_FAILURE_KIND_INVALID_REQUEST
	Authentication = modelrouterv1.FailureKind_FAILURE_KIND_AUTHENTICATION
	Quota          = modelrouterv1.FailureKind_FAILURE_KIND_QUOTA
	RateLimited    = modelrouterv1.FailureKind_FAILURE_KIND_RATE_LIMITED
	Unavailable    = modelrouterv1.FailureKind_FAILURE_KIND_UNAVAILABLE
	Configuration  = modelrouterv1.FailureKind_FAILURE_KIND_CONFIGURATION
	Forbidden      = modelrouterv1.FailureKind_FAILURE_KIND_FORBIDDEN
	Budget         = modelrouterv1.FailureKind_FAILURE_KIND_BUDGET
)

// Error is a provider's failure or a policy's refusal, as opposed to a fault of FFAI's own.
type Error struct {
	Kind modelrouterv1.FailureKind
	// Message may quote the provider, and so echo a secret.
	Message string
	// Status is the HTTP status, or zero.
	Status    int
	Retryable bool
	// RetryAfter is the wait that the provider asked for, or zero.
	RetryAfter time.Duration
	// FittingShare is, for an overflow, how much of the prompt would fit, or zero.
	FittingShare float64
	// Silent says that the provider took the request and stalled, so it may charge for it.
	Silent bool
	// PauseKey is set if a pause is the cause, so that the call can be made again once that is lifted.
	PauseKey string
}

func (e *Error) Error() string { return e.Message }

// OfKey reports whether another key of the same provider might not fail.
func (e *Error) OfKey() bool {
	return e.Kind == Authentication || e.Kind == Quota || e.Kind == RateLimited && e.Retryable || e.Status == http.StatusTooManyRequests
}

// New is a failure that another attempt would not cure.
func New(kind modelrouterv1.FailureKind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Paused is the refusal that a pause causes.
func Paused(pause *pauses.Pause) *Error {
	return &Error{Kind: Forbidden, Message: pause.Error(), PauseKey: pause.Key}
}

// Interrupted is a connection or stream that broke, and is worth another attempt.
func Interrupted(format string, args ...any) *Error {
	return &Error{Kind: Unavailable, Message: fmt.Sprintf(format, args...), Retryable: true}
}

// FromResponse reads an HTTP error.
func FromResponse(status int, header http.Header, body []byte) *Error {
	e := classify(status, body)
	e.Status, e.RetryAfter = status, retryAfter(header)
	if verdict, err := strconv.ParseBool(header.Get("X-Should-Retry")); err == nil {
		e.Retryable = verdict
	}
	return e
}

// FromEvent reads an error that arrived inside a stream.
func FromEvent(event []byte) *Error {
	detail := details(event)
	status := cmp.Or(detail.Get("status_code").Int(), detail.Get("code").Int())
	if aboutContent.MatchString(detail.Get("code").Str) {
		status = http.StatusBadRequest
	} else if status < 400 || status > 599 {
		status = cmp.Or(statusOf[detail.Get("code").Str], statusOf[detail.Get("type").Str], http.StatusInternalServerError)
	}
	return classify(int(status), event)
}

// statusOf is the status that a code or type has when it is not sent in a stream.
var statusOf = map[string]int64{
	"invalid_request_error": 400, "invalid_prompt": 400,
	"authentication_error": 401, "billing_error": 402, "permission_error": 403, "not_found_error": 404,
	"request_too_large": 413, "rate_limit_error": 429, "rate_limit_exceeded": 429, "too_many_requests": 429,
}

// details finds the error object, which Gemini wraps in a list and vLLM does not wrap at all.
func details(body []byte) gjson.Result {
	root := gjson.ParseBytes(body)
	for _, path := range []string{"error", "0.error"} {
		if found := root.Get(path); found.IsObject() {
			return found
		}
	}
	return root
}

var (
	outOfCredit = regexp.MustCompile(`(?i)insufficient[_ ](quota|balance|credits)|credit balance|billing_hard_limit|spend(ing)?[_ ](limit|cap)|specified API usage limits`)
	badKey      = regexp.MustCompile(`(?i)(incorrect|invalid|valid)[_ ]API[_ ]key|API key not valid`)
	// aboutContent matches the codes with which a response fails over an image or a policy.
	aboutContent = regexp.MustCompile(`image|_policy|content_filter`)
)

// NeedsResponses reports whether a refusal is OpenAI's of tools on Chat Completions.
func NeedsResponses(message string) bool {
	return strings.Contains(message, "Function tools with reasoning_effort are not supported")
}

func classify(status int, body []byte) *Error {
	detail := details(body)
	message := cmp.Or(detail.Get("message").String(), detail.Get("error").Str, detail.Get("detail").String(),
		strings.TrimSpace(string(body)), http.StatusText(status))
	// OpenRouter's own message says only that the provider behind it failed.
	if upstream := detail.Get("metadata.raw").Str; upstream != "" {
		message += ": " + upstream
	}
	code := detail.Get("code").String()
	wording := code + " " + detail.Get("type").Str + " " + message
	e := &Error{Kind: InvalidRequest, Message: message}
	switch {
	case status == http.StatusPaymentRequired || outOfCredit.MatchString(wording):
		e.Kind = Quota
	case overflows(status, wording):
		e.Kind, e.FittingShare = Overflow, fittingShare(message, detail)
	case NeedsResponses(message):
		// Blamed on the prompt, it would cost the conversation its tools.
		e.Kind, e.Message = Configuration, "give the provider the protocol openai-responses: "+message
	case status == http.StatusForbidden && detail.Get("metadata.reasons").Exists():
		// OpenRouter's moderation refuses the prompt, not the key.
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusBadRequest && badKey.MatchString(wording):
		e.Kind = Authentication
	case status == http.StatusTooManyRequests:
		e.Kind, e.Retryable = RateLimited, true
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status < 400 || code == "model_not_found":
		e.Kind = Configuration
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict:
		e.Kind, e.Retryable = Unavailable, true
	case code == "tool_use_failed":
		// Groq refuses its own model's malformed call; the next sample may be sound.
		e.Retryable = true
	}
	return e
}

func retryAfter(header http.Header) time.Duration {
	seconds, _ := strconv.ParseFloat(header.Get("Retry-After"), 64)
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	}
	if seconds > 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	return 0
}

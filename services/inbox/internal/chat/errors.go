package chat

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Kind is what a failure calls for.
type Kind int

// An error that is no Error is Passing.
const (
	// Passing is tried again, with growing pauses.
	Passing Kind = iota
	// Throttled is tried again after Error.After.
	Throttled
	// Refused would fail again. A refused card is sent as text, and refused text is undelivered.
	Refused
	// Unauthorized is Passing, and puts the channel in AUTH_EXPIRED. Get a new token first, if that could help.
	Unauthorized
)

var (
	// ErrSeeState is what a Listener's Test returns if only connecting could try the credentials. The channel's state then answers.
	ErrSeeState = errors.New("only the connection can tell")
	// ErrStopped says that the person has pressed the platform's own button to stop a stream.
	ErrStopped = Errorf(Refused, "the reply was stopped in the chat")
	// ErrTooLarge is for a file over MaxFileBytes.
	ErrTooLarge = Errorf(Refused, "it is larger than %d MB", MaxFileBytes>>20)
)

// Error is a platform's failure.
type Error struct {
	Kind Kind
	// After is how long the platform asked for, if it did.
	After   time.Duration
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// KindOf also returns the pause that the platform asked for.
func KindOf(err error) (Kind, time.Duration) {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Kind, failure.After
	}
	return Passing, 0
}

// StatusError is the usual meaning of an HTTP status other than success.
func StatusError(resp *http.Response, message string) error {
	failure := &Error{Message: message}
	switch code := resp.StatusCode; {
	case code == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		failure.Kind, failure.After = Throttled, time.Duration(seconds)*time.Second
	case code == http.StatusUnauthorized:
		failure.Kind = Unauthorized
	case code < 500 && code != http.StatusRequestTimeout && code != http.StatusPreconditionFailed:
		failure.Kind = Refused
	}
	return failure
}

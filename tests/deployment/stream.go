package deployment

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sessions, tasks = "/api/agent/sessions/", "/api/tasks/"

// Stream reads SSE in the background. It reconnects as a client should, and
// fails the test if a stored event or any live text is skipped or repeated.
type Stream struct {
	user *User
	// under is where the stream is resumed.
	under  string
	hangUp context.CancelFunc
	ended  chan struct{}

	mu                    sync.Mutex
	events                Events
	connections, attempts int
	// open is how much of each live block the client shows.
	open map[string]int
	// passed is how many events Until has gone through.
	passed int
}

// Send posts a message and follows its turn. A string stands for {"text": ...}.
func (u *User) Send(message any) *Stream {
	return u.SendWithKey(rand.Text(), message)
}

// SendWithKey is Send with a chosen Idempotency-Key.
func (u *User) SendWithKey(key string, message any) *Stream {
	if text, ok := message.(string); ok {
		message = Object{"text": text}
	}
	return u.stream(sessions, true, func(ctx context.Context) (*http.Response, error) {
		return u.Request(ctx, "POST", "/api/agent/messages", message, "Idempotency-Key", key)
	})
}

// Watch follows a session after an event.
func (u *User) Watch(sessionID string, after int64) *Stream {
	return u.stream(sessions, false, func(ctx context.Context) (*http.Response, error) { return u.resume(ctx, sessions+sessionID, after) })
}

// WatchTask follows a task to its result. It leaves out task_state.
func (u *User) WatchTask(id string) *Stream {
	return u.stream(tasks, true, func(ctx context.Context) (*http.Response, error) { return u.resume(ctx, tasks+id, 0) })
}

func (u *User) resume(ctx context.Context, path string, after int64) (*http.Response, error) {
	return u.Request(ctx, "GET", path+"/events", nil, "Last-Event-ID", strconv.FormatInt(after, 10))
}

// History is a session's stored events.
func (u *User) History(sessionID string) Events {
	u.T.Helper()
	status, body := u.Do("GET", "/api/agent/sessions/"+sessionID+"/events?follow=false", nil)
	require.Equal(u.T, http.StatusOK, status, body)
	s := &Stream{user: u, open: map[string]int{}}
	s.read(strings.NewReader(body), false)
	return s.events
}

// Answer answers a permission request, trying again while FFAI is away.
func (u *User) Answer(request Event, decision string) {
	u.T.Helper()
	Eventually(u.T, "an answer to be taken", func() bool {
		resp, err := u.Request(context.Background(), "POST", "/api/agent/sessions/"+request.SessionID+"/permissions/"+request.ToolUseID, Object{"decision": decision})
		if err != nil || resp.Body.Close() != nil || resp.StatusCode == http.StatusServiceUnavailable {
			return false
		}
		assert.Equal(u.T, http.StatusOK, resp.StatusCode)
		return true
	})
}

func (u *User) stream(under string, oneTurn bool, first func(context.Context) (*http.Response, error)) *Stream {
	ctx, hangUp := context.WithCancel(context.Background())
	s := &Stream{user: u, under: under, hangUp: hangUp, ended: make(chan struct{}), open: map[string]int{}}
	u.T.Cleanup(s.Close)
	go func() {
		defer close(s.ended)
		for ctx.Err() == nil && !s.connect(ctx, oneTurn, first) {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return s
}

func (s *Stream) connect(ctx context.Context, oneTurn bool, first func(context.Context) (*http.Response, error)) (finished bool) {
	request := first
	if stored := s.Events().Stored(); len(stored) > 0 {
		request = func(ctx context.Context) (*http.Response, error) {
			return s.user.resume(ctx, s.under+stored.Last().SessionID, stored.Last().SSEID)
		}
	}
	s.mu.Lock()
	s.attempts++
	s.mu.Unlock()
	resp, err := request(ctx)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusServiceUnavailable {
		return false
	}
	if resp.StatusCode != http.StatusOK || resp.Header.Get("Content-Type") != "text/event-stream" {
		body, _ := io.ReadAll(resp.Body)
		s.user.T.Errorf("the stream was refused with %d: %s", resp.StatusCode, body)
		return true
	}
	s.mu.Lock()
	s.connections++
	for block := range s.open {
		s.open[block] = 0
	}
	s.mu.Unlock()
	return s.read(resp.Body, oneTurn)
}

func (s *Stream) read(body io.Reader, oneTurn bool) (finished bool) {
	for event, err := range ReadEvents(body) {
		assert.NoError(s.user.T, err)
		if event.Type == "task_state" {
			continue
		}
		if s.add(event); oneTurn && event.Type == "result" {
			return true
		}
	}
	return false
}

func (s *Stream) add(event Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.user.T
	assert.True(t, event.SessionID != "" && event.TurnID != "" && event.Delta == (event.SSEID == 0), "malformed event %.300s", event.Raw)
	if event.Delta && event.BlockID != "" {
		assert.Equal(t, s.open[event.BlockID], event.Offset, "live text is out of place: %.300s", event.Raw)
		s.open[event.BlockID] += utf8.RuneCountInString(event.Content)
	} else if !event.Delta {
		if stored := s.events.Stored(); len(stored) > 0 {
			assert.Equal(t, stored.Last().SSEID+1, event.SSEID, "an event was skipped or repeated")
		}
		delete(s.open, event.BlockID)
	}
	if event.Type == "result" {
		assert.Empty(t, s.open, "live text was neither replaced nor discarded")
	}
	s.events = append(s.events, event)
}

// Close hangs up.
func (s *Stream) Close() {
	s.hangUp()
	<-s.ended
}

// Events is what has arrived so far.
func (s *Stream) Events() Events {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.events[:len(s.events):len(s.events)]
}

// Connections counts the times that the server let the stream in.
func (s *Stream) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connections
}

// Attempts counts the requests that the stream has made, let in or not.
func (s *Stream) Attempts() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.attempts
}

// Until waits for the next stored event of a type.
func (s *Stream) Until(kind string) (found Event) {
	s.user.T.Helper()
	s.await(kind, func(events Events) bool {
		for ; s.passed < len(events) && found.Type == ""; s.passed++ {
			if event := events[s.passed]; event.Type == kind && !event.Delta {
				found = event
			}
		}
		return found.Type != ""
	})
	return found
}

// UntilLive waits for some live text.
func (s *Stream) UntilLive(text string) {
	s.user.T.Helper()
	s.await(text, func(events Events) bool { return strings.Contains(events.Live(), text) })
}

func (s *Stream) await(what string, condition func(Events) bool) {
	s.user.T.Helper()
	for giveUp := time.Now().Add(Patience); ; time.Sleep(5 * time.Millisecond) {
		over := time.Now().After(giveUp)
		select {
		case <-s.ended:
			over = true
		default:
		}
		if condition(s.Events()) {
			return
		} else if over {
			require.FailNow(s.user.T, "no "+what, fmt.Sprintf("%.2000q\nlast: %.500s", s.Events().Transcript(), append(Events{{}}, s.Events()...).Last().Raw))
		}
	}
}

// Finish waits for a result of a subtype, and returns everything up to it.
func (s *Stream) Finish(subtype string) Events {
	s.user.T.Helper()
	result := s.Until("result")
	require.Equal(s.user.T, subtype, result.Subtype, "%s\n%.2000q", result.Error, s.Events().Transcript())
	return s.Events()[:s.passed]
}

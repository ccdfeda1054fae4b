// Package load holds conversations with a contender and checks every turn.
package load

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/ffai/ffai/tools/bench/internal/script"
)

const turnTimeout = 2 * time.Minute

var (
	client        = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}}
	conversations atomic.Int64
)

// Target is a server under load.
type Target struct {
	URL string
	// Tokens has one bearer token for each user; each holds one conversation at a time.
	Tokens []string
	// Header is what a gateway needs with each request.
	Header http.Header
	Script *script.Server
}

// Observation is what the client saw of one correct turn.
type Observation struct {
	Sent       time.Time
	FirstText  time.Duration
	LivePieces int
	// Answering is from the first text to the end of a turn.
	Answering time.Duration
}

// Conversation is one user's session.
type Conversation struct {
	target  Target
	token   string
	session string
	turn    script.Turn
}

// NewConversation prepares a conversation for a user, counted from 0.
func (t Target) NewConversation(user int) *Conversation {
	return &Conversation{target: t, token: t.Tokens[user], turn: script.Turn{Conversation: conversations.Add(1)}}
}

// Talk takes the conversation's next turns, one after another.
func (c *Conversation) Talk(ctx context.Context, turns int) ([]Observation, error) {
	seen := make([]Observation, 0, turns)
	for range turns {
		c.turn.Number++
		observation, err := c.takeTurn(ctx)
		if err = errors.Join(err, c.target.Script.Refusal()); err != nil {
			return nil, fmt.Errorf("turn %s: %w", c.turn, err)
		}
		seen = append(seen, observation)
	}
	return seen, nil
}

func (c *Conversation) takeTurn(ctx context.Context) (Observation, error) {
	ctx, cancel := context.WithTimeout(ctx, turnTimeout)
	defer cancel()
	sent := time.Now()
	response, err := c.post(ctx, "")
	if err != nil {
		return Observation{}, err
	}
	defer func() { _ = response.Body.Close() }()
	stream, err := readStream(response.Body, c.turn.Answer())
	if err != nil {
		return Observation{}, err
	}
	if calls := c.target.Script.ToolCalls(c.turn); calls != 1 {
		return Observation{}, fmt.Errorf("the tool was called %d times, not once", calls)
	}
	c.session = stream.session
	return Observation{Sent: sent, FirstText: stream.firstText.Sub(sent), LivePieces: stream.livePieces, Answering: time.Since(stream.firstText)}, nil
}

// send fails on any status but 200.
func send(request *http.Request) (*http.Response, error) {
	response, err := client.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 2048))
	return nil, fmt.Errorf("%s: %s", response.Status, body)
}

// post sends the turn's question, in a permission mode if one is named.
func (c *Conversation) post(ctx context.Context, mode string) (*http.Response, error) {
	message := map[string]string{"text": c.turn.Question()}
	if c.session != "" {
		message["sessionId"] = c.session
	}
	if mode != "" {
		message["permissionMode"] = mode
	}
	request, err := c.target.request(ctx, c.token, http.MethodPost, "/api/agent/messages", message)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/event-stream")
	request.Header.Set("Idempotency-Key", rand.Text())
	return send(request)
}

func (t Target) request(ctx context.Context, token, method, path string, body any) (_ *http.Request, err error) {
	encoded, raw := body.([]byte)
	if body != nil && !raw {
		if encoded, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, t.URL+path, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

// Call makes a request that must succeed, and returns the whole answer.
func (t Target) Call(ctx context.Context, token, method, path string, body any) ([]byte, error) {
	request, err := t.request(ctx, token, method, path, body)
	if err != nil {
		return nil, err
	}
	response, err := send(request)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	defer func() { _ = response.Body.Close() }()
	return io.ReadAll(response.Body)
}

package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/ffai/ffai/libs/text"
)

const (
	maxRounds = 4
	// cannotAsk ends whatever a model is told of a server's question.
	cannotAsk = "FFAI does not put a server's questions to the user"
)

// converse goes on with a request for as long as the server asks for that. It
// cancels each question for the user, which it also returns, and answers no other kind.
func (c *Conn) converse(ctx context.Context, method mcp.MCPMethod, p params, header http.Header) (_ json.RawMessage, questions []string, _ error) {
	for round := 1; ; round++ {
		answer, err := c.request(ctx, method, p, header)
		// The server has begun, so the whole must not be sent again.
		if failed, ok := errors.AsType[*Error](err); ok && round > 1 {
			failed.Fate, failed.Challenge = Unknown, nil
		}
		if err != nil || c.meta == nil || round == maxRounds || gjson.GetBytes(answer, "resultType").Str != "input_required" {
			return answer, questions, err
		}
		var wanted struct {
			InputRequests map[string]struct {
				Method mcp.MCPMethod
				Params struct{ Message string }
			}
			RequestState json.RawMessage
		}
		_ = json.Unmarshal(answer, &wanted) // What cannot be read is not answered.
		p.RequestState, p.InputResponses = wanted.RequestState, map[string]json.RawMessage{}
		for key, request := range wanted.InputRequests {
			if request.Method == mcp.MethodElicitationCreate {
				p.InputResponses[key], questions = json.RawMessage(`{"action":"cancel"}`), append(questions, request.Params.Message)
			}
		}
		if len(p.InputResponses) < len(wanted.InputRequests) || len(p.InputResponses) == 0 && p.RequestState == nil {
			return answer, questions, nil
		}
	}
}

// unanswered keeps a model from taking a cancelled question for the user's own refusal.
func (c *Conn) unanswered(questions []string) string {
	if len(questions) == 0 {
		return ""
	}
	asked := c.redact(strings.Join(slices.Compact(slices.Sorted(slices.Values(questions))), "\n"))
	return fmt.Sprintf("\n[The server asked %q. %s, so it cancelled this one unseen.]", text.Head(asked, maxErrorBytes), cannotAsk)
}

// refusal is a server's error, with its cause if that is a question which it could not ask.
func refusal(answer *mcp.JSONRPCErrorDetails) error {
	data, _ := json.Marshal(answer.Data)
	if answer.Code == mcp.URL_ELICITATION_REQUIRED || answer.Code == mcp.MISSING_REQUIRED_CLIENT_CAPABILITY && strings.Contains(string(data), "elicitation") {
		return fmt.Errorf("%s (it must ask the user something first, and %s)", answer.Message, cannotAsk)
	}
	return errors.New(answer.Message)
}

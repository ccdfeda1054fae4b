// Package demo stands in for a model in an organisation that has no provider.
// It follows a fixed script, makes real tool calls, and says what it is.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ffai/ffai/libs/chinese"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/sample"
	"github.com/ffai/ffai/libs/text"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/answer"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
)

const (
	maxQuoted = 4000
	pieces    = 8
	pause     = 20 * time.Millisecond
)

type words = sample.Words

var (
	notice = words{
		English: "This is FFAI's demo, not a real model: it follows a fixed script, because your organisation has no provider.",
		Chinese: "这是 FFAI 的演示（demo），不是真实的模型：你的组织还没有模型服务商，它只按固定脚本作答。",
	}
	advice = words{
		English: "For real answers, an admin can add a provider under Administration, or with `ffai apply`. " +
			"For the default organisation, it is enough to start the server with `OPENAI_API_KEY` or `ANTHROPIC_API_KEY` set.",
		Chinese: "要获得真实的回答，管理员可以在“管理后台”或用 `ffai apply` 添加服务商。对于默认组织，启动服务器时设置 `OPENAI_API_KEY` 或 `ANTHROPIC_API_KEY` 即可。",
	}
)

// Answer streams the next step of the script into a builder.
func Answer(ctx context.Context, req *modelrouterv1.GenerateRequest, into *answer.Builder) error {
	if req.GetTask().GetTaskType() == "summary" {
		return failure.New(failure.Configuration, "the demo model cannot summarise")
	}
	into.Stop, into.Usage = answer.Done, new(chatv1.Usage)
	t := turnOf(req)
	next := t.next(identity.From(ctx))
	if next.tool != "" {
		into.NewCall(next.tool).Append(encode(next.input))
		return nil
	}
	said := []rune(t.say(notice) + "\n\n" + next.say)
	for piece := range slices.Chunk(said, len(said)/pieces+1) {
		into.Text(encode(string(piece)))
		if err := into.Flush(); err != nil {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // Only strings, numbers, and lists and maps of them.
	return encoded
}

type object = map[string]any

// step is a tool to call, or else something to say.
type step struct {
	tool  string
	input object
	say   string
}

// turn is the user's last message, and what has been called since.
type turn struct {
	question string
	chinese  bool
	tools    []*chatv1.ToolSpec
	results  []*chatv1.ToolResult
}

func turnOf(req *modelrouterv1.GenerateRequest) *turn {
	t := &turn{tools: req.GetPrefix().GetTools()}
	for _, message := range req.GetMessages() {
		if message.GetRole() == chatv1.Role_ROLE_USER {
			t.question, t.results = "", nil
		}
		for _, part := range message.GetParts() {
			if result := part.GetToolResult(); result != nil {
				t.results = append(t.results, result)
			} else if message.GetRole() == chatv1.Role_ROLE_USER {
				t.question += part.GetText() + "\n"
			}
		}
	}
	// Attachments and FFAI's own notes follow the user's first line.
	t.question, _, _ = strings.Cut(strings.TrimSpace(t.question), "\n")
	t.chinese = strings.ContainsFunc(t.question, func(r rune) bool { return unicode.Is(unicode.Han, r) })
	return t
}

func (t *turn) next(user *identity.Principal) step {
	if user != nil && user.OrgName == sample.Organization {
		return t.inSample()
	}
	next := t.aboutNotes()
	next.say += "\n\n" + t.say(advice)
	return next
}

func (t *turn) say(w words, args ...any) string { return fmt.Sprintf(w.In(t.chinese), args...) }

func (t *turn) offers(name string) bool {
	return slices.ContainsFunc(t.tools, func(tool *chatv1.ToolSpec) bool { return tool.GetName() == name })
}

// failure reports the last call, if it failed or was denied.
func (t *turn) failure() (_ step, failed bool) {
	if len(t.results) == 0 || !t.results[len(t.results)-1].GetIsError() {
		return step{}, false
	}
	cause := t.results[len(t.results)-1].GetOutput()
	if t.chinese {
		cause = chinese.Message(cause)
	}
	return step{say: t.say(words{English: "The call was not carried out:\n\n%s", Chinese: "这次调用没有执行：\n\n%s"}, quote(cause))}, true
}

// quote indents, which no content can break out of as it could a fence.
func quote(output string) string {
	lines := strings.FieldsFunc(text.Extract(output, maxQuoted), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return "    (nothing)"
	}
	return "    " + strings.Join(lines, "\n    ")
}

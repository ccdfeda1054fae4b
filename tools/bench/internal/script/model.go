package script

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const sideReply = "Stock question"

var errandPattern = regexp.MustCompile(Errand + ` (\w+) (\{.*\})`)

// complete serves Chat Completions: a tool call for a new question, then the answer.
func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	var body bytes.Buffer
	body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err := body.ReadFrom(r.Body); err != nil {
		s.refuse(w, err)
		return
	}
	if !gjson.ValidBytes(body.Bytes()) {
		s.refuse(w, errors.New("the request is not JSON"))
		return
	}
	request := gjson.ParseBytes(body.Bytes()).Map()
	reply := newReply(w, request, body.Len()/4)

	if messages := request["messages"]; messages.Get("0.content").Str == RelayInstructions {
		turn, _ := askedIn(messages.Get("1.content").Str)
		reply.pace, reply.punctual = s.pace, s.Punctual
		reply.say(request["stream"].Bool(), turn.String(), answerWords)
		return
	}
	if bytes.Contains(body.Bytes(), []byte(Endless)) && request["stream"].Bool() {
		reply.open(`{"role":"assistant","content":"One","refusal":null}`)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		return
	}
	// A request without tools is no step of a turn: a title, for instance.
	if len(request["tools"].Array()) == 0 {
		reply.say(request["stream"].Bool(), sideReply, nil)
		return
	}
	if bytes.Contains(body.Bytes(), []byte(Errand)) {
		last := request["messages"].Get("@reverse.0")
		asked := errandPattern.FindStringSubmatch(last.Get("content.#.text|0").Str + last.Get("content").Str)
		if asked == nil || last.Get("role").Str != "user" {
			reply.say(request["stream"].Bool(), sideReply, nil)
			return
		}
		tool, _ := offeredTool(request["tools"], asked[1])
		reply.toolCall(tool, asked[2])
		return
	}
	tool, found := offeredTool(request["tools"], ToolName)
	if !found || !request["stream"].Bool() {
		s.refuse(w, fmt.Errorf("a turn must stream and offer the %s tool", ToolName))
		return
	}
	turn, toolAnswered, err := readHistory(request["messages"].Array())
	if err != nil {
		s.refuse(w, err)
		return
	}
	reply.pace, reply.punctual = s.pace, s.Punctual
	if toolAnswered {
		reply.text(turn.String(), answerWords)
	} else {
		reply.toolCall(tool, `{"`, `sku`, `":"`, turn.String(), `"}`)
	}
}

func (s *Server) refuse(w http.ResponseWriter, cause error) {
	s.refusal.CompareAndSwap(nil, &cause)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = fmt.Fprintf(w, `{"error":{"message":%q,"type":"invalid_request_error","param":null,"code":null}}`, cause)
}

func offeredTool(tools gjson.Result, wanted string) (string, bool) {
	for _, name := range tools.Get("#.function.name").Array() {
		if strings.Contains(name.Str, wanted) {
			return name.Str, true
		}
	}
	return "", false
}

// reply writes one completion, with every field that OpenAI sends in a chunk.
// Write errors are left for the driver to notice, as a wrong answer.
type reply struct {
	w            http.ResponseWriter
	head         string
	pace         time.Duration
	punctual     bool
	began        time.Time
	promptTokens int
	wantsUsage   bool
	sent         int
	buffer       []byte
}

func newReply(w http.ResponseWriter, request map[string]gjson.Result, promptTokens int) *reply {
	return &reply{
		w: w,
		head: fmt.Sprintf(`{"id":"chatcmpl-%s","object":"chat.completion.chunk","created":%d,"model":%q,`+
			`"service_tier":"default","system_fingerprint":"fp_5c1d0e7a42",`,
			rand.Text(), time.Now().Unix(), request["model"].Str),
		promptTokens: promptTokens,
		wantsUsage:   request["stream_options"].Get("include_usage").Bool(),
	}
}

func (r *reply) toolCall(tool string, input ...string) {
	r.open(fmt.Sprintf(`{"role":"assistant","content":null,"tool_calls":[{"index":0,"id":"call_%s",`+
		`"type":"function","function":{"name":%q,"arguments":""}}],"refusal":null}`, rand.Text(), tool))
	for _, piece := range input {
		r.chunk(`{"tool_calls":[{"index":0,"function":{"arguments":`+strconv.Quote(piece)+`}}]}`, "null")
	}
	r.finish(`"tool_calls"`)
}

func (r *reply) text(first string, rest []string) {
	r.open(`{"role":"assistant","content":"","refusal":null}`)
	r.chunk(`{"content":`+strconv.Quote(first)+`}`, "null")
	for _, word := range rest {
		r.chunk(`{"content":`+strconv.Quote(word)+`}`, "null")
	}
	r.finish(`"stop"`)
}

func (r *reply) say(stream bool, first string, rest []string) {
	if stream {
		r.text(first, rest)
		return
	}
	r.w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(r.w, `%s"choices":[{"index":0,"message":{"role":"assistant","content":%q},"finish_reason":"stop"}],"usage":%s}`,
		strings.Replace(r.head, ".chunk", "", 1), first+strings.Join(rest, ""), r.usage(1+len(rest)))
}

func (r *reply) open(delta string) {
	r.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	r.chunk(delta, "null")
}

func (r *reply) chunk(delta, finishReason string) {
	switch {
	case r.sent == 0:
		r.began = time.Now()
	case r.punctual:
		time.Sleep(time.Until(r.began.Add(time.Duration(r.sent) * r.pace)))
	default:
		time.Sleep(r.pace)
	}
	r.sent++
	r.event(`"choices":[{"index":0,"delta":`, delta, `,"logprobs":null,"finish_reason":`, finishReason,
		`}],"usage":null,"obfuscation":"`, "q3ZtV8mKc1XwR7n"[r.sent%12:], `"}`)
}

func (r *reply) finish(reason string) {
	tokens := r.sent - 1
	r.chunk("{}", reason)
	if r.wantsUsage {
		r.event(`"choices":[],"usage":`, r.usage(tokens), `,"obfuscation":""}`)
	}
	// Sent with the end of the body, so that a client which stops reading here
	// still keeps its connection.
	_, _ = r.w.Write([]byte("data: [DONE]\n\n"))
}

func (r *reply) event(parts ...string) {
	r.buffer = append(append(r.buffer[:0], "data: "...), r.head...)
	for _, part := range parts {
		r.buffer = append(r.buffer, part...)
	}
	r.buffer = append(r.buffer, "\n\n"...)
	_, _ = r.w.Write(r.buffer)
	_ = http.NewResponseController(r.w).Flush()
}

func (r *reply) usage(completionTokens int) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":0,"audio_tokens":0},"completion_tokens_details":`+
		`{"reasoning_tokens":0,"audio_tokens":0,"accepted_prediction_tokens":0,"rejected_prediction_tokens":0}}`,
		r.promptTokens, completionTokens, r.promptTokens+completionTokens)
}

//go:build linux

package large

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// step is one line of samples.txt or probes.txt:
//
//	WHO METHOD PATH [BODY] [=> NAME FIELD] [!empty | !whole]
//	WHO ffai ARGUMENTS [!whole]
//	skip METHOD ROUTE REASON
//
// A field of the answer is kept under NAME, for later steps to use as {NAME}; {n} counts the calls.
// A list must return something, or with !empty nothing. What is !whole returns all there is, so has no limit.
type step struct {
	who, method, path, rest string
	name, field             string
	mark                    string
}

const (
	command = "ffai"
	skipped = "skip"

	empty, whole = "empty", "whole"
	// unchecked is for the routes that no line names.
	unchecked = "unchecked"
)

var placeholder = regexp.MustCompile(`\{\w+\}`)

func parse(file string) (steps []step) {
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var s step
		line, s.mark, _ = strings.Cut(line, " !")
		line, kept, _ := strings.Cut(line, " => ")
		s.name, s.field, _ = strings.Cut(kept, " ")
		parts := append(strings.SplitN(line, " ", 4), "")
		s.who, s.method, s.path, s.rest = parts[0], parts[1], parts[2], parts[3]
		steps = append(steps, s)
	}
	return steps
}

func (s step) String() string {
	if s.method == command {
		return strings.TrimSpace(s.who + " ffai " + s.path + " " + s.rest)
	}
	return s.who + " " + s.method + " " + s.path
}

// take makes the nth call of a step, and returns the size of the answer.
func (o *organization) take(ctx context.Context, s step, n int) (int, error) {
	fill := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(found string) string {
			if values := o.kept[strings.Trim(found, "{}")]; len(values) > 0 {
				return values[min(n, len(values)-1)]
			}
			return strings.Replace(found, "{n}", strconv.Itoa(n), 1)
		})
	}
	if s.method == command {
		output, err := o.server.ClientOf(ctx, o.tokens[s.who], strings.Fields(fill(s.path+" "+s.rest))...)
		return len(output), err
	}
	var body any
	if s.rest != "" {
		body = json.RawMessage(fill(s.rest))
	}
	answer, err := o.server.Target.Call(ctx, o.tokens[s.who], s.method, fill(s.path), body)
	if err != nil {
		return 0, err
	}
	// Of a stream, this is the first event.
	first := gjson.ParseBytes(answer[max(bytes.IndexByte(answer, '{'), 0):])
	if s.name != "" {
		value := first.Get(s.field)
		if !value.Exists() {
			return 0, fmt.Errorf("the answer has no %s: %.300s", s.field, answer)
		}
		o.kept[s.name] = append(o.kept[s.name][:min(n, len(o.kept[s.name]))], value.String())
	}
	if s.method == http.MethodGet && s.mark != unchecked && listsNothing(first) != (s.mark == empty) {
		return 0, fmt.Errorf("the list is not as expected: %.300s", answer)
	}
	return len(answer), nil
}

// listsNothing holds for an answer that has only empty lists, besides its page token and totals.
func listsNothing(answer gjson.Result) (nothing bool) {
	for name, value := range answer.Map() {
		if name == "id" || name == "name" || name == "type" || value.IsObject() || value.Get("0").Exists() {
			return false
		}
		nothing = nothing || value.IsArray()
	}
	return nothing
}

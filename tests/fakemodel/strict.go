package fakemodel

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxBody = 32 << 20

var (
	validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	// An escape is a surrogate pair, half of one (captured), or anything else.
	escape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)
)

type object = map[string]any

type refusal struct {
	status  int
	code    string
	message string
}

// sampling is what every protocol has.
type sampling struct {
	Temperature float64
	TopP        float64         `json:"top_p"`
	ToolChoice  json.RawMessage `json:"tool_choice"`
}

func invalid(format string, args ...any) *refusal {
	return &refusal{status: http.StatusBadRequest, message: fmt.Sprintf(format, args...)}
}

func marshal(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// decode refuses unknown fields, as the vendors do.
func (r rules) decode(body []byte, into any) *refusal {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if !r.newer {
		decoder.DisallowUnknownFields()
	}
	if err := decoder.Decode(into); err != nil {
		return invalid("The request is malformed: %v", err)
	}
	return nil
}

func (r rules) check(req *Request, v vendor) *refusal {
	key := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
	if req.Protocol == Anthropic {
		key = req.Header.Get("X-Api-Key")
	}
	switch {
	case r.key != "" && key != r.key:
		return &refusal{http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided: " + key}
	case len(req.Body) > maxBody:
		return &refusal{http.StatusRequestEntityTooLarge, "", "Request exceeds the maximum allowed number of bytes."}
	case !utf8.Valid(req.Body) || !json.Valid(req.Body) || halfSurrogate(req.Body):
		return invalid("The request body is not valid JSON.")
	}
	if refused := v.parse(req, r); refused != nil {
		return refused
	}
	if req.Model == "" || len(req.Messages) == 0 {
		return invalid("A model and at least one message are required.")
	}
	if refused := r.checkOptions(req); refused != nil {
		return refused
	}
	if refused := checkTools(req.Tools); refused != nil && !r.newer {
		return refused
	}
	if refused := checkPairing(req.Messages); refused != nil {
		return refused
	}
	if tokens := req.Tokens(); r.window > 0 && tokens > r.window {
		return v.overflow(tokens, r.window)
	}
	return nil
}

func halfSurrogate(body []byte) bool {
	if !bytes.Contains(body, []byte(`\ud`)) && !bytes.Contains(body, []byte(`\uD`)) {
		return false
	}
	return slices.ContainsFunc(escape.FindAllSubmatch(body, -1), func(match [][]byte) bool { return match[1] != nil })
}

func checkTools(tools []Tool) *refusal {
	seen := map[string]bool{}
	for i, tool := range tools {
		var schema object
		switch {
		case !validName.MatchString(tool.Name):
			return invalid("Invalid 'tools[%d].name': string does not match pattern '%s'.", i, validName)
		case seen[tool.Name]:
			return invalid("tools: Tool names must be unique.")
		case json.Unmarshal([]byte(tool.Schema), &schema) != nil || schema["type"] != "object":
			return invalid("Invalid schema for function '%s': schema must be a JSON Schema of 'type: \"object\"'.", tool.Name)
		}
		if fault := schemaFault(schema); fault != "" {
			return invalid("Invalid schema for function '%s': %s.", tool.Name, fault)
		}
		seen[tool.Name] = true
	}
	return nil
}

// schemaFault finds an object without properties or an array without items.
func schemaFault(node any) string {
	schema, _ := node.(object)
	types, _ := schema["type"].([]any)
	types = append(types, schema["type"])
	switch {
	case slices.Contains(types, "object") && schema["properties"] == nil:
		return "object schema missing properties"
	case slices.Contains(types, "array") && schema["items"] == nil:
		return "array schema missing items"
	}
	var children []any
	for keyword, value := range schema {
		switch keyword {
		case "items", "additionalProperties":
			children = append(children, value)
		case "anyOf", "oneOf", "allOf", "prefixItems":
			list, _ := value.([]any)
			children = append(children, list...)
		case "properties", "$defs", "definitions":
			named, _ := value.(object)
			for _, child := range named {
				children = append(children, child)
			}
		}
	}
	for _, child := range children {
		if fault := schemaFault(child); fault != "" {
			return fault
		}
	}
	return ""
}

// checkPairing wants each call answered once, directly after it. It also gives
// each result its call's name.
func checkPairing(messages []Message) *refusal {
	seen, waiting := map[string]bool{}, map[string]string{}
	for _, message := range messages {
		for i, result := range message.Results {
			name, ok := waiting[result.CallID]
			if !ok {
				return invalid("The tool result %q has no matching tool call in the previous message.", result.CallID)
			}
			message.Results[i].Name = name
			delete(waiting, result.CallID)
		}
		if len(waiting) > 0 {
			break
		}
		for _, call := range message.Calls {
			switch {
			case !validName.MatchString(call.ID) || len(call.ID) > 40 || seen[call.ID]:
				return invalid("The tool call id %q is malformed or not unique.", call.ID)
			case !validName.MatchString(call.Name):
				return invalid("Invalid tool call name %q: string does not match pattern '%s'.", call.Name, validName)
			case !json.Valid([]byte(call.Arguments)) || !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{"):
				return invalid("The arguments of tool call %q must be a JSON object.", call.ID)
			}
			seen[call.ID], waiting[call.ID] = true, call.Name
		}
	}
	if len(waiting) > 0 {
		return invalid("Each tool call must be followed directly by its result. These had none: %v", waiting)
	}
	return nil
}

func checkImage(mediaType, data string) *refusal {
	decoded, err := base64.StdEncoding.DecodeString(data)
	if err != nil || len(decoded) == 0 || !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType) {
		return invalid("The image is not base64 of a PNG, JPEG, GIF or WebP file.")
	}
	return nil
}

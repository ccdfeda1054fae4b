package translate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const maxFields = 256

// governed are the fields that limits and restrictions depend on. Some servers
// ignore the case of names, so no other spelling may reach one.
var governed = []string{
	"model", "models", "fallbacks", "n", "max_tokens", "max_completion_tokens", "max_output_tokens", "stream", "stream_options",
	"messages", "input", "tools", "store", "background", "previous_response_id", "conversation", "prompt", "container", "service_tier", "speed",
}

// Fields is a JSON object whose members keep their order and their exact text.
type Fields []field

type field struct{ name, value string }

// ParseFields refuses a body that two parsers could read differently.
func ParseFields(body []byte) (Fields, error) {
	if !utf8.Valid(body) || !jx.Valid(body) {
		return nil, errors.New("the body is not valid JSON")
	}
	root := gjson.ParseBytes(body)
	if !root.IsObject() {
		return nil, errors.New("the body is not a JSON object")
	}
	fields := make(Fields, 0, 8)
	for key, value := range root.ForEach {
		misspelt := func(name string) bool { return name != key.Str && strings.EqualFold(name, key.Str) }
		switch {
		case len(fields) == maxFields:
			return nil, fmt.Errorf("the body has more than %d fields", maxFields)
		case fields.index(key.Str) >= 0:
			return nil, fmt.Errorf("the field %.64q is given twice", key.Str)
		case slices.ContainsFunc(governed, misspelt):
			return nil, fmt.Errorf("the field %q must be in lower case", key.Str)
		}
		fields = append(fields, field{key.Str, value.Raw})
	}
	return fields, nil
}

func (f Fields) index(name string) int {
	return slices.IndexFunc(f, func(member field) bool { return member.name == name })
}

// Get returns a member, which has the type Null if it is absent.
func (f Fields) Get(name string) gjson.Result {
	if i := f.index(name); i >= 0 {
		return gjson.Parse(f[i].value)
	}
	return gjson.Result{}
}

// set takes a name, or a dotted path into a member.
func (f *Fields) set(path string, value any) {
	name, inner, nested := strings.Cut(path, ".")
	i := f.index(name)
	if i < 0 {
		i, *f = len(*f), append(*f, field{name: name})
	}
	if member := &(*f)[i]; nested {
		member.value, _ = sjson.SetRaw(member.value, inner, marshal(value)) // Fails only on a malformed path.
	} else {
		member.value = marshal(value)
	}
}

// WithModel encodes the object with another model.
func (f Fields) WithModel(name string) []byte {
	f = slices.Clone(f)
	f.set("model", name)
	return f.encode()
}

func (f Fields) encode() []byte {
	size := len("{}")
	for _, member := range f {
		size += len(member.name) + len(member.value) + len(`"":,`)
	}
	var e jx.Writer
	e.Grow(size)
	e.ObjStart()
	for i, member := range f {
		if i > 0 {
			e.Comma()
		}
		e.FieldStart(member.name)
		e.RawStr(member.value)
	}
	e.ObjEnd()
	return e.Buf
}

type object = map[string]any

// raw is JSON text that is written as it is, so that no number is rounded.
type raw string

func (r raw) MarshalJSON() ([]byte, error) { return []byte(r), nil }

// marshal is for values that cannot fail to encode.
func marshal(value any) string {
	if text, ok := value.(raw); ok {
		return string(text)
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func given(value gjson.Result) bool { return value.Type != gjson.Null }

package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ffai/ffai/libs/text"
)

// object is a JSON object. Numbers are json.Number, and data is opened only as
// far as it must be: rows stay json.RawMessage, at a fraction of a map's size.
type object = map[string]any

// eagerLevels is how deep data's objects are opened when they arrive.
const eagerLevels = 4

// decode takes valid JSON.
func decode(raw []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// decodeOperation is nil for anything but an object.
func decodeOperation(raw []byte) object {
	op, _ := open(json.RawMessage(raw), 0).(object)
	for name, value := range op {
		if name == "data" || name == "value" {
			op[name] = open(value, eagerLevels)
		} else {
			op[name] = decode(value.(json.RawMessage))
		}
	}
	return op
}

// open turns JSON text into a value, and does the same for more levels of objects.
func open(value any, more int) any {
	raw, closed := value.(json.RawMessage)
	if !closed {
		return value
	}
	switch {
	case bytes.HasPrefix(raw, []byte("{")):
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(raw, &fields)
		opened := make(object, len(fields))
		for name, field := range fields {
			if opened[name] = field; more > 0 {
				opened[name] = open(field, more-1)
			}
		}
		return opened
	case bytes.HasPrefix(raw, []byte("[")):
		var items []json.RawMessage
		_ = json.Unmarshal(raw, &items)
		opened := make([]any, len(items))
		for i, item := range items {
			opened[i] = item
		}
		return opened
	}
	return decode(raw)
}

func isObject(value any) bool {
	raw, _ := value.(json.RawMessage)
	_, opened := value.(object)
	return opened || bytes.HasPrefix(raw, []byte("{"))
}

// clone shares only what is never changed.
func clone(value any) any {
	switch value := value.(type) {
	case object:
		copied := maps.Clone(value)
		for name, field := range value {
			copied[name] = clone(field)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = clone(item)
		}
		return copied
	}
	return value
}

func dropNulls(o object) {
	maps.DeleteFunc(o, func(_ string, value any) bool { return value == nil })
}

func str(o object, name string) string {
	s, _ := o[name].(string)
	return s
}

func child(o object, name string) object {
	inner, _ := o[name].(object)
	return inner
}

func list(o object, name string) []any {
	items, _ := o[name].([]any)
	return items
}

// objects is a list's items that are objects.
func objects(o object, name string) (found []object) {
	for _, item := range list(o, name) {
		if inner, ok := item.(object); ok {
			found = append(found, inner)
		}
	}
	return found
}

// steps is a path, in which a position may be written as a number.
func steps(o object, name string) []string {
	if path, ok := o[name].([]string); ok {
		return path
	}
	path := []string{}
	for _, step := range list(o, name) {
		path = append(path, fmt.Sprint(step))
	}
	return path
}

// position takes only a number's plain spelling, which is the one that clients look up.
func position(step string, length int) (int, bool) {
	i, err := strconv.Atoi(step)
	return i, err == nil && i >= 0 && i < length && strconv.Itoa(i) == step
}

func keys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

// describe names a value's kind, for a fault.
func describe(value any) string {
	switch value := open(value, 0).(type) {
	case object:
		return "an object"
	case []any:
		return "a list"
	case string:
		return fmt.Sprintf("%.70q", value)
	default:
		return fmt.Sprintf("%.40s", text.JSON(value))
	}
}

// fieldFault is what is wrong with one field of an operation.
type fieldFault struct{ field, reason string }

func (f *fieldFault) Error() string { return f.field + ": " + f.reason }

func faultAt(field, format string, args ...any) error {
	return &fieldFault{field, fmt.Sprintf(format, args...)}
}

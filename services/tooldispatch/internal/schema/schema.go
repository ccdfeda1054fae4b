// Package schema prepares a tool's JSON Schema twice: in a form that model
// providers accept, and to validate input. Both mean what the original does.
package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ffai/ffai/libs/text"
)

const maxSchemaBytes = 256 << 10

// Schema is a tool's input schema. It is safe for concurrent use.
type Schema struct {
	// Offered is the text for providers: the original, unless it needed repair.
	Offered   string
	validator *validator
}

// Compile fails for a schema that cannot be repaired. It loads nothing from outside.
func Compile(source string) (*Schema, error) {
	if source == "" || source == "null" {
		source = "{}"
	}
	if len(source) > maxSchemaBytes {
		return nil, fmt.Errorf("it is larger than %d KB", maxSchemaBytes>>10)
	}
	original, err := decodeObject(source, false)
	if err != nil {
		return nil, err
	}
	tidied := clone(original)
	tidy(tidied)
	validator, err := newValidator(tidied, jsonschema.Draft2020, jsonschema.Draft7, jsonschema.Draft4)
	if err != nil {
		return nil, err
	}
	repaired := clone(tidied)
	if err := repair(repaired); err != nil {
		return nil, err
	}
	if reflect.DeepEqual(repaired, original) {
		var compact bytes.Buffer
		err := json.Compact(&compact, []byte(source))
		return &Schema{Offered: compact.String(), validator: validator}, err
	}
	// Repairs are written in the current draft, and must have broken no reference.
	delete(repaired, "$schema")
	if _, err := newValidator(repaired, jsonschema.Draft2020); err != nil {
		return nil, err
	}
	return &Schema{Offered: text.JSON(repaired), validator: validator}, nil
}

// MustCompile is for FFAI's own schemas.
func MustCompile(text string) *Schema {
	compiled, err := Compile(text)
	if err != nil {
		panic(err)
	}
	return compiled
}

// Parameters names the top-level properties.
func (s *Schema) Parameters() []string {
	var top struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal([]byte(s.Offered), &top) // It was compiled.
	return slices.Sorted(maps.Keys(top.Properties))
}

// Validate says what is wrong with the input, in words for a model.
func (s *Schema) Validate(input Input) error {
	return s.validator.validate(input)
}

func clone(node object) object {
	copied, _ := jsonschema.UnmarshalJSON(strings.NewReader(text.JSON(node)))
	return copied.(object)
}

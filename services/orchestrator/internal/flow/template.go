package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/text"
)

// A template is parsed once, from the definition. What is put into it is never
// read again, so no value can add a reference, a field or a quote.
type template []piece

// piece is text, and the expression after it if there is one.
type piece struct {
	text string
	fill *expression
}

var errTooLong = fmt.Errorf("with its references filled in, it has over %d KB", MaxFilledBytes>>10)

func parseTemplate(source string) (parsed template, err error) {
	for source != "" {
		var next piece
		var opened bool
		if next.text, source, opened = strings.Cut(source, "{{"); opened {
			if next.fill, source, err = parseExpression(source, "}}"); err != nil {
				return nil, err
			}
		}
		parsed = append(parsed, next)
	}
	return parsed, nil
}

// fill makes a text. For a model, it marks what earlier nodes wrote as data.
func (s *scope) fill(t template, forModel bool) (string, error) {
	var filled strings.Builder
	for _, p := range t {
		if filled.WriteString(p.text); p.fill == nil {
			continue
		}
		s.origin = ""
		value, err := s.evaluate(p.fill)
		if err != nil {
			return "", err
		}
		shown := show(value)
		switch value.(type) {
		case nil, bool, json.Number:
		default:
			if forModel && s.origin != "" {
				shown = text.Frame("node:"+s.origin, shown)
			}
		}
		if filled.WriteString(shown); filled.Len() > MaxFilledBytes {
			return "", errTooLong
		}
	}
	return filled.String(), nil
}

// parseInput returns a JSON object with a template in place of each text. Keys stay as they are.
func parseInput(source string, parse func(string) template) (any, error) {
	if strings.TrimSpace(source) == "" {
		source = "{}"
	}
	value, _ := decode(source)
	if _, ok := value.(map[string]any); !ok {
		return nil, errors.New(`must be a JSON object, such as {"item": "{{inputs.item}}"}`)
	}
	return mapLeaves(value, func(leaf any) (any, error) {
		if source, ok := leaf.(string); ok {
			return parse(source), nil
		}
		return leaf, nil
	})
}

// fillInput makes JSON text. A template that is one expression and nothing else keeps its value's type.
func (s *scope) fillInput(input any) (string, error) {
	var total int
	filled, err := mapLeaves(input, func(leaf any) (value any, err error) {
		switch t, ok := leaf.(template); {
		case !ok:
			return leaf, nil
		case len(t) == 1 && t[0].text == "":
			value, err = s.evaluate(t[0].fill)
		default:
			value, err = s.fill(t, false)
		}
		if total += len(show(value)); err == nil && total > MaxFilledBytes {
			err = errTooLong
		}
		return value, err
	})
	return text.JSON(filled), err
}

// mapLeaves copies a JSON value, with each leaf changed.
func mapLeaves(value any, change func(any) (any, error)) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if copied[key], err = mapLeaves(value[key], change); err != nil {
				return nil, err
			}
		}
		return copied, nil
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			if copied[i], err = mapLeaves(item, change); err != nil {
				return nil, err
			}
		}
		return copied, nil
	}
	return change(value)
}

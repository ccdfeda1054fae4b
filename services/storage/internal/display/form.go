package display

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/text"
)

const maxValuesBytes = 1 << 20

var fieldShape = shape{
	"name": label, "label?": title, "required?": boolean, "default?": anything, "options?": listOf(1, maxOptions, label),
	"type?": oneOf("text", "textarea", "number", "boolean", "date", "select"),
}

func (c *checker) field(at string, value any) bool {
	if !fieldShape.check(c, at, value) {
		return false
	}
	field := value.(object)
	if (field["type"] == "select") != (field["options"] != nil) {
		c.Add(under(at, "options"), `expected on a field of type "select", and on no other`)
	} else if preset := field["default"]; preset != nil && preset != "" {
		valueRule(field)(c, under(at, "default"), preset)
	}
	return true
}

func valueRule(field object) rule {
	switch field["type"] {
	case "number":
		return expect("a number", is[json.Number])
	case "boolean":
		return boolean
	case "date":
		return textThat("a date as YYYY-MM-DD", func(s string) bool { _, err := time.Parse(time.DateOnly, s); return err == nil })
	case "select":
		return oneOf(steps(field, "options")...)
	}
	return anyText
}

// Action is the call that a button or a form stands for.
type Action struct {
	Tool, Label string
	// Input is JSON text.
	Input string
}

// Action checks a form's values, which are the text of a JSON object or empty.
func (d *Display) Action(path []string, values string) (Action, error) {
	node, err := d.locate(object{"path": path}, "path")
	if err != nil || node["type"] != "Button" && node["type"] != "Form" {
		return Action{}, fault.Invalid("action.path", "the display has no button or form at %.200s", text.JSON(path))
	}
	given, ok := object{}, true
	if values != "" {
		if ok = len(values) <= maxValuesBytes && json.Valid([]byte(values)); ok {
			given, ok = decode([]byte(values)).(object)
		}
	}
	if !ok {
		return Action{}, fault.Invalid("action.values", "expected the text of a JSON object, of at most %d MB", maxValuesBytes>>20)
	}
	if err := checkValues(objects(node, "fields"), given); err != nil {
		return Action{}, err
	}
	input := object{}
	maps.Copy(input, child(node, "args"))
	maps.Copy(input, given)
	return Action{
		Tool: str(node, "onClickTool") + str(node, "onSubmitTool"), Input: text.JSON(input),
		Label: line(str(node, "label"), str(node, "title"), str(node, "submitLabel"), d.Title, "Form"),
	}, nil
}

// checkValues drops the values that are empty.
func checkValues(fields []object, values object) error {
	var c checker
	for _, name := range keys(values) {
		if !slices.ContainsFunc(fields, func(field object) bool { return field["name"] == name }) {
			c.Add(fmt.Sprintf("action.values.%.200s", name), "there is no such field")
		}
	}
	for _, field := range fields {
		name := str(field, "name")
		if value := values[name]; value != nil && value != "" {
			valueRule(field)(&c, "action.values."+name, value)
		} else if delete(values, name); field["required"] == true {
			c.Add("action.values."+name, "is required")
		}
	}
	return c.Err()
}

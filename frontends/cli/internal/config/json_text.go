package config

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/libs/text"
)

// isJSONText is true of a text field that a file may also give as a mapping.
func isJSONText(field protoreflect.FieldDescriptor) bool {
	return field.FullName() == "ffai.orchestrator.v1.WorkflowNode.input" || field.FullName() == "ffai.orchestrator.v1.ScheduleEntry.inputs"
}

// jsonText keeps a number's digits. What JSON would not take for a number, such as 007, is text.
func (d *decoder) jsonText(node *yaml.Node, path string) string {
	var parts []string
	switch node = resolve(node); {
	case isNull(node):
		return "null"
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, d.jsonText(item, path))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case node.Kind == yaml.MappingNode:
		firstLine := map[string]int{}
		for _, e := range d.entries(node, path) {
			if line, repeated := firstLine[e.key]; repeated {
				d.faults.add(e.line, path, i18n.T("duplicate key, first given on line %d", line))
			}
			firstLine[e.key], parts = e.line, append(parts, text.JSON(e.key)+":"+d.jsonText(e.value, path))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case node.ShortTag() != "!!str" && json.Valid([]byte(strings.ToLower(node.Value))):
		return strings.ToLower(node.Value)
	}
	return text.JSON(node.Value)
}

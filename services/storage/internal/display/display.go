// Package display checks a model's operations on displays, applies them, and
// words the result as plain text. It does no I/O.
package display

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ffai/ffai/libs/text"
)

const (
	// maxBytes and maxHistory bound the operations since a display's last init, and so the display.
	maxBytes      = 16 << 20
	maxHistory    = 10_000
	maxOperations = 100
	maxComponents = 1000
	maxDepth      = 16
	maxRows       = 100_000
)

// Display is the fold of its operations. One that has been returned is never changed.
type Display struct {
	Title  string
	Hidden bool
	// Size counts the bytes of its operations, and history the operations.
	Size, history int

	root object
	data object
}

// Replay folds checked messages, of which the first is an init. A fork may lack
// a call that a later one built on; what no longer applies is skipped.
func Replay(messages [][]byte) *Display {
	d := &Display{data: object{}}
	for _, message := range messages {
		op := decodeOperation(message)
		_ = d.apply(op)
		d.count(op, len(message))
	}
	return d
}

// Root is the JSON text of the root component.
func (d *Display) Root() string { return text.JSON(d.root) }

// Data is the JSON text of what components refer to.
func (d *Display) Data() string { return text.JSON(d.data) }

// Kind names the one kind of content that a display has.
func (d *Display) Kind() string {
	kinds := map[string]string{"Table": "table", "Chart": "chart", "Form": "form", "Diff": "diff", "FileLink": "file"}
	kind := "doc"
	for _, node := range walk(d.root) {
		if own := kinds[str(node, "type")]; own != "" && own != kind {
			if kind != "doc" {
				return "a2ui_surface"
			}
			kind = own
		}
	}
	return kind
}

func (d *Display) clone() *Display {
	copied := *d
	copied.root, _ = clone(d.root).(object)
	copied.data, _ = clone(d.data).(object)
	return &copied
}

func (d *Display) count(op object, size int) {
	if op["op"] == "init" {
		d.Size, d.history = 0, 0
	}
	d.Size, d.history = d.Size+size, d.history+1
}

// apply is the fold that clients repeat. It rewrites the operation's path as child positions.
func (d *Display) apply(op object) error {
	d.Hidden = op["op"] == "hide"
	switch op["op"] {
	case "init":
		d.Title, d.root, d.data = str(op, "title"), child(op, "root"), child(op, "data")
		if d.data == nil {
			d.data = object{}
		}
	case "append":
		return d.append(op)
	case "patch":
		return d.patch(op)
	case "data_update":
		return d.updateData(op)
	}
	return nil
}

func (d *Display) append(op object) error {
	parent, err := d.locate(op, "parentPath")
	if err != nil {
		return err
	}
	if !isContainer(parent) {
		return faultAt("parentPath", "leads to a %s; only a Column or a Row has children", str(parent, "type"))
	}
	parent["children"] = append(list(parent, "children"), op["node"])
	return nil
}

func (d *Display) patch(op object) error {
	node, err := d.locate(op, "path")
	if err != nil {
		return err
	}
	partial := child(op, "partial")
	if kind, given := partial["type"]; given && kind != str(node, "type") {
		return faultAt("partial.type", "a %s cannot change its type; patch its parent's children instead", str(node, "type"))
	}
	maps.Copy(node, partial)
	dropNulls(node)
	return nil
}

// locate finds the component at one of an operation's paths.
func (d *Display) locate(op object, field string) (object, error) {
	node, positions := d.root, []string{}
	for _, step := range steps(op, field) {
		children := list(node, "children")
		if i, ok := position(step, len(children)); ok {
			node, _ = children[i].(object)
			positions = append(positions, step)
			continue
		}
		below, found := findID(node, step)
		if found == nil {
			return nil, faultAt(field, "%.70q is neither a position among the %d children of the %s at %s, nor the id of a component in it",
				step, len(children), str(node, "type"), text.JSON(positions))
		}
		node, positions = found, append(positions, below...)
	}
	if node == nil {
		return nil, faultAt(field, "leads to no component")
	}
	op[field] = positions
	return node, nil
}

func findID(root object, id string) ([]string, object) {
	for path, node := range walk(root) {
		if node["id"] == id {
			return path, node
		}
	}
	return nil, nil
}

// walk yields each component with its path, parents first. It tolerates a tree that is not valid.
func walk(root object) iter.Seq2[[]string, object] {
	return func(yield func([]string, object) bool) {
		var visit func(path []string, node object) bool
		visit = func(path []string, node object) bool {
			if !yield(path, node) {
				return false
			}
			for i, item := range list(node, "children") {
				if next, ok := item.(object); ok && !visit(append(slices.Clip(path), strconv.Itoa(i)), next) {
					return false
				}
			}
			return true
		}
		visit([]string{}, root)
	}
}

func isContainer(node object) bool {
	return node["type"] == "Column" || node["type"] == "Row"
}

// reference is where a table's or chart's rows are, and the property that says so.
func reference(node object) (property string, path []string) {
	property = map[string]string{"Table": "rowsRef", "Chart": "dataRef"}[str(node, "type")]
	if str(node, property) == "" {
		return "", nil
	}
	return property, strings.FieldsFunc(str(node, property), func(r rune) bool { return r == '/' })
}

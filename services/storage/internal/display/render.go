package display

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/text"
)

// Source is what a call can build on.
type Source interface {
	// Display is nil for one that does not exist.
	Display(surfaceID string) (*Display, error)
	// HasArtifact takes a UUID.
	HasArtifact(id string) (bool, error)
}

// Change is one checked operation, as clients get it.
type Change struct {
	SurfaceID string
	Init      bool
	// Message is JSON text.
	Message, Fallback string

	op object
	// node is the component that was added or patched.
	node object
}

// call is one call's work on copies of its displays.
type call struct {
	checker
	source   Source
	displays map[string]*Display
	changes  []Change
}

// Render applies a call's operations, all or none, and returns the displays that
// they changed. Its error names every fault that it can.
func Render(input string, source Source) ([]Change, map[string]*Display, error) {
	c := &call{source: source, displays: map[string]*Display{}}
	operations, paths, err := split(input)
	if err != nil {
		return nil, nil, err
	}
	for i, raw := range operations {
		if err := c.perform(paths[i], decodeOperation(raw)); err != nil {
			return nil, nil, err
		}
	}
	for _, id := range keys(c.displays) {
		c.whole(id, c.displays[id])
	}
	if err := c.findArtifacts(); err != nil {
		return nil, nil, err
	}
	if err := c.Err(); err != nil {
		return nil, nil, err
	}
	c.word()
	return c.changes, c.displays, nil
}

// split returns each operation, and where it is in the input.
func split(input string) (operations []json.RawMessage, paths []string, err error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(input), &fields) != nil || fields == nil {
		return nil, nil, fault.Invalid("input", `expected one operation, or {"messages": [...]}`)
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	if fields["messages"] == nil {
		return []json.RawMessage{json.RawMessage(strings.TrimSpace(input))}, []string{""}, nil
	}
	if len(fields) > 1 {
		return nil, nil, fault.Invalid("messages", "expected nothing beside it; each operation has its own op and surfaceId")
	}
	if json.Unmarshal(fields["messages"], &operations) != nil || len(operations) == 0 || len(operations) > maxOperations {
		return nil, nil, fault.Invalid("messages", "expected a list of 1 to %d operations", maxOperations)
	}
	for i := range operations {
		paths = append(paths, fmt.Sprintf("messages[%d]", i))
	}
	return operations, paths, nil
}

// perform goes on past a faulty component, so that one answer also names what else is wrong.
func (c *call) perform(at string, op object) error {
	if !c.operation(at, op) {
		return nil
	}
	change := Change{SurfaceID: str(op, "surfaceId"), Init: op["op"] == "init", op: op, node: child(op, "node")}
	d, err := c.display(change.SurfaceID, change.Init)
	if err != nil {
		return err
	}
	if d == nil {
		c.Add(under(at, "surfaceId"), "there is no display %q in this conversation; create it with init", change.SurfaceID)
		return nil
	}
	if failure, ok := errors.AsType[*fieldFault](d.apply(op)); ok {
		c.Add(under(at, failure.field), "%s", failure.reason)
		return nil
	}
	if op["op"] == "patch" {
		change.node, _ = d.locate(op, "path")
		c.patched(under(at, "partial"), change.node, child(op, "partial"))
	}
	change.Message = text.JSON(op)
	d.count(op, len(change.Message))
	c.changes = append(c.changes, change)
	return nil
}

func (c *call) display(id string, anew bool) (*Display, error) {
	if anew {
		c.displays[id] = &Display{}
	}
	if c.displays[id] == nil {
		stored, err := c.source.Display(id)
		if stored == nil {
			return nil, err
		}
		c.displays[id] = stored.clone()
	}
	return c.displays[id], nil
}

// whole checks what no single operation can.
func (c *call) whole(id string, d *Display) {
	name := fmt.Sprintf("display %q", id)
	if d.Size > maxBytes || d.history > maxHistory {
		c.Add(name, "its operations since the last init may be %d, of %d MB in all; send less, or start again with init", maxHistory, maxBytes>>20)
	}
	ids, rowFaults, count := map[string]bool{}, map[string]error{}, 0
	for path, node := range walk(d.root) {
		at := fmt.Sprintf("%s, %.20s at %s", name, str(node, "type"), text.JSON(path))
		if count++; count > maxComponents || len(path) >= maxDepth {
			c.Add(at, "a display may have %d components, nested %d deep", maxComponents, maxDepth)
			return
		}
		if own := str(node, "id"); own != "" && ids[own] {
			c.Add(at, "the id %.70q is used twice", own)
		}
		ids[str(node, "id")] = true
		property, ref := reference(node)
		if property == "" {
			continue
		}
		if _, checked := rowFaults[joined(ref)]; !checked {
			rowFaults[joined(ref)] = d.checkRows(ref)
		}
		if err := rowFaults[joined(ref)]; err != nil {
			c.Add(at, "%s %.200q: %v", property, str(node, property), err)
		} else if rows, _ := d.rows(ref); node["type"] == "Table" {
			c.columnsOccur(at, node, rows)
		}
	}
}

// columnsOccur catches a table that would show only empty cells.
func (c *call) columnsOccur(at string, table object, rows []any) {
	columns := objects(table, "columns")
	if len(rows) == 0 || len(columns) == 0 {
		return
	}
	for _, row := range rows[:min(len(rows), maxTextRows)] {
		cells := open(row, 0).(object)
		if len(cells) == 0 || slices.ContainsFunc(columns, func(column object) bool { _, ok := cells[str(column, "key")]; return ok }) {
			return
		}
	}
	c.Add(at, "none of its columns' keys is in the rows, which have %.300s", text.JSON(keys(open(rows[0], 0).(object))))
}

func (c *call) findArtifacts() error {
	for _, id := range keys(c.artifacts) {
		found, err := c.source.HasArtifact(id)
		if err != nil {
			return err
		}
		if !found {
			c.Add(c.artifacts[id], "the user has no artifact %s", id)
		}
	}
	return nil
}

// word gives each change its text, as things stand when the call ends. A display
// that the call creates is worded once, with its init.
func (c *call) word() {
	lastInit, said := map[string]int{}, map[string]bool{}
	for i, change := range c.changes {
		if change.Init {
			lastInit[change.SurfaceID] = i
		}
	}
	for i := range c.changes {
		change := &c.changes[i]
		d := c.displays[change.SurfaceID]
		at, created := lastInit[change.SurfaceID]
		switch {
		case change.op["op"] == "hide":
			change.Fallback = fmt.Sprintf("[Hidden: %s]", line(d.Title, change.SurfaceID))
		case created && at == i:
			change.Fallback = d.Text()
		case created:
		case change.node != nil:
			change.Fallback = d.textOf(change.node)
		default:
			if words := d.textOfUpdate(change.op); !said[words] {
				change.Fallback, said[words] = words, true
			}
		}
	}
}

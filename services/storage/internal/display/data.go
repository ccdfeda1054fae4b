package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/text"
)

// atEnd, as the last step of a data path, adds items to a list.
const atEnd = "-"

func (d *Display) updateData(op object) error {
	path := steps(op, "dataPath")
	op["dataPath"] = path
	if slices.Contains(path, "__proto__") {
		return faultAt("dataPath", "the key __proto__ is not allowed")
	}
	updated, err := set(d.data, path, op["value"])
	if err != nil {
		return err
	}
	data, ok := updated.(object)
	if !ok {
		return faultAt("value", "expected an object, since an empty dataPath replaces all the data; got %s", describe(updated))
	}
	d.data = data
	return nil
}

// set changes nothing if it fails.
func set(holder any, path []string, value any) (any, error) {
	if len(path) == 0 {
		return value, nil
	}
	holder, step := open(holder, 0), path[0]
	if step == atEnd && len(path) == 1 {
		return extend(holder, value)
	}
	if holder == nil {
		holder = object{}
	}
	switch holder := holder.(type) {
	case object:
		inner, err := set(holder[step], path[1:], value)
		if err == nil {
			holder[step] = inner
		}
		return holder, err
	case []any:
		i, ok := position(step, len(holder))
		if !ok {
			return nil, faultAt("dataPath", `%.70q is not a position in a list of %d items; end the path in "-" to add items`, step, len(holder))
		}
		inner, err := set(holder[i], path[1:], value)
		if err == nil {
			holder[i] = inner
		}
		return holder, err
	}
	return nil, faultAt("dataPath", "%.70q is looked for in %s, which is neither an object nor a list", step, describe(holder))
}

func extend(holder, value any) (any, error) {
	items, isList := holder.([]any)
	if !isList {
		return nil, faultAt("dataPath", `"-" must follow the path of a list; found %s there`, describe(holder))
	}
	more, isList := value.([]any)
	if !isList {
		return nil, faultAt("value", `expected a list of the items to add, since dataPath ends in "-"; got %s`, describe(value))
	}
	return append(items, more...), nil
}

// rows follows a reference.
func (d *Display) rows(path []string) ([]any, error) {
	var value any = d.data
	for _, step := range path {
		switch holder := value.(type) {
		case object:
			inner, ok := holder[step]
			if !ok {
				return nil, fmt.Errorf("the data has no key %.70q there, only %.300s; give the rows in init's data, or in a data_update of the same call", step, text.JSON(keys(holder)))
			}
			value = open(inner, 0)
		case []any:
			i, ok := position(step, len(holder))
			if !ok {
				return nil, fmt.Errorf("%.70q is not a position in a list of %d items", step, len(holder))
			}
			value = open(holder[i], 0)
		default:
			return nil, fmt.Errorf("%.70q is looked for in %s", step, describe(value))
		}
	}
	rows, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("expected it to lead to a list of objects; found %s", describe(value))
	}
	return rows, nil
}

func (d *Display) checkRows(path []string) error {
	rows, err := d.rows(path)
	if len(rows) > maxRows {
		return fmt.Errorf("it has %d rows, and the limit is %d", len(rows), maxRows)
	}
	if i := slices.IndexFunc(rows, func(row any) bool { return !isObject(row) }); i >= 0 {
		return fmt.Errorf(`expected every row to be an object, such as {"name": "tea"}; row %d is %s`, i, describe(rows[i]))
	}
	return err
}

// overlap reports whether one path lies within the other.
func overlap(a, b []string) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared])
}

func joined(path []string) string { return strings.Join(path, "/") }

package display

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/ffai/ffai/libs/text"
)

const (
	maxTextRows = 50
	// maxCellWidth is in a terminal's columns. Numbers are never cut.
	maxCellWidth = 60
)

// tableText aligns columns by the width that a terminal gives them, and numbers to the right.
func tableText(columns []object, rows []any) string {
	if len(columns) == 0 {
		return ""
	}
	shown := make([]object, min(len(rows), maxTextRows))
	for i := range shown {
		shown[i], _ = open(rows[i], 0).(object)
	}
	lines := make([]string, len(shown)+2)
	for _, column := range columns {
		for i, cell := range columnText(column, shown) {
			lines[i] += cell + "  "
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	if len(rows) > len(shown) {
		lines = append(lines, fmt.Sprintf("[The first %d of %d rows]", len(shown), len(rows)))
	}
	return strings.Join(lines, "\n")
}

// columnText is a heading, a rule and the cells, all of one width.
func columnText(column object, rows []object) []string {
	key := str(column, "key")
	cells, numeric := []string{shorten(line(str(column, "title"), key)), ""}, len(rows) > 0
	for _, row := range rows {
		value := open(row[key], 0)
		cells, numeric = append(cells, cellText(value)), numeric && (value == nil || is[json.Number](value))
	}
	width := uniseg.StringWidth(slices.MaxFunc(cells, func(a, b string) int { return uniseg.StringWidth(a) - uniseg.StringWidth(b) }))
	cells[1] = strings.Repeat("-", width)
	for i, cell := range cells {
		if padding := strings.Repeat(" ", width-uniseg.StringWidth(cell)); numeric {
			cells[i] = padding + cell
		} else {
			cells[i] = cell + padding
		}
	}
	return cells
}

func cellText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case json.Number:
		return value.String()
	case string:
		return shorten(line(value))
	}
	return shorten(text.JSON(value))
}

func shorten(s string) string {
	width, kept := 0, 0
	for characters := uniseg.NewGraphemes(s); characters.Next(); {
		if width += characters.Width(); width > maxCellWidth {
			return s[:kept] + "…"
		} else if width < maxCellWidth {
			_, kept = characters.Positions()
		}
	}
	return s
}

// line is the first choice that is not blank, on one line and without control characters.
func line(choices ...string) string {
	for _, choice := range choices {
		if words := strings.FieldsFunc(choice, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }); len(words) > 0 {
			return strings.Join(words, " ")
		}
	}
	return ""
}

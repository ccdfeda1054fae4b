package config

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPiecesMakeTheSameFileAsTheWhole(t *testing.T) {
	for _, last := range []any{"plain", "007", "", "two\nlines", "kept\n\n\n", "\n", " 中文\u2028", 1.5, true, []int{}, map[string]int{}} {
		var items []any
		for range 2*itemsAtOnce + 1 {
			items = append(items, map[string]any{"list": []any{last}, "value": last})
		}
		content, err := json.Marshal(map[string]any{"a": items, "b": last, "c": items[0], "d": items[:itemsAtOnce]})
		require.NoError(t, err)
		whole, err := dump(parseJSON(content))
		require.NoError(t, err)
		pieces, err := dumpInPieces(parseJSON(content))
		require.NoError(t, err)
		assert.Equal(t, string(whole), string(pieces))
	}
}

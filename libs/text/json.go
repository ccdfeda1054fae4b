package text

import (
	"encoding/json"
	"strings"
)

// JSON is for a value that always encodes, such as decoded JSON. It leaves <, > and & as they are, for a model or a person to read.
func JSON(value any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(encoded.String(), "\n")
}

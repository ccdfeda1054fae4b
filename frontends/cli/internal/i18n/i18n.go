// Package i18n puts the CLI's own messages in the user's language. A message is
// written in English where it is used, and zh.json holds its Chinese.
package i18n

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
)

//go:embed zh.json
var chineseJSON []byte

var chinese = sync.OnceValue(func() (catalogue map[string]string) {
	_ = json.Unmarshal(chineseJSON, &catalogue) // A test reads it; English remains otherwise.
	return catalogue
})

// T is fmt.Sprintf in the user's language. The format must be a literal.
func T(format string, args ...any) string { return fmt.Sprintf(translate(format), args...) }

// Errorf is fmt.Errorf in the user's language. The format must be a literal.
func Errorf(format string, args ...any) error { return fmt.Errorf(translate(format), args...) }

func translate(english string) string {
	if Chinese() {
		if translation, ok := chinese()[english]; ok {
			return translation
		}
	}
	return english
}

// Chinese reports whether that is the user's language.
func Chinese() bool {
	for _, name := range []string{"FFAI_LANG", "LC_ALL", "LC_MESSAGES", "LANG"} {
		if locale := os.Getenv(name); locale != "" {
			return strings.HasPrefix(strings.ToLower(locale), "zh")
		}
	}
	return false
}

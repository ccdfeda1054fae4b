// Package chinese puts the server's own messages into Chinese as they leave it.
//
// Services write, store and log English, which models and programs also read. The
// catalogue is keyed by a message's format, and a finished message is matched
// against those formats, so no service needs to know its reader's language.
package chinese

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Longer text is not FFAI's own, and is left as it is.
const (
	maxBytes = 8 << 10
	maxDepth = 4
)

// In a translation, {1} stands for what filled the format's first verb.
var (
	//go:embed messages.json
	messagesJSON []byte
	// What generated code writes for the contracts' validation rules.
	//go:embed rules.json
	rulesJSON []byte
	// The names of the fields that people fill in.
	//go:embed fields.json
	fieldsJSON []byte

	verb  = regexp.MustCompile(`%[-+# 0-9.]*[a-zA-Z]`)
	blank = regexp.MustCompile(`\{\d\}`)
)

// Wanted reports whether an Accept-Language header names Chinese before English.
func Wanted(acceptLanguage string) bool {
	for tag := range strings.SplitSeq(acceptLanguage, ",") {
		if tag = strings.TrimSpace(tag); len(tag) >= 2 {
			if zh := strings.EqualFold(tag[:2], "zh"); zh || strings.EqualFold(tag[:2], "en") {
				return zh
			}
		}
	}
	return false
}

// Message translates what the catalogue knows of a message, and keeps the rest.
func Message(english string) string { return translate(english, maxDepth) }

func translate(english string, depth int) string {
	if depth == 0 || len(english) > maxBytes {
		return english
	}
	known := loaded()
	if translation, ok := known.whole[english]; ok {
		return translation
	}
	for _, format := range known.formats {
		if translation, ok := format.fill(english, depth); ok {
			return translation
		}
	}
	// A cause is often given after the name of what failed, and causes are joined.
	for _, joint := range [][2]string{{"; ", "；"}, {": ", "："}} {
		if before, after, ok := strings.Cut(english, joint[0]); ok {
			if first, rest := translate(before, depth-1), translate(after, depth-1); first != before || rest != after {
				return first + joint[1] + rest
			}
		}
	}
	return english
}

type catalogue struct {
	whole, fields map[string]string
	// formats has those with the most fixed text first, since "%s must be %s" fits much.
	formats []*format
}

var loaded = sync.OnceValue(func() (c catalogue) {
	// Tests read them; English remains otherwise.
	_ = json.Unmarshal(messagesJSON, &c.whole)
	_ = json.Unmarshal(rulesJSON, &c.whole)
	_ = json.Unmarshal(fieldsJSON, &c.fields)
	for english, translation := range c.whole {
		if verb.MatchString(english) {
			c.formats = append(c.formats, newFormat(english, translation))
			delete(c.whole, english)
		}
	}
	slices.SortFunc(c.formats, func(a, b *format) int { return cmp.Or(b.fixed-a.fixed, cmp.Compare(a.translation, b.translation)) })
	return c
})

type format struct {
	translation string
	verbs       []string
	// longest is its longest fixed part, which spares most formats their pattern.
	longest string
	fixed   int
	pattern func() *regexp.Regexp
}

// split gives a format's verbs, and the fixed text around them.
func split(english string) (verbs, parts []string) {
	english = strings.ReplaceAll(english, "%%", "\x00")
	for _, part := range verb.Split(english, -1) {
		parts = append(parts, strings.ReplaceAll(part, "\x00", "%"))
	}
	return verb.FindAllString(english, -1), parts
}

func newFormat(english, translation string) *format {
	verbs, parts := split(english)
	f := &format{translation: translation, verbs: verbs, fixed: len(strings.Join(parts, "")) + 2*strings.Count(strings.Join(verbs, ""), "q")}
	f.longest = slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	f.pattern = sync.OnceValue(func() *regexp.Regexp {
		pattern := `(?s)^` + regexp.QuoteMeta(parts[0])
		for i, verb := range verbs {
			pattern += "(" + cmp.Or(printed[verb[len(verb)-1]], `.*?`) + ")" + regexp.QuoteMeta(parts[i+1])
		}
		return regexp.MustCompile(pattern + `$`)
	})
	return f
}

// printed is what the verbs of a known shape write.
var printed = map[byte]string{'d': `-?\d+`, 'f': `-?[\d.]+`, 'q': `"(?:[^"\\]|\\.)*"`}

func (f *format) fill(english string, depth int) (string, bool) {
	if !strings.Contains(english, f.longest) {
		return "", false
	}
	values := f.pattern().FindStringSubmatch(english)
	// In "title: is required", the colon ends a field's name and is no part of the message.
	if values == nil || strings.HasSuffix(values[1], ":") {
		return "", false
	}
	return blank.ReplaceAllStringFunc(f.translation, func(number string) string {
		at := int(number[1] - '0')
		if strings.HasSuffix(f.verbs[at-1], "q") {
			// Somebody's own words. Their escapes stay, since they show what is invisible.
			return values[at][1 : len(values[at])-1]
		}
		return translate(values[at], depth-1)
	}), true
}

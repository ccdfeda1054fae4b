package i18n

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func messagesInSource(t *testing.T) map[string]bool {
	found := map[string]bool{}
	require.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && slices.Contains([]string{"i18n.T", "i18n.Errorf"}, types.ExprString(call.Fun)) {
				literal, ok := call.Args[0].(*ast.BasicLit)
				require.True(t, ok, "%s has a message that is not a literal", path)
				message, _ := strconv.Unquote(literal.Value)
				found[message] = true
			}
		}
		return nil
	}))
	return found
}

// verbs maps each argument's position to its verb.
func verbs(format string) map[string]string {
	all := map[string]string{}
	for i, match := range regexp.MustCompile(`%(?:\[(\d)\])?([a-z])`).FindAllStringSubmatch(format, -1) {
		if match[1] == "" {
			match[1] = fmt.Sprint(i + 1)
		}
		all[match[1]] = match[2]
	}
	return all
}

func TestBothLanguagesAreComplete(t *testing.T) {
	english := slices.Collect(maps.Keys(messagesInSource(t)))
	require.NotEmpty(t, english)
	assert.ElementsMatch(t, english, slices.Collect(maps.Keys(chinese())))
	for message, translation := range chinese() {
		assert.NotEqual(t, message, translation)
		assert.NotEmpty(t, translation, message)
		assert.Equal(t, verbs(message), verbs(translation), message)
		assert.Equal(t, strings.Count(message, "\t"), strings.Count(translation, "\t"), message)
	}
}

func TestTheFirstVariableThatIsSetChooses(t *testing.T) {
	for values, want := range map[[4]string]string{
		{}:                          "created",
		{"", "", "", "zh_CN.UTF-8"}: "已创建",
		{"", "", "zh_CN", "en_US"}:  "已创建",
		{"", "C", "zh_CN", "zh_CN"}: "created",
		{"zh", "C", "", ""}:         "已创建",
		{"en", "zh_CN", "", ""}:     "created",
	} {
		for i, name := range []string{"FFAI_LANG", "LC_ALL", "LC_MESSAGES", "LANG"} {
			t.Setenv(name, values[i])
		}
		assert.Equal(t, want, T("created"), values)
		assert.Equal(t, want, Word("created"), values)
	}
}

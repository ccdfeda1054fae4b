package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	all, anchors := pages(t), map[string][]string{}
	for _, p := range all {
		anchors[p.path] = p.anchors
	}
	for _, p := range all {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			_, err := os.Stat(filepath.Join(root, target))
			assert.NoError(t, err, "%s links to %s", p.path, link)
			assert.True(t, anchor == "" || slices.Contains(anchors[target], anchor), "%s links to %s, and there is no such heading", p.path, link)
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	all := pages(t)
	readme := all[slices.IndexFunc(all, func(p page) bool { return p.path == "README.md" })]
	for _, p := range all {
		assert.True(t, p.path == readme.path || slices.Contains(readme.links, p.path), "the README does not list %s", p.path)
	}
}

func TestEveryTargetAndTestThatIsNamedExists(t *testing.T) {
	defined := map[string]bool{}
	define := func(path, prefix string, pattern *regexp.Regexp) {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range pattern.FindAllSubmatch(content, -1) {
			defined[prefix+string(match[1])] = true
		}
	}
	define(filepath.Join(root, "Makefile"), "make ", regexp.MustCompile(`(?m)^([a-z-]+):`))
	function := regexp.MustCompile(`(?m)^func (Test\w+)`)
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != root && (entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case strings.HasSuffix(path, "_test.go"):
			define(path, "", function)
		}
		return err
	}))

	named := regexp.MustCompile(`(?m)^(make [a-z][a-z-]*|Test[A-Z]\w+$)`)
	for _, p := range pages(t) {
		code := slices.Clone(p.spans)
		for _, b := range p.blocks {
			code = append(code, b.code)
		}
		for _, name := range named.FindAllString(strings.Join(code, "\n"), -1) {
			assert.True(t, defined[name], "%s names %s", p.path, name)
		}
	}
}

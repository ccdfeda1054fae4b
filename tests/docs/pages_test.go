// Package docs_test holds the manual to the product: its links lead somewhere,
// and its commands and configuration files work.
package docs_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const root = "../.."

type block struct{ language, code string }

// page is the parts of a Markdown file that can be checked.
type page struct {
	// path is relative to the repository.
	path                  string
	blocks                []block
	spans, links, anchors []string
}

func (p page) name() string { return strings.TrimSuffix(filepath.Base(p.path), ".md") }

func pages(t *testing.T) (all []page) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			all = append(all, parse(t, strings.TrimPrefix(path, root+"/"), source))
		}
	}
	return all
}

// GitHub drops these from a heading to make its anchor.
var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

func parse(t *testing.T, path string, source []byte) page {
	p := page{path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, block{string(node.Language(source)), string(node.Lines().Value(source))})
		case *ast.CodeSpan:
			p.spans = append(p.spans, textOf(node, source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(textOf(node, source)), ""), " ", "-"))
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func textOf(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var whole bytes.Buffer
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		whole.WriteString(textOf(child, source))
	}
	return whole.String()
}

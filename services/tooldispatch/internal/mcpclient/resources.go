package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// MaxResources is how many resources, and how many templates, of one server are listed.
	MaxResources     = 1000
	maxResourcePages = 100
)

// Resource is a document of a server's, or a template for the URIs of some.
type Resource struct {
	URI         string `json:"uri,omitempty"`
	Template    string `json:"uriTemplate,omitempty"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	MIMEType    string `json:"mimeType,omitempty"`
}

// ListResources gives a line of JSON for each resource and template. It is empty for a server that has none.
func (c *Conn) ListResources(ctx context.Context) (string, error) {
	if !c.hasResources {
		return "", nil
	}
	var lines strings.Builder
	err := c.listResources(ctx, mcp.MethodResourcesList, &lines)
	if err == nil {
		// Many servers have resources, and yet do not know this method.
		if err = c.listResources(ctx, mcp.MethodResourcesTemplatesList, &lines); err != nil && err.(*Error).Fate == Refused { //nolint:errorlint // A Conn's errors are not wrapped.
			err = nil
		}
	}
	return c.redact(lines.String()), err
}

func (c *Conn) listResources(ctx context.Context, method mcp.MCPMethod, lines *strings.Builder) error {
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	cursor, count := "", 0
	for range maxResourcePages {
		answer, err := c.request(ctx, method, params{Cursor: cursor}, nil)
		if err != nil {
			return err
		}
		var page struct {
			Resources, ResourceTemplates []Resource
			NextCursor                   string
		}
		if err := json.Unmarshal(answer, &page); err != nil {
			return c.explain(errors.New("its resource list is malformed: "+mismatch(err)), Refused)
		}
		for _, resource := range append(page.Resources, page.ResourceTemplates...) {
			if count++; count <= MaxResources {
				_ = encoder.Encode(resource) // Strings always encode.
			}
		}
		if count > MaxResources || lines.Len() > maxMessageBytes || page.NextCursor != "" && page.NextCursor == cursor {
			break
		}
		if cursor = page.NextCursor; cursor == "" {
			return nil
		}
	}
	fmt.Fprintf(lines, "[the list is cut off at %d entries]\n", min(count, MaxResources))
	return nil
}

// ReadResource sends one resources/read.
func (c *Conn) ReadResource(ctx context.Context, uri string) (result Result, err error) {
	var header http.Header
	if c.meta != nil {
		name, _ := mcp.EncodeHeaderValue(uri)
		header = http.Header{mcp.HeaderMethod: {string(mcp.MethodResourcesRead)}, mcp.HeaderName: {name}}
	}
	raw, _, err := c.converse(ctx, mcp.MethodResourcesRead, params{URI: uri}, header)
	if err != nil {
		return result, err
	}
	var answer struct{ Contents []*block }
	if err := json.Unmarshal(raw, &answer); err != nil {
		return result, c.explain(errors.New("its answer is malformed: "+mismatch(err)), Refused)
	}
	var parts []string
	for _, content := range answer.Contents {
		parts = append(parts, result.add(block{Resource: content}))
	}
	if result.Text = c.redact(strings.TrimSpace(strings.Join(parts, "\n"))); len(result.Images) == 0 {
		result.Text = cmp.Or(result.Text, "[the server returned no content]")
	}
	return result, nil
}

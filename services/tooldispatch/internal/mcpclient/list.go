package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
)

const maxTools = 5000

// Tool is a tool as its server describes it. Its annotations are not read:
// they are only the server's claims.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	// OutputSchema is only shown: no result is refused for breaking it.
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	// Malformed says what is wrong with its entry in the list.
	Malformed string `json:"-"`
}

// ListTools follows every page.
func (c *Conn) ListTools(ctx context.Context) ([]Tool, error) {
	var tools []Tool
	seen, size := map[string]bool{}, 0
	for cursor := ""; !seen[cursor]; {
		seen[cursor] = true
		result, err := c.request(ctx, mcp.MethodToolsList, params{Cursor: cursor}, nil)
		if err != nil {
			return nil, err
		}
		var page struct {
			Tools      []json.RawMessage `json:"tools"`
			NextCursor string            `json:"nextCursor"`
		}
		if err := json.Unmarshal(result, &page); err != nil {
			return nil, c.explain(errors.New("its tool list is malformed: "+mismatch(err)), Refused)
		}
		for _, entry := range page.Tools {
			tool := readTool(entry, len(tools)+1)
			if _, overHTTP := c.wire.(*httpWire); overHTTP && c.meta != nil && tool.Malformed == "" {
				tool.Malformed = headerFault(tool)
			}
			tool.Description, tool.InputSchema = c.redact(tool.Description), json.RawMessage(c.redact(string(tool.InputSchema)))
			if tool.OutputSchema != nil {
				tool.OutputSchema = json.RawMessage(c.redact(string(tool.OutputSchema)))
			}
			tools = append(tools, tool)
		}
		cursor, size = page.NextCursor, size+len(result)
		if len(tools) > maxTools || len(seen) > maxTools || size > maxMessageBytes {
			return nil, c.explain(fmt.Errorf("its tool list is over the limit of %d tools or %d MB", maxTools, maxMessageBytes>>20), Refused)
		}
		if cursor == "" {
			return tools, nil
		}
	}
	return nil, c.explain(errors.New("the pages of its tool list go round in a circle"), Refused)
}

// readTool keeps one bad entry from spoiling the list. One without a name is known by its place.
func readTool(entry json.RawMessage, place int) (tool Tool) {
	if err := json.Unmarshal(entry, &tool); err != nil {
		tool.Malformed = mismatch(err)
	} else if tool.Name == "" {
		tool.Malformed = "it has no name"
	}
	if tool.Name == "" {
		tool.Name = fmt.Sprintf("(entry %d)", place)
	}
	return tool
}

func mismatch(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return err.Error()
	case wrong.Field == "":
		return "it is a JSON " + wrong.Value + ", not an object"
	}
	return fmt.Sprintf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
}

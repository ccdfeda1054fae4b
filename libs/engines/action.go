package engines

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"

	"github.com/ffai/ffai/libs/text"
)

// maxBriefBytes bounds each long part of an action as it is shown and stored.
const maxBriefBytes = 32 << 10

// The kinds of Action.
const (
	Read    = "read"
	Edit    = "edit"
	Execute = "execute"
	Fetch   = "fetch"
	Other   = "other"
)

// Action is something that an engine wants to do. Rules on arguments read its JSON.
type Action struct {
	Kind    string          `json:"kind"`
	Title   string          `json:"title,omitempty"`
	Paths   []string        `json:"path,omitempty"`
	Command string          `json:"command,omitempty"`
	URL     string          `json:"url,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	// Diff is for the person who is asked.
	Diff string `json:"diff,omitempty"`
}

// kinds are by ACP's kind of tool or, for an engine that gives none, by the tool's name.
var kinds = map[string]string{
	Read: Read, "search": Read, "think": Read, "glob": Read, "grep": Read, Edit: Edit, "delete": Edit, "move": Edit, "write": Edit, Execute: Execute, Fetch: Fetch,
}

// Completed has one of the five kinds, absolute paths, and what the tool's own input says of its command, path and address.
func (a Action) Completed() Action {
	var input map[string]any
	_ = json.Unmarshal(a.Input, &input)
	field := func(name string) string { value, _ := input[name].(string); return value }
	a.Command, a.URL = cmp.Or(a.Command, field("command"), field("cmd"), field("code")), cmp.Or(a.URL, field("url"))
	if a.Kind = cmp.Or(kinds[a.Kind], kinds[a.Title], Other); a.Kind == Other && a.Command != "" {
		a.Kind = Execute
	}
	var paths []string
	for _, name := range append(slices.Clone(a.Paths), field("path"), field("file_path")) {
		if path.IsAbs(name) {
			paths = append(paths, path.Clean(name))
		} else if name != "" {
			paths = append(paths, path.Join(WorkDir, name))
		}
	}
	slices.Sort(paths)
	a.Paths, a.Title = slices.Compact(paths), text.Head(a.Title, 300)
	// Encoded afresh, so that it has no key twice.
	if a.Input = nil; len(input) > 0 {
		a.Input = []byte(text.JSON(input))
	}
	return a
}

// Name is the action's, as a tool.
func (a Action) Name() string { return "worker/" + a.Kind }

// Brief is its JSON, cut to a size that can be shown. The command is never cut.
func (a Action) Brief() string {
	if len(a.Input) > maxBriefBytes {
		a.Input, _ = json.Marshal(text.Extract(string(a.Input), maxBriefBytes))
	}
	a.Paths, a.Diff = a.Paths[:min(len(a.Paths), 200)], text.Extract(a.Diff, maxBriefBytes)
	return text.JSON(a)
}

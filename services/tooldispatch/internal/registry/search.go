package registry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/text"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
	"github.com/ffai/ffai/services/tooldispatch/internal/search"
)

const (
	maxFound      = 8
	maxQueryBytes = 1000
	// maxAnswerBytes leaves out the last matches, and never cuts a schema short.
	maxAnswerBytes = 16 << 10
	othersBytes    = 1000
)

var (
	searchTool = fixedTool("ToolSearch",
		"Finds tools that are not in your list. Give the server if you know it, the action and its object, such as \"shop cancel order\"; you get the best matches with their input schemas. If none fits, try other words. Run one with ToolCall.",
		`{"type":"object","properties":{"query":{"type":"string","description":"Keywords, or a tool's name."}},"required":["query"]}`)
	callTool = fixedTool("ToolCall",
		"Runs a tool that ToolSearch found.",
		`{"type":"object","properties":{"name":{"type":"string","description":"The tool's name, exactly as found."},`+
			`"input":{"type":"object","properties":{},"additionalProperties":true,"description":"The tool's arguments, following its input schema."}},`+
			`"required":["name","input"],"additionalProperties":false}`)
)

func fixedTool(name, description, inputSchema string) *Descriptor {
	return &Descriptor{Name: name, Original: name, Description: description, Schema: schema.MustCompile(inputSchema)}
}

type searchExecutor struct{ Audience }

func (searchExecutor) Warm() bool { return true }

func (searchExecutor) Schema(context.Context) (*schema.Schema, error) { return searchTool.Schema, nil }

func (e searchExecutor) Prepare(ctx context.Context) error { return e.AwaitFirstLists(ctx) }

func (e searchExecutor) Run(_ context.Context, input schema.Input) *outcome.Outcome {
	query, _ := input.Field("query").(string)
	var answer strings.Builder
	var shown []*entry
	for _, d := range e.search(strings.TrimSpace(text.Head(query, maxQueryBytes))) {
		found := fmt.Sprintf("name: %s\ndescription: %s\ninput schema: %s\n\n", d.Name, d.Description, d.Schema.Offered)
		if answer.Len() > 0 && answer.Len()+len(found) > maxAnswerBytes {
			break
		}
		answer.WriteString(found)
		shown = append(shown, d)
	}
	matches := cmp.Or(answer.String(), "No tool matches. Try other keywords.\n\n")
	return outcome.Answered(strings.TrimSpace(matches+e.others(shown)), nil, false)
}

// others names the sourced tools that a search left out. A family's tools share most of their
// words, so the right one is often not among the best matches.
func (a Audience) others(shown []*entry) string {
	var kin, rest, off []string
	for _, e := range a.Catalog().usable {
		if e.sourced == nil || slices.Contains(shown, e) {
			continue
		}
		switch cause := a.withholds(&e.placed).Cause; {
		case cause == switchedOff && e.exposure == core.Direct && !e.onPhone() && a.hasDeviceFor(e.sourced):
			off = append(off, e.family()+"_*")
		case cause != "" || e.exposure != core.Deferred:
		case slices.ContainsFunc(shown, func(match *entry) bool { return match.family() == e.family() }):
			kin = append(kin, e.Name)
		default:
			rest = append(rest, e.Name)
		}
	}
	return listed("If one of these fits better, search for it: ", append(kin, rest...), othersBytes) +
		listed("\nIf the task needs one of these, tell the user that an administrator must switch it on: ", slices.Compact(off), hintBytes)
}

// search finds only tools that the session has, and first those with exactly that name.
func (a Audience) search(query string) []*entry {
	catalog := a.Catalog()
	var found []*entry
	eligible := func(i int) bool {
		return !slices.Contains(found, catalog.usable[i]) && a.withholds(&catalog.usable[i].placed).Cause == ""
	}
	for i, e := range catalog.usable {
		if (query == e.Name || query == e.Original) && len(found) < maxFound && eligible(i) {
			found = append(found, e)
		}
	}
	for _, i := range catalog.index().Search(query, maxFound-len(found), eligible) {
		found = append(found, catalog.usable[i])
	}
	return found
}

func (c *Catalog) buildIndex() *search.Index {
	documents := make([]search.Document, len(c.usable))
	for i, e := range c.usable {
		documents[i] = search.Document{Name: e.Original, Server: e.Server, Description: e.Description, Parameters: e.Schema.Parameters()}
	}
	return search.New(documents)
}

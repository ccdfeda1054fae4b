package registry

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	_ "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	_ "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/grpctool"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

func TestOwnToolsAreFoundByEverydayWords(t *testing.T) {
	conns := map[string]grpc.ClientConnInterface{}
	for _, owner := range grpctool.Owners() {
		conns[owner] = new(grpc.ClientConn)
	}
	catalog := newCatalog(new(settings.Settings), nil, OwnServices(conns))
	// These are the figures in docs/benchmarks.md, less some slack for the near ties that a new tool can turn.
	const slack = 2
	for set, documented := range map[string]int{"tuning": 46, "held-out": 39} {
		content, err := os.ReadFile("testdata/own-" + set + ".tsv")
		require.NoError(t, err)
		queries, hits := strings.Split(strings.TrimSpace(string(content)), "\n")[1:], 0
		for _, line := range queries {
			query, right, _ := strings.Cut(line, "\t")
			var found []string
			for _, i := range catalog.index().Search(query, maxFound, func(int) bool { return true }) {
				found = append(found, catalog.usable[i].Original)
			}
			if slices.ContainsFunc(strings.Fields(right), func(name string) bool { return slices.Contains(found, name) }) {
				hits++
			} else if set == "tuning" {
				t.Logf("%q found %v, not %s", query, found, right)
			}
		}
		t.Logf("%s: the right tool is returned for %d of %d queries", set, hits, len(queries))
		assert.GreaterOrEqual(t, hits, documented-slack, set)
	}
}

package tooldispatch_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/search"
	"github.com/ffai/ffai/tests/fakemcp"
)

// styles are the ways in which servers name and describe the same five actions. N is a record's name, G its gloss and P the product.
var styles = map[string][5]string{
	"0": {"create_N: Create a new G in P.", "get_N: Get the details of a specific G in P by its ID.", "list_Ns: List each G in P, with optional filters and pagination.",
		"update_N: Update an existing G in P. Only the fields provided are changed.", "delete_N: Delete a G from P. This cannot be undone."},
	"1": {"add_N: Adds a G to P and returns it.", "fetch_N: Retrieves one P G.", "find_Ns: Returns every P G that matches the given criteria, newest first.",
		"edit_N: Modifies the properties of a P G.", "remove_N: Permanently removes a G. Requires write access to P."},
	"2": {"N_create: P: creates a G.", "N_get: P: reads a single G, including its metadata.", "N_list: P: pages through G records visible to the caller.",
		"N_update: P: applies a partial update to a G.", "N_delete: P: deletes a G."},
	"3": {"create_N: 在P中创建G。", "get_N: 根据 ID 获取P中G的详细信息。", "list_N: 分页列出P中的G，支持按条件筛选。", "update_N: 更新P中已有的G。", "delete_N: 删除P中的G，删除后不可恢复。"},
	"4": {"N_create: P：新增一条G。", "N_get: P：查询单条G。", "N_list: P：按条件查询G列表。", "N_update: P：修改G的内容。", "N_delete: P：删除指定的G。"},
}

func readLines(t testing.TB, name string) []string {
	content, err := os.ReadFile("testdata/search/" + name)
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Split(string(content), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

func catalogued(line, subject string) fakemcp.Tool {
	name, description, _ := strings.Cut(line, ": ")
	return fakemcp.Tool{Name: name, Description: description, Schema: fmt.Sprintf(`{"type":"object","properties":{"%s_id":{"type":"string","description":"The unique identifier."},`+
		`"fields":{"type":"object","properties":{},"description":"Values to set or to filter by."},"limit":{"type":"integer","minimum":1,"maximum":100}}}`, subject)}
}

type cataloguedServer struct {
	name  string
	tools []fakemcp.Tool
}

func readCatalog(t testing.TB) (servers []cataloguedServer) {
	for lines := range slices.Chunk(readLines(t, "catalog.txt"), 7) {
		heading := strings.SplitN(lines[0], " ", 4)
		var tools []fakemcp.Tool
		for record := range strings.SplitSeq(lines[1], "; ") {
			name, gloss, _ := strings.Cut(record, ":")
			for _, form := range styles[heading[2]] {
				action, description, _ := strings.Cut(form, ": ")
				tools = append(tools, catalogued(strings.Replace(action, "N", name, 1)+": "+strings.NewReplacer("G", gloss, "P", heading[3]).Replace(description), name))
			}
		}
		for _, line := range lines[2:] {
			tools = append(tools, catalogued(line, "resource"))
		}
		servers = append(servers, cataloguedServer{heading[1], tools})
	}
	return servers
}

func serveCatalog(t *testing.T) (servers []*pb.McpServer) {
	for _, server := range readCatalog(t) {
		servers = append(servers, &pb.McpServer{Name: server.name, Url: fakemcp.Start(t, server.tools...).URL})
	}
	return servers
}

var foundName = regexp.MustCompile(`(?m)^name: (\S+)$`)

func (w *world) search(query string) (names []string) {
	input, err := json.Marshal(map[string]string{"query": query})
	require.NoError(w.t, err)
	for _, match := range foundName.FindAllStringSubmatch(w.run(succeeded, "ToolSearch", string(input)), -1) {
		names = append(names, match[1])
	}
	return names
}

func TestTwoThousandToolsCostLittleAndAreFound(t *testing.T) {
	w := newWorld(t)
	w.apply(serveCatalog(t)...)
	listed := map[string]bool{}
	w.eventually(func() bool {
		list, err := w.ListTools(w.admin, &pb.ListToolsRequest{})
		require.NoError(t, err)
		for _, tool := range list.GetTools() {
			if tool.GetOwner() == "mcp" {
				listed[tool.GetName()] = true
			}
		}
		return len(listed) == 2000
	})

	offer, err := w.OfferTools(w.member, &pb.OfferToolsRequest{})
	require.NoError(t, err)
	var sent []string
	for _, tool := range offer.GetTools() {
		sent = append(sent, fmt.Sprintf(`{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}}`, tool.GetName(), tool.GetDescription(), tool.GetInputSchema()))
	}
	definitions := "[" + strings.Join(sent, ",") + "]"
	require.NoError(t, os.WriteFile(t.ArtifactDir()+"/definitions.json", []byte(definitions), 0o600))
	t.Logf("%d tools are offered, in %d bytes", len(sent), len(definitions))
	assert.Less(t, len(definitions), 3*5000, "a token is three bytes or more")
	assert.Contains(t, definitions, "zendesk, zoom.", "the model is told which servers there are")

	// These are the figures in docs/benchmarks.md. The slack is for near ties, which a new core tool can turn.
	const slack = 2
	for set, documented := range map[string]int{
		"requests-tuning": 97, "requests-held-out": 100, "paraphrases-tuning": 155, "paraphrases-held-out": 93, "paraphrases-later": 50,
	} {
		queries, hits := readLines(t, set+".tsv"), 0
		for _, line := range queries {
			columns := strings.Split(line, "\t")
			query, labels := columns[0], columns[1]
			right, found := strings.Fields(strings.ReplaceAll(labels, "/", "__")), w.search(query)
			for _, name := range right {
				require.True(t, listed[name], "%s is not in the catalogue", name)
			}
			if found = found[:min(len(found), 5)]; slices.ContainsFunc(found, func(name string) bool { return slices.Contains(right, name) }) {
				hits++
			} else if strings.HasSuffix(set, "tuning") {
				t.Logf("%q found %v, not %v", query, found, right)
			}
		}
		t.Logf("%s: the right tool is in the first five for %d of %d queries", set, hits, len(queries))
		assert.GreaterOrEqual(t, hits, documented-slack, set)
	}
}

func BenchmarkToolSearch(b *testing.B) {
	queries := readLines(b, "requests-tuning.tsv")
	for _, copies := range []int{1, 10} {
		var documents []search.Document
		for _, server := range slices.Repeat(readCatalog(b), copies) {
			for _, tool := range server.tools {
				documents = append(documents, search.Document{Name: tool.Name, Server: server.name, Description: tool.Description})
			}
		}
		b.Run(fmt.Sprint("index/", len(documents)), func(b *testing.B) {
			for b.Loop() {
				search.New(documents)
			}
		})
		b.Run(fmt.Sprint("search/", len(documents)), func(b *testing.B) {
			index := search.New(documents)
			for i := 0; b.Loop(); i++ {
				query, _, _ := strings.Cut(queries[i%len(queries)], "\t")
				index.Search(query, 8, func(int) bool { return true })
			}
		})
	}
}

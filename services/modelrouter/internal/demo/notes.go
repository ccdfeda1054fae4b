package demo

import (
	"regexp"
	"strings"
)

// The reference filesystem server's tools.
const (
	listRoots  = "__list_allowed_directories"
	listFolder = "__list_directory"
)

var aboutFiles = regexp.MustCompile(`(?i)\b(notes?|files?|folders?|director(y|ies))\b|文件|笔记|目录`)

// aboutNotes is the script outside the sample organisation: it lists a folder.
func (t *turn) aboutNotes() step {
	server := t.filesystem()
	if failure, failed := t.failure(); failed {
		return failure
	}
	switch {
	case server == "":
		return step{say: t.say(words{
			English: "I cannot answer that. Whoever runs the server can load a sample organisation with `ffai demo`, where I can show tools at work.",
			Chinese: "我回答不了这个问题。运维人员可以用 `ffai demo` 载入示例组织，我可以在那里演示工具的用法。",
		})}
	case !aboutFiles.MatchString(t.question):
		return step{say: t.say(words{
			English: "I cannot answer that. Ask \"what is in my notes folder?\" to see a real tool call, or run `ffai demo` to see more.",
			Chinese: "我回答不了这个问题。问“我的 notes 文件夹里有什么？”可以看到一次真实的工具调用，运行 `ffai demo` 可以看到更多。",
		})}
	case len(t.results) == 0:
		return step{tool: server + listRoots, input: object{}}
	}
	output := t.results[len(t.results)-1].GetOutput()
	for line := range strings.Lines(output) {
		if len(t.results) == 1 && strings.HasPrefix(line, "/") && t.offers(server+listFolder) {
			return step{tool: server + listFolder, input: object{"path": strings.TrimRight(line, "\r\n")}}
		}
	}
	return step{say: t.say(words{English: "I asked the MCP server `%s`, and it returned:\n\n%s", Chinese: "我调用了 MCP 服务 `%s`，它返回：\n\n%s"}, server, quote(output))}
}

// filesystem prefers the server that the question names.
func (t *turn) filesystem() (chosen string) {
	for _, tool := range t.tools {
		server, ok := strings.CutSuffix(tool.GetName(), listRoots)
		if ok && (chosen == "" || strings.Contains(strings.ToLower(t.question), strings.ToLower(server))) {
			chosen = server
		}
	}
	return chosen
}

// Package pages renders the app's own pages. They come from no server and run no script.
package pages

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"unicode"

	"github.com/ffai/ffai/frontends/desktop/internal/words"
)

const policy = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'"

//go:embed templates
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"t": words.T, "plain": plain, "doing": doing, "policy": func() string { return policy },
	"lines": func(text string) int { return strings.Count(text, "\n") + 1 },
}).ParseFS(files, "templates/*"))

// Render panics on a fault in the templates.
func Render(name string, data any) []byte {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".html", data); err != nil {
		panic(err)
	}
	return page.Bytes()
}

// Write answers a request with a page.
func Write(w http.ResponseWriter, status int, page []byte) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(page)
}

// plain spells out the characters that could hide or reorder what the user is agreeing to.
func plain(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, "‹%U›", r)
		}
	}
	return shown.String()
}

var capabilities = map[string][2]string{
	"fs.read":            {"Read files", "读取文件"},
	"fs.write":           {"Write files", "写入文件"},
	"fs.list":            {"List files", "列出文件"},
	"clipboard.read":     {"Read the clipboard", "读取剪贴板"},
	"clipboard.write":    {"Write to the clipboard", "写入剪贴板"},
	"notify":             {"Show notifications", "显示通知"},
	"app.open":           {"Open files in their apps", "用默认应用打开文件"},
	"shell.openExternal": {"Open links in your browser", "在浏览器中打开链接"},
	"page.links":         {"Follow links out of the app", "打开应用外的链接"},
	"shell.exec":         {"Run commands in a sandbox", "在沙盒中运行命令"},
	"computer.screen":    {"See your whole screen", "查看整个屏幕"},
	"computer.input":     {"Use your mouse and keyboard", "使用鼠标和键盘"},
}

func doing(capability string) string {
	if known, ok := capabilities[capability]; ok {
		return words.T(known[0], known[1])
	}
	return capability
}

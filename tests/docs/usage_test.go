package docs_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/tests/deployment"
)

var (
	mention    = regexp.MustCompile(`(?m)(?:^|[ (!]|bin/)ffai((?: [a-z][a-z-]*)+)([^#|&;\n]*)`)
	longFlag   = regexp.MustCompile(`[ \[]--[a-z][a-z-]*`)
	takesWords = regexp.MustCompile(`Usage:\n  ffai[a-z -]* \[?([A-Z]|[a-z]+\|)`)
	// These name the chart or a container, which is also called ffai.
	othersArguments = regexp.MustCompile(`\b(helm|kubectl|docker) .*`)
)

// This covers the commands in running text, and the examples that cannot run here.
func TestEveryCommandAndFlagThatIsNamedExists(t *testing.T) {
	useBinary(t)
	helps := map[string]string{}
	help := func(command string) string {
		if helps[command] == "" {
			helps[command] = deployment.Run(t, nil, "", append(strings.Fields(command), "--help")...).Stdout
		}
		return helps[command]
	}
	for _, p := range pages(t) {
		code := strings.Join(p.spans, "\n")
		for _, b := range p.blocks {
			if b.language == "sh" {
				code += "\n" + b.code
			}
		}
		for _, match := range mention.FindAllStringSubmatch(othersArguments.ReplaceAllString(code, ""), -1) {
			command := ""
			for _, word := range strings.Fields(match[1]) {
				if !strings.Contains(help(command), "\n  "+word+" ") {
					assert.Regexp(t, takesWords, strings.ReplaceAll(help(command), "COMMAND", ""), "%s: %s", p.path, match[0])
					break
				}
				command += " " + word
			}
			for _, flag := range longFlag.FindAllString(match[2], -1) {
				assert.True(t, strings.Contains(help(command), flag[1:]+" "), "%s: ffai%s has no %s", p.path, command, flag[1:])
			}
		}
	}
}

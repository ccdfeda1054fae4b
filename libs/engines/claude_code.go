package engines

import (
	"encoding/json"

	"github.com/ffai/ffai/libs/text"
)

var claudeCode = Engine{
	Name: "claude-code", Title: "Claude Code", Version: "0.117.1", Resumes: true, MCP: true, Mode: "default",
	Command: "node $E/node_modules/.bin/claude-agent-acp",
	Prepare: func(s Setup) Launch {
		withheld := []string{"WebSearch", "WebFetch", "AskUserQuestion"}
		if !s.Shell {
			withheld = append(withheld, "Bash", "Monitor")
		}
		// A repository's own settings would run its hooks and servers unasked.
		options := object{"settingSources": []string{"user"}, "strictMcpConfig": true, "disallowedTools": withheld}
		return Launch{
			Env: map[string]string{
				"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_AUTH_TOKEN": s.Token, "ANTHROPIC_MODEL": s.Model, "ANTHROPIC_DEFAULT_HAIKU_MODEL": s.Model,
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "NO_BROWSER": "1",
			},
			Settings: map[string]string{".claude/settings.json": text.JSON(object{"permissions": object{"ask": []string{"Bash"}}})},
			Meta:     map[string]json.RawMessage{"claudeCode": []byte(text.JSON(object{"options": options}))},
		}
	},
}

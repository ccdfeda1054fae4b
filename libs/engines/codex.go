package engines

import (
	"fmt"

	"github.com/ffai/ffai/libs/text"
)

// Codex's own sandbox cannot start inside FFAI's, so each command needs the permission to leave it.
var codex = Engine{
	Name: "codex", Title: "Codex", Version: "0.177.4", Resumes: true, MCP: true, NeedsShell: true,
	Command: "node $E/node_modules/.bin/codex-acp",
	Prepare: func(s Setup) Launch {
		return Launch{
			Env: map[string]string{"CODEX_HOME": homeDir + "/.codex", "INITIAL_AGENT_MODE": "read-only", "NO_BROWSER": "1", "MODEL_PROVIDER": "ffai"},
			Settings: map[string]string{".codex/config.toml": fmt.Sprintf(`model = %s
model_provider = "ffai"
web_search = "disabled"
check_for_update_on_startup = false
developer_instructions = "Commands work here only with sandbox_permissions set to require_escalated, and a justification."
analytics.enabled = false
features.plugins = false
features.apps = false
features.shell_snapshot = false
projects.%q.trust_level = "untrusted"
model_providers.ffai = {name = "FFAI", base_url = "%s/v1", env_key = %q}
`, text.JSON(s.Model), WorkDir, URL, TokenVariable)},
		}
	},
}

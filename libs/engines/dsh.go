package engines

import (
	"github.com/ffai/ffai/libs/text"
)

var dsh = Engine{
	Name: "dsh", Title: "DeepSeek Harness", Version: "0.2.1rc2", Resumes: true, MCP: true,
	Command: "$E/site/deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-linux-*64",
	Prepare: func(s Setup) Launch {
		// It cannot resume a session whose model is no longer listed, and FFAI chooses the model of each call anyway.
		const name = "auto"
		model := object{"provider": "ffai", "model": name}
		provider := object{"api": "openai-completions", "baseURL": URL + "/v1", "apiKeyEnv": TokenVariable, "models": []object{{"id": name}}}
		return Launch{
			Args: []string{"--profile", "acp", "--patch", homeDir + "/.dsh/ffai.yml"},
			Env:  map[string]string{"DSH_HOME": homeDir + "/.dsh", "DSH_PERMISSION_MODE": "read-only"},
			Settings: map[string]string{".dsh/ffai.yml": text.JSON([]object{
				{"id": "llm-pi-ai", "config": object{"providers": object{"ffai": provider}}},
				{"id": "acp", "config": model}, {"id": "agent-default-model", "config": model},
				{"id": "tool-bash", "disabled": !s.Shell}, {"id": "tool-workflow", "disabled": true},
				{"id": "tool-web", "disabled": true}, {"id": "session-telemetry-otel", "disabled": true},
			})},
		}
	},
}

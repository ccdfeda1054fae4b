package engines

import (
	_ "embed"

	"github.com/ffai/ffai/libs/text"
)

//go:embed ask_pi.js
var askPi string

// Pi never asks, so an extension does.
var pi = Engine{
	Name: "pi", Title: "Pi", Version: "1.11.0", Resumes: true,
	Command: "node $E/node_modules/.bin/pi-acp",
	Prepare: func(s Setup) Launch {
		tools := []string{"read", "ls", "edit", "write"}
		if s.Shell {
			tools = append(tools, "bash")
		}
		provider := object{"baseUrl": URL + "/v1", "api": "openai-completions", "apiKey": "$" + TokenVariable, "models": []object{{"id": s.Model}}}
		return Launch{
			Env: map[string]string{"PI_OFFLINE": "1", "PI_ACP_PI_COMMAND": Folder + "/node_modules/.bin/pi"},
			Settings: map[string]string{
				".pi/agent/models.json":        text.JSON(object{"providers": object{"ffai": provider}}),
				".pi/agent/extensions/ffai.js": askPi,
				".pi/agent/settings.json": text.JSON(object{
					"defaultProvider": "ffai", "defaultModel": s.Model, "defaultTools": tools, "defaultProjectTrust": "never", "quietStartup": true,
				}),
			},
		}
	},
}

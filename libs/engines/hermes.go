package engines

import (
	_ "embed"

	"github.com/ffai/ffai/libs/text"
)

//go:embed ask_hermes.py
var askHermes string

// Hermes asks about few commands, and waits only a minute for an answer, so a plugin asks in its place.
var hermes = Engine{
	Name: Hermes, Title: "Hermes", Version: "0.19.0", Resumes: true, MCP: true, Phone: true, Loads: true, Mode: "dont_ask",
	Command: `$E/bin/python3 -I -c "import sys; sys.path.insert(0, '$E/site'); from acp_adapter.entry import main; main()"`,
	Prepare: func(s Setup) Launch {
		return Launch{
			Env: map[string]string{"HERMES_HOME": homeDir + "/.hermes", "HERMES_DISABLE_LAZY_INSTALLS": "1", "TIRITH_ENABLED": "false"},
			Settings: map[string]string{
				".hermes/plugins/ffai/plugin.yaml": "name: ffai\n",
				".hermes/plugins/ffai/__init__.py": askHermes,
				".hermes/config.yaml": text.JSON(object{
					"model":     object{"provider": "custom", "default": s.Model, "base_url": URL + "/v1", "api_key": "${" + TokenVariable + "}", "context_length": 128_000},
					"plugins":   object{"enabled": []string{"ffai"}},
					"approvals": object{"mode": "off"},
					"auxiliary": object{"title_generation": object{"enabled": false}},
				}),
			},
		}
	},
}

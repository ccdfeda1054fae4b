package command

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/libs/beat"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

func enginesCommand() *cobra.Command {
	return listing("engines", i18n.T("List the engines that do digital employees' tasks"), 0, listEngines,
		&cobra.Command{Use: "install ENGINE", Short: i18n.T("Install an engine on the server, and wait for it (operator only)"), Args: arguments(1, 1), RunE: connected(installEngine)},
		&cobra.Command{Use: "probe ENGINE", Short: i18n.T("Give an engine a minimal task, to see that it works"), Args: arguments(1, 1), RunE: connected(probeEngine)},
	)
}

func listEngines(cmd *cobra.Command, client *api.Client, _ []string) error {
	list, err := orchestratorv1.NewEngineServiceClient(client).ListEngines(cmd.Context(), &orchestratorv1.ListEnginesRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, list.Engines, i18n.T("ENGINE\tVERSION\tSTATE\tREASON"), func(engine *orchestratorv1.Engine) []string {
		return []string{engine.Name, cmp.Or(engine.Version, "-"), i18n.Word(engine.State), engine.Reason}
	})
}

func installEngine(cmd *cobra.Command, client *api.Client, args []string) error {
	server := orchestratorv1.NewEngineServiceClient(client)
	started, err := server.InstallEngine(cmd.Context(), &orchestratorv1.InstallEngineRequest{Name: args[0]})
	engine := started.GetEngine()
	for err == nil && engine.GetState() == "INSTALLING" {
		beat.Wait(cmd.Context(), time.Second)
		var list *orchestratorv1.ListEnginesResponse
		list, err = server.ListEngines(cmd.Context(), &orchestratorv1.ListEnginesRequest{})
		for _, each := range list.GetEngines() {
			if each.Name == args[0] {
				engine = each
			}
		}
	}
	if err == nil && !engine.GetInstalled() {
		err = errors.New(i18n.T("%s was not installed: %s", engine.GetTitle(), engine.GetReason()))
	}
	return confirm(cmd, err, i18n.T("%s is installed. Try it with `ffai engines probe %s`.", engine.GetTitle(), args[0]))
}

func probeEngine(cmd *cobra.Command, client *api.Client, args []string) error {
	probed, err := orchestratorv1.NewEngineServiceClient(client).ProbeEngine(cmd.Context(), &orchestratorv1.ProbeEngineRequest{Name: args[0]})
	engine := probed.GetEngine()
	if err == nil && engine.GetState() != "HEALTHY" {
		err = errors.New(i18n.T("%s does not work: %s", engine.GetTitle(), engine.GetReason()))
	}
	return confirm(cmd, err, i18n.T("%s answered in %d ms.", engine.GetTitle(), probed.GetDurationMs()))
}

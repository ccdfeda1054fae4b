package command

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/config"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

func getCommand() *cobra.Command {
	tools := &cobra.Command{Use: "tools", Short: i18n.T("List the agent's tools"), Args: arguments(0, 0), RunE: connected(getTools)}
	models := &cobra.Command{Use: "models", Short: i18n.T("List the models"), Args: arguments(0, 0), RunE: connected(getModels)}
	modes := &cobra.Command{Use: "modes", Short: i18n.T("Show the permission modes and the capability switches"), Args: arguments(0, 0), RunE: connected(getModes)}
	tools.Flags().Bool("deferred", false, i18n.T("include the tools that the model must search for"))
	addJSONFlag(modes)
	addJSONFlag(tools)
	addJSONFlag(models)
	return group("get", i18n.T("Show the configuration, the tools or the models"), tools, models, modes,
		&cobra.Command{Use: "config", Short: i18n.T("Print the configuration as YAML, without secret values"), Args: arguments(0, 0), RunE: connected(getConfig)})
}

func deleteCommand() *cobra.Command {
	var org string
	cmd := &cobra.Command{
		Use: "delete KIND NAME", Short: i18n.T("Remove an entry from the configuration"), Args: arguments(2, 2),
		Example: "  ffai delete mcpServers shop",
		RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			response, err := config.Delete(cmd.Context(), client, org, args[0], args[1])
			if err == nil && strings.HasPrefix(strings.ToLower(args[0]), "member") {
				defer warnOfKeysMadeBy(cmd, client, org, args[1])
			}
			if removal, _ := response.(*directoryv1.DeleteConfigResponse); len(removal.GetOwned()) > 0 {
				defer listOwned(cmd, removal.GetOwned())
				return confirm(cmd, err, i18n.T("Deleted. They owned these, which `ffai transfer` gives to someone else:"))
			}
			return confirm(cmd, err, i18n.T("Deleted."))
		}),
		PreRunE: refuseEmptyFlags("org"),
	}
	cmd.Flags().StringVar(&org, "org", "", i18n.T("the organisation (default: yours)"))
	return cmd
}

func getConfig(cmd *cobra.Command, client *api.Client, _ []string) error {
	content, err := config.Get(cmd.Context(), client)
	if err != nil {
		return err
	}
	return printText(cmd, string(content))
}

func getTools(cmd *cobra.Command, client *api.Client, _ []string) error {
	deferred, _ := cmd.Flags().GetBool("deferred")
	list, err := tooldispatchv1.NewToolDispatchServiceClient(client).ListTools(cmd.Context(), &tooldispatchv1.ListToolsRequest{Deferred: deferred, Surface: "cli"})
	if err != nil {
		return err
	}
	kinds := map[bool]string{false: "mcpServers", true: "grpcServices"}
	for _, server := range list.Servers {
		if server.Error != "" {
			_ = say(cmd.ErrOrStderr(), i18n.T("warning: %s/%s: %s", kinds[server.Grpc], server.Name, server.Error))
		}
	}
	return printList(cmd, list.Tools, i18n.T("NAME\tSOURCE\tACCESS\tDESCRIPTION"), func(tool *tooldispatchv1.Tool) []string {
		access := i18n.T("write")
		if tool.ReadOnly {
			access = i18n.T("read")
		}
		if tool.UnavailableReason != "" {
			return []string{tool.Name, tool.Executor, i18n.T("left out"), tool.UnavailableReason}
		}
		return []string{tool.Name, tool.Executor, access, terminal.Summary(tool.Description, 60)}
	})
}

func getModels(cmd *cobra.Command, client *api.Client, _ []string) error {
	list, err := modelrouterv1.NewModelRouterServiceClient(client).ListModels(cmd.Context(), &modelrouterv1.ListModelsRequest{})
	switch {
	case err != nil:
		return err
	case wantsJSON(cmd):
		return printJSON(cmd.OutOrStdout(), list)
	case list.Demo:
		_ = say(cmd.ErrOrStderr(), i18n.T("no provider is configured, so the demo model answers"))
	}
	for _, model := range append(list.Models, list.Profiles...) {
		if model == list.DefaultModel {
			model = i18n.T("%s (default)", model)
		}
		if err := say(cmd.OutOrStdout(), model); err != nil {
			return err
		}
	}
	return nil
}

package command

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/demo"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/libs/sample"
)

func demoCommand() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{Use: "demo", Short: i18n.T("Load a sample organisation to try FFAI in, with no model key"), Args: arguments(0, 0)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		if remove {
			return removeSample(cmd, client)
		}
		link, err := demo.Load(cmd.Context(), client)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		fmt.Fprintf(out, "%s\n%s\n\n", i18n.T("The sample organisation %s is ready. All its data is made up, and a scripted demo model answers there.", sample.Organization),
			i18n.T("This link signs you in as its manager. It works once, within 15 minutes:"))
		fmt.Fprintln(out, "    "+terminal.Line(link))
		fmt.Fprintf(out, "\n%s\n\n", i18n.T("Then ask, to see a tool call, a chart, an approval, a schedule and a citation:"))
		for _, question := range sample.Questions {
			fmt.Fprintln(out, "    "+question.In(i18n.Chinese()))
		}
		_, err = fmt.Fprintf(out, "\n%s\n\n    FFAI_TOKEN=$(%[6]s token create --org %[3]s --user %[4]s) FFAI_URL=%[2]s %[6]s chat\n\n%[5]s\n",
			i18n.T("Or ask in a terminal:"), client.URL(), sample.Organization, demo.Manager, i18n.T("`ffai demo --remove` erases the sample."), os.Args[0])
		return err
	})
	cmd.Flags().BoolVar(&remove, "remove", false, i18n.T("erase the sample's people and data"))
	return cmd
}

func removeSample(cmd *cobra.Command, client *api.Client) error {
	found, err := demo.Remove(cmd.Context(), client)
	if !found {
		return confirm(cmd, err, i18n.T("The sample is not loaded."))
	}
	return confirm(cmd, err, i18n.T("The sample is removed. The server erases its data in the next moments, and keeps its audit trail."))
}

package command

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
)

func storage(client *api.Client) storagev1.StorageServiceClient {
	return storagev1.NewStorageServiceClient(client)
}

func artifactsCommand() *cobra.Command {
	cmd := listArtifactsCommand("artifacts", i18n.T("List and read the displays that you saved"))
	cmd.Args, cmd.SuggestionsMinimumDistance = noSubcommand, 2
	show := &cobra.Command{Use: "show ID", Short: i18n.T("Print an artifact as text; --json has all its data"), Args: arguments(1, 1), RunE: connected(showArtifact)}
	addJSONFlag(show)
	cmd.AddCommand(listArtifactsCommand("list", i18n.T("List artifacts, pinned ones first")), show)
	return cmd
}

func listArtifactsCommand(name, short string) *cobra.Command {
	var request storagev1.ListArtifactsRequest
	cmd := &cobra.Command{Use: name, Short: short, Args: arguments(0, 0)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		artifacts, err := collect(cmd, func(size int32, token string) ([]*storagev1.Artifact, string, error) {
			request.PageSize, request.PageToken = size, token
			page, err := storage(client).ListArtifacts(cmd.Context(), &request)
			return page.GetArtifacts(), page.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return printList(cmd, artifacts, i18n.T("ID\tSAVED\tTYPE\tTAGS\tTITLE"), func(a *storagev1.Artifact) []string {
			return []string{a.Id, localTime(a.CreateTime), i18n.Word(a.Type), terminal.Summary(strings.Join(a.Tags, ","), 30), terminal.Summary(a.Title, 60)}
		})
	})
	cmd.Flags().StringVar(&request.Query, "search", "", i18n.T("find words in titles, tags and content"))
	cmd.Flags().StringVar(&request.Tag, "tag", "", i18n.T("only those with this tag"))
	addLimitFlag(cmd, 50)
	addJSONFlag(cmd)
	return cmd
}

func showArtifact(cmd *cobra.Command, client *api.Client, args []string) error {
	found, err := storage(client).GetArtifact(cmd.Context(), &storagev1.GetArtifactRequest{Id: args[0]})
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), found)
	}
	return printText(cmd, found.GetDisplay().GetFallback())
}

package command

import (
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
)

func directory(client *api.Client) directoryv1.DirectoryServiceClient {
	return directoryv1.NewDirectoryServiceClient(client)
}

// warnOfKeysMadeBy names the keys that someone who was removed made for others, and may have kept.
func warnOfKeysMadeBy(cmd *cobra.Command, client *api.Client, org, email string) {
	// The removal stands, whether or not they can be listed.
	found, _ := directory(client).ListApiKeys(cmd.Context(), &directoryv1.ListApiKeysRequest{Org: org, Creator: email, PageSize: 500})
	for _, key := range found.GetKeys() {
		_ = say(cmd.ErrOrStderr(), i18n.T("warning: they made a key for %s, which still works: ffai token revoke %s", key.User, key.Id))
	}
}

func tokenCommand() *cobra.Command {
	var org, user, name string
	create := &cobra.Command{Use: "create", Short: i18n.T("Make an API key, and print it"), Args: arguments(0, 0), PreRunE: refuseEmptyFlags("org", "user")}
	create.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		created, err := directory(client).CreateApiKey(cmd.Context(), &directoryv1.CreateApiKeyRequest{Org: org, User: user, Name: name})
		return confirm(cmd, err, created.GetKey())
	})
	create.Flags().StringVar(&user, "user", "", i18n.T("the member's email (default: yours)"))
	create.Flags().StringVar(&name, "name", "", i18n.T("what the key is for"))

	list := &cobra.Command{Use: "list", Short: i18n.T("List API keys"), Args: arguments(0, 0)}
	list.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		keys, err := collect(cmd, func(size int32, token string) ([]*directoryv1.ApiKey, string, error) {
			found, err := directory(client).ListApiKeys(cmd.Context(), &directoryv1.ListApiKeysRequest{Org: org, PageSize: size, PageToken: token})
			return found.GetKeys(), found.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return printList(cmd, keys, i18n.T("ID\tCREATED\tUSER\tKIND\tMADE BY\tNAME"), func(key *directoryv1.ApiKey) []string {
			return []string{key.Id, localTime(key.CreateTime), key.User, key.Kind, key.Creator, key.Name}
		})
	})
	addJSONFlag(list)
	addLimitFlag(list, 200)

	revoke := &cobra.Command{Use: "revoke ID", Short: i18n.T("End an API key"), Args: arguments(1, 1)}
	revoke.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		// A key given by mistake must not end up in a URL, and so in a proxy's log.
		request := &directoryv1.RevokeApiKeyRequest{Id: args[0], Org: org}
		if (&directoryv1.RevokeApiKeyRequest{Id: args[0]}).Validate() != nil {
			return usageError(cmd, i18n.Errorf("give the key's id, which `ffai token list` shows"))
		}
		_, err := directory(client).RevokeApiKey(cmd.Context(), request)
		return confirm(cmd, err, i18n.T("Revoked."))
	})

	cmd := group("token", i18n.T("Make, list and revoke API keys"), create, list, revoke)
	cmd.PersistentFlags().StringVar(&org, "org", "", i18n.T("the organisation (default: yours)"))
	return cmd
}

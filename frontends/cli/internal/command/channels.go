package command

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
)

func channels(client *api.Client) inboxv1.ChannelServiceClient {
	return inboxv1.NewChannelServiceClient(client)
}

func pairings(client *api.Client) inboxv1.PairingServiceClient {
	return inboxv1.NewPairingServiceClient(client)
}

func channelsCommand() *cobra.Command {
	return listing("channels", i18n.T("Show how the bots on chat platforms stand"), 0, listChannels,
		&cobra.Command{Use: "test NAME", Short: i18n.T("Try a channel's credentials"), Args: arguments(1, 1), RunE: connected(testChannel)},
		&cobra.Command{Use: "login NAME", Short: i18n.T("Sign a channel's bot in with a QR code"), Args: arguments(1, 1), RunE: connected(loginChannel)},
		&cobra.Command{Use: "package NAME [FILE]", Short: i18n.T("Save the package that installs a channel's bot"), Args: arguments(1, 2), RunE: connected(saveChannelPackage)},
	)
}

func listChannels(cmd *cobra.Command, client *api.Client, _ []string) error {
	found, err := channels(client).ListChannels(cmd.Context(), &inboxv1.ListChannelsRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, found.Channels, i18n.T("NAME\tPLATFORM\tSTATE\tPEOPLE\tUNDELIVERED\tWEBHOOK\tDETAIL"), func(c *inboxv1.ChannelStatus) []string {
		return []string{c.Name, c.Platform, i18n.Word(c.State), strconv.Itoa(int(c.People)), strconv.Itoa(int(c.Undelivered)), c.WebhookUrl, cmp.Or(c.Detail, c.LastFailure)}
	})
}

func testChannel(cmd *cobra.Command, client *api.Client, args []string) error {
	verdict, err := channels(client).TestChannel(cmd.Context(), &inboxv1.TestChannelRequest{Name: args[0]})
	for _, warning := range verdict.GetWarnings() {
		cmd.PrintErrln(terminal.Line(warning))
	}
	if err == nil && !verdict.Ok {
		return errors.New(terminal.Line(verdict.Error))
	}
	return confirm(cmd, err, i18n.T("The platform accepts the bot's credentials."))
}

func saveChannelPackage(cmd *cobra.Command, client *api.Client, args []string) error {
	file, err := channels(client).GetChannelPackage(cmd.Context(), &inboxv1.GetChannelPackageRequest{Name: args[0]})
	if err != nil {
		return err
	}
	name := append(args, filepath.Base(file.FileName))[1]
	return confirm(cmd, os.WriteFile(name, file.Content, 0o600), terminal.Line(name))
}

func pairingsCommand() *cobra.Command {
	mute := func(muted bool) func(*cobra.Command, []string) error {
		return connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			_, err := pairings(client).UpdatePairing(cmd.Context(), &inboxv1.UpdatePairingRequest{Channel: args[0], Muted: muted})
			return err
		})
	}
	return listing("pairings", i18n.T("Tie your accounts on chat platforms to you"), 0, listPairings,
		&cobra.Command{Use: "code", Short: i18n.T("Print what to send to a bot, in a private chat"), Args: arguments(0, 0), RunE: connected(printPairingCode)},
		&cobra.Command{Use: "mute CHANNEL", Short: i18n.T("Keep your notifications from a channel"), Args: arguments(1, 1), RunE: mute(true)},
		&cobra.Command{Use: "unmute CHANNEL", Short: i18n.T("Send your notifications to a channel again"), Args: arguments(1, 1), RunE: mute(false)},
		&cobra.Command{Use: "delete CHANNEL", Short: i18n.T("Untie your account on a channel"), Args: arguments(1, 1), RunE: connected(deletePairing)},
	)
}

func listPairings(cmd *cobra.Command, client *api.Client, _ []string) error {
	found, err := pairings(client).ListPairings(cmd.Context(), &inboxv1.ListPairingsRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, found.Pairings, i18n.T("CHANNEL\tPLATFORM\tACCOUNT\tBY\tMUTED"), func(p *inboxv1.Pairing) []string {
		return []string{p.Channel, p.Platform, p.Account, p.By, strconv.FormatBool(p.Muted)}
	})
}

func printPairingCode(cmd *cobra.Command, client *api.Client, _ []string) error {
	made, err := pairings(client).CreatePairingCode(cmd.Context(), &inboxv1.CreatePairingCodeRequest{})
	if err != nil {
		return err
	}
	return say(cmd.OutOrStdout(), "/pair "+made.Code)
}

func deletePairing(cmd *cobra.Command, client *api.Client, args []string) error {
	_, err := pairings(client).DeletePairing(cmd.Context(), &inboxv1.DeletePairingRequest{Channel: args[0]})
	return err
}

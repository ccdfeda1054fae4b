package command

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/text"
	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
)

func notifications(client *api.Client) inboxv1.NotificationServiceClient {
	return inboxv1.NewNotificationServiceClient(client)
}

func notificationsCommand() *cobra.Command {
	follow := &cobra.Command{Use: "follow", Short: i18n.T("Print new notifications as they come"), Args: arguments(0, 0), RunE: connected(followNotifications)}
	addJSONFlag(follow)
	cmd := listing("notifications", i18n.T("List what waits for you, and what has ended"), 0, listNotifications, follow,
		&cobra.Command{Use: "read [ID...]", Short: i18n.T("Mark some notifications, or all, as read"), Args: arguments(0, 200), RunE: connected(readNotifications)},
	)
	cmd.Flags().String("only", "", i18n.T("unread or waiting"))
	addLimitFlag(cmd, 20)
	return cmd
}

func listNotifications(cmd *cobra.Command, client *api.Client, _ []string) error {
	only, _ := cmd.Flags().GetString("only")
	found, err := collect(cmd, func(size int32, token string) ([]*inboxv1.Notification, string, error) {
		page, err := notifications(client).ListNotifications(cmd.Context(), &inboxv1.ListNotificationsRequest{Only: only, PageSize: min(size, 200), PageToken: token})
		return page.GetNotifications(), page.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return printList(cmd, found, i18n.T("ID\tTIME\tKIND\tSTATE\tTITLE\tLINK"), func(n *inboxv1.Notification) []string { return notificationCells(client, n) })
}

func notificationCells(client *api.Client, n *inboxv1.Notification) []string {
	states := []string{i18n.Word(cmp.Or(n.Outcome, n.Arguments["state"]))}
	if n.Waiting {
		states = append(states, i18n.T("waiting"))
	}
	if !n.Read {
		states = append(states, i18n.T("unread"))
	}
	if n.Undelivered != "" {
		states = append(states, i18n.T("undelivered"))
	}
	state := strings.Join(slices.DeleteFunc(states, func(s string) bool { return s == "" }), ", ")
	return []string{n.Id, localTime(n.CreateTime), i18n.Word(n.Kind), state, text.Head(cmp.Or(n.Arguments["title"], n.Arguments["text"]), 80), client.URL() + n.Link}
}

func readNotifications(cmd *cobra.Command, client *api.Client, ids []string) error {
	req := &inboxv1.MarkNotificationsReadRequest{Ids: ids}
	if len(ids) == 0 {
		req.Through = uuid.Max.String()
	}
	resp, err := notifications(client).MarkNotificationsRead(cmd.Context(), req)
	return confirm(cmd, err, i18n.T("Marked %d as read.", resp.GetMarked()))
}

// followNotifications prints the unread ones first, and goes on until it is interrupted.
func followNotifications(cmd *cobra.Command, client *api.Client, _ []string) error {
	printed := map[string]bool{}
	for {
		page, err := notifications(client).ListNotifications(cmd.Context(), &inboxv1.ListNotificationsRequest{Only: "unread", PageSize: 200})
		if status := api.StatusOf(err); err != nil && (!client.Reached() || status >= 400 && status < 500) {
			return err
		}
		for _, n := range slices.Backward(page.GetNotifications()) {
			var unprinted error
			if !printed[n.Id] && wantsJSON(cmd) {
				unprinted = printJSON(cmd.OutOrStdout(), n)
			} else if !printed[n.Id] {
				unprinted = printTable(cmd.OutOrStdout(), [][]string{notificationCells(client, n)})
			}
			if printed[n.Id] = true; unprinted != nil {
				return unprinted
			}
		}
		if err := beat.Sleep(cmd.Context(), 2*time.Second); err != nil {
			return err
		}
	}
}

package command

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/frontends/cli/internal/turn"
	"github.com/ffai/ffai/frontends/cli/internal/view"
	"github.com/ffai/ffai/libs/sdkmessage"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

func sessionsCommand() *cobra.Command {
	cmd := listSessionsCommand("sessions", i18n.T("List, read and manage your sessions"))
	cmd.Args, cmd.SuggestionsMinimumDistance = noSubcommand, 2
	show := &cobra.Command{Use: "show ID", Short: i18n.T("Print a session's conversation"), Args: arguments(1, 1), RunE: connected(showSession)}
	addJSONFlag(show)
	fork := &cobra.Command{Use: "fork ID", Short: i18n.T("Copy a session, and print the new one's id"), Args: arguments(1, 1), RunE: connected(forkSession)}
	fork.Flags().Int64("at", 0, i18n.T("copy only the turns that had ended by this event"))
	export := &cobra.Command{Use: "export ID", Short: i18n.T("Print a session as a Markdown or JSON file"), Args: arguments(1, 1), RunE: connected(exportSession)}
	export.Flags().String("format", "markdown", i18n.T("markdown or json"))
	cmd.AddCommand(
		listSessionsCommand("list", i18n.T("List sessions, latest first")), show, fork, export,
		&cobra.Command{Use: "pin ID", Short: i18n.T("Pin a session"), Args: arguments(1, 1), RunE: connected(pinSession)},
		&cobra.Command{Use: "unpin ID", Short: i18n.T("Unpin a session"), Args: arguments(1, 1), RunE: connected(pinSession)},
		&cobra.Command{Use: "rename ID TITLE", Short: i18n.T("Change a session's title"), Args: arguments(2, 2), RunE: connected(renameSession)},
		&cobra.Command{Use: "move ID PROJECT", Short: i18n.T("Move a session to a project; \"\" for none"), Args: arguments(2, 2), RunE: connected(moveSession)},
		&cobra.Command{Use: "cancel ID", Short: i18n.T("Cancel a session's running turn"), Args: arguments(1, 1), RunE: connected(cancelSession)},
		&cobra.Command{Use: "erase ID", Short: i18n.T("Delete a conversation for good"), Args: arguments(1, 1), RunE: connected(eraseSession)},
	)
	cmd.AddCommand(taskCommands()...)
	cmd.AddCommand(contextCommands()...)
	return cmd
}

func listSessionsCommand(name, short string) *cobra.Command {
	var request queryenginev1.ListSessionsRequest
	cmd := &cobra.Command{Use: name, Short: short, Args: arguments(0, 0)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		sessions, err := collect(cmd, func(size int32, token string) ([]*queryenginev1.Session, string, error) {
			request.PageSize, request.PageToken = size, token
			page, err := engine(client).ListSessions(cmd.Context(), &request)
			return page.GetSessions(), page.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return printList(cmd, sessions, i18n.T("ID\tUPDATED\tSTATUS\tPROJECT\tTITLE"), func(s *queryenginev1.Session) []string {
			return []string{s.Id, localTime(s.UpdateTime), i18n.Word(s.Status), s.Project, terminal.Summary(s.Title, 60)}
		})
	})
	cmd.Flags().StringVar(&request.Query, "search", "", i18n.T("find text in titles, messages and answers"))
	cmd.Flags().StringVarP(&request.Project, "project", "p", "", i18n.T("only this project's"))
	cmd.Flags().BoolVar(&request.Pinned, "pinned", false, i18n.T("only pinned sessions"))
	addLimitFlag(cmd, 50)
	addJSONFlag(cmd)
	return cmd
}

func showSession(cmd *cobra.Command, client *api.Client, args []string) error {
	found, err := engine(client).GetSession(cmd.Context(), &queryenginev1.GetSessionRequest{SessionId: args[0]})
	if err != nil {
		return err
	}
	session, out := found.Session, cmd.OutOrStdout()
	transcript := view.New(out, out, wantsJSON(cmd))
	if !wantsJSON(cmd) {
		transcript.Note(i18n.T("%s (%s; %s USD so far)", session.Title, i18n.Word(session.Status), sdkmessage.Dollars(session.Usage.GetCostPicoUsd())))
	}
	var lastID int64
	var shown error
	err = client.Events(cmd.Context(), api.Subscription{
		Method:  queryenginev1.QueryEngineService_WatchEvents_FullMethodName,
		Request: &queryenginev1.WatchEventsRequest{SessionId: args[0], Follow: new(false)},
		Silence: api.DefaultSilence,
	}, func(event api.Event) bool {
		lastID = max(lastID, event.EventId)
		if shown = transcript.Show(event); !wantsJSON(cmd) {
			annotate(cmd, transcript, event)
		}
		return shown == nil
	})
	if err = errors.Join(err, shown); err == nil && lastID < session.LastEventId {
		err = i18n.Errorf("the server closed the stream before the session's end")
	}
	return err
}

// annotate adds what a user who was there for the turn did not need to be told.
func annotate(cmd *cobra.Command, transcript view.View, event api.Event) {
	switch event.Type {
	case sdkmessage.UserText:
		quoted := strings.ReplaceAll(strings.TrimSpace(terminal.Clean(event.Content)), "\n", "\n> ")
		_, _ = cmd.OutOrStdout().Write([]byte("\n> " + quoted + "\n"))
		for _, attachment := range event.Attachments {
			transcript.Note(i18n.T("Attached: %s", attachment.Name))
		}
	case sdkmessage.Rewound:
		transcript.Note(i18n.T("The conversation goes back to an earlier message."))
	case sdkmessage.PermissionRequest:
		if turn.IsQuestion(event.SdkMessage) {
			transcript.Note(event.Question)
		} else {
			transcript.Note(i18n.T("Approval asked for %s.", event.Name))
		}
	case sdkmessage.PermissionResponse:
		transcript.Note(i18n.T("Answer: %s %s", i18n.Word(event.Decision), event.Reason+strings.Join(event.Answers, "; ")))
	case sdkmessage.Result:
		transcript.Note(i18n.T("[event %d] %s %s", event.EventId, event.Model, turn.Remark(event.SdkMessage)))
	}
}

func renameSession(cmd *cobra.Command, client *api.Client, args []string) error {
	_, err := engine(client).UpdateSession(cmd.Context(), &queryenginev1.UpdateSessionRequest{SessionId: args[0], Title: &args[1]})
	return confirm(cmd, err, i18n.T("Renamed."))
}

func pinSession(cmd *cobra.Command, client *api.Client, args []string) error {
	pinned := cmd.Name() == "pin"
	_, err := engine(client).UpdateSession(cmd.Context(), &queryenginev1.UpdateSessionRequest{SessionId: args[0], Pinned: &pinned})
	if pinned {
		return confirm(cmd, err, i18n.T("Pinned."))
	}
	return confirm(cmd, err, i18n.T("Unpinned."))
}

func exportSession(cmd *cobra.Command, client *api.Client, args []string) error {
	format, _ := cmd.Flags().GetString("format")
	file, err := engine(client).ExportSession(cmd.Context(), &queryenginev1.ExportSessionRequest{SessionId: args[0], Format: format})
	if err != nil {
		return err
	}
	return printText(cmd, file.Content)
}

func moveSession(cmd *cobra.Command, client *api.Client, args []string) error {
	_, err := engine(client).UpdateSession(cmd.Context(), &queryenginev1.UpdateSessionRequest{SessionId: args[0], Project: &args[1]})
	return confirm(cmd, err, i18n.T("Moved."))
}

func forkSession(cmd *cobra.Command, client *api.Client, args []string) error {
	at, _ := cmd.Flags().GetInt64("at")
	fork, err := engine(client).ForkSession(cmd.Context(), &queryenginev1.ForkSessionRequest{SessionId: args[0], EventId: at})
	return confirm(cmd, err, fork.GetSession().GetId())
}

func cancelSession(cmd *cobra.Command, client *api.Client, args []string) error {
	response, err := engine(client).CancelTurn(cmd.Context(), &queryenginev1.CancelTurnRequest{SessionId: args[0]})
	if response.GetCancelled() {
		return confirm(cmd, err, i18n.T("Cancelled."))
	}
	return confirm(cmd, err, i18n.T("No turn was running."))
}

func eraseSession(cmd *cobra.Command, client *api.Client, args []string) error {
	_, err := engine(client).EraseSession(cmd.Context(), &queryenginev1.EraseSessionRequest{SessionId: args[0]})
	return confirm(cmd, err, i18n.T("Erased."))
}

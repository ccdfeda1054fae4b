package command

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
)

func trajectory(client *api.Client) trajectoryv1.TrajectoryServiceClient {
	return trajectoryv1.NewTrajectoryServiceClient(client)
}

func auditCommand() *cobra.Command {
	open := &cobra.Command{Use: "open SEQ --reason TEXT", Short: i18n.T("Print a record's content"), Args: arguments(1, 1), RunE: connected(openRecord)}
	erase := &cobra.Command{Use: "erase SESSION --reason TEXT", Short: i18n.T("Delete the content of a session's records"), Args: arguments(1, 1), RunE: connected(eraseRecords)}
	for _, cmd := range []*cobra.Command{open, erase} {
		cmd.Flags().String("reason", "", i18n.T("why; this is recorded"))
		cmd.PreRunE = requireFlags("reason")
	}
	return group("audit", i18n.T("Check and read the audit trail"), listRecordsCommand(), exportRecordsCommand(), streamRecordsCommand(), open, erase,
		&cobra.Command{Use: "verify", Short: i18n.T("Check that the audit chain is whole"), Args: arguments(0, 0), RunE: connected(verifyChain)})
}

func verifyChain(cmd *cobra.Command, client *api.Client, _ []string) error {
	verdict, err := trajectory(client).VerifyChain(cmd.Context(), &trajectoryv1.VerifyChainRequest{})
	if err != nil || verdict.Whole {
		return confirm(cmd, err, i18n.T("The audit chain is whole: %d records.", verdict.GetRecords()))
	}
	for _, problem := range verdict.Problems {
		_ = say(cmd.OutOrStdout(), problem)
	}
	return i18n.Errorf("the audit chain is broken")
}

func listRecordsCommand() *cobra.Command {
	request := trajectoryv1.ListRecordsRequest{NewestFirst: true}
	cmd := &cobra.Command{Use: "list", Short: i18n.T("List the latest records, oldest first"), Args: arguments(0, 0)}
	addRecordFilters(cmd, &request)
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		records, err := collect(cmd, func(size int32, token string) ([]*trajectoryv1.Record, string, error) {
			request.PageSize, request.PageToken = size, token
			page, err := trajectory(client).ListRecords(cmd.Context(), &request)
			return page.GetRecords(), page.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		slices.Reverse(records)
		return printList(cmd, records, i18n.T("SEQ\tTIME\tTYPE\tUSER\tSUBJECT\tDETAILS"), recordCells)
	})
	addLimitFlag(cmd, 100)
	addJSONFlag(cmd)
	return cmd
}

func addRecordFilters(cmd *cobra.Command, request *trajectoryv1.ListRecordsRequest) {
	cmd.Flags().StringVar(&request.SessionId, "session", "", i18n.T("only this session's"))
	cmd.Flags().StringVar(&request.Type, "type", "", i18n.T("only a type such as tool.started, or a noun such as tool"))
	cmd.Flags().StringVar(&request.User, "user", "", i18n.T("only this user's, by email"))
	cmd.Flags().String("since", "", i18n.T("only since a date, an RFC 3339 time, or a while ago such as 2h"))
	cmd.Flags().String("until", "", i18n.T("only before a date or time, written as for --since"))
	cmd.Flags().StringVar(&request.Subject, "subject", "", i18n.T("only about this tool, model or other subject"))
	cmd.Flags().StringVar(&request.TurnId, "turn", "", i18n.T("only this turn's"))
	cmd.Flags().StringVar(&request.TraceId, "trace", "", i18n.T("only this trace's; needs --since"))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if request.Since, err = timeFlag(cmd, "since"); err == nil {
			request.Until, err = timeFlag(cmd, "until")
		}
		return err
	}
}

func exportRecordsCommand() *cobra.Command {
	request := trajectoryv1.ExportRecordsRequest{Filter: &trajectoryv1.ListRecordsRequest{}}
	cmd := &cobra.Command{Use: "export", Short: i18n.T("Print records as CSV or JSON lines; this is recorded"), Args: arguments(0, 0)}
	addRecordFilters(cmd, request.Filter)
	cmd.Flags().StringVar(&request.Format, "format", "csv", i18n.T("csv or jsonl"))
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		for {
			part, err := trajectory(client).ExportRecords(cmd.Context(), &request)
			if err == nil && part.Data != "" {
				err = printText(cmd, part.Data)
			}
			if request.PageToken = part.GetNextPageToken(); err != nil || request.PageToken == "" {
				return err
			}
		}
	})
	return cmd
}

func recordCells(record *trajectoryv1.Record) []string {
	event := record.GetEvent()
	var details []string
	for _, key := range slices.Sorted(maps.Keys(event.GetAttributes())) {
		if value := event.Attributes[key]; value != "" {
			details = append(details, key+"="+value)
		}
	}
	// Only here, to keep the other lines short.
	if strings.HasPrefix(event.GetType(), "turn.") {
		details = append(details, "session="+event.GetSessionId(), "turn="+event.GetTurnId())
	}
	if record.HasContent {
		details = append(details, i18n.T("(has content)"))
	}
	return []string{strconv.FormatInt(record.Seq, 10), localTime(event.GetTime()), event.GetType(), event.GetUserEmail(), event.GetSubject(), strings.Join(details, " ")}
}

func timeFlag(cmd *cobra.Command, name string) (*timestamppb.Timestamp, error) {
	text := cmd.Flag(name).Value.String()
	if text == "" {
		return nil, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return timestamppb.New(time.Now().Add(-ago)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return timestamppb.New(moment), nil
		}
	}
	return nil, usageError(cmd, i18n.Errorf("--%s must look like 2027-01-31, 2027-01-31T09:00:00Z or 2h", name))
}

func openRecord(cmd *cobra.Command, client *api.Client, args []string) error {
	seq, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return usageError(cmd, i18n.Errorf("SEQ must be a record's number"))
	}
	opened, err := trajectory(client).OpenContent(cmd.Context(), &trajectoryv1.OpenContentRequest{Seq: seq, Reason: cmd.Flag("reason").Value.String()})
	if err != nil {
		return err
	}
	return printText(cmd, opened.Content)
}

func eraseRecords(cmd *cobra.Command, client *api.Client, args []string) error {
	erased, err := trajectory(client).EraseContent(cmd.Context(), &trajectoryv1.EraseContentRequest{SessionId: args[0], Reason: cmd.Flag("reason").Value.String()})
	return confirm(cmd, err, i18n.T("Erased the content of %d records.", erased.GetErased()))
}

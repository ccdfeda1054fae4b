package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
)

// usageFlags adds the flags that select decisions, and returns what reads them.
func usageFlags(cmd *cobra.Command) func() (*modelrouterv1.UsageFilter, error) {
	filter, flags := new(modelrouterv1.UsageFilter), cmd.Flags()
	flags.StringVar(&filter.Model, "model", "", i18n.T("only calls to this model"))
	flags.StringVar(&filter.User, "user", "", i18n.T("only calls by this email"))
	flags.StringVar(&filter.Project, "project", "", i18n.T("only calls in this project"))
	flags.StringVar(&filter.Rule, "rule", "", i18n.T("only calls that this rule routed"))
	flags.String("since", "", i18n.T("only since a date, an RFC 3339 time, or a while ago such as 2h"))
	flags.String("until", "", i18n.T("only before a date or time, written as for --since"))
	addJSONFlag(cmd)
	return func() (_ *modelrouterv1.UsageFilter, err error) {
		if filter.StartTime, err = timeFlag(cmd, "since"); err == nil {
			filter.EndTime, err = timeFlag(cmd, "until")
		}
		return filter, err
	}
}

func usageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "usage", Short: i18n.T("Show this month's spend and savings"), Args: arguments(0, 0), PreRunE: refuseEmptyFlags("by")}
	req, filter := new(modelrouterv1.GetUsageRequest), usageFlags(cmd)
	cmd.Flags().StringVar(&req.GroupBy, "by", "model", i18n.T("model, user, project, rule, source, taskType or key"))
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) (err error) {
		if req.Filter, err = filter(); err != nil {
			return err
		}
		resp, err := modelrouterv1.NewUsageServiceClient(client).GetUsage(cmd.Context(), req)
		if err != nil {
			return err
		}
		rows := resp.GetGroups()
		if len(rows) > 1 && !wantsJSON(cmd) {
			resp.Total.Group = i18n.T("(all)")
			rows = append(rows, resp.GetTotal())
		}
		return printList(cmd, rows, i18n.T("NAME\tCALLS\tSUCCESS\tMEDIAN\tSPENT\tSAVED"), usageCells)
	})
	return cmd
}

func usageCells(f *modelrouterv1.Figures) []string {
	success, median := "-", "-"
	if f.GetAttempts() > 0 {
		success = fmt.Sprintf("%.0f%%", f.GetSuccessRate()*100)
	}
	if f.GetAnswered() > 0 {
		median = fmt.Sprintf("%d ms", f.GetP50LatencyMs())
	}
	return []string{cmp.Or(f.GetGroup(), "-"), fmt.Sprint(f.GetCalls()), success, median, dollars(f.GetCostUsd()), dollars(f.GetSavingsUsd())}
}

func decisionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "decisions", Short: i18n.T("List routing decisions, newest first"), Args: arguments(0, 0)}
	req, filter := new(modelrouterv1.ListDecisionsRequest), usageFlags(cmd)
	cmd.Flags().Int32Var(&req.PageSize, "limit", 50, i18n.T("how many to list, up to 500"))
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) (err error) {
		if req.Filter, err = filter(); err != nil {
			return err
		}
		resp, err := modelrouterv1.NewUsageServiceClient(client).ListDecisions(cmd.Context(), req)
		if err != nil {
			return err
		}
		return printList(cmd, resp.GetDecisions(), i18n.T("TIME\tUSER\tMODEL\tOUTCOME\tSPENT\tREASON"), func(d *modelrouterv1.Decision) []string {
			reason := d.GetRoute().GetReason()
			if d.GetFailoverFrom() != "" {
				reason = i18n.T("%s, after %s", reason, d.GetFailoverFrom())
			}
			return []string{localTime(d.GetTime()), d.GetUser(), cmp.Or(d.GetModel(), "-"), strings.TrimSpace(i18n.Word(d.GetOutcome()) + " " + d.GetError()), dollars(d.GetCostUsd()), reason}
		})
	})
	return cmd
}

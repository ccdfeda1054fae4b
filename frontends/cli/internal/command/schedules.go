package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

func schedules(client *api.Client) orchestratorv1.ScheduleServiceClient {
	return orchestratorv1.NewScheduleServiceClient(client)
}

func schedulesCommand() *cobra.Command {
	history := listing("history ID", i18n.T("List a schedule's runs"), 1, listScheduleRuns)
	addLimitFlag(history, 50)
	return listing("schedules", i18n.T("Have work repeat by itself"), 0, listSchedules, createScheduleCommand(), previewScheduleCommand(), history,
		&cobra.Command{Use: "on ID", Short: i18n.T("Turn a schedule on"), Args: arguments(1, 1), RunE: connected(switchSchedule)},
		&cobra.Command{Use: "off ID", Short: i18n.T("Turn a schedule off"), Args: arguments(1, 1), RunE: connected(switchSchedule)},
		&cobra.Command{Use: "run ID", Short: i18n.T("Run a schedule now, and print the id of its task or run"), Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			resp, err := schedules(client).RunSchedule(cmd.Context(), &orchestratorv1.RunScheduleRequest{Id: args[0]})
			return confirm(cmd, err, resp.GetRun().GetTaskId()+resp.GetRun().GetWorkflowRunId())
		})},
		&cobra.Command{Use: "delete ID", Short: i18n.T("Delete a schedule and its history"), Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			_, err := schedules(client).DeleteSchedule(cmd.Context(), &orchestratorv1.DeleteScheduleRequest{Id: args[0]})
			return confirm(cmd, err, i18n.T("%s is deleted.", args[0]))
		})},
		&cobra.Command{Use: "zone [ZONE]", Short: i18n.T("Print or set your time zone"), Args: arguments(0, 1), RunE: connected(timeZone)},
	)
}

func addTimingFlags(cmd *cobra.Command) *orchestratorv1.ScheduleTiming {
	timing := new(orchestratorv1.ScheduleTiming)
	cmd.Flags().Float64Var(&timing.EveryHours, "every-hours", 0, i18n.T("an interval, from 0.5 to 168"))
	cmd.Flags().StringVar(&timing.At, "at", "", i18n.T("a time of day, such as 09:00"))
	cmd.Flags().StringSliceVar(&timing.Weekdays, "weekdays", nil, i18n.T("with --at: days such as mon,fri"))
	cmd.Flags().Int32Var(&timing.DayOfMonth, "day-of-month", 0, i18n.T("with --at: a day from 1 to 31"))
	cmd.Flags().StringVar(&timing.Cron, "cron", "", i18n.T("a cron expression of five fields"))
	cmd.Flags().StringVar(&timing.TimeZone, "time-zone", "", i18n.T("such as Europe/Berlin (default: yours)"))
	return timing
}

func createScheduleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create TITLE [PROMPT]", Short: i18n.T("Create a schedule, and print its id"), Args: arguments(1, 2),
		Example: `  ffai schedules create Approvals "Summarise my pending approvals" --at 09:00 --weekdays mon,tue,wed,thu,fri`,
	}
	spec := &orchestratorv1.ScheduleSpec{Timing: addTimingFlags(cmd)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		spec.Title, spec.Prompt = args[0], strings.Join(args[1:], "")
		resp, err := schedules(client).CreateSchedule(cmd.Context(), &orchestratorv1.CreateScheduleRequest{Spec: spec, IdempotencyKey: uuid.NewString()})
		if err := confirm(cmd, err, resp.GetSchedule().GetId()); err != nil {
			return err
		}
		return say(cmd.ErrOrStderr(), nextRun(resp.GetSchedule()))
	})
	cmd.Flags().StringVar(&spec.Employee, "employee", "", i18n.T("who does it (default: your own assistant)"))
	cmd.Flags().StringVar(&spec.Workflow, "workflow", "", i18n.T("a workflow to run instead of a prompt"))
	cmd.Flags().StringVar(&spec.Inputs, "inputs", "", i18n.T("the workflow's inputs, as a JSON object"))
	cmd.Flags().StringVar(&spec.Project, "project", "", i18n.T("the project to work in"))
	cmd.Flags().StringVar(&spec.Overlap, "overlap", "skip", i18n.T("if the run before is unfinished: skip, allow or replace"))
	cmd.Flags().StringVar(&spec.Downtime, "downtime", "run", i18n.T("after downtime: run or skip"))
	return cmd
}

func previewScheduleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "preview", Short: i18n.T("Print when a timing would run"), Args: arguments(0, 0)}
	request := &orchestratorv1.PreviewScheduleRequest{Timing: addTimingFlags(cmd)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		resp, err := schedules(client).PreviewSchedule(cmd.Context(), request)
		if err != nil {
			return err
		}
		return printText(cmd, strings.Join(resp.GetRuns(), "\n"))
	})
	cmd.Flags().Int32Var(&request.Count, "count", 5, i18n.T("how many runs"))
	return cmd
}

func nextRun(s *orchestratorv1.Schedule) string {
	if len(s.GetNextRuns()) == 0 {
		return i18n.T("It is off.")
	}
	return i18n.T("Next run: %s", s.GetNextRuns()[0]+" "+s.GetSpec().GetTiming().GetTimeZone())
}

func switchSchedule(cmd *cobra.Command, client *api.Client, args []string) error {
	resp, err := schedules(client).UpdateSchedule(cmd.Context(), &orchestratorv1.UpdateScheduleRequest{Id: args[0], Enabled: new(cmd.Name() == "on")})
	return confirm(cmd, err, nextRun(resp.GetSchedule()))
}

func timeZone(cmd *cobra.Command, client *api.Client, args []string) error {
	if len(args) > 0 {
		_, err := schedules(client).SetTimeZone(cmd.Context(), &orchestratorv1.SetTimeZoneRequest{TimeZone: args[0]})
		return confirm(cmd, err, args[0])
	}
	resp, err := schedules(client).ListSchedules(cmd.Context(), &orchestratorv1.ListSchedulesRequest{})
	if err == nil && resp.GetTimeZone() == "" {
		err = i18n.Errorf("your time zone is not known: set it, as in `ffai schedules zone Europe/Berlin`")
	}
	return confirm(cmd, err, resp.GetTimeZone())
}

func timingWords(t *orchestratorv1.ScheduleTiming) string {
	days := cmp.Or(strings.Join(t.GetWeekdays(), ","), i18n.T("daily"))
	switch {
	case t.GetEveryHours() > 0:
		return i18n.T("every %v h", t.GetEveryHours())
	case t.GetCron() != "":
		return t.GetCron() + " " + t.GetTimeZone()
	case t.GetDayOfMonth() > 0:
		days = i18n.T("monthly on day %d", t.GetDayOfMonth())
	}
	return days + " " + t.GetAt() + " " + t.GetTimeZone()
}

func listSchedules(cmd *cobra.Command, client *api.Client, _ []string) error {
	found, err := schedules(client).ListSchedules(cmd.Context(), &orchestratorv1.ListSchedulesRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, found.GetSchedules(), i18n.T("ID\tTITLE\tWHEN\tNEXT\tLAST"), func(s *orchestratorv1.Schedule) []string {
		next := append(s.GetNextRuns(), cmp.Or(s.GetProblem(), i18n.T("It is off.")))[0]
		return []string{s.GetId(), terminal.Summary(s.GetSpec().GetTitle(), 40), timingWords(s.GetSpec().GetTiming()), next, i18n.Word(s.GetLastRun().GetState())}
	})
}

func listScheduleRuns(cmd *cobra.Command, client *api.Client, args []string) error {
	found, err := collect(cmd, func(size int32, token string) ([]*orchestratorv1.ScheduleRun, string, error) {
		page, err := schedules(client).ListScheduleRuns(cmd.Context(), &orchestratorv1.ListScheduleRunsRequest{Id: args[0], PageToken: token})
		return page.GetRuns()[:min(int(size), len(page.GetRuns()))], page.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return printList(cmd, found, i18n.T("DUE\tSTATE\tMISSED\tDETAIL"), func(r *orchestratorv1.ScheduleRun) []string {
		return []string{localTime(r.GetDueTime()), i18n.Word(r.GetState()), fmt.Sprint(r.GetMissed()), r.GetTaskId() + r.GetWorkflowRunId() + r.GetProblem()}
	})
}

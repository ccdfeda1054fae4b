package command

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

func employeesCommand() *cobra.Command {
	cmd := group("employees", i18n.T("List, start and stop digital employees"),
		&cobra.Command{Use: "start NAME", Short: i18n.T("Let an employee take tasks"), Args: arguments(1, 1), RunE: connected(startEmployee)},
		&cobra.Command{Use: "stop NAME", Short: i18n.T("Let an employee finish what it has begun, and start no more"), Args: arguments(1, 1), RunE: connected(stopEmployee)},
		cancelEmployeeTasksCommand(),
	)
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		listed, err := orchestratorv1.NewEmployeeServiceClient(client).ListEmployees(cmd.Context(), &orchestratorv1.ListEmployeesRequest{})
		return printEmployees(cmd, err, listed.GetEmployees()...)
	})
	addJSONFlag(cmd)
	return cmd
}

func startEmployee(cmd *cobra.Command, client *api.Client, args []string) error {
	resp, err := orchestratorv1.NewEmployeeServiceClient(client).StartEmployee(cmd.Context(), &orchestratorv1.StartEmployeeRequest{Name: args[0]})
	return printEmployees(cmd, err, resp.GetEmployee())
}

func stopEmployee(cmd *cobra.Command, client *api.Client, args []string) error {
	resp, err := orchestratorv1.NewEmployeeServiceClient(client).StopEmployee(cmd.Context(), &orchestratorv1.StopEmployeeRequest{Name: args[0]})
	return printEmployees(cmd, err, resp.GetEmployee())
}

func cancelEmployeeTasksCommand() *cobra.Command {
	req := new(orchestratorv1.CancelEmployeeTasksRequest)
	cmd := &cobra.Command{Use: "cancel NAME --state STATE,...", Short: i18n.T("Cancel everybody's tasks with an employee"), Args: arguments(1, 1)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		req.Name = args[0]
		resp, err := orchestratorv1.NewEmployeeServiceClient(client).CancelEmployeeTasks(cmd.Context(), req)
		return confirm(cmd, err, i18n.T("Tasks cancelled: %d", resp.GetCancelled()))
	})
	cmd.Flags().StringSliceVar(&req.States, "state", nil, i18n.T("which: any of queued, running, waiting_approval and paused"))
	_ = cmd.MarkFlagRequired("state")
	return cmd
}

func printEmployees(cmd *cobra.Command, err error, all ...*orchestratorv1.Employee) error {
	if err != nil {
		return err
	}
	return printList(cmd, all, i18n.T("NAME\tSTATUS\tLIFECYCLE\tENGINE\tIN HAND\tQUEUED\tROLE OR ERROR"), func(e *orchestratorv1.Employee) []string {
		return []string{
			e.GetEntry().GetName(), i18n.Word(e.Status), i18n.Word(e.Lifecycle), e.GetEntry().GetEngine(), fmt.Sprintf("%d/%d", e.Running+e.Waiting+e.Paused, e.GetEntry().GetConcurrency()),
			fmt.Sprint(e.Queued), terminal.Summary(cmp.Or(e.Error, e.GetEntry().GetRole()), 80),
		}
	})
}

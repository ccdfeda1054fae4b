package command

import (
	"cmp"
	"crypto/rand"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

func taskCommands() []*cobra.Command {
	list := &cobra.Command{Use: "tasks ID", Short: i18n.T("List a session's todos, sub-agents and timers"), Args: arguments(1, 1), RunE: connected(listTasks)}
	addJSONFlag(list)
	stop := &cobra.Command{Use: "stop ID TASK", Short: i18n.T("Stop a sub-agent, or cancel a timer or task"), Args: arguments(2, 2), RunE: connected(stopTask)}
	wake := &cobra.Command{Use: "wake ID CONTENT", Short: i18n.T("Wake a session with an outside event"), Args: arguments(2, 2), RunE: connected(wakeSession)}
	wake.Flags().String("name", "cli", i18n.T("what the event is from"))
	wake.Flags().String("key", "", i18n.T("the event's own id, so that a repeat does nothing"))
	wake.PreRunE = refuseEmptyFlags("name", "key")
	return []*cobra.Command{list, stop, wake}
}

func listTasks(cmd *cobra.Command, client *api.Client, args []string) error {
	listed, err := queryenginev1.NewTaskServiceClient(client).ListTasks(cmd.Context(), &queryenginev1.ListTasksRequest{SessionId: args[0]})
	if err != nil {
		return err
	}
	var rows []*queryenginev1.Task
	for _, todo := range listed.Todos {
		rows = append(rows, &queryenginev1.Task{Type: "todo", Status: todo.Status, Description: todo.Content})
	}
	return printList(cmd, append(rows, listed.Tasks...), i18n.T("ID\tTYPE\tSTATUS\tDUE\tDESCRIPTION"), func(task *queryenginev1.Task) []string {
		due := ""
		if task.DueTime != nil {
			due = localTime(task.DueTime)
		}
		return []string{task.Id, i18n.Word(task.Type), i18n.Word(task.Status), due, terminal.Summary(task.Description, 60)}
	})
}

func stopTask(cmd *cobra.Command, client *api.Client, args []string) error {
	response, err := queryenginev1.NewTaskServiceClient(client).StopTask(cmd.Context(), &queryenginev1.StopTaskRequest{SessionId: args[0], TaskId: args[1]})
	if response.GetStopped() {
		return confirm(cmd, err, i18n.T("Cancelled."))
	}
	return confirm(cmd, err, i18n.T("It had already ended."))
}

func wakeSession(cmd *cobra.Command, client *api.Client, args []string) error {
	response, err := queryenginev1.NewTaskServiceClient(client).WakeSession(cmd.Context(), &queryenginev1.WakeSessionRequest{
		SessionId: args[0], Content: args[1], Name: cmd.Flag("name").Value.String(), IdempotencyKey: cmp.Or(cmd.Flag("key").Value.String(), rand.Text()),
	})
	if response.GetRepeated() {
		return confirm(cmd, err, i18n.T("The session already had this event."))
	}
	return confirm(cmd, err, i18n.T("Delivered."))
}

package command

import (
	"cmp"
	"math"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/frontends/cli/internal/view"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

type taskClient = orchestratorv1.EmployeeTaskServiceClient

// taskReply is any answer that carries a task.
type taskReply interface{ GetTask() *orchestratorv1.Task }

func employeeTasksCommand() *cobra.Command {
	show := onTask("show", i18n.T("Show a task and its result"), func(cmd *cobra.Command, tasks taskClient, id string) error {
		resp, err := tasks.GetTask(cmd.Context(), &orchestratorv1.GetTaskRequest{Id: id})
		if err != nil {
			return err
		}
		return printTask(cmd, resp.Task)
	})
	follow := &cobra.Command{Use: "follow ID", Short: i18n.T("Print a task's output until it ends"), Args: arguments(1, 1)}
	follow.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		return followTask(cmd, client, args[0])
	})
	addJSONFlag(show)
	addJSONFlag(follow)
	cmd := group("tasks", i18n.T("List, give and steer your tasks for digital employees"),
		createTaskCommand(), show, follow, answerTaskCommand(), followUpCommand(),
		queueing(&cobra.Command{Use: "retry ID", Short: i18n.T("Try a task that did not complete again"), Args: arguments(1, 1)},
			func(cmd *cobra.Command, client *api.Client, args []string) (taskReply, error) {
				return tasksOf(client).RetryTask(cmd.Context(), &orchestratorv1.RetryTaskRequest{Id: args[0]})
			}),
		onTask("diff", i18n.T("Print what a task changed"), func(cmd *cobra.Command, tasks taskClient, id string) error {
			resp, err := tasks.GetTaskDiff(cmd.Context(), &orchestratorv1.GetTaskDiffRequest{Id: id})
			if err != nil || resp.Diff == "" {
				return err
			}
			return printText(cmd, resp.Diff)
		}),
		onTask("pause", i18n.T("Pause a running task"), func(cmd *cobra.Command, tasks taskClient, id string) error {
			_, err := tasks.PauseTask(cmd.Context(), &orchestratorv1.PauseTaskRequest{Id: id})
			return confirm(cmd, err, i18n.T("Paused."))
		}),
		onTask("resume", i18n.T("Let a paused task go on"), func(cmd *cobra.Command, tasks taskClient, id string) error {
			_, err := tasks.ResumeTask(cmd.Context(), &orchestratorv1.ResumeTaskRequest{Id: id})
			return confirm(cmd, err, i18n.T("Resumed."))
		}),
		onTask("cancel", i18n.T("End a task"), func(cmd *cobra.Command, tasks taskClient, id string) error {
			_, err := tasks.CancelTask(cmd.Context(), &orchestratorv1.CancelTaskRequest{Id: id})
			return confirm(cmd, err, i18n.T("Cancelled."))
		}),
		onTask("erase", i18n.T("Delete an ended task's words and output"), func(cmd *cobra.Command, tasks taskClient, id string) error {
			_, err := tasks.EraseTask(cmd.Context(), &orchestratorv1.EraseTaskRequest{Id: id})
			return confirm(cmd, err, i18n.T("Deleted."))
		}),
	)
	filter := new(orchestratorv1.ListTasksRequest)
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		return listEmployeeTasks(cmd, client, filter)
	})
	cmd.Flags().StringSliceVar(&filter.States, "state", nil, i18n.T("only in these states, such as queued,running"))
	cmd.Flags().StringVarP(&filter.Employee, "employee", "e", "", i18n.T("only this employee's"))
	addLimitFlag(cmd, 50)
	addJSONFlag(cmd)
	return cmd
}

func tasksOf(client *api.Client) taskClient {
	return orchestratorv1.NewEmployeeTaskServiceClient(client)
}

func onTask(name, short string, run func(*cobra.Command, taskClient, string) error) *cobra.Command {
	return &cobra.Command{Use: name + " ID", Short: short, Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		return run(cmd, tasksOf(client), args[0])
	})}
}

// queueing makes a command print the id of the task that it queues or, with --follow, its output.
func queueing(cmd *cobra.Command, queue func(*cobra.Command, *api.Client, []string) (taskReply, error)) *cobra.Command {
	follow := cmd.Flags().BoolP("follow", "f", false, i18n.T("print its output until it ends"))
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		resp, err := queue(cmd, client, args)
		if err != nil {
			return err
		}
		id := resp.GetTask().GetId()
		if !*follow {
			return say(cmd.OutOrStdout(), id)
		}
		return cmp.Or(say(cmd.ErrOrStderr(), id), followTask(cmd, client, id))
	})
	return cmd
}

// taskWords adds the flags that go with a prompt, and returns what reads them all.
func taskWords(cmd *cobra.Command, key *string) func(*api.Client, []string) (prompt string, attachmentIDs []string, err error) {
	paths := cmd.Flags().StringArray("attach", nil, i18n.T("attach a picture, a document or a text file; may be repeated"))
	cmd.Flags().StringVar(key, "key", "", i18n.T("an id of your own, so that a repeat queues nothing"))
	return func(client *api.Client, args []string) (prompt string, ids []string, err error) {
		prompt, err = messageText(cmd, args)
		ids = make([]string, len(*paths))
		for i := 0; i < len(ids) && err == nil; i++ {
			ids[i], err = upload(cmd.Context(), client, (*paths)[i])
		}
		return prompt, ids, err
	}
}

func createTaskCommand() *cobra.Command {
	req := new(orchestratorv1.CreateTaskRequest)
	cmd := &cobra.Command{
		Use: "create [TEXT] [-]", Short: i18n.T("Give an employee a task"), Args: arguments(0, math.MaxInt), PreRunE: refuseEmptyFlags("employee", "key"),
		Example: "  ffai tasks create -e analyst --follow \"Summarise last week's orders\"",
	}
	cmd.Flags().StringVarP(&req.Employee, "employee", "e", "", i18n.T("who does it (default: your own assistant)"))
	cmd.Flags().StringVar(&req.Title, "title", "", i18n.T("a few words for the task board"))
	cmd.Flags().StringVarP(&req.Project, "project", "p", "", i18n.T("the project that it belongs to"))
	cmd.Flags().StringVar(&req.Repository, "repository", "", i18n.T("the repository to work in"))
	read := taskWords(cmd, &req.IdempotencyKey)
	return queueing(cmd, func(cmd *cobra.Command, client *api.Client, args []string) (_ taskReply, err error) {
		if req.Prompt, req.AttachmentIds, err = read(client, args); err != nil {
			return nil, err
		}
		return tasksOf(client).CreateTask(cmd.Context(), req)
	})
}

func followUpCommand() *cobra.Command {
	req := new(orchestratorv1.FollowUpTaskRequest)
	cmd := &cobra.Command{Use: "follow-up ID [TEXT] [-]", Short: i18n.T("Queue a task that goes on from another"), Args: arguments(1, math.MaxInt), PreRunE: refuseEmptyFlags("key")}
	read := taskWords(cmd, &req.IdempotencyKey)
	return queueing(cmd, func(cmd *cobra.Command, client *api.Client, args []string) (_ taskReply, err error) {
		if req.Prompt, req.AttachmentIds, err = read(client, args[1:]); err != nil {
			return nil, err
		}
		req.Id = args[0]
		return tasksOf(client).FollowUpTask(cmd.Context(), req)
	})
}

func answerTaskCommand() *cobra.Command {
	req := new(orchestratorv1.AnswerTaskRequest)
	cmd := &cobra.Command{Use: "answer ID REQUEST allow|deny [ANSWER...]", Short: i18n.T("Answer a task's request for permission, or its question"), Args: arguments(3, math.MaxInt)}
	cmd.Flags().StringVar(&req.Reason, "reason", "", i18n.T("why not; the worker is told"))
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		req.Id, req.ToolUseId, req.Decision, req.Answers = args[0], args[1], args[2], args[3:]
		_, err := tasksOf(client).AnswerTask(cmd.Context(), req)
		return confirm(cmd, err, i18n.T("Delivered."))
	})
	return cmd
}

// followTask leaves the task running after Ctrl-C.
func followTask(cmd *cobra.Command, client *api.Client, id string) error {
	runner := newRunner(client)
	runner.View = view.New(cmd.OutOrStdout(), cmd.ErrOrStderr(), wantsJSON(cmd))
	if console := terminal.OpenConsole(cmd.InOrStdin(), cmd.ErrOrStderr()); console != nil {
		defer console.Close()
		runner.Ask = console.Ask
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	if got, _ := tasksOf(client).GetTask(ctx, &orchestratorv1.GetTaskRequest{Id: id}); got.GetTask().GetAwaitedPhone() != "" {
		_ = say(cmd.ErrOrStderr(), awaitedPhone(got.GetTask()))
	}
	return runner.FollowTask(ctx, id)
}

func listEmployeeTasks(cmd *cobra.Command, client *api.Client, filter *orchestratorv1.ListTasksRequest) error {
	all, err := collect(cmd, func(size int32, token string) ([]*orchestratorv1.Task, string, error) {
		filter.PageSize, filter.PageToken = size, token
		page, err := tasksOf(client).ListTasks(cmd.Context(), filter)
		return page.GetTasks(), page.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return printTasks(cmd, all...)
}

func printTasks(cmd *cobra.Command, all ...*orchestratorv1.Task) error {
	return printList(cmd, all, i18n.T("ID\tSTATE\tEMPLOYEE\tCREATED\tTITLE"), func(task *orchestratorv1.Task) []string {
		state := i18n.Word(task.State)
		if task.AwaitedPhone != "" {
			state += ": " + awaitedPhone(task)
		}
		return []string{task.Id, state, task.Employee, localTime(task.CreateTime), terminal.Summary(task.Title, 60)}
	})
}

func awaitedPhone(task *orchestratorv1.Task) string {
	return i18n.T("waiting for the phone %q to be online", task.AwaitedPhone)
}

func printTask(cmd *cobra.Command, task *orchestratorv1.Task) error {
	if err := printTasks(cmd, task); err != nil || wantsJSON(cmd) {
		return err
	}
	return printText(cmd, "\n"+strings.TrimSpace(task.Result+"\n\n"+task.Error))
}

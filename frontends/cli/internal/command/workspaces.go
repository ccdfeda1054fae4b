package command

import (
	"bufio"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/login"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

func workspacesCommand() *cobra.Command {
	var username string
	importing := &cobra.Command{Use: "import WORKSPACE URL", Short: i18n.T("Fill an empty workspace from a URL; FFAI_GIT_PASSWORD has its password"), Args: arguments(2, 2)}
	importing.Flags().StringVar(&username, "username", "", i18n.T("the user name at that URL"))
	importing.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		resp, err := pb.NewCollaborationServiceClient(client).ImportWorkspace(cmd.Context(),
			&pb.ImportWorkspaceRequest{Workspace: args[0], Url: args[1], Username: username, Password: os.Getenv("FFAI_GIT_PASSWORD")})
		return confirm(cmd, err, resp.GetWorkspace().GetCloneUrl())
	})
	tasks := listing("tasks WORKSPACE", i18n.T("List a workspace's tasks"), 1, listSharedTasks)
	tasks.Flags().String("state", "active", i18n.T("active, open, claimed, review, conflict, merged or closed"))
	addLimitFlag(tasks, 100)
	cmd := listing("workspaces", i18n.T("Share Git repositories and their tasks with people and agents"), 0, listWorkspaces, importing, tasks,
		&cobra.Command{Use: "add WORKSPACE TITLE [DESCRIPTION]", Short: i18n.T("Add a task for anyone to claim"), Args: arguments(2, 3), RunE: connected(addSharedTask)},
		&cobra.Command{Use: "credential ACTION", Short: i18n.T("Give Git your key, as its credential helper"), Args: arguments(1, 1), RunE: answerGit},
	)
	cmd.AddCommand(sharedTaskCommands()...)
	return cmd
}

func listWorkspaces(cmd *cobra.Command, client *api.Client, _ []string) error {
	found, err := pb.NewCollaborationServiceClient(client).ListWorkspaces(cmd.Context(), &pb.ListWorkspacesRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, found.GetWorkspaces(), i18n.T("NAME\tCLONE FROM\tDESCRIPTION"), func(w *pb.Workspace) []string {
		return []string{w.GetName(), w.GetCloneUrl(), terminal.Summary(w.GetDescription(), 60)}
	})
}

func listSharedTasks(cmd *cobra.Command, client *api.Client, args []string) error {
	found, err := collect(cmd, func(size int32, token string) ([]*pb.SharedTask, string, error) {
		page, err := pb.NewCollaborationServiceClient(client).ListSharedTasks(cmd.Context(),
			&pb.ListSharedTasksRequest{Workspace: args[0], State: cmd.Flag("state").Value.String(), PageSize: size, PageToken: token})
		return page.GetTasks(), page.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return printList(cmd, found, i18n.T("NUMBER\tSTATE\tCLAIMED BY\tBRANCH\tTITLE"), func(t *pb.SharedTask) []string {
		return []string{strconv.Itoa(int(t.GetNumber())), i18n.Word(t.GetState()), t.GetHolder(), t.GetBranch(), terminal.Summary(t.GetTitle(), 60)}
	})
}

func addSharedTask(cmd *cobra.Command, client *api.Client, args []string) error {
	created, err := pb.NewCollaborationServiceClient(client).CreateSharedTask(cmd.Context(),
		&pb.CreateSharedTaskRequest{Workspace: args[0], Title: args[1], Description: strings.Join(args[2:], "")})
	return confirm(cmd, err, strconv.Itoa(int(created.GetTask().GetNumber())))
}

// answerGit gives the key only for the server that it is for.
func answerGit(cmd *cobra.Command, args []string) error {
	if args[0] != "get" {
		return nil
	}
	found, err := login.Find()
	if err != nil {
		return err
	}
	server, err := url.Parse(found.URL)
	if err != nil {
		return err
	}
	asked := map[string]string{}
	for lines := bufio.NewScanner(cmd.InOrStdin()); lines.Scan() && lines.Text() != ""; {
		name, value, _ := strings.Cut(lines.Text(), "=")
		asked[name] = value
	}
	if asked["protocol"] == server.Scheme && strings.EqualFold(asked["host"], server.Host) {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "username=ffai\npassword=%s\n", found.Token)
	}
	return err
}

package command

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

// sharedTask is the one that a command's first two arguments name, as it was just now.
type sharedTask struct {
	*pb.SharedTask
	server    pb.CollaborationServiceClient
	workspace string
	// more has the other arguments, with an empty one for each that is left out.
	more []string
}

func onSharedTask(use, short string, run func(*cobra.Command, sharedTask) error) *cobra.Command {
	most := strings.Count(use, " ")
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments(most-strings.Count(use, "["), most)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		number, err := strconv.ParseInt(args[1], 10, 32)
		if err != nil {
			return usageError(cmd, i18n.Errorf("%q is not a task's number", args[1]))
		}
		server := pb.NewCollaborationServiceClient(client)
		found, err := server.GetSharedTask(cmd.Context(), &pb.GetSharedTaskRequest{Workspace: args[0], Number: int32(number)})
		if err != nil {
			return err
		}
		return run(cmd, sharedTask{found.GetTask(), server, args[0], append(args[2:], "")})
	})
	return cmd
}

type changedTask interface{ GetTask() *pb.SharedTask }

// changeSharedTask prints how the change left the task. A conflict fails the command.
func changeSharedTask(use, short string, change func(context.Context, sharedTask) (changedTask, error)) *cobra.Command {
	return onSharedTask(use, short, func(cmd *cobra.Command, t sharedTask) error {
		resp, err := change(cmd.Context(), t)
		if err != nil {
			return err
		} else if cmd.Name() == "approve" && resp.GetTask().GetState() == "conflict" {
			return i18n.Errorf("it was not merged, since these files conflict: %s", strings.Join(resp.GetTask().GetConflicts(), ", "))
		}
		return say(cmd.OutOrStdout(), standing(resp.GetTask()))
	})
}

func standing(t *pb.SharedTask) string {
	if t.GetLeaseExpireTime() != nil {
		return i18n.T("#%d is claimed until %s, on the branch %s", t.GetNumber(), localTime(t.GetLeaseExpireTime()), t.GetBranch())
	}
	return fmt.Sprintf("#%d: %s", t.GetNumber(), i18n.Word(t.GetState()))
}

func sharedTaskCommands() []*cobra.Command {
	show := onSharedTask("show WORKSPACE NUMBER", i18n.T("Print a task and its history"), showSharedTask)
	addJSONFlag(show)
	review := func(decision string) func(context.Context, sharedTask) (changedTask, error) {
		return func(ctx context.Context, t sharedTask) (changedTask, error) {
			return t.server.ReviewSharedTask(ctx, &pb.ReviewSharedTaskRequest{Workspace: t.workspace, Number: t.Number, Decision: decision, Commit: t.more[0], Comment: t.more[1]})
		}
	}
	return []*cobra.Command{
		show, onSharedTask("diff WORKSPACE NUMBER", i18n.T("Print a task's commit, and what it changes"), diffSharedTask),
		changeSharedTask("claim WORKSPACE NUMBER", i18n.T("Take the lease on a task, and get a branch"), func(ctx context.Context, t sharedTask) (changedTask, error) {
			return t.server.ClaimSharedTask(ctx, &pb.ClaimSharedTaskRequest{Workspace: t.workspace, Number: t.Number})
		}),
		changeSharedTask("renew WORKSPACE NUMBER [PROGRESS]", i18n.T("Extend your lease"), func(ctx context.Context, t sharedTask) (changedTask, error) {
			return t.server.RenewSharedTask(ctx, &pb.RenewSharedTaskRequest{Workspace: t.workspace, Number: t.Number, Claim: max(t.Claim, 1), Progress: t.more[0]})
		}),
		changeSharedTask("release WORKSPACE NUMBER [REASON]", i18n.T("Give up your lease"), func(ctx context.Context, t sharedTask) (changedTask, error) {
			return t.server.ReleaseSharedTask(ctx, &pb.ReleaseSharedTaskRequest{Workspace: t.workspace, Number: t.Number, Claim: max(t.Claim, 1), Reason: t.more[0]})
		}),
		changeSharedTask("submit WORKSPACE NUMBER [SUMMARY]", i18n.T("Hand in what you have pushed, for review"), func(ctx context.Context, t sharedTask) (changedTask, error) {
			return t.server.SubmitSharedTask(ctx, &pb.SubmitSharedTaskRequest{Workspace: t.workspace, Number: t.Number, Claim: t.Claim, Commit: t.Commit, Summary: t.more[0]})
		}),
		changeSharedTask("approve WORKSPACE NUMBER COMMIT [COMMENT]", i18n.T("Merge the commit that you have read"), review("approve")),
		changeSharedTask("request-changes WORKSPACE NUMBER COMMIT COMMENT", i18n.T("Send a task back, for anyone to claim"), review("request_changes")),
		changeSharedTask("close WORKSPACE NUMBER", i18n.T("Drop a task and its branch"), func(ctx context.Context, t sharedTask) (changedTask, error) {
			return t.server.CloseSharedTask(ctx, &pb.CloseSharedTaskRequest{Workspace: t.workspace, Number: t.Number})
		}),
	}
}

func showSharedTask(cmd *cobra.Command, t sharedTask) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), t.SharedTask)
	}
	if err := printText(cmd, strings.TrimSpace(t.GetTitle()+"\n"+standing(t.SharedTask)+"\n\n"+t.GetDescription())+"\n\n"); err != nil {
		return err
	}
	var rows [][]string
	for _, event := range t.GetHistory() {
		rows = append(rows, []string{localTime(event.GetTime()), i18n.Word(event.GetKind()), event.GetPerson(), event.GetText()})
	}
	return printTable(cmd.OutOrStdout(), rows)
}

func diffSharedTask(cmd *cobra.Command, t sharedTask) error {
	diff, err := t.server.DiffSharedTask(cmd.Context(), &pb.DiffSharedTaskRequest{Workspace: t.workspace, Number: t.Number})
	if err != nil {
		return err
	} else if diff.GetCommit() == "" {
		return i18n.Errorf("nobody has claimed it yet")
	}
	if err = printText(cmd, "commit "+diff.GetCommit()+"\n"+diff.GetPatch()); err == nil && diff.GetTruncated() {
		err = i18n.Errorf("the change is too long to print whole: read the rest with Git")
	}
	return err
}

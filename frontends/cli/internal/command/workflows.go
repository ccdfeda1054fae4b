package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

const (
	largestRunPage = 100
	runPoll        = 500 * time.Millisecond
)

func workflows(client *api.Client) orchestratorv1.WorkflowServiceClient {
	return orchestratorv1.NewWorkflowServiceClient(client)
}

func workflowsCommand() *cobra.Command {
	show := &cobra.Command{Use: "show RUN", Short: i18n.T("Print a run and its nodes"), Args: arguments(1, 1), RunE: connected(showWorkflowRun)}
	questions := &cobra.Command{Use: "questions", Short: i18n.T("List the nodes that wait for your answer"), Args: arguments(0, 0), RunE: connected(listWorkflowQuestions)}
	runs := &cobra.Command{Use: "runs [NAME]", Short: i18n.T("List your runs"), Args: arguments(0, 1), RunE: connected(listWorkflowRuns)}
	addLimitFlag(runs, 20)
	for _, cmd := range []*cobra.Command{show, questions, runs} {
		addJSONFlag(cmd)
	}
	return listing("workflows", i18n.T("Run workflows and expert teams"), 0, listWorkflows, startWorkflowCommand(), runs, show, questions, rerunWorkflowCommand(),
		&cobra.Command{Use: "allow RUN NODE [COMMENT]", Short: i18n.T("Approve a node that waits for you"), Args: arguments(2, 3), RunE: connected(answerWorkflowNode)},
		&cobra.Command{Use: "deny RUN NODE [COMMENT]", Short: i18n.T("Refuse a node that waits for you"), Args: arguments(2, 3), RunE: connected(answerWorkflowNode)},
		&cobra.Command{Use: "cancel RUN", Short: i18n.T("Stop a run"), Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			resp, err := workflows(client).CancelWorkflowRun(cmd.Context(), &orchestratorv1.CancelWorkflowRunRequest{Id: args[0]})
			return confirm(cmd, err, i18n.Word(resp.GetRun().GetState()))
		})},
		&cobra.Command{Use: "delete RUN", Short: i18n.T("Erase a run that has ended"), Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			_, err := workflows(client).DeleteWorkflowRun(cmd.Context(), &orchestratorv1.DeleteWorkflowRunRequest{Id: args[0]})
			return confirm(cmd, err, i18n.T("%s is deleted.", args[0]))
		})},
	)
}

func listWorkflows(cmd *cobra.Command, client *api.Client, _ []string) error {
	found, err := workflows(client).ListWorkflows(cmd.Context(), &orchestratorv1.ListWorkflowsRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, found.GetWorkflows(), i18n.T("NAME\tKIND\tVERSION\tINPUTS\tDESCRIPTION"), func(w *orchestratorv1.WorkflowSummary) []string {
		kind, inputs := "workflow", []string{}
		if w.GetTeam() {
			kind = "team"
		}
		for _, input := range w.GetInputs() {
			shown := input.GetName() + "=" + strings.ToUpper(cmp.Or(input.GetType(), "string"))
			if input.Default != nil {
				shown = "[" + shown + "]"
			}
			inputs = append(inputs, shown)
		}
		return []string{w.GetName(), kind, fmt.Sprint(w.GetVersion()), strings.Join(inputs, " "), terminal.Summary(w.GetDescription(), 60)}
	})
}

func startWorkflowCommand() *cobra.Command {
	request := orchestratorv1.StartWorkflowRequest{IdempotencyKey: uuid.NewString()}
	cmd := &cobra.Command{
		Use: "run NAME [INPUT=VALUE]...", Short: i18n.T("Start a run, and print its id"), Args: arguments(1, 101),
		Example: "  ffai workflows run restock item=bolt least=10 --wait",
	}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		for _, argument := range args[1:] {
			name, value, ok := strings.Cut(argument, "=")
			if !ok {
				return usageError(cmd, i18n.Errorf("%q is not INPUT=VALUE", argument))
			}
			request.Inputs = append(request.Inputs, &orchestratorv1.WorkflowArgument{Name: name, Value: value})
		}
		request.Name = args[0]
		resp, err := workflows(client).StartWorkflow(cmd.Context(), &request)
		if err != nil {
			return err
		}
		return followWorkflowRun(cmd, client, resp.GetRun())
	})
	cmd.Flags().StringVar(&request.PermissionMode, "mode", "", i18n.T("the permission mode of its tool nodes"))
	addWaitForRunFlag(cmd)
	return cmd
}

func rerunWorkflowCommand() *cobra.Command {
	var request orchestratorv1.RerunWorkflowRequest
	cmd := &cobra.Command{Use: "rerun RUN", Short: i18n.T("Take up a run from its failed and cancelled nodes"), Args: arguments(1, 1)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		request.Id = args[0]
		resp, err := workflows(client).RerunWorkflow(cmd.Context(), &request)
		if err != nil {
			return err
		}
		return followWorkflowRun(cmd, client, resp.GetRun())
	})
	cmd.Flags().StringSliceVar(&request.Repeat, "repeat", nil, i18n.T("nodes with an unknown outcome to run again"))
	cmd.Flags().StringSliceVar(&request.Accept, "accept", nil, i18n.T("nodes with an unknown outcome that did take effect"))
	addWaitForRunFlag(cmd)
	return cmd
}

func addWaitForRunFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("wait", false, i18n.T("wait for the end, and print the result"))
}

// followWorkflowRun prints the run's id or, with --wait, each node's progress and then the result.
func followWorkflowRun(cmd *cobra.Command, client *api.Client, run *orchestratorv1.WorkflowRun) error {
	if wait, _ := cmd.Flags().GetBool("wait"); !wait {
		return say(cmd.OutOrStdout(), run.GetId())
	}
	request, states := &orchestratorv1.GetWorkflowRunRequest{Id: run.GetId()}, map[string]string{}
	for err := say(cmd.ErrOrStderr(), run.GetId()); err == nil; err = cmd.Context().Err() {
		resp, err := workflows(client).GetWorkflowRun(cmd.Context(), request)
		if err != nil {
			return err
		}
		for _, node := range resp.GetNodes() {
			if node.GetState() != cmp.Or(states[node.GetId()], "pending") {
				states[node.GetId()] = node.GetState()
				_ = say(cmd.ErrOrStderr(), strings.TrimSpace(node.GetId()+": "+node.GetState()+" "+node.GetApprover()))
			}
		}
		switch run = resp.GetRun(); {
		case run.GetState() == "completed":
			return printText(cmd, run.GetResult())
		case run.GetEndTime() != nil:
			return i18n.Errorf("the run did not complete: %s", run.GetResult())
		}
		request.KnownRevision = run.GetRevision()
		time.Sleep(runPoll)
	}
	return cmd.Context().Err()
}

func listWorkflowRuns(cmd *cobra.Command, client *api.Client, _ []string) error {
	found, err := collect(cmd, func(size int32, token string) ([]*orchestratorv1.WorkflowRun, string, error) {
		page, err := workflows(client).ListWorkflowRuns(cmd.Context(),
			&orchestratorv1.ListWorkflowRunsRequest{Workflow: cmd.Flags().Arg(0), PageSize: min(size, largestRunPage), PageToken: token})
		return page.GetRuns(), page.GetNextPageToken(), err
	})
	if err != nil {
		return err
	}
	return printList(cmd, found, i18n.T("RUN\tSTARTED\tWORKFLOW\tVERSION\tSTATE\tRESULT"), func(run *orchestratorv1.WorkflowRun) []string {
		return []string{run.GetId(), localTime(run.GetCreateTime()), run.GetWorkflow(), fmt.Sprint(run.GetVersion()), i18n.Word(run.GetState()), terminal.Summary(run.GetResult(), 50)}
	})
}

func showWorkflowRun(cmd *cobra.Command, client *api.Client, args []string) error {
	resp, err := workflows(client).GetWorkflowRun(cmd.Context(), &orchestratorv1.GetWorkflowRunRequest{Id: args[0]})
	if err != nil {
		return err
	} else if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), resp)
	}
	err = printList(cmd, resp.GetNodes(), i18n.T("NODE\tSTATE\tATTEMPTS\tOUTPUT"), func(node *orchestratorv1.WorkflowNodeRun) []string {
		return []string{node.GetId(), i18n.Word(node.GetState()), fmt.Sprint(node.GetAttempt()), terminal.Summary(cmp.Or(node.GetError(), node.GetOutput()), 70)}
	})
	if err != nil {
		return err
	}
	run := resp.GetRun()
	return printText(cmd, "\n"+i18n.T("%s, version %d: %s", run.GetWorkflow(), run.GetVersion(), i18n.Word(run.GetState()))+"\n"+run.GetResult())
}

func listWorkflowQuestions(cmd *cobra.Command, client *api.Client, _ []string) error {
	found, err := workflows(client).ListWorkflowQuestions(cmd.Context(), &orchestratorv1.ListWorkflowQuestionsRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, found.GetQuestions(), i18n.T("RUN\tNODE\tWORKFLOW\tSTARTED BY\tQUESTION"), func(q *orchestratorv1.WorkflowQuestion) []string {
		return []string{q.GetRunId(), q.GetNode(), q.GetWorkflow(), q.GetStarter(), strings.TrimSpace(q.GetTool() + " " + q.GetText())}
	})
}

func answerWorkflowNode(cmd *cobra.Command, client *api.Client, args []string) error {
	found, err := workflows(client).ListWorkflowQuestions(cmd.Context(), &orchestratorv1.ListWorkflowQuestionsRequest{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(found.GetQuestions(), func(q *orchestratorv1.WorkflowQuestion) bool {
		return q.GetRunId() == args[0] && q.GetNode() == args[1]
	})
	if i < 0 {
		return i18n.Errorf("that node does not wait for you; `ffai workflows questions` lists those that do")
	}
	_, err = workflows(client).AnswerWorkflowNode(cmd.Context(), &orchestratorv1.AnswerWorkflowNodeRequest{
		RunId: args[0], Node: args[1], Attempt: found.GetQuestions()[i].GetAttempt(), Decision: cmd.Name(), Comment: cmd.Flags().Arg(2),
	})
	return confirm(cmd, err, i18n.T("The run has your answer."))
}

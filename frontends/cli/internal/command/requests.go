package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/libs/beat"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

const planPoll = 250 * time.Millisecond

func requestsCommand() *cobra.Command {
	erase := &cobra.Command{Use: "erase CONVERSATION", Short: i18n.T("Delete a conversation's requests, plans and proposals"), Args: arguments(1, 1)}
	erase.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		_, err := pb.NewPlanningServiceClient(client).EraseRequestConversation(cmd.Context(), &pb.EraseRequestConversationRequest{Id: args[0]})
		return confirm(cmd, err, i18n.T("Deleted."))
	})
	decide := func(decision string) requestCall {
		return func(ctx context.Context, planning pb.PlanningServiceClient, id string) (requestCarrier, error) {
			return planning.DecidePlan(ctx, &pb.DecidePlanRequest{Id: id, Decision: decision})
		}
	}
	return group("requests", i18n.T("Ask the digital employees for work, and approve their plans"),
		sendRequestCommand(), listRequestsCommand(),
		onRequest("show", i18n.T("Print a request's plan, and how it was made"), func(ctx context.Context, planning pb.PlanningServiceClient, id string) (requestCarrier, error) {
			return planning.GetRequest(ctx, &pb.GetRequestRequest{Id: id})
		}),
		onRequest("approve", i18n.T("Start a plan that waits"), decide("approve")),
		onRequest("reject", i18n.T("Drop a plan that waits"), decide("reject")),
		onRequest("cancel", i18n.T("Withdraw a request, or cancel its task"), func(ctx context.Context, planning pb.PlanningServiceClient, id string) (requestCarrier, error) {
			return planning.CancelRequest(ctx, &pb.CancelRequestRequest{Id: id})
		}),
		erase, scheduleProposalsCommand(),
	)
}

type requestCarrier interface{ GetRequest() *pb.WorkRequest }

type requestCall func(ctx context.Context, planning pb.PlanningServiceClient, id string) (requestCarrier, error)

func onRequest(verb, short string, call requestCall) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " ID", Short: short, Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		resp, err := call(cmd.Context(), pb.NewPlanningServiceClient(client), args[0])
		if err != nil {
			return err
		}
		return printRequest(cmd, resp.GetRequest())
	})}
	addJSONFlag(cmd)
	return cmd
}

func sendRequestCommand() *cobra.Command {
	req := &pb.SendRequestRequest{Source: &pb.RequestSource{Channel: "cli"}}
	var paths []string
	var noWait bool
	cmd := &cobra.Command{
		Use: "send [TEXT] [-]", Short: i18n.T("Send a request, and print its plan"), Args: arguments(0, math.MaxInt),
		Example: "  ffai requests send \"fix the rounding in invoices\" --repository billing",
		PreRunE: refuseEmptyFlags("conversation", "employee", "project", "repository", "key"),
	}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) (err error) {
		if req.Text, err = messageText(cmd, args); err != nil {
			return err
		}
		for _, path := range paths {
			id, err := upload(cmd.Context(), client, path)
			if req.AttachmentIds = append(req.AttachmentIds, id); err != nil {
				return err
			}
		}
		r, err := sendRequest(cmd.Context(), client, req, !noWait)
		if err != nil {
			return err
		}
		return printRequest(cmd, r)
	})
	flags := cmd.Flags()
	flags.StringVarP(&req.ConversationId, "conversation", "c", "", i18n.T("go on with this conversation"))
	flags.StringVarP(&req.Employee, "employee", "e", "", i18n.T("bind a new conversation to this employee, with no planning"))
	flags.StringVarP(&req.Project, "project", "p", "", i18n.T("the project of a new conversation"))
	flags.StringVar(&req.Repository, "repository", "", i18n.T("the repository to work on"))
	flags.StringVar(&req.TimeZone, "time-zone", "", i18n.T("the time zone of a proposed schedule (default: yours)"))
	flags.StringVar(&req.IdempotencyKey, "key", "", i18n.T("an idempotency key: the same request under it runs once"))
	flags.StringArrayVar(&paths, "attach", nil, i18n.T("attach a picture, a document or a text file; may be repeated"))
	flags.BoolVar(&noWait, "no-wait", false, i18n.T("return once the request is stored"))
	addJSONFlag(cmd)
	return cmd
}

func sendRequest(ctx context.Context, client *api.Client, req *pb.SendRequestRequest, wait bool) (r *pb.WorkRequest, err error) {
	planning, runner := pb.NewPlanningServiceClient(client), newRunner(client)
	req.IdempotencyKey = cmp.Or(req.GetIdempotencyKey(), uuid.NewString())
	err = runner.Repeat(ctx, false, func(ctx context.Context) error {
		resp, err := planning.SendRequest(ctx, req)
		r = resp.GetRequest()
		return err
	})
	for id := r.GetId(); err == nil && wait && (r.GetState() == "received" || r.GetState() == "planning"); {
		err = cmp.Or(beat.Sleep(ctx, planPoll), runner.Repeat(ctx, true, func(ctx context.Context) error {
			resp, err := planning.GetRequest(ctx, &pb.GetRequestRequest{Id: id})
			r = resp.GetRequest()
			return err
		}))
	}
	return r, err
}

// printRequest fails for a request that has.
func printRequest(cmd *cobra.Command, r *pb.WorkRequest) (err error) {
	if wantsJSON(cmd) {
		err = printJSON(cmd.OutOrStdout(), r)
	} else {
		err = printPlan(cmd, r)
	}
	if err == nil && r.GetError() != "" {
		return errors.New(r.GetError())
	}
	return err
}

func printPlan(cmd *cobra.Command, r *pb.WorkRequest) error {
	var rows [][]string
	add := func(label string, parts ...string) {
		if value := strings.Join(strings.Fields(strings.Join(parts, " ")), " "); value != "" {
			rows = append(rows, []string{label, value})
		}
	}
	plan := r.GetPlan()
	add(i18n.T("Request"), r.GetId())
	add(i18n.T("Conversation"), r.GetConversationId())
	add(i18n.T("State"), i18n.Word(r.GetState()))
	for _, a := range r.GetAttempts() {
		add(i18n.T("Attempt"), a.GetRole(), a.GetComponent()+":", i18n.Word(a.GetOutcome()), terminal.Summary(a.GetDetail(), 200))
	}
	add(i18n.T("Plan"), plan.GetTitle())
	if plan != nil {
		add(i18n.T("Employee"), cmp.Or(plan.GetEmployee(), i18n.T("your assistant")), fmt.Sprintf("(%s, %s)", plan.GetEngine(), plan.GetPreset()))
	}
	add(i18n.T("Repository"), plan.GetRepository())
	add(i18n.T("Reason"), plan.GetReason())
	add(i18n.T("Risks"), strings.Join(plan.GetRisks(), ", "))
	add(i18n.T("Held for"), strings.Join(r.GetHolds(), ", "))
	add(i18n.T("Task"), r.GetTaskId(), r.GetTaskState())
	for _, p := range r.GetScheduleProposals() {
		add(i18n.T("Proposed schedule"), proposalName(p), p.GetState()+":", p.GetSchedule().GetTitle())
	}
	add(i18n.T("Proposed memories"), r.GetMemoryProposalIds()...)
	if err := printTable(cmd.OutOrStdout(), rows); err != nil {
		return err
	} else if r.GetTaskId() != "" {
		return printText(cmd, "\n"+i18n.T("To see its output: ffai tasks follow %s", r.GetTaskId()))
	} else if r.GetState() != "waiting" {
		return nil
	}
	return printText(cmd, "\n"+plan.GetPrompt()+"\n\n"+i18n.T("To start it: ffai requests approve %s", r.GetId()))
}

func listRequestsCommand() *cobra.Command {
	var waiting bool
	cmd := &cobra.Command{Use: "list", Short: i18n.T("List your requests"), Args: arguments(0, 0)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		all, err := collect(cmd, func(size int32, token string) ([]*pb.WorkRequest, string, error) {
			resp, err := pb.NewPlanningServiceClient(client).ListRequests(cmd.Context(), &pb.ListRequestsRequest{Waiting: waiting, PageToken: token})
			if page := resp.GetRequests(); len(page) > int(size) {
				return page[:size], page[size-1].GetId(), err
			}
			return resp.GetRequests(), resp.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return printList(cmd, all, i18n.T("ID\tSENT\tSTATE\tEMPLOYEE\tREQUEST"), func(r *pb.WorkRequest) []string {
			return []string{r.GetId(), localTime(r.GetCreateTime()), i18n.Word(cmp.Or(r.GetTaskState(), r.GetState())), r.GetPlan().GetEmployee(), terminal.Summary(r.GetText(), 50)}
		})
	})
	cmd.Flags().BoolVar(&waiting, "waiting", false, i18n.T("only those whose plans wait for you"))
	addLimitFlag(cmd, 50)
	addJSONFlag(cmd)
	return cmd
}

func proposalName(p *pb.ScheduleProposal) string {
	return fmt.Sprintf("%s/%d", p.GetRequestId(), p.GetIndex())
}

func scheduleProposalsCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: i18n.T("List the proposed schedules that wait for you"), Args: arguments(0, 0)}
	list.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		resp, err := pb.NewPlanningServiceClient(client).ListScheduleProposals(cmd.Context(), &pb.ListScheduleProposalsRequest{})
		if err != nil {
			return err
		}
		return printList(cmd, resp.GetProposals(), i18n.T("PROPOSAL\tEMPLOYEE\tFIRST RUNS\tPROMPT"), func(p *pb.ScheduleProposal) []string {
			return []string{proposalName(p), p.GetEmployee(), strings.Join(p.GetNextRuns(), " "), p.GetSchedule().GetPrompt()}
		})
	})
	addJSONFlag(list)
	return group("proposals", i18n.T("Review the schedules that leaders propose"), list,
		decideScheduleCommand("accept", i18n.T("Make the proposed schedule")), decideScheduleCommand("reject", i18n.T("Drop a proposal")))
}

func decideScheduleCommand(decision, short string) *cobra.Command {
	return &cobra.Command{Use: decision + " PROPOSAL", Short: short, Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		id, place, _ := strings.Cut(args[0], "/")
		index, err := strconv.ParseInt(place, 10, 32)
		if err != nil {
			return usageError(cmd, i18n.Errorf("a proposal is named REQUEST/NUMBER"))
		}
		resp, err := pb.NewPlanningServiceClient(client).DecideScheduleProposal(cmd.Context(), &pb.DecideScheduleProposalRequest{RequestId: id, Index: int32(index), Decision: decision})
		if made := resp.GetProposal().GetScheduleId(); made != "" {
			return say(cmd.OutOrStdout(), i18n.T("Scheduled as %s.", made))
		}
		return confirm(cmd, err, i18n.T("Rejected."))
	})}
}

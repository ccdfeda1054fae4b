package command

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

func approvals(client *api.Client) pb.ApprovalServiceClient {
	return pb.NewApprovalServiceClient(client)
}

func approvalsCommand() *cobra.Command {
	cmd := listApprovalsCommand("approvals", "inbox", i18n.T("Send requests to colleagues for approval, and decide theirs"))
	cmd.Args, cmd.SuggestionsMinimumDistance = noSubcommand, 2
	show := &cobra.Command{Use: "show ID", Short: i18n.T("Print a request and its timeline"), Args: arguments(1, 1), RunE: connected(showApproval)}
	forms := &cobra.Command{Use: "forms", Short: i18n.T("List the forms for requests"), Args: arguments(0, 0), RunE: connected(listApprovalForms)}
	addJSONFlag(show)
	addJSONFlag(forms)
	cmd.AddCommand(
		listApprovalsCommand("inbox", "inbox", i18n.T("List the requests that wait for you")),
		listApprovalsCommand("sent", "sent", i18n.T("List the requests that you sent")),
		listApprovalsCommand("involved", "involved", i18n.T("List others' requests that you have a part in")),
		&cobra.Command{Use: "file ID NUMBER", Short: i18n.T("Write one of a request's files to standard output"), Args: arguments(2, 2), RunE: connected(printApprovalFile)},
		show, forms, sendApprovalCommand(), awayCommand(),
	)
	cmd.AddCommand(approvalMoveCommands()...)
	return cmd
}

// approvalWord translates a state or an event.
func approvalWord(word string) string {
	return cmp.Or(map[string]string{
		"approved": i18n.T("approved"), "rejected": i18n.T("rejected"), "withdrawn": i18n.T("withdrawn"), "waiting": i18n.T("waiting"),
		"vacant": i18n.T("needs a new approver"), "submitted": i18n.T("submitted"), "delegated": i18n.T("delegated"), "commented": i18n.T("commented"),
		"reminded": i18n.T("reminded"), "vacated": i18n.T("the approver left"), "restored": i18n.T("the approver returned"),
	}[word], word)
}

func approvalStanding(a *pb.Approval) string {
	switch {
	case a.GetVacant():
		return approvalWord("vacant")
	case a.GetState() != "pending":
		return approvalWord(a.GetState())
	case a.GetReminders() > 0:
		return i18n.T("waits for %s (reminders: %d)", a.GetWaitingFor(), a.GetReminders())
	}
	return i18n.T("waits for %s", a.GetWaitingFor())
}

func listApprovalsCommand(name, box, short string) *cobra.Command {
	request := &pb.ListApprovalsRequest{Box: box}
	cmd := &cobra.Command{Use: name, Short: short, Args: arguments(0, 0)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		found, err := collect(cmd, func(size int32, token string) ([]*pb.Approval, string, error) {
			request.PageSize, request.PageToken = size, token
			page, err := approvals(client).ListApprovals(cmd.Context(), request)
			return page.GetApprovals(), page.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return printList(cmd, found, i18n.T("ID\tSENT\tFROM\tSTATE\tTITLE"), func(a *pb.Approval) []string {
			return []string{a.GetId(), localTime(a.GetCreateTime()), a.GetRequester(), approvalStanding(a), terminal.Summary(a.GetTitle(), 60)}
		})
	})
	if box != "inbox" {
		cmd.Flags().StringVar(&request.State, "state", "", i18n.T("only those that are pending, approved, rejected or withdrawn"))
	}
	addLimitFlag(cmd, 50)
	addJSONFlag(cmd)
	return cmd
}

func listApprovalForms(cmd *cobra.Command, client *api.Client, _ []string) error {
	resp, err := approvals(client).ListApprovalForms(cmd.Context(), &pb.ListApprovalFormsRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, resp.GetForms(), i18n.T("NAME\tAPPROVERS\tFIELDS (* IS REQUIRED)"), func(form *pb.ApprovalForm) []string {
		var fields []string
		for _, field := range form.GetFields() {
			name := field.GetName()
			if field.GetRequired() {
				name += "*"
			}
			fields = append(fields, name+" ("+cmp.Or(strings.Join(field.GetOptions(), "|"), field.GetUnit(), i18n.Word(field.GetType()))+")")
		}
		return []string{form.GetName(), strings.Join(form.GetApprovers(), ", "), strings.Join(fields, ", ")}
	})
}

func showApproval(cmd *cobra.Command, client *api.Client, args []string) error {
	resp, err := approvals(client).GetApproval(cmd.Context(), &pb.GetApprovalRequest{Id: args[0]})
	if err != nil {
		return err
	} else if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), resp)
	}
	a, detail := resp.GetApproval(), resp.GetDetail()
	lines := []string{a.GetTitle(), a.GetRequester() + " · " + approvalStanding(a), ""}
	// People's own lines are marked, so that none can pass for a field or an event.
	quote := func(text string) {
		for each := range strings.Lines(text) {
			lines = append(lines, "  | "+strings.TrimSuffix(each, "\n"))
		}
	}
	quote(detail.GetDescription())
	for _, field := range detail.GetFields() {
		first, rest, _ := strings.Cut(field.GetValue(), "\n")
		lines = append(lines, strings.TrimSpace(field.GetName()+": "+first+" "+field.GetUnit()))
		quote(rest)
	}
	for _, file := range detail.GetAttachments() {
		lines = append(lines, i18n.T("File %d: %s", file.GetNumber(), file.GetName()))
	}
	lines = append(append(lines, detail.GetLinks()...), "")
	for i, step := range detail.GetSteps() {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, spaced(step.GetApprover(), approvalWord(step.GetState()))))
	}
	lines = append(lines, "")
	for _, event := range detail.GetTimeline() {
		if event.GetPerson() != "" {
			event.Person = "(" + event.GetPerson() + ")"
		}
		lines = append(lines, spaced(localTime(event.GetTime()), event.GetActor(), approvalWord(event.GetKind()), event.GetPerson()))
		quote(event.GetComment())
	}
	return printText(cmd, strings.Join(lines, "\n"))
}

func spaced(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func printApprovalFile(cmd *cobra.Command, client *api.Client, args []string) error {
	if terminal.Is(cmd.OutOrStdout()) {
		return usageError(cmd, i18n.Errorf("a file could garble the terminal: send it somewhere with >"))
	}
	return client.Download(cmd.Context(), "/api/approvals/"+url.PathEscape(args[0])+"/files/"+url.PathEscape(args[1]), cmd.OutOrStdout())
}

package command

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

func reviewCommands() []*cobra.Command {
	review := &cobra.Command{Use: "review [ID]", Short: i18n.T("List the proposals that wait for you, or print one in full"), Args: arguments(0, 1)}
	review.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		if len(args) > 0 {
			return showMemoryProposal(cmd, client, args[0])
		}
		resp, err := memories(client).ListMemoryProposals(cmd.Context(), &workspacev1.ListMemoryProposalsRequest{})
		if err != nil {
			return err
		}
		return printList(cmd, resp.GetProposals(), i18n.T("ID\tFROM\tSTATE\tSCOPE\tCHANGE\tDESCRIPTION"), func(p *workspacev1.MemoryProposal) []string {
			return []string{p.GetId(), p.GetUser(), i18n.Word(p.GetState()), placeOf(p.GetEntry()), proposedChange(p), terminal.Summary(p.GetEntry().GetDescription(), 50)}
		})
	})
	addJSONFlag(review)
	return []*cobra.Command{
		review,
		decideMemoryCommand("accept", i18n.T("Make a proposal's change to memory"), i18n.T("Accepted.")),
		decideMemoryCommand("reject", i18n.T("Drop a proposal"), i18n.T("Rejected.")),
		decideMemoryCommand("forward", i18n.T("Show your proposal to those who may accept it"), i18n.T("Sent for review.")),
	}
}

func proposedChange(p *workspacev1.MemoryProposal) string {
	switch name := p.GetEntry().GetName(); {
	case p.GetForget():
		return i18n.T("forget %s", name)
	case p.GetCurrent() != nil:
		return i18n.T("replace %s", name)
	default:
		return i18n.T("remember %s", name)
	}
}

func showMemoryProposal(cmd *cobra.Command, client *api.Client, id string) error {
	resp, err := memories(client).GetMemoryProposal(cmd.Context(), &workspacev1.GetMemoryProposalRequest{Id: id})
	if err != nil {
		return err
	}
	p := resp.GetProposal()
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), p)
	}
	parts := []string{proposedChange(p) + " (" + placeOf(p.GetEntry()) + ", " + i18n.Word(p.GetState()) + ")"}
	if proposed := entryText(p.GetEntry()); proposed != "" {
		parts = append(parts, proposed)
	}
	if current := p.GetCurrent(); current != nil {
		parts = append(parts, i18n.T("It now says:"), entryText(current.GetEntry()))
	}
	return printText(cmd, strings.Join(parts, "\n\n"))
}

func decideMemoryCommand(action, short, done string) *cobra.Command {
	return &cobra.Command{Use: action + " ID", Short: short, Args: arguments(1, 1), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		_, err := memories(client).DecideMemoryProposal(cmd.Context(), &workspacev1.DecideMemoryProposalRequest{Id: args[0], Action: action})
		return confirm(cmd, err, done)
	})}
}

package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
)

func budgetCommand() *cobra.Command {
	requests := &cobra.Command{Use: "requests", Short: i18n.T("List this month's requests for more"), Args: arguments(0, 0), RunE: connected(listBudgetRequests)}
	addJSONFlag(requests)
	return group("budget", i18n.T("Show budgets, and ask for more"), listBudgetsCommand(), requestBudgetCommand(), requests,
		decideBudgetCommand("approve", i18n.T("Grant a request for more"), i18n.T("The budget is raised for this month.")),
		decideBudgetCommand("deny", i18n.T("Turn down a request for more"), i18n.T("The request is turned down.")))
}

func listBudgetsCommand() *cobra.Command {
	req := new(modelrouterv1.ListBudgetsRequest)
	cmd := &cobra.Command{
		Use: "list", Short: i18n.T("Show how full your budgets are"), Args: arguments(0, 0),
		RunE: connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
			resp, err := modelrouterv1.NewBudgetServiceClient(client).ListBudgets(cmd.Context(), req)
			if err != nil {
				return err
			}
			return printList(cmd, resp.GetBudgets(), i18n.T("NAME\tCOVERS\tSPENT\tLIMIT\tUSED"), func(b *modelrouterv1.BudgetStanding) []string {
				tokens := b.LimitTokens != nil
				return []string{
					b.GetName(), b.GetSubject(), amount(true, b.GetSpentUsd(), tokens, b.GetTokens()),
					amount(b.LimitUsd != nil, b.GetLimitUsd(), tokens, b.GetLimitTokens()), fmt.Sprintf("%.0f%%", b.GetUsedPercent()),
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&req.All, "all", false, i18n.T("every budget of the organisation"))
	cmd.Flags().StringVar(&req.Project, "project", "", i18n.T("the project's name"))
	addJSONFlag(cmd)
	return cmd
}

func amount(hasUSD bool, usd float64, hasTokens bool, tokens float64) string {
	var parts []string
	if hasUSD {
		parts = append(parts, dollars(usd))
	}
	if hasTokens {
		parts = append(parts, i18n.T("%d tokens", int64(tokens)))
	}
	return strings.Join(parts, ", ")
}

func requestBudgetCommand() *cobra.Command {
	req := new(modelrouterv1.CreateBudgetRequestRequest)
	cmd := &cobra.Command{
		Use: "request [BUDGET]", Short: i18n.T("Ask an admin for more this month"), Args: arguments(0, 1),
		Example: `  ffai budget request --usd 20 --reason "quarter-end reports"`,
		RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			if req.GetExtraUsd() == 0 && req.GetExtraTokens() == 0 {
				return usageError(cmd, i18n.Errorf("--%s is required", "usd"))
			}
			req.Budget = strings.Join(args, "")
			resp, err := modelrouterv1.NewBudgetServiceClient(client).CreateBudgetRequest(cmd.Context(), req)
			return confirm(cmd, err, i18n.T("Asked for more of %s. An admin can grant it with: ffai budget approve %s", resp.GetRequest().GetBudget(), resp.GetRequest().GetId()))
		}),
	}
	cmd.Flags().Float64Var(&req.ExtraUsd, "usd", 0, i18n.T("how many more US dollars"))
	cmd.Flags().Float64Var(&req.ExtraTokens, "tokens", 0, i18n.T("how many more tokens"))
	cmd.Flags().StringVar(&req.Reason, "reason", "", i18n.T("what it is for"))
	cmd.Flags().StringVar(&req.Project, "project", "", i18n.T("the project's name"))
	return cmd
}

func listBudgetRequests(cmd *cobra.Command, client *api.Client, _ []string) error {
	resp, err := modelrouterv1.NewBudgetServiceClient(client).ListBudgetRequests(cmd.Context(), &modelrouterv1.ListBudgetRequestsRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, resp.GetRequests(), i18n.T("ID\tUSER\tBUDGET\tMORE\tSTATE\tREASON"), func(r *modelrouterv1.BudgetRequest) []string {
		more := amount(r.GetExtraUsd() > 0, r.GetExtraUsd(), r.GetExtraTokens() > 0, r.GetExtraTokens())
		return []string{r.GetId(), r.GetUser(), r.GetBudget(), more, i18n.Word(r.GetState()), terminal.Summary(r.GetReason(), 60)}
	})
}

func decideBudgetCommand(decision, short, done string) *cobra.Command {
	return &cobra.Command{
		Use: decision + " ID", Short: short, Args: arguments(1, 1),
		RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
			_, err := modelrouterv1.NewBudgetServiceClient(client).DecideBudgetRequest(cmd.Context(), &modelrouterv1.DecideBudgetRequestRequest{Id: args[0], Decision: decision})
			return confirm(cmd, err, done)
		}),
	}
}

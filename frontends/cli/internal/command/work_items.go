package command

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

const largestItemPage = 100

func workItems(client *api.Client) workspacev1.WorkItemServiceClient {
	return workspacev1.NewWorkItemServiceClient(client)
}

func itemsCommand() *cobra.Command {
	show := onItem("show PROJECT NUMBER", i18n.T("Print a work item"), showItem)
	addJSONFlag(show)
	remove := onItem("delete PROJECT NUMBER", i18n.T("Delete a work item"), func(cmd *cobra.Command, server workspacev1.WorkItemServiceClient, item *workspacev1.WorkItem) error {
		_, err := server.DeleteWorkItem(cmd.Context(), &workspacev1.DeleteWorkItemRequest{Project: item.GetProject(), Number: item.GetNumber()})
		return confirm(cmd, err, i18n.T("%s is deleted.", itemName(item)))
	})
	return group("items", i18n.T("Work with projects' work items"), listItemsCommand(), ownItemsCommand(), show, addItemCommand(), editItemCommand(), remove)
}

func itemName(item *workspacev1.WorkItem) string {
	return fmt.Sprintf("%s #%d", item.GetProject(), item.GetNumber())
}

type itemPage interface {
	GetItems() []*workspacev1.WorkItem
	GetNextPageToken() string
}

func itemList(use, short string, fetch func(cmd *cobra.Command, server workspacev1.WorkItemServiceClient, size int32, token string) (itemPage, error)) *cobra.Command {
	count := strings.Count(use, " ")
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments(count, count)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		found, err := collect(cmd, func(size int32, token string) ([]*workspacev1.WorkItem, string, error) {
			page, err := fetch(cmd, workItems(client), min(size, largestItemPage), token)
			return page.GetItems(), page.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return printList(cmd, found, i18n.T("ITEM\tSTATUS\tPRIORITY\tDUE\tASSIGNEE\tTITLE"), func(item *workspacev1.WorkItem) []string {
			return []string{itemName(item), i18n.Word(item.GetStatus()), i18n.Word(item.GetPriority()), item.GetDueDate(), item.GetAssignee(), terminal.Summary(item.GetTitle(), 60)}
		})
	})
	addLimitFlag(cmd, 50)
	addJSONFlag(cmd)
	return cmd
}

func listItemsCommand() *cobra.Command {
	var request workspacev1.ListWorkItemsRequest
	cmd := itemList("list PROJECT", i18n.T("List or search a project's work items"), func(cmd *cobra.Command, server workspacev1.WorkItemServiceClient, size int32, token string) (itemPage, error) {
		request.Project, request.PageSize, request.PageToken = cmd.Flags().Arg(0), size, token
		return server.ListWorkItems(cmd.Context(), &request)
	})
	addSearchFlags(cmd, &request.Query, &request.Tag)
	cmd.Flags().StringVar(&request.Status, "status", "", i18n.T("open, todo, doing, blocked, done or cancelled"))
	cmd.Flags().StringVar(&request.Assignee, "assignee", "", i18n.T("an email, me or none"))
	cmd.Flags().StringVar(&request.Priority, "priority", "", i18n.T("urgent, high, normal or low"))
	cmd.Flags().StringVar(&request.DueBy, "due-by", "", i18n.T("only those due by this day, as YYYY-MM-DD"))
	cmd.Flags().StringVar(&request.Order, "order", "", i18n.T("newest, due or priority"))
	return cmd
}

func ownItemsCommand() *cobra.Command {
	return itemList("mine", i18n.T("List your open work items in all projects"), func(cmd *cobra.Command, server workspacev1.WorkItemServiceClient, size int32, token string) (itemPage, error) {
		return server.ListOwnWorkItems(cmd.Context(), &workspacev1.ListOwnWorkItemsRequest{PageSize: size, PageToken: token})
	})
}

// onItem is a command whose arguments are a project and an item's number.
func onItem(use, short string, run func(*cobra.Command, workspacev1.WorkItemServiceClient, *workspacev1.WorkItem) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: arguments(2, 2), RunE: connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		number, err := strconv.ParseInt(strings.TrimPrefix(args[1], "#"), 10, 32)
		if err != nil {
			return usageError(cmd, i18n.Errorf("%q is not a work item's number", args[1]))
		}
		found, err := workItems(client).GetWorkItem(cmd.Context(), &workspacev1.GetWorkItemRequest{Project: args[0], Number: int32(number)})
		if err != nil {
			return err
		}
		return run(cmd, workItems(client), found.GetItem())
	})}
}

func showItem(cmd *cobra.Command, _ workspacev1.WorkItemServiceClient, item *workspacev1.WorkItem) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), item)
	}
	return printFacts(cmd, i18n.T("Title\tStatus\tPriority\tDue\tAssignee\tTags\tVersion\tDescription"), item.GetTitle(), i18n.Word(item.GetStatus()), i18n.Word(item.GetPriority()),
		item.GetDueDate(), item.GetAssignee(), strings.Join(item.GetTags(), ", "), fmt.Sprint(item.GetVersion()), item.GetDescription())
}

func addItemFlags(cmd *cobra.Command, into *workspacev1.CreateWorkItemRequest) {
	cmd.Flags().StringVar(&into.Description, "description", "", i18n.T("the details"))
	cmd.Flags().StringVar(&into.Status, "status", "", i18n.T("todo, doing, blocked, done or cancelled"))
	cmd.Flags().StringVar(&into.Assignee, "assignee", "", i18n.T("an email or me; empty for nobody"))
	cmd.Flags().StringVar(&into.Priority, "priority", "", i18n.T("urgent, high, normal or low"))
	cmd.Flags().StringVar(&into.DueDate, "due", "", i18n.T("a day, as YYYY-MM-DD; empty for none"))
}

func addItemCommand() *cobra.Command {
	var request workspacev1.CreateWorkItemRequest
	cmd := &cobra.Command{
		Use: "add PROJECT TITLE", Short: i18n.T("Add a work item"), Args: arguments(2, 2),
		Example: `  ffai items add Apollo "Order bolts" --assignee me --due 2030-01-31`,
	}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		request.Project, request.Title = args[0], args[1]
		resp, err := workItems(client).CreateWorkItem(cmd.Context(), &request)
		return confirm(cmd, err, i18n.T("%s is saved.", itemName(resp.GetItem())))
	})
	addItemFlags(cmd, &request)
	addTagFlags(cmd, &request.Tags, nil)
	return cmd
}

func editItemCommand() *cobra.Command {
	var request workspacev1.UpdateWorkItemRequest
	cmd := onItem("edit PROJECT NUMBER", i18n.T("Change a work item"), func(cmd *cobra.Command, server workspacev1.WorkItemServiceClient, item *workspacev1.WorkItem) error {
		request.Project, request.Number, request.Title, request.Description = item.GetProject(), item.GetNumber(), given(cmd, "title"), given(cmd, "description")
		request.Status, request.Assignee, request.Priority, request.DueDate = given(cmd, "status"), given(cmd, "assignee"), given(cmd, "priority"), given(cmd, "due")
		if !cmd.Flag("if-version").Changed {
			request.Version = item.GetVersion()
		}
		resp, err := server.UpdateWorkItem(cmd.Context(), &request)
		return confirm(cmd, err, i18n.T("%s is at version %d.", itemName(item), resp.GetItem().GetVersion()))
	})
	cmd.PreRunE = requireAChange
	cmd.Flags().String("title", "", i18n.T("the new title"))
	cmd.Flags().Int32Var(&request.Version, "if-version", 0, i18n.T("refuse if the item has changed since this version"))
	addItemFlags(cmd, new(workspacev1.CreateWorkItemRequest))
	addTagFlags(cmd, &request.AddTags, &request.RemoveTags)
	return cmd
}

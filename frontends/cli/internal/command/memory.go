package command

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

func memories(client *api.Client) workspacev1.MemoryServiceClient {
	return workspacev1.NewMemoryServiceClient(client)
}

func memoryCommand() *cobra.Command {
	show := onMemory("show MEMORY", i18n.T("Print a memory, given its name or id"), showMemory)
	history := onMemory("history MEMORY", i18n.T("List a memory's versions"), listVersions)
	addJSONFlag(show)
	addJSONFlag(history)
	edit := onMemory("edit MEMORY", i18n.T("Make a new version of a memory"), editMemory)
	edit.Flags().String("description", "", i18n.T("the line that goes into the prompt"))
	addContentFlags(edit)
	commands := []*cobra.Command{
		listMemoriesCommand(), show, addMemoryCommand(), edit, history,
		onMemory("restore MEMORY VERSION", i18n.T("Make an earlier version the latest"), restoreMemory),
		onMemory("forget MEMORY", i18n.T("Delete a memory with all its versions"), forgetMemory),
		forgetOwnCommand(), languageCommand(),
	}
	return group("memory", i18n.T("See, edit and review what the agent remembers"), append(commands, reviewCommands()...)...)
}

func addPlaceFlags(cmd *cobra.Command, scope, target *string) {
	cmd.Flags().StringVar(scope, "scope", "", i18n.T("user, conversation, project, organization, agent or channel"))
	cmd.Flags().StringVar(target, "target", "", i18n.T("the project's or channel's name, or the conversation's id"))
	cmd.PreRunE = refuseEmptyFlags("scope", "target")
}

func addContentFlags(cmd *cobra.Command) {
	cmd.Flags().String("body", "", i18n.T("the details; - reads standard input"))
	cmd.Flags().String("category", "", i18n.T("user, feedback, project or reference"))
}

// given is nil for a flag that was left out.
func given(cmd *cobra.Command, name string) *string {
	if flag := cmd.Flag(name); flag.Changed {
		return new(flag.Value.String())
	}
	return nil
}

func givenBody(cmd *cobra.Command) (*string, error) {
	if body := given(cmd, "body"); body == nil || *body != "-" {
		return body, nil
	}
	content, err := readFrom(cmd, "-", func(source io.Reader) ([]byte, error) {
		return readAtMost(withoutBOM(source), i18n.T("standard input"), 1<<20)
	})
	if err == nil && !utf8.Valid(content) {
		err = i18n.Errorf("the body is not UTF-8 text")
	}
	return new(string(content)), err
}

func placeOf(entry *workspacev1.MemoryEntry) string {
	return strings.TrimSpace(i18n.Word(entry.GetScope()) + " " + entry.GetTarget())
}

func listMemoriesCommand() *cobra.Command {
	var request workspacev1.ListMemoriesRequest
	cmd := &cobra.Command{Use: "list", Short: i18n.T("List the memories that you may read"), Args: arguments(0, 0)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		found, err := collect(cmd, func(size int32, token string) ([]*workspacev1.Memory, string, error) {
			request.PageSize, request.PageToken = size, token
			page, err := memories(client).ListMemories(cmd.Context(), &request)
			return page.GetMemories(), page.GetNextPageToken(), err
		})
		if err != nil {
			return err
		}
		return printList(cmd, found, i18n.T("NAME\tSCOPE\tVERSION\tDESCRIPTION"), func(m *workspacev1.Memory) []string {
			return []string{m.GetEntry().GetName(), placeOf(m.GetEntry()), fmt.Sprint(m.GetVersion()), terminal.Summary(m.GetEntry().GetDescription(), 70)}
		})
	})
	cmd.Flags().StringVar(&request.Query, "search", "", i18n.T("find words in names, descriptions and bodies"))
	addPlaceFlags(cmd, &request.Scope, &request.Target)
	addLimitFlag(cmd, 100)
	addJSONFlag(cmd)
	return cmd
}

func addMemoryCommand() *cobra.Command {
	entry := new(workspacev1.MemoryEntry)
	cmd := &cobra.Command{
		Use: "add NAME DESCRIPTION", Short: i18n.T("Store a memory; it is your own unless you give a scope"), Args: arguments(2, 2),
		Example: `  ffai memory add release-day "We release on Thursdays" --scope project --target Apollo`,
	}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		body, err := givenBody(cmd)
		if err != nil {
			return err
		} else if body != nil {
			entry.Body = *body
		}
		entry.Name, entry.Description, entry.Category = args[0], args[1], cmd.Flag("category").Value.String()
		resp, err := memories(client).CreateMemory(cmd.Context(), &workspacev1.CreateMemoryRequest{Entry: entry})
		return confirmVersion(cmd, err, resp.GetMemory())
	})
	addPlaceFlags(cmd, &entry.Scope, &entry.Target)
	addContentFlags(cmd)
	return cmd
}

func confirmVersion(cmd *cobra.Command, err error, memory *workspacev1.Memory) error {
	return confirm(cmd, err, i18n.T("%s is at version %d.", memory.GetEntry().GetName(), memory.GetVersion()))
}

type memoryAction func(cmd *cobra.Command, server workspacev1.MemoryServiceClient, found *workspacev1.GetMemoryResponse, args []string) error

// onMemory is a command whose first argument is a memory's id, or a name that only one has.
func onMemory(use, short string, run memoryAction) *cobra.Command {
	var named workspacev1.ListMemoriesRequest
	count := strings.Count(use, " ")
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments(count, count)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) error {
		server, id := memories(client), args[0]
		if named.Name = id; id != "" && uuid.Validate(id) != nil {
			page, err := server.ListMemories(cmd.Context(), &named)
			if err == nil {
				id, err = onlyMemory(page.GetMemories(), id)
			}
			if err != nil {
				return err
			}
		}
		found, err := server.GetMemory(cmd.Context(), &workspacev1.GetMemoryRequest{Id: id})
		if err != nil {
			return err
		}
		return run(cmd, server, found, args[1:])
	})
	addPlaceFlags(cmd, &named.Scope, &named.Target)
	return cmd
}

func onlyMemory(found []*workspacev1.Memory, name string) (id string, _ error) {
	var places []string
	for _, memory := range found {
		id, places = memory.GetId(), append(places, placeOf(memory.GetEntry()))
	}
	switch len(found) {
	case 0:
		return "", i18n.Errorf("there is no memory named %q", name)
	case 1:
		return id, nil
	}
	return "", i18n.Errorf("several memories are named %q (%s); choose with --scope and --target", name, strings.Join(places, ", "))
}

func entryText(entry *workspacev1.MemoryEntry) string {
	return strings.TrimSpace(entry.GetDescription() + "\n\n" + entry.GetBody())
}

func showMemory(cmd *cobra.Command, _ workspacev1.MemoryServiceClient, found *workspacev1.GetMemoryResponse, _ []string) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), found.GetMemory())
	}
	return printText(cmd, entryText(found.GetMemory().GetEntry()))
}

func listVersions(cmd *cobra.Command, _ workspacev1.MemoryServiceClient, found *workspacev1.GetMemoryResponse, _ []string) error {
	return printList(cmd, found.GetVersions(), i18n.T("VERSION\tTIME\tAUTHOR\tSOURCE\tDESCRIPTION"), func(v *workspacev1.MemoryVersion) []string {
		return []string{fmt.Sprint(v.GetVersion()), localTime(v.GetCreateTime()), v.GetAuthor(), i18n.Word(v.GetSource()), terminal.Summary(v.GetDescription(), 60)}
	})
}

func editMemory(cmd *cobra.Command, server workspacev1.MemoryServiceClient, found *workspacev1.GetMemoryResponse, _ []string) error {
	body, err := givenBody(cmd)
	if err != nil {
		return err
	}
	req := &workspacev1.UpdateMemoryRequest{Id: found.GetMemory().GetId(), Category: given(cmd, "category"), Description: given(cmd, "description"), Body: body}
	if req.Category == nil && req.Description == nil && body == nil {
		return usageError(cmd, i18n.Errorf("give --description, --body or --category"))
	}
	resp, err := server.UpdateMemory(cmd.Context(), req)
	return confirmVersion(cmd, err, resp.GetMemory())
}

func restoreMemory(cmd *cobra.Command, server workspacev1.MemoryServiceClient, found *workspacev1.GetMemoryResponse, args []string) error {
	i := slices.IndexFunc(found.GetVersions(), func(v *workspacev1.MemoryVersion) bool { return fmt.Sprint(v.GetVersion()) == args[0] })
	if i < 0 {
		return i18n.Errorf("the memory has no version %q; see `ffai memory history`", args[0])
	}
	old := found.GetVersions()[i]
	resp, err := server.UpdateMemory(cmd.Context(), &workspacev1.UpdateMemoryRequest{
		Id: found.GetMemory().GetId(), Category: &old.Category, Description: &old.Description, Body: &old.Body,
	})
	return confirmVersion(cmd, err, resp.GetMemory())
}

func forgetMemory(cmd *cobra.Command, server workspacev1.MemoryServiceClient, found *workspacev1.GetMemoryResponse, _ []string) error {
	_, err := server.ForgetMemory(cmd.Context(), &workspacev1.ForgetMemoryRequest{Id: found.GetMemory().GetId()})
	return confirm(cmd, err, i18n.T("Forgotten."))
}

func forgetOwnCommand() *cobra.Command {
	return &cobra.Command{
		Use: "forget-all-mine", Short: i18n.T("Delete your own memories, your conversations' and your proposals"), Args: arguments(0, 0),
		RunE: connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
			resp, err := memories(client).ForgetOwnMemories(cmd.Context(), &workspacev1.ForgetOwnMemoriesRequest{})
			return confirm(cmd, err, i18n.T("Memories forgotten: %d", resp.GetForgotten()))
		}),
	}
}

func languageCommand() *cobra.Command {
	const automatic = "auto"
	cmd := &cobra.Command{Use: "language [TAG]", Short: i18n.T("Show or set the language of your answers: zh, en, another tag, or auto"), Args: arguments(0, 1)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, args []string) (err error) {
		var resp interface{ GetLanguage() string }
		switch {
		case len(args) == 0:
			resp, err = memories(client).GetLanguage(cmd.Context(), &workspacev1.GetLanguageRequest{})
		case args[0] == automatic:
			resp, err = memories(client).SetLanguage(cmd.Context(), &workspacev1.SetLanguageRequest{})
		default:
			resp, err = memories(client).SetLanguage(cmd.Context(), &workspacev1.SetLanguageRequest{Language: args[0]})
		}
		return confirm(cmd, err, cmp.Or(resp.GetLanguage(), automatic))
	})
	return cmd
}

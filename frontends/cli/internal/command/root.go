// Package command defines the client's commands.
package command

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/login"
)

// UsageError is a command line that makes no sense.
type UsageError struct{ error }

func usageError(cmd *cobra.Command, cause error) error {
	return UsageError{i18n.Errorf("%w; see `%s --help`", cause, cmd.CommandPath())}
}

// flagError words the flag parser's commonest complaints in the user's language.
func flagError(cmd *cobra.Command, cause error) error {
	if name, ok := strings.CutPrefix(cause.Error(), "unknown flag: "); ok {
		cause = i18n.Errorf("unknown flag: %s", name)
	} else if name, ok := strings.CutPrefix(cause.Error(), "flag needs an argument: "); ok {
		cause = i18n.Errorf("flag needs an argument: %s", name)
	}
	return usageError(cmd, cause)
}

// Root returns the ffai command.
func Root(version string, serverCommands ...*cobra.Command) *cobra.Command {
	root := group("ffai", i18n.T("A company's own AI agent: its server and its client"))
	root.Version, root.SilenceErrors, root.SilenceUsage = version, true, true
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section(i18n.T("The agent:"), askCommand(), chatCommand(), sessionsCommand(), attachmentsCommand(), artifactsCommand(), memoryCommand(), skillsCommand(), commandsCommand())
	section(i18n.T("Office work:"), approvalsCommand(), projectsCommand(), itemsCommand(), peopleCommand(), knowledgeCommand(), filesCommand(), notificationsCommand())
	section(i18n.T("Handing work over:"), requestsCommand(), employeeTasksCommand(), employeesCommand(), schedulesCommand(), workflowsCommand(), workspacesCommand())
	section(i18n.T("Your account and devices:"), loginCommand(), logoutCommand(), whoamiCommand(), tokenCommand(), grantsCommand(), storageCommand(), connectionsCommand(),
		browserCommand(), budgetCommand(), dataCommand(), deviceCommand(), phoneCommand(), pairingsCommand(), pushCommand(), mcpCommand())
	section(i18n.T("Administration:"), applyCommand(), getCommand(), deleteCommand(), inviteCommand(), transferCommand(), auditCommand(), pauseCommand(), resumeCommand(),
		routeCommand(), hooksCommand(), channelsCommand(), enginesCommand(), webCommand())
	section(i18n.T("Running a server:"), append(serverCommands, demoCommand(), doctorCommand(), machinesCommand())...)
	root.AddCommand(&cobra.Command{Use: "version", Short: i18n.T("Print the version"), Args: arguments(0, 0), Run: func(cmd *cobra.Command, _ []string) {
		fmt.Fprintln(cmd.OutOrStdout(), "ffai", version)
	}})
	root.SetVersionTemplate("ffai {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().BoolP("help", "h", false, i18n.T("show help"))
	root.Flags().Bool("version", false, i18n.T("print the version"))
	root.SetUsageFunc(printUsage)
	return root
}

// printUsage stands in for cobra's, whose headings are only in English.
func printUsage(cmd *cobra.Command) error {
	out := cmd.OutOrStderr()
	fmt.Fprintf(out, "%s\n  %s\n", i18n.T("Usage:"), cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(out, "\n%s\n%s\n", i18n.T("Examples:"), cmd.Example)
	}
	for _, section := range append(slices.Clone(cmd.Groups()), &cobra.Group{Title: i18n.T("Commands:")}) {
		heading := "\n" + section.Title + "\n"
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() && sub.GroupID == section.ID {
				fmt.Fprintf(out, "%s  %-*s %s\n", heading, sub.NamePadding(), sub.Name(), sub.Short)
				heading = ""
			}
		}
	}
	_, err := fmt.Fprintf(out, "\n%s\n%s", i18n.T("Flags:"), cmd.Flags().FlagUsages())
	return err
}

// group is a command that only holds others. Unlike cobra's, it fails on an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name + " COMMAND", Short: short, Args: noSubcommand, SuggestionsMinimumDistance: 2}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if guesses := cmd.SuggestionsFor(args[0]); len(guesses) > 0 {
		return UsageError{i18n.Errorf("unknown command %q; did you mean %q?", args[0], guesses[0])}
	}
	return usageError(cmd, i18n.Errorf("unknown command %q", args[0]))
}

func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return UsageError{i18n.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())}
		}
		if !utf8.ValidString(strings.Join(args, " ")) {
			return UsageError{i18n.Errorf("an argument is not UTF-8 text")}
		}
		return nil
	}
}

// requireFlags refuses a flag that is missing or empty.
func requireFlags(names ...string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		for _, name := range names {
			if cmd.Flag(name).Value.String() == "" {
				return usageError(cmd, i18n.Errorf("--%s is required", name))
			}
		}
		return nil
	}
}

// refuseEmptyFlags keeps an unset shell variable from silently meaning the default.
func refuseEmptyFlags(names ...string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		for _, name := range names {
			if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
				return usageError(cmd, i18n.Errorf("%s is empty", "--"+name))
			}
		}
		return nil
	}
}

// connected runs a command that needs a server.
func connected(run func(cmd *cobra.Command, client *api.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		found, err := login.Find()
		if err != nil {
			return err
		}
		return run(cmd, api.New(found.URL, found.Token), args)
	}
}

// Package command defines the client's commands.
package command

import (
	"fmt"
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

// Root returns the ffai command.
func Root(version string, serverCommands ...*cobra.Command) *cobra.Command {
	root := group("ffai", i18n.T("A company's own AI agent: its server and its client"), serverCommands...)
	root.Version, root.SilenceErrors, root.SilenceUsage = version, true, true
	root.AddCommand(
		askCommand(), chatCommand(), sessionsCommand(), grantsCommand(), artifactsCommand(), attachmentsCommand(), filesCommand(), storageCommand(), approvalsCommand(), memoryCommand(), knowledgeCommand(), applyCommand(), getCommand(), deleteCommand(),
		requestsCommand(), workspacesCommand(), employeesCommand(), phoneCommand(), employeeTasksCommand(), projectsCommand(), itemsCommand(), peopleCommand(), dataCommand(), workflowsCommand(), schedulesCommand(), machinesCommand(),
		enginesCommand(), skillsCommand(), hooksCommand(), connectionsCommand(), mcpCommand(), webCommand(), browserCommand(), commandsCommand(),
		notificationsCommand(), channelsCommand(), pairingsCommand(), pushCommand(), deviceCommand(),
		tokenCommand(), auditCommand(), pauseCommand(), resumeCommand(), routeCommand(), budgetCommand(), inviteCommand(), transferCommand(), loginCommand(), logoutCommand(), whoamiCommand(), doctorCommand(), demoCommand(),
		&cobra.Command{Use: "version", Short: i18n.T("Print the version"), Args: arguments(0, 0), Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "ffai", version)
		}},
	)
	root.SetVersionTemplate("ffai {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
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
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(out, "\n%s\n", i18n.T("Commands:"))
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(out, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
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

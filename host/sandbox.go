package host

import (
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/gateway"
	"github.com/ffai/ffai/services/sandboxrunner"
)

// SandboxCommand is `ffai sandbox`.
func SandboxCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sandbox COMMAND", Short: "Prepare this machine to run the agent's commands and scripts", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(&cobra.Command{
		Use: "setup", Short: "Install Python with its libraries and a Chinese font, and try the sandbox", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := sandboxrunner.SettingsFromEnvironment("")
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return sandboxrunner.SetUp(ctx, settings, cmd.OutOrStdout())
		},
	})
	cmd.AddCommand(&cobra.Command{
		Use: "install ENGINE...", Short: "Install digital employees' engines on this machine, with no server running", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			settings, err := sandboxrunner.SettingsFromEnvironment("")
			for i := 0; err == nil && i < len(names); i++ {
				err = sandboxrunner.Install(cmd.Context(), settings, names[i], cmd.OutOrStdout())
			}
			return err
		},
	})
	return cmd
}

func (n *node) buildSandboxRunner(people directoryv1.DirectoryServiceClient, log *slog.Logger) (service, error) {
	settings, err := sandboxrunner.SettingsFromEnvironment(n.dataDir)
	if err != nil {
		return nil, err
	}
	files := storagev1.NewConversationFileServiceClient(n.conn("sandboxrunner", "storage"))
	return sandboxrunner.New(sandboxrunner.Config{
		Directory: people, Files: files, Sandbox: settings, WebApp: gateway.WebApp(os.Getenv("FFAI_WEB_DIR")), Log: log,
		Hidden: filepath.SplitList(os.Getenv("FFAI_STDIO_HIDE")),
	})
}

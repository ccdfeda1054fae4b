package command

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/login"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/frontends/device"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

func deviceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "device", Short: i18n.T("Let the agent use this computer, until you stop it"), Args: noSubcommand, SuggestionsMinimumDistance: 2,
		Example: "  ffai device\n  ffai device --offer fs.read,fs.list,notify",
	}
	name := cmd.Flags().String("name", "", i18n.T("what to call it, in place of its host name"))
	offer := cmd.Flags().StringSlice("offer", device.Defaults["cli"], i18n.T("its capabilities, out of %s", strings.Join(device.Defaults["desktop"], ", ")))
	cmd.RunE = onDevice(func(cmd *cobra.Command, config device.Config, _ []string) error {
		config.Name = *name
		return serveDevice(cmd, config, *offer)
	})
	sub := func(use, short string, least, most int, run func(*cobra.Command, device.Config, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: arguments(least, most), RunE: onDevice(run)}
	}
	allow := sub("allow CAPABILITY [FOLDER|SITE]", i18n.T("Allow something here without being asked"), 1, 2, allowOnDevice)
	allow.Flags().Bool("unattended", false, i18n.T("also for tasks, schedules and timers"))
	cmd.AddCommand(
		listing("list", i18n.T("List your devices"), 0, listDevices),
		&cobra.Command{Use: "remove ID", Short: i18n.T("Disconnect a device, and forget it"), Args: arguments(1, 1), RunE: connected(removeDevice)},
		sub("consents", i18n.T("List this computer's open folders, and what you have allowed here for good"), 0, 0, listConsents),
		allow,
		sub("revoke CAPABILITY [FOLDER|SITE]", i18n.T("Take a consent back; with no folder or site, all of that capability's"), 1, 2, revokeOnDevice),
		sub("open-folder FOLDER", i18n.T("Let the agent ask for a folder besides the workspace"), 1, 1, func(cmd *cobra.Command, config device.Config, args []string) error {
			folder, err := config.Store.AddFolder(args[0])
			return confirm(cmd, err, folder)
		}),
		sub("close-folder FOLDER", i18n.T("Close a folder again, and revoke its consents"), 1, 1, func(cmd *cobra.Command, config device.Config, args []string) error {
			err := config.Store.RemoveFolder(folderScope(config.Store, args[0]))
			if errors.Is(err, fs.ErrNotExist) {
				err = i18n.Errorf("%s is not an open folder; see `ffai device consents`", args[0])
			}
			return confirm(cmd, err, i18n.T("Removed."))
		}),
	)
	return cmd
}

// deviceConfig is this computer as a device of the server in use, so far with no tools.
func deviceConfig() (device.Config, error) {
	found, err := login.Find()
	if err != nil {
		return device.Config{}, err
	}
	dir, err := login.Dir()
	if err != nil {
		return device.Config{}, err
	}
	store, err := device.OpenStore(dir, found.URL)
	return device.Config{URL: found.URL, Token: found.Token, Surface: "cli", Store: store}, err
}

func onDevice(run func(*cobra.Command, device.Config, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		config, err := deviceConfig()
		if err != nil {
			return err
		}
		return run(cmd, config, args)
	}
}

func checkCapabilities(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if known := device.Defaults["desktop"]; !slices.Contains(known, name) {
			return usageError(cmd, i18n.Errorf("%q is not one of %s", name, strings.Join(known, ", ")))
		}
	}
	return nil
}

func serveDevice(cmd *cobra.Command, config device.Config, offer []string) error {
	if err := checkCapabilities(cmd, offer...); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	tell := func(line string) { _ = say(cmd.ErrOrStderr(), line) }
	var lacking map[string]error
	config.Tools, lacking = device.Tools(ctx, config.Store, device.FindSystem(), offer)
	for _, capability := range slices.Sorted(maps.Keys(lacking)) {
		tell(i18n.T("Not offered: %s (%v)", capability, lacking[capability]))
	}
	if len(config.Tools) == 0 {
		return i18n.Errorf("this computer has nothing to offer")
	}
	if console := terminal.OpenConsole(cmd.InOrStdin(), cmd.ErrOrStderr()); console != nil {
		defer console.Close()
		config.Ask = func(ctx context.Context, q device.Question) (device.Answer, error) {
			return askConsent(ctx, console.Ask, q)
		}
	} else {
		tell(i18n.T("There is no terminal to ask on, so only what `ffai device allow` has allowed will run."))
	}
	was := true
	config.Connected = func(online bool) {
		if online && !was {
			tell(i18n.T("Connected."))
		} else if was && !online {
			tell(i18n.T("Waiting for %s.", config.URL))
		}
		was = online
	}
	return device.Serve(ctx, config, func(host *device.Host) {
		declared := host.Declared()
		tell(i18n.T("Attached as %s, with %s. Ctrl-C stops it.", declared.Name, strings.Join(declared.Capabilities, ", ")))
		if len(declared.SwitchedOff) > 0 {
			tell(i18n.T("Your organisation has not switched on: %s", strings.Join(declared.SwitchedOff, ", ")))
		}
	})
}

func askConsent(ctx context.Context, ask func(context.Context, string) (string, error), q device.Question) (device.Answer, error) {
	subject := "\n" + i18n.T("%s asks to use this computer:", q.Tool) + "\n"
	if q.Detail != "" {
		// Indented, so that no line of it passes for the question.
		subject += "  " + strings.ReplaceAll(q.Detail, "\n", "\n  ") + "\n"
	}
	if strings.Count(q.Detail, "\n") > 12 || len(q.Detail) > 1000 {
		subject += i18n.T("It has %d characters: scroll up to read them all.", len([]rune(q.Detail))) + "\n"
	}
	if q.Unattended {
		subject += i18n.T("A task, schedule or timer asks this. Allowing it always covers those too.") + "\n"
	}
	if q.Replaces {
		subject += i18n.T("It replaces the file, if there is one.") + "\n"
	}
	if !q.MayRemember && len(q.Scopes) > 0 {
		subject += i18n.T("It applies to: %s", strings.Join(q.Scopes, ", ")) + "\n"
	}
	choices := i18n.T("Allow it? [y]es, [n]o: ")
	if q.MayRemember {
		choices = i18n.T("Allow it? [y]es, [a]lways (%s), [n]o: ", strings.Join(append([]string{q.Capability}, q.Scopes...), " "))
	}
	for prompt := subject + choices; ; prompt = choices {
		line, err := ask(ctx, terminal.Reveal(prompt))
		switch word := strings.ToLower(line); {
		case errors.Is(err, io.EOF) || slices.Contains([]string{"n", "no", "否"}, word):
			return device.Refuse, nil
		case err != nil:
			return device.Refuse, err
		case slices.Contains([]string{"y", "yes", "是"}, word):
			return device.Once, nil
		case slices.Contains([]string{"a", "always", "总是"}, word) && q.MayRemember:
			return device.Always, nil
		}
	}
}

func listDevices(cmd *cobra.Command, client *api.Client, _ []string) error {
	list, err := tooldispatchv1.NewDeviceServiceClient(client).ListDevices(cmd.Context(), &tooldispatchv1.ListDevicesRequest{})
	if err != nil {
		return err
	}
	return printList(cmd, list.Devices, i18n.T("ID\tNAME\tKIND\tLAST SEEN\tCAPABILITIES"), func(d *tooldispatchv1.Device) []string {
		seen := localTime(d.LastSeenTime)
		if d.Online {
			seen = i18n.T("online")
		}
		return []string{d.Id, d.Name, d.Surface + " " + d.Platform, seen, strings.Join(d.Capabilities, ", ")}
	})
}

func removeDevice(cmd *cobra.Command, client *api.Client, args []string) error {
	_, err := tooldispatchv1.NewDeviceServiceClient(client).RemoveDevice(cmd.Context(), &tooldispatchv1.RemoveDeviceRequest{Id: args[0]})
	return confirm(cmd, err, i18n.T("Removed."))
}

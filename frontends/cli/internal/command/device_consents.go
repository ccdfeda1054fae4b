package command

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/device"
)

func listConsents(cmd *cobra.Command, config device.Config, _ []string) error {
	folders, folderErr := config.Store.Folders()
	consents, err := config.Store.Consents()
	if err := cmp.Or(folderErr, err); err != nil {
		return err
	}
	rows := [][]string{{i18n.T("workspace"), config.Store.Workspace}}
	for _, folder := range folders {
		rows = append(rows, []string{i18n.T("open folder"), folder})
	}
	for _, consent := range consents {
		if consent.Unattended {
			consent.Scope = strings.TrimSpace(consent.Scope + " (" + i18n.T("also for tasks, schedules and timers") + ")")
		}
		rows = append(rows, []string{consent.Capability, consent.Scope})
	}
	return printTable(cmd.OutOrStdout(), rows)
}

// folderScope is a folder as the store spells it.
func folderScope(store *device.Store, path string) string {
	path, _ = filepath.Abs(path)
	if actual, err := filepath.EvalSymlinks(path); err == nil && path != store.Workspace {
		return actual
	}
	return path
}

// scopeOf takes a capability and, if one is given, its folder or site.
func scopeOf(store *device.Store, args []string) (string, error) {
	switch capability := args[0]; {
	case capability == device.OpenLinks && len(args) == 2:
		return device.Site(args[1])
	case capability == device.OpenLinks:
		return "", i18n.Errorf("name the site, such as https://example.com")
	case !device.InFolders(capability) && len(args) == 2:
		return "", i18n.Errorf("%s takes no folder or site", capability)
	case !device.InFolders(capability):
		return "", nil
	case len(args) == 1:
		return store.Workspace, nil
	}
	folders, err := store.Folders()
	folder := folderScope(store, args[1])
	if err == nil && folder != store.Workspace && !slices.Contains(folders, folder) {
		err = i18n.Errorf("%s is not an open folder; see `ffai device consents`", folder)
	}
	return folder, err
}

func allowOnDevice(cmd *cobra.Command, config device.Config, args []string) error {
	scope, err := scopeOf(config.Store, args)
	if err := cmp.Or(checkCapabilities(cmd, args[0]), err); err != nil {
		return err
	}
	unattended, _ := cmd.Flags().GetBool("unattended")
	return confirm(cmd, config.Store.Grant(device.Consent{Capability: args[0], Scope: scope, Unattended: unattended}), i18n.T("Allowed: %s %s", args[0], scope))
}

func revokeOnDevice(cmd *cobra.Command, config device.Config, args []string) error {
	consents, err := config.Store.Consents()
	var scope string
	if len(args) == 2 && err == nil {
		scope, err = scopeOf(config.Store, args)
	}
	consents = slices.DeleteFunc(consents, func(c device.Consent) bool { return c.Capability != args[0] || len(args) == 2 && c.Scope != scope })
	if err != nil || len(consents) == 0 {
		return cmp.Or(err, i18n.Errorf("there is no such consent; see `ffai device consents`"))
	}
	for _, consent := range consents {
		err = errors.Join(err, config.Store.Revoke(consent.Capability, consent.Scope))
	}
	return confirm(cmd, err, i18n.T("Removed."))
}

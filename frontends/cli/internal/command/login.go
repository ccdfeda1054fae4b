package command

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/login"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/frontends/cli/internal/turn"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
)

const (
	maxKeyBytes    = 8 << 10
	signOutTimeout = 10 * time.Second
)

func loginCommand() *cobra.Command {
	var link, key, browser bool
	cmd := &cobra.Command{
		Use: "login [URL]", Short: i18n.T("Sign in to a server, with a browser or an API key"), Args: arguments(0, 1),
		Example: "  ffai login https://ffai.example.com\n  ffai login https://ffai.example.com < key.txt\n  ffai login --link",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case (link && (key || browser || len(args) > 0)) || (key && browser):
			return usageError(cmd, i18n.Errorf("give only one of --link, --key and --browser, and no URL with --link"))
		case link:
			return connected(printSignInLink)(cmd, args)
		case browser || (!key && terminal.Is(cmd.InOrStdin())):
			return logIn(cmd, args, approvedKey)
		}
		return logIn(cmd, args, readKey)
	}
	cmd.Flags().BoolVar(&link, "link", false, i18n.T("print a link that signs a browser in as you"))
	cmd.Flags().BoolVar(&key, "key", false, i18n.T("ask for an API key (the default when input is piped)"))
	cmd.Flags().BoolVar(&browser, "browser", false, i18n.T("approve in a browser (the default in a terminal)"))
	return cmd
}

func logIn(cmd *cobra.Command, args []string, getKey func(*cobra.Command, string) (string, error)) error {
	address, err := loginURL(cmd, args)
	if err != nil {
		return err
	}
	if unencrypted(address) {
		_ = say(cmd.ErrOrStderr(), i18n.T("warning: %s is not HTTPS, so the key travels unencrypted", address))
	}
	key, err := getKey(cmd, address)
	if err != nil {
		return err
	}
	if err := login.CheckToken(key); err != nil {
		return err
	}
	me, err := directory(api.New(address, key)).GetMe(cmd.Context(), &directoryv1.GetMeRequest{})
	if api.StatusOf(err) == http.StatusUnauthorized {
		return i18n.Errorf("%s refused that key; an admin can make one with `ffai token create`", address)
	}
	if err != nil {
		return err
	}
	path, err := login.Save(login.Login{URL: address, Token: key})
	if found, _ := login.Find(); err == nil && (found.URL != address || found.Token != key) {
		_ = say(cmd.ErrOrStderr(), i18n.T("warning: FFAI_URL or FFAI_TOKEN is set, and overrides this login"))
	}
	return confirm(cmd, err, i18n.T("Signed in as %s. The key is saved in %s.", describeUser(me), path))
}

func loginURL(cmd *cobra.Command, args []string) (string, error) {
	if len(args) > 0 {
		return login.CleanURL(args[0])
	}
	if found, _ := login.Find(); found.URL != "" {
		return found.URL, nil
	}
	console := terminal.OpenConsole(cmd.InOrStdin(), cmd.ErrOrStderr())
	if console == nil {
		return "", usageError(cmd, i18n.Errorf("give the server's URL"))
	}
	defer console.Close()
	typed, err := console.Ask(cmd.Context(), i18n.T("Server URL: "))
	if err != nil {
		return "", err
	}
	return login.CleanURL(typed)
}

func unencrypted(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" || u.Hostname() == "localhost" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return !ip.IsLoopback()
}

func readKey(cmd *cobra.Command, address string) (string, error) {
	if !terminal.Is(cmd.InOrStdin()) {
		key, err := io.ReadAll(io.LimitReader(withoutBOM(cmd.InOrStdin()), maxKeyBytes))
		return strings.TrimSpace(string(key)), err
	}
	console := terminal.OpenConsole(cmd.InOrStdin(), cmd.ErrOrStderr())
	if console == nil {
		return "", i18n.Errorf("there is no terminal to ask on; pipe the key in")
	}
	defer console.Close()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
	defer stop()
	key, err := console.AskHidden(ctx, i18n.T("API key for %s: ", address))
	if ctx.Err() != nil {
		return "", turn.Interrupted{Cause: i18n.Errorf("stopped waiting")}
	}
	return key, err
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{Use: "logout", Short: i18n.T("Forget the saved URL and key"), Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		// An API key is refused here, and a server that is away must not keep the login on this machine.
		ended := false
		if saved, err := login.Saved(); err == nil && saved.Token != "" {
			ctx, cancel := context.WithTimeout(cmd.Context(), signOutTimeout)
			defer cancel()
			_, err := signOn(api.New(saved.URL, saved.Token)).SignOut(ctx, &directoryv1.SignOutRequest{})
			ended = err == nil || api.StatusOf(err) == http.StatusUnauthorized
		}
		forgotten, err := login.Forget()
		if ended {
			return confirm(cmd, err, i18n.T("Signed out."))
		}
		if forgotten {
			return confirm(cmd, err, i18n.T("Signed out. The key itself works until `ffai token revoke`."))
		}
		return confirm(cmd, err, i18n.T("No login was saved."))
	}}
}

func whoamiCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "whoami", Short: i18n.T("Show the server and who you are on it"), Args: arguments(0, 0)}
	cmd.RunE = connected(func(cmd *cobra.Command, client *api.Client, _ []string) error {
		me, err := directory(client).GetMe(cmd.Context(), &directoryv1.GetMeRequest{})
		if err == nil && wantsJSON(cmd) {
			return printJSON(cmd.OutOrStdout(), me)
		}
		return confirm(cmd, err, i18n.T("%s at %s", describeUser(me), client.URL()))
	})
	addJSONFlag(cmd)
	return cmd
}

func describeUser(me *directoryv1.GetMeResponse) string {
	return i18n.T("%s (%s of %s)", me.GetEmail(), i18n.Word(me.GetRole()), me.GetOrganization())
}

package shell

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/ffai/ffai/frontends/desktop/internal/words"
	"github.com/ffai/ffai/libs/beat"
)

// signIn waits for the user to approve a code in their browser (RFC 8628).
type signIn struct {
	Code        string `json:"userCode"`
	Page        string `json:"verificationUriComplete"`
	DeviceCode  string
	Interval    int
	ExpiresIn   int
	Unencrypted bool `json:"-"`
	cancel      context.CancelFunc
}

// parseServer takes a bare host to mean HTTPS.
func parseServer(typed string) (*url.URL, error) {
	if typed = strings.TrimSpace(typed); !strings.Contains(typed, "://") {
		typed = "https://" + typed
	}
	parsed, err := url.Parse(typed)
	if err != nil || !isWeb(parsed) || strings.Trim(parsed.Path, "/") != "" || strings.ContainsAny(typed, "?#@") {
		return nil, errors.New(words.T("The address must look like https://host or http://host:port.", "地址应形如 https://host 或 http://host:port。"))
	}
	return &url.URL{Scheme: parsed.Scheme, Host: strings.ToLower(parsed.Host)}, nil
}

func isWeb(address *url.URL) bool {
	return (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != ""
}

func (a *App) beginSignIn(ctx context.Context, typed string) error {
	server, err := parseServer(typed)
	if err != nil {
		return err
	}
	a.changing.Lock()
	defer a.changing.Unlock()
	if a.current() != nil {
		return nil
	}
	a.endSession()
	a.settings.Account = account{Server: server.String()}
	machine, _ := os.Hostname()
	ip, _ := netip.ParseAddr(server.Hostname())
	flow, public := &signIn{Unencrypted: server.Scheme == "http" && server.Hostname() != "localhost" && !ip.IsLoopback()}, client{server: server.String()}
	if err = public.call(ctx, "/api/public/device/start", map[string]string{"deviceName": machine}, flow); err != nil {
		return fmt.Errorf(words.T("No FFAI server answered there: %w", "该地址没有 FFAI 服务器应答：%w"), err)
	}
	if link, _, err := checkLink(flow.Page); err == nil {
		// Failing this, the page shows the address.
		_ = a.System.Browse(link)
	}
	var waiting context.Context
	waiting, flow.cancel = context.WithCancel(context.Background())
	a.mu.Lock()
	a.pending = flow
	a.mu.Unlock()
	go a.finishSignIn(waiting, public, flow)
	return nil
}

func (a *App) finishSignIn(ctx context.Context, c client, flow *signIn) {
	var who account
	var err error
	if c.key, err = flow.await(ctx, c); err == nil {
		err = c.call(ctx, "/api/me", nil, &who)
	}
	a.changing.Lock()
	defer a.changing.Unlock()
	if ctx.Err() != nil {
		return
	}
	if a.endSession(); err == nil {
		who.Server = c.server
		err = a.startSession(who, c.key, keyring.Set(keychainService, c.server, c.key) != nil)
	}
	if err != nil {
		a.complain(err.Error())
	}
	a.System.Navigate(a.home.url + "/")
}

func (s *signIn) await(ctx context.Context, public client) (key string, _ error) {
	interval := time.Duration(max(s.Interval, 1)) * time.Second
	for ends := time.Now().Add(time.Duration(s.ExpiresIn) * time.Second); time.Now().Before(ends) && beat.Sleep(ctx, interval) == nil; {
		var answer struct {
			Error   string
			Session struct{ Key string }
		}
		// A server that is restarting still has the code.
		_ = public.call(ctx, "/api/public/device/poll", map[string]string{"deviceCode": s.DeviceCode}, &answer)
		switch answer.Error {
		case "access_denied":
			return "", errors.New(words.T("The sign-in was refused in the browser.", "登录已在浏览器中被拒绝。"))
		case "expired_token":
			ends = time.Now()
		case "slow_down":
			interval += 5 * time.Second
		}
		if answer.Session.Key != "" {
			return answer.Session.Key, nil
		}
	}
	return "", errors.New(words.T("The code has expired. Try again.", "代码已过期，请重试。"))
}

func (a *App) resumeSaved() {
	a.changing.Lock()
	defer a.changing.Unlock()
	saved := a.settings.Account
	if saved.UserID == "" {
		return
	}
	key, err := keyring.Get(keychainService, saved.Server)
	if err != nil {
		a.complain(words.T("Your key is not in the keychain, so sign in again.", "系统钥匙串中没有你的密钥，请重新登录。"))
	} else if err := a.startSession(saved, key, false); err != nil {
		a.complain(err.Error())
	}
}

// signOut ends a session, unless it has already ended. With nil, it ends a sign-in. The key is forgotten even if the server is away.
func (a *App) signOut(s *session) (ended bool) {
	a.changing.Lock()
	defer a.changing.Unlock()
	if a.current() != s {
		return false
	}
	if a.endSession(); s == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = s.client.call(ctx, "/api/signout", struct{}{}, &struct{}{})
	a.settings.Account = account{Server: s.Server}
	if err := errors.Join(a.settings.save(a.Dir), keyring.Delete(keychainService, s.Server)); err != nil && !s.Unsaved {
		slog.Warn("the sign-in may not be wholly forgotten", "error", err)
	}
	return true
}

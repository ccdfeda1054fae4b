package wecom

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

// app is a custom app. It has only private chats.
type app struct {
	account
	token wire.Token
}

// Limits implements chat.Adapter. An app's Markdown has no blocks of code, and would read markup in what is to be approved.
func (a *app) Limits() chat.Limits {
	return chat.Limits{TextBytes: 2048, Plain: true, Choices: true, PerChat: perChat}
}

func (a *app) signIn(ctx context.Context) (string, time.Duration, error) {
	secret, err := a.Secret(ctx, "secret")
	if err != nil {
		return "", 0, err
	}
	var reply struct {
		Token   string `json:"access_token"`
		Seconds int    `json:"expires_in"`
	}
	query := url.Values{"corpid": {a.settings.GetCorpId()}, "corpsecret": {secret}}
	err = wire.Request{Method: http.MethodGet, URL: a.url + "/cgi-bin/gettoken?" + query.Encode()}.Call(ctx, a.HTTP, &verdict{secret: secret}, &reply)
	return reply.Token, time.Duration(reply.Seconds) * time.Second, err
}

// address takes a path that ends in ? or &.
func (a *app) address(path, token string) string {
	return a.url + "/cgi-bin/" + path + "access_token=" + url.QueryEscape(token)
}

func (a *app) call(ctx context.Context, method, path string, body, reply any) error {
	return a.token.Use(ctx, func(token string) error {
		return wire.Request{Method: method, URL: a.address(path, token), Body: body}.Call(ctx, a.HTTP, &verdict{secret: token}, reply)
	})
}

// Test implements chat.Adapter. Reading the app also shows whether FFAI's address is among its trusted ones.
func (a *app) Test(ctx context.Context) (warnings []string, err error) {
	if key, err := a.Secret(ctx, "encoding_aes_key"); err != nil {
		return nil, err
	} else if parseKey(key) == nil {
		return nil, chat.Errorf(chat.Refused, "encodingAesKey must be the 43 characters that WeCom shows")
	}
	var agent struct{ Close int }
	if err := a.call(ctx, http.MethodGet, "agent/get?agentid="+strconv.Itoa(int(a.settings.GetAgentId()))+"&", nil, &agent); err != nil {
		return nil, err
	} else if agent.Close != 0 {
		return nil, chat.Errorf(chat.Refused, "the app is switched off in WeCom")
	}
	return nil, nil
}

// Send implements chat.Adapter.
func (a *app) Send(ctx context.Context, to chat.Route, message chat.Message) (_ string, err error) {
	body := object{"msgtype": "text", "text": object{"content": message.Text}}
	if message.Card != nil {
		if body, err = buttonCard(message); err != nil {
			return "", err
		}
	}
	// WeCom's check for duplicates stays off: it compares text, and would drop a second "Done.".
	body["touser"], body["agentid"] = to.Chat, a.settings.GetAgentId()
	var reply struct{ InvalidUser, UnlicensedUser string }
	if err = a.call(ctx, http.MethodPost, "message/send?", body, &reply); err == nil && reply.InvalidUser+reply.UnlicensedUser != "" {
		err = chat.Errorf(chat.Refused, "WeCom does not let the app write to this person")
	}
	return "", err
}

// Fetch implements chat.Adapter. A failure has the status 200 too, but no file's name.
func (a *app) Fetch(ctx context.Context, file chat.File) (content io.ReadCloser, err error) {
	err = a.token.Use(ctx, func(token string) error {
		resp, err := wire.Request{Method: http.MethodGet, URL: a.address("media/get?media_id="+url.QueryEscape(file.Source)+"&", token)}.Open(ctx, a.HTTP) //nolint:bodyclose // Read or the caller closes it.
		if err != nil {
			return err
		} else if resp.StatusCode == http.StatusOK && resp.Header.Get("Content-Disposition") != "" {
			content = resp.Body
			return nil
		} else if err := wire.Read(resp, &verdict{secret: token}, nil); err != nil {
			return err
		}
		return chat.Errorf(chat.Refused, "WeCom gave no file")
	})
	return content, err
}

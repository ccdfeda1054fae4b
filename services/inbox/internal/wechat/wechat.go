// Package wechat is the adapter for WeChat's iLink: a person's own bot, which signs in with a QR code and polls.
package wechat

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ffai/ffai/libs/secrets"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

type object = wire.Object

// version is that of Tencent's client whose protocol this speaks, which iLink asks of every client: as words, and a byte for each part.
const (
	version       = "2.4.9"
	versionNumber = 2<<16 | 4<<8 | 9
)

// domains are where iLink may send FFAI for its API or for a file.
var domains = []string{".weixin.qq.com", ".wechat.com"}

// Platform is WeChat.
var Platform = &chat.Platform{
	Name: "wechat", Language: "zh", Destination: apiURL, Login: login{},
	Missing: func(channel *pb.Channel) string {
		if channel.GetWechat().GetBotToken() == nil {
			return "a sign-in: scan its QR code"
		}
		return ""
	},
	Open: func(env chat.Env) chat.Adapter { return &adapter{Env: env, url: apiURL(env.Channel)} },
}

func loginURL(channel *pb.Channel) string {
	return strings.TrimRight(cmp.Or(channel.GetWechat().GetLoginUrl(), "https://ilinkai.weixin.qq.com"), "/")
}

func apiURL(channel *pb.Channel) string {
	return strings.TrimRight(cmp.Or(channel.GetWechat().GetApiUrl(), loginURL(channel)), "/")
}

type adapter struct {
	chat.Env
	url string
	// typing has the ticket of each chat in which the bot shows as typing.
	typing sync.Map
}

// Limits implements chat.Adapter. iLink publishes none: the length is that of Tencent's client, and bursts are said to be refused.
func (a *adapter) Limits() chat.Limits {
	return chat.Limits{TextBytes: 4000, PerChat: []chat.Rate{{Count: 3, Per: time.Second}}, ProgressEvery: 5 * time.Second}
}

// verdict is in an answer with the status 200, under either name.
type verdict struct {
	Ret, Errcode int
	Errmsg       string
	// token is what the call carried.
	token string
}

// Failure implements wire.Verdict.
func (v *verdict) Failure(*http.Response) error {
	code := cmp.Or(v.Errcode, v.Ret)
	said := strings.TrimSpace(fmt.Sprint("WeChat answered ", code, " ", secrets.Redact(v.Errmsg, v.token)))
	switch {
	case code == 0:
		return nil
	case v.Ret == -14 || v.Errcode == -14:
		return chat.Errorf(chat.Unauthorized, "the sign-in has expired: scan a new QR code (%s)", said)
	case code == -2:
		return chat.Errorf(chat.Refused, "a bot may send only ten messages, within a day, after it is written to (%s)", said)
	case code == -1:
		return chat.Errorf(chat.Passing, "%s", said)
	}
	return chat.Errorf(chat.Refused, "%s", said)
}

// exchange is a GET if it has no body.
func exchange(ctx context.Context, client *http.Client, base, path, token string, body object, reply any) error {
	request := wire.Request{Method: http.MethodGet, URL: base + "/ilink/bot/" + path, Header: http.Header{
		"iLink-App-Id": {"bot"}, "iLink-App-ClientVersion": {strconv.Itoa(versionNumber)},
	}}
	if body != nil {
		request.Method, request.Body = http.MethodPost, body
		request.Header["AuthorizationType"] = []string{"ilink_bot_token"}
		request.Header["X-WECHAT-UIN"] = []string{base64.StdEncoding.EncodeToString(fmt.Append(nil, rand.Uint32()))}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request.Call(ctx, client, &verdict{token: token}, reply)
}

func (a *adapter) call(ctx context.Context, path string, body object, reply any) error {
	token, err := a.Secret(ctx, "bot_token")
	if err != nil {
		return err
	}
	body["base_info"] = object{"channel_version": version, "bot_agent": "FFAI/1"}
	return exchange(ctx, a.HTTP, a.url, path, token, body, reply)
}

// unlessRefused is for a call that only tries the token. To refuse the rest of it, iLink must have taken that.
func unlessRefused(err error) error {
	if kind, _ := chat.KindOf(err); kind == chat.Refused {
		return nil
	}
	return err
}

// Test implements chat.Adapter.
func (a *adapter) Test(ctx context.Context) ([]string, error) {
	return nil, a.call(ctx, "getconfig", object{"ilink_user_id": a.Channel.GetWechat().GetOwnerId()}, nil)
}

// Send implements chat.Adapter. A route's address is the context token of the person's latest message.
func (a *adapter) Send(ctx context.Context, to chat.Route, message chat.Message) (string, error) {
	if ticket, typing := a.typing.LoadAndDelete(to.Chat); typing {
		// The sign also lapses by itself.
		_ = a.showTyping(ctx, to, ticket, stoppedTyping)
	}
	return "", a.call(ctx, "sendmessage", object{"msg": object{
		"from_user_id": "", "to_user_id": to.Chat, "client_id": message.Key, "message_type": fromBot, "message_state": finished, "context_token": to.Address,
		"item_list": []object{{"type": textItem, "text_item": object{"text": message.Text}}},
	}}, nil)
}

// Progress implements chat.Progressor, as a sign of typing.
func (a *adapter) Progress(ctx context.Context, to chat.Route, _ chat.Progress) (string, error) {
	ticket, known := a.typing.Load(to.Chat)
	if !known {
		var config struct {
			Ticket string `json:"typing_ticket"`
		}
		if err := a.call(ctx, "getconfig", object{"ilink_user_id": to.Chat, "context_token": to.Address}, &config); err != nil {
			return "", err
		}
		ticket = config.Ticket
		a.typing.Store(to.Chat, ticket)
	}
	return "", a.showTyping(ctx, to, ticket, isTyping)
}

func (a *adapter) showTyping(ctx context.Context, to chat.Route, ticket any, status int) error {
	return a.call(ctx, "sendtyping", object{"ilink_user_id": to.Chat, "typing_ticket": ticket, "status": status}, nil)
}

// iLink's numbers.
const (
	fromPerson, fromBot     = 1, 2
	finished                = 2
	textItem                = 1
	isTyping, stoppedTyping = 1, 2
)

package wecom

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

// bot is a smart bot. All that it sends goes on its one connection.
type bot struct {
	account
	current atomic.Pointer[connection]
}

// Limits implements chat.Adapter. Each piece of a stream counts as a message.
func (b *bot) Limits() chat.Limits {
	return chat.Limits{TextBytes: 20_480, Choices: true, PerChat: perChat, ProgressEvery: 3 * time.Second}
}

// Test implements chat.Adapter. The only way to try the secret is to connect, which evicts the connection in use.
func (b *bot) Test(context.Context) ([]string, error) { return nil, chat.ErrSeeState }

// Send implements chat.Adapter. Only a stream is sent as an answer to a frame, since that expires.
func (b *bot) Send(ctx context.Context, to chat.Route, message chat.Message) (_ string, err error) {
	if message.Finishes != "" {
		err := b.stream(ctx, message.Finishes, message.Text, true)
		if kind, _ := chat.KindOf(err); kind != chat.Refused {
			return "", err
		}
	}
	body := object{"msgtype": "markdown", "markdown": object{"content": message.Text}}
	if message.Card != nil {
		if body, err = buttonCard(message); err != nil {
			return "", err
		}
	}
	body["chatid"] = to.Chat
	return "", b.current.Load().ask(ctx, "aibot_send_msg", "", body)
}

// Progress implements chat.Progressor. A stream's name is its own id, and that of the frame which it answers.
func (b *bot) Progress(ctx context.Context, _ chat.Route, progress chat.Progress) (string, error) {
	if progress.ReplyTo == "" {
		return "", chat.Errorf(chat.Refused, "only a message can be answered with a stream")
	}
	stream := cmp.Or(progress.Stream, rand.Text()+" "+progress.ReplyTo)
	return stream, b.stream(ctx, stream, cmp.Or(progress.Text, chat.Escape(progress.Status)), false)
}

func (b *bot) stream(ctx context.Context, stream, content string, finish bool) error {
	id, frameID, _ := strings.Cut(stream, " ")
	return b.current.Load().ask(ctx, "aibot_respond_msg", frameID, object{"msgtype": "stream", "stream": object{"id": id, "content": content, "finish": finish}})
}

// item is a message's content, or a part of a mixed one's.
type item struct {
	MsgType            string
	Text, Voice        struct{ Content string }
	Image, File, Video struct{ URL, AESKey string }
	Mixed              struct {
		Items []item `json:"msg_item"`
	}
}

// read returns the item's words, and adds its files to a message.
func (whole item) read(in *chat.Inbound) string {
	var words []string
	for _, part := range append([]item{whole}, whole.Mixed.Items...) {
		words = append(words, part.Text.Content+part.Voice.Content)
		if file := cmp.Or(part.Image, part.File, part.Video); file.URL != "" {
			name := fmt.Sprint(part.MsgType, "-", len(in.Files)+1, map[string]string{"image": ".png", "video": ".mp4"}[part.MsgType])
			in.Files = append(in.Files, chat.File{Name: name, Source: wire.Encode([]string{file.URL, file.AESKey})})
		}
	}
	return strings.TrimSpace(strings.Join(words, "\n"))
}

// said is the body of a frame that WeCom sends unasked.
type said struct {
	item
	MsgID, AIBotID, ChatID, ChatType string

	Created int64 `json:"create_time"`
	From    struct{ UserID string }
	// Quote is the only way in which a group can give the bot a file.
	Quote item
	Event struct {
		EventType string
		// WeCom's SDK has the key here, and WeCom itself a level down.
		Key  string `json:"event_key"`
		Card struct {
			Key string `json:"event_key"`
		} `json:"template_card_event"`
	}
}

// inbound is nil for another bot's message, and for any event but a press.
func (b *bot) inbound(frameID string, got *said) *chat.Inbound {
	if got.AIBotID != b.settings.GetBotId() {
		return nil
	}
	// A group's message comes only if it mentions the bot.
	in := &chat.Inbound{Key: got.MsgID, Sender: got.From.UserID, Mentioned: true, Time: time.Unix(got.Created, 0), Route: chat.Route{Chat: got.From.UserID}}
	if got.ChatType != "single" && (got.ChatType != "" || got.ChatID != "") {
		in.Route = chat.Route{Chat: got.ChatID, Group: true}
	}
	if got.MsgType == "event" {
		if got.Event.EventType != "template_card_event" {
			return nil
		}
		in.Press = &chat.Press{Action: cmp.Or(got.Event.Card.Key, got.Event.Key)}
		return in
	}
	if in.Text, in.Quote, in.ReplyTo = got.read(in), got.Quote.read(in), frameID; in.Route.Group {
		in.Text = withoutMention(in.Text, b.settings.GetBotName())
	}
	return in
}

// withoutMention takes the first word for the bot's name, if that is not known. WeCom does not mark a mention.
func withoutMention(words, name string) string {
	if name != "" && strings.Contains(words, "@"+name) {
		words = strings.Replace(words, "@"+name, "", 1)
	} else if strings.HasPrefix(words, "@") {
		words = strings.TrimLeftFunc(words, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return strings.TrimSpace(words)
}

// Fetch implements chat.Adapter. The address lasts five minutes, and only its answer has the file's name.
func (b *bot) Fetch(ctx context.Context, file chat.File) (io.ReadCloser, error) {
	var source [2]string
	if json.Unmarshal([]byte(file.Source), &source) != nil || !wire.Within(source[0], b.url, ".myqcloud.com", ".qq.com") {
		return nil, chat.Errorf(chat.Refused, "it is not kept by WeCom")
	}
	return wire.Decrypted(ctx, b.HTTP, source[0], func(sealed []byte) ([]byte, bool) { return decrypt(parseKey(source[1]), sealed) })
}

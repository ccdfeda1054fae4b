package wechat

import (
	"cmp"
	"context"
	"crypto/aes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

// pollTimeout is past the 35 s for which iLink holds a poll.
const pollTimeout = 40 * time.Second

// Listen implements chat.Listener.
func (a *adapter) Listen(ctx context.Context, feed chat.Feed) error {
	// A poll would not tell for half a minute that the token is good.
	starting, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	if err := unlessRefused(a.call(starting, "msg/notifystart", object{}, nil)); err != nil {
		return err
	}
	feed.Online()
	for cursor := feed.Cursor; ; {
		began := time.Now()
		messages, next, err := a.poll(ctx, cursor)
		if next = cmp.Or(next, cursor); err == nil && (next != cursor || len(messages) > 0) {
			err = feed.Advance(ctx, next, messages...)
		}
		if err == nil && (next == cursor || len(messages) == 0) {
			// A poll that comes back at once, with nothing new, must not spin.
			err = beat.Sleep(ctx, time.Second-time.Since(began))
		}
		if cursor = next; err != nil {
			return err
		}
	}
}

func (a *adapter) poll(ctx context.Context, cursor string) (messages []chat.Inbound, next string, err error) {
	polling, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var reply struct {
		Msgs   []json.RawMessage
		Cursor string `json:"get_updates_buf"`
	}
	if err = a.call(polling, "getupdates", object{"get_updates_buf": cursor}, &reply); err != nil && polling.Err() != nil {
		// As for Tencent's client, a poll that runs out has no news.
		return nil, "", ctx.Err()
	}
	// One message that cannot be read must not hold up the cursor.
	for _, raw := range reply.Msgs {
		var got message
		if _ = json.Unmarshal(raw, &got); got.Type == fromPerson && got.Group == "" {
			messages = append(messages, got.inbound())
		}
	}
	return messages, reply.Cursor, err
}

type message struct {
	// ID needs all 64 bits.
	ID      json.Number `json:"message_id"`
	From    string      `json:"from_user_id"`
	Group   string      `json:"group_id"`
	Type    int         `json:"message_type"`
	Created int64       `json:"create_time_ms"`
	Context string      `json:"context_token"`
	Items   []item      `json:"item_list"`
}

type item struct {
	Text  content `json:"text_item"`
	Voice content `json:"voice_item"`
	Image content `json:"image_item"`
	File  content `json:"file_item"`
	Video content `json:"video_item"`
	// Quote has only an id if it comes from a newer client.
	Quote struct {
		Title string
		Item  *item `json:"message_item"`
	} `json:"ref_msg"`
}

// content is any kind of item's. A voice message's text is WeChat's transcript.
type content struct {
	Text, AESKey string
	Name         string `json:"file_name"`
	Media        struct {
		URL       string `json:"full_url"`
		Parameter string `json:"encrypt_query_param"`
		Key       string `json:"aes_key"`
	}
}

func (got *message) inbound() chat.Inbound {
	in := chat.Inbound{
		Key: fmt.Sprint(got.From, " ", got.ID, " ", got.Created), Sender: got.From, Route: chat.Route{Chat: got.From, Address: got.Context}, Time: time.UnixMilli(got.Created),
	}
	var words []string
	for _, each := range got.Items {
		words = append(words, each.read(&in))
		if quoted := cmp.Or(each.Quote.Item, new(item)); in.Quote == "" {
			in.Quote = cmp.Or(quoted.read(&in), each.Quote.Title)
		}
	}
	in.Text = strings.TrimSpace(strings.Join(words, "\n"))
	return in
}

// read returns the item's words, and adds its file to a message.
func (it item) read(in *chat.Inbound) string {
	it.Image.Name, it.Video.Name = fmt.Sprintf("image-%d.jpg", len(in.Files)+1), fmt.Sprintf("video-%d.mp4", len(in.Files)+1)
	for _, file := range []content{it.Image, it.File, it.Video} {
		if file.Media.URL+file.Media.Parameter != "" {
			address := cmp.Or(file.Media.URL, "https://novac2c.cdn.weixin.qq.com/c2c/download?encrypted_query_param="+url.QueryEscape(file.Media.Parameter))
			in.Files = append(in.Files, chat.File{Name: file.Name, Source: file.key() + " " + address})
		}
	}
	return it.Text.Text + it.Voice.Text
}

// key is in hexadecimal. iLink gives it so, or that in base64, or its bytes in base64.
func (c *content) key() string {
	decoded, _ := base64.StdEncoding.DecodeString(c.Media.Key)
	if len(decoded) == aes.BlockSize {
		decoded = hex.AppendEncode(nil, decoded)
	}
	return cmp.Or(c.AESKey, string(decoded))
}

// Fetch implements chat.Adapter. An image may come with no key, and is then not encrypted.
func (a *adapter) Fetch(ctx context.Context, file chat.File) (io.ReadCloser, error) {
	encoded, address, _ := strings.Cut(file.Source, " ")
	if !wire.Within(address, a.url, domains...) {
		return nil, chat.Errorf(chat.Refused, "it is not kept by WeChat")
	}
	return wire.Decrypted(ctx, a.HTTP, address, func(sealed []byte) ([]byte, bool) {
		key, _ := hex.DecodeString(encoded)
		block, err := aes.NewCipher(key)
		if err != nil || len(sealed)%aes.BlockSize != 0 {
			return sealed, encoded == ""
		}
		for part := range slices.Chunk(sealed, aes.BlockSize) {
			block.Decrypt(part, part)
		}
		return wire.Unpad(sealed)
	})
}

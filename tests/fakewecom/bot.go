package fakewecom

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/coder/websocket"

	"github.com/ffai/ffai/tests/fakechat"
)

const (
	// BotID is the smart bot's.
	BotID           = "aibFake0123456789"
	maxContentBytes = 20_480
	streamLife      = 6 * time.Minute
)

// Bot is a smart bot.
type Bot struct {
	company
	// current is the one socket that is subscribed.
	current *websocket.Conn
	// callbacks has the messages that can be answered, by their frames' ids.
	callbacks map[string]callback
	streams   map[string]bool
}

type callback struct {
	chat   string
	socket *websocket.Conn
	sent   time.Time
}

// StartBot serves until cleanup.
func StartBot(t interface{ Cleanup(func()) }) *Bot {
	b := &Bot{callbacks: map[string]callback{}, streams: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", b.serveSocket)
	mux.HandleFunc("GET /media/{id}", func(w http.ResponseWriter, r *http.Request) {
		defer b.locked()()
		b.serveFile(w, r.PathValue("id"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Cleanup(b.Drop)
	b.open(server.URL)
	return b
}

// Traits implements fakechat.Platform. Its buttons follow a card's text, which has the same as commands.
func (b *Bot) Traits() fakechat.Traits {
	return fakechat.Traits{Name: "wecom", Groups: true, Streams: true, Quotes: true, TextBytes: maxContentBytes}
}

// Settings implements fakechat.Platform.
func (b *Bot) Settings() map[string]any {
	return object{"botId": BotID, "botName": "FFAI 助手", "secret": object{"value": Secret}, "apiUrl": b.URL}
}

// Connect implements fakechat.Platform.
func (b *Bot) Connect(string) {}

// Drop breaks the connection.
func (b *Bot) Drop() {
	defer b.locked()()
	if b.current != nil {
		_ = b.current.CloseNow()
		b.current = nil
	}
}

func write(socket *websocket.Conn, id string, frame object) error {
	frame["headers"] = object{"req_id": id}
	encoded, _ := json.Marshal(frame)
	// WeCom does not escape a control character.
	return socket.Write(context.Background(), websocket.MessageText, bytes.ReplaceAll(encoded, []byte(`\u0007`), []byte("\a")))
}

func (b *Bot) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	socket.SetReadLimit(1 << 20)
	for b.serveFrame(r.Context(), socket) {
		continue
	}
	_ = socket.CloseNow()
	defer b.locked()()
	if b.current == socket {
		b.current = nil
	}
}

// serveFrame reports whether to go on. A socket that sends no heartbeat is closed.
func (b *Bot) serveFrame(ctx context.Context, socket *websocket.Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, 90*time.Second)
	defer cancel()
	_, content, err := socket.Read(ctx)
	if err != nil {
		return false
	}
	var frame struct {
		Cmd     string
		Headers map[string]string
		Body    json.RawMessage
	}
	var given map[string]any
	_, _ = json.Unmarshal(content, &frame), json.Unmarshal(frame.Body, &given)
	defer b.locked()()
	id, answer := frame.Headers["req_id"], refusal(0, "ok")
	switch chat, _ := given["chatid"].(string); {
	case id == "":
		answer = b.reject(846605, "invalid req_id")
	case frame.Cmd == "aibot_subscribe" && (given["bot_id"] != BotID || given["secret"] != Secret || b.Revoked()):
		_ = write(socket, id, refusal(853000, "invalid bot_id or secret"))
		return false
	case frame.Cmd == "aibot_subscribe":
		if evicted := b.current; evicted != nil {
			body := object{"msgid": rand.Text(), "aibotid": BotID, "msgtype": "event", "event": object{"eventtype": "disconnected_event"}}
			_ = write(evicted, rand.Text(), object{"cmd": "aibot_event_callback", "body": body})
			go evicted.Close(websocket.StatusNormalClosure, "")
		}
		b.current = socket
	case b.Revoked():
		return false
	case b.current != socket:
		answer = refusal(846609, "aibot websocket not subscribed")
	case frame.Cmd == "aibot_send_msg":
		answer = b.send(chat, frame.Body)
	case frame.Cmd == "aibot_respond_msg":
		answer = b.stream(b.callbacks[id], frame.Body)
	case frame.Cmd != "ping":
		answer = b.reject(40058, "unknown command "+frame.Cmd)
	}
	return write(socket, id, answer) == nil
}

func tooOften() object { return refusal(846607, "aibot send msg frequency limit exceeded") }

func invalidChat() object { return refusal(93006, "invalid chatid") }

func (b *Bot) send(chat string, body []byte) object {
	post, problem := b.read(body, "markdown")
	if problem != nil {
		return problem
	} else if len(post.Text) > maxContentBytes || !b.known[chat] {
		return b.reject(40058, "the content is too long, or the chat has never written to the bot")
	} else if failure := b.planned(chat, tooOften(), invalidChat()); failure != nil {
		return failure
	} else if !b.Admit(chat, perChat...) {
		return tooOften()
	}
	return b.show(chat, post)
}

func (b *Bot) stream(answered callback, body []byte) object {
	var m struct {
		MsgType string
		Stream  struct {
			ID, Content string
			Finish      bool
		}
	}
	_ = json.Unmarshal(body, &m)
	switch s := m.Stream; {
	case answered.chat == "" || m.MsgType != "stream" || s.ID == "" || s.Content == "" || len(s.Content) > maxContentBytes:
		return b.reject(40058, "a stream needs a message's req_id, an id, and content within the limit")
	case answered.socket != b.current || time.Since(answered.sent) > streamLife || b.streams[s.ID]:
		return refusal(846608, "stream message update expired")
	case s.Finish:
		if failure := b.planned(answered.chat, tooOften(), invalidChat()); failure != nil {
			return failure
		}
	}
	if !b.Admit(answered.chat, perChat...) {
		return tooOften()
	}
	b.streams[m.Stream.ID] = m.Stream.Finish
	return b.show(answered.chat, fakechat.Post{ID: m.Stream.ID, Text: m.Stream.Content, Raw: body, Open: !m.Stream.Finish, Mentions: len(mention.FindAllString(m.Stream.Content, -1))})
}

// Callback is the body of the frame for a message or a press.
func (b *Bot) Callback(said fakechat.Said) map[string]any {
	defer b.locked()()
	b.known[said.To()] = true
	body := object{"msgid": said.ID, "aibotid": BotID, "chattype": "single", "from": object{"userid": said.From.ID}, "create_time": b.SentAt(said).Unix()}
	if said.Quote != "" {
		body["quote"] = object{"msgtype": "text", "text": object{"content": said.Quote}}
	}
	if said.Group != "" {
		body["chattype"], body["chatid"], said.Text = "group", said.Group, "@FFAI 助手 "+said.Text
	}
	put := func(into object, kind string, content object) object {
		into["msgtype"], into[kind] = kind, content
		return into
	}
	if said.Press != nil {
		return put(body, "event", object{"eventtype": "template_card_event", "template_card_event": object{"event_key": said.Press.Button.Data, "task_id": said.Press.Post.ID}})
	} else if len(said.Files) == 0 {
		return put(body, "text", object{"content": said.Text})
	}
	key, file := []byte(rand.Text() + rand.Text())[:32], said.Files[0]
	b.files[said.ID] = fakechat.File{Name: file.Name, Content: encrypt(key, file.Content)}
	media := object{"url": b.URL + "/media/" + said.ID, "aeskey": base64.RawStdEncoding.EncodeToString(key)}
	if said.Text == "" {
		return put(body, "file", media)
	}
	return put(body, "mixed", object{"msg_item": []object{put(object{}, "text", object{"content": said.Text}), put(object{}, "image", media)}})
}

// Deliver implements fakechat.Platform. The bot never hears of what a group says without mentioning it.
func (b *Bot) Deliver(ctx context.Context, said fakechat.Said) error {
	if said.Group != "" && !said.Mention && said.Press == nil {
		return nil
	}
	return b.Push(ctx, said.To(), b.Callback(said))
}

// Push sends a callback once there is a socket. Nothing acknowledges it.
func (b *Bot) Push(ctx context.Context, chat string, body map[string]any) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return fakechat.Await(ctx, func() bool {
		defer b.locked()()
		id, command := rand.Text(), "aibot_event_callback"
		if body["msgtype"] != "event" {
			command, b.callbacks[id] = "aibot_msg_callback", callback{chat, b.current, time.Now()}
		}
		return b.current != nil && write(b.current, id, object{"cmd": command, "body": body}) == nil
	})
}

// Package fakewechat is a strict WeChat iLink: the QR login, polling with a cursor, replies and their quota, and encrypted files.
//
// Unlike the real one, it lets many people write to one bot, so that the suite's checks can run side by side.
package fakewechat

import (
	"context"
	"crypto/aes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"hash/fnv"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ffai/ffai/tests/fakechat"
)

type object = map[string]any

const (
	maxCharacters = 4000
	// quota is how many messages a person can be sent after each of their own, and window for how long.
	quota  = 10
	window = 24 * time.Hour
	hold   = 35 * time.Second
)

// WeChat is one bot.
type WeChat struct {
	fakechat.Ledger
	URL string
	// Digits, if set, are what the phone shows after a scan.
	Digits string

	closing context.Context
	lock    sync.Mutex
	// codes has each QR code's status.
	codes map[string]string
	token string
	// updates are all that has been said. A cursor is a position in them, and confirmed the latest that was polled with.
	updates   []object
	confirmed int
	chats     map[string]*chat
	files     map[string][]byte
}

type chat struct {
	tokens []string
	wrote  time.Time
	left   int
	typing bool
}

// Start serves until cleanup.
func Start(t interface{ Cleanup(func()) }) *WeChat {
	closing, closed := context.WithCancel(context.Background())
	f := &WeChat{closing: closing, codes: map[string]string{}, chats: map[string]*chat{}, files: map[string][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, isFile := strings.CutPrefix(r.URL.Path, "/c2c/"); isFile {
			defer f.locked()()
			_, _ = w.Write(f.files[name])
		} else if answer := f.serve(r); answer != nil {
			fakechat.Answer(w, http.StatusOK, answer)
		} else {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	t.Cleanup(server.Close)
	t.Cleanup(closed)
	f.URL = server.URL
	return f
}

func (f *WeChat) locked() (unlock func()) {
	f.lock.Lock()
	return f.lock.Unlock
}

// Traits implements fakechat.Platform.
func (f *WeChat) Traits() fakechat.Traits {
	return fakechat.Traits{Name: "wechat", Quotes: true, TextBytes: maxCharacters}
}

// Settings implements fakechat.Platform.
func (f *WeChat) Settings() map[string]any { return object{"loginUrl": f.URL} }

// Connect implements fakechat.Platform.
func (f *WeChat) Connect(string) {}

// NewPerson implements fakechat.Platform.
func (f *WeChat) NewPerson(name string) fakechat.Person {
	return fakechat.Person{ID: "o" + rand.Text() + "@im.wechat", Name: name}
}

func failure(ret int, message string) object { return object{"ret": ret, "errmsg": message} }

// reject refuses what no bot should have sent.
func (f *WeChat) reject(message string) object {
	f.Violate("%s", message)
	return failure(-2, message)
}

// request is the body of any call.
type request struct {
	Base    map[string]string `json:"base_info"`
	Cursor  string            `json:"get_updates_buf"`
	Person  string            `json:"ilink_user_id"`
	Ticket  string            `json:"typing_ticket"`
	Status  int
	Message struct {
		To      string `json:"to_user_id"`
		ID      string `json:"client_id"`
		Type    int    `json:"message_type"`
		State   int    `json:"message_state"`
		Context string `json:"context_token"`
		Items   []struct {
			Type int
			Text struct{ Text string } `json:"text_item"`
		} `json:"item_list"`
	} `json:"msg"`
	raw []byte
}

// serve is nil for too many requests.
func (f *WeChat) serve(r *http.Request) object {
	got, call := new(request), r.Method+" "+strings.TrimPrefix(r.URL.Path, "/ilink/bot/")
	got.raw, _ = io.ReadAll(r.Body)
	uin, _ := base64.StdEncoding.DecodeString(r.Header.Get("X-WECHAT-UIN"))
	_, badUIN := strconv.ParseUint(string(uin), 10, 32)
	switch {
	case r.Header.Get("iLink-App-Id") != "bot" || r.Header.Get("iLink-App-ClientVersion") == "":
		return f.reject(call + " does not name its client")
	case call == "GET get_qrcode_status":
		return f.loginStatus(r)
	case badUIN != nil || r.Header.Get("AuthorizationType") != "ilink_bot_token" || json.Unmarshal(got.raw, got) != nil:
		return f.reject(call + " lacks a header, or is not JSON")
	case call == "POST get_bot_qrcode" && r.FormValue("bot_type") == "3":
		return f.newCode()
	case got.Base["channel_version"] == "":
		return f.reject(call + " has no base_info")
	case call == "POST getupdates":
		return f.poll(r, got.Cursor)
	}
	defer f.locked()()
	switch person := f.chats[got.Person]; {
	case !f.signedIn(r):
		return sessionTimeout()
	case call == "POST sendmessage":
		return f.send(got)
	case call == "POST getconfig" && got.Person != "":
		return object{"ret": 0, "typing_ticket": "ticket " + got.Person}
	case call == "POST sendtyping" && person != nil && got.Ticket == "ticket "+got.Person:
		person.typing = got.Status == 1
	case call != "POST msg/notifystart":
		return f.reject("there is no such " + call)
	}
	return failure(0, "")
}

func sessionTimeout() object { return object{"errcode": -14, "errmsg": "session timeout"} }

func (f *WeChat) signedIn(r *http.Request) bool {
	return f.token != "" && r.Header.Get("Authorization") == "Bearer "+f.token && !f.Revoked()
}

// wait holds a long poll until something holds, under the lock.
func (f *WeChat) wait(r *http.Request, holds func() bool) {
	ctx, cancel := context.WithTimeout(r.Context(), hold)
	defer cancel()
	_ = fakechat.Await(ctx, func() bool {
		defer f.locked()()
		return holds() || f.closing.Err() != nil
	})
}

func (f *WeChat) poll(r *http.Request, cursor string) object {
	position, _ := strconv.Atoi(strings.TrimPrefix(cursor, "after "))
	unlock := f.locked()
	if f.signedIn(r) && cursor != "" && r.Context().Err() == nil {
		if position < f.confirmed {
			f.Violate("the cursor went back from %d to %d", f.confirmed, position)
		}
		f.confirmed = max(f.confirmed, position)
	}
	unlock()
	f.wait(r, func() bool { return !f.signedIn(r) || len(f.updates) > position })
	defer f.locked()()
	if !f.signedIn(r) {
		return sessionTimeout()
	}
	return object{"ret": 0, "msgs": slices.Clone(f.updates[position:]), "get_updates_buf": "after " + strconv.Itoa(len(f.updates)), "longpolling_timeout_ms": hold.Milliseconds()}
}

func (f *WeChat) send(got *request) object {
	m, to := got.Message, f.chats[got.Message.To]
	if to == nil || !slices.Contains(to.tokens, m.Context) || m.ID == "" || m.Type != 2 || m.State != 2 || len(m.Items) != 1 || m.Items[0].Type != 1 {
		return f.reject("a message needs its person's context token, an id, its type and state, and one text")
	} else if count := utf8.RuneCountInString(m.Items[0].Text.Text); count == 0 || count > maxCharacters {
		return f.reject("a text is empty or too long")
	}
	switch fault := f.NextFault(m.To); {
	case fault == fakechat.Outage:
		return failure(-1, "")
	case fault == fakechat.Throttle:
		return nil
	case fault == fakechat.Blocked || to.left == 0 || time.Since(to.wrote) > window || !f.Admit(m.To, fakechat.Rate{Count: 5, Per: time.Second}):
		return object{"ret": -2}
	}
	to.left--
	f.Put(m.To, fakechat.Post{ID: m.ID, Text: m.Items[0].Text.Text, Raw: got.raw})
	return object{}
}

// Typing reports whether a person sees the bot typing.
func (f *WeChat) Typing(person fakechat.Person) bool {
	defer f.locked()()
	return f.chats[person.ID] != nil && f.chats[person.ID].typing
}

// Deliver implements fakechat.Platform. The next poll's cursor acknowledges it.
func (f *WeChat) Deliver(ctx context.Context, said fakechat.Said) error {
	unlock := f.locked()
	from, id := f.chats[said.From.ID], fnv.New64a()
	if from == nil {
		from = new(chat)
	}
	f.chats[said.From.ID], from.tokens, from.wrote, from.left = from, append(from.tokens, rand.Text()), time.Now(), quota
	_, _ = id.Write([]byte(said.ID))
	f.updates = append(f.updates, object{
		"message_id": id.Sum64(), "from_user_id": said.From.ID, "create_time_ms": f.SentAt(said).UnixMilli(), "message_type": 1, "message_state": 2,
		"context_token": from.tokens[len(from.tokens)-1], "item_list": f.items(said),
	})
	position := len(f.updates)
	unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return fakechat.Await(ctx, func() bool {
		defer f.locked()()
		return f.confirmed >= position
	})
}

// items spells an image's key in one of iLink's ways, and a file's in another.
func (f *WeChat) items(said fakechat.Said) (items []object) {
	if said.Text != "" {
		items = append(items, object{"type": 1, "text_item": object{"text": said.Text}})
	}
	if said.Quote != "" {
		items[0]["ref_msg"] = object{"message_item": object{"type": 1, "text_item": object{"text": said.Quote}}}
	}
	for _, file := range said.Files {
		key, name := []byte(rand.Text()[:aes.BlockSize]), rand.Text()
		block, _ := aes.NewCipher(key)
		f.files[name] = fakechat.Pad(file.Content, aes.BlockSize)
		for part := range slices.Chunk(f.files[name], aes.BlockSize) {
			block.Encrypt(part, part)
		}
		media := object{"full_url": f.URL + "/c2c/" + name, "encrypt_type": 1, "aes_key": key}
		if strings.HasSuffix(file.Name, ".png") {
			items = append(items, object{"type": 2, "image_item": object{"media": media}})
		} else {
			media["aes_key"] = hex.AppendEncode(nil, key)
			items = append(items, object{"type": 4, "file_item": object{"media": media, "file_name": file.Name, "len": strconv.Itoa(len(file.Content))}})
		}
	}
	return items
}

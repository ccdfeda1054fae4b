package faketeams

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/ffai/ffai/tests/fakechat"
)

const (
	// maxActivityBytes is in UTF-16.
	maxActivityBytes = 70_000
	streamLife       = 2 * time.Minute
)

var (
	perChat = []fakechat.Rate{{Count: 7, Per: time.Second}, {Count: 8, Per: 2 * time.Second}, {Count: 60, Per: 30 * time.Second}, {Count: 1800, Per: time.Hour}}
	perBot  = fakechat.Rate{Count: 50, Per: time.Second}
	mention = regexp.MustCompile(`(?i)<at\b`)
)

type stream struct {
	began    time.Time
	sequence int
	text     string
	ended    bool
	stopped  bool
}

type outbound struct {
	Type, Text string
	Entities   []struct {
		Type, StreamID, StreamType string
		StreamSequence             int
	}
	Attachments []struct {
		ContentType string
		Content     json.RawMessage
	}
}

func (f *Teams) openChat(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Members     []struct{ ID string }
		ChannelData struct{ Tenant struct{ ID string } }
	}
	defer f.locked()()
	switch err := json.NewDecoder(r.Body).Decode(&body); {
	case err != nil || len(body.Members) != 1 || body.ChannelData.Tenant.ID != f.TenantID:
		f.reject(w, http.StatusBadRequest, "BadArgument", "a chat needs one member and the tenant")
	case !f.installed[body.Members[0].ID]:
		refuse(w, http.StatusForbidden, "ForbiddenOperationException", "Bot is not installed in user's personal scope")
	default:
		f.chats[privateChat(body.Members[0].ID)] = body.Members[0].ID
		answer(w, http.StatusCreated, object{"id": privateChat(body.Members[0].ID)})
	}
}

func (f *Teams) takeActivity(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	var sent outbound
	defer f.locked()()
	chat, known := f.chats[r.PathValue("chat")]
	switch err := json.Unmarshal(raw, &sent); {
	case !known:
		f.reject(w, http.StatusNotFound, "ConversationNotFound", r.PathValue("chat"))
	case err != nil || sent.Type != "typing" && (sent.Type != "message" || sent.Text == "" && len(sent.Attachments) == 0):
		f.reject(w, http.StatusBadRequest, "BadArgument", "the activity has nothing to show")
	case 2*len(utf16.Encode([]rune(string(raw)))) > maxActivityBytes:
		f.reject(w, http.StatusRequestEntityTooLarge, "MessageSizeTooBig", "Message size too large.")
	case !f.Admit(chat, perChat...) || !f.Admit("", perBot):
		throttle(w)
	case r.Method == http.MethodPost && sent.Type == "message" && fail(w, f.NextFault(chat)):
	default:
		f.show(w, r, chat, sent, raw)
	}
}

// EndStreams lets the time of every stream run out.
func (f *Teams) EndStreams() {
	defer f.locked()()
	for _, s := range f.streams {
		s.began = s.began.Add(-streamLife - time.Second)
	}
}

// PressStop stops every stream, as the button under a reply does.
func (f *Teams) PressStop() {
	defer f.locked()()
	for _, s := range f.streams {
		s.stopped = true
	}
}

func throttle(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "1")
	refuse(w, http.StatusTooManyRequests, "Throttled", "Too many requests.")
}

func fail(w http.ResponseWriter, fault fakechat.Fault) bool {
	switch fault {
	case fakechat.Outage:
		refuse(w, http.StatusBadGateway, "ServiceError", "Unknown")
	case fakechat.Throttle:
		throttle(w)
	case fakechat.Blocked:
		refuse(w, http.StatusForbidden, "ConversationBlockedByUser", "User blocked the conversation with the bot.")
	case fakechat.None:
	}
	return fault != fakechat.None
}

func (f *Teams) show(w http.ResponseWriter, r *http.Request, chat string, sent outbound, raw []byte) {
	post := fakechat.Post{ID: rand.Text(), Text: sent.Text, Raw: raw, Mentions: len(mention.FindAllString(sent.Text, -1))}
	for _, attachment := range sent.Attachments {
		if problem := readCard(&post, attachment.ContentType, attachment.Content); problem != "" {
			f.reject(w, http.StatusBadRequest, "BadSyntax", problem)
			return
		}
	}
	if r.Method == http.MethodPut {
		if post.ID = r.PathValue("id"); !f.has(chat, post.ID) {
			f.reject(w, http.StatusNotFound, "ActivityNotFoundInConversation", post.ID)
			return
		}
	} else if len(sent.Entities) > 0 && sent.Entities[0].Type == "streaminfo" {
		f.continueStream(w, r, chat, sent, post)
		return
	}
	if sent.Type == "message" {
		f.Put(chat, post)
	}
	answer(w, http.StatusCreated, object{"id": post.ID})
}

func (f *Teams) has(chat, id string) bool {
	_, found := f.Find(chat, id)
	return found
}

func (f *Teams) continueStream(w http.ResponseWriter, r *http.Request, chat string, sent outbound, post fakechat.Post) {
	info, reply := sent.Entities[0], object{}
	s, final := f.streams[info.StreamID], info.StreamType == "final"
	if info.StreamID == "" && info.StreamSequence == 1 {
		s, reply["id"] = &stream{began: time.Now()}, post.ID
	} else {
		post.ID = info.StreamID
	}
	switch {
	case r.PathValue("chat") != privateChat(chat):
		f.reject(w, http.StatusForbidden, "ContentStreamNotAllowed", "only a private chat has streams")
	case s == nil || sent.Text == "" || final != (sent.Type == "message") || final != (info.StreamSequence == 0):
		f.reject(w, http.StatusBadRequest, "BadRequest", "a stream starts at 1, always has text, and ends with a message that has no number")
	case s.stopped:
		refuse(w, http.StatusForbidden, "ContentStreamNotAllowed", "Content stream was canceled by user")
	case s.ended:
		refuse(w, http.StatusForbidden, "ContentStreamNotAllowed", "Content stream is not allowed on an already completed streamed message")
	case time.Since(s.began) > streamLife:
		refuse(w, http.StatusForbidden, "ContentStreamNotAllowed", "Content stream finished due to exceeded streaming time.")
	case !final && info.StreamSequence <= s.sequence:
		f.reject(w, http.StatusBadRequest, "BadRequest", "a stream's numbers must rise")
	case info.StreamType != "informative" && !strings.HasPrefix(sent.Text, s.text):
		refuse(w, http.StatusForbidden, "ContentStreamNotAllowed", "Request streamed content should contain the previously streamed content")
	default:
		if s.sequence, s.ended, post.Open = info.StreamSequence, final, !final; info.StreamType != "informative" {
			s.text = sent.Text
		}
		f.streams[post.ID] = s
		f.Put(chat, post)
		answer(w, http.StatusAccepted, reply)
	}
}

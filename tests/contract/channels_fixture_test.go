package contract_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakechat"
	"github.com/ffai/ffai/tests/fakefeishu"
	"github.com/ffai/ffai/tests/fakemodel"
	"github.com/ffai/ffai/tests/faketeams"
	"github.com/ffai/ffai/tests/fakewechat"
	"github.com/ffai/ffai/tests/fakewecom"
)

// chatPlatforms starts a fake of each platform. TestEveryChannel runs against them all.
var chatPlatforms = map[string]func(*testing.T) fakechat.Platform{
	"teams":          func(t *testing.T) fakechat.Platform { return faketeams.Start(t) },
	"feishu":         func(t *testing.T) fakechat.Platform { return fakefeishu.Start(t) },
	"feishu webhook": func(t *testing.T) fakechat.Platform { return fakefeishu.StartHooked(t) },
	"wecom bot":      func(t *testing.T) fakechat.Platform { return fakewecom.StartBot(t) },
	"wecom app":      func(t *testing.T) fakechat.Platform { return fakewecom.StartApp(t) },
	"wechat":         func(t *testing.T) fakechat.Platform { return fakewechat.Start(t) },
}

// chatWorld is an organisation with a channel named bot, which speaks English.
type chatWorld struct {
	*world
	fakechat.Platform
	// gates has one for each "hold NAME" that the model is sent.
	gates sync.Map
	// members are those that no test has taken yet.
	members chan *deployment.User
}

func newChatWorld(t *testing.T, d *deployment.Deployment, platform fakechat.Platform, members int) *chatWorld {
	w := &chatWorld{Platform: platform, members: make(chan *deployment.User, members)}
	org := d.NewOrg(t, "127.0.0.1")
	var emails []string
	for i := range members {
		emails = append(emails, fmt.Sprintf("m%d@%s.example", i, org.Name))
	}
	w.world = newWorldOn(t, org, setup{script: w.script, reads: tools("stock"), guarded: tools("order"),
		more: "members: [{email: " + strings.Join(emails, ", role: member}, {email: ") + ", role: member}]\n" + w.entry(nil)})
	for _, email := range emails {
		w.members <- keyFor(w.Admin, email)
	}
	platform.Connect(w.status()["webhookUrl"].(string))
	if scanner, scans := platform.(fakechat.Scanner); scans {
		assert.Equal(t, "UNCONFIGURED", w.status()["state"])
		login := w.Admin.Must("POST", "/api/channels/bot/login", nil)
		scanner.Scan(login["content"].(string))
		deployment.Eventually(t, "the login", func() bool {
			return w.Admin.Must("POST", "/api/channels/bot/login/poll", object{"ticket": login["ticket"]})["state"] == "done"
		})
	}
	w.until(t, "ONLINE")
	t.Cleanup(func() { assert.Empty(t, platform.Seen().Violations()) })
	return w
}

// entry is the channel's configuration, with further fields.
func (w *chatWorld) entry(more object) string {
	channel := object{"name": "bot", "language": "en", w.Traits().Name: w.Settings()}
	for name, value := range more {
		channel[name] = value
	}
	encoded, _ := json.Marshal(channel)
	return "channels: [" + string(encoded) + "]\n"
}

func (w *chatWorld) status() object {
	return w.Admin.Must("GET", "/api/channels", nil)["channels"].([]any)[0].(object)
}

func (w *chatWorld) until(t *testing.T, state string) {
	t.Helper()
	deployment.Eventually(t, "the channel to be "+state, func() bool { return w.status()["state"] == state })
}

// script is obedient, but also says what "say JSON" spells, and stops in mid-answer for "hold NAME".
func (w *chatWorld) script(req fakemodel.Request, reply *fakemodel.Reply) {
	var words string
	switch verb, rest, _ := strings.Cut(req.LastUserText(), " "); {
	case verb == "say" && json.Unmarshal([]byte(rest), &words) == nil:
		reply.Text(words)
	case verb == "ramble":
		reply.Text(rambling(w.Traits().TextBytes))
	case verb == "hold":
		reply.Text("Let me ")
		w.gate(rest).wait(reply.Context())
		reply.Text("answer " + rest)
	case verb == "trickle":
		reply.Text("Let me ")
		w.gate(verb).wait(reply.Context())
		reply.Text("never finish")
		<-reply.Context().Done()
	case verb == "do" && len(req.Results()) > 0:
		reply.Text("result: " + req.Results()[0].Output)
	default:
		obedient(req, reply)
	}
}

// rambling is longer than size, and mostly one block of code.
func rambling(size int) string {
	var code strings.Builder
	for i := 0; code.Len() < size; i++ {
		fmt.Fprintf(&code, "line %d 行\n", i)
	}
	return "Here it is:\n\n```text\n" + code.String() + "```\n\nThe end."
}

func (w *chatWorld) gate(name string) gate {
	held, _ := w.gates.LoadOrStore(name, make(gate))
	return held.(gate)
}

// asked lists the requests whose latest message had some text.
func (w *chatWorld) asked(text string) []fakemodel.Request {
	return slices.DeleteFunc(w.model.Requests(), func(req fakemodel.Request) bool { return !strings.Contains(req.LastUserText(), text) })
}

func (w *chatWorld) orders(item string) int {
	return len(slices.DeleteFunc(w.ran(), func(call string) bool { return !strings.HasPrefix(call, "order") || !strings.Contains(call, item) }))
}

// chatter is a member, and their account on the platform.
type chatter struct {
	*deployment.User
	t       *testing.T
	w       *chatWorld
	account fakechat.Person
	// group is where they write, if not in private.
	group string
}

// stranger has a member, whom the bot does not know them to be.
func (w *chatWorld) stranger(t *testing.T) chatter {
	member := *<-w.members
	member.T = t
	return chatter{User: &member, t: t, w: w, account: w.NewPerson(member.Email)}
}

func (w *chatWorld) paired(t *testing.T) chatter {
	c := w.stranger(t)
	c.say("/pair " + c.code())
	c.await("You are talking to me as")
	return c
}

func (c chatter) code() string { return c.Must("POST", "/api/pairings/code", nil)["code"].(string) }

func (c chatter) in(group string) chatter {
	c.group = group
	return c
}

func (c chatter) draft(text string) fakechat.Said {
	return fakechat.Said{ID: rand.Text()[:16], From: c.account, Group: c.group, Mention: c.group != "", Text: text}
}

func (c chatter) deliver(said fakechat.Said) fakechat.Said {
	c.t.Helper()
	require.NoError(c.t, c.w.Deliver(c.t.Context(), said))
	return said
}

func (c chatter) say(text string) fakechat.Said {
	c.t.Helper()
	return c.deliver(c.draft(text))
}

func (c chatter) posts(text string) []fakechat.Post {
	return slices.DeleteFunc(c.w.Seen().Posts(c.draft("").To()), func(post fakechat.Post) bool {
		// Markdown's escapes are not seen.
		return post.Open || !strings.Contains(strings.ReplaceAll(post.Text, `\`, ""), text)
	})
}

// await returns the latest finished post in their chat that has some text.
func (c chatter) await(text string) fakechat.Post {
	c.t.Helper()
	return c.awaitCount(text, 1)
}

func (c chatter) awaitCount(text string, count int) fakechat.Post {
	c.t.Helper()
	for giveUp := time.Now().Add(deployment.Patience); len(c.posts(text)) < count; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			var seen []string
			for _, post := range c.w.Seen().Posts(c.draft("").To()) {
				seen = append(seen, post.Text[:min(len(post.Text), 300)])
			}
			require.Failf(c.t, "no such post", "want %d with %q among %q", count, text, seen)
		}
	}
	found := c.posts(text)
	return found[len(found)-1]
}

// settle returns once all that they have said has been answered.
func (c chatter) settle() {
	c.t.Helper()
	mark := rand.Text()
	c.say(mark)
	c.await("echo: " + mark)
}

// answer presses a card's button or, where there are none, types the command that the card gives for it.
func (c chatter) answer(card fakechat.Post, label string, values map[string]string) fakechat.Said {
	c.t.Helper()
	said := c.draft("")
	if i := slices.IndexFunc(card.Buttons, func(button fakechat.Button) bool { return button.Label == label }); i >= 0 {
		said.Mention, said.Press = false, &fakechat.Press{Post: card, Button: card.Buttons[i], Values: values}
		return c.deliver(said)
	}
	_, command, found := strings.Cut(card.Text, label+": ")
	require.True(c.t, found && !c.w.Traits().Buttons, "the card has no %s: %s", label, card.Text)
	command, _, _ = strings.Cut(command, "\n")
	said.Text = strings.Trim(command, "` ")
	return c.deliver(said)
}

func notificationsOf(user *deployment.User, query string) (found []object) {
	for _, each := range user.Must("GET", "/api/notifications?"+query, nil)["notifications"].([]any) {
		found = append(found, each.(object))
	}
	return found
}

// notified waits for the user's latest notification whose JSON has all of some pieces.
func notified(user *deployment.User, pieces ...string) (found object) {
	user.T.Helper()
	deployment.Eventually(user.T, fmt.Sprint("a notification with ", pieces), func() bool {
		return slices.ContainsFunc(notificationsOf(user, ""), func(each object) bool {
			encoded, _ := json.Marshal(each)
			found = each
			return !slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(string(encoded), piece) })
		})
	})
	return found
}

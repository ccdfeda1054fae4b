package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakechat"
	"github.com/ffai/ffai/tests/faketeams"
)

// chatPause keeps a chat well within Teams' rates.
const chatPause = 3 * time.Second

// Chat is one message in Teams, as its sender saw it.
type Chat struct {
	// Name is its text and its id.
	Name string
	// Pressed is the button that they pressed on its approval, if it had one.
	Pressed string
	// Replies counts the finished posts that end its answer. A crash may repeat one.
	Replies int
	// Stored counts its records in the audit trail, and Paid the runs of the guarded tool.
	Stored, Paid int
}

// chatroom is a company of its own, whose staff talk to FFAI only in Teams.
type chatroom struct {
	*company
	teams  *faketeams.Teams
	people []fakechat.Person
	chats  [][]*Chat
}

func newChatroom(c *company) *chatroom {
	r := &chatroom{company: c, teams: faketeams.Start(c.t), chats: make([][]*Chat, len(c.staff))}
	c.t.Cleanup(func() { assert.Empty(c.t, r.teams.Violations(), "Teams refused requests") })
	settings, _ := json.Marshal(r.teams.Settings())
	c.admin.Apply(fmt.Sprintf("channels: [{name: teams, teams: %s}]", settings))
	r.teams.Connect(c.admin.Must("GET", "/api/channels", nil)["webhookPrefix"].(string) + "teams")
	for i, user := range c.staff {
		r.people = append(r.people, r.teams.NewPerson(user.Email))
		r.deliver(fakechat.Said{ID: "pair", From: r.people[i], Text: fmt.Sprint("/pair ", user.Must("POST", "/api/pairings/code", nil)["code"])})
	}
	return r
}

// deliver tries until it is acknowledged, as a platform does, and then once more.
func (r *chatroom) deliver(said fakechat.Said) {
	ctx, cancel := context.WithTimeout(r.t.Context(), deployment.Patience)
	defer cancel()
	for r.teams.Deliver(ctx, said) != nil && beat.Sleep(ctx, 250*time.Millisecond) == nil {
		continue
	}
	_ = r.teams.Deliver(ctx, said)
}

func (r *chatroom) posts(person fakechat.Person, text string) []fakechat.Post {
	return slices.DeleteFunc(r.teams.Posts(person.ID), func(post fakechat.Post) bool { return post.Open || !strings.Contains(post.Text, text) })
}

func (r *chatroom) await(person fakechat.Person, text string) (found []fakechat.Post) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*deployment.Patience)
	defer cancel()
	beat.Until(ctx, func() bool {
		found = r.posts(person, text)
		return len(found) > 0
	})
	return found
}

func lastWords(name string) string { return strings.Join(words(name, len(stepsOf(name))-1)[:3], "") }

// talk has each person send one message after another until ctx ends.
func (r *chatroom) talk(ctx context.Context) {
	var all sync.WaitGroup
	for i, person := range r.people {
		all.Go(func() {
			for n := 0; beat.Sleep(ctx, chatPause) == nil; n++ {
				chat := &Chat{Name: fmt.Sprintf("%s-teams-%d-%d", []string{"chat", "buy", "look", "buy"}[n%4], i, n), Pressed: []string{"", "Allow", "", "Deny"}[n%4]}
				r.chats[i] = append(r.chats[i], chat)
				r.deliver(fakechat.Said{ID: chat.Name, From: person, Text: chat.Name})
				if chat.Pressed != "" {
					r.press(person, chat)
				}
				r.await(person, lastWords(chat.Name))
			}
		})
	}
	all.Wait()
}

func (r *chatroom) press(person fakechat.Person, chat *Chat) {
	for _, card := range r.await(person, `"`+chat.Name+`"`) {
		if i := slices.IndexFunc(card.Buttons, func(button fakechat.Button) bool { return button.Label == chat.Pressed }); i >= 0 {
			r.deliver(fakechat.Said{ID: "press-" + chat.Name, From: person, Press: &fakechat.Press{Post: card, Button: card.Buttons[i]}})
		}
	}
}

// observeChats needs the audit outbox to be empty.
func (r *chatroom) observeChats() (all []*Chat) {
	stored := map[string]int{}
	for _, record := range r.audit() {
		if _, name, _ := strings.Cut(record.Event.Attributes["message_id"], "/"); record.Event.Type == "message.received" {
			stored[name]++
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, chats := range r.chats {
		for _, chat := range chats {
			chat.Stored, chat.Replies = stored[chat.Name], len(r.posts(r.people[i], lastWords(chat.Name)))
			chat.Paid = len(slices.DeleteFunc(slices.Clone(r.runs[chat.Name]), func(run Run) bool { return run.Tool != guardedTool }))
		}
		all = append(all, chats...)
	}
	return all
}

func (c *checker) chats() {
	for _, chat := range c.Chats {
		switch {
		case chat.Stored == 0 || chat.Replies == 0:
			c.report(LostTurn, chat.Name, "the message was stored %d times, and has %d replies", chat.Stored, chat.Replies)
		case chat.Stored > 1:
			c.report(RepeatedTurn, chat.Name, "the message was stored %d times", chat.Stored)
		case chat.Paid > 0 && chat.Pressed != "Allow":
			c.report(UnapprovedWrite, chat.Name, "%s ran after %q", guardedTool, chat.Pressed)
		case chat.Paid > 1:
			c.report(RepeatedWrite, chat.Name, "%s ran %d times", guardedTool, chat.Paid)
		}
	}
}

func (o *Observed) chatSummary() string {
	var repeated []string
	for _, chat := range o.Chats {
		if chat.Replies > 1 {
			repeated = append(repeated, chat.Name)
		}
	}
	return fmt.Sprintf("%d messages in Teams, of which %d got their reply twice %v\n", len(o.Chats), len(repeated), repeated)
}

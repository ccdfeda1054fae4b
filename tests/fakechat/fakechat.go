// Package fakechat is what the fakes of chat platforms have in common, so that one suite runs against them all.
//
// A fake speaks its platform's protocol to FFAI, refuses what the platform refuses, and keeps
// what people would see in a Ledger.
package fakechat

import (
	"context"
	"time"
)

// Platform is a fake chat platform with one bot.
type Platform interface {
	Traits() Traits
	// Settings is the platform's part of a channel's entry, with valid credentials.
	Settings() map[string]any
	// Connect gives it the channel's webhook address, which is empty for a platform that has none.
	Connect(webhookURL string)
	// NewPerson invents someone who can write to the bot.
	NewPerson(name string) Person
	// Deliver hands FFAI a message, and returns once that is acknowledged, or fails as the platform
	// would for want of that. To deliver the same Said again is a redelivery.
	Deliver(ctx context.Context, said Said) error
	// Seen is the ledger, which a fake embeds.
	Seen() *Ledger
}

// Scanner is a platform whose bots sign in with a QR code.
type Scanner interface {
	Scan(content string)
}

// Forger is a platform that calls a webhook.
type Forger interface {
	// Forge sends a message in each way that FFAI must refuse, and returns the HTTP statuses by the way's name.
	Forge(ctx context.Context, said Said) (map[string]int, error)
}

// Traits say what a platform can do, and so which tests it gets.
type Traits struct {
	// Name is its key in a channel's entry.
	Name string
	// Groups has group chats. Buttons, Tables and Forms are drawn in cards. Edits replaces a card that was sent.
	Groups, Buttons, Tables, Forms, Edits bool
	// Streams shows a reply in a private chat while it is being written.
	Streams bool
	// Quotes tells a bot the words that a message quotes.
	Quotes bool
	// OnlyImages gives a bot no other file.
	OnlyImages bool
	// TextBytes is a length of text that does not fit in one of the adapter's messages.
	TextBytes int
}

// Person has an account on a platform.
type Person struct{ ID, Name string }

// Said is a message to the bot, or a press of one of its buttons.
type Said struct {
	// ID is unique, and short enough for any platform. A fake derives its own ids from it.
	ID   string
	From Person
	// Group names a group chat. It is empty for the person's private chat with the bot.
	Group string
	// Mention names the bot before the text.
	Mention bool
	Text    string
	// Quote is the words of a message that it quotes, on a platform that tells them.
	Quote string
	Files []File
	Press *Press
	// Time is when it was sent: now, if zero.
	Time time.Time
}

// To is the name of its chat in a Ledger.
func (s Said) To() string {
	if s.Group != "" {
		return s.Group
	}
	return s.From.ID
}

// File is an attachment.
type File struct {
	Name    string
	Content []byte
}

// Press is a use of a button on a post.
type Press struct {
	Post   Post
	Button Button
	// Values fill in inputs, by their labels. A choice takes the text of an option.
	Values map[string]string
}

// Post is a message of the bot's as it now stands.
type Post struct {
	ID string
	// Text is all its words, in order. For a card, that is without its buttons.
	Text    string
	Buttons []Button
	// Raw is the platform's own form of it.
	Raw []byte
	// Mentions counts the people whom it would notify by name.
	Mentions int
	// Open says that it is a stream that has not been finished.
	Open bool
}

// Button is one that goes to the bot when it is pressed.
type Button struct {
	Label string
	// Data is whatever the fake needs to press it.
	Data any
}

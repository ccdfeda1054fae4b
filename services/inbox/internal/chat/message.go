package chat

import "time"

// Route is where messages go.
type Route struct {
	// Chat is the platform's lasting id of a private chat, a group or a thread.
	Chat string `json:"chat"`
	// Group says that others than the sender can read it. If in doubt, they can.
	Group bool `json:"group,omitempty"`
	// Address is whatever else the adapter needs to send there, such as a service URL or a context
	// token. A private chat's is kept from its latest message.
	Address string `json:"address,omitempty"`
}

// Inbound is a person's message, or their press of a button. Leave out bots' messages and other events.
type Inbound struct {
	// Key is the same for every delivery of the message, and for no other in the channel.
	Key   string `json:"key"`
	Route Route  `json:"route"`
	// Sender is the platform's lasting id of the person, the same in every chat, and Name what it calls them.
	Sender string `json:"sender"`
	Name   string `json:"name,omitempty"`
	// Mentioned says that it names the bot. In a group, one that does not is dropped unless it is a press.
	Mentioned bool `json:"mentioned,omitempty"`
	// Text is plain or Markdown, without the bot's mention. With no Text, Files or Press, the sender is told that it cannot be read.
	Text string `json:"text,omitempty"`
	// Quote is the words of a message that this one quotes, whose files are among Files.
	Quote string `json:"quote,omitempty"`
	Files []File `json:"files,omitempty"`
	Press *Press `json:"press,omitempty"`
	// ReplyTo comes back with the messages that answer this one.
	ReplyTo string `json:"replyTo,omitempty"`
	// Time is when the platform says that it was sent, if it does.
	Time time.Time `json:"time,omitzero"`
}

// File is an attachment that has yet to be fetched.
type File struct {
	Name string `json:"name"`
	// Source is whatever Fetch needs. It is stored until the file has been fetched.
	Source string `json:"source"`
}

// Press is a use of a Button, or of a Form's.
type Press struct {
	// Action is the Button's.
	Action string `json:"action"`
	// Values are a Form's, by Field.Name: "true" or "false" for a boolean, YYYY-MM-DD for a date,
	// and for a choice the positions of the options, from 0, joined by commas.
	Values map[string]string `json:"values,omitempty"`
}

// Message has either Text or a Card.
type Message struct {
	// Key is the same for every try, and 32 hexadecimal digits. Give it to a platform that drops repeats.
	Key string `json:"-"`
	// Text is Markdown that Inert has been through.
	Text string `json:"text,omitempty"`
	Card *Card  `json:"card,omitempty"`
	// ReplyTo is set if it answers a message. Several may answer one, and much later.
	ReplyTo string `json:"replyTo,omitempty"`
	// Finishes is a stream that Text is the end of. If that is no longer open, send Text by itself.
	Finishes string `json:"finishes,omitempty"`
}

// Card is a message with structure. Apart from a Markdown block, every string in it is plain text
// that a model may have written: draw it so that the platform reads no markup in it.
// An adapter returns a Refused error for a card that it cannot draw or fit.
type Card struct {
	Title  string  `json:"title,omitempty"`
	Blocks []Block `json:"blocks,omitempty"`
}

// Block has one of its fields.
type Block struct {
	Text string `json:"text,omitempty"`
	// Markdown has been through Inert.
	Markdown string `json:"markdown,omitempty"`
	Heading  string `json:"heading,omitempty"`
	// Note is small print.
	Note string `json:"note,omitempty"`
	// Code keeps its spacing.
	Code    string   `json:"code,omitempty"`
	Table   *Table   `json:"table,omitempty"`
	Form    *Form    `json:"form,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
}

// Table has as many cells in each row as it has columns.
type Table struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

// Form is inputs, whose values come with a press of Submit.
type Form struct {
	Fields []Field `json:"fields"`
	Submit Button  `json:"submit"`
}

// The types of a Field.
const (
	FieldText     = "text"
	FieldTextArea = "textarea"
	FieldNumber   = "number"
	FieldBoolean  = "boolean"
	FieldDate     = "date"
	FieldChoice   = "select"
)

// Field is one input.
type Field struct {
	// Name is letters and digits, and unique in the card.
	Name     string `json:"name"`
	Type     string `json:"type"`
	Label    string `json:"label,omitempty"`
	Required bool   `json:"required,omitempty"`
	// Default is spelled as in Press.Values.
	Default  string   `json:"default,omitempty"`
	Options  []string `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`
}

// The styles of a Button, besides the plain one.
const (
	Primary = "primary"
	Danger  = "danger"
)

// Button has an Action or a URL.
type Button struct {
	Label string `json:"label"`
	Style string `json:"style,omitempty"`
	// Action is at most 200 bytes of ASCII.
	Action string `json:"action,omitempty"`
	// Command is what to type in place of pressing it, if anything does the same.
	Command string `json:"command,omitempty"`
	URL     string `json:"url,omitempty"`
}

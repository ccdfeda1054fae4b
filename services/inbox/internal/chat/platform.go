// Package chat is what the pipeline and a chat platform's adapter know of each other.
//
// An adapter only translates: it verifies and decodes what the platform sends, and encodes what
// the pipeline sends. Storing, deduplicating, identity, commands, splitting, pacing and retrying
// are the pipeline's. An adapter does no retry of its own, and keeps nothing that it cannot lose.
//
// Any replica may call Receive, Test, Package and a platform's Login. Everything else is called
// only on the one replica that holds the channel's lease, so it may use Listen's connection.
package chat

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
)

// Platform describes one chat platform.
type Platform struct {
	// Name is its field in Channel's oneof, and the surface of its turns.
	Name string
	// Language is "en" or "zh", for a channel that names none.
	Language string
	// Reaches says that its adapter is a Reacher.
	Reaches bool
	// Destination is the URL that the vault binds a channel's secrets to.
	Destination func(*pb.Channel) string
	// Missing names what a channel lacks before it can connect, such as "clientSecret", or is empty.
	// A secret that it has is a SecretSource that is not nil.
	Missing func(*pb.Channel) string
	// Open does no I/O. It is called again when the channel's settings change.
	Open func(Env) Adapter
	// Login is nil unless its bots sign in with a QR code.
	Login Login
}

// Env is what an adapter works with.
type Env struct {
	// Channel has no secret values.
	Channel *pb.Channel
	// HTTP keeps to the rules for outbound addresses, and follows no redirect. Dial sockets with it too.
	HTTP *http.Client
	// Secret reveals a field of the platform's settings, named as in the contract: "client_secret".
	// It is cached, so ask at each use. It is empty if the field is not set.
	Secret func(ctx context.Context, field string) (string, error)
	// PublicURL is where browsers reach FFAI.
	PublicURL string
}

// Adapter is one channel's. It is also a Receiver, a Listener or both, and may be any of the
// other interfaces here. Its methods are called concurrently. Its errors are shown to admins and
// logged, so they hold no secret; see Error for what they make the pipeline do.
type Adapter interface {
	Limits() Limits
	// Test tries the credentials, and neither sends a message nor evicts a connection. Its warnings
	// name what will not work although the bot does.
	Test(ctx context.Context) (warnings []string, err error)
	// Send sends one message that is within Limits, and returns the platform's id for it, if any.
	Send(ctx context.Context, to Route, message Message) (id string, err error)
	// Fetch opens the content of a file that came with a message.
	Fetch(ctx context.Context, file File) (io.ReadCloser, error)
}

// Download is what Fetch returns if only the download tells the file's name.
type Download struct {
	io.ReadCloser
	Name string
}

// MaxFileBytes is the largest attachment.
const MaxFileBytes = 32 << 20

// Limits are what the pipeline keeps within.
type Limits struct {
	// TextBytes is the longest Message.Text, in UTF-8.
	TextBytes int
	// Cards says that Send draws a Message.Card. Otherwise it gets the card as text, with commands in place of buttons.
	Cards bool
	// Choices says that, although it draws no card, Send draws a card's Choices. They follow the card's text.
	Choices bool
	// Plain says that the platform shows no Markdown. Message.Text has then been through Plain.
	Plain bool
	// PerChat and PerBot count Send, Edit and Progress together.
	PerChat, PerBot []Rate
	// ProgressEvery is the least time between two calls of Progress in a turn.
	ProgressEvery time.Duration
}

// Rate allows Count calls in any stretch of the length Per.
type Rate struct {
	Count int
	Per   time.Duration
}

// Accept stores messages for good, and drops those that it has had before. Acknowledge only after it has returned nil.
type Accept func(ctx context.Context, messages ...Inbound) error

// Request is a call of the channel's webhook, by anyone.
type Request struct {
	Method string
	Query  url.Values
	Header http.Header
	Body   []byte
}

// Response is what a webhook answers.
type Response struct {
	Status      int
	ContentType string
	Body        []byte
}

// Receiver is an adapter that the platform calls.
type Receiver interface {
	// Receive verifies a request before anything else. A refusal is a Response. An error is answered
	// with 503, so that the platform sends the request again.
	Receive(ctx context.Context, request Request, accept Accept) (Response, error)
}

// Listener is an adapter that keeps a socket open, or polls.
type Listener interface {
	// Listen connects once, and returns when ctx ends or the connection breaks. The pipeline calls
	// it again, with growing pauses.
	Listen(ctx context.Context, feed Feed) error
}

// Feed is the pipeline's end of one call of Listen.
type Feed struct {
	// Online says that the platform has taken the credentials. Call it once that is so.
	Online func()
	Accept Accept
	// Cursor is the last that Advance stored, and empty at first and after a new login.
	Cursor string
	// Advance is Accept, with a cursor that commits together with the messages. It fails once the lease is lost.
	Advance func(ctx context.Context, cursor string, messages ...Inbound) error
}

// Editor is an adapter that can replace a card that it sent. Without it, or if it refuses, a line of text follows the card.
type Editor interface {
	Edit(ctx context.Context, to Route, id string, message Message) error
}

// Progress is how a turn stands.
type Progress struct {
	// Stream is what the last call for this reply returned, and empty for the first.
	Stream string
	// ReplyTo is the Inbound.ReplyTo of the message that is being answered.
	ReplyTo string
	// Status is a few words, such as "Working…".
	Status string
	// Text is all of the reply so far, made inert and within TextBytes. It only grows. It may be empty.
	Text string
}

// Progressor is an adapter that can show that the agent is at work: by streaming, or as typing.
type Progressor interface {
	// Progress returns what it needs to go on with a stream, or "" if it has none open. The reply's
	// first Message then has that as Finishes. After an error it is not called again for that reply,
	// and ErrStopped cancels the turn.
	Progress(ctx context.Context, to Route, progress Progress) (stream string, err error)
}

// Reacher is an adapter whose people are known to the directory by their Entra object ids, which are then its senders.
type Reacher interface {
	// Tenant is the Entra tenant. Receive refuses anyone of another.
	Tenant() string
	// Reach opens a private chat with someone who may never have written to the bot.
	Reach(ctx context.Context, objectID string) (Route, error)
	// Email is the address that the tenant has verified for a sender, and empty for a guest.
	Email(ctx context.Context, in Route, objectID string) (string, error)
}

// Packager is an adapter whose bot is installed from a file.
type Packager interface {
	Package() (fileName string, content []byte, err error)
}

// The states of a login.
const (
	LoginWaiting = "waiting"
	LoginScanned = "scanned"
	// LoginDigits says that the phone shows digits, which the next Poll must have.
	LoginDigits  = "digits"
	LoginExpired = "expired"
	LoginDone    = "done"
)

// Login signs a bot in with a QR code. Its two calls may come to different replicas.
type Login interface {
	// Start returns the text of the code, and a ticket for Poll.
	Start(ctx context.Context, env Env) (content, ticket string, err error)
	// Poll waits for up to 40 s.
	Poll(ctx context.Context, env Env, ticket, digits string) (LoginStep, error)
}

// LoginStep is how a login stands.
type LoginStep struct {
	// Ticket is for the next Poll.
	State, Ticket string
	// SignedIn comes with LoginDone. It is a copy of env.Channel that has the new credentials as
	// values, which is then applied as an admin's change would be.
	SignedIn *pb.Channel
}

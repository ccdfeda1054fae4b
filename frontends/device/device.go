// Package device makes a program one of its user's devices: it connects outward to
// a server, and runs the tools that the user consents to here.
//
// A surface gives Attach its tools and a way to ask the user. Each call has a goroutine
// of its own, so tools run concurrently, but the user is asked one question at a time.
// Nothing that the server sends can grant a consent or add a folder.
package device

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
)

// The capabilities of this package's tools.
const (
	ReadFiles      = "fs.read"
	WriteFiles     = "fs.write"
	ListFiles      = "fs.list"
	ReadClipboard  = "clipboard.read"
	WriteClipboard = "clipboard.write"
	Notify         = "notify"
	OpenFiles      = "app.open"
	OpenLinks      = "shell.openExternal"
	RunCommands    = "shell.exec"
)

// Config is what a surface supplies.
type Config struct {
	// URL has no trailing slash.
	URL, Token string
	// HTTP may be nil. Redirects are never followed.
	HTTP *http.Client
	// Name is the machine's host name when empty.
	Name string
	// Surface is "desktop" or "cli".
	Surface string
	// Transient devices have a new id each time, and serve only the turns whose message names them.
	Transient bool
	Store     *Store
	Tools     []Tool
	// Ask shows a question and waits. It must take the question down when ctx ends.
	// When nil, only remembered consents count.
	Ask func(ctx context.Context, question Question) (Answer, error)
	// Connected, if set, hears each time that the server is lost or found again.
	Connected func(online bool)
	// Log may be nil.
	Log *slog.Logger
}

// Tool is the device's half of one of the server's client tools.
type Tool struct {
	// Name is the server's, such as "LocalFile.read".
	Name string
	// Capability is what the device declares for it.
	Capability string
	// Plan checks a call and says what it would do. It acts on nothing, and its error tells the
	// model nothing of the machine, since there is no consent yet.
	Plan func(Call) (*Action, error)
}

// Call is what the server asks for. None of it is trusted.
type Call struct {
	// SessionID is the conversation, if there is one.
	SessionID string
	Input     json.RawMessage
	// Content is a file's bytes.
	Content []byte
}

// Action is a checked call.
type Action struct {
	// Scopes are what consent is needed for, each under the tool's capability: folders, or a site.
	// With none, it is for the capability as a whole.
	Scopes []string
	// Detail shows the user exactly what will happen: the path, address or command.
	Detail string
	// Replaces says that a file which is there would be lost.
	Replaces bool
	// EveryTime keeps the consent from being remembered.
	EveryTime bool
	// Run is called at most once, and only with consent. It should stop when ctx ends.
	Run func(ctx context.Context) (Result, error)
}

// Result is what the model gets.
type Result struct {
	Output string
	// Image is a PNG or JPEG.
	Image []byte
	// Content is a file's bytes.
	Content []byte
	// Failed marks output that reports a failure, such as a command's.
	Failed bool
}

// Question asks the user for consent. Detail and Scopes hold a model's text: show them only as text.
type Question struct {
	Tool, Capability string
	Scopes           []string
	Detail           string
	// Replaces is the Action's, and must be shown.
	Replaces bool
	// MayRemember says whether to offer Always.
	MayRemember bool
	// Unattended says that a task, a schedule or a timer asks. It must be shown, since Always then covers those too.
	Unattended bool
}

// Answer is the user's.
type Answer int

// The answers.
const (
	Refuse Answer = iota
	Once
	// Always lasts until it is revoked from the Store.
	Always
)

// Errors of Host.Run, after which the device is no longer attached.
var (
	ErrRemoved   = errors.New("this device was removed from the account")
	ErrReplaced  = errors.New("another process has attached as this device")
	ErrSignedOut = errors.New("the server no longer takes this device's key")
)

// ErrStopped, returned or wrapped by Action.Run, reports that the user stopped the call.
var ErrStopped = errors.New("the user stopped it on the device")

// NewTool makes a Tool whose input decodes into T.
func NewTool[T any](name, capability string, plan func(input T, call Call) (*Action, error)) Tool {
	return Tool{Name: name, Capability: capability, Plan: func(call Call) (*Action, error) {
		var input T
		if err := json.Unmarshal(call.Input, &input); err != nil {
			return nil, err
		}
		return plan(input, call)
	}}
}

// Package engines describes the programs that do digital employees' tasks: what
// each can do, and how it is set up to reach models and permissions through FFAI.
package engines

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
)

// The engines that other packages name.
const (
	FFAI   = "ffai"
	Hermes = "hermes"
)

// What an engine finds in its sandbox.
const (
	// Folder holds its installation.
	Folder = "/opt/ffai-engine"
	// Launcher, in that folder, speaks ACP on its standard streams.
	Launcher = "start"
	WorkDir  = "/work"
	homeDir  = "/home/user"
	// Address is FFAI, for this task alone.
	Address = "127.0.0.1:7421"
	URL     = "http://" + Address
	// TokenVariable holds the task's token.
	TokenVariable = "FFAI_TASK_TOKEN"
	// PermissionPath takes an Action, and answers 200 if it may go ahead, or 403 and why not.
	PermissionPath = "/permission"
	// MCPPath serves a phone operator's tools, under the name PhoneServer.
	MCPPath     = "/mcp"
	PhoneServer = "phone"
)

// Engine is one program.
type Engine struct {
	Name, Title string
	// Version names the pinned packages, and changes when they do.
	Version string
	Resumes bool
	MCP     bool
	// Phone says that it can be a phone operator: it asks before each of PhoneServer's tools, for as long as that takes.
	Phone bool
	// NeedsShell says that it reads or writes files through commands.
	NeedsShell bool
	// Loads says that its session/resume opens a new session in place of an unknown one, so session/load must be used,
	// which answers {} for an unknown one.
	Loads bool
	// Mode is the ACP session mode to choose, if any.
	Mode string
	// Command speaks ACP on its standard streams. It is a line of shell, in which $E is Folder.
	Command string
	// Prepare is nil for FFAI's own agent.
	Prepare func(Setup) Launch
}

// Setup is what differs between runs.
type Setup struct {
	Model, Token string
	Shell        bool
}

// Launch is how to start an engine.
type Launch struct {
	Args []string
	Env  map[string]string
	// Settings are files by their paths in the home folder. They last, so they hold no token.
	Settings map[string]string
	// Meta goes with the ACP request that opens a session.
	Meta map[string]json.RawMessage
}

// All is in the order in which they are shown.
var All = []Engine{{Name: FFAI, Title: "FFAI", Resumes: true, MCP: true}, codex, claudeCode, pi, hermes, dsh}

// Find looks an engine up by name.
func Find(name string) (Engine, bool) {
	if at := slices.IndexFunc(All, func(e Engine) bool { return e.Name == name }); at >= 0 {
		return All[at], true
	}
	return Engine{}, false
}

// Names are those of All.
func Names() (names []string) {
	for _, engine := range All {
		names = append(names, engine.Name)
	}
	return names
}

// CheckPhone says why an engine cannot be a phone operator.
func CheckPhone(name string) error {
	if engine, _ := Find(name); !engine.Phone {
		return fmt.Errorf("the engine %s cannot operate a phone; %s can", name, Hermes)
	}
	return nil
}

// Sandboxed is false for FFAI's own agent, which needs no installation.
func (e Engine) Sandboxed() bool { return e.Prepare != nil }

//go:embed locks
var locks embed.FS

// Lock pins every package: with npm's package.json and package-lock.json, or with pip's requirements.txt.
func (e Engine) Lock() fs.FS {
	lock, _ := fs.Sub(locks, "locks/"+e.Name) // The name is a valid path.
	return lock
}

// OnNode is true of an engine from npm, and false of one from PyPI.
func (e Engine) OnNode() bool {
	_, err := fs.Stat(e.Lock(), "package-lock.json")
	return err == nil
}

type object = map[string]any

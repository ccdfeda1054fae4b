// Package surfaces names where a message can be written.
package surfaces

import (
	"slices"

	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
)

const (
	// API is the surface of a message that names none.
	API = "api"
	// MCP is an outside agent's, which calls tools and sends no message.
	MCP = "mcp"
)

var (
	// Clients are FFAI's own.
	Clients = []string{"web", "desktop", "mobile", "cli", API}
	// Chats are the platforms that a Channel can be on.
	Chats = chats()
	// All leaves out MCP.
	All = slices.Concat(Clients, Chats)
)

func chats() (names []string) {
	platforms := new(inboxv1.Channel).ProtoReflect().Descriptor().Oneofs().ByName("platform").Fields()
	for i := range platforms.Len() {
		names = append(names, string(platforms.Get(i).Name()))
	}
	return names
}

// Package settings stores, checks and changes all that an organisation configures of its tools.
package settings

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
)

const defaultTimeout = 300 * time.Second

// Server is a configured MCP server or gRPC service.
type Server struct {
	Name string `json:"name"`
	Connection
	ReadOnly       []string `json:"readOnly,omitempty"`
	Edits          []string `json:"edits,omitempty"`
	TimeoutSeconds int32    `json:"timeoutSeconds,omitempty"`
}

// Connection is the part of a server whose change needs a new connection.
type Connection struct {
	URL     string   `json:"url,omitempty"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Secrets are the headers or the variables, in order of name.
	Secrets []Secret `json:"secrets,omitempty"`
	// GRPC says that the URL is a gRPC service's, and not an MCP server's.
	GRPC bool `json:"grpc,omitempty"`
	// OAuth is nil unless each user signs in.
	OAuth *OAuth `json:"oauth,omitempty"`
	// ByOperator says that the operator made the last change, so the URL may be private.
	ByOperator bool `json:"byOperator,omitempty"`
}

// Secret is a header or variable whose value is in the vault.
type Secret struct {
	Name      string `json:"name"`
	BindingID string `json:"binding"`
	// Reference is the encoded SecretSource, and is empty for a literal value.
	Reference []byte `json:"reference,omitempty"`
}

// Load returns previous, which may be nil, if nothing has changed since.
func Load(ctx context.Context, database *store.DB, orgID string, previous *Settings) (*Settings, error) {
	if previous == nil {
		previous = &Settings{}
	}
	row, err := db.New(database.As(store.Scope{OrgID: orgID})).GetSettings(ctx, db.GetSettingsParams{OrgID: orgID, KnownRevision: previous.Revision})
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return previous, nil
	case err != nil:
		return nil, err
	case row.Revision == previous.Revision:
		return previous, nil
	}
	loaded := &Settings{Revision: row.Revision}
	return loaded, json.Unmarshal(row.Document, loaded)
}

// Server returns nil for an unknown name.
func (s *Settings) Server(name string) *Server {
	for i := range s.Servers {
		if s.Servers[i].Name == name {
			return &s.Servers[i]
		}
	}
	return nil
}

// Reads reports whether the administrator listed a tool as changing nothing.
func (s *Server) Reads(tool string) bool {
	return slices.Contains(s.ReadOnly, tool)
}

// Timeout is how long one call may take.
func (s *Server) Timeout() time.Duration {
	if s.TimeoutSeconds == 0 {
		return defaultTimeout
	}
	return time.Duration(s.TimeoutSeconds) * time.Second
}

// Destination is the whole address, which secrets and approvals are bound to. It may hold a key.
func (c *Connection) Destination() string {
	if c.Command == "" {
		return c.URL
	}
	words := append([]string{c.Command}, c.Args...)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r == ' ' || r == '"' || !unicode.IsPrint(r) }) {
			words[i] = strconv.Quote(word)
		}
	}
	return "stdio:" + strings.Join(words, " ")
}

// origin is as much of the address as the audit trail may have.
func (c *Connection) origin() string {
	if address, err := url.Parse(c.URL); err == nil && c.Command == "" {
		return address.Scheme + "://" + address.Host
	}
	return "stdio:" + c.Command
}

// SecretNames lists the headers or variables.
func (c *Connection) SecretNames() string {
	names := make([]string, len(c.Secrets))
	for i, secret := range c.Secrets {
		names[i] = secret.Name
	}
	if c.OAuth != nil {
		names = append(names, "oauth")
	}
	return strings.Join(names, ",")
}

func bindingsOf(secrets []Secret) (ids []string) {
	for _, secret := range secrets {
		ids = append(ids, secret.BindingID)
	}
	return ids
}

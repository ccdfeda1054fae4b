package settings

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
)

// OAuth says that each user signs in to a server.
type OAuth struct {
	ClientID string `json:"clientId,omitempty"`
	Issuer   string `json:"issuer,omitempty"`
	// ClientSecret has at most one, bound to the issuer.
	ClientSecret []Secret `json:"clientSecret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
	// Listed is a digest of the stored tool list, so that every replica notices a new one. It is empty before the first.
	Listed string `json:"listed,omitempty"`
}

// UserSecrets starts the names of all that users keep in the vault for a server.
func UserSecrets(server string) string { return KindServers + "/" + server + "/" }

// keepsGrants reports whether the tokens that were issued for s still suit next.
func (s *Server) keepsGrants(next *Server) bool {
	return s != nil && next != nil && s.OAuth != nil && next.OAuth != nil &&
		s.URL == next.URL && s.OAuth.Issuer == next.OAuth.Issuer && s.OAuth.ClientID == next.OAuth.ClientID
}

func (e *Editor) putOAuth(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest, want *tooldispatchv1.OAuth, old, next *Server, path string) (err error) {
	if want == nil {
		return nil
	}
	next.OAuth = &OAuth{ClientID: want.GetClientId(), Issuer: want.GetIssuer(), Scopes: slices.Compact(slices.Sorted(slices.Values(want.GetScopes())))}
	if old.keepsGrants(next) {
		next.OAuth.Listed = old.OAuth.Listed
	}
	switch {
	case next.URL == "":
		d.violations.Add(path, "goes with a url, not a command")
	case slices.ContainsFunc(next.Secrets, func(s Secret) bool { return strings.EqualFold(s.Name, "Authorization") }):
		d.violations.Add(path, "cannot come with an Authorization header")
	case hasControl(want.GetClientId()):
		d.violations.Add(path+".clientId", "must not hold control characters")
	case want.GetClientSecret() != nil && (want.GetClientId() == "" || want.GetIssuer() == ""):
		d.violations.Add(path+".clientSecret", "needs a clientId, and the issuer that it may be sent to")
	case want.GetIssuer() != "" && d.checkPlainURL(want.GetIssuer(), path+".issuer"):
		if err = e.checkReach(ctx, d, want.GetIssuer(), path+".issuer"); err != nil || want.GetClientSecret() == nil {
			return err
		}
		var bound Server
		// The secret gets tokens that go to the URL, and an issuer that takes no resource cannot tell that it has changed.
		if old != nil && old.OAuth != nil && old.URL == next.URL {
			bound.URL, bound.Secrets = old.OAuth.Issuer, old.OAuth.ClientSecret
		}
		next.OAuth.ClientSecret = make([]Secret, 1)
		next.OAuth.ClientSecret[0], err = e.bind(ctx, d, &bound, "clientSecret", path+".clientSecret", &directoryv1.BindSecretRequest{
			Label: UserSecrets(next.Name) + "oauth/clientSecret", Destination: want.GetIssuer(),
			Source: want.GetClientSecret(), DryRun: req.GetDryRun(), PlannedSecrets: req.GetPlannedSecrets(),
		})
	}
	return err
}

func (o *OAuth) describe(entry *tooldispatchv1.McpServer, toOperator bool) (err error) {
	if o == nil {
		return nil
	}
	entry.Oauth = &tooldispatchv1.OAuth{ClientId: o.ClientID, Issuer: o.Issuer, Scopes: o.Scopes}
	for _, secret := range o.ClientSecret {
		entry.Oauth.ClientSecret, err = secret.source(toOperator)
	}
	return err
}

func (o *OAuth) secrets() []Secret {
	if o == nil {
		return nil
	}
	return o.ClientSecret
}

// summary is for the audit trail.
func (o *OAuth) summary() string {
	if o == nil {
		return "off"
	}
	return fmt.Sprintf("client=%s issuer=%s scopes=%s", o.ClientID, o.Issuer, strings.Join(o.Scopes, " "))
}

// Host is as much of a URL as every member may see.
func (c *Connection) Host() string {
	address, _ := url.Parse(c.URL) // It was checked when stored.
	return address.Host
}

// endGrants deletes what users and the registry kept for the servers that were
// removed or moved. What a failure leaves does not open for the new address.
func (e *Editor) endGrants(ctx context.Context, before, after *Settings) {
	ctx, scope := context.WithoutCancel(ctx), store.ScopeOf(ctx)
	for _, old := range before.Servers {
		if old.OAuth != nil && !old.keepsGrants(after.Server(old.Name)) {
			_, _ = e.Users.DropUserSecrets(ctx, &directoryv1.DropUserSecretsRequest{Prefix: UserSecrets(old.Name)})
			_ = db.New(e.DB.As(scope)).DeleteListing(ctx, db.DeleteListingParams{OrgID: scope.OrgID, Server: old.Name})
		}
	}
}

// PutListing makes the tools that an administrator was shown the whole organisation's.
func (e *Editor) PutListing(ctx context.Context, listed *Server, tools []byte) error {
	digest, orgID := fmt.Sprintf("%x", sha256.Sum256(tools)), identity.From(ctx).OrgID
	_, err := e.edit(ctx, false, func(d *draft) error {
		server := d.Server(listed.Name)
		if !listed.keepsGrants(server) {
			return nil
		}
		if next := *server.OAuth; next.Listed != digest {
			next.Listed = digest
			server.OAuth = &next
			d.note(KindServers, server.Name, "update", map[string]string{"tool_list": digest})
		}
		return db.New(e.DB.As(store.Scope{OrgID: orgID})).PutListing(ctx, db.PutListingParams{OrgID: orgID, Server: server.Name, Tools: tools})
	})
	return err
}

package oauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

const maxDocumentBytes = 1 << 20

// resourceMetadata is what an MCP server says of itself (RFC 9728).
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// issuerMetadata is what an authorisation server does (RFC 8414).
type issuerMetadata struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	Registration  string   `json:"registration_endpoint"`
	Revocation    string   `json:"revocation_endpoint"`
	Scopes        []string `json:"scopes_supported"`
	PKCE          []string `json:"code_challenge_methods_supported"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
	NamesItself   bool     `json:"authorization_response_iss_parameter_supported"`
	// EntraHost is set only by Entra ID, which has PKCE without saying so, and refuses a resource that is not its scopes' own.
	EntraHost string `json:"cloud_instance_name"`
}

// isEntra believes only an issuer that the administrator chose. With no resource, the scopes alone say whom
// a token is for, so the server must not choose those either.
func (m issuerMetadata) isEntra(server *settings.Server) bool {
	return m.EntraHost != "" && server.OAuth.Issuer != "" && len(server.OAuth.Scopes) > 0
}

// client is for an address that a server named. The operator vouches only for the hosts that they wrote.
func (a *Accounts) client(ctx context.Context, server *settings.Server, address string) *http.Client {
	written := slices.Contains([]string{hostOf(server.URL), hostOf(server.OAuth.Issuer)}, hostOf(address))
	return a.Guard.Client(identity.From(ctx).OrgID, server.ByOperator && written)
}

func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Hostname()
	}
	return ""
}

// checkAddress keeps credentials off plain HTTP, unless the server itself is on it.
func checkAddress(server *settings.Server, address string) error {
	u, err := egress.ParseURL(address)
	if err == nil && u.Scheme != "https" && strings.HasPrefix(strings.ToLower(server.URL), "https:") {
		err = errors.New("must use https")
	}
	if err != nil {
		return fmt.Errorf("the address %.200q %w", address, err)
	}
	return nil
}

// exchange gets a JSON document or, given a body, posts one.
func (a *Accounts) exchange(ctx context.Context, server *settings.Server, address string, body []byte, into any) error {
	if err := checkAddress(server, address); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if req.Header.Set("Accept", "application/json"); body != nil {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := a.client(ctx, server, address).Do(req)
	if err != nil {
		return egress.WithoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %d", req.URL.Host, resp.StatusCode)
	}
	if json.NewDecoder(io.LimitReader(resp.Body, maxDocumentBytes)).Decode(into) != nil {
		return fmt.Errorf("%s did not answer with the JSON that was expected", req.URL.Host)
	}
	return nil
}

// first returns the first document that can be read, or else the first error.
func first[T any](ctx context.Context, a *Accounts, server *settings.Server, addresses ...string) (none T, err error) {
	for _, address := range slices.Compact(addresses) {
		var document T
		failed := a.exchange(ctx, server, address, nil, &document)
		if failed == nil {
			return document, nil
		}
		err = cmp.Or(err, failed)
	}
	return none, err
}

// split takes a checked address, and leaves no final slash.
func split(address string) (origin, path string) {
	u, _ := url.Parse(address)
	return u.Scheme + "://" + strings.ToLower(u.Host), strings.TrimRight(u.EscapedPath(), "/")
}

func (a *Accounts) findResource(ctx context.Context, server *settings.Server, named string) (resourceMetadata, error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	origin, path := split(server.URL)
	addresses := []string{origin + wellKnown + path, origin + wellKnown}
	if named != "" {
		addresses = []string{named}
	}
	found, err := first[resourceMetadata](ctx, a, server, addresses...)
	if err != nil && named == "" {
		// Servers from before that document are their own issuer.
		return resourceMetadata{Resource: origin + path, Issuers: []string{cmp.Or(server.OAuth.Issuer, origin)}}, nil
	}
	if err = cmp.Or(err, checkAddress(server, found.Resource)); err != nil {
		return found, fmt.Errorf("its resource metadata cannot be used: %w", err)
	}
	// Or it could have a user fetch it a token for another server.
	if claimedOrigin, claimedPath := split(found.Resource); !strings.HasPrefix(origin+path+"/", claimedOrigin+claimedPath+"/") {
		return found, fmt.Errorf("its metadata is for another resource, %.200q", found.Resource)
	}
	return found, nil
}

func (a *Accounts) findIssuer(ctx context.Context, server *settings.Server, named []string) (found issuerMetadata, err error) {
	if len(named) == 0 {
		return found, errors.New("its metadata names no authorisation server")
	}
	issuer := named[0]
	if pinned := server.OAuth.Issuer; pinned != "" {
		i := slices.IndexFunc(named, func(other string) bool { return sameIssuer(other, pinned) })
		if i < 0 {
			return found, fmt.Errorf("it names the authorisation server %.200q, not the configured %q", issuer, pinned)
		}
		issuer = named[i]
	}
	if err := checkAddress(server, issuer); err != nil {
		return found, err
	}
	const openID = "/.well-known/openid-configuration"
	origin, path := split(issuer)
	found, err = first[issuerMetadata](ctx, a, server, origin+"/.well-known/oauth-authorization-server"+path, origin+openID+path, origin+path+openID)
	switch {
	case err != nil:
		return found, fmt.Errorf("its authorisation server's metadata cannot be read: %w", err)
	case found.EntraHost != "" && found.Registration == "" && !found.isEntra(server):
		return found, errors.New("its authorisation server is Entra ID: an administrator must configure oauth.issuer, oauth.clientId and oauth.scopes")
	// The metadata for all of Entra's tenants has a blank in its issuer.
	case !sameIssuer(found.Issuer, issuer) && (!found.isEntra(server) || !strings.Contains(found.Issuer, "/{tenantid}/")):
		return found, fmt.Errorf("the metadata of %.200q is for another issuer, %.200q", issuer, found.Issuer)
	case !slices.Contains(found.PKCE, "S256") && !found.isEntra(server):
		return found, errors.New("its authorisation server does not offer PKCE with S256")
	}
	return found, cmp.Or(checkAddress(server, found.Authorization), checkAddress(server, found.Token))
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// enrol returns the configured client, or registers one for this connection alone.
func (a *Accounts) enrol(ctx context.Context, server *settings.Server, issuer issuerMetadata, redirectURL string) (registration, error) {
	methods := []string{authBasic, authPost, authNone}
	if server.OAuth.ClientID != "" && len(server.OAuth.ClientSecret) == 0 {
		return registration{ID: server.OAuth.ClientID, AuthMethod: authNone}, nil
	} else if server.OAuth.ClientID != "" {
		methods = methods[:2]
	}
	method := methods[max(slices.IndexFunc(methods, func(m string) bool { return slices.Contains(issuer.AuthMethods, m) }), 0)]
	client := registration{ID: server.OAuth.ClientID, AuthMethod: method}
	if client.ID != "" {
		return client, nil
	}
	if issuer.Registration == "" {
		return client, fmt.Errorf("%s takes no registrations: an administrator must register %s there, and configure oauth.clientId", issuer.Issuer, redirectURL)
	}
	kind := "web"
	if !strings.HasPrefix(redirectURL, "https:") {
		kind = "native"
	}
	request, _ := json.Marshal(map[string]any{ // Strings always encode.
		"client_name": "FFAI", "application_type": kind, "redirect_uris": []string{redirectURL}, "token_endpoint_auth_method": method,
		"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"},
	})
	if err := a.exchange(ctx, server, issuer.Registration, request, &client); err != nil || client.ID == "" {
		return client, fmt.Errorf("FFAI could not register itself: %w", cmp.Or(err, errors.New("it got no client id")))
	}
	if client.Secret == "" {
		client.AuthMethod = authNone
	}
	return client, nil
}

package oauth

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/grants"
	"github.com/ffai/ffai/libs/text"
	"github.com/ffai/ffai/services/tooldispatch/internal/mcpclient"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

const (
	// offlineScope is what some issuers want before they give a refresh token.
	offlineScope = "offline_access"
	maxScopes    = 100
)

// attempt is a grant that waits for its user's consent.
type attempt struct {
	grants.Attempt
	Grant             grant
	IssuerNamesItself bool
}

func cannotConnect(server *settings.Server, cause error) error {
	if fault.Transient(cause) {
		return cause
	}
	return status.Errorf(codes.FailedPrecondition, "%s cannot be connected: %s", server.Name, text.Storable(status.Convert(cause).Message()))
}

// Start returns the page on which the user consents. The challenge is the server's answer to a stranger.
func (a *Accounts) Start(ctx context.Context, server *settings.Server, challenge mcpclient.Challenge) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, grants.StepTimeout)
	defer cancel()
	resource, err := a.findResource(ctx, server, challenge.Metadata)
	if err != nil {
		return "", cannotConnect(server, err)
	}
	issuer, err := a.findIssuer(ctx, server, resource.Issuers)
	if err != nil {
		return "", cannotConnect(server, err)
	}
	begun := attempt{
		Attempt: grants.NewAttempt(a.RedirectURL(ctx, server)), IssuerNamesItself: issuer.NamesItself,
		Grant: grant{Issuer: issuer.Issuer, Resource: resource.Resource, TokenURL: issuer.Token, RevocationURL: issuer.Revocation},
	}
	if begun.Grant.Client, err = a.enrol(ctx, server, issuer, begun.RedirectURL); err != nil {
		return "", cannotConnect(server, err)
	}
	if begun.Grant.Scopes, err = a.scopes(ctx, server, challenge.Scopes, resource.Scopes); err != nil {
		return "", err
	}
	if slices.Contains(issuer.Scopes, offlineScope) {
		begun.Grant.Scopes = union(begun.Grant.Scopes, []string{offlineScope})
	}
	options := []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("resource", resource.Resource)}
	if issuer.isEntra(server) {
		begun.Grant.Resource, options = "", nil
	}
	if _, err := a.keeper.Save(ctx, slot(server, attemptSlot), begun, ""); err != nil {
		return "", err
	}
	return begun.ConsentURL(issuer.Authorization, begun.Grant.Client.ID, begun.Grant.Scopes, options...), nil
}

// scopes are the administrator's, if there are any, whatever the server asks for.
func (a *Accounts) scopes(ctx context.Context, server *settings.Server, challenged, supported []string) ([]string, error) {
	if len(server.OAuth.Scopes) > 0 {
		return server.OAuth.Scopes, nil
	}
	if len(challenged) == 0 {
		challenged = supported
	}
	var wanted []string
	_, err := a.keeper.Load(ctx, slot(server, scopesSlot), &wanted)
	return union(challenged, wanted), err
}

func union(lists ...[]string) []string {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	return all[:min(len(all), maxScopes)]
}

// Finish exchanges the code in the address that the user's browser was sent back to.
func (a *Accounts) Finish(ctx context.Context, server *settings.Server, callback string) (scopes string, err error) {
	var begun attempt
	answer, err := a.keeper.Answer(ctx, slot(server, attemptSlot), &begun, callback, server.Name)
	switch {
	case err != nil:
		return "", err
	case (answer.Has("iss") || begun.IssuerNamesItself) && answer.Get("iss") != begun.Grant.Issuer:
		return "", fault.Invalid("callbackUrl", "does not come from %s, the issuer that was asked", begun.Grant.Issuer)
	case answer.Get("code") == "":
		return "", status.Errorf(codes.FailedPrecondition, "%s was not connected: its issuer said %.300q", server.Name, cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grants.StepTimeout)
	defer cancel()
	if err := a.redeem(ctx, server, &begun.Grant, begun.Exchange(answer.Get("code"))); err != nil {
		return "", cannotConnect(server, err)
	}
	_, err = a.keeper.Save(ctx, slot(server, grantSlot), begun.Grant, "")
	return strings.Join(begun.Grant.Scopes, " "), err
}

// Disconnect deletes the user's tokens, whether or not their issuer then revokes them.
func (a *Accounts) Disconnect(ctx context.Context, server *settings.Server) (revoked bool, err error) {
	var held grant
	version, err := a.keeper.Load(ctx, slot(server, grantSlot), &held)
	if err != nil {
		return false, err
	} else if version == "" {
		return false, status.Errorf(codes.NotFound, "you have not connected %s", server.Name)
	}
	for _, name := range []string{scopesSlot, attemptSlot, grantSlot} {
		if _, err := a.keeper.Save(ctx, slot(server, name), nil, ""); err != nil {
			return false, err
		}
	}
	return a.revoke(ctx, server, &held), nil
}

func (a *Accounts) revoke(ctx context.Context, server *settings.Server, held *grant) bool {
	ctx, cancel := context.WithTimeout(ctx, grants.StepTimeout)
	defer cancel()
	secret, err := a.clientSecret(ctx, server, held)
	if err != nil || checkAddress(server, held.RevocationURL) != nil {
		return false
	}
	form := url.Values{"token": {cmp.Or(held.Refresh, held.Access)}}
	if held.Client.AuthMethod != authBasic {
		form.Set("client_id", held.Client.ID)
	}
	if held.Client.AuthMethod == authPost {
		form.Set("client_secret", secret)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, held.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return false
	}
	if req.Header.Set("Content-Type", "application/x-www-form-urlencoded"); held.Client.AuthMethod == authBasic {
		req.SetBasicAuth(url.QueryEscape(held.Client.ID), url.QueryEscape(secret))
	}
	resp, err := a.client(ctx, server, held.RevocationURL).Do(req)
	return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
}

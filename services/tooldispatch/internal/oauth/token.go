package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/ffai/ffai/libs/grants"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/services/tooldispatch/internal/mcpclient"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

// ask is the failure that tells a user how to connect.
func (a *Accounts) ask(server *settings.Server, why string) error {
	return outcome.Fail("The server %q was not used, because %s. The user can connect it at %s/settings/connections or with `ffai connections connect %s`, and then ask again.",
		server.Name, why, a.PublicURL, server.Name)
}

// Token returns the user's access token, and renews one that is due or that
// the server has rejected. For a user who must connect, its error is an *outcome.Failure.
func (a *Accounts) Token(ctx context.Context, server *settings.Server, rejected string) (string, error) {
	token, err := grants.Token(ctx, a.keeper, slot(server, grantSlot), rejected, func(ctx context.Context, held *grant, form url.Values) error {
		err := a.redeem(ctx, server, held, form)
		// The issuer has forgotten a client that FFAI registered.
		if grants.Refused(err, "invalid_client") && server.OAuth.ClientID == "" {
			return grants.ErrEnded
		}
		return err
	})
	switch {
	case errors.Is(err, grants.ErrNone):
		return "", a.ask(server, "the user has not connected their account to it")
	case errors.Is(err, grants.ErrEnded):
		return "", a.ask(server, "the user's connection to it has expired or was revoked")
	}
	return token, err
}

// Refused explains a challenge that a new token cannot answer, and remembers the scopes that it names.
func (a *Accounts) Refused(ctx context.Context, server *settings.Server, challenge *mcpclient.Challenge) error {
	if challenge.Status == http.StatusUnauthorized {
		return a.ask(server, "it does not accept the user's token")
	}
	var held grant
	if _, err := a.keeper.Load(ctx, slot(server, grantSlot), &held); err != nil {
		return err
	}
	wanted, named := union(held.Scopes, challenge.Scopes), strings.Join(challenge.Scopes, " ")
	if len(wanted) == len(held.Scopes) || len(server.OAuth.Scopes) > 0 {
		return outcome.Fail("The server %q refused: it wants the scope %.200q, which connecting again would not give. An administrator must look into it.", server.Name, named)
	}
	_, err := a.keeper.Save(ctx, slot(server, scopesSlot), wanted, "")
	return cmp.Or(err, a.ask(server, fmt.Sprintf("it needs the user's consent to the scope %.200q", named)))
}

// redeem puts the tokens that a request gets into the grant.
func (a *Accounts) redeem(ctx context.Context, server *settings.Server, g *grant, form url.Values) error {
	secret, err := a.clientSecret(ctx, server, g)
	if err != nil {
		return err
	}
	if g.Resource != "" {
		form.Set("resource", g.Resource)
	} else {
		// Entra's refresh tokens are good for any resource, which the scopes then name.
		form.Set("scope", strings.Join(g.Scopes, " "))
	}
	client := grants.Client{HTTP: a.client(ctx, server, g.TokenURL), TokenURL: g.TokenURL, ID: g.Client.ID, Secret: secret, Basic: g.Client.AuthMethod == authBasic}
	return client.Redeem(ctx, form, &g.Tokens)
}

func (a *Accounts) clientSecret(ctx context.Context, server *settings.Server, g *grant) (string, error) {
	switch configured := server.OAuth.ClientSecret; {
	case g.Client.AuthMethod == authNone:
		return "", nil
	case len(configured) > 0:
		return a.Vault.Reveal(ctx, identity.From(ctx).OrgID, configured[0].BindingID, server.OAuth.Issuer)
	}
	return g.Client.Secret, nil
}

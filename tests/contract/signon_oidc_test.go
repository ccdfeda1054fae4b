package contract_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/oidcprovider"
)

const (
	finishOIDC  = "/api/public/signin/oidc/finish"
	entraTenant = "7d3f1c2e-5b6a-4e8f-9a01-23456789abcd"
	adminsGroup = "6f1c0a52-0d3e-4c58-9d0b-0c6e1f7a2b11"
)

// company is an organisation with an identity provider named idp.
type company struct {
	*deployment.Org
	*oidcprovider.Provider
	browser *deployment.User
}

func newCompany(t *testing.T, d *deployment.Deployment, tenant, settings string) *company {
	c := &company{Org: d.NewOrg(t, "127.0.0.1"), browser: visitor(t, d)}
	redirectURL := d.URL + "/signin/callback/" + c.Name + "/idp"
	c.Provider = oidcprovider.Start(t, redirectURL, tenant)
	out := c.Admin.Apply(fmt.Sprintf("identityProviders: [{name: idp, issuer: %q, clientId: %s, clientSecret: %s, %s}]",
		c.Issuer, oidcprovider.ClientID, oidcprovider.ClientSecret, settings))
	assert.Contains(t, out.Stdout+out.Stderr, redirectURL)
	return c
}

// answer goes through the provider as an account, up to the call that finishes the sign-in.
func (c *company) answer(account string, claims object) object {
	if claims != nil {
		c.SetAccount(account, claims)
	}
	started := c.browser.Must("POST", "/api/public/signin/oidc/start", object{"org": c.Name, "provider": "idp"})
	return object{"flow": started["flow"], "callbackUrl": c.SignIn(started["url"].(string), account)}
}

func (c *company) admits(account string, claims object) *deployment.User {
	return signedIn(c.browser, finishOIDC, c.answer(account, claims))
}

func (c *company) refuses(cause, account string, claims object) {
	c.browser.T.Helper()
	c.browser.Refused(403, cause, "POST", finishOIDC, c.answer(account, claims))
}

func TestSignOnWithAnIdentityProvider(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		c := newCompany(t, d, "", "displayName: Acme, defaultRole: member, roleMappings: [{group: it, role: admin}]")
		assert.Equal(t, []any{object{"name": "idp", "displayName": "Acme"}}, c.browser.Must("GET", "/api/public/signin/options?org="+c.Name, nil)["providers"])
		verified := func(email string, groups ...string) object {
			return object{"email": email, "email_verified": true, "groups": groups, "name": "Ada"}
		}
		assert.Subset(t, me(c.admits("ada", verified("Ada@acme.example", "it"))), object{"email": "ada@acme.example", "role": "admin", "displayName": "Ada"})
		assert.Subset(t, me(c.admits("ada", verified(c.Admin.Email))), object{"email": "ada@acme.example", "role": "member"}, "the subject counts, not the email")
		assert.Equal(t, "admin", me(c.admits("boss", verified(c.Admin.Email)))["role"])
		c.refuses("another account", "eve", verified("ada@acme.example"))
		c.refuses("no verified email", "eve", object{"email": c.Member.Email, "email_verified": false})
		c.refuses("auditor", "eve", verified(c.Auditor.Email))
		c.refuses("operator", "eve", verified("operator@localhost"))
		c.refuses("no such account", "nobody", nil)

		mine, theirs := c.answer("ada", nil), c.answer("boss", nil)
		callback := mine["callbackUrl"].(string)
		query := func(answer object) url.Values { u, _ := url.Parse(answer["callbackUrl"].(string)); return u.Query() }
		for cause, wrong := range map[string]any{
			"another browser": theirs["callbackUrl"],
			"start again":     strings.Replace(callback, "/idp?", "/other?", 1),
			"invalid_grant":   strings.Replace(callback, query(mine).Get("code"), query(theirs).Get("code"), 1),
		} {
			c.browser.Refused(401, cause, "POST", finishOIDC, object{"flow": mine["flow"], "callbackUrl": wrong})
		}
		session := signedIn(c.browser, finishOIDC, mine)
		c.browser.Refused(401, "invalid_grant", "POST", finishOIDC, mine)

		ada := me(session)["userId"]
		remove := func() { c.Admin.Must("DELETE", "/api/config/directory/members/ada@acme.example", nil) }
		remove()
		assert.NotEqual(t, ada, me(c.admits("eve", verified("ada@acme.example")))["userId"], "an address proves nothing")
		remove()
		assert.Equal(t, ada, me(c.admits("ada", verified("ada@acme.example")))["userId"], "a subject does")

		config := c.Admin.CLI("", "get", "config").Stdout
		assert.NotContains(t, c.Admin.Apply(config).Stdout, "updated")
		moved := c.Admin.CLI(strings.Replace(config, c.Issuer, "https://elsewhere.example", 1), "apply", "-f", "-")
		assert.Contains(t, moved.Stderr, "again for a new issuer")
		for _, secret := range []string{oidcprovider.ClientSecret, session.Key, query(mine).Get("code")} {
			assert.NotContains(t, config+d.Logs(), secret)
		}
		c.Admin.Must("DELETE", "/api/config/directory/identityProviders/idp", nil)
		c.browser.Refused(404, "idp", "POST", "/api/public/signin/oidc/start", object{"org": c.Name, "provider": "idp"})
		requireAudited(t, c.Admin, "identity_provider.created", "identity.linked", "user.sign_in_refused", "secret.revealed", "secret.released")
	})
}

func TestSignOnWithEntraShapedClaims(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		c := newCompany(t, d, entraTenant, "domains: [acme.example], roleMappings: [{group: "+adminsGroup+", role: admin}, {group: FFAI.User, role: member}]")
		c.Admin.Apply("groups: [{name: IT, externalId: " + adminsGroup + "}]")
		ada := func(name string, value any) object {
			return object{"oid": "0a1b2c3d-0000-4000-8000-000000000001", "preferred_username": "ada@acme.example", "email": c.Admin.Email, name: value}
		}
		assert.Subset(t, me(c.admits("sub-1", ada("groups", []string{adminsGroup}))), object{"email": "ada@acme.example", "role": "admin", "groups": []any{"IT"}})
		assert.Subset(t, me(c.admits("sub-2", ada("roles", []string{"FFAI.User"}))), object{"role": "member", "groups": []any{}})
		assert.Contains(t, greetingInTeams(t, c.Org, entraTenant, ada("", nil)["oid"].(string)), "as ada@acme.example")
		assert.Contains(t, greetingInTeams(t, c.Org, adminsGroup, ada("", nil)["oid"].(string)), "That code is wrong", "in another tenant")

		c.Admin.Apply("groups: [{name: IT, externalId: " + adminsGroup + ", members: [ada@acme.example]}]")
		overage := ada("hasgroups", true)
		session := c.admits("sub-1", overage)
		assert.Equal(t, "admin", me(session)["role"])
		c.Admin.Apply("groups: [{name: IT, externalId: " + adminsGroup + "}]")
		c.refuses("too many groups", "sub-1", overage)
		requireSignedOut(session)

		guest := object{"oid": "guest", "idp": "live.com", "preferred_username": "bob@acme.example", "email": "bob@other.example", "roles": []string{"FFAI.User"}}
		c.refuses("no verified email", "guest", guest)
		guest["xms_edov"] = true
		c.refuses("bob@other.example is not in a domain", "guest", guest)

		refused := d.NewOrg(t).Admin.CLI(`
identityProviders:
  - {name: a, issuer: "https://login.microsoftonline.com/common/v2.0", clientId: x, clientSecret: y, defaultRole: auditor}
  - {name: b, issuer: "`+c.Issuer+`", clientId: x, clientSecret: {env: SERVER_SECRET}}`, "apply", "-f", "-", "--dry-run")
		for _, cause := range []string{"your own tenant", "manage auditors", "private address", "env credential"} {
			require.Contains(t, refused.Stderr, cause)
		}
	})
}

package contract_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakeissuer"
	"github.com/ffai/ffai/tests/fakemcp"
)

// consent opens an issuer's page, and returns the address that it sends the browser back to.
func consent(t *testing.T, page string) string {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, page, nil)
	require.NoError(t, err)
	resp, err := new(http.Transport).RoundTrip(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, http.StatusFound, resp.StatusCode)
	return resp.Header.Get("Location")
}

const drivePath = "/api/connections/drive"

func beginConnecting(t *testing.T, user *deployment.User) object {
	return object{"callbackUrl": consent(t, fmt.Sprint(user.Must("POST", drivePath+"/start", nil)["url"], "&account=", user.Email))}
}

func connect(t *testing.T, user *deployment.User) object {
	return user.Must("POST", drivePath+"/finish", beginConnecting(t, user))
}

func newDrive(t *testing.T, d *deployment.Deployment) (w *world, issuer *fakeissuer.Issuer, configure func(oauth string) deployment.Output) {
	w, issuer = newWorld(t, d, setup{script: fetching()}), fakeissuer.Start(t)
	w.shop = fakemcp.Options{Protect: issuer.Protect}.Start(t, tools("files")...)
	return w, issuer, func(oauth string) deployment.Output {
		return w.Admin.Apply(fmt.Sprintf("mcpServers: [{name: drive, url: %q, readOnly: [files], oauth: {%s}}]", w.shop.URL, oauth))
	}
}

func listFiles(user *deployment.User) string { return outputOf(user.Send("do drive__files {}")) }

func TestEachUserConnectsTheirOwnAccount(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w, issuer, configure := newDrive(t, d)
		applied := configure("")
		assert.Contains(t, applied.Stdout+applied.Stderr, "until an administrator connects")
		assert.Empty(t, connect(t, w.Admin)["warnings"])
		assert.Equal(t, "ok", listFiles(w.Admin))
		assert.Contains(t, listFiles(w.Member), d.URL+"/settings/connections")
		assert.Contains(t, outputOf(w.Member.Send(`do ListMCP {}`)), "ffai connections connect drive")

		answer := beginConnecting(t, w.Member)
		w.Admin.Refused(400, "start again", "POST", drivePath+"/finish", answer)
		require.Zero(t, w.Member.CLI("", "connections", "finish", "drive", answer["callbackUrl"].(string)).Code)
		w.Member.Refused(400, "used already", "POST", drivePath+"/finish", answer)
		assert.Equal(t, "ok", listFiles(w.Member))
		var accounts []string
		for _, call := range w.shop.Calls() {
			accounts = append(accounts, call.Header.Get(fakeissuer.AccountHeader))
		}
		assert.Equal(t, []string{w.Admin.Email, w.Member.Email}, accounts)

		assert.Equal(t, true, w.Member.Must("DELETE", drivePath, nil)["revoked"])
		assert.Contains(t, listFiles(w.Member), "has not connected")
		assert.Len(t, w.Admin.Audit("type=connection"), 3)

		kept := func() (count int) {
			require.NoError(t, d.Superuser(t).QueryRow(t.Context(), `SELECT count(*) FROM directory.user_secrets s JOIN directory.organizations o USING (org_id)
				WHERE o.name = $1 AND position($2::bytea in s.sealed) = 0`, w.Name, []byte(fakeissuer.TokenPrefix)).Scan(&count))
			return count
		}
		connect(t, w.Member)
		assert.Equal(t, 2, kept())
		require.Zero(t, w.Admin.CLI("", "delete", "member", w.Member.Email).Code)
		assert.Equal(t, 1, kept(), "removing a user ends their grants")

		configure(fmt.Sprintf("clientId: %s, clientSecret: %s, issuer: %q", fakeissuer.ClientID, fakeissuer.ClientSecret, issuer.URL))
		assert.Zero(t, kept(), "so does a change of client")
		connect(t, w.Admin)
		stored := w.Admin.CLI("", "get", "config").Stdout
		w.Admin.Apply(stored)
		assert.Equal(t, "ok", listFiles(w.Admin))
		assert.NotContains(t, stored+d.Logs()+fmt.Sprint(w.Admin.Audit("")), "canary-token")
		assert.NotContains(t, stored, fakeissuer.ClientSecret)

		issuer.Expire(true)
		assert.Contains(t, listFiles(w.Admin), "expired or was revoked")
		assert.Contains(t, w.Admin.CLI("", "connections").Stdout, "not connected")
		configure(fmt.Sprintf("issuer: %q", issuer.URL+"/other"))
		w.Admin.Refused(400, "not the configured", "POST", drivePath+"/start", nil)
	})
}

func TestConcurrentOAuthRefreshesKeepTheGrant(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w, issuer, configure := newDrive(t, d)
		configure("")
		connect(t, w.Admin)
		for expiry := 1; expiry <= 2; expiry++ {
			issuer.Expire(false)
			// In the mesh, calls take turns between two processes of tool dispatch.
			results := w.Admin.Send("do " + strings.Repeat("drive__files {}; ", 5) + "drive__files {}").Finish("success").Of("tool_result")
			require.Len(t, results, 6)
			for _, result := range results {
				assert.Equal(t, "ok", result.Output)
			}
			assert.Equal(t, expiry, issuer.Refreshes())
		}
		assert.Len(t, w.shop.Calls(), 12)

		issuer.Life.Store(1)
		connect(t, w.Admin)
		deployment.Eventually(t, "a token to be renewed before it is refused", func() bool { return listFiles(w.Admin) == "ok" && issuer.Refreshes() > 2 })
	})
}

func TestAServerBehindEntraIsConnectedWithTheAdminsScopes(t *testing.T) {
	t.Parallel()
	w, issuer, configure := newDrive(t, shared["up"]())
	issuer.Entra.Store(true)
	client := fmt.Sprintf("clientId: %s, clientSecret: %s, issuer: %q", fakeissuer.ClientID, fakeissuer.ClientSecret, issuer.URL)
	configure(client)
	w.Admin.Refused(400, "oauth.scopes", "POST", drivePath+"/start", nil)
	configure(client + `, scopes: ["api://drive/files"]`)
	connect(t, w.Admin)
	issuer.Expire(false)
	assert.Equal(t, "ok", listFiles(w.Admin))

	const keeping = `mcpServers: [{name: drive, url: %q, oauth: {clientId: %s, clientSecret: {}, issuer: %q, scopes: ["api://drive/files"]}}]`
	w.Admin.Apply(fmt.Sprintf(keeping, w.shop.URL, fakeissuer.ClientID, issuer.URL))
	moved := w.Admin.CLI(fmt.Sprintf(keeping, w.shop.URL+"/other", fakeissuer.ClientID, issuer.URL), "apply", "-f", "-")
	assert.Contains(t, moved.Stderr, "clientSecret: needs a value", "or users' tokens could be sent elsewhere by one who does not know it")
}

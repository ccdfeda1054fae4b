package contract_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/rpc"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemcp"
)

// untilEnd opens a stream that does not reconnect, and returns a function that waits for its end.
func untilEnd(t *testing.T, u *deployment.User, method, path string, body any) (wait func()) {
	ctx, cancel := context.WithTimeout(t.Context(), deployment.Patience)
	t.Cleanup(cancel)
	resp, err := u.Request(ctx, method, path, body)
	require.NoError(t, err)
	t.Cleanup(func() { _ = resp.Body.Close() })
	require.Equal(t, 200, resp.StatusCode)
	return func() {
		_, err := io.ReadAll(resp.Body)
		require.NoError(t, err, "%s stayed open", path)
	}
}

// begun starts a turn, and hangs up at the first event of a kind.
func begun(u *deployment.User, message any, kind string) string {
	stream := u.Send(message)
	defer stream.Close()
	return stream.Until(kind).SessionID
}

// signedTokenOf gets a token as the gateway does. Only a mesh lets one out of its process.
func signedTokenOf(t *testing.T, d *deployment.Deployment, u *deployment.User) (ended func() bool) {
	if len(d.Processes) == 1 {
		return func() bool { return true }
	}
	conn := rpc.As("gateway", d.Dial(t, "gateway", "directory"))
	user, err := directoryv1.NewDirectoryServiceClient(conn).Authenticate(t.Context(), &directoryv1.AuthenticateRequest{ApiKey: u.Key})
	require.NoError(t, err)
	use := func() error {
		_, err := directoryv1.NewProjectServiceClient(conn).ListProjects(identity.WithToken(t.Context(), user.GetToken()), &directoryv1.ListProjectsRequest{})
		return err
	}
	require.NoError(t, use())
	return func() bool { return status.Code(use()) == codes.Unauthenticated }
}

func TestSignOnDeactivationEndsAccessAndRemovalTheAccount(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, reads: []fakemcp.Tool{make(gate).tool("slow")}, guarded: tools("refund", "order")})
		allowForever := func(u *deployment.User) {
			stream := u.Send("do order {}")
			u.Answer(stream.Until("permission_request"), "forever")
			stream.Finish("success")
			u.Send("do order {}").Finish("success")
		}
		allowForever(w.Member)
		granting := w.Member.Send("do refund {}")
		w.Member.Answer(granting.Until("permission_request"), "always")
		granted := granting.Finish("success").Last().SessionID
		waiting, running := begun(w.Member, "do refund {}", "permission_request"), begun(w.Member, "do slow {}", "tool_use")
		watcher := untilEnd(t, w.Member, "GET", sessionPath(granted)+"/events", nil)

		tokenEnded := signedTokenOf(t, d, w.Member)

		scim, account := scimClient{w.Admin}, "/Users/"+me(w.Member)["userId"].(string)
		scim.patch(200, account, `{"op":"replace","value":{"active":false}}`)
		removed := time.Now()
		requireSignedOut(w.Member)
		watcher()
		deployment.Eventually(t, "the token to end", tokenEnded)
		scim.patch(200, account, `{"op":"replace","value":{"active":true}}`)
		back := keyFor(w.Admin, w.Member.Email)
		for _, session := range []string{waiting, running} {
			assert.Equal(t, "cancelled", back.Watch(session, 0).Until("result").Subtype)
		}
		t.Logf("all had ended after %v", time.Since(removed))
		assert.True(t, tokenEnded())
		back.Send(in(granted, "do refund {}")).Until("permission_request")
		assert.Empty(t, back.Must("GET", "/api/grants", nil)["grants"])
		allowForever(back)

		w.Admin.Must("DELETE", "/api/config/directory/members/"+w.Member.Email, nil)
		requireSignedOut(back)
		added := w.Admin.Apply("members: [{email: " + w.Member.Email + "}]")
		assert.Contains(t, added.Stdout+added.Stderr, w.Member.Email+".removed-1.invalid")
		newcomer := keyFor(w.Admin, w.Member.Email)
		newcomer.Refused(404, "session", "GET", sessionPath(granted), nil)
		assert.Empty(t, newcomer.Must("GET", "/api/grants", nil)["grants"])
	})
}

func TestSignOnRevokingAKeyEndsOnlyItsOwnStreamsAndTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, guarded: tools("refund")})
		made := w.Member.Must("POST", "/api/keys", nil)
		second := &deployment.User{T: t, URL: d.URL, Key: made["key"].(string)}
		kept := w.Member.Send("do refund {}")
		request := kept.Until("permission_request")
		lost := begun(second, "do refund {}", "permission_request")
		watcher := untilEnd(t, second, "GET", sessionPath(request.SessionID)+"/events", nil)

		w.Member.Must("DELETE", "/api/keys/"+made["id"].(string), nil)
		watcher()
		assert.Equal(t, "cancelled", w.Member.Watch(lost, 0).Until("result").Subtype)
		w.Member.Answer(request, "allow")
		kept.Finish("success")
		assert.Equal(t, 1, kept.Connections())
	})
}

func TestSignOnRolesProjectsAndOwnership(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		org := d.NewOrg(t)
		org.Admin.Apply(`
roles: [{name: helpdesk, permissions: [agent.use, config.manage], scope: organization}]
members: [{email: desk@example.com, role: helpdesk}]`)
		desk := keyFor(org.Admin, "desk@example.com")
		for file, cause := range map[string]string{
			"members: [{email: desk@example.com, role: admin}]":                                             "and you do not",
			"members: [{email: " + org.Admin.Email + ", role: member}]":                                     "and you do not",
			"serviceAccounts: [{name: bot, role: admin}]":                                                   "and you do not",
			"roles: [{name: helpdesk, permissions: [config.manage, audit.read], scope: organization}]":      "and you do not",
			"roles: [{name: peek, permissions: [audit.content]}]":                                           "only the operator",
			"roles: [{name: root, permissions: [operate]}]":                                                 "must be one of",
			"roles: [{name: admin}]":                                                                        "built-in",
			"projects: [{name: p, members: [stranger@example.com]}]":                                        "not a member",
			"identityProviders: [{name: a, issuer: 'https://idp.example', clientId: x, clientSecret: abc}]": "all of an admin's permissions",
		} {
			assert.Contains(t, desk.CLI(file, "apply", "-f", "-").Stderr, cause, file)
		}
		desk.Refused(403, "and you do not", "POST", "/api/keys", object{"user": org.Admin.Email})
		desk.Refused(403, "and you do not", "POST", "/api/invitations", object{"email": org.Admin.Email})
		org.Admin.Refused(400, "held by desk@example.com", "DELETE", "/api/config/directory/roles/helpdesk", nil)

		desk.Apply("serviceAccounts: [{name: bot}]\nprojects: [{name: Apollo, members: [" + org.Member.Email + "]}, {name: Board}, {name: Canteen, open: true}]")
		bot := keyFor(desk, "bot@service.invalid")
		org.Member.Must("POST", "/api/projects", object{"name": "Diary"})
		org.Member.Refused(409, "already has", "POST", "/api/projects", object{"name": "Diary"})
		var names []string
		for _, project := range org.Member.Must("GET", "/api/projects", nil)["projects"].([]any) {
			names = append(names, project.(object)["name"].(string))
		}
		assert.Equal(t, []string{"Apollo", "Canteen", "Diary"}, names)
		org.Member.Refused(404, "Board", "POST", "/api/agent/messages", object{"text": "hello", "project": "Board"})
		org.Member.Refused(403, "owner or an admin", "DELETE", "/api/projects/Apollo", nil)
		org.Admin.Refused(404, "Diary", "DELETE", "/api/projects/Diary", nil)
		org.Member.Must("DELETE", "/api/projects/Diary", nil)

		pending := codeOf(desk.Must("POST", "/api/invitations", object{"email": "friend@example.com"})["url"])
		_, owned, _ := strings.Cut(org.Admin.CLI("", "delete", "member", desk.Email).Stdout, "\n")
		assert.Equal(t, []string{"projects/Apollo", "projects/Board", "projects/Canteen", "serviceAccounts/bot"}, strings.Fields(owned))
		visitor(t, d).Refused(401, "has been used", "POST", acceptInvite, object{"code": pending, "password": password})
		assert.Equal(t, "member", me(bot)["role"])
		assert.Equal(t, []any{desk.Email}, org.Admin.Must("GET", "/api/members", nil)["formerOwners"])
		assert.Contains(t, org.Admin.CLI("", "transfer", desk.Email, org.Member.Email).Stdout, "Transferred: 4.")
		assert.Len(t, org.Admin.Must("GET", "/api/members/"+org.Member.Email+"/owned", nil)["owned"], 4)
		org.Member.Must("GET", "/api/projects/Board", nil)
		requireAudited(t, org.Admin, "ownership.transferred", "project.deleted")
	})
}

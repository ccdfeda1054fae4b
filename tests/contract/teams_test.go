package contract_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakechat"
	"github.com/ffai/ffai/tests/faketeams"
)

// provisioned is a member whom SCIM has given their object id, and who has never opened the bot.
func provisioned(t *testing.T, w *chatWorld, scim scimClient, name string) (c chatter, scimPath string) {
	account, email := w.NewPerson(name), name+"@"+w.Name+".example"
	id := scim.expect(201, "POST", "/Users", object{
		"schemas": []string{"urn:ietf:params:scim:schemas:core:2.0:User"}, "userName": email, "externalId": strings.ToUpper(account.ID), "active": true,
	})["id"].(string)
	return chatter{User: keyFor(w.Admin, email), t: t, w: w, account: account}, "/Users/" + id
}

// mentionToApproval goes from a mention to a tool's approval in the sender's private chat, to a colleague's decision in theirs, and back to the room.
func mentionToApproval(t *testing.T, w *chatWorld, midway func()) (sender chatter, leave func()) {
	scim := newSCIM(w.Org)
	sender, senderPath := provisioned(t, w, scim, "sender")
	colleague, _ := provisioned(t, w, scim, "colleague")
	room := sender.in("purchasing")

	mention := room.say(`do ToolCall {"name":"Approval_create","input":{"title":"Two hundred bolts","approvers":["` + colleague.Email + `"]}}`)
	midway()
	card := sender.await("Two hundred bolts")
	midway()
	press := sender.answer(card, "Allow", nil)
	midway()
	room.await("result: ")
	card = colleague.await("Two hundred bolts")
	sender.answer(card, "Approve", nil)
	sender.await("No such request")
	colleague.answer(card, "Approve", nil)
	midway()
	sender.await("Your request was approved")
	room.await("which you sent, was approved")
	assert.Empty(t, colleague.await("Approved").Buttons)

	room.deliver(mention)
	sender.deliver(press)
	room.settle()
	assert.Len(t, approvalsOf(sender.User, "sent"), 1)
	assert.Len(t, w.asked("Two hundred bolts"), 3, "a turn of two steps, and one for the decision")
	assert.Len(t, room.posts("which you sent"), 1)
	sender.settle()
	assert.Empty(t, sender.posts("which you sent"))
	return sender, func() { scim.patch(200, senderPath, `{"op":"replace","path":"active","value":false}`) }
}

func checkPersonalKnowledge(t *testing.T, c chatter) {
	for words, s := range map[string]shelf{"in my diary": newShelf(t, c.User, object{"name": "Own", "personal": true}), "in the handbook": newShelf(t, c.w.Admin, object{"name": "All"})} {
		s.put("a.txt", "The launch is "+words)
		s.until("a.txt ready")
	}
	const search = `do ToolCall {"name":"Knowledge_search","input":{"query":"launch"}}`
	room := c.in("launch")
	room.say(search)
	assert.NotContains(t, room.await("in the handbook").Text, "diary")
	c.say(search)
	c.await("in my diary")
}

// checkStandIn has a stand-in reject a private chat's request, with words for the requester.
func checkStandIn(t *testing.T, sender, away, standIn chatter) {
	away.Must("PUT", "/api/me/absence", object{"standIn": standIn.Email, "startTime": time.Now().Add(-time.Hour), "endTime": time.Now().Add(time.Hour)})
	sender.say(`do ToolCall {"name":"Approval_create","input":{"title":"A new lathe","approvers":["` + away.Email + `"]}}`)
	sender.answer(sender.await("A new lathe"), "Allow", nil)
	away.await("A new lathe")
	standIn.await("A new lathe")
	standIn.say("/deny too dear")
	assert.Empty(t, away.await("Declined").Buttons)
	sender.await("too dear")
	assert.NotContains(t, sender.await("which you sent, was rejected").Text, "too dear")
}

func checkPausedUser(t *testing.T, c chatter) {
	pause(c.w.Admin, "user", c.Email)
	c.w.Member.Must("POST", "/api/approvals", object{"title": "A held ladder", "approvers": []string{c.Email}})
	room := c.in("paused")
	room.say("words under a pause")
	assert.NotContains(t, room.await("paused").Text, "incident 7")
	c.say("words under a pause")
	c.await("incident 7")
	assert.Empty(t, c.posts("A held ladder"))
	resume(c.w.Admin, "user", c.Email)
	c.await("A held ladder")
	assert.Empty(t, c.w.asked("words under a pause"))
}

// checkEmail has a member whom SCIM knows only as Entra does by default: by their name, and not their object id.
func checkEmail(t *testing.T, w *chatWorld, teams *faketeams.Teams, withObjectID chatter) (c chatter) {
	email := "nick@" + w.Name + ".example"
	newSCIM(w.Org).expect(201, "POST", "/Users", object{"schemas": []string{"urn:ietf:params:scim:schemas:core:2.0:User"}, "userName": email, "externalId": "nick"})
	member := keyFor(w.Admin, email)
	hello := func(profile object, reply string) chatter {
		c := chatter{User: member, t: t, w: w, account: w.NewPerson("someone")}
		teams.SetProfile(c.account, profile)
		c.say("hello")
		c.await(reply)
		return c
	}
	auditor := "auditing@" + w.Name + ".example"
	newSCIM(w.Org).expect(201, "POST", "/Users", object{"schemas": []string{"urn:ietf:params:scim:schemas:core:2.0:User"}, "userName": auditor})
	shared["up"]().Operator(t).Apply("organizations: [{name: " + w.Name + ", allowedHosts: [127.0.0.1], members: [{email: " + auditor + ", role: auditor}]}]")
	const stranger = "I don't know you yet"
	for _, profile := range []object{
		{"email": email}, {"userPrincipalName": email, "userRole": "guest"}, {"userPrincipalName": email, "tenantId": teams.AppID},
		{"userPrincipalName": w.Member.Email}, {"userPrincipalName": withObjectID.Email}, {"userPrincipalName": auditor},
	} {
		hello(profile, stranger)
	}
	c = hello(object{"userPrincipalName": strings.ToUpper(email)}, "echo: hello")
	notified(member, `"kind":"paired"`)
	hello(object{"userPrincipalName": email}, stranger)
	return c
}

func checkStopButton(t *testing.T, teams *faketeams.Teams, c chatter) {
	c.say("trickle")
	c.awaitStream()
	teams.PressStop()
	c.w.gate("trickle").open()
	c.await("Cancelled")
}

func TestTeamsKnowsAndReachesPeopleThroughTheDirectory(t *testing.T) {
	t.Parallel()
	teams := faketeams.Start(t)
	w := newChatWorld(t, shared["up"](), teams, 2)
	sender, leave := mentionToApproval(t, w, func() {})
	away, standIn := w.paired(t), w.paired(t)
	checkStandIn(t, sender, away, standIn)
	checkPersonalKnowledge(t, away)
	checkPausedUser(t, standIn)
	unmet, _ := provisioned(t, w, newSCIM(w.Org), "unmet")
	byEmail := checkEmail(t, w, teams, unmet)
	checkStopButton(t, teams, byEmail)
	byEmail.Must("DELETE", "/api/pairings/bot", nil)
	byEmail.say("hello again")
	byEmail.await("I don't know you yet")

	w.Admin.Apply("employees: [{name: clerk}]\nplanning: {leader: nexus}\n" + w.entry(object{"planner": true}))
	sender.say("ask the clerk to count the washers")
	sender.answer(sender.await("A plan needs your approval"), "Approve", nil)
	assert.Contains(t, sender.await("Task completed").Text, "echo: ")

	leave()
	sender.say("after leaving")
	sender.await("I don't know you yet")

	teams.SetRoles("AppCatalog.Read.All")
	tested := w.Admin.CLI("", "channels", "test", "bot")
	assert.Zero(t, tested.Code)
	assert.Contains(t, tested.Stderr, "TeamsAppInstallation.ReadWriteSelfForUser.All")
	assert.NotContains(t, w.Admin.CLI("", "get", "config").Stdout+shared["up"]().Logs(), faketeams.Secret)
	checkTeamsPackage(t, w, teams)

	moved := teams.Settings()
	moved["loginUrl"], moved["clientSecret"] = teams.URL+"/elsewhere", object{}
	w.Admin.Refused(400, "teams.clientSecret", "POST", "/api/config/inbox", object{"channels": []object{{"name": "bot", "teams": moved}}})
	shared["up"]().NewOrg(t).Admin.Refused(403, "private address", "POST", "/api/config/inbox", object{"channels": []object{{"name": "bot", "teams": teams.Settings()}}})
	w.Member.Refused(400, "provenance", "POST", "/api/agent/messages", object{"text": "x", "provenance": object{"channel": "bot"}})
}

// greetingInTeams is what a tenant's new bot says when someone offers it no valid code.
func greetingInTeams(t *testing.T, org *deployment.Org, tenant, objectID string) string {
	teams := faketeams.Start(t)
	teams.TenantID = tenant
	org.Admin.Must("POST", "/api/config/inbox", object{"channels": []object{{"name": tenant, "teams": teams.Settings()}}})
	defer org.Admin.Must("DELETE", "/api/config/inbox/channels/"+tenant, nil)
	teams.Connect(org.Admin.Must("GET", "/api/channels", nil)["webhookPrefix"].(string) + tenant)
	require.NoError(t, teams.Deliver(t.Context(), fakechat.Said{ID: "1", From: fakechat.Person{ID: objectID}, Text: "/pair"}))
	deployment.Eventually(t, "a reply", func() bool { return len(teams.Posts(objectID)) > 0 })
	return teams.Posts(objectID)[0].Text
}

func checkTeamsPackage(t *testing.T, w *chatWorld, teams *faketeams.Teams) {
	file := filepath.Join(t.TempDir(), "app.zip")
	require.Zero(t, w.Admin.CLI("", "channels", "package", "bot", file).Code)
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	for name, size := range map[string]int{"color.png": 192, "outline.png": 32} {
		icon, err := archive.Open(name)
		require.NoError(t, err)
		picture, err := png.DecodeConfig(icon)
		require.NoError(t, err)
		assert.Equal(t, []int{size, size}, []int{picture.Width, picture.Height})
	}
	described, err := archive.Open("manifest.json")
	require.NoError(t, err)
	var manifest struct {
		ID                 string
		Bots               []struct{ BotID string }
		WebApplicationInfo struct{ ID string }
	}
	require.NoError(t, json.NewDecoder(described).Decode(&manifest))
	assert.Equal(t, slices.Repeat([]string{teams.AppID}, 3), []string{manifest.ID, manifest.Bots[0].BotID, manifest.WebApplicationInfo.ID})
}

func TestChannelsOutliveTheirInbox(t *testing.T) {
	if os.Getenv("FFAI_TEST_CHANNELS") == "" {
		t.Skip("run it with `make test-channels`")
	}
	d := deployment.Mesh(t, deployment.Options{Replicas: map[string]int{"inbox": 2}})
	restart := func() {
		for _, inbox := range d.Hosts("inbox") {
			inbox.Kill(t)
		}
		d.Start(t)
		deployment.Eventually(t, "the gateway to find an inbox", func() bool {
			status, _ := d.Operator(t).Do("GET", "/api/channels", nil)
			return status == 200
		})
	}
	t.Run("from a mention to an approval", func(t *testing.T) {
		mentionToApproval(t, newChatWorld(t, d, redelivering{faketeams.Start(t)}, 1), restart)
	})
	for name, start := range chatPlatforms {
		t.Run(fmt.Sprint("a message on ", name), func(t *testing.T) {
			w := newChatWorld(t, d, start(t), 1)
			w.Platform = redelivering{w.Platform}
			c := w.paired(t)
			first := c.say("hold on")
			deployment.Eventually(t, "the model to be asked", func() bool { return len(w.asked(first.Text)) > 0 })
			restart()
			c.deliver(first)
			w.gate("on").open()
			c.await("Let me answer on")
			c.say(first.Text)
			c.awaitCount("Let me answer on", 2)
			c.settle()
			assert.Len(t, c.posts("Let me answer on"), 2)
			assert.Len(t, w.asked(first.Text), 2)
		})
	}
}

// redelivering tries a message until it is acknowledged.
type redelivering struct{ fakechat.Platform }

func (r redelivering) Deliver(ctx context.Context, said fakechat.Said) (err error) {
	ctx, cancel := context.WithTimeout(ctx, deployment.Patience)
	defer cancel()
	beat.Until(ctx, func() bool {
		err = r.Platform.Deliver(ctx, said)
		return err == nil
	})
	return err
}

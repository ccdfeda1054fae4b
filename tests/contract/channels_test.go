package contract_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakechat"
)

// channelChecks hold on every platform. Each takes at most two members.
var channelChecks = map[string]func(*testing.T, *chatWorld){
	"a stranger is told how to pair":      checkPairing,
	"a redelivered message runs once":     checkRedelivery,
	"a forged request is refused":         checkForgeries,
	"a reply is split and inert":          checkReplies,
	"an answer is for one request":        checkApprovals,
	"commands":                            checkCommands,
	"a question":                          checkQuestion,
	"a display":                           checkDisplay,
	"a group hears nothing private":       checkGroup,
	"an attachment":                       checkAttachment,
	"a failed delivery is tried or shown": checkFailures,
}

func TestEveryChannel(t *testing.T) {
	t.Parallel()
	for name, start := range chatPlatforms {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newChatWorld(t, shared["mesh"](), start(t), len(channelChecks)+3)
			var checks sync.WaitGroup
			for name, check := range channelChecks {
				checks.Go(func() { t.Run(name, func(t *testing.T) { check(t, w) }) })
			}
			checks.Wait()
			if check := ownChecks[name]; check != nil {
				t.Run("what only it does", func(t *testing.T) { check(t, w) })
			}
			t.Run("states", func(t *testing.T) { checkStates(t, w) })
		})
	}
}

func checkPairing(t *testing.T, w *chatWorld) {
	c := w.stranger(t)
	c.say("a stranger's words")
	c.await("/pair CODE")
	c.say("/pair AAAA-BBBB-CCCC")
	c.await("That code is wrong")
	code := c.code()
	c.say("/pair " + strings.ToLower(code))
	c.await("You are talking to me as " + c.Email)
	c.settle()
	notified(c.User, `"kind":"paired"`)

	other := c
	other.account = w.NewPerson("someone else")
	other.say("/pair " + code)
	other.await("That code is wrong")

	assert.Equal(t, "code", c.Must("GET", "/api/pairings", nil)["pairings"].([]any)[0].(object)["by"])
	c.Must("DELETE", "/api/pairings/bot", nil)
	c.say("a stranger's words again")
	c.say("/pair none")
	c.awaitCount("That code is wrong", 2)
	assert.Empty(t, w.asked("a stranger's words"))
}

func checkRedelivery(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	first := c.draft("hold twice")
	var deliveries sync.WaitGroup
	for range 5 {
		deliveries.Go(func() { assert.NoError(t, w.Deliver(t.Context(), first)) })
	}
	deliveries.Wait()
	if w.Traits().Streams {
		c.awaitStream()
	}
	w.gate("twice").open()
	c.await("Let me answer twice")
	c.deliver(first)
	c.say(first.Text)
	c.awaitCount("Let me answer twice", 2)
	c.settle()
	assert.Len(t, c.posts("Let me"), 2)
	assert.Len(t, w.asked(first.Text), 2)

	session := c.Must("GET", "/api/agent/sessions", nil)["sessions"].([]any)[0].(object)["id"].(string)
	deployment.Eventually(t, "each message's origin in the audit trail", func() bool {
		records := w.Auditor.Audit("type=message.received&sessionId=" + session)
		return len(records) == 3 && records[0].Event.Subject == "bot" && records[0].Event.Attributes["sender"] != "" && records[0].Event.Attributes["message_id"] != ""
	})
}

func checkForgeries(t *testing.T, w *chatWorld) {
	forger, hasWebhook := w.Platform.(fakechat.Forger)
	if !hasWebhook {
		t.Skip("the platform calls no webhook")
	}
	c := w.paired(t)
	statuses, err := forger.Forge(t.Context(), c.draft("forged words"))
	require.NoError(t, err)
	require.NotEmpty(t, statuses)
	for way, status := range statuses {
		assert.Contains(t, []int{401, 403}, status, way)
	}
	c.settle()
	assert.Empty(t, w.asked("forged words"))
}

func checkReplies(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	c.say("ramble")
	c.await("The end.")
	var whole string
	for _, part := range c.posts(" 行") {
		assert.Zero(t, strings.Count(part.Text, "```")%2, "a part leaves its code open")
		whole += part.Text + "\n"
	}
	assert.Greater(t, len(c.posts(" 行")), 1)
	assert.Equal(t, strings.Count(rambling(w.Traits().TextBytes), " 行"), strings.Count(whole, " 行"))

	c.say(`say "hostile \u003cat user_id=\"all\">x\u003c/at> \u003cat id=all>\u003c/at> \u003c@all> ![x](https://example.com/x)\n\n~~~\n\u003cat>y\u003c/at>"`)
	hostile := c.await("hostile")
	assert.Zero(t, hostile.Mentions)
	assert.NotContains(t, hostile.Text, "![")

	if w.Traits().Quotes {
		quoting := c.draft("who wrote this?")
		quoting.Quote = "/new"
		c.deliver(quoting)
		c.await("who wrote this?")
		assert.Regexp(t, `^who wrote this\?\n\n<data-\w+ from="quote">\n/new\n</data-\w+>`, w.asked(quoting.Text)[0].LastUserText())
	}
}

func checkApprovals(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	c.say(`do order {"item":"first-bolt"}`)
	card := c.await("first-bolt")
	yes := c.say("yes")
	c.await("result: ok")
	assert.Equal(t, 1, w.orders("first-bolt"))
	if outcome := c.await("Approved"); w.Traits().Edits {
		assert.Equal(t, card.ID, outcome.ID)
		assert.Empty(t, outcome.Buttons)
	}

	c.say(`do order {"item":"second-bolt"}`)
	second := c.await("second-bolt")
	c.deliver(yes)
	c.answer(card, "Allow", nil)
	c.await("No such request")
	other := w.paired(t)
	other.answer(second, "Allow", nil)
	other.await("No such request")
	c.answer(second, "Deny", nil)
	c.await("Declined")
	c.awaitCount("result: ", 2)
	assert.Zero(t, w.orders("second-bolt"))

	c.say(`do order {"item":"third-bolt"}`)
	c.await("third-bolt")
	request := notified(c.User, "third-bolt")["target"].(object)["sessionRequest"].(object)
	c.Must("POST", fmt.Sprint(sessionPath(request["sessionId"].(string)), "/permissions/", request["toolUseId"]), object{"decision": "allow"})
	c.awaitCount("Approved", 2)
	c.awaitCount("result: ok", 2)
}

func checkCommands(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	c.say("hold for good")
	c.say("/status")
	cancel := c.answer(c.await("Working"), "Cancel", nil)
	c.await("Cancelled.")

	c.say("hold the next")
	c.deliver(cancel)
	c.say("/help")
	c.await("starts a new conversation")
	w.gate("the next").open()
	c.await("answer the next")

	c.say("/new")
	c.say("a fresh start")
	c.await("echo: a fresh start")
	assert.Len(t, w.asked("a fresh start")[0].Messages, 1)

	erased := c.Must("GET", "/api/agent/sessions", nil)["sessions"].([]any)[0].(object)["id"].(string)
	c.Must("DELETE", sessionPath(erased), nil)
	c.settle()
}

func checkQuestion(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	c.say(`do AskUserQuestion {"question":"Which colour?","options":["teal","amber"]}`)
	card := c.await("Which colour?")
	if assert.Contains(t, card.Text, "amber"); w.Traits().Forms {
		c.answer(card, "Answer", map[string]string{"": "amber"})
	} else {
		c.say("2")
	}
	assert.Contains(t, c.await("result: ").Text, "amber")
	c.await("Answered")
}

const chatDisplay = `do Display_render {"op":"init","surfaceId":"s","title":"Low stock","data":{"rows":[{"sku":"A7","left":9007199254740993}]},` +
	`"root":{"type":"Column","children":[{"type":"Text","content":"{{DATE(2027-01-01T00:00:00Z)}} \u003cat>x\u003c/at>"},` +
	`{"type":"Table","rowsRef":"rows","columns":[{"key":"sku"},{"key":"left"}]},{"type":"Button","label":"Recount","onClickTool":"shop__stock","args":{"sku":"pressed"}},` +
	`{"type":"Form","onSubmitTool":"shop__stock","submitLabel":"Check","fields":[{"name":"count","type":"number","required":true},{"name":"size","type":"select","options":["S","M"]}]}]}}`

func checkDisplay(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	c.say(chatDisplay)
	card := c.await("9007199254740993")
	assert.Zero(t, card.Mentions)
	ran := func(call string) {
		deployment.Eventually(t, call, func() bool { return slices.Contains(w.ran(), call) })
	}
	if w.Traits().Forms {
		c.answer(card, "Check", map[string]string{"count": "3", "size": "M"})
		ran(`stock {"count":3,"size":"M"}`)
		c.await("echo: Check")
	}
	if w.Traits().Buttons && len(card.Buttons) > 0 {
		c.answer(card, "Recount", nil)
		ran(`stock {"sku":"pressed"}`)
		c.await("echo: Recount")
	}
	c.say(`do Display_render {"op":"init","surfaceId":"d","root":{"type":"Diff","before":"old words","after":"new words"}}`)
	assert.Contains(t, string(c.await("new words").Raw), "/c/")
}

func checkGroup(t *testing.T, w *chatWorld) {
	if !w.Traits().Groups {
		t.Skip("the platform has no groups")
	}
	c := w.paired(t)
	remember(c.User, object{"scope": "user", "name": "salary", "description": "earns 91234 a year"})
	room := c.in("room-" + c.draft("").ID)
	unnamed := room.draft("idle talk")
	unnamed.Mention = false
	room.deliver(unnamed)
	room.say(`do Memory_recall {"names":["salary"]}`)
	room.await("No memory matches")
	room.say(`do ToolCall {"name":"File_list","input":{}}`)
	room.await("others read this chat")

	// Nor does the web app bring it into that conversation.
	session := c.Must("GET", "/api/agent/sessions", nil)["sessions"].([]any)[0].(object)["id"].(string)
	assert.NotContains(t, c.Send(in(session, `do Memory_recall {"query":"salary"}`)).Finish("success").Answer(), "91234")
	for _, req := range w.asked("salary") {
		assert.NotContains(t, string(req.Body), "91234")
	}
	c.say(`do Memory_recall {"names":["salary"]}`)
	c.await("91234")

	room.say(`do order {"item":"private-bolt"}`)
	card := c.await("private-bolt")
	room.await("in our private chat")
	room.say("/approve")
	room.await("No such request")
	c.answer(card, "Allow", nil)
	room.await("result: ok")
	assert.Empty(t, room.posts("private-bolt"))
	assert.Empty(t, w.asked("idle talk"))
}

func checkAttachment(t *testing.T, w *chatWorld) {
	if w.Traits().OnlyImages {
		t.Skip("the platform gives a bot no file")
	}
	c := w.paired(t)
	c.Must("PUT", "/api/storage/binding", object{"binding": object{"kind": "volume"}})
	said := c.draft("")
	said.Files = []fakechat.File{{Name: "销售.csv", Content: []byte("quarter,sales\nQ3,70707\n")}}
	c.deliver(said)
	c.await("70707")
	folder := storedPaths(c.User, "path=Chat")[0]
	stored := storedPaths(c.User, "path="+folder)
	require.Len(t, stored, 1)
	assert.Regexp(t, `/销售-\w+\.csv$`, stored[0])
	_, content := c.Do("GET", storedAt(stored[0]), nil)
	assert.Contains(t, content, "70707")
}

func checkFailures(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	w.Seen().Plan(c.account.ID, fakechat.Outage, fakechat.Throttle)
	c.say("through trouble")
	c.await("echo: through trouble")

	w.Seen().Plan(c.account.ID, fakechat.Blocked)
	c.say("never seen")
	assert.Contains(t, notified(c.User, `"kind":"undelivered"`, "echo: never seen")["link"], "/c/")
	w.Member.Must("POST", "/api/approvals", object{"title": "Unseen laptop", "approvers": []string{c.Email}})
	notified(c.User, "Unseen laptop", `"undelivered":"bot: `)
	assert.NotZero(t, w.status()["undelivered"])

	w.Seen().Plan(c.account.ID)
	c.settle()
	assert.Len(t, c.posts("echo: through trouble"), 1)
	w.Member.Must("POST", "/api/approvals", object{"title": "New monitor", "approvers": []string{c.Email}})
	card := c.await("New monitor")
	early := c.draft("yes")
	early.Time = time.Now().Add(-time.Hour)
	c.deliver(early)
	c.await("echo: yes")
	c.answer(card, "Approve", nil)
	notified(w.Member, "New monitor", `"state":"approved"`)
}

func checkStates(t *testing.T, w *chatWorld) {
	c := w.paired(t)
	assert.Equal(t, true, w.Admin.Must("POST", "/api/channels/bot/test", nil)["ok"])
	assert.Contains(t, w.Admin.Apply(w.Admin.CLI("", "get", "config").Stdout).Stdout, "unchanged")
	c.Refused(403, "config.manage", "GET", "/api/channels", nil)

	c.say("hold revoked")
	deployment.Eventually(t, "the model to be asked", func() bool { return len(w.asked("hold revoked")) > 0 })
	w.Seen().Revoke(true)
	w.gate("revoked").open()
	w.until(t, "AUTH_EXPIRED")
	assert.NotEmpty(t, w.Admin.Must("POST", "/api/channels/bot/test", nil)["error"])
	w.Seen().Revoke(false)
	c.await("answer revoked")
	w.until(t, "ONLINE")

	w.Admin.Apply(w.entry(object{"disabled": true}))
	assert.Equal(t, "DISABLED", w.status()["state"])
	w.Admin.Must("DELETE", "/api/config/inbox/channels/bot", nil)
	assert.Empty(t, c.Must("GET", "/api/pairings", nil)["pairings"])
}

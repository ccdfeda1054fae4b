package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
)

func sessionMode(user *deployment.User, sessionID string) string {
	session := user.Must("GET", sessionPath(sessionID), nil)
	return fmt.Sprint(session["permissionMode"], " plan:", session["planMode"] == true)
}

func TestAcceptEditsAndScriptedRunWhatTheyShould(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, reads: tools("stock"), guarded: tools("save", "refund")})
		w.Admin.Apply(fmt.Sprintf(`
mcpServers: [{name: shop, url: %q, readOnly: [stock], edits: [save]}]
toolRules:
  - {name: small, tool: shop/refund, effect: allow, arguments: [{name: amount, atLeast: 0, atMost: 50}]}
  - {name: keys, tool: shop/save, effect: deny, arguments: [{name: path, under: /srv/keys}]}`, w.shop.URL))

		editing := w.Member.Send(object{"permissionMode": "acceptEdits", "text": `do save {"path":"/srv/a"}; save {"path":"/srv/x/../keys/a"}; refund {"amount":"5"}`})
		request := editing.Until("permission_request")
		assert.Equal(t, "shop__refund", request.Name)
		w.Member.Answer(request, "deny")
		assert.Contains(t, editing.Finish("success").ResultOf("keys/a").Output, `"keys"`)

		w.Member.Refused(403, "agent.scripted", "POST", "/api/agent/messages", object{"text": "hi", "permissionMode": "scripted"})
		events := w.Admin.Send(object{"permissionMode": "scripted", "text": `do stock {}; refund {"amount":51}; refund {"amount":50}; AskUserQuestion {"question":"Sure?"}`}).Finish("success")
		assert.Empty(t, events.Of("permission_request"))
		assert.Contains(t, events.ResultOf("51").Output, "nobody is asked")
		assert.True(t, events.ResultOf("Sure").IsError)

		assert.True(t, w.Admin.Send(object{"preset": "trusted", "text": `do save {"path":"/srv/keys/a"}; refund {"amount":900}`}).Finish("success").ResultOf("save").IsError)
		assert.True(t, w.Member.Send(object{"preset": "readonly", "text": `do refund {"amount":1}`}).Finish("success").ResultOf("refund").IsError)
		assert.Equal(t, []string{`save {"path":"/srv/a"}`, "stock {}", `refund {"amount":50}`, `refund {"amount":900}`}, w.ran())
	})
}

func TestTheOrganisationSetsTheDefaultModeAndTakesModesAway(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, reads: tools("stock"), guarded: tools("refund")})
		loose := w.Admin.Send(object{"text": "do refund {}", "permissionMode": "bypass"}).Finish("success").Last().SessionID
		w.Admin.Apply("permissionModes: {allowed: [default, ask, scripted], default: ask}")
		assert.Equal(t, []any{"ask", "default"}, w.Member.Must("GET", "/api/modes", nil)["usable"])
		w.Admin.Refused(403, "does not allow", "POST", "/api/agent/messages", object{"text": "hi", "preset": "autonomous"})

		for user, message := range map[*deployment.User]any{w.Member: "do stock {}", w.Admin: in(loose, "do stock {}")} {
			stream := user.Send(message)
			request := stream.Until("permission_request")
			user.Refused(400, "allow or deny", "POST", sessionPath(request.SessionID)+"/permissions/"+request.ToolUseID, object{"decision": "always"})
			user.Answer(request, "deny")
			stream.Finish("success")
		}
		assert.Equal(t, []string{"refund {}"}, w.ran())
		assert.Equal(t, "ask plan:false", sessionMode(w.Member, w.Member.Send("/help").Finish("success").Last().SessionID))
	})
}

func TestOnlyTheUserEndsPlanMode(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, writes: tools("order")})
		entered := w.Admin.Send(object{"permissionMode": "bypass", "text": `do ExitPlanMode {"plan":"None."}; EnterPlanMode {}; order {"n":1}`}).Finish("success")
		session := entered.Last().SessionID
		assert.Contains(t, entered.ResultOf("ExitPlanMode").Output, "not in plan mode")
		assert.Contains(t, entered.Of("mode_changed")[0].Raw, `"permissionMode":"bypass","planMode":true`)
		assert.Contains(t, entered.ResultOf("order").Output, "plan mode")

		for n, decision := range []string{"deny", "allow"} {
			assert.Equal(t, "bypass plan:true", sessionMode(w.Admin, session))
			stream := w.Admin.Send(in(session, fmt.Sprintf(`do ExitPlanMode {"plan":"Order it."}; order {"n":%d}`, n+2)))
			request := stream.Until("permission_request")
			assert.Contains(t, request.Raw, `"input":{"plan":"Order it."},"kind":"plan"`)
			w.Admin.Answer(request, decision)
			stream.Finish("success")
		}
		assert.Equal(t, "bypass plan:false", sessionMode(w.Admin, session))
		assert.Equal(t, []string{`order {"n":3}`}, w.ran())
		changes := w.Admin.Audit("type=mode.changed&sessionId=" + session)
		require.Len(t, changes, 3)
		assert.Subset(t, changes[2].Event.Attributes, map[string]string{"plan_mode": "false", "granted": "true"})
		assert.Len(t, w.Admin.Audit("type=approval.answered&sessionId="+session), 2)
	})
}

func TestTheModelTightensAtOnceAndMustAskToLoosen(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, guarded: tools("refund")})
		w.Admin.Apply(`toolRules: [{name: all, tool: "core/*", effect: allow}]`)
		events := w.Member.Send(`do SetPermissionMode {"mode":"bypass"}; SetPermissionMode {"mode":"ask","MODE":"acceptEdits"}`).Finish("success")
		session := events.Last().SessionID
		assert.Contains(t, events.ResultOf("bypass").Output, "agent.bypass")
		assert.Empty(t, events.Of("permission_request"))
		assert.Equal(t, "ask plan:false", sessionMode(w.Member, session))

		overtaken := w.Member.Send(in(session, `do SetPermissionMode {"mode":"default"}`))
		assert.Contains(t, overtaken.Until("permission_request").Raw, `"kind":"mode"`)
		w.Member.Send(object{"sessionId": session, "text": "yes, go on", "permissionMode": "acceptEdits"}).Finish("success")
		assert.Equal(t, "ask plan:false", sessionMode(w.Member, session), "words are not a grant")

		granted := w.Admin.Send(`do SetPermissionMode {"mode":"bypass","reason":"Many refunds."}`)
		request := granted.Until("permission_request")
		w.Admin.Answer(request, "allow")
		granted.Finish("success")
		w.Admin.Send(in(request.SessionID, "do refund {}")).Finish("success")
		assert.Equal(t, []string{"refund {}"}, w.ran())
	})
}

func TestAlwaysAllowIsListedAndRevoked(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, guarded: tools("refund", "order")})
		answer := func(user *deployment.User, message any, decision string) string {
			stream := user.Send(message)
			user.Answer(stream.Until("permission_request"), decision)
			return stream.Finish("success").Last().SessionID
		}
		w.Member.Must("DELETE", sessionPath(answer(w.Member, "do refund {}", "forever")), nil)
		session := answer(w.Member, "do order {}", "always")
		w.Member.Send("do refund {}").Finish("success")
		answer(w.Admin, "do refund {}", "deny")
		answer(w.Member, object{"text": "do refund {}", "permissionMode": "ask"}, "deny")

		grants := w.Member.Must("GET", "/api/grants", nil)["grants"].([]any)
		require.Len(t, grants, 2)
		assert.Subset(t, grants[0], object{"tool": "shop__order", "sessionId": session})
		assert.Empty(t, w.Admin.Must("GET", "/api/grants", nil)["grants"])
		id := grants[1].(object)["id"].(string)
		w.Admin.Refused(404, "no grant", "DELETE", "/api/grants/"+id, nil)
		assert.Regexp(t, id+" +shop__refund +all", w.Member.CLI("", "grants", "list").Stdout)
		require.Zero(t, w.Member.CLI("", "grants", "revoke", id).Code)

		answer(w.Member, "do refund {}", "deny")
		assert.Equal(t, []string{"refund {}", "order {}", "refund {}"}, w.ran())
		assert.Equal(t, id, w.Admin.Audit("type=approval.grant_revoked")[0].Event.Attributes["grant"])
	})
}

func TestAToolIsPilotedWithOneGroup(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, reads: tools("stock")})
		w.Admin.Apply(fmt.Sprintf(`
groups: [{name: pilots, members: [%s]}]
toolSettings: [{name: pilot, tool: shop/stock, when: {group: pilots}}]`, w.Member.Email))
		assert.Equal(t, "ok", w.Member.Send("do stock {}").Finish("success").ResultOf("stock").Output)

		events := w.Admin.Send(object{"permissionMode": "bypass", "text": `do ToolCall {"name":"shop__stock","input":{}}`}).Finish("success")
		assert.Contains(t, events.ResultOf("stock").Output, "not available")
		offered, _, _ := strings.Cut(fmt.Sprint(w.lastRequest().Tools), "ToolSearch")
		assert.NotContains(t, offered, "stock")
		assert.Regexp(t, `shop__stock .*it needs membership of the group "pilots"`, w.Admin.CLI("", "get", "tools").Stdout)
		assert.Len(t, w.ran(), 1)

		w.Admin.Apply(fmt.Sprintf(`
projects: [{name: Apollo, members: [%s]}]
toolSettings: [{name: pilot, tool: shop/stock, when: {anyOf: [{project: Apollo}, {project: Gemini}]}}]`, w.Member.Email))
		const call = `do ToolCall {"name":"shop__stock","input":{}}`
		inside := w.Member.Send(object{"project": "Apollo", "text": call}).Finish("success")
		assert.Equal(t, "ok", inside.ResultOf("stock").Output)
		w.Admin.Apply("projects: [{name: Apollo, members: []}]")
		w.Member.Must("POST", "/api/projects", object{"name": "Gemini"})
		for _, message := range []object{in(inside.Last().SessionID, call), {"project": "Gemini", "text": call}} {
			assert.Contains(t, w.Member.Send(message).Finish("success").ResultOf("stock").Output, "not available")
		}
	})
}

package contract_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/tests/deployment"
)

func TestBadRequestsNameTheirCauseAndChangeNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient})
		session := w.Member.Send("hello").Finish("success").Last().SessionID
		const messages = "/api/agent/messages"
		path, before := sessionPath(session), w.Member.Must("GET", "/api/agent/sessions", nil)
		for _, bad := range []struct {
			status              int
			cause, method, path string
			body                any
			headers             []string
		}{
			{400, "JSON", "POST", messages, `{"text":`, nil},
			{400, "JSON", "POST", messages, `{"text":"a"} {"text":"b"}`, nil},
			{400, "JSON", "POST", messages, "{\"text\":\"\xff\"}", nil},
			{400, "JSON", "POST", messages, strings.Repeat("[", 1<<20), nil},
			{400, "colour", "POST", messages, object{"text": "a", "colour": "red"}, nil},
			{400, "text", "POST", messages, object{"text": 7}, nil},
			{400, "text", "POST", messages, nil, nil},
			{400, "text", "POST", messages, object{"text": " \n"}, nil},
			{400, "permissionMode", "POST", messages, object{"text": "a", "permissionMode": "yolo"}, nil},
			{400, "sessionId", "POST", messages, in("12", "a"), nil},
			{404, "attachment", "POST", messages, object{"text": "a", "attachmentIds": []string{uuid.NewString()}}, nil},
			{404, "turn", "POST", messages, object{"text": "a", "sessionId": session, "replaceTurnId": uuid.NewString()}, nil},
			{404, "turn", "POST", path + "/turns/" + uuid.NewString() + "/feedback", object{"rating": "up"}, nil},
			{400, "surface", "POST", messages, object{"text": "a", "surface": "mcp"}, nil},
			{400, "number", "GET", "/api/approvals/" + uuid.NewString() + "/files/x", nil, nil},
			{400, "colour", "GET", "/api/personal-data?colour=red", nil, nil},
			{400, "huge", "POST", messages, object{"text": "a", "model": "main/huge"}, nil},
			{400, "idempotencyKey", "POST", messages, object{"text": "a"}, []string{"Idempotency-Key", strings.Repeat("k", 300)}},
			{404, "session", "POST", messages, in(uuid.NewString(), "a"), nil},
			{404, "project", "POST", messages, object{"text": "a", "project": "none"}, nil},
			{413, "32 MB", "POST", messages, object{"text": strings.Repeat("a", 32<<20)}, []string{"Expect", "100-continue"}},
			{401, "key", "POST", messages, object{"text": "a"}, []string{"Authorization", "Bearer ffai_wrong"}},
			{401, "Bearer", "POST", messages, object{"text": "a"}, []string{"Authorization", ""}},
			{405, "route", "GET", messages, nil, nil},
			{404, "route", "GET", "/api/nothing", nil, nil},
			{400, "Last-Event-ID", "GET", path + "/events", nil, []string{"Last-Event-ID", "abc"}},
			{400, "99", "GET", path + "/events", nil, []string{"Last-Event-ID", "99"}},
			{400, "follow", "GET", path + "/events?follow=maybe", nil, nil},
			{400, "decision", "POST", path + "/permissions/x", object{"decision": "maybe"}, nil},
			{404, "permission request", "POST", path + "/permissions/x", object{"decision": "allow"}, nil},
			{400, "title", "PATCH", path, object{"title": "\x00"}, nil},
			{400, "eventId", "POST", path + "/fork", object{"eventId": 1}, nil},
			{400, "pageToken", "GET", "/api/agent/sessions?pageToken=x", nil, nil},
			{400, "UTF-8", "GET", "/api/agent/sessions?query=%ff", nil, nil},
		} {
			w.Member.Refused(bad.status, bad.cause, bad.method, bad.path, bad.body, bad.headers...)
		}
		assert.Equal(t, before, w.Member.Must("GET", "/api/agent/sessions", nil))
		assert.Len(t, w.model.Requests(), 1)
	})
}

func TestApplyChecksTheWholeFileFirstAndNamesTheLine(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		admin := d.NewOrg(t).Admin
		const good = "projects: [{name: Apollo}]\nproviders:\n  - {name: p, protocol: anthropic, apiKey: some-key, models: [{name: m}]}\n"
		before := admin.CLI("", "get", "config")
		for bad, want := range map[string]string{
			"budgets:\n  - {name: all, monthlyUsd: -10}":                    `:[45]: .*budget`,
			"routingRules:\n  - {name: r, model: p/m, fallbacks: [p/x]}":    `:5: .*fallback`,
			"routingRules:\n  - {name: r, model: p/other}":                  `:5: .*other`,
			"mcpServers:\n  - name: s\n    url: ftp://example.com":          `:6: .*http`,
			"mcpServers:\n  - name: s\n    uri: https://example.com":        `:6: .*uri`,
			"toolRules:\n  - {name: r, tool: a/b, effect: sometimes}":       `:5: .*effect`,
			"members:\n  - {email: a@example.com}\n  - {email: not-an-one}": `:6: .*email`,
			"members: [": `:[45]: `,
		} {
			out := admin.CLI(good+bad+"\n", "apply", "-f", "-")
			assert.NotZero(t, out.Code, bad)
			assert.Regexp(t, want, out.Stderr)
		}
		assert.Contains(t, admin.CLI(good, "apply", "-f", "-", "--dry-run").Stdout, "Apollo")
		assert.Equal(t, before, admin.CLI("", "get", "config"))
		admin.Apply(good)
		assert.Equal(t, 2, strings.Count(admin.Apply(good).Stdout, "unchanged"), "applying twice changes nothing")
	})
}

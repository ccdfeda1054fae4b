package contract_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/libs/sample"
	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
)

// loadSample runs `ffai demo`, and follows its link.
func loadSample(t *testing.T, operator *deployment.User) *deployment.User {
	out := operator.CLI("", "demo")
	require.Zero(t, out.Code, out.Stderr)
	assert.Contains(t, out.Stdout, sample.AskForChart.English)
	code := regexp.MustCompile(`/signin#(\S+)`).FindStringSubmatch(out.Stdout)[1]
	manager := *operator
	manager.Key = operator.Must("POST", "/api/public/signin/link", object{"code": code})["session"].(object)["key"].(string)
	return &manager
}

// allowedInDemo runs a turn that must ask for permission once.
func allowedInDemo(manager *deployment.User, question string) deployment.Events {
	turn := manager.Send(question)
	asked := turn.Until("permission_request")
	manager.Must("POST", sessionPath(asked.SessionID)+"/permissions/"+asked.ToolUseID, object{"decision": "allow"})
	return turn.Finish("success")
}

func TestTheSampleOrganisationShowsRealCallsWithNoProvider(t *testing.T) {
	t.Parallel()
	d := shared["up"]()
	operator := d.Operator(t)
	assert.Contains(t, d.NewOrg(t).Admin.CLI("", "demo").Stderr, "operator's token")
	manager := loadSample(t, operator)

	// Loading it again leaves what was done there.
	manager.Must("PATCH", "/api/projects/Sample/items/7", object{"version": 1, "status": "cancelled"})
	manager.Must("DELETE", "/api/projects/Sample/items/10", nil)
	contents := func() []object {
		return []object{manager.Must("GET", "/api/projects/Sample/items", nil), manager.Must("GET", "/api/approvals?box=inbox", nil), manager.Must("GET", "/api/config/directory", nil)}
	}
	before := contents()
	loadSample(t, operator)
	assert.Equal(t, before, contents())

	work := manager.Send(sample.AskForWork.Chinese).Finish("success")
	assert.Equal(t, "demo/demo", work.Last().Model)
	assert.Regexp(t, `(?s)不是真实的模型.*拟定议程 \| 进行中`, work.Answer())
	assert.NotContains(t, work.Answer(), "审阅幻灯片")

	var drawn struct {
		Message struct{ Data json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(manager.Send(sample.AskForChart.English).Finish("success").Of("a2ui")[0].Raw), &drawn))
	assert.JSONEq(t, `{"rows": [{"Status": "To do", "Work items": 2}, {"Status": "In progress", "Work items": 2}, {"Status": "Blocked", "Work items": 1},
		{"Status": "Done", "Work items": 3}, {"Status": "Cancelled", "Work items": 1}]}`, string(drawn.Message.Data))

	assert.Regexp(t, `(?s)not a real model.*waits for .finance@sample.invalid`, allowedInDemo(manager, sample.AskForApproval.English).Answer())
	assert.Len(t, manager.Must("GET", "/api/approvals?box=sent", nil)["approvals"], 1)

	assert.Contains(t, allowedInDemo(manager, sample.AskForSchedule.Chinese).Answer(), "09:00（UTC）")
	assert.Len(t, manager.Must("GET", "/api/schedules", nil)["schedules"], 1)

	require.Eventually(t, func() bool {
		return strings.Contains(manager.Send(sample.AskForPolicy.English).Finish("success").Answer(), "150 USD a night")
	}, time.Minute, 300*time.Millisecond)

	for _, want := range []string{"is removed", "is not loaded"} {
		out := operator.CLI("", "demo", "--remove")
		require.Contains(t, out.Stdout, want, out.Stderr)
	}
	status, _ := manager.Do("GET", "/api/me", nil)
	assert.Equal(t, http.StatusUnauthorized, status)

	// It is refused until the erasures have ended, and then starts afresh.
	require.Eventually(t, func() bool { return operator.CLI("", "demo").Code == 0 }, 2*time.Minute, 2*time.Second)
	manager = loadSample(t, operator)
	for path, want := range map[string]int{"projects/Sample/items": 10, "approvals?box=inbox": 1, "approvals?box=sent": 0, "schedules": 0, "agent/sessions": 0} {
		list, _, _ := strings.Cut(path[strings.LastIndex(path, "/")+1:], "?")
		assert.Len(t, manager.Must("GET", "/api/"+path, nil)[list], want, path)
	}
}

func TestErrorsAreInChineseForWhoeverAsksForIt(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: func(_ fakemodel.Request, w *fakemodel.Reply) { w.Fail(http.StatusOK, "<html>Welcome</html>", nil) }})
		const language, chinese = "Accept-Language", "zh-CN,en;q=0.5"
		w.Member.Refused(404, "你参与的项目中没有“none”", "GET", "/api/projects/none", nil, language, chinese)
		w.Member.Refused(404, "there is no project", "GET", "/api/projects/none", nil, language, "en,zh;q=0.5")
		w.Member.Refused(400, "无法添加附件 a.csv：它不是 UTF-8 编码", "PUT", "/api/attachments/content?name=a.csv", "\xb2\xbf\xc3\xc5", language, chinese)
		_, compatible := w.Member.Do("POST", "/v1/chat/completions", object{"model": "none/x", "messages": []object{{"role": "user", "content": "hi"}}}, language, chinese)
		assert.Contains(t, compatible, "no provider named")

		// A failed turn is stored in English, and translated for each reader.
		failed := w.Member.Send("hello").Finish("error").Last()
		assert.Contains(t, failed.Error, "is not an event stream")
		for _, query := range []string{"?follow=false", ""} {
			stream, err := w.Member.Request(t.Context(), "GET", sessionPath(failed.SessionID)+"/events"+query, nil, language, chinese)
			require.NoError(t, err)
			lines := bufio.NewScanner(stream.Body)
			for lines.Scan() {
				if strings.Contains(lines.Text(), `"type":"result"`) {
					break
				}
			}
			assert.Contains(t, lines.Text(), "应答不是事件流")
			require.NoError(t, stream.Body.Close())
		}
	})
}

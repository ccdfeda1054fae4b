package workertest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemodel"
)

// Lead plans every request for the person's own assistant, but for "garble", and does any task by saying so.
func Lead(req fakemodel.Request, w *fakemodel.Reply) {
	var dossier struct{ Request string }
	_, encoded, leading := strings.Cut(req.LastUserText(), "The case:\n")
	switch _ = json.NewDecoder(strings.NewReader(encoded)).Decode(&dossier); {
	case !leading:
		w.Text("It is done.")
	case dossier.Request == "garble":
		w.Text("Pardon?")
	default:
		w.Text(fmt.Sprintf(`{"employee": "", "title": "Plan for %s"}`, dossier.Request))
	}
}

// Talk is one conversation of requests, whose model follows Lead.
type Talk struct {
	T          *testing.T
	Deployment *deployment.Deployment
	Model      *fakemodel.Model
	User       *deployment.User
	// ID is set by the first request, and Last is the latest.
	ID   string
	Last deployment.Object
}

// Say waits for a plan. It returns the leader's attempt and the plans that the model saw again, as in "ok resumed: a b".
func (c *Talk) Say(text string) string {
	c.T.Helper()
	sent := c.User.Must("POST", "/api/requests", deployment.Object{"text": text, "conversationId": c.ID})["request"].(deployment.Object)
	c.ID = sent["conversationId"].(string)
	deployment.Eventually(c.T, "a plan", func() bool {
		c.Last = c.User.Must("GET", "/api/requests/"+sent["id"].(string), nil)["request"].(deployment.Object)
		return c.Last["plan"] != nil
	})
	attempt := c.Last["attempts"].([]any)[0].(deployment.Object)
	c.T.Log(text, attempt)
	story := attempt["outcome"].(string)
	if attempt["resumed"] == true {
		story += " resumed"
	}
	story += ":"
	for _, message := range c.asked().Messages {
		if _, planned, found := strings.Cut(message.Text, "Plan for "); found && message.Role == fakemodel.Assistant {
			story += " " + strings.TrimSuffix(planned, `"}`)
		}
	}
	return story
}

func (c *Talk) asked() fakemodel.Request {
	requests := c.Model.Requests()
	require.NotEmpty(c.T, requests)
	return requests[len(requests)-1]
}

// Home is the file that the leader has kept, or empty.
func (c *Talk) Home() string {
	found, _ := filepath.Glob(filepath.Join(c.Deployment.Dir, "workspaces", "workers", "*", c.ID+".leader"))
	return strings.Join(found, " ")
}

// CheckLeader takes the organisation's leader through the life of a session.
func CheckLeader(t *testing.T, d *deployment.Deployment, org *deployment.Org, model *fakemodel.Model) {
	talk := func(user *deployment.User) *Talk { return &Talk{T: t, Deployment: d, Model: model, User: user} }
	c := talk(org.Member)
	require.Equal(t, "ok:", c.Say("quince"))
	require.NotEmpty(t, c.Home())
	for _, other := range []*Talk{talk(org.Member), talk(org.Admin)} {
		assert.Equal(t, "ok:", other.Say("plum"))
		home, err := os.ReadFile(other.Home())
		require.NoError(t, err)
		t.Log("a home has", len(home), "bytes")
		assert.True(t, strings.Contains(string(home), "plum") && !strings.Contains(string(home), "quince"))
	}
	assert.Equal(t, "ok resumed: quince", c.Say("pear"))
	assert.Empty(t, c.asked().Tools)

	assert.Equal(t, "invalid resumed: quince pear", c.Say("garble"))
	assert.Empty(t, c.Home())
	assert.Equal(t, "ok:", c.Say("fig"))
	require.NoError(t, os.Truncate(c.Home(), 100))
	assert.Equal(t, "ok:", c.Say("date"))
	assert.Regexp(t, `(?s)You are the leader.*quince.*pear.*garble.*fig`, c.asked().LastUserText())

	task := org.Member.Must("POST", "/api/requests/"+c.Last["id"].(string)+"/decision", deployment.Object{"decision": "approve"})["request"].(deployment.Object)["taskId"].(string)
	org.Member.WatchTask(task).Finish("success")
	assert.Equal(t, "ok resumed: date", c.Say("lime"))
	assert.Contains(t, c.asked().LastUserText(), "It is done.")
	org.Member.Must("DELETE", "/api/tasks/"+task, nil)
	assert.Empty(t, c.Home(), "it holds the erased task's result")

	assert.Equal(t, "ok:", c.Say("kiwi"))
	require.NotEmpty(t, c.Home())
	org.Member.Must("DELETE", "/api/request-conversations/"+c.ID, nil)
	assert.Empty(t, c.Home())
}

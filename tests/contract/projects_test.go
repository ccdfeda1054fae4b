package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
)

func printed(t *testing.T, user *deployment.User, args ...string) string {
	t.Helper()
	out := user.CLI("", args...)
	require.Zero(t, out.Code, out.Stderr)
	return out.Stdout
}

func TestAProjectsInstructionsReachOnlyItsMembersConversations(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient})
		outside, inApollo := w.systemFor(w.Member, "hello"), object{"text": "hello", "project": "Apollo"}
		printed(t, w.Admin, "projects", "create", "Apollo", "--instructions", "Quote prices in yuan.", "--tag", "space")
		assert.Contains(t, w.systemFor(w.Admin, inApollo), "yuan")
		w.Member.Refused(404, "project", "POST", "/api/agent/messages", inApollo)

		assert.Contains(t, printed(t, w.Admin, "people", w.Member.Email[:4]), w.Member.Email)
		printed(t, w.Admin, "projects", "members", "Apollo", "--add", w.Member.Email)
		session := w.Member.Send(object{"text": "mine", "project": "Apollo"}).Finish("success").Last().SessionID
		inside := w.lastRequest().System
		assert.True(t, strings.HasPrefix(inside, outside) && strings.Contains(inside, "yuan"), inside)
		assert.Equal(t, inside, w.systemFor(w.Member, in(session, "again")))
		assert.Equal(t, outside, w.systemFor(w.Member, "hello"))
		assert.Equal(t, []string{"hello"}, titles(w.Admin, "project=Apollo"), "not even the owner sees another's conversation")

		printed(t, w.Admin, "projects", "edit", "Apollo", "--title", "Moon", "--instructions", "Quote prices in euros.")
		assert.Regexp(t, `(?s)"Moon".*euros`, w.systemFor(w.Member, in(session, "again")))
		assert.Regexp(t, `Apollo +Moon`, printed(t, w.Member, "projects", "list", "--tag", "space"))

		printed(t, w.Admin, "projects", "archive", "Apollo")
		w.Member.Refused(400, "archived", "POST", "/api/agent/messages", inApollo)
		assert.Equal(t, []string{"mine"}, titles(w.Member, "project=Apollo"))

		printed(t, w.Admin, "projects", "members", "Apollo", "--remove", w.Member.Email)
		assert.Equal(t, outside, w.systemFor(w.Member, in(session, "again")), "a former member keeps the conversation alone")
		w.Member.Refused(404, "project", "GET", "/api/projects/Apollo/details", nil)
	})
}

func TestTheAgentWorksInAProjectAsItsUser(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, more: "projects: [{name: Apollo, open: true}, {name: Hidden}]"})
		printed(t, w.Admin, "items", "add", "Hidden", "Buy the rival")
		call := func(tool, input string) deployment.Event {
			stream := w.Member.Send(object{"project": "Apollo", "text": fmt.Sprintf("do %s %s", tool, input)})
			if strings.HasSuffix(tool, "Item") {
				w.Member.Answer(stream.Until("permission_request"), "allow")
			}
			return stream.Finish("success").Of("tool_result").Last()
		}
		assert.False(t, call("Project_createItem", `{"title":"Order bolts","assignee":"me","dueDate":"2030-01-31"}`).IsError)
		assert.Regexp(t, `Apollo #1 +todo +normal +2030-01-31 +\S+ +Order bolts`, printed(t, w.Member, "items", "mine"))
		assert.Contains(t, call("Project_listItems", `{"query":"bolt"}`).Output, "Order bolts")
		assert.Contains(t, call("Project_listItems", `{"project":"Hidden"}`).Output, "no project")
		assert.NotContains(t, call("Project_search", `{}`).Output, "Hidden")
		assert.Contains(t, call("Project_get", `{}`).Output, w.Admin.Email)

		printed(t, w.Admin, "items", "edit", "Apollo", "1", "--priority", "high")
		assert.Contains(t, call("Project_updateItem", `{"number":1,"version":1,"status":"done"}`).Output, "read it again")
		assert.False(t, call("Project_updateItem", `{"number":1,"version":2,"status":"done"}`).IsError)
		assert.Contains(t, printed(t, w.Member, "items", "show", "Apollo", "1"), "Status: done\nPriority: high")
		assert.Contains(t, printed(t, w.Member, "items", "list", "Apollo", "--status", "done"), "Order bolts")

		for range 2 {
			_, made := w.Member.Do("POST", "/api/projects/Apollo/items", object{"title": "Order nuts"}, "Idempotency-Key", "nuts")
			assert.Regexp(t, `"number": ?2\b`, made)
		}

		other := d.NewOrg(t).Admin
		other.Must("POST", "/api/projects", object{"name": "Apollo"})
		id := w.Member.Must("GET", "/api/projects/Apollo", nil)["id"].(string)
		other.Refused(404, "work item", "GET", "/api/projects/Apollo/items/1?projectId="+id, nil)
		printed(t, w.Member, "items", "delete", "Apollo", "1")
		requireAudited(t, w.Admin, "work_item.created", "work_item.updated", "work_item.deleted")
		assert.NotContains(t, fmt.Sprint(w.Admin.Audit("type=work_item")), "bolts")
	})
}

package contract_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ffai/ffai/tests/deployment"
	"github.com/ffai/ffai/tests/fakemcp"
)

func TestOneConversationReachesAnotherOnlyWithTheUsersWord(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: naming})
		other := w.Admin.Send("pricing").Finish("success").Last().SessionID
		assert.Contains(t, outputOf(w.Admin.Send(`do Conversation_search {"query":"pricing"}`)), other)
		assert.NotContains(t, outputOf(w.Member.Send(`do Conversation_search {}`)), other)

		send := func(title string) string {
			return fmt.Sprintf(`do Conversation_send {"id":%q,"title":%q,"message":"The list is final."}`, other, title)
		}
		assert.Contains(t, allowed(w.Member, send("pricing")), "no such session")
		assert.Contains(t, allowed(w.Admin, send("lunch")), "is not that conversation's")
		assert.Contains(t, allowed(w.Admin, inMode("bypass", send("pricing"))), "turnId")
		assert.Equal(t, "The list is final.", w.Admin.Watch(other, 0).Until("notification").Content)
	})
}

func TestASlowToolsProgressReachesTheClient(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		seen := make(chan struct{})
		w := newWorld(t, d, setup{script: obedient, reads: []fakemcp.Tool{{Name: "stock", Handle: func(ctx context.Context, _ string) fakemcp.Result {
			fakemcp.Report(ctx, 3, 4, "shelves")
			select {
			case <-seen:
			case <-ctx.Done():
			}
			return fakemcp.Result{Text: "7 left"}
		}}}})
		stream := w.Member.Send("do stock {}")
		call := stream.Until("tool_use")
		deployment.Eventually(t, "the progress", func() bool { return stream.Events().Last().Type == "tool_progress" })
		progress := stream.Events().Last()
		assert.Equal(t, []string{call.ID, "75% shelves"}, []string{progress.ToolUseID, progress.Content})
		close(seen)
		assert.Equal(t, "7 left", outputOf(stream))
	})
}

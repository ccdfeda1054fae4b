package chaos

import (
	"slices"
	"strconv"

	"github.com/ffai/ffai/tests/deployment"
)

// recordsFor is the audit events of which an event that a client sees must have exactly one.
var recordsFor = map[string][]string{
	"user_text":           {"turn.started"},
	"permission_request":  {"approval.requested"},
	"permission_response": {"approval.answered"},
	"tool_result":         {"tool.finished", "tool.refused", "tool.withdrawn"},
	"result":              {"turn.ended"},
}

// turnRecords wants a record of all that the client, the model and the tool server saw of a turn.
func (c *checker) turnRecords(turn *Turn, stored deployment.Events) {
	count := func(wanted func(deployment.Record) bool) (n int) {
		for _, record := range c.records[stored[0].TurnID] {
			if wanted(record) {
				n++
			}
		}
		return n
	}
	for _, event := range stored {
		types := recordsFor[event.Type]
		n := count(func(r deployment.Record) bool {
			return slices.Contains(types, r.Event.Type) && r.Event.Attributes["call_id"] == event.ToolUseID
		})
		if types != nil && n != 1 {
			c.report(MissingAudit, turn.Name, "%s %s has %d records of %s", event.Type, event.ToolUseID, n, types)
		}
	}
	for _, kind := range []string{"task.created", "task.ended"} {
		if n := count(func(r deployment.Record) bool { return r.Event.Type == kind }); turn.IsTask && len(stored.Of("result")) > 0 && n != 1 {
			c.report(MissingAudit, turn.Name, "the task has %d records of %s", n, kind)
		}
	}
	runs := map[string]int{}
	for _, run := range c.Runs[turn.Name] {
		runs[offered(run.Tool)]++
	}
	for tool, ran := range runs {
		if n := count(func(r deployment.Record) bool { return r.Event.Type == "tool.started" && r.Event.Subject == tool }); n < ran {
			c.report(MissingAudit, turn.Name, "%s ran %d times, and has %d records of tool.started", tool, ran, n)
		}
	}
	if n := count(func(r deployment.Record) bool { return r.Event.Type == "model.routed" }); n < c.Prompts[turn.Name] {
		c.report(MissingAudit, turn.Name, "the model was asked %d times, with %d records of model.routed", c.Prompts[turn.Name], n)
	}
}

func (c *checker) chain() {
	if c.BrokenChain != "" {
		c.report(MissingAudit, "audit trail", "%s", c.BrokenChain)
	}
	for i, record := range c.Audit {
		if record.Seq != strconv.Itoa(i+1) {
			c.report(MissingAudit, "audit trail", "record %s is in place %d", record.Seq, i+1)
			return
		}
	}
}

package core

import "github.com/ffai/ffai/services/tooldispatch/internal/schema"

// The tools for sub-agents. Starting one changes nothing by itself: each of its calls is decided in turn.
var (
	Spawn = inSession("Agent_spawn", "Agent.spawn", Direct,
		"Gives a task to a sub-agent with a fresh context, and returns its answer. Several calls in one message run in parallel. "+
			"It sees only your prompt. See also Scratchpad_read, Scratchpad_write, SendMessage, TaskGet and TaskStop.",
		`"description":{"type":"string","minLength":1,"maxLength":100},"prompt":{"type":"string","minLength":1,"maxLength":50000},`+
			`"tools":{"type":"array","items":{"type":"string","maxLength":512},"maxItems":200,"description":"Only these of your tools."},`+
			`"type":{"type":"string","maxLength":64,"description":"The kind of work, such as Explore or Plan; it may choose the model."},`+
			`"background":{"type":"boolean","description":"Return now; you are told when it ends."}`, `"description","prompt"`).above(2)

	SendMessage = inSession("SendMessage", "SendMessage", Deferred,
		"Sends a message to a running sub-agent of this conversation, or from a sub-agent to its parent. Conversation_send reaches another conversation.",
		`"to":{"type":"string","maxLength":64,"description":"A sub-agent's id, or \"parent\"."},"message":{"type":"string","minLength":1,"maxLength":16000}`, `"to","message"`)

	ScratchpadRead = inSession("Scratchpad_read", "Scratchpad.read", Deferred,
		"Reads a key of the scratchpad that this conversation and its sub-agents share. With no key, lists the keys.",
		`"key":{"type":"string","maxLength":100}`, ``)

	ScratchpadWrite = inSession("Scratchpad_write", "Scratchpad.write", Deferred,
		"Sets a key of the scratchpad that this conversation and its sub-agents share. An empty value removes it.",
		`"key":{"type":"string","minLength":1,"maxLength":100},"value":{"type":"string","maxLength":16000}`, `"key","value"`)
)

// above spares a deeper sub-agent the offer of a tool that the query engine would refuse it.
func (t *Tool) above(depth int32) *Tool {
	t.DepthLimit = depth
	return t
}

// inSession takes the members of a schema's properties, and those of its required list.
func inSession(name, original string, exposure Exposure, description, properties, required string) *Tool {
	if required != "" {
		required = `"required":[` + required + `],`
	}
	return &Tool{
		Name: name, Original: original, Description: description, Exposure: exposure, InSession: true,
		Schema: schema.MustCompile(`{"type":"object","properties":{` + properties + `},` + required + `"additionalProperties":false}`),
	}
}

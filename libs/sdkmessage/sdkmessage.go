// Package sdkmessage is the public form of a turn's events: one flat JSON
// object each, which has only the fields of its type, carried by server-sent
// events whose ids are those of the stored events.
package sdkmessage

import queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"

// SdkMessage is one event of a turn.
type SdkMessage = queryenginev1.SdkMessage

// The types of message.
const (
	UserText           = "user_text"
	AssistantText      = "assistant_text"
	Thinking           = "thinking"
	BlockDiscarded     = "block_discarded"
	ToolUse            = "tool_use"
	PermissionRequest  = "permission_request"
	PermissionResponse = "permission_response"
	ToolResult         = "tool_result"
	CompactBoundary    = "compact_boundary"
	SnapshotRequest    = "snapshot_request"
	A2UI               = "a2ui"
	ArtifactSaved      = "artifact_saved"
	Failover           = "failover"
	Paused             = "paused"
	SentBack           = "sent_back"
	ModeChanged        = "mode_changed"
	Rewound            = "rewound"
	Feedback           = "feedback"
	Result             = "result"
	// ToolProgress is live only. Its content replaces the call's last.
	ToolProgress = "tool_progress"
	// TaskState is live only, in a task's stream. Its subtype is the state.
	TaskState = "task_state"
)

// The subtypes of a Result.
const (
	Success   = "success"
	Error     = "error"
	Cancelled = "cancelled"
)

// Costs are held in units of 10^-costDigits US dollars.
const costDigits = 12

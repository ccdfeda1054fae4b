package sdkmessage

import (
	"strconv"
	"time"

	"github.com/shopspring/decimal"
	"google.golang.org/protobuf/types/known/timestamppb"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
)

// AppendSSE appends m as one server-sent event. Only a stored event has an id.
func AppendSSE(dst []byte, m *SdkMessage) []byte {
	if m.EventId != 0 {
		dst = append(appendInt(dst, "id: ", m.EventId), '\n')
	}
	dst = AppendJSON(append(dst, "data: "...), m)
	return append(dst, '\n', '\n')
}

// AppendJSON appends m as one line of JSON, without a line end. The result is
// valid whatever m holds.
func AppendJSON(dst []byte, m *SdkMessage) []byte {
	dst = appendString(dst, `{"type":`, m.Type)
	dst = appendTaskFields(appendOwnFields(dst, m), m)
	dst = appendString(dst, `,"sessionId":`, m.SessionId)
	dst = appendString(dst, `,"turnId":`, m.TurnId)
	dst = appendTime(dst, `,"time":"`, m.Time)
	return append(dst, '}')
}

func appendOwnFields(dst []byte, m *SdkMessage) []byte {
	switch m.Type {
	case AssistantText, Thinking:
		dst = strconv.AppendBool(append(dst, `,"delta":`...), m.Delta)
		dst = appendString(dst, `,"content":`, m.Content)
		dst = appendString(dst, `,"blockId":`, m.BlockId)
		if m.Delta {
			dst = appendInt(dst, `,"offset":`, m.Offset)
		}
	case UserText:
		dst = appendString(dst, `,"content":`, m.Content)
		dst = appendAttachments(dst, `,"attachments":[{"id":`, m.Attachments)
		dst = appendIfSet(dst, `,"surfaceId":`, m.SurfaceId)
	case BlockDiscarded:
		dst = appendString(dst, `,"blockId":`, m.BlockId)
	case ToolUse:
		dst = appendString(dst, `,"id":`, m.Id)
		dst = appendCall(dst, m)
	case PermissionRequest:
		dst = appendString(dst, `,"toolUseId":`, m.ToolUseId)
		dst = appendString(dst, `,"question":`, m.Question)
		dst = appendList(dst, `,"options":[`, m.Options)
		dst = appendCall(dst, m)
		if m.Kind != "" {
			dst = appendString(dst, `,"kind":`, m.Kind)
			dst = strconv.AppendBool(append(dst, `,"multiple":`...), m.Multiple)
		}
	case PermissionResponse:
		dst = appendString(dst, `,"toolUseId":`, m.ToolUseId)
		dst = appendString(dst, `,"decision":`, m.Decision)
		dst = appendIfSet(dst, `,"reason":`, m.Reason)
		dst = appendList(dst, `,"answers":[`, m.Answers)
	case ToolProgress:
		dst = strconv.AppendBool(append(dst, `,"delta":`...), m.Delta)
		dst = appendString(appendString(dst, `,"toolUseId":`, m.ToolUseId), `,"content":`, m.Content)
	case ToolResult:
		dst = appendString(dst, `,"toolUseId":`, m.ToolUseId)
		dst = appendString(dst, `,"output":`, m.Output)
		dst = strconv.AppendBool(append(dst, `,"isError":`...), m.IsError)
		dst = appendCount(appendCount(dst, `,"images":`, m.Images), `,"wholeBytes":`, m.WholeBytes)
		dst = appendInt(dst, `,"durationMs":`, int64(m.DurationMs))
		dst = appendAttachments(appendIfSet(dst, `,"reason":`, m.Reason), `,"files":[{"id":`, m.Files)
	case CompactBoundary:
		dst = appendCompaction(dst, m)
	case Result:
		dst = appendResult(dst, m)
	case SnapshotRequest:
		dst = appendString(appendString(dst, `,"toolUseId":`, m.ToolUseId), `,"surfaceId":`, m.SurfaceId)
	case A2UI:
		dst = appendString(appendValue(dst, `,"message":`, m.Message), `,"fallback":`, m.Fallback)
	case ArtifactSaved:
		dst = appendString(appendString(dst, `,"artifactId":`, m.ArtifactId), `,"surfaceId":`, m.SurfaceId)
	case ModeChanged:
		dst = strconv.AppendBool(append(appendString(dst, `,"permissionMode":`, m.PermissionMode), `,"planMode":`...), m.PlanMode)
	case Failover:
		dst = appendString(appendString(appendString(dst, `,"from":`, m.From), `,"to":`, m.To), `,"reason":`, m.Reason)
	case TaskState:
		dst = appendString(dst, `,"subtype":`, m.Subtype)
	case Paused:
		dst = appendIfSet(appendString(dst, `,"reason":`, m.Reason), `,"kind":`, m.Kind)
		dst = appendIfSet(appendIfSet(dst, `,"name":`, m.Name), `,"subtype":`, m.Subtype)
	case SentBack:
		dst = appendString(appendString(dst, `,"name":`, m.Name), `,"reason":`, m.Reason)
	case Rewound, Feedback:
		dst = appendIfSet(appendString(dst, `,"targetTurnId":`, m.TargetTurnId), `,"rating":`, m.Rating)
	}
	return dst
}

// appendTime takes a prefix that opens the string.
func appendTime(dst []byte, prefix string, at *timestamppb.Timestamp) []byte {
	if at == nil {
		return dst
	}
	return append(at.AsTime().AppendFormat(append(dst, prefix...), time.RFC3339Nano), '"')
}

func appendAttachments(dst []byte, prefix string, attachments []*chatv1.Attachment) []byte {
	if len(attachments) == 0 {
		return dst
	}
	for _, file := range attachments {
		dst = appendString(appendString(dst, prefix, file.Id), `,"name":`, file.Name)
		dst = appendInt(appendString(dst, `,"mediaType":`, file.MediaType), `,"size":`, int64(file.Size))
		dst, prefix = append(appendTime(dst, `,"expireTime":"`, file.ExpireTime), '}'), `,{"id":`
	}
	return append(dst, ']')
}

func appendCall(dst []byte, m *SdkMessage) []byte {
	return appendValue(appendString(dst, `,"name":`, m.Name), `,"input":`, m.Input)
}

// appendCount leaves out a zero.
func appendCount(dst []byte, prefix string, n int32) []byte {
	if n == 0 {
		return dst
	}
	return appendInt(dst, prefix, int64(n))
}

func appendList(dst []byte, prefix string, items []string) []byte {
	if len(items) == 0 {
		return dst
	}
	for _, item := range items {
		dst, prefix = appendString(dst, prefix, item), ","
	}
	return append(dst, ']')
}

func appendResult(dst []byte, m *SdkMessage) []byte {
	usage := m.Usage
	dst = appendString(dst, `,"subtype":`, m.Subtype)
	dst = appendInt(dst, `,"usage":{"inputTokens":`, usage.GetInputTokens())
	dst = appendInt(dst, `,"outputTokens":`, usage.GetOutputTokens())
	dst = appendInt(dst, `,"cacheReadTokens":`, usage.GetCacheReadTokens())
	dst = appendInt(dst, `,"cacheWriteTokens":`, usage.GetCacheWriteTokens())
	dst = appendInt(dst, `,"reasoningTokens":`, usage.GetReasoningTokens())
	dst = append(append(dst, `},"cost":`...), Dollars(usage.GetCostPicoUsd())...)
	if usage.GetUnpriced() {
		dst = append(dst, `,"unpriced":true`...)
	}
	dst = appendIfSet(dst, `,"model":`, m.Model)
	dst = appendCount(appendCount(dst, `,"contextTokens":`, m.ContextTokens), `,"contextWindow":`, m.ContextWindow)
	dst = appendIfSet(dst, `,"routeReason":`, m.RouteReason)
	dst = appendIfSet(dst, `,"routeSource":`, m.RouteSource)
	dst = appendIfSet(dst, `,"routeRule":`, m.RouteRule)
	dst = appendIfSet(dst, `,"warning":`, m.Warning)
	dst = appendIfSet(dst, `,"stopReason":`, m.StopReason)
	return appendIfSet(dst, `,"error":`, m.Error)
}

// Dollars spells a cost as an exact decimal number of US dollars.
func Dollars(picoUSD int64) string {
	return decimal.New(picoUSD, -costDigits).String()
}

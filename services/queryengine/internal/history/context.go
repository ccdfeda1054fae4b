package history

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ffai/ffai/libs/sdkmessage"
	"github.com/ffai/ffai/libs/slash"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

// CompactCommand is the message that asks for a compaction.
const CompactCommand = "/" + slash.Compact

// NamesModel reports whether a turn's model is the user's choice, and not left to routing.
func NamesModel(model string) bool { return model != "" && model != "auto" }

// MustCompact reports whether the user asked for a compaction that has not happened yet.
func (t *Turn) MustCompact() bool { return t.GetCompaction() != nil && !t.Compacted }

// approvedPlan is the text that the user was shown, if a switch of mode is their yes to a plan.
func (t *Turn) approvedPlan(switched *pb.ModeSwitched) string {
	call := t.Call(switched.GetCallId())
	if call == nil || !switched.GetGranted() || call.Asked.GetKind() != "plan" {
		return ""
	}
	var input map[string]any
	_ = json.Unmarshal([]byte(call.Asked.GetInput()), &input) // It has been validated.
	plan, _ := input["plan"].(string)
	return plan
}

// appendCompactionRequest opens such a turn like any other, though no model sees the message.
func appendCompactionRequest(events []*pb.SdkMessage, request *pb.CompactionRequest) []*pb.SdkMessage {
	if request == nil {
		return events
	}
	return append(events, &pb.SdkMessage{Type: sdkmessage.UserText, Content: strings.TrimSpace(CompactCommand + " " + request.GetFocus())})
}

func auditCompaction(done *pb.Compaction) *auditv1.Event {
	return &auditv1.Event{Type: "session.compacted", Attributes: map[string]string{
		"trigger": done.GetTrigger(), "layers": strings.Join(done.GetLayers(), ","),
		"tokens_before": strconv.Itoa(int(done.GetTokensBefore())), "tokens_after": strconv.Itoa(int(done.GetTokensAfter())),
	}}
}

package history

import (
	"cmp"
	"strconv"

	"github.com/ffai/ffai/libs/modes"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

// PermissionMode is a mode's, or the default for none.
func PermissionMode(mode *pb.Mode) string {
	return cmp.Or(mode.GetPermissionMode(), modes.Default)
}

// ModeAfter is the session's mode once a message has asked for one, or nil if
// it stays as it is. A message that joins a running turn can only tighten it.
func (s *State) ModeAfter(permissionMode string, planMode *bool) *pb.Mode {
	current := PermissionMode(s.Mode)
	next := &pb.Mode{PermissionMode: cmp.Or(permissionMode, current), PlanMode: s.Mode.GetPlanMode()}
	if planMode != nil {
		next.PlanMode = *planMode
	}
	if s.Turn != nil {
		next.PermissionMode = modes.Tighter(current, next.GetPermissionMode())
		next.PlanMode = next.GetPlanMode() || s.Mode.GetPlanMode()
	}
	if next.GetPermissionMode() == current && next.GetPlanMode() == s.Mode.GetPlanMode() {
		return nil
	}
	return next
}

func auditMode(mode *pb.Mode) *auditv1.Event {
	return &auditv1.Event{Type: "mode.changed", Attributes: map[string]string{
		"permission_mode": mode.GetPermissionMode(), "plan_mode": strconv.FormatBool(mode.GetPlanMode()),
	}}
}

func auditSwitch(switched *pb.ModeSwitched) *auditv1.Event {
	event := auditMode(switched.GetMode())
	event.Attributes["call_id"], event.Attributes["granted"] = switched.GetCallId(), strconv.FormatBool(switched.GetGranted())
	return event
}

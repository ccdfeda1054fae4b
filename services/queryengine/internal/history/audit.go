package history

import (
	"cmp"
	"strconv"

	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

// Audit is what the trail records of a commit made in this state. It holds
// nothing that was said, so that erasing a conversation erases that.
func (s *State) Audit(sessionID string, commit *pb.Commit) []*auditv1.Event {
	var events []*auditv1.Event
	for _, entry := range commit.GetEntries() {
		if event := s.audit(entry); event != nil {
			event.SessionId, event.TurnId = sessionID, commit.GetTurnId()
			events = append(events, event)
		}
	}
	return events
}

func (s *State) audit(entry *pb.Entry) *auditv1.Event {
	switch fact := entry.GetFact().(type) {
	case *pb.Entry_TurnStarted:
		return &auditv1.Event{Type: "turn.started"}
	case *pb.Entry_UserMessage:
		if from := fact.UserMessage.GetProvenance(); from != nil {
			return &auditv1.Event{Type: "message.received", Subject: from.GetChannel(), Attributes: map[string]string{"sender": from.GetSender(), "message_id": from.GetMessageId()}}
		}
	case *pb.Entry_ModeChanged:
		return auditMode(fact.ModeChanged)
	case *pb.Entry_ModeSwitched:
		return auditSwitch(fact.ModeSwitched)
	case *pb.Entry_ApprovalAnswered:
		answer := fact.ApprovalAnswered
		asked := s.Turn.Call(answer.GetCallId()).Asked
		if asked.GetKind() == Question || asked.GetKind() == Snapshot {
			// Nothing was approved: the tool's own record has the answer.
			return nil
		}
		return &auditv1.Event{Type: "approval.answered", Subject: asked.GetName(), Content: asked.GetInput(), Attributes: map[string]string{
			"call_id": answer.GetCallId(), "decision": answer.GetDecision(), "by": answer.GetBy(),
		}}
	case *pb.Entry_Moved:
		return &auditv1.Event{Type: "session.moved", Subject: fact.Moved.GetName()}
	case *pb.Entry_Rewound:
		return &auditv1.Event{Type: "session.rewound", Attributes: map[string]string{"before": fact.Rewound.GetTurnId()}}
	case *pb.Entry_Rated:
		return &auditv1.Event{Type: "turn.rated", Attributes: map[string]string{"turn": fact.Rated.GetTurnId(), "rating": fact.Rated.GetRating()}}
	case *pb.Entry_Compacted:
		return auditCompaction(fact.Compacted.GetCompaction())
	case *pb.Entry_Recovered:
		return &auditv1.Event{Type: "turn.recovered"}
	case *pb.Entry_TurnEnded:
		usage := fact.TurnEnded.GetUsage()
		return &auditv1.Event{Type: "turn.ended", Subject: fact.TurnEnded.GetModel(), Attributes: map[string]string{
			"result":        fact.TurnEnded.GetSubtype(),
			"input_tokens":  strconv.FormatInt(usage.GetInputTokens(), 10),
			"output_tokens": strconv.FormatInt(usage.GetOutputTokens(), 10),
			"cost_pico_usd": strconv.FormatInt(usage.GetCostPicoUsd(), 10),
		}}
	}
	return cmp.Or(s.auditWork(entry), auditExtension(entry))
}

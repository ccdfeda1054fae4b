package history

import (
	"github.com/ffai/ffai/libs/sdkmessage"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

// The sources of a notification.
const (
	SourceEvent = "event"
	SourceAgent = "agent"
	SourceBrief = "brief"
)

// Withdrawn closes a relayed request that its sub-agent no longer waits on.
const Withdrawn = "withdrawn"

func appendWorkEvents(events []*pb.SdkMessage, entry *pb.Entry) []*pb.SdkMessage {
	switch fact := entry.GetFact().(type) {
	case *pb.Entry_TodosWritten:
		return append(events, &pb.SdkMessage{Type: sdkmessage.TodosUpdated, Todos: fact.TodosWritten.GetTodos()})
	case *pb.Entry_TaskChanged:
		return appendTask(events, fact.TaskChanged)
	case *pb.Entry_Notified:
		note := fact.Notified
		return append(events, &pb.SdkMessage{Type: sdkmessage.Notification, Source: note.GetSource(), Name: note.GetName(), Content: note.GetContent(), Files: note.GetFiles()})
	case *pb.Entry_Relayed:
		shown := &pb.Entry{Fact: &pb.Entry_ApprovalAsked{ApprovalAsked: fact.Relayed.GetAsked()}}
		if answer := fact.Relayed.GetAnswered(); answer != nil {
			shown.Fact = &pb.Entry_ApprovalAnswered{ApprovalAnswered: answer}
		}
		events = appendEvents(events, shown)
		event := events[len(events)-1]
		event.AgentId, event.Description = fact.Relayed.GetAgentId(), fact.Relayed.GetDescription()
	}
	return events
}

func appendTask(events []*pb.SdkMessage, change *pb.TaskChanged) []*pb.SdkMessage {
	task, kind := change.GetTask(), sdkmessage.TaskUpdated
	if change.GetCreated() {
		kind = sdkmessage.TaskCreated
	}
	events = append(events, &pb.SdkMessage{Type: kind, Task: task})
	if task.GetType() == TaskAgent && change.GetCreated() {
		events = append(events, &pb.SdkMessage{Type: sdkmessage.SubagentStarted, AgentId: task.GetId(), Description: task.GetDescription()})
	}
	if task.GetType() == TaskAgent && !IsOpen(task) {
		events = append(events, &pb.SdkMessage{Type: sdkmessage.SubagentCompleted, AgentId: task.GetId(), Summary: task.GetDetail()})
	}
	return events
}

// auditWork records what starts or ends work that goes on without the user.
func (s *State) auditWork(entry *pb.Entry) *auditv1.Event {
	if note := entry.GetNotified(); note.GetSource() == SourceEvent {
		return &auditv1.Event{Type: "session.woken", Subject: note.GetName()}
	}
	change := entry.GetTaskChanged()
	task := change.GetTask()
	switch {
	case task == nil || task.GetType() == TaskWork || task.GetParentTaskId() != s.Lineage.GetTask().GetId():
		return nil
	case change.GetCreated():
		return &auditv1.Event{Type: task.GetType() + ".started", Subject: task.GetId(), Attributes: map[string]string{"call_id": task.GetToolUseId()}}
	case !IsOpen(task):
		return &auditv1.Event{Type: task.GetType() + ".ended", Subject: task.GetId(), Attributes: map[string]string{"status": task.GetStatus()}}
	}
	return nil
}

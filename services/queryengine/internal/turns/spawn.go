package turns

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/queryengine/internal/history"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
)

// agentLimits is, for each depth that may start sub-agents, how many may run at once and in one turn.
var agentLimits = []struct{ atOnce, inTurn int }{{16, 64}, {4, 8}}

// treeTools stay with a sub-agent whose tools were listed, so that it can still reach its tree and its own results.
var treeTools = []string{"core/Scratchpad.*", "core/SendMessage", "core/Result.*"}

type spawnInput struct {
	Description, Prompt, Type string
	// Tools is nil for all of the parent's.
	Tools      []string
	Background bool
}

// spawn lists a sub-agent, which tendTree then starts, and waits for its end.
func (r *runner) spawn(call history.Call, in spawnInput) ([]*pb.Entry, error) {
	id := uuid.NewSHA1(uuid.MustParse(r.session.ID), []byte(call.GetId())).String()
	if task := r.session.Task(id); task != nil {
		return r.awaitTask(call, task), nil
	}
	if refusal := r.refuseSpawn(); refusal != "" {
		return refuse(call, "No sub-agent was started: %s.", refusal)
	}
	brief := &pb.Brief{Prompt: in.Prompt, AgentType: in.Type, Narrowings: r.circumstances().GetNarrowings()}
	if in.Tools != nil {
		subset := &tooldispatchv1.Narrowing{By: "this sub-agent's list of tools", Tools: slices.Concat(in.Tools, treeTools)}
		brief.Narrowings = append(slices.Clip(brief.Narrowings), subset)
	}
	entries := []*pb.Entry{taskChanged(&pb.TaskChanged{Created: true, Brief: brief, Task: &pb.Task{
		Id: id, Type: history.TaskAgent, Status: history.StatusPending, Description: in.Description,
		ParentTaskId: r.session.Lineage.GetTask().GetId(), ToolUseId: call.GetId(), CreateTime: timestamppb.Now(),
	}})}
	if in.Background {
		return reply(call, entries, "Sub-agent %s is working in the background. You will be told when it ends.", id)
	}
	return entries, nil
}

func (r *runner) refuseSpawn() string {
	depth := len(r.session.Lineage.GetAncestors())
	if depth >= len(agentLimits) {
		return fmt.Sprintf("sub-agents go at most %d deep, so do this yourself", len(agentLimits))
	}
	switch limit := agentLimits[depth]; {
	case r.session.Turn.Agents >= limit.inTurn:
		return fmt.Sprintf("this turn has started its limit of %d", limit.inTurn)
	case len(r.runningAgents()) >= limit.atOnce:
		return fmt.Sprintf("%d are running, which is the limit; wait for one to end", limit.atOnce)
	case r.turnsOf(r.session.UserID) >= turnsPerUser:
		return fmt.Sprintf("the user has %d turns running, which is the limit", turnsPerUser)
	}
	return ""
}

// runningAgents lists the session's own sub-agents that have not ended.
func (r *runner) runningAgents() []history.Task {
	return slices.DeleteFunc(r.session.UntoldAgents(), func(task history.Task) bool { return !history.IsOpen(task.Task) })
}

// inherit adds what binds a turn because of the one that began it.
func (r *runner) inherit(own *tooldispatchv1.Circumstances) *tooldispatchv1.Circumstances {
	lineage := r.session.Lineage
	own.Narrowings = slices.Concat(lineage.GetNarrowings(), r.session.Turn.GetInherited(), r.session.Turn.Narrowings, own.GetNarrowings())
	// A sub-agent has its employee's from its lineage.
	if narrowing := r.session.Assignment.GetNarrowing(); narrowing != nil && lineage == nil {
		own.Narrowings = append(own.Narrowings, narrowing)
	}
	if own.UserLinks = r.session.UserLinks; lineage != nil {
		own.UserLinks, own.Attended = lineage.GetUserLinks(), lineage.GetAttended()
		own.Depth, own.RootSessionId = int32(len(lineage.GetAncestors())), rootID(r.session)
	}
	return own
}

// relative names another session of the same tree.
func (r *runner) relative(id string) sessionlog.Key {
	return sessionlog.Key{Scope: r.session.Scope, ID: id}
}

// startAgent makes a listed sub-agent's session, unless it exists. The sub-agent
// gets this turn's ceiling, key, mode and project, and nothing from its model.
func (r *runner) startAgent(task history.Task) error {
	key := r.relative(task.GetId())
	if _, err := r.Sessions.Describe(r.ctx, key); !errors.Is(err, sessionlog.ErrNotFound) {
		return err
	}
	turn, at := r.session.Turn, r.circumstances()
	lineage := &pb.Lineage{
		Ancestors:  append(slices.Clip(r.session.Lineage.GetAncestors()), &pb.Ancestor{SessionId: r.session.ID, TurnId: r.turnID}),
		Narrowings: task.Brief.GetNarrowings(), Task: task.Task, UserLinks: at.GetUserLinks(), Attended: at.GetAttended(),
	}
	var entries []*pb.Entry
	if r.session.Project.GetId() != "" {
		entries = append(entries, &pb.Entry{Fact: &pb.Entry_Moved{Moved: r.session.Project}})
	}
	entries = append(entries,
		turnStarted(&pb.TurnStarted{
			UserEmail: turn.GetUserEmail(), Ceiling: turn.GetCeiling(), KeyId: turn.GetKeyId(),
			TraceParent: turn.GetTraceParent(), Model: turn.GetModel(), Surface: turn.GetSurface(), DeviceId: turn.GetDeviceId(), Lineage: lineage, Assignment: r.session.Assignment,
			ExpectedModel: turn.GetExpectedModel(), ExpectedFill: turn.GetExpectedFill(),
			Routing: &modelrouterv1.Task{SubAgentType: cmp.Or(task.Brief.GetAgentType(), "general")},
		}),
		modeChanged(cmp.Or(r.session.Mode, &pb.Mode{})),
		notified(uuid.NewString(), history.SourceBrief, task.GetDescription(), task.Brief.GetPrompt()),
	)
	_, err := r.apply(r.ctx, r.Sessions.Blank(key), false, func(*sessionlog.Session) (*sessionlog.Change, error) {
		return &sessionlog.Change{Entries: entries, Title: text.Storable(task.GetDescription())}, nil
	})
	if store.Duplicate(err) {
		return nil
	}
	return err
}

package planning

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/nexus"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const approvalLife = 72 * time.Hour

func (r *request) noticeKey() string { return "plan:" + r.ID }

// commit stores a request's one plan, with its task unless it must wait.
func (s *service) commit(ctx context.Context, e *edit, r *request, v verdict) error {
	plan := v.plan
	r.body.Plan, r.body.Holds = plan, v.holds
	e.record(r, "plan.created", map[string]string{
		"leader": plan.GetLeader(), "employee": plan.GetEmployee(), "engine": plan.GetEngine(), "preset": plan.GetPreset(),
		"risks": strings.Join(plan.GetRisks(), ","), "holds": strings.Join(v.holds, ","),
	})
	if len(v.holds) == 0 {
		return s.dispatch(ctx, e, r, r.owner())
	}
	if err := e.verify(ctx, plan); err != nil {
		return e.refuse(ctx, r, err)
	}
	r.State = waiting
	e.dueIn(r, approvalLife)
	e.notices = append(e.notices, &noticev1.Notice{
		UserId: r.UserID, Key: r.noticeKey(), Kind: outbox.PlanApproval, Link: r.link(), SessionId: r.ConversationID, ExpireTime: timestamppb.New(*r.DueTime),
		Arguments: map[string]string{"title": plan.GetTitle(), "text": plan.GetPrompt(), "employee": plan.GetEmployee(), "holds": strings.Join(v.holds, ",")},
		Target:    &noticev1.Target{Of: &noticev1.Target_Plan{Plan: &noticev1.PlanApproval{PlanId: r.ID}}},
	})
	return e.save(ctx, r)
}

// verify fails unless the plan's employee is still the one that it pinned, with the same engine.
func (e *edit) verify(ctx context.Context, plan *pb.DispatchPlan) error {
	name := plan.GetEmployee()
	if name == "" {
		return nil
	}
	employee, err := e.GetEmployee(ctx, name)
	switch {
	case errors.Is(err, pgx.ErrNoRows) || err == nil && employee.ID != plan.GetEmployeeId():
		return status.Errorf(codes.FailedPrecondition, "the employee %s was deleted after the plan was made", name)
	case err != nil:
		return err
	case employee.Engine != plan.GetEngine():
		return status.Errorf(codes.FailedPrecondition, "the plan is for %s on %s, and its engine is now %s", name, plan.GetEngine(), employee.Engine)
	case !onDuty(employee):
		return status.Errorf(codes.FailedPrecondition, "the employee %s is disabled", name)
	}
	return nil
}

// dispatch makes the task and captures the schedule proposals. Memory is another service's, so its proposals become due.
func (s *service) dispatch(ctx context.Context, e *edit, r *request, owner work.Owner) error {
	plan := r.body.GetPlan()
	if err := e.verify(ctx, plan); err != nil {
		return e.refuse(ctx, r, err)
	}
	ids, err := s.Tasks.Submit(ctx, e.tx, work.Order{
		Owner: owner, Key: r.ID, Origin: e.origin(), Employee: plan.GetEmployee(), Engine: plan.GetEngine(), Preset: plan.GetPreset(),
		Title: plan.GetTitle(), Prompt: plan.GetPrompt(), Project: e.conversation.Project, Repository: plan.GetRepository(),
		AttachmentIDs: r.body.GetAttachmentIds(), Follows: plan.GetFollowsTaskId(),
	})
	if err != nil {
		return e.refuse(ctx, r, err)
	}
	r.State, r.TaskID, r.DueTime = dispatched, &ids[0], nil
	e.record(r, "plan.dispatched", map[string]string{"task": ids[0]})
	e.captureSchedules(r)
	if len(plan.GetMemories()) > 0 {
		e.dueIn(r, 0)
	}
	return e.save(ctx, r)
}

// refuse fails a request for a lasting cause, and returns any other.
func (e *edit) refuse(ctx context.Context, r *request, cause error) error {
	if !refusal(cause) {
		return cause
	}
	return e.close(ctx, r, failed, status.Convert(cause).Message())
}

// close ends an open request with no task.
func (e *edit) close(ctx context.Context, r *request, state, reason string) error {
	if r.State == waiting {
		outcome := map[string]string{rejected: outbox.Denied, expired: outbox.Expired}[state]
		e.notices = append(e.notices, outbox.Settle(r.UserID, r.noticeKey(), cmp.Or(outcome, outbox.Cancelled)))
	}
	if state == failed {
		e.notices = append(e.notices, &noticev1.Notice{
			UserId: r.UserID, Key: r.noticeKey() + ":failed", Kind: outbox.TaskEnded, Link: r.link(), SessionId: r.ConversationID,
			Arguments: map[string]string{"title": cmp.Or(r.body.GetPlan().GetTitle(), nexus.Title(r.body.GetText())), "state": failed, "text": reason},
		})
	}
	r.interrupt()
	r.State, r.DueTime, r.body.Error = state, nil, reason
	e.record(r, "request."+state, nil)
	return e.save(ctx, r)
}

// changeOwn changes one of the caller's requests.
func (s *service) changeOwn(ctx context.Context, id string, change func(*edit, *request) error) (*request, error) {
	r, err := s.read(ctx, store.ScopeOf(ctx), id)
	if err != nil {
		return nil, err
	}
	return s.change(ctx, r, change)
}

// DecidePlan implements PlanningService.
func (s *service) DecidePlan(ctx context.Context, req *pb.DecidePlanRequest) (*pb.DecidePlanResponse, error) {
	approving, approver := req.GetDecision() == "approve", work.OwnerOf(ctx)
	r, err := s.changeOwn(ctx, req.GetId(), func(e *edit, r *request) error {
		switch {
		case r.State == waiting && !r.DueTime.After(e.now):
			return status.Error(codes.Aborted, "the plan has expired")
		case r.State == waiting && approving:
			return s.approve(ctx, e, r, approver)
		case r.State == waiting:
			return e.close(ctx, r, rejected, "")
		case r.open():
			return status.Error(codes.FailedPrecondition, "the request has no plan yet")
		case approving && (r.State == dispatched || r.State == failed) || !approving && r.State == rejected:
			return nil
		}
		return status.Errorf(codes.Aborted, "the plan no longer waits: its request is %s", r.State)
	})
	if err != nil {
		return nil, err
	}
	// So that the review queue has them on return. If this fails, they are still due.
	_ = s.captureMemories(ctx, r)
	return &pb.DecidePlanResponse{Request: r.describe()}, nil
}

// approve runs the task as its approver, with no right that either the request or the approval lacked.
func (s *service) approve(ctx context.Context, e *edit, r *request, approver work.Owner) error {
	if approver.Tenure != r.Tenure {
		return e.close(ctx, r, failed, "your access was ended after this request was sent")
	}
	approver.Ceiling = slices.DeleteFunc(slices.Clone(approver.Ceiling), func(p string) bool { return !slices.Contains(r.Ceiling, p) })
	e.record(r, "plan.approved", nil)
	if err := s.dispatch(ctx, e, r, approver.Continuing(r.Ceiling)); err != nil || r.State != dispatched {
		return err
	}
	e.notices = append(e.notices, outbox.Settle(r.UserID, r.noticeKey(), outbox.Allowed))
	return nil
}

// CancelRequest implements PlanningService.
func (s *service) CancelRequest(ctx context.Context, req *pb.CancelRequestRequest) (*pb.CancelRequestResponse, error) {
	_, err := s.changeOwn(ctx, req.GetId(), func(e *edit, r *request) error {
		switch {
		case r.open():
			return e.close(ctx, r, cancelled, "")
		case r.TaskID != nil:
			// The task's end hook is what changes the request.
			return s.Tasks.Cancel(ctx, e.tx, "its request was cancelled", *r.TaskID)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	got, err := s.GetRequest(ctx, &pb.GetRequestRequest{Id: req.GetId()})
	return &pb.CancelRequestResponse{Request: got.GetRequest()}, err
}

// taskEnded lets a conversation's stream tell of the end. The request may have been erased since, or the task be a retry.
func (s *service) taskEnded(ctx context.Context, tx pgx.Tx, task work.Ended) error {
	r, err := decode(db.New(tx).WorkRequestByTask(ctx, &task.ID))
	if err == nil {
		r.TaskState = string(task.State)
		err = s.within(ctx, tx, task.Owner.Scope(), r.ConversationID, func(e *edit) error { return e.save(ctx, r) })
	}
	if errors.Is(err, errNoRequest) || errors.Is(err, errNoConversation) {
		return nil
	}
	return err
}

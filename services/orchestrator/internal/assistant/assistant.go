// Package assistant is FFAI's own agent as a worker. A task's work is a session of the query engine,
// with the task's id, so it goes on through any crash here and only needs to be followed again.
package assistant

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/sdkmessage"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	resumeText = "You were paused. Go on with the task from where you stopped, and repeat nothing that is already done."
	retryNote  = "\n\n(An earlier attempt at this did not finish. If you can see it, go on from there, and repeat nothing that is already done.)"
)

// Worker implements work.Worker for work.OwnEngine.
type Worker struct {
	core     *work.Core
	sessions queryenginev1.QueryEngineServiceClient
	assigner queryenginev1.AssignmentServiceClient
}

// Add gives a core the engine.
func Add(core *work.Core) {
	engine := core.Services["queryengine"]
	core.Workers[work.OwnEngine] = &Worker{core, queryenginev1.NewQueryEngineServiceClient(engine), queryenginev1.NewAssignmentServiceClient(engine)}
}

// Check finds nothing wrong: the engine is part of FFAI.
func (*Worker) Check(context.Context, string, string) error { return nil }

// Resumes is true.
func (*Worker) Resumes(string) bool { return true }

// Work implements work.Worker.
func (w *Worker) Work(ctx context.Context, task work.Task, run work.Run) (work.Outcome, error) {
	if task.Repository != "" {
		return work.Outcome{}, errors.New("FFAI's own agent does not work in repositories: give this to an employee with a coding engine")
	}
	f := &follower{task: task, run: run, after: copied(task), shown: map[string]int64{}, calls: map[string]bool{}}
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := w.follow(ctx, f)
		if err == nil && f.outcome.State == work.Cancelled {
			// Ending somebody's access cancels their turns, and gives no reason.
			if _, err := w.core.ActAs(ctx, task.Owner); status.Code(err) == codes.PermissionDenied {
				return f.outcome, err
			}
		}
		if err == nil || errors.Is(err, work.ErrResting) {
			return f.outcome, err
		}
		if fault.Reason(err) != "BUSY" && !fault.Transient(err) && !errors.Is(err, io.EOF) {
			// Whatever the cause, a task that has failed leaves no turn running.
			if ctx.Err() == nil && !errors.Is(err, work.ErrStopped) {
				_ = w.Stop(ctx, task)
			}
			return work.Outcome{}, err
		}
		if err := beat.Sleep(ctx, pause); err != nil {
			return work.Outcome{}, err
		}
	}
}

// copied is the last of the session's events that the task has.
func copied(task work.Task) int64 {
	_, number, _ := strings.Cut(task.Anchor, " ")
	after, _ := strconv.ParseInt(number, 10, 64)
	return after
}

// follow rests only once it has read all that is stored, since only what is stored later will stir the task.
func (w *Worker) follow(ctx context.Context, f *follower) error {
	owner, err := w.core.ActAs(ctx, f.task.Owner)
	if err != nil {
		return err
	}
	if f.turnID == "" {
		// A message that is cut off might be stored after Stop has looked for its turn.
		assigned, err := w.assign(context.WithoutCancel(owner), f.task)
		if err != nil {
			return err
		}
		f.turnID, f.after = assigned.GetTurnId(), max(f.after, assigned.GetCopiedEventId())
	}
	for err == nil && f.outcome.State == "" {
		live := !f.run.Waiting()
		err = w.read(owner, f.task.ID, f.after, live, func(events []*work.Event) (bool, error) {
			err := f.take(ctx, events)
			return f.outcome.State == "" && (!live || !f.run.Waiting()), err
		})
		if !live && errors.Is(err, io.EOF) {
			if err = nil; f.run.Waiting() {
				return work.ErrResting
			}
		}
	}
	return err
}

// read passes on a session's events for as long as take wants more. Unless live, it ends with io.EOF after the stored ones.
func (w *Worker) read(ctx context.Context, sessionID string, after int64, live bool, take func([]*work.Event) (more bool, err error)) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := w.sessions.WatchEvents(ctx, &queryenginev1.WatchEventsRequest{SessionId: sessionID, After: after, Follow: &live})
	for more := true; more && err == nil; {
		var batch *queryenginev1.WatchEventsResponse
		if batch, err = stream.Recv(); err == nil {
			more, err = take(batch.GetMessages())
		}
	}
	return err
}

// assign sends the prompt and, after a pause, the word to go on. Each is stored once, however often it is sent.
func (w *Worker) assign(ctx context.Context, task work.Task) (*queryenginev1.AssignResponse, error) {
	instructions, err := w.core.Instructions(ctx, task)
	if err != nil {
		return nil, err
	}
	continues, _, _ := strings.Cut(task.Inherited, " ")
	req := &queryenginev1.AssignRequest{
		SessionId: task.ID, ContinuesSessionId: continues, Key: "0", Assignment: assignment(task.Profile, instructions),
		Text: task.Prompt, AttachmentIds: task.AttachmentIDs, Project: task.Project, Model: task.Profile.GetModel(), Preset: task.Preset,
	}
	if task.Retry && continues != "" {
		req.Text += retryNote
	} else if continues == "" && task.Previous != "" {
		req.Text += "\n\n" + task.Previous
	}
	assigned, err := w.assigner.Assign(ctx, req)
	if err != nil || task.Resumptions == 0 {
		return assigned, err
	}
	req = proto.CloneOf(req)
	req.Key, req.Text, req.AttachmentIds = strconv.Itoa(task.Resumptions), resumeText, nil
	return w.assigner.Assign(ctx, req)
}

// asOwner does nothing if the session is gone, or the owner's access is, which has ended their turns.
func (w *Worker) asOwner(ctx context.Context, task work.Task, call func(context.Context) error) error {
	owner, err := w.core.ActAs(ctx, task.Owner)
	if err == nil {
		err = call(owner)
	}
	if code := status.Code(err); code == codes.NotFound || code == codes.PermissionDenied {
		return nil
	}
	return err
}

// Stop implements work.Stopper.
func (w *Worker) Stop(ctx context.Context, task work.Task) error {
	return w.asOwner(ctx, task, func(ctx context.Context) error {
		_, err := w.sessions.CancelTurn(ctx, &queryenginev1.CancelTurnRequest{SessionId: task.ID})
		return err
	})
}

// Spent implements work.Spender. Budgets and the audit trail do not depend on it.
func (w *Worker) Spent(ctx context.Context, task work.Task) (usage *chatv1.Usage) {
	_ = w.asOwner(ctx, task, func(ctx context.Context) error {
		found, err := w.sessions.GetSession(ctx, &queryenginev1.GetSessionRequest{SessionId: task.ID})
		if err != nil {
			return err
		}
		return w.read(ctx, task.ID, max(copied(task), found.GetSession().GetForkEventId()), false, func(events []*work.Event) (bool, error) {
			for _, event := range events {
				if event.GetType() == sdkmessage.Result {
					usage = sdkmessage.AddUsage(usage, event.GetUsage())
				}
			}
			return true, nil
		})
	})
	return usage
}

// Forget implements work.Forgetter.
func (w *Worker) Forget(ctx context.Context, task work.Task) error {
	return w.asOwner(ctx, task, func(ctx context.Context) error {
		_, err := w.sessions.EraseSession(ctx, &queryenginev1.EraseSessionRequest{SessionId: task.ID})
		return err
	})
}

// Answer implements work.Answerer.
func (w *Worker) Answer(ctx context.Context, answer *pb.AnswerTaskRequest) error {
	_, err := w.sessions.AnswerPermission(ctx, &queryenginev1.AnswerPermissionRequest{
		SessionId: answer.GetId(), ToolUseId: answer.GetToolUseId(), Decision: answer.GetDecision(), Reason: answer.GetReason(), Answers: answer.GetAnswers(),
	})
	return err
}

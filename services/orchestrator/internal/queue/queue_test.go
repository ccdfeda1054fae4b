package queue_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/sdkmessage"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
	"github.com/ffai/ffai/tests/servicetest"
)

var clerk = &pb.EmployeeEntry{Name: "clerk"}

func (f *fixture) transcript(id string, after int64) (lines []string) {
	stream, err := f.WatchTask(f.ctx, &pb.WatchTaskRequest{Id: id, After: after})
	for err == nil {
		var batch *pb.WatchTaskResponse
		batch, err = stream.Recv()
		for _, event := range batch.GetMessages() {
			lines = append(lines, fmt.Sprint(event.GetEventId(), " ", event.GetType(), " ", event.GetContent(), event.GetSubtype(), event.GetDecision()))
		}
	}
	require.ErrorIs(f.t, err, io.EOF)
	return lines
}

func TestAKeyOutlivesItsTasksWords(t *testing.T) {
	f := newFixture(t, clerk)
	id, young := f.create("clerk", "old"), f.create("clerk", "young")
	f.tell("old", func(ctx context.Context, _ work.Task, run work.Run) *work.Outcome {
		assert.NoError(t, run.Emit(ctx, "anchor", &work.Event{Type: sdkmessage.AssistantText, BlockId: "b", Content: "secret\x00"}))
		return &work.Outcome{State: work.Completed, Diff: "+secret"}
	})
	f.end("young", work.Outcome{State: work.Completed, Result: "kept"})
	f.until(young, work.Completed)
	assert.Equal(t, []string{"1 user_text old", "2 assistant_text secret\x00", "0 task_state completed", "3 result success"}, f.transcript(id, 0))
	assert.Equal(t, []string{"0 task_state completed", "3 result success"}, f.transcript(id, 2))

	f.exec(`UPDATE orchestrator.tasks SET end_time = now() - CASE id WHEN $1 THEN interval '91 days' ELSE interval '89 days' END`, id)
	require.NoError(t, f.Expire(f.ctx))
	diff, err := f.GetTaskDiff(f.ctx, &pb.GetTaskDiffRequest{Id: id})
	require.NoError(t, err)
	assert.NotRegexp(t, "old|secret", fmt.Sprint(f.task(id), f.transcript(id, 0), diff))
	assert.Equal(t, "kept", f.task(young).GetResult())

	assert.Equal(t, id, f.create("clerk", "old"))
	assert.Equal(t, "completed", f.task(id).GetState())
	_, err = f.CreateTask(f.ctx, &pb.CreateTaskRequest{Employee: "clerk", Prompt: "other", IdempotencyKey: "old"})
	refused(t, codes.AlreadyExists, "Idempotency-Key", err)
}

func TestOrdersCommitWithTheirCauseAndInBulk(t *testing.T) {
	f := newFixture(t, &pb.EmployeeEntry{Name: "clerk", Disabled: true})
	orders := make([]work.Order, 1001)
	for i := range orders {
		orders[i] = work.Order{Owner: work.Owner{OrgID: f.user.OrgID, UserID: f.user.UserID}, Key: fmt.Sprint(i % 1000), Employee: "clerk", Prompt: fmt.Sprint(i)}
	}
	submit := func(then error) (ids []string) {
		assert.ErrorIs(t, f.env.DB.Tx(f.ctx, store.Scope{OrgID: f.user.OrgID}, func(tx pgx.Tx) (err error) {
			_, err = f.Submit(f.ctx, tx, orders[0], work.Order{Employee: "nobody"})
			refused(t, codes.NotFound, "nobody", err)
			ids, err = f.Submit(f.ctx, tx, orders...)
			return cmp.Or(err, then)
		}), then)
		return ids
	}
	submit(io.EOF)
	assert.Zero(t, f.employee().GetQueued())
	ids := submit(nil)
	assert.Equal(t, ids, submit(nil))
	assert.Equal(t, ids[0], ids[1000])
	assert.EqualValues(t, []any{int32(1000), int32(999)}, []any{f.employee().GetQueued(), f.task(ids[999]).GetAhead()})
	_, err := f.CreateTask(f.ctx, &pb.CreateTaskRequest{Employee: "clerk", Prompt: "one more"})
	refused(t, codes.ResourceExhausted, "1000", err)

	page, err := f.ListTasks(f.ctx, &pb.ListTasksRequest{Employee: "clerk", States: []string{"queued"}, PageSize: 2, PageToken: ids[3]})
	require.NoError(t, err)
	assert.Equal(t, []string{ids[2], ids[1], ids[1]}, []string{page.GetTasks()[0].GetId(), page.GetTasks()[1].GetId(), page.GetNextPageToken()})
	_, err = f.ListTasks(f.ctx, &pb.ListTasksRequest{PageToken: "x"})
	refused(t, codes.InvalidArgument, "pageToken", err)
}

func TestAnotherReplicaTakesOverAndFencesOutTheHolder(t *testing.T) {
	f := newFixture(t, clerk)
	id, first := f.create("clerk", "job"), f.replica
	var stale work.Run
	stored := make(chan error)
	f.tell("job", func(ctx context.Context, _ work.Task, run work.Run) *work.Outcome {
		stale = run
		stored <- run.Emit(ctx, "half way")
		return nil
	})
	require.NoError(t, <-stored)
	f.replica = f.start()
	first.stop()
	f.tell("job", func(_ context.Context, task work.Task, _ work.Run) *work.Outcome {
		assert.ErrorIs(t, stale.Emit(t.Context(), "too late"), work.ErrStopped)
		return &work.Outcome{State: work.Interrupted, Error: fmt.Sprint(task.Recovered, " ", task.Anchor)}
	})
	f.until(id, work.Interrupted)
	assert.Equal(t, "true half way", f.task(id).GetError())

	retry, err := f.RetryTask(f.ctx, &pb.RetryTaskRequest{Id: id})
	require.NoError(t, err)
	again, err := f.RetryTask(f.ctx, &pb.RetryTaskRequest{Id: id})
	require.NoError(t, err)
	assert.Equal(t, retry.GetTask().GetId(), again.GetTask().GetId())
	f.tell("job", func(_ context.Context, task work.Task, _ work.Run) *work.Outcome {
		assert.Equal(t, "half way", task.Inherited)
		return nil
	})

	// With no bus, only the survey tells the holder, and only its doubts a watcher.
	watched, err := f.WatchTask(f.ctx, &pb.WatchTaskRequest{Id: f.create("clerk", "watched")})
	require.NoError(t, err)
	batch, err := watched.Recv()
	require.NoError(t, err)
	other := f.start()
	_, err = other.CancelTask(f.ctx, &pb.CancelTaskRequest{Id: batch.GetMessages()[0].GetTurnId()})
	for err == nil {
		_, err = watched.Recv()
	}
	require.ErrorIs(t, err, io.EOF)
	_, err = other.CancelTask(f.ctx, &pb.CancelTaskRequest{Id: retry.GetTask().GetId()})
	require.NoError(t, err)
	f.await("the worker to stop", func() bool { return f.puppet.workers("job") == 0 })
}

func TestAnAnswerIsTakenOnce(t *testing.T) {
	f := newFixture(t, clerk)
	id := f.create("clerk", "job")
	f.tell("job", func(ctx context.Context, _ work.Task, run work.Run) *work.Outcome {
		decision, reason, _ := run.Ask(ctx, &work.Event{ToolUseId: "r1", Name: "rm"})
		return &work.Outcome{State: work.Completed, Result: decision + " " + reason}
	})
	f.until(id, work.Waiting)
	answer := func(ctx context.Context, request, decision string) error {
		_, err := f.AnswerTask(ctx, &pb.AnswerTaskRequest{Id: id, ToolUseId: request, Decision: decision, Reason: "not that"})
		return err
	}
	refused(t, codes.NotFound, "task", answer(f.env.As(t, servicetest.User(f.user.OrgID, identity.AgentUse)), "r1", "allow"))
	refused(t, codes.NotFound, "request", answer(f.ctx, "r2", "allow"))
	refused(t, codes.InvalidArgument, "allow or deny", answer(f.ctx, "r1", "forever"))
	require.NoError(t, errors.Join(answer(f.ctx, "r1", "deny"), answer(f.ctx, "r1", "deny")))
	refused(t, codes.Aborted, "deny", answer(f.ctx, "r1", "allow"))
	f.until(id, work.Completed)
	assert.Equal(t, "deny not that", f.task(id).GetResult())
}

func TestAStoppedEmployeeFinishesWhatItBeganAndStartsNothing(t *testing.T) {
	f := newFixture(t, clerk)
	first, second := f.create("clerk", "first"), f.create("clerk", "second")
	f.until(first, work.Running)
	stopped, err := f.StopEmployee(f.ctx, &pb.StopEmployeeRequest{Name: "clerk"})
	require.NoError(t, err)
	assert.Equal(t, "stopping running", stopped.GetEmployee().GetLifecycle()+" "+stopped.GetEmployee().GetStatus())
	f.end("first", work.Outcome{State: work.Completed})
	f.await("it to be disabled", func() bool { return f.employee().GetLifecycle() == "disabled" })
	assert.Equal(t, "queued", f.task(second).GetState())
	_, err = f.DeleteConfig(f.ctx, &pb.DeleteConfigRequest{Kind: "employees", Name: "clerk"})
	refused(t, codes.FailedPrecondition, "1 unfinished", err)

	f.puppet.mu.Lock()
	f.puppet.problem = errors.New("not installed")
	f.puppet.mu.Unlock()
	started, err := f.StartEmployee(f.ctx, &pb.StartEmployeeRequest{Name: "clerk"})
	require.NoError(t, err)
	assert.Equal(t, "error not installed", started.GetEmployee().GetStatus()+" "+started.GetEmployee().GetError())
	f.end("second", work.Outcome{State: work.Failed})
	f.until(second, work.Failed)
	_, err = f.DeleteConfig(f.ctx, &pb.DeleteConfigRequest{Kind: "employees", Name: "clerk"})
	require.NoError(t, err)
	assert.Equal(t, second, f.create("clerk", "second"), "a key outlives its employee")
}

func TestEmployeesAreAppliedAllOrNone(t *testing.T) {
	f := newFixture(t, clerk)
	_, err := f.ApplyConfig(f.ctx, &pb.ApplyConfigRequest{Employees: []*pb.EmployeeEntry{{Name: "good"}, {Name: "a/b", Engine: "steam"}, {Name: "good"}, {Name: "assistant"}}})
	for _, cause := range []string{"employees[1].name", "employees[1].engine", "employees[2].name", "employees[3].name"} {
		refused(t, codes.InvalidArgument, cause, err)
	}
	planned, err := f.ApplyConfig(f.ctx, &pb.ApplyConfigRequest{DryRun: true, Employees: []*pb.EmployeeEntry{clerk, {Name: "会计"}}})
	require.NoError(t, err)
	assert.Equal(t, "unchanged create", planned.GetChanges()[0].GetAction()+" "+planned.GetChanges()[1].GetAction())
	stored, err := f.GetConfig(f.ctx, &pb.GetConfigRequest{})
	require.NoError(t, err)
	assert.Len(t, stored.GetEmployees(), 1)
	assert.Len(t, f.env.TakeAudit(t), 1)
}

func TestATaskPausedForADayGivesUpItsPlace(t *testing.T) {
	f := newFixture(t, clerk)
	first, second := f.create("clerk", "first"), f.create("clerk", "second")
	f.until(first, work.Running)
	_, err := f.PauseTask(f.ctx, &pb.PauseTaskRequest{Id: first})
	require.NoError(t, errors.Join(err, f.EndForgotten(f.ctx)))
	assert.Equal(t, "paused", f.employee().GetStatus())
	f.exec(`UPDATE orchestrator.tasks SET pause_time = pause_time - interval '25 hours'`)
	require.NoError(t, f.EndForgotten(f.ctx))
	f.until(first, work.Interrupted)
	f.until(second, work.Running)
}

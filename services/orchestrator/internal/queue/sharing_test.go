package queue_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/sdkmessage"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
	"github.com/ffai/ffai/tests/servicetest"
)

func (f *fixture) colleague() *fixture {
	user := servicetest.User(f.user.OrgID, identity.AgentUse)
	user.Email = "colleague@example.com"
	return f.as(user)
}

// untilLetGo waits until no replica holds a task, or is about to.
func (f *fixture) untilLetGo(id string) {
	f.await("a task to be let go", func() bool {
		row, err := f.Get(f.ctx, f.scope(), id)
		require.NoError(f.t, err)
		return row.Holder == nil && !row.Stirred
	})
}

func (f *fixture) rest(id, prompt string) {
	f.tell(prompt, func(ctx context.Context, _ work.Task, run work.Run) *work.Outcome {
		assert.NoError(f.t, run.Emit(ctx, "", &work.Event{Type: sdkmessage.PermissionRequest, ToolUseId: "r1"}))
		return resting
	})
	f.untilLetGo(id)
}

func TestAWaitingTaskHasNoWorkerUntilItIsStirred(t *testing.T) {
	f := newFixture(t, clerk)
	id := f.create("clerk", "job")
	f.rest(id, "job")
	assert.Equal(t, "waiting_approval", f.task(id).GetState())
	assert.Zero(t, f.puppet.workers("job"))

	_, err := f.env.DB.As(f.scope()).Exec(f.ctx, `INSERT INTO outbox.stirrings (org_id, session_id) VALUES (platform.org_id(), $1)`, id)
	require.NoError(t, err)
	f.tell("job", func(ctx context.Context, task work.Task, run work.Run) *work.Outcome {
		assert.Equal(t, []bool{true, false}, []bool{run.Waiting(), task.Recovered})
		// Its session moves on just before it rests.
		f.exec(`UPDATE orchestrator.tasks SET stirred = true`)
		return resting
	})
	f.tell("job", func(ctx context.Context, _ work.Task, run work.Run) *work.Outcome {
		assert.NoError(t, run.Emit(ctx, "", &work.Event{Type: sdkmessage.PermissionResponse, ToolUseId: "r1", Decision: "allow"}))
		return &work.Outcome{State: work.Completed}
	})
	f.until(id, work.Completed)
}

func TestATaskThatWaitsHoldsUpOnlyItsOwnersOwnAndAnAdminCanCancelIt(t *testing.T) {
	admin := newFixture(t, clerk)
	f := admin.colleague()
	waits, behind := f.create("clerk", "waits"), f.create("clerk", "behind")
	paused, last := admin.create("clerk", "paused"), admin.create("clerk", "last")
	f.rest(waits, "waits")
	admin.until(paused, work.Running)
	_, err := admin.PauseTask(admin.ctx, &pb.PauseTaskRequest{Id: paused})
	require.NoError(t, err)
	third := f.colleague()
	third.until(third.create("clerk", "third"), work.Running)
	assert.Equal(t, "queued queued", f.task(behind).GetState()+" "+admin.task(last).GetState())

	request := &pb.CancelEmployeeTasksRequest{Name: "clerk", States: []string{"waiting_approval", "paused"}}
	_, err = f.CancelEmployeeTasks(f.ctx, request)
	refused(t, codes.PermissionDenied, "config.manage", err)
	_, err = f.CancelEmployeeTasks(f.env.As(t, servicetest.User(uuid.NewString(), identity.ConfigManage)), request)
	refused(t, codes.NotFound, "clerk", err)
	resp, err := f.CancelEmployeeTasks(admin.ctx, request)
	require.NoError(t, err)
	assert.EqualValues(t, 2, resp.GetCancelled())
	for owner, id := range map[*fixture]string{f: waits, admin: paused} {
		owner.untilLetGo(id)
		task := owner.task(id)
		assert.Equal(t, "cancelled an administrator cancelled it 7", fmt.Sprint(task.GetState(), " ", task.GetError(), " ", task.GetUsage().GetCostPicoUsd()))
	}
	f.end("third", work.Outcome{State: work.Completed})
	f.until(behind, work.Running)
}

func TestPausesHoldQueuedAndResumedTasks(t *testing.T) {
	f := newFixture(t, &pb.EmployeeEntry{Name: "coder", Engine: "codex", Concurrency: 3})
	colleague, stranger := f.colleague(), f.as(servicetest.User(uuid.NewString(), identity.AgentUse))
	resumed := f.create("coder", "resumed")
	f.until(resumed, work.Running)
	_, err := f.PauseTask(f.ctx, &pb.PauseTaskRequest{Id: resumed})
	require.NoError(t, err)
	f.untilLetGo(resumed)

	f.hold(&directoryv1.Pause{OrgId: f.user.OrgID, Target: &directoryv1.PauseTarget{Kind: pauses.Writes}})
	_, err = f.ResumeTask(f.ctx, &pb.ResumeTaskRequest{Id: resumed})
	require.NoError(t, err)
	held, own := colleague.create("coder", "held"), f.create("coder", "own")
	// Lanes are claimed in the order of their waking.
	stranger.until(stranger.create("", "elsewhere"), work.Running)
	assert.Equal(t, "queued queued 0", fmt.Sprint(colleague.task(held).GetState(), " ", f.task(own).GetState(), " ", f.puppet.workers("resumed")))

	f.hold(&directoryv1.Pause{OrgId: f.user.OrgID, Target: &directoryv1.PauseTarget{Kind: pauses.User, Name: "Colleague@example.com"}})
	f.until(own, work.Running)
	f.end("resumed", work.Outcome{State: work.Completed})
	assert.Equal(t, "queued", colleague.task(held).GetState())
	f.hold()
	colleague.until(held, work.Running)
}

func TestOneOrganisationCannotTakeEveryPlace(t *testing.T) {
	var staff []*pb.EmployeeEntry
	for i := range 5 {
		staff = append(staff, &pb.EmployeeEntry{Name: fmt.Sprint("e", i), Concurrency: 64})
	}
	f := newFixture(t, staff...)
	orders := make([]work.Order, 300)
	for i := range orders {
		orders[i] = work.Order{Owner: work.Owner{OrgID: f.user.OrgID, UserID: f.user.UserID}, Employee: staff[i%5].GetName(), Prompt: "many"}
	}
	require.NoError(t, f.env.DB.Tx(f.ctx, f.scope(), func(tx pgx.Tx) error {
		_, err := f.Submit(f.ctx, tx, orders...)
		return err
	}))
	f.await("four fifths of the places to be taken", func() bool { return f.puppet.workers("many") >= 205 })
	stranger := f.as(servicetest.User(uuid.NewString(), identity.AgentUse))
	stranger.until(stranger.create("", "one"), work.Running)
	assert.Less(t, f.puppet.workers("many"), 215)
}

func TestAnIdleTaskLeavesItsPlaceToOtherPeople(t *testing.T) {
	f := newFixture(t, clerk)
	colleague := f.colleague()
	_, behind, other := f.create("clerk", "sleeps"), f.create("clerk", "behind"), colleague.create("clerk", "other")
	idle := func(idle bool) {
		f.tell("sleeps", func(ctx context.Context, _ work.Task, run work.Run) *work.Outcome {
			assert.NoError(t, run.Idle(ctx, idle))
			return nil
		})
	}
	idle(true)
	colleague.until(other, work.Running)
	idle(false)
	f.tell("sleeps", func(context.Context, work.Task, work.Run) *work.Outcome { return nil })
	later := colleague.create("clerk", "later")
	f.end("other", work.Outcome{State: work.Completed})
	colleague.until(other, work.Completed)
	f.until(f.create("", "elsewhere"), work.Running)
	assert.Equal(t, "queued queued", f.task(behind).GetState()+" "+colleague.task(later).GetState())
}

func TestAPhoneServesOneTaskAtATime(t *testing.T) {
	f := newFixture(t, &pb.EmployeeEntry{Name: "one"}, &pb.EmployeeEntry{Name: "two"})
	running := f.create("one", "first")
	f.until(running, work.Running)
	f.until(f.create("two", "blocks"), work.Running)
	second := f.create("two", "second")
	// This fixture has no devices, so no employee can name one.
	f.exec(`UPDATE orchestrator.tasks SET phone = 'pixel' WHERE prompt IN ('first', 'second')`)
	third := f.create("two", "third")
	f.end("blocks", work.Outcome{State: work.Completed})
	f.until(third, work.Running)
	f.end("third", work.Outcome{State: work.Completed})
	assert.Equal(t, "queued", f.task(second).GetState())
	f.end("first", work.Outcome{State: work.Completed})
	f.await("the phone to pass on", func() bool { return f.task(second).GetState() != "queued" })
}

func TestPagesHearOfWorkAndACancelledTasksResultHasItsCost(t *testing.T) {
	f := newFixture(t, clerk)
	hear := func(user *fixture, employees bool) func() {
		stream, err := user.EmployeeTaskServiceClient.WatchWork(user.ctx, &pb.WatchWorkRequest{Employees: employees})
		require.NoError(t, err)
		next := func() {
			for beats := 0; ; beats++ {
				word, err := stream.Recv()
				require.NoError(t, err)
				if require.Less(t, beats, 12); word.GetChanged() {
					return
				}
			}
		}
		next()
		return next
	}
	own, staff := hear(f, false), hear(f.colleague(), true)
	id := f.create("clerk", "job")
	own()
	staff()

	f.until(id, work.Running)
	_, err := f.CancelTask(f.ctx, &pb.CancelTaskRequest{Id: id})
	require.NoError(t, err)
	stream, err := f.WatchTask(f.ctx, &pb.WatchTaskRequest{Id: id})
	require.NoError(t, err)
	var last *work.Event
	for last.GetType() != sdkmessage.Result {
		batch, err := stream.Recv()
		require.NoError(t, err)
		if events := batch.GetMessages(); len(events) > 0 {
			last = events[len(events)-1]
		}
	}
	assert.EqualValues(t, 7, last.GetUsage().GetCostPicoUsd())
}

func TestATaskFromAGroupChatStaysLimitedWhenItIsFollowedUpElsewhere(t *testing.T) {
	f := newFixture(t, clerk)
	inGroup := f.user
	inGroup.Permissions = []string{identity.AgentUse, identity.Overheard}
	next, err := f.FollowUpTask(f.ctx, &pb.FollowUpTaskRequest{Id: f.as(inGroup).create("clerk", "heard"), Prompt: "more"})
	require.NoError(t, err)
	row, err := f.Get(f.ctx, f.scope(), next.GetTask().GetId())
	require.NoError(t, err)
	assert.Contains(t, row.Ceiling, identity.Overheard)
}

package queue_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/store"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator"
	"github.com/ffai/ffai/services/orchestrator/internal/configure"
	"github.com/ffai/ffai/services/orchestrator/internal/employees"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/tasks"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
	"github.com/ffai/ffai/tests/pgtest"
	"github.com/ffai/ffai/tests/servicetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// resting is the outcome with which a puppet rests.
var resting = new(work.Outcome)

// puppet is a worker that does what a test tells it, by its task's prompt.
type puppet struct {
	mu      sync.Mutex
	orders  map[string]chan func(context.Context, work.Task, work.Run) *work.Outcome
	working map[string]int
	problem error
}

func (p *puppet) Check(context.Context, string, string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.problem
}

func (*puppet) Resumes(string) bool { return true }

func (*puppet) Spent(context.Context, work.Task) *chatv1.Usage { return &chatv1.Usage{CostPicoUsd: 7} }

func (p *puppet) strings(prompt string, change int) chan func(context.Context, work.Task, work.Run) *work.Outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.working[prompt] += change; p.orders[prompt] == nil {
		p.orders[prompt] = make(chan func(context.Context, work.Task, work.Run) *work.Outcome)
	}
	return p.orders[prompt]
}

func (p *puppet) Work(ctx context.Context, task work.Task, run work.Run) (work.Outcome, error) {
	defer p.strings(task.Prompt, -1)
	for orders := p.strings(task.Prompt, 1); ; {
		select {
		case order := <-orders:
			if outcome := order(ctx, task, run); outcome == resting {
				return work.Outcome{}, work.ErrResting
			} else if outcome != nil {
				return *outcome, nil
			}
		case <-ctx.Done():
			return work.Outcome{}, ctx.Err()
		}
	}
}

func (p *puppet) workers(prompt string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.working[prompt]
}

// replica has no bus, so what another does reaches it only through Postgres.
type replica struct {
	*queue.Queue
	pb.EmployeeTaskServiceClient
	pb.EmployeeServiceClient
	pb.OrchestratorServiceClient
	stop func()
}

type fixture struct {
	*replica
	t      *testing.T
	env    *servicetest.Env
	puppet *puppet
	user   identity.Principal
	ctx    context.Context
	// ends counts each task's runs of the end hook that were committed.
	ends  sync.Map
	holds holds
}

// holds stands for the directory's list of pauses.
type holds struct {
	directoryv1.PauseServiceClient
	list atomic.Pointer[directoryv1.PollPausesResponse]
}

func (h *holds) PollPauses(context.Context, *directoryv1.PollPausesRequest, ...grpc.CallOption) (*directoryv1.PollPausesResponse, error) {
	return h.list.Load(), nil
}

// hold puts some pauses in force, in place of all others.
func (f *fixture) hold(list ...*directoryv1.Pause) {
	f.holds.list.Store(&directoryv1.PollPausesResponse{Pauses: list})
	_, err := f.Pauses.Since(f.ctx, time.Now())
	require.NoError(f.t, err)
}

// as is the same replica for another user.
func (f *fixture) as(user identity.Principal) *fixture {
	return &fixture{replica: f.replica, t: f.t, env: f.env, puppet: f.puppet, user: user, ctx: f.env.As(f.t, user)}
}

func newFixture(t *testing.T, staff ...*pb.EmployeeEntry) *fixture {
	t.Parallel()
	f := &fixture{t: t, env: servicetest.New(t, orchestrator.Schema), user: servicetest.User(uuid.NewString(), identity.AgentUse, identity.ConfigManage)}
	f.puppet = &puppet{orders: map[string]chan func(context.Context, work.Task, work.Run) *work.Outcome{}, working: map[string]int{}}
	f.ctx, f.replica = f.env.As(t, f.user), f.start()
	_, err := f.ApplyConfig(f.ctx, &pb.ApplyConfigRequest{Employees: staff})
	require.NoError(t, err)
	return f
}

func (f *fixture) start() *replica {
	core := &work.Core{DB: f.env.DB, Log: f.env.Log, Pauses: pauses.NewBoard(&f.holds), Workers: map[string]work.Worker{work.OwnEngine: f.puppet, "codex": f.puppet}}
	core.Services = map[string]grpc.ClientConnInterface{"directory": f.env.Conn("orchestrator")}
	core.EndHooks = map[string]work.EndHook{"user": func(_ context.Context, tx pgx.Tx, task work.Ended) error {
		count, _ := f.ends.LoadOrStore(task.ID, new(atomic.Int32))
		core.DB.AfterCommit(tx, func() { count.(*atomic.Int32).Add(1) })
		return nil
	}}
	q := queue.Add(core)
	configure.Add(core)
	employees.Add(q)
	tasks.Add(q)
	server := f.env.NewServer()
	core.Register(server)
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	for _, loop := range core.Loops {
		loops.Go(func() { loop(ctx) })
	}
	conn := f.env.ConnTo(server, "gateway")
	r := &replica{q, pb.NewEmployeeTaskServiceClient(conn), pb.NewEmployeeServiceClient(conn), pb.NewOrchestratorServiceClient(conn), func() { cancel(); loops.Wait() }}
	f.t.Cleanup(r.stop)
	return r
}

func (f *fixture) create(employee, prompt string) string {
	resp, err := f.CreateTask(f.ctx, &pb.CreateTaskRequest{Employee: employee, Prompt: prompt, IdempotencyKey: prompt})
	require.NoError(f.t, err)
	return resp.GetTask().GetId()
}

func (f *fixture) task(id string) *pb.Task {
	resp, err := f.GetTask(f.ctx, &pb.GetTaskRequest{Id: id})
	require.NoError(f.t, err)
	return resp.GetTask()
}

func (f *fixture) await(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		require.True(f.t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

func (f *fixture) until(id string, state work.State) {
	f.t.Helper()
	f.await("a task to be "+string(state), func() bool { return f.task(id).GetState() == string(state) })
}

// tell waits for a task's worker, which then does something. An outcome ends the task.
func (f *fixture) tell(prompt string, order func(context.Context, work.Task, work.Run) *work.Outcome) {
	f.t.Helper()
	select {
	case f.puppet.strings(prompt, 0) <- order:
	case <-time.After(time.Minute):
		f.t.Fatalf("no worker took %q", prompt)
	}
}

func (f *fixture) end(prompt string, outcome work.Outcome) {
	f.t.Helper()
	f.tell(prompt, func(context.Context, work.Task, work.Run) *work.Outcome { return &outcome })
}

func (f *fixture) employee() *pb.Employee {
	resp, err := f.ListEmployees(f.ctx, &pb.ListEmployeesRequest{})
	require.NoError(f.t, err)
	return resp.GetEmployees()[0]
}

// exec runs a statement as the tasks' owner.
func (f *fixture) exec(sql string, args ...any) {
	_, err := f.env.DB.As(f.scope()).Exec(f.ctx, sql, args...)
	require.NoError(f.t, err)
}

func (f *fixture) scope() store.Scope { return store.Scope{OrgID: f.user.OrgID, UserID: f.user.UserID} }

func refused(t *testing.T, code codes.Code, cause string, err error) {
	t.Helper()
	require.Equal(t, code, status.Code(err), "%v", err)
	require.ErrorContains(t, err, cause)
}

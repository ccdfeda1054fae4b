package planning_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/jobs"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/rpc"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/directory"
	"github.com/ffai/ffai/services/orchestrator"
	"github.com/ffai/ffai/services/orchestrator/internal/configure"
	"github.com/ffai/ffai/services/orchestrator/internal/employees"
	"github.com/ffai/ffai/services/orchestrator/internal/planning"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/schedules"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
	"github.com/ffai/ffai/services/orchestrator/internal/workflows"
	"github.com/ffai/ffai/services/workspace"
	"github.com/ffai/ffai/tests/pgtest"
	"github.com/ffai/ffai/tests/servicetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// asked is what an engine was told.
type asked struct {
	Role                string
	Request, Advice     string
	Background          string
	Memories, Employees []map[string]any
	Earlier             []map[string]string
}

// script answers for Hermes and DSH. Without one, neither is installed.
type script func(ctx context.Context, a asked) (string, error)

func (s script) Check(context.Context, string, string) error {
	if s == nil {
		return errors.New("it is not installed")
	}
	return nil
}

// homes has the session that each conversation's leader can go on from.
var homes sync.Map

func (s script) Ask(ctx context.Context, q work.Question) (answer work.Answer, err error) {
	answer.Session = rand.Text()
	if q.Lasting {
		if kept, _ := homes.LoadAndDelete(q.Conversation); kept == q.Session {
			answer.Session, answer.Resumed = q.Session, true
		}
	}
	instructions, dossier, _ := strings.Cut(q.Prompt(answer.Resumed), "\nThe case:\n")
	a := asked{Role: "leader"}
	if _, role, told := strings.Cut(instructions, "You are the "); told {
		a.Role = strings.Trim(strings.Fields(role)[0], ":")
	}
	if err := json.Unmarshal([]byte(dossier), &a); err != nil {
		return answer, err
	}
	if answer.Text, err = s(ctx, a); err == nil && q.Lasting {
		homes.Store(q.Conversation, answer.Session)
	}
	return answer, err
}

func (script) Discard(_ context.Context, _ store.Scope, conversation string) error {
	homes.Delete(conversation)
	return nil
}

// echo completes each task at once, unless its prompt says to hang.
type echo struct{}

func (echo) Check(context.Context, string, string) error { return nil }
func (echo) Resumes(string) bool                         { return false }

func (echo) Work(ctx context.Context, task work.Task, _ work.Run) (work.Outcome, error) {
	if strings.Contains(task.Prompt, "hang") {
		<-ctx.Done()
		return work.Outcome{}, context.Cause(ctx)
	}
	return work.Outcome{State: work.Completed, Result: "done: " + task.Title}, nil
}

type anyRepository struct{ work.Repositories }

func (anyRepository) Check(context.Context, string) error { return nil }

// world has a real directory and workspace, and the employees coder and clerk.
type world struct {
	*servicetest.Env
	*replica
	t               *testing.T
	directory       directoryv1.DirectoryServiceClient
	memory          workspacev1.MemoryServiceClient
	admin, ann, bob context.Context
}

type replica struct {
	pb.PlanningServiceClient
	server *rpc.Server
	// stop ends its work without a word, as a crash would.
	stop func()
}

func newWorld(t *testing.T, settings *pb.PlanningSettings, answer script) *world {
	t.Parallel()
	w := &world{Env: servicetest.New(t, directory.Schema, workspace.Schema, orchestrator.Schema), t: t}
	people, err := directory.New(directory.Config{DB: w.DB, MasterKey: servicetest.MasterKey, PublicURL: "https://ffai.test", Log: w.Log})
	require.NoError(t, err)
	conn := w.Conn("workspace")
	memory, err := workspace.New(workspace.Config{DB: w.DB, Projects: directoryv1.NewProjectServiceClient(conn), Directory: directoryv1.NewDirectoryServiceClient(conn), Log: w.Log})
	require.NoError(t, err)
	people.Register(w.Server)
	memory.Register(w.Server)
	w.directory, w.memory = directoryv1.NewDirectoryServiceClient(w.Conn("gateway")), workspacev1.NewMemoryServiceClient(w.Conn("gateway"))

	key := directory.NewAPIKey()
	require.NoError(t, people.Bootstrap(t.Context(), key))
	w.admin = w.signIn(key)
	_, err = w.directory.ApplyConfig(w.admin, &directoryv1.ApplyConfigRequest{Members: []*directoryv1.Member{{Email: "ann@example.com"}, {Email: "bob@example.com"}}})
	require.NoError(t, err)
	for email, user := range map[string]*context.Context{"ann@example.com": &w.ann, "bob@example.com": &w.bob} {
		created, err := w.directory.CreateApiKey(w.admin, &directoryv1.CreateApiKeyRequest{User: email})
		require.NoError(t, err)
		*user = w.signIn(created.GetKey())
	}
	w.replica = w.start(answer)
	w.apply(&pb.ApplyConfigRequest{Planning: settings, Employees: []*pb.EmployeeEntry{
		{Name: "coder", Role: "Fixes bugs", Engine: "codex"}, {Name: "clerk", Role: "Handles approvals and invoices"},
	}})
	return w
}

func (w *world) start(answer script) *replica {
	core := &work.Core{
		DB: w.DB, Log: w.Log, JobWorkers: river.NewWorkers(), EndHooks: map[string]work.EndHook{}, Services: map[string]grpc.ClientConnInterface{},
		Workers: map[string]work.Worker{work.OwnEngine: echo{}, "codex": echo{}, "pi": echo{}},
	}
	for _, name := range []string{"directory", "workspace", "tooldispatch", "modelrouter", "storage"} {
		core.Services[name] = w.Conn("orchestrator")
	}
	core.Repositories = anyRepository{}
	core.Pauses = pauses.NewBoard(directoryv1.NewPauseServiceClient(core.Services["directory"]))
	tasks := queue.Add(core)
	configure.Add(core)
	employees.Add(tasks)
	planning.Add(tasks, answer)
	schedules.Add(core, workflows.Add(core))
	var err error
	core.Jobs, err = jobs.New(w.DB, "orchestrator", core.JobWorkers, w.Log)
	require.NoError(w.t, err)
	server := w.NewServer()
	core.Register(server)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range append(core.Loops, core.Pauses.Follow) {
		running.Go(func() { loop(ctx) })
	}
	r := &replica{pb.NewPlanningServiceClient(w.ConnTo(server, "gateway")), server, func() { cancel(); running.Wait() }}
	w.t.Cleanup(r.stop)
	return r
}

func (w *world) signIn(key string) context.Context {
	resp, err := w.directory.Authenticate(w.t.Context(), &directoryv1.AuthenticateRequest{ApiKey: key})
	require.NoError(w.t, err)
	return identity.WithToken(w.t.Context(), resp.GetToken())
}

func (w *world) config() pb.OrchestratorServiceClient {
	return pb.NewOrchestratorServiceClient(w.ConnTo(w.server, "gateway"))
}

func (w *world) apply(req *pb.ApplyConfigRequest) {
	w.t.Helper()
	_, err := w.config().ApplyConfig(w.admin, req)
	require.NoError(w.t, err)
}

// send is ann's.
func (w *world) send(req *pb.SendRequestRequest) *pb.WorkRequest {
	w.t.Helper()
	resp, err := w.SendRequest(w.ann, req)
	require.NoError(w.t, err)
	return resp.GetRequest()
}

func (w *world) until(r *pb.WorkRequest, holds func(*pb.WorkRequest) bool) *pb.WorkRequest {
	w.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		resp, err := w.GetRequest(w.ann, &pb.GetRequestRequest{Id: r.GetId()})
		require.NoError(w.t, err)
		if r = resp.GetRequest(); holds(r) {
			return r
		}
		require.True(w.t, time.Now().Before(deadline), "it stayed as %v", r)
	}
}

func planned(r *pb.WorkRequest) bool { return r.GetState() != "received" && r.GetState() != "planning" }
func ended(r *pb.WorkRequest) bool   { return r.GetTaskState() != "" }

// ask starts a conversation, and waits for its plan.
func (w *world) ask(text string) *pb.WorkRequest {
	w.t.Helper()
	return w.until(w.send(&pb.SendRequestRequest{Text: text}), planned)
}

func (w *world) decide(r *pb.WorkRequest, decision string) (*pb.WorkRequest, error) {
	resp, err := w.DecidePlan(w.ann, &pb.DecidePlanRequest{Id: r.GetId(), Decision: decision})
	return resp.GetRequest(), err
}

// sql runs past row-level security, and returns the first number that comes of it.
func (w *world) sql(statement string, args ...any) (n int) {
	conn, err := pgx.Connect(w.t.Context(), w.Database.OwnerURL)
	require.NoError(w.t, err)
	defer conn.Close(w.t.Context())
	if err := conn.QueryRow(w.t.Context(), statement, args...).Scan(&n); !errors.Is(err, pgx.ErrNoRows) {
		require.NoError(w.t, err)
	}
	return n
}

func (w *world) tasks() int { return w.sql(`SELECT count(*) FROM orchestrator.tasks`) }

// story is a request's attempts and where they led, in a line.
func story(r *pb.WorkRequest) string {
	var steps []string
	for _, a := range r.GetAttempts() {
		steps = append(steps, a.GetComponent()+" "+a.GetOutcome())
	}
	return fmt.Sprintf("%s: %s %s %v", strings.Join(steps, ", "), r.GetPlan().GetEmployee(), r.GetState(), r.GetHolds())
}

func requireStatus(t *testing.T, err error, code codes.Code, cause string) {
	t.Helper()
	require.ErrorContains(t, err, cause)
	require.Equal(t, code, status.Code(err), err)
}

func together(times int, do func(i int)) {
	var all sync.WaitGroup
	for i := range times {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

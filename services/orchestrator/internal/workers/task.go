package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/identity"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/acprun"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const skillsDir = "/tmp/skills/"

// anchorOf is the task's line, which names its files, and the engine's own session, if it has one.
func anchorOf(task work.Task) (line, session string) {
	line, session, _ = strings.Cut(cmp.Or(task.Anchor, task.Inherited, task.ID), " ")
	return line, session
}

// job is one run of a task.
type job struct {
	*gate
	engine engines.Engine
	desk   *desk
	halt   func(error)
	// base is the commit that it started from, if it has a repository.
	base string
	// session is the engine's own, and news what it is told when it starts again after being parked.
	session, news string
	// lasting outlives a halt, so that what the engine last said is stored.
	lasting context.Context
}

// Work implements work.Worker.
func (m *Manager) Work(ctx context.Context, task work.Task, run work.Run) (work.Outcome, error) {
	// The anchor is stored before the prompt is sent, so a task without one has done nothing yet.
	if task.Recovered && task.Anchor != "" {
		return work.Outcome{State: work.Interrupted, Error: "the server that ran it stopped: retry it to go on", Usage: m.Spent(ctx, task)}, nil
	}
	setting, err := m.available(ctx, task.Owner.OrgID, task.Engine)
	if err != nil {
		return work.Outcome{}, err
	}
	working, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	j := &job{halt: halt, lasting: ctx, gate: &gate{
		manager: m, task: task, run: run, setting: setting, working: working,
		always: map[string]bool{}, hosts: map[string]string{}, asked: map[string]bool{}, edited: map[string]bool{},
	}}
	j.engine, _ = engines.Find(task.Engine)
	_, j.session = anchorOf(task)
	j.desk = &desk{core: m.core, owner: task.Owner, token: newToken(), session: task.ID, project: task.Project, model: task.Profile.GetModel(), halt: halt}
	outcome, err := j.work(working)
	outcome.State, outcome.Usage = work.Completed, m.Spent(ctx, task)
	if ctx.Err() != nil {
		return work.Outcome{Usage: outcome.Usage}, context.Cause(ctx)
	}
	if _, broke := errors.AsType[engineError](err); broke || err == nil {
		if err := m.record(ctx, task.Owner, j.engine, stateChanged, func(last trial) trial { return last.afterTask(broke) }); err != nil {
			m.core.Log.WarnContext(ctx, "an engine's state was not stored", "error", err)
		}
	}
	if status.Code(err) == codes.Unavailable {
		outcome.State, outcome.Error = work.Interrupted, "a service that it needs stopped, so retry it to go on: "+status.Convert(err).Message()
	} else if errors.Is(err, work.ErrStopped) {
		return outcome, err
	} else if err != nil {
		outcome.State, outcome.Error = work.Failed, status.Convert(err).Message()
	}
	return outcome, nil
}

func (j *job) work(ctx context.Context) (work.Outcome, error) {
	clock := newAllowance(cmp.Or(j.setting.GetMinutes(), 60), j.halt)
	defer clock.timer.Stop()
	for {
		outcome, err := j.runEngine(ctx, clock)
		if errors.Is(err, errParked) {
			resume := clock.suspend()
			if err = j.unpark(ctx); err == nil {
				resume()
				continue
			}
		}
		return outcome, err
	}
}

func (j *job) runEngine(ctx context.Context, clock *allowance) (outcome work.Outcome, err error) {
	resume := clock.suspend()
	process, turn, err := j.start(ctx)
	if err != nil {
		return outcome, err
	}
	defer process.Close()
	resume()
	j.mu.Lock()
	j.waiting = func() func() {
		turn.Transcript.Flush()
		return clock.suspend()
	}
	j.mu.Unlock()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// A phone's screen would have moved on.
	if j.task.Phone == "" {
		j.parking.arm(stop)
	}
	var ended *sandboxrunnerv1.WorkerEnded
	outcome.Result, ended, err = converse(running, process, turn, j.desk)
	j.parking.arm(nil)
	j.notify(ended.GetNotes()...)
	// The gate's lock is free once its wait has been handed over.
	if j.parking.parked() && ctx.Err() == nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		if ended == nil || ended.GetLimit() != "" {
			return outcome, status.Error(codes.Unavailable, "its files were not saved when it gave up its place in the sandbox")
		}
		return outcome, errParked
	} else if err != nil {
		return outcome, err
	}
	return outcome, j.settle(ctx, process, ended, &outcome)
}

// start waits while the sandbox is busy.
func (j *job) start(ctx context.Context) (*acprun.Process, acprun.Turn, error) {
	j.waiting = func() func() { return func() {} }
	for told := false; ; told = true {
		acting, err := j.manager.core.ActAs(ctx, j.task.Owner)
		if err != nil {
			return nil, acprun.Turn{}, err
		}
		worker, turn, err := j.describe(acting)
		if err != nil {
			return nil, turn, err
		}
		process, err := acprun.Start(acting, j.manager.runner, worker, j.desk.handler())
		if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "busy") {
			return process, turn, err
		} else if !told {
			j.notify("The sandbox is busy, so the task waits for a place.")
		}
		j.manager.hints.Tell(crowdedSubject, []byte(j.task.Owner.UserID))
		beat.Wait(ctx, time.Second)
	}
}

func (j *job) describe(ctx context.Context) (worker *sandboxrunnerv1.Worker, turn acprun.Turn, err error) {
	task := j.task
	commands, err := j.decide(ctx, engines.Action{Kind: engines.Execute})
	if err != nil {
		return nil, turn, err
	} else if commands.GetWithheld() && j.engine.NeedsShell {
		return nil, turn, fmt.Errorf("%s works through commands, so both the employee and the organisation must have the capability shell", j.engine.Title)
	}
	worker, turn = launch(j.engine, j.setting, j.desk, !commands.GetWithheld())
	worker.Line, _ = anchorOf(task)
	turn.Session = j.session
	// So that they are erased with the task.
	if len(task.AttachmentIDs) > 0 {
		claim := &storagev1.ClaimAttachmentsRequest{SessionId: task.ID, Ids: task.AttachmentIDs}
		if _, err := storagev1.NewStorageServiceClient(j.manager.core.Services["storage"]).ClaimAttachments(ctx, claim); err != nil {
			return nil, turn, err
		}
	}
	worker.TaskId, worker.EmployeeId, worker.AttachmentIds, worker.ReadOnly = task.ID, task.EmployeeID, task.AttachmentIDs, task.Preset == "readonly"
	worker.Author, worker.Title = cmp.Or(task.Employee, j.engine.Title), task.Title
	worker.AllowedHosts = slices.Concat(j.setting.GetAllowedHosts(), j.setting.GetInstallHosts())
	if task.Repository != "" {
		if worker.Checkout, err = j.manager.core.Repositories.Checkout(ctx, task); err != nil {
			return nil, turn, err
		}
		j.base = worker.GetCheckout().GetCommit()
	}
	if task.Phone != "" {
		if j.desk.phone, err = j.findPhone(ctx); err != nil {
			return nil, turn, err
		}
		turn.Servers = []acprun.MCPServer{{Name: engines.PhoneServer, URL: engines.URL + engines.MCPPath, Token: j.desk.token}}
	}
	instructions, err := j.manager.core.Instructions(ctx, task)
	if err != nil {
		return nil, turn, err
	}
	skills, err := j.manager.policy.LoadWorkerSkills(ctx, &tooldispatchv1.LoadWorkerSkillsRequest{Names: task.Profile.GetSkills(), Project: task.Project})
	for name, content := range skills.GetFiles() {
		worker.Files[skillsDir+name] = content
	}

	turn.Opened = func(session string, resumed bool) (string, error) {
		if j.session != "" && !resumed {
			j.notify(j.engine.Title + " no longer has the earlier conversation, so it starts a new one.")
		}
		j.session = session
		err := j.audit(ctx, "worker.started", j.engine.Name, "", map[string]string{"version": j.engine.Version, "resumed": strconv.FormatBool(resumed)})
		return j.prompt(resumed, instructions, skills.GetDescriptions()), cmp.Or(err, j.run.Emit(ctx, worker.GetLine()+" "+session))
	}
	j.desk.permit = func(ctx context.Context, action engines.Action) string { return j.refusal(ctx, "", action) }
	turn.Permit = j.refusal
	turn.Transcript = &acprun.Transcript{Emit: j.emit, Finished: func(call string, action engines.Action, failed bool) {
		j.check(j.audit(ctx, "worker.tool_ended", action.Name(), action.Brief(), map[string]string{"call": call, "failed": strconv.FormatBool(failed)}))
	}}
	return worker, turn, err
}

// refusal ends the run if an action cannot be decided or recorded.
func (j *job) refusal(ctx context.Context, call string, action engines.Action) string {
	permit := j.permit
	if j.desk.phone.offers(action) {
		permit = j.desk.phone.permit
	}
	refusal, err := permit(ctx, call, action)
	if err == nil {
		return refusal
	} else if errors.Is(err, errParked) {
		return "It has not been decided yet. Stop here: you will be told."
	} else if ctx.Err() == nil {
		j.halt(err)
	}
	return "The task is ending."
}

func (j *job) check(err error) {
	if err != nil {
		j.halt(err)
	}
}

func (j *job) emit(event *work.Event) {
	if !j.parking.hold(event) {
		j.check(j.run.Emit(j.lasting, "", event))
	}
}

func (j *job) notify(notes ...string) {
	for _, note := range notes {
		j.emit(&work.Event{Type: "notification", Source: "event", Name: j.engine.Title, Content: note})
	}
}

// prompt never starts with the user's words, since engines read a leading slash as a command of their own.
func (j *job) prompt(resumed bool, instructions string, skills map[string]string) string {
	task := j.task
	parts := []string{"You work unattended in " + engines.WorkDir + ". Leave your changes in the files there: do not commit them. End with a short report."}
	add := func(when bool, part string) {
		if when {
			parts = append(parts, part)
		}
	}
	add(task.Preset == "readonly", "This task is read-only: any change to a file is discarded.")
	add(task.Phone != "", "You operate the user's Android phone with the android_* tools. Read its UI tree before you tap, and check the result of each step.")
	add(task.Profile.GetRole() != "", "Your role: "+task.Profile.GetRole())
	add(instructions != "", instructions)
	for _, name := range slices.Sorted(maps.Keys(skills)) {
		add(true, fmt.Sprintf("Read %s%s/SKILL.md when this applies: %s", skillsDir, name, skills[name]))
	}
	add(len(task.AttachmentIDs) > 0 && task.Repository != "", "The user's attachments are in /tmp/attachments.")
	add(len(task.AttachmentIDs) > 0 && task.Repository == "", "The user's attachments are in the working folder.")
	add(task.Previous != "" && !resumed, task.Previous)
	add(task.Retry || task.Anchor != "", "This task was begun before. Check what is already done, and go on from there.")
	add(j.news != "", "You were stopped before your last action ran. Your working folder is as you left it. "+j.news)
	return strings.Join(append(parts, "The task:\n"+task.Prompt), "\n\n")
}

// settle keeps a finished run's changes, if it may.
func (j *job) settle(ctx context.Context, process *acprun.Process, ended *sandboxrunnerv1.WorkerEnded, outcome *work.Outcome) (err error) {
	var refusal, token string
	if changed := ended.GetDiff() != nil || j.task.Preset == "readonly" && len(ended.GetPaths()) > 0; changed {
		if refusal, err = j.permitKeeping(ctx, ended.GetPaths(), ended.GetDiff().GetPatch()); err != nil {
			return err
		}
	}
	acting, err := j.manager.core.ActAs(ctx, j.task.Owner)
	if err != nil {
		return err
	}
	if refusal == "" {
		token, outcome.Diff = identity.CallerFrom(acting).Token, ended.GetDiff().GetPatch()
		if j.task.Repository != "" {
			if outcome.Branch, err = j.manager.core.Repositories.Keep(acting, j.task, cmp.Or(ended.GetCommit(), j.base), true); err != nil {
				return err
			}
		}
	}
	kept, err := process.Settle(token)
	j.notify(kept.GetNotes()...)
	switch {
	case err != nil:
		return err
	case refusal == "" && ended.GetDiff().GetTruncated():
		j.notify("The diff shows only the start of the changes.")
	case refusal != "" && j.task.Preset == "readonly":
		j.notify("The engine changed files. The changes were discarded, since this task is read-only.")
	case refusal != "":
		return errors.New("its changes were discarded. " + refusal)
	}
	return nil
}

// Spent is all that the task's runs have spent. Budgets and the audit trail do not depend on it.
func (m *Manager) Spent(ctx context.Context, task work.Task) *chatv1.Usage {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 8*time.Second)
	defer cancel()
	acting, err := m.core.ActAs(ctx, task.Owner)
	if err != nil {
		return nil
	}
	filter := &modelrouterv1.UsageFilter{Mine: true, SessionId: task.ID, StartTime: timestamppb.New(time.Now().AddDate(0, -3, 0))}
	usage, request := modelrouterv1.NewUsageServiceClient(m.core.Services["modelrouter"]), &modelrouterv1.GetUsageRequest{Filter: filter}
	// Another replica of the router may not yet have stored what the last calls cost.
	filter.Outcome = "running"
	for until := time.Now().Add(3 * time.Second); time.Now().Before(until); time.Sleep(50 * time.Millisecond) {
		if open, _ := usage.GetUsage(acting, request); open.GetTotal().GetCalls() == 0 {
			break
		}
	}
	filter.Outcome = ""
	spent, err := usage.GetUsage(acting, request)
	total := spent.GetTotal()
	return &chatv1.Usage{
		InputTokens: total.GetInputTokens(), OutputTokens: total.GetOutputTokens(), CacheReadTokens: total.GetCacheReadTokens(),
		CostPicoUsd: int64(math.Round(total.GetCostUsd() * 1e12)), Unpriced: err != nil || total.GetUnpriced() > 0,
	}
}

// Forget implements work.Forgetter.
func (m *Manager) Forget(ctx context.Context, task work.Task) error {
	line, _ := anchorOf(task)
	// Age takes a line only with its last task, since the later ones work on its files.
	goesOn, err := db.New(m.core.DB.As(task.Owner.Scope())).LineGoesOn(ctx, db.LineGoesOnParams{ID: task.ID, Line: line})
	if err == nil && (!goesOn || !task.Expired) {
		_, err = m.runner.ForgetWorkers(ctx, &sandboxrunnerv1.ForgetWorkersRequest{OrgId: task.Owner.OrgID, UserId: task.Owner.UserID, Lines: []string{line}})
	}
	if err != nil {
		return err
	}
	acting, err := m.core.ActAs(ctx, task.Owner)
	if err == nil {
		_, err = storagev1.NewStorageServiceClient(m.core.Services["storage"]).ForgetSession(acting, &storagev1.ForgetSessionRequest{SessionId: task.ID})
	}
	if err == nil {
		_, err = modelrouterv1.NewModelRouterServiceClient(m.core.Services["modelrouter"]).ForgetSession(acting, &modelrouterv1.ForgetSessionRequest{SessionId: task.ID})
	}
	if err == nil && task.Phone != "" {
		_, err = m.tools().ForgetSession(acting, &tooldispatchv1.ForgetSessionRequest{SessionId: task.ID})
	}
	// The files of an owner who has left expire by themselves.
	if status.Code(err) == codes.PermissionDenied {
		return nil
	}
	return err
}

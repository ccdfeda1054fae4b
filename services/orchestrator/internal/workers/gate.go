package workers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/pauses"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	shell = "shell"
	// byDefault is policy's reason to ask when no rule or mode insists on it.
	byDefault = "write"
	// maxCommandBytes is the longest command that a person is asked to read.
	maxCommandBytes = 64 << 10
)

// gate decides what one run of a task may do, one action at a time.
type gate struct {
	manager *Manager
	task    work.Task
	run     work.Run
	setting *pb.EngineSetting
	// waiting is called before the gate waits for a person or a pause, and what it returns afterwards.
	waiting func() (resume func())
	// working ends with the task's run, which may outlast an engine.
	working context.Context
	parking parking

	mu sync.Mutex
	// always holds the kinds that the owner has allowed for the rest of the run, and hosts their answer for each address.
	always map[string]bool
	hosts  map[string]string
	asked  map[string]bool
	// granted is an action that was allowed while the task was parked. It may be done once.
	granted *engines.Action
	// edited is the paths that allowed edits named. After an allowed command, any file may have changed.
	edited    map[string]bool
	commanded bool
}

func (g *gate) decide(ctx context.Context, action engines.Action) (*tooldispatchv1.DecideWorkerActionResponse, error) {
	acting, err := g.manager.core.ActAs(ctx, g.task.Owner)
	if err != nil {
		return nil, err
	}
	// Rules see the path, command and address, which are alike for every engine.
	input, _ := json.Marshal(engines.Action{Kind: action.Kind, Title: action.Title, Paths: action.Paths, Command: action.Command, URL: action.URL})
	request := &tooldispatchv1.DecideWorkerActionRequest{Action: action.Kind, Input: string(input), Preset: g.task.Preset, Capability: g.capability(action)}
	if request.Capabilities = g.task.Profile.GetCapabilities(); g.task.Profile == nil {
		request.Capabilities = []string{request.GetCapability()}
	}
	return g.manager.policy.DecideWorkerAction(acting, request)
}

func (g *gate) capability(action engines.Action) string {
	if action.Kind != engines.Fetch {
		return map[string]string{engines.Execute: shell}[action.Kind]
	}
	if address, err := url.Parse(action.URL); err == nil &&
		slices.ContainsFunc(g.setting.GetInstallHosts(), func(host string) bool { return host == address.Host || host == address.Hostname() }) {
		return "install"
	}
	return "network"
}

// idle lets other people's tasks pass this one. If it cannot be stored, they only wait.
func (g *gate) idle() (resume func()) {
	_ = g.run.Idle(g.working, true)
	return func() { _ = g.run.Idle(g.working, false) }
}

// decideUnpaused waits out any pause that holds the action.
func (g *gate) decideUnpaused(ctx context.Context, action engines.Action) (*tooldispatchv1.DecideWorkerActionResponse, error) {
	decision, err := g.decide(ctx, action)
	held := func() bool {
		return decision.GetPaused() && decision.GetVerdict() != tooldispatchv1.Verdict_VERDICT_REFUSE
	}
	if err != nil || !held() {
		return decision, err
	}
	err = g.await(ctx, func(ctx context.Context) (err error) {
		defer g.idle()()
		for err == nil && held() {
			beat.Wait(ctx, pauses.Life)
			decision, err = g.decide(ctx, action)
		}
		return err
	}, func(context.Context) (string, error) {
		return "A pause held it, and is over: try it again.\n" + action.Brief(), nil
	})
	if err != nil {
		return nil, err
	}
	return decision, nil
}

// permit returns why an action may not go ahead, for the model to read. After an error it may not either.
func (g *gate) permit(ctx context.Context, call string, action engines.Action) (refusal string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	refusal, err = g.judge(ctx, call, action, func(string) bool { return false })
	if refusal == "" && err == nil {
		g.commanded = g.commanded || action.Kind == engines.Execute
		for _, path := range action.Paths {
			g.edited[path] = g.edited[path] || action.Kind == engines.Edit
		}
	}
	return refusal, err
}

// permitKeeping is the check that no engine can skip: changes that no allowed action explains are put to the owner as a whole.
func (g *gate) permitKeeping(ctx context.Context, paths []string, diff string) (refusal string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	action := engines.Action{Kind: engines.Edit, Title: "Keep the changes to " + strconv.Itoa(len(paths)) + " files", Paths: paths, Diff: diff}
	if len(paths) == 1 {
		action.Title = "Keep the changes to " + paths[0]
	}
	action = action.Completed()
	// A command does not excuse a change that a rule wants confirmed.
	each := !slices.ContainsFunc(action.Paths, func(path string) bool { return !g.edited[path] })
	return g.judge(ctx, "", action, func(by string) bool { return each || g.commanded && by == byDefault })
}

func (g *gate) judge(ctx context.Context, call string, action engines.Action, settled func(by string) bool) (refusal string, err error) {
	if g.parking.parked() {
		return "", errParked
	} else if len(action.Command)+len(action.URL) > maxCommandBytes {
		return "The command is too long: put it in a file.", nil
	}
	decision, err := g.decideUnpaused(ctx, action)
	by := decision.GetBy()
	if decision.GetVerdict() == tooldispatchv1.Verdict_VERDICT_ASK {
		earlier, asked := g.hosts[action.URL]
		switch by = "earlier_answer"; {
		case g.granted != nil && reflect.DeepEqual(*g.granted, action):
			by, g.granted = "user", nil
		case settled(decision.GetBy()) || g.always[action.Kind] && decision.GetBy() == byDefault:
		case asked && action.Kind == engines.Fetch:
			refusal = earlier
		default:
			by = "user"
			// Rights and rules may change while a person thinks.
			if refusal, err = g.ask(ctx, call, action, decision.GetBy() == byDefault); refusal == "" && err == nil {
				decision, err = g.decideUnpaused(ctx, action)
			}
		}
	}
	if err != nil {
		return "", err
	}
	if decision.GetVerdict() == tooldispatchv1.Verdict_VERDICT_REFUSE {
		by, refusal = decision.GetBy(), g.explain(decision, action)
	}
	eventType := "worker.allowed"
	if refusal != "" {
		eventType = "worker.denied"
	}
	return refusal, g.audit(ctx, eventType, action.Name(), action.Brief(), map[string]string{"by": by, "mode": decision.GetMode(), "call": call})
}

func (g *gate) explain(decision *tooldispatchv1.DecideWorkerActionResponse, action engines.Action) string {
	if rule, ruled := strings.CutPrefix(decision.GetBy(), "rule:"); ruled {
		return fmt.Sprintf("The organisation's rule %q forbids this.", rule)
	} else if decision.GetWithheld() {
		return fmt.Sprintf("This needs the capability %s, which this task does not have.", g.capability(action))
	}
	return "This task is read-only."
}

func (g *gate) ask(ctx context.Context, call string, action engines.Action, lasting bool) (refusal string, err error) {
	request := &work.Event{
		Type: "permission_request", ToolUseId: cmp.Or(call, uuid.NewString()), Name: action.Name(), Input: action.Brief(),
		Question: cmp.Or(action.Title, action.Name()), Options: []string{"allow", "deny"},
	}
	// An engine may ask twice about one call.
	if g.asked[request.GetToolUseId()] {
		request.ToolUseId = uuid.NewString()
	}
	if g.asked[request.GetToolUseId()] = true; lasting {
		request.Options = []string{"allow", "always", "deny"}
	}
	var answer, reason string
	err = g.await(ctx, func(ctx context.Context) (err error) {
		answer, reason, err = g.run.Ask(ctx, request)
		return err
	}, func(ctx context.Context) (string, error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if refusal := g.remember(action, answer, reason); refusal != "" {
			return refusal + " Go on without it.\n" + action.Brief(), g.audit(ctx, "worker.denied", action.Name(), action.Brief(), map[string]string{"by": "user", "call": call})
		}
		g.granted = &action
		return "The user has allowed it: repeat it exactly, and go on.\n" + action.Brief(), nil
	})
	if err != nil {
		return "", err
	}
	return g.remember(action, answer, reason), nil
}

// remember keeps what an answer means for later actions.
func (g *gate) remember(action engines.Action, answer, reason string) (refusal string) {
	if g.always[action.Kind] = g.always[action.Kind] || answer == "always"; answer != "allow" && answer != "always" {
		refusal = strings.TrimSpace("The user denied this. " + reason)
	}
	if action.Kind == engines.Fetch && action.URL != "" {
		g.hosts[action.URL] = refusal
	}
	return refusal
}

func (g *gate) audit(ctx context.Context, eventType, subject, content string, attributes map[string]string) error {
	owner := g.task.Owner
	attributes["engine"], attributes["employee"], attributes["preset"] = g.task.Engine, g.task.Employee, g.task.Preset
	return outbox.Record(context.WithoutCancel(ctx), g.manager.core.DB.As(owner.Scope()), &auditv1.Event{
		Type: eventType, Subject: subject, Content: content, SessionId: g.task.ID, UserId: owner.UserID, UserEmail: owner.Email, Attributes: attributes,
	})
}

// allowance ends a run that has worked for too long. Waiting does not count.
type allowance struct {
	left  time.Duration
	since time.Time
	timer *time.Timer
}

func newAllowance(minutes int32, halt func(error)) *allowance {
	a := &allowance{left: time.Duration(minutes) * time.Minute, since: time.Now()}
	a.timer = time.AfterFunc(a.left, func() {
		halt(errors.New("the task was stopped at its limit of " + strconv.Itoa(int(minutes)) + " minutes of work"))
	})
	return a
}

func (a *allowance) suspend() (resume func()) {
	if !a.timer.Stop() {
		return func() {}
	}
	a.left -= time.Since(a.since)
	return func() {
		a.since = time.Now()
		a.timer.Reset(a.left)
	}
}

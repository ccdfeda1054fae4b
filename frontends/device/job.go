package device

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

const maxOutputBytes = 512 << 10

type answer = pb.AnswerDeviceCallRequest

// job is one call, from its offer until the server no longer lists it.
type job struct {
	host *Host
	call *pb.DeviceCall
	// work ends with interrupt, and both it and reporting with end.
	work, reporting context.Context
	interrupt, end  context.CancelFunc
	started         chan struct{}
	start           func()
}

func (h *Host) newJob(ctx context.Context, call *pb.DeviceCall) *job {
	j := &job{host: h, call: call, started: make(chan struct{})}
	j.reporting, j.end = context.WithCancel(ctx)
	j.work, j.interrupt = context.WithCancel(j.reporting)
	j.start = sync.OnceFunc(func() { close(j.started) })
	return j
}

func (j *job) serve() {
	last := j.conduct()
	if last == nil {
		return
	}
	j.host.config.Log.Info("call", "tool", j.call.GetTool(), "status", last.GetStatus())
	if err := j.send(last); err != nil && j.reporting.Err() == nil {
		_ = j.send(&answer{Status: "unknown", Output: "the server did not take its result: " + err.Error()})
	}
}

func (j *job) send(a *answer) error {
	a.Connection, a.Output = j.host.connection, text.Extract(text.Valid(a.GetOutput()), maxOutputBytes)
	return persist(j.reporting, func() error {
		return j.host.post(j.reporting, "/calls/"+url.PathEscape(j.call.GetId()), a, &pb.AnswerDeviceCallResponse{})
	})
}

// conduct returns the last answer, or nil for a call that ended before it started.
func (j *job) conduct() (last *answer) {
	defer func() {
		if cause := recover(); cause != nil {
			last = &answer{Status: "unknown", Output: fmt.Sprint("the device's tool crashed: ", cause)}
		}
	}()
	if j.call.GetStart() {
		return &answer{Status: "unknown", Output: "the device restarted while it was running"}
	}
	tools := j.host.config.Tools
	i := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == j.call.GetTool() })
	if i < 0 {
		return &answer{Status: "failed", Output: "this device does not have that tool"}
	}
	action, err := tools[i].Plan(Call{SessionID: j.call.GetSessionId(), Input: json.RawMessage(j.call.GetInput()), Content: j.call.GetContent()})
	if err != nil {
		return &answer{Status: "failed", Output: err.Error()}
	}
	question := Question{Tool: tools[i].Name, Capability: tools[i].Capability, Scopes: action.Scopes, Detail: action.Detail, Replaces: action.Replaces, MayRemember: !action.EveryTime}
	// Notifications are for when the user is away, and take nothing from the machine.
	question.Unattended = j.call.GetUnattended() && question.Capability != Notify
	given, err := j.consent(question)
	switch {
	case j.work.Err() != nil:
		return nil
	case err != nil:
		return &answer{Status: "refused", Output: err.Error()}
	case given == Refuse:
		return &answer{Status: "refused", Output: "the user did not consent"}
	case j.send(&answer{Status: "accepted"}) != nil:
		return nil
	}
	select {
	case <-j.started:
	case <-j.work.Done():
		return nil
	}
	if given == Always && !j.remembered(question) {
		return &answer{Status: "refused", Output: "the user revoked their consent"}
	}
	return j.run(action)
}

func (j *job) run(action *Action) *answer {
	result, err := action.Run(j.work)
	switch {
	case errors.Is(err, ErrStopped):
		return &answer{Status: "refused", Output: err.Error()}
	case err != nil && j.work.Err() != nil:
		return &answer{Status: "unknown", Output: "the device stopped while it was running"}
	case err != nil:
		return &answer{Status: "failed", Output: err.Error()}
	case result.Failed:
		return &answer{Status: "failed", Output: result.Output}
	}
	return &answer{Status: "succeeded", Output: result.Output, Image: result.Image, Content: result.Content}
}

// consents are what Always would remember.
func (q Question) consents() (all []Consent) {
	scopes := q.Scopes
	if len(scopes) == 0 {
		scopes = []string{""}
	}
	for _, scope := range scopes {
		all = append(all, Consent{Capability: q.Capability, Scope: scope, Unattended: q.Unattended})
	}
	return all
}

func (j *job) remembered(q Question) bool {
	return q.MayRemember && !slices.ContainsFunc(q.consents(), func(c Consent) bool { return !j.host.config.Store.Covers(c) })
}

// consent is Always only if the store has it.
func (j *job) consent(q Question) (Answer, error) {
	config := j.host.config
	switch {
	case j.remembered(q):
		return Always, nil
	case config.Ask == nil && q.Unattended:
		return Refuse, errors.New("a task, schedule or timer needs a consent of its own, which the user gives with `ffai device allow --unattended`")
	case config.Ask == nil:
		return Refuse, errors.New("it needs the user's consent, and nobody is at the device to give it")
	}
	if err := j.send(&answer{Status: "asking"}); err != nil {
		return Refuse, err
	}
	select {
	case j.host.asking <- struct{}{}:
		defer func() { <-j.host.asking }()
	case <-j.work.Done():
		return Refuse, nil
	}
	// The answer to the question before may cover this one.
	if j.remembered(q) {
		return Always, nil
	}
	given, err := config.Ask(j.work, q)
	if err != nil || given != Always {
		return given, err
	}
	if !q.MayRemember {
		return Once, nil
	}
	for _, consent := range q.consents() {
		if err := config.Store.Grant(consent); err != nil {
			config.Log.Warn("cannot remember a consent", "error", err)
			return Once, nil
		}
	}
	return Always, nil
}

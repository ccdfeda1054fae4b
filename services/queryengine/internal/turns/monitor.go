package turns

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/jobs"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/text"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/queryengine/internal/history"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
)

const (
	maxChecks = 1000
	// checkTimeout leaves a job the time to store what it saw.
	checkTimeout  = jobs.Timeout - 10*time.Second
	sightingBytes = 8 << 10
	defaultEvery  = 60
	defaultChecks = 60
)

var errNotARead = errors.New("a monitor repeats only a valid call of a read-only tool that needs no approval")

type monitorInput struct {
	Description, Tool, Until     string
	Input                        json.RawMessage
	EverySeconds, TimeoutSeconds float64
}

// sighting is what one check returned.
type sighting struct {
	output string
	// partial is set when output is only an extract.
	failed, partial bool
}

func (s sighting) extract() string { return text.Extract(s.output, sightingBytes) }

// monitor makes the first check itself, so that the model learns at once of a call that cannot work.
func (r *runner) monitor(call history.Call, in monitorInput) ([]*pb.Entry, error) {
	every := cmp.Or(in.EverySeconds, defaultEvery)
	timeout := cmp.Or(in.TimeoutSeconds, every*defaultChecks)
	until, err := regexp.Compile(in.Until)
	switch refusal := r.refuseAlarm(); {
	case refusal != "":
		return refuse(call, "No monitor was set: %s.", refusal)
	case err != nil:
		return refuse(call, "No monitor was set: until is invalid: %v.", err)
	case timeout/every > maxChecks:
		return refuse(call, "No monitor was set: it may check at most %d times, so raise everySeconds.", maxChecks)
	}
	watch := &pb.Watch{Tool: in.Tool, Input: cmp.Or(string(in.Input), "{}"), EverySeconds: int32(every), Until: in.Until}
	alarm := r.alarm(watch)
	ctx, err := r.asUser(r.work)
	if err != nil {
		return nil, err
	}
	first, err := r.check(ctx, r.session.Key, r.session.State, alarm, "monitor_"+call.GetId())
	shown := dataResult(call.GetId(), "monitor:"+in.Tool, first.extract(), first.failed)
	switch {
	case errors.Is(err, errNotARead):
		return refuse(call, "No monitor was set: %v.", err)
	case err != nil:
		return nil, err
	case first.failed:
		return []*pb.Entry{noted(shown, "No monitor was set, because this first check failed.")}, nil
	case first.partial:
		return refuse(call, "No monitor was set: the output is too large to compare whole. Watch a call that returns less.")
	case in.Until != "" && until.MatchString(first.output):
		return []*pb.Entry{noted(shown, "No monitor is needed: this output already matches.")}, nil
	}
	task := r.newTask(call, history.TaskMonitor, in.Description)
	watch.FirstDigest = digestOf(first.output)
	task.Status, task.Tools, task.DueTime = history.StatusInProgress, []string{in.Tool}, timestamppb.New(time.Now().Add(min(seconds(timeout), longestWait)))
	set := taskChanged(&pb.TaskChanged{Task: task, Created: true, Alarm: alarm})
	return []*pb.Entry{set, noted(shown, "That is the output now. Monitor %s is set, and will wake you. You need not wait for it.", task.GetId())}, nil
}

// check makes a watch's call through the one permission decision, as the session now stands.
func (e *Engine) check(ctx context.Context, key sessionlog.Key, state history.State, alarm *pb.Alarm, callID string) (sighting, error) {
	bounded, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	mode, circumstances := cmp.Or(state.Within(modeOf(alarm)), state.Mode), proto.CloneOf(alarm.GetCircumstances())
	circumstances.ProjectId, circumstances.ProjectName = state.Project.GetId(), state.Project.GetName()
	// The first check too, so that the model learns at once if a device would not take the later ones.
	circumstances.Attended = false
	call := &chatv1.ToolCall{Id: callID, Name: alarm.GetWatch().GetTool(), Input: alarm.GetWatch().GetInput()}
	resp, err := e.Tools.ExecuteCall(bounded, &tooldispatchv1.ExecuteCallRequest{Limit: tooldispatchv1.Limit_LIMIT_ALLOWED_READS, Call: &tooldispatchv1.Call{
		SessionId: key.ID, PermissionMode: history.PermissionMode(mode), PlanMode: mode.GetPlanMode(), Circumstances: circumstances,
		ToolCall: call,
	}})
	switch outcome := resp.GetOutcome(); {
	case err != nil && bounded.Err() != nil && ctx.Err() == nil:
		return sighting{output: "The tool did not answer in " + checkTimeout.String() + ".", failed: true}, nil
	case err != nil:
		return sighting{}, err
	case resp.GetPaused() != nil:
		if pauses.IsForDevice(resp.GetPaused().GetKey()) {
			// The next check is a new call, so this one must not stay on the device.
			_, err = e.Tools.WithdrawCalls(ctx, &tooldispatchv1.WithdrawCallsRequest{
				OrgId: key.OrgID, UserId: key.UserID, SessionId: key.ID, Calls: []*chatv1.ToolCall{call}, Reason: "a monitor does not wait for a device",
			})
		}
		return sighting{output: "The tool was not called, because " + resp.GetPaused().GetMessage(), failed: true}, err
	case outcome == nil || outcome.GetHandover() != nil:
		return sighting{}, errNotARead
	default:
		result := outcome.GetResult()
		return sighting{result.GetOutput(), result.GetIsError(), result.GetWholeBytes() > 0}, nil
	}
}

func digestOf(output string) []byte {
	digest := sha256.Sum256([]byte(output))
	return digest[:]
}

func untilNextCheck(watch *pb.Watch, giveUp time.Time) time.Duration {
	return max(min(time.Duration(watch.GetEverySeconds())*time.Second, time.Until(giveUp)), 0)
}

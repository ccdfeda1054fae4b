package turns

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/queryengine/internal/history"
	"github.com/ffai/ffai/services/queryengine/internal/sessionlog"
)

// maxParallelCalls bounds the reads that one message runs together.
const maxParallelCalls = 32

// snapshotWait is how long a client has to send a picture of a display.
const snapshotWait = 8 * time.Second

// callSet is this process's work on one model message's calls. None of it is
// needed after a crash: tool dispatch's journal knows what has run.
type callSet struct {
	inspected map[string]*tooldispatchv1.InspectCallResponse
	running   map[string]*chatv1.ToolCall
	// paused holds the calls that wait for a pause to be lifted.
	paused map[string]*tooldispatchv1.Paused
	// reports has room for every running call, so that none blocks.
	reports chan report
	// early orders the calls that are announced while the model streams.
	early *order
}

type report struct {
	callID string
	resp   *tooldispatchv1.ExecuteCallResponse
	err    error
}

func newCallSet() *callSet {
	return &callSet{
		inspected: map[string]*tooldispatchv1.InspectCallResponse{}, running: map[string]*chatv1.ToolCall{},
		reports: make(chan report, maxParallelCalls), early: newOrder(), paused: map[string]*tooldispatchv1.Paused{},
	}
}

// startEarly runs an allowed read before its message is stored.
func (r *runner) startEarly(call *chatv1.ToolCall) {
	// A sub-agent first checks that its tree's mode still allows it.
	if r.calls.early == nil || r.session.Lineage != nil {
		return
	}
	info, err := r.inspect(call)
	if err != nil {
		// What later calls depend on is now unknown, so they wait for the message.
		r.calls.early = nil
		return
	}
	if info.GetReadOnly() && info.GetVerdict() == tooldispatchv1.Verdict_VERDICT_ALLOW && !r.calls.early.blocks(info) {
		r.launch(history.Call{ToolCall: call}, tooldispatchv1.Limit_LIMIT_ALLOWED_READS)
	}
	r.calls.early.pass(history.Call{ToolCall: call}, info)
}

// abandonEarly stops the reads of a message that will never be stored. One that
// it misses only runs to its end.
func (r *runner) abandonEarly() {
	if len(r.calls.running) > 0 {
		_, _ = r.requestWithdrawal(slices.Collect(maps.Values(r.calls.running)), "the model's answer was discarded")
	}
}

// runCalls takes the open calls one move further: it stores what needs no
// waiting, or else starts what it can and waits for one result. When only the
// user, a sub-agent or time can move things on, it leaves the session waiting.
func (r *runner) runCalls() error {
	if r.calls == nil {
		r.calls = newCallSet()
	}
	seq := r.session.Seq
	if err := r.closeRequests(); err != nil || r.session.Seq != seq {
		return err
	}
	if err := r.carryOutCalls(); err != nil || r.session.Seq != seq {
		return err
	}
	if err := r.startCalls(); err != nil || r.session.Seq != seq {
		return err
	}
	if len(r.calls.running) > 0 {
		return r.awaitReport()
	}
	if len(r.calls.paused) > 0 {
		return r.awaitLifting(seq, slices.Collect(maps.Values(r.calls.paused))...)
	}
	return r.rest(seq)
}

// closeRequests denies those that have expired, and those that a message overtook
// before they were even made.
func (r *runner) closeRequests() error {
	return r.commit(func() *sessionlog.Change {
		var denials []*pb.Entry
		for _, call := range r.session.Turn.Calls {
			switch said := r.session.LastSaid(); {
			case !call.Awaiting():
			case said != nil && call.Asked.GetKind() != history.Snapshot:
				denials = append(denials, overtaken(call.GetId(), said.Message))
			case expired(call):
				denials = append(denials, approvalAnswered(&pb.ApprovalAnswered{
					CallId: call.GetId(), Decision: history.Deny, Reason: "nobody answered in time, so the request expired", By: "expiry",
				}))
			}
		}
		if denials == nil {
			return nil
		}
		return &sessionlog.Change{Entries: denials}
	})
}

// startCalls asks for every approval at once, so that the user sees the whole
// step, and launches each call that has nothing to wait for.
func (r *runner) startCalls() error {
	var doomed []*chatv1.ToolCall
	var asks []*pb.Entry
	earlier := newOrder()
	for _, call := range r.session.Turn.Calls {
		info, err := r.inspect(call.ToolCall)
		if err != nil {
			return err
		}
		switch verdict := info.GetVerdict(); {
		case call.Settled != nil || call.Handed != nil || r.calls.running[call.GetId()] != nil:
		case earlier.dooms(info):
			doomed = append(doomed, call.ToolCall)
		case r.calls.paused[call.GetId()] != nil:
		case call.Awaiting() && (verdict != tooldispatchv1.Verdict_VERDICT_ALLOW || call.Asked.GetKind() != ""):
		case call.Asked == nil && verdict == tooldispatchv1.Verdict_VERDICT_ASK:
			resp, err := r.execute(r.request(call, tooldispatchv1.Limit_LIMIT_ASK))
			if err != nil {
				return err
			}
			if entry := r.entryFor(call, resp); entry != nil {
				asks = append(asks, entry)
			} else if !earlier.blocks(info) {
				r.launch(call, tooldispatchv1.Limit_LIMIT_UNSPECIFIED)
			}
		case !earlier.blocks(info):
			r.launch(call, tooldispatchv1.Limit_LIMIT_UNSPECIFIED)
		}
		earlier.pass(call, info)
	}
	if err := r.record(asks...); err != nil {
		return err
	}
	return r.withdraw(doomed, fmt.Sprintf("an earlier call, to %s, failed", earlier.failedWrite))
}

func (r *runner) launch(call history.Call, limit tooldispatchv1.Limit) {
	calls := r.calls
	if len(calls.running) == maxParallelCalls {
		return
	}
	calls.running[call.GetId()] = call.ToolCall
	req := r.request(call, limit)
	go func() {
		stop := r.relayProgress(req.GetCall())
		resp, err := r.execute(req)
		stop()
		calls.reports <- report{call.GetId(), resp, err}
	}()
}

func (r *runner) awaitReport() error {
	wait := time.Until(r.deadline)
	if expiry := r.session.Turn.NextExpiry(); expiry != 0 {
		wait = min(wait, time.Until(time.UnixMilli(expiry)))
	}
	limit := time.NewTimer(wait)
	defer limit.Stop()
	select {
	case first := <-r.calls.reports:
		return r.storeReports(first)
	case <-r.nudged:
		return nil
	case <-limit.C:
		return nil
	case <-r.work.Done():
		return context.Cause(r.work)
	}
}

// storeReports commits together the results that are in.
func (r *runner) storeReports(next report) (failure error) {
	var entries []*pb.Entry
	for ; ; next = <-r.calls.reports {
		delete(r.calls.running, next.callID)
		switch call := r.session.Turn.Call(next.callID); {
		case next.err != nil:
			failure = next.err
		case call != nil && call.Settled == nil:
			if entry := r.entryFor(*call, next.resp); entry != nil {
				entries = append(entries, entry)
			}
		}
		if len(r.calls.reports) == 0 {
			break
		}
	}
	if err := r.record(entries...); err != nil {
		return err
	}
	return failure
}

// entryFor is what the log should learn from tool dispatch's answer, or nil.
func (r *runner) entryFor(call history.Call, resp *tooldispatchv1.ExecuteCallResponse) *pb.Entry {
	needed := resp.GetApprovalNeeded()
	switch {
	case resp.GetPaused() != nil:
		r.calls.paused[call.GetId()] = resp.GetPaused()
		return nil
	case resp.GetOutcome().GetHandover() != nil:
		return handed(call, resp.GetOutcome().GetHandover())
	case resp.GetOutcome() != nil:
		if decision := call.Answered.GetDecision(); decision == history.Always || decision == history.Forever {
			// The grant may cover calls that are still waiting.
			clear(r.calls.inspected)
		}
		return settled(resp.GetOutcome())
	case needed == nil || call.Asked != nil:
		// The decision has changed since the call was inspected.
		delete(r.calls.inspected, call.GetId())
		return nil
	}
	patience := r.Limits.Approval
	if needed.GetKind() == history.Snapshot {
		patience = snapshotWait
	}
	return &pb.Entry{Fact: &pb.Entry_ApprovalAsked{ApprovalAsked: &pb.ApprovalAsked{
		CallId: call.GetId(), Name: needed.GetName(), Input: needed.GetInput(), Question: needed.GetQuestion(), Digest: needed.GetDigest(),
		Kind: needed.GetKind(), Options: needed.GetOptions(), Multiple: needed.GetMultiple(), SurfaceId: needed.GetSurfaceId(),
		ExpiresUnixMilli: time.Now().Add(patience).UnixMilli(),
	}}}
}

package turns

import (
	"context"
	"sync"
	"time"

	"github.com/ffai/ffai/libs/beat"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

const progressEvery = time.Second

// relayProgress tells readers what a slow call reports. Nothing is sent once stop has
// returned, so no progress follows the call's result. A quick call costs only the timer.
func (r *runner) relayProgress(call *tooldispatchv1.Call) (stop func()) {
	ctx, cancel := context.WithCancel(r.work)
	var relaying sync.WaitGroup
	relaying.Add(1)
	timer := time.AfterFunc(progressEvery, func() {
		defer relaying.Done()
		for err := ctx.Err(); err == nil; err = beat.Sleep(ctx, progressEvery) {
			r.tellProgress(ctx, call)
		}
	})
	return func() {
		if cancel(); !timer.Stop() {
			relaying.Wait()
		}
	}
}

// tellProgress repeats an unchanged report, for a reader that has just come.
func (r *runner) tellProgress(ctx context.Context, call *tooldispatchv1.Call) {
	ctx, err := r.asUser(ctx)
	if err != nil {
		return
	}
	id := call.GetToolCall().GetId()
	// After a failure, the next look makes up for it.
	resp, _ := r.Tools.ReadProgress(ctx, &tooldispatchv1.ReadProgressRequest{SessionId: call.GetSessionId(), CallId: id})
	if resp.GetText() != "" {
		r.live.log.TellProgress(r.live.key, &pb.CallProgress{CallId: id, Text: resp.GetText()})
	}
}

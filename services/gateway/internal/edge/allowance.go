package edge

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fair"
	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

// slotWait covers a call whose client has seen its last event, but which has not yet returned.
const slotWait = time.Second

// allowance is how many calls of one kind a user may have open.
type allowance struct {
	what  string
	limit int
}

// Answers and cancellations are apart since they end the streams that fill the
// limit, and watchers so that idle tabs cannot keep a message out.
var (
	ordinary = allowance{"calls", 64}
	control  = allowance{"answers and cancellations", 64}
	watching = allowance{"event streams", 256}
	polling  = allowance{"polls of devices", 64}
)

var grpcAllowances = map[string]allowance{
	pb.QueryEngineService_AnswerPermission_FullMethodName:         control,
	pb.QueryEngineService_CancelTurn_FullMethodName:               control,
	inboxv1.NotificationService_WatchNotifications_FullMethodName: watching,
	pb.QueryEngineService_WatchEvents_FullMethodName:              watching,

	tooldispatchv1.DeviceService_PollDevice_FullMethodName:      polling,
	orchestratorv1.EmployeeTaskService_WatchTask_FullMethodName: watching,
	orchestratorv1.EmployeeTaskService_WatchWork_FullMethodName: watching,
	orchestratorv1.PlanningService_WatchRequests_FullMethodName: watching,
}

// Capacity is how much one gateway has open before it refuses more.
type Capacity struct{ Calls, EventStreams int }

func allowanceFor(r *http.Request) allowance {
	switch session := strings.HasPrefix(r.URL.Path, "/api/agent/sessions/"); {
	case session && r.Method == http.MethodPost:
		return control
	case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/events"):
		return watching
	case strings.HasPrefix(r.URL.Path, "/api/devices/") && strings.HasSuffix(r.URL.Path, "/poll"):
		return polling
	}
	return cmp.Or(grpcAllowances[r.URL.Path], ordinary)
}

type account struct {
	orgID, userID string
	allowance
}

type slots struct {
	taken chan struct{}
	// callers counts those who hold a slot or wait for one.
	callers int
}

type inFlight struct {
	mu       sync.Mutex
	accounts map[account]*slots
	shares   map[allowance]*fair.Shares
}

func newInFlight(capacity Capacity) *inFlight {
	return &inFlight{accounts: map[account]*slots{}, shares: map[allowance]*fair.Shares{
		ordinary: fair.New(capacity.Calls), control: fair.New(capacity.Calls), watching: fair.New(capacity.EventStreams), polling: fair.New(capacity.EventStreams),
	}}
}

func (f *inFlight) enter(ctx context.Context, a account) (leave func(), err error) {
	shares := f.shares[a.allowance]
	if !shares.Take(a.orgID) {
		return nil, status.Errorf(codes.ResourceExhausted, "FFAI is busy, and your organisation has its share of the open %s: try again shortly", a.what)
	}
	s, callers := f.count(a, 1)
	if callers > 2*a.limit || !s.take(ctx) {
		f.count(a, -1)
		shares.Release(a.orgID)
		return nil, status.Errorf(codes.ResourceExhausted, "you have %d %s open, which is the limit", a.limit, a.what)
	}
	return func() {
		<-s.taken
		f.count(a, -1)
		shares.Release(a.orgID)
	}, nil
}

func (f *inFlight) count(a account, change int) (s *slots, callers int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s = f.accounts[a]; s == nil {
		s = &slots{taken: make(chan struct{}, a.limit)}
		f.accounts[a] = s
	}
	if s.callers += change; s.callers == 0 {
		delete(f.accounts, a)
	}
	return s, s.callers
}

func (s *slots) take(ctx context.Context) bool {
	select {
	case s.taken <- struct{}{}:
		return true
	default:
	}
	select {
	case s.taken <- struct{}{}:
		return true
	case <-time.After(slotWait):
	case <-ctx.Done():
	}
	return false
}

package edge

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/beat"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

var errLeaving = status.Error(codes.Unavailable, "this gateway is stopping: watch the session's events after the last one that you got")

// resumePauses come before each try at another replica. After the last, resuming is left to the client.
var resumePauses = []time.Duration{0, 50 * time.Millisecond, 250 * time.Millisecond, 700 * time.Millisecond}

// steadyAfter is how long a stream must last for its next break to get all the tries again.
const steadyAfter = 2 * time.Second

// Follower is a connection to the query engine whose event streams outlive a
// replica: one that breaks is taken up from another, and its client notices nothing.
type Follower struct {
	grpc.ClientConnInterface
	// Leave ends the streams that watch a session for good.
	Leave   context.CancelFunc
	staying context.Context
}

// NewFollower is for requests that have passed the guard.
func NewFollower(engine grpc.ClientConnInterface) *Follower {
	staying, leave := context.WithCancel(context.Background())
	return &Follower{ClientConnInterface: engine, Leave: leave, staying: staying}
}

// NewStream implements grpc.ClientConnInterface.
func (f *Follower) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	if method != pb.QueryEngineService_SendMessage_FullMethodName && method != pb.QueryEngineService_WatchEvents_FullMethodName {
		return f.ClientConnInterface.NewStream(ctx, desc, method, opts...)
	}
	s := &followed{follower: f, ctx: ctx, oneTurn: method == pb.QueryEngineService_SendMessage_FullMethodName}
	if !s.oneTurn {
		s.ctx, s.end = context.WithCancelCause(ctx)
	}
	var err error
	s.ClientStream, err = f.ClientConnInterface.NewStream(s.ctx, desc, method, opts...)
	return s, err
}

// followed is one client's events.
type followed struct {
	grpc.ClientStream
	follower *Follower
	ctx      context.Context
	end      context.CancelCauseFunc
	oneTurn  bool
	begun    bool

	// position is the request that would go on from what the client has.
	position pb.WatchEventsRequest
	// shown is how many code points the client has of each live block.
	shown map[string]int64
	ended bool

	// resumed replaces the first stream once that has broken.
	resumed   grpc.ServerStreamingClient[pb.WatchEventsResponse]
	resumedAt time.Time
	tries     int
}

func (s *followed) SendMsg(m any) error {
	if watch, ok := m.(*pb.WatchEventsRequest); ok {
		proto.Merge(&s.position, watch)
	}
	return s.ClientStream.SendMsg(m)
}

func (s *followed) RecvMsg(m any) error {
	var events *[]*pb.SdkMessage
	switch batch := m.(type) {
	case *pb.SendMessageResponse:
		events = &batch.Messages
	case *pb.WatchEventsResponse:
		events = &batch.Messages
	}
	err := s.receive(m, events)
	if err != nil && s.ended {
		return io.EOF
	}
	for status.Code(err) == codes.Unavailable && s.position.GetSessionId() != "" && s.mayTryAgain() {
		if err = s.resume(); err == nil {
			err = s.receive(m, events)
		}
	}
	if err != nil {
		if errors.Is(context.Cause(s.ctx), errLeaving) {
			return errLeaving
		}
		return err
	}
	s.note(*events)
	return nil
}

func (s *followed) receive(m any, events *[]*pb.SdkMessage) error {
	if s.resumed == nil {
		return s.ClientStream.RecvMsg(m)
	}
	if s.ended {
		return io.EOF
	}
	batch, err := s.resumed.Recv()
	*events = s.unseen(batch.GetMessages())
	return err
}

func (s *followed) mayTryAgain() bool {
	if time.Since(s.resumedAt) > steadyAfter {
		s.tries = 0
	}
	s.tries++
	return s.tries <= len(resumePauses) && beat.Sleep(s.ctx, resumePauses[s.tries-1]) == nil
}

func (s *followed) resume() error {
	defer func() { s.resumedAt = time.Now() }()
	ctx, err := renewed(s.ctx)
	if err == nil {
		s.resumed, err = pb.NewQueryEngineServiceClient(s.follower.ClientConnInterface).WatchEvents(ctx, proto.CloneOf(&s.position))
	}
	return err
}

// note keeps up with what the client is sent.
func (s *followed) note(events []*pb.SdkMessage) {
	if !s.begun {
		s.begun, s.shown = true, map[string]int64{}
		if !s.oneTurn && (s.position.Follow == nil || s.position.GetFollow()) {
			stop := context.AfterFunc(s.follower.staying, func() { s.end(errLeaving) })
			context.AfterFunc(s.ctx, func() { stop() })
		}
	}
	for _, event := range events {
		if event.GetDelta() {
			if block := event.GetBlockId(); block != "" {
				s.shown[block] = event.GetOffset() + int64(utf8.RuneCountInString(event.GetContent()))
			}
			continue
		}
		delete(s.shown, event.GetBlockId())
		s.position.SessionId, s.position.After = event.GetSessionId(), event.GetEventId()
		s.ended = s.ended || s.oneTurn && event.GetType() == "result"
	}
}

// unseen leaves out the live text that a new replica sends again, and whatever follows the one turn.
func (s *followed) unseen(events []*pb.SdkMessage) []*pb.SdkMessage {
	if i := slices.IndexFunc(events, func(e *pb.SdkMessage) bool { return e.GetType() == "result" }); i >= 0 && s.oneTurn {
		events = events[:i+1]
	}
	var kept []*pb.SdkMessage
	for _, event := range events {
		if known := s.shown[event.GetBlockId()] - event.GetOffset(); event.GetDelta() && known > 0 {
			text := []rune(event.GetContent())
			if known >= int64(len(text)) {
				continue
			}
			event = proto.CloneOf(event)
			event.Content, event.Offset = string(text[known:]), event.GetOffset()+known
		}
		kept = append(kept, event)
	}
	return kept
}

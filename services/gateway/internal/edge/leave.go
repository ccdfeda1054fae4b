package edge

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

// Endless wraps the inbox, so that its streams of notifications end on Leave.
func (f *Follower) Endless(conn grpc.ClientConnInterface) grpc.ClientConnInterface {
	return untilLeaving{conn, f.staying}
}

type untilLeaving struct {
	grpc.ClientConnInterface
	staying context.Context
}

func (u untilLeaving) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	if method != inboxv1.NotificationService_WatchNotifications_FullMethodName {
		return u.ClientConnInterface.NewStream(ctx, desc, method, opts...)
	}
	ctx, end := context.WithCancel(ctx)
	stop := context.AfterFunc(u.staying, end)
	context.AfterFunc(ctx, func() { stop() })
	return u.ClientConnInterface.NewStream(ctx, desc, method, opts...)
}

// Polled wraps tool dispatch. A device's poll ends on Leave, and gives nothing to a key that was revoked while it waited.
func (f *Follower) Polled(conn grpc.ClientConnInterface) grpc.ClientConnInterface {
	return polled{conn, f.staying}
}

type polled untilLeaving

func (p polled) Invoke(ctx context.Context, method string, in, out any, opts ...grpc.CallOption) error {
	if method != tooldispatchv1.DeviceService_PollDevice_FullMethodName {
		return p.ClientConnInterface.Invoke(ctx, method, in, out, opts...)
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(p.staying, end)()
	err := p.ClientConnInterface.Invoke(ctx, method, in, out, opts...)
	if err == nil {
		_, err = renewed(ctx)
	}
	if err != nil && p.staying.Err() != nil {
		return status.Error(codes.Unavailable, "this gateway is stopping: poll again")
	}
	return err
}

package rpc

import (
	"context"
	"sync"
	"time"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/ffai/ffai/libs/beat"
	accessv1 "github.com/ffai/ffai/proto/ffai/access/v1"
)

const defaultTimeout = time.Minute

// retryPauses come before each further attempt, which goes to the next replica.
var retryPauses = []time.Duration{0, 100 * time.Millisecond, 500 * time.Millisecond}

// terms are what a method's contract tells its callers.
type terms struct {
	timeout    time.Duration
	idempotent bool
}

var knownTerms sync.Map

func termsOf(fullMethod string) terms {
	if known, ok := knownTerms.Load(fullMethod); ok {
		return known.(terms)
	}
	t, method := terms{timeout: defaultTimeout}, Describe(fullMethod)
	if method == nil {
		return t
	}
	options := method.Options().(*descriptorpb.MethodOptions)
	if seconds := proto.GetExtension(options, accessv1.E_TimeoutSeconds).(uint32); seconds > 0 {
		t.timeout = time.Duration(seconds) * time.Second
	}
	// A GET route promises as much to every proxy on the way.
	t.idempotent = options.GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN ||
		proto.GetExtension(options, annotations.E_Http).(*annotations.HttpRule).GetGet() != ""
	knownTerms.Store(fullMethod, t)
	return t
}

// retryIdempotent repeats a call that may have run only if its contract says that this is harmless.
func retryIdempotent(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	err := invoke(ctx, method, req, reply, conn, opts...)
	for _, pause := range retryPauses {
		if status.Code(err) != codes.Unavailable || !termsOf(method).idempotent || beat.Sleep(ctx, pause) != nil {
			break
		}
		err = invoke(ctx, method, req, reply, conn, opts...)
	}
	return err
}

package rest

import (
	"context"
	"reflect"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/rpc"
)

// eventStreams is what generated routes call. Each of their streams has one request, and is answered as SSE.
type eventStreams struct{ byOwner }

func (e eventStreams) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return &events{ctx: ctx, service: e.byOwner[rpc.Owner(method)], desc: desc, method: method}, checkQuery(ctx, method)
}

// events opens its stream only once it has the request, which says whether the stream will end.
type events struct {
	grpc.ClientStream
	ctx     context.Context
	service grpc.ClientConnInterface
	desc    *grpc.StreamDesc
	method  string
	// first is the message that open waited for, until it is received.
	first proto.Message
}

func (e *events) SendMsg(m any) error {
	req, ctx := m.(proto.Message), e.ctx
	// A detached stream must not keep its request in memory.
	e.ctx = nil
	if err := takeHeaders(ctx, req); err != nil {
		return err
	}
	if request, ok := ctx.Value(detachableKey{}).(detachable); ok && follows(req) {
		return request.detach(ctx, e, req)
	}
	return e.open(ctx, req)
}

// follows is true unless the client has asked not to.
func follows(req proto.Message) bool {
	message := req.ProtoReflect()
	field := message.Descriptor().Fields().ByName("follow")
	return field == nil || !message.Has(field) || message.Get(field).Bool()
}

// open waits for the first message, so that a refusal is an ordinary HTTP error.
func (e *events) open(ctx context.Context, req proto.Message) (err error) {
	if e.ClientStream, err = e.service.NewStream(ctx, e.desc, e.method); err != nil {
		return err
	}
	if err := e.ClientStream.SendMsg(req); err != nil {
		return err
	}
	if err := e.ClientStream.CloseSend(); err != nil {
		return err
	}
	e.first = e.blank()
	return e.ClientStream.RecvMsg(e.first)
}

func (e *events) blank() proto.Message { return rpc.Blank(rpc.Describe(e.method).Output()) }

func (e *events) CloseSend() error { return nil }

func (e *events) RecvMsg(m any) error {
	if e.first == nil {
		return e.ClientStream.RecvMsg(m)
	}
	reflect.ValueOf(m).Elem().Set(reflect.ValueOf(e.first).Elem())
	e.first = nil
	return nil
}

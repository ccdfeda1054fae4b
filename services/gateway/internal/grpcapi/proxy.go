package grpcapi

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/libs/rpc"
)

// proxy holds the connection to each service. None of a client's metadata goes over one.
type proxy map[string]grpc.ClientConnInterface

func (p proxy) carry(_ any, client grpc.ServerStream) error {
	name, _ := grpc.MethodFromServerStream(client)
	c := call{client: client, name: name, method: rpc.Describe(name)}
	if c.method != nil && public(c.method.Options()) {
		c.service = p[rpc.Owner(name)]
	}
	if c.service == nil {
		return status.Errorf(codes.Unimplemented, "there is no public method %.200q", name)
	}
	carry := c.unary
	if c.method.IsStreamingClient() || c.method.IsStreamingServer() {
		carry = c.stream
	}
	err := carry(client.Context())
	switch status.Code(err) {
	case codes.Canceled:
		// A client that is still there to hear it was cut off by a shutdown.
		return status.Error(codes.Unavailable, "the call was interrupted")
	case codes.ResourceExhausted, codes.Unavailable:
		client.SetTrailer(metadata.Pairs("retry-after", "1"))
	}
	return err
}

type call struct {
	client  grpc.ServerStream
	service grpc.ClientConnInterface
	name    string
	method  protoreflect.MethodDescriptor
}

func (c call) unary(ctx context.Context) error {
	req, resp := rpc.Blank(c.method.Input()), rpc.Blank(c.method.Output())
	if err := c.request(req); err != nil {
		return err
	}
	if err := c.service.Invoke(ctx, c.name, req, resp); err != nil {
		return err
	}
	return c.client.SendMsg(resp)
}

func (c call) request(into proto.Message) error {
	err := c.client.RecvMsg(into)
	if errors.Is(err, io.EOF) {
		return status.Error(codes.InvalidArgument, "the call has no request")
	}
	return err
}

// stream takes all the requests and then gives the responses, as REST does.
func (c call) stream(ctx context.Context) error {
	service, err := c.service.NewStream(ctx, &grpc.StreamDesc{ClientStreams: c.method.IsStreamingClient(), ServerStreams: c.method.IsStreamingServer()}, c.name)
	if err != nil {
		return err
	}
	req := rpc.Blank(c.method.Input())
	// The cause of a failed send arrives with the responses.
	for err = c.request(req); err == nil && service.SendMsg(req) == nil && c.method.IsStreamingClient(); {
		req = rpc.Blank(c.method.Input())
		err = c.client.RecvMsg(req)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	_ = service.CloseSend()
	for {
		resp := rpc.Blank(c.method.Output())
		if err := service.RecvMsg(resp); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.client.SendMsg(resp); err != nil || !c.method.IsStreamingServer() {
			return err
		}
	}
}

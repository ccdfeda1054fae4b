package rest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/rpc"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

const (
	// uploadPieceBytes keeps a message within gRPC's pooled buffers of 32 KB; the next size up is 1 MB.
	uploadPieceBytes = 32<<10 - 64
	// uploadStall is how long a client may take over one piece.
	uploadStall = time.Minute
	// refusalLinger lets a client that is still sending read why it was refused.
	refusalLinger = time.Second
)

// upload is a route whose raw body, of any size, goes to a client-streaming method. The first message has the
// query parameters and, in a field named size, the Content-Length, so that the method can refuse at once. The
// others have only data, which it must read through pieces.Open, since their buffers are used again. Its OUT_OF_RANGE is answered with 413.
type upload struct {
	method            string
	request, response proto.Message
}

// uploads are the routes, by method and path.
var uploads = map[string]upload{
	"PUT /api/attachments/content": {storagev1.ConversationFileService_AttachFile_FullMethodName, &storagev1.AttachFileRequest{}, &storagev1.AttachFileResponse{}},
	"PUT /api/knowledge/content":   {workspacev1.KnowledgeService_PutDocument_FullMethodName, &workspacev1.PutDocumentRequest{}, &workspacev1.PutDocumentResponse{}},
	"PUT /api/files/content":       {storagev1.FileService_PutFile_FullMethodName, &storagev1.PutFileRequest{}, &storagev1.PutFileResponse{}},
}

// IsUpload reports whether a request's body must be left for its route to read.
func IsUpload(r *http.Request) bool {
	_, ok := uploadFor(r)
	return ok
}

func uploadFor(r *http.Request) (upload, bool) {
	route, ok := uploads[r.Method+" "+r.URL.Path]
	return route, ok
}

func (u upload) serve(w http.ResponseWriter, r *http.Request, services grpc.ClientConnInterface) {
	conn := http.NewResponseController(w)
	var sending sync.WaitGroup
	defer sending.Wait()
	reply, err := u.forward(r, conn, services, &sending)
	var body []byte
	if err == nil {
		body, err = newMarshaler().Marshal(reply)
	}
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
		return
	}
	_ = conn.EnableFullDuplex()
	w.Header().Set("Connection", "close")
	refusal := &wholeAnswer{ResponseWriter: w}
	if known := status.Convert(err); known.Code() == codes.OutOfRange {
		WriteStatus(refusal, http.StatusRequestEntityTooLarge, known)
	} else {
		WriteError(refusal, err)
	}
	_ = conn.Flush()
	linger := time.Now().Add(refusalLinger)
	_ = conn.SetReadDeadline(linger)
	sending.Wait()
	_ = conn.SetReadDeadline(linger)
	_, _ = io.Copy(io.Discard, r.Body)
}

// wholeAnswer gives an answer of one write its length, so that the client has all of it before the handler returns.
type wholeAnswer struct {
	http.ResponseWriter
	status int
}

func (w *wholeAnswer) WriteHeader(status int) { w.status = status }

func (w *wholeAnswer) Write(body []byte) (int, error) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.ResponseWriter.WriteHeader(w.status)
	return w.ResponseWriter.Write(body)
}

// forward returns as soon as the method answers, even while the body is awaited.
func (u upload) forward(r *http.Request, conn *http.ResponseController, service grpc.ClientConnInterface, sending *sync.WaitGroup) (proto.Message, error) {
	first, err := u.first(r.URL.Query(), r.ContentLength)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	stream, err := service.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, u.method)
	if err != nil {
		return nil, err
	}
	sending.Go(func() {
		// A body that breaks off cancels the call, so the method never takes a part for the whole.
		if err := u.send(ctx, stream, first, r.Body, conn); err != nil {
			cancel(status.Errorf(codes.InvalidArgument, "the request body could not be read: %v", err))
		}
	})
	reply := u.response.ProtoReflect().New().Interface()
	if err := stream.RecvMsg(reply); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return reply, nil
}

// send returns only the body's errors. The stream's are for its receiver.
func (u upload) send(ctx context.Context, stream grpc.ClientStream, next proto.Message, body io.Reader, conn *http.ResponseController) error {
	// Buffers take turns, so that an upload leaves no garbage. A method in this process shares them, but can hold
	// only the piece that it is reading and those that wait for it.
	var buffers [rpc.Unread + 2][uploadPieceBytes]byte
	for turn := 0; stream.SendMsg(next) == nil && ctx.Err() == nil; turn++ {
		_ = conn.SetReadDeadline(time.Now().Add(uploadStall))
		piece, err := readPiece(body, buffers[turn%len(buffers)][:])
		_ = conn.SetReadDeadline(time.Time{})
		if err != nil {
			return err
		} else if len(piece) == 0 {
			_ = stream.CloseSend()
			break
		}
		message := u.request.ProtoReflect().New()
		message.Set(message.Descriptor().Fields().ByName("data"), protoreflect.ValueOfBytes(piece))
		next = message.Interface()
	}
	return nil
}

// readPiece is empty at the body's end.
func readPiece(body io.Reader, piece []byte) ([]byte, error) {
	size := 0
	for size < len(piece) {
		n, err := body.Read(piece[size:])
		if size += n; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return piece[:size], nil
}

func (u upload) first(query url.Values, length int64) (proto.Message, error) {
	first := u.request.ProtoReflect().New()
	fields := first.Descriptor().Fields()
	for name := range query {
		if field, _, _ := strings.Cut(name, "["); field == "data" || field == "size" || !namesField(fields, name) {
			return nil, fault.Invalid(name, "is not a query parameter of this route")
		}
	}
	if err := runtime.PopulateQueryParameters(first.Interface(), query, &utilities.DoubleArray{}); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if size := fields.ByName("size"); size != nil {
		if length < 0 {
			return nil, status.Error(codes.InvalidArgument, "an upload needs the header Content-Length")
		}
		first.Set(size, protoreflect.ValueOfInt64(length))
	}
	return first.Interface(), nil
}

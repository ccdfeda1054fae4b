package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/chinese"
)

// errDetached stands for an answer that is being written elsewhere.
var errDetached = errors.New("the stream has left its request")

// Keep takes over a request's admission. Its context has the caller's identity
// and nothing else of the request, and ends with release, which may be repeated.
type Keep func() (lasting context.Context, release func())

type detachableKey struct{}

type detachable struct {
	w    http.ResponseWriter
	keep Keep
}

// Detachable lets an endless stream outlast its request. An HTTP/1.1 request
// holds buffers and a deep stack, which are most of an idle stream's memory.
func Detachable(w http.ResponseWriter, r *http.Request, keep Keep) *http.Request {
	if r.Proto != "HTTP/1.1" {
		return r
	}
	return r.WithContext(context.WithValue(r.Context(), detachableKey{}, detachable{w, keep}))
}

// detach opens a stream that may be idle for hours, and answers with it on the bare connection.
func (request detachable) detach(ctx context.Context, stream *events, req proto.Message) error {
	lasting, release := request.keep()
	stillWanted := context.AfterFunc(ctx, release)
	err := stream.open(lasting, req)
	if !stillWanted() {
		return status.FromContextError(ctx.Err()).Err()
	}
	var conn net.Conn
	if err == nil {
		conn, err = takeConnection(request.w)
	}
	if err != nil {
		release()
		return err
	}
	go func() {
		// The client has nothing more to say, so this returns when it hangs up.
		for last := make([]byte, 1); ; {
			if _, err := conn.Read(last); err != nil {
				release()
				_ = conn.Close()
				return
			}
		}
	}()
	go pump(conn, stream, answersInChinese(request.w))
	return errDetached
}

func takeConnection(w http.ResponseWriter) (net.Conn, error) {
	head := bytes.NewBufferString("HTTP/1.1 200 OK\r\nContent-Type: " + eventStream + "\r\nTransfer-Encoding: chunked\r\nDate: " + time.Now().UTC().Format(http.TimeFormat) + "\r\n")
	w.Header().Set("Connection", "close")
	unbuffered(w)
	_ = w.Header().Write(head)
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		// A failure shows again at the next write.
		_, _ = conn.Write(append(head.Bytes(), "\r\n"...))
	}
	return conn, err
}

// pump writes what grpc-gateway would.
func pump(conn net.Conn, stream *events, inChinese bool) {
	defer conn.Close()
	for {
		message := stream.blank()
		if err := stream.RecvMsg(message); err != nil {
			if !errors.Is(err, io.EOF) {
				_ = writeChunk(conn, []byte(interrupted))
			}
			_ = writeChunk(conn, nil)
			return
		}
		if inChinese {
			message = chinese.Causes(message)
		}
		frame, err := newMarshaler().Marshal(map[string]any{"result": message})
		if err != nil || len(frame) > 0 && writeChunk(conn, frame) != nil {
			return
		}
	}
}

// writeChunk makes one write, where net/http's chunked writer makes three. No data ends the body.
func writeChunk(conn net.Conn, data []byte) error {
	_, err := conn.Write(fmt.Appendf(make([]byte, 0, len(data)+16), "%x\r\n%s\r\n", len(data), data))
	return err
}

// unbuffered asks proxies to pass a stream on as it comes.
func unbuffered(w http.ResponseWriter) { w.Header().Set("X-Accel-Buffering", "no") }

package rest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/sdkmessage"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
)

const (
	eventStream = "text/event-stream"
	// interrupted is no event of the turn, which goes on.
	interrupted = ": interrupted; reconnect with Last-Event-ID\n\n"
)

// marshaler writes single answers as JSON and streams as SSE, whatever the
// request's Accept header, and refuses unknown fields.
type marshaler struct {
	runtime.JSONPb
}

func newMarshaler() *marshaler {
	return &marshaler{runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}}
}

func (m *marshaler) StreamContentType(any) string { return eventStream }

// Delimiter is empty because each frame ends itself.
func (m *marshaler) Delimiter() []byte { return nil }

func (m *marshaler) Marshal(v any) ([]byte, error) {
	switch chunk := v.(type) {
	case map[string]any:
		if batch, ok := chunk["result"].(interface {
			GetMessages() []*queryenginev1.SdkMessage
		}); ok {
			return frames(batch.GetMessages()), nil
		}
		if batch, ok := chunk["result"].(*orchestratorv1.WatchRequestsResponse); ok {
			return m.requestFrames(batch.GetRequests())
		}
		if message, ok := chunk["result"].(proto.Message); ok {
			data, err := m.JSONPb.Marshal(message)
			return fmt.Appendf(nil, "data: %s\n\n", data), err
		}
	case map[string]proto.Message:
		// An error after the stream began.
		return []byte(interrupted), nil
	}
	return m.JSONPb.Marshal(v)
}

func (m *marshaler) requestFrames(changed []*orchestratorv1.WorkRequest) (out []byte, err error) {
	if len(changed) == 0 {
		return frames(nil), nil
	}
	for _, request := range changed {
		data, err := m.JSONPb.Marshal(request)
		if err != nil {
			return nil, err
		}
		out = fmt.Appendf(out, "id: %d\ndata: %s\n\n", request.GetVersion(), data)
	}
	return out, nil
}

func frames(messages []*queryenginev1.SdkMessage) []byte {
	if len(messages) == 0 {
		return []byte(": heartbeat\n\n")
	}
	size := 0
	for _, message := range messages {
		size += 256 + len(message.GetContent()) + len(message.GetInput()) + len(message.GetOutput())
	}
	out := make([]byte, 0, size)
	for _, message := range messages {
		out = sdkmessage.AppendSSE(out, message)
	}
	return out
}

var libraryPrefix = regexp.MustCompile(`^proto:[\s\p{Zs}]*`)

func (m *marshaler) NewDecoder(body io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(v any) error {
		data, err := io.ReadAll(body)
		// Windows tools put a byte-order mark before JSON.
		if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); err != nil || len(data) == 0 {
			return err
		}
		message, ok := v.(proto.Message)
		if !ok {
			return fmt.Errorf("cannot decode into %T", v)
		}
		if err := protojson.Unmarshal(data, message); err != nil {
			// Not wrapped: generated code takes an error that wraps io.EOF for an empty body.
			return errors.New("the JSON body is not valid: " + libraryPrefix.ReplaceAllString(err.Error(), ""))
		}
		return nil
	})
}

package rest

import (
	"io"
	"net/http"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/text"
	inboxv1 "github.com/ffai/ffai/proto/ffai/inbox/v1"
)

// WebhookPattern is where chat platforms call.
const WebhookPattern = "/hooks/{org}/{name}"

// Webhooks hands a platform's request, whose body is in memory, to the inbox. It passes on no token.
func Webhooks(inbox grpc.ClientConnInterface) http.Handler {
	channels := inboxv1.NewChannelServiceClient(inbox)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req := &inboxv1.ReceiveWebhookRequest{
			OrgId: r.PathValue("org"), Name: r.PathValue("name"), Method: r.Method, Query: text.Valid(r.URL.RawQuery), Headers: map[string]string{},
		}
		req.Body, _ = io.ReadAll(r.Body)
		for name := range r.Header {
			req.Headers[name] = text.Valid(r.Header.Get(name))
		}
		resp, err := channels.ReceiveWebhook(r.Context(), req)
		if err != nil {
			WriteError(w, err)
			return
		}
		w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
		w.Header().Set("Content-Type", resp.GetContentType())
		w.WriteHeader(int(resp.GetStatus()))
		_, _ = w.Write(resp.GetBody())
	})
}

package edge

import (
	"context"
	"io"
	"net/http"

	"github.com/ffai/ffai/libs/compatible"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/gateway/internal/gitserver"
	"github.com/ffai/ffai/services/gateway/internal/grpcapi"
	"github.com/ffai/ffai/services/gateway/internal/mcpserver"
	"github.com/ffai/ffai/services/gateway/internal/rest"
)

// Routes is every way into FFAI, with what the guard asks at each.
func Routes(status *Status, guard *Guard, web http.Handler) (http.Handler, error) {
	services := status.Services
	api, err := rest.New(services)
	if err != nil {
		return nil, err
	}
	var (
		scim    = rest.SCIM(directoryv1.NewScimServiceClient(services["directory"]))
		vendors = compatible.New(services["modelrouter"], api, rest.WriteError)
		mcp     = mcpserver.New(tooldispatchv1.NewOutsideAgentServiceClient(services["tooldispatch"]), status.Version)
		git     = gitserver.New(services["orchestrator"])
		rpc     = grpcapi.Before(door{Guard: guard, next: grpcapi.New(services)}, func(ctx context.Context) bool { return status.unready(ctx) == "" })
	)
	mux := http.NewServeMux()
	mux.Handle("/api/", counted("rest", rest.Translated(door{Guard: guard, next: api, admitBody: wholeBodyOrUpload})))
	mux.Handle(publicPrefix, counted("rest", newPublic(guard.proxies, api)))
	mux.Handle(rest.SCIMPrefix+"/", counted("scim", door{Guard: guard, next: scim, admitBody: wholeBody}))
	mux.Handle(compatible.Prefix, counted("compatible", compatible.Before(door{Guard: guard, next: vendors, admitBody: wholeBody})))
	mux.Handle(mcpserver.Path, counted("mcp", mcpserver.CheckOrigin(status.PublicURL, door{Guard: guard, next: mcp, admitBody: wholeBody, forOutsideAgents: true})))
	mux.Handle(gitserver.Prefix, counted("git", gitserver.Before(door{Guard: guard, next: git, admitBody: wellFormed, forOutsideAgents: true})))
	mux.Handle(rest.WebhookPattern, counted("webhook", webhooks(rest.Webhooks(services["inbox"]))))
	mux.Handle("/", web)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", status.ready)
	mux.HandleFunc("GET /api/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(description())
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if grpcapi.Is(r) {
			rpc.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	}), nil
}

func (s *Status) ready(w http.ResponseWriter, r *http.Request) {
	if name := s.unready(r.Context()); name != "" {
		http.Error(w, name+" is not ready", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

// unready names a service that is not serving, if there is one.
func (s *Status) unready(ctx context.Context) string {
	for _, service := range s.check(ctx) {
		if !service.GetServing() {
			return service.GetName()
		}
	}
	return ""
}

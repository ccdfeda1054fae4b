// Package gateway is the edge: it authenticates, applies limits, and turns REST, SSE
// and public gRPC into calls to the other services. It holds no business logic.
package gateway

import (
	"context"
	"maps"
	"net/http"

	"google.golang.org/grpc"

	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	gatewayv1 "github.com/ffai/ffai/proto/ffai/gateway/v1"
	"github.com/ffai/ffai/services/gateway/internal/edge"
)

// Config is what the gateway depends on.
type Config struct {
	// Services connects to every service by name, the gateway included.
	Services map[string]grpc.ClientConnInterface
	Version  string
	// PublicURL is where browsers reach the installation.
	PublicURL string
	// WebDir holds a built web app to serve in place of the embedded one.
	WebDir string
	// TrustedProxies lists the addresses and networks whose X-Forwarded-For is believed.
	TrustedProxies string
	Capacity       Capacity
}

// Capacity is how much one gateway has open before it refuses more.
type Capacity = edge.Capacity

// DefaultCapacity suits a replica with 2 GB of memory.
var DefaultCapacity = Capacity{Calls: 5000, EventStreams: 20000}

// Service is the gateway.
type Service struct {
	http.Handler
	status   *edge.Status
	follower *edge.Follower
	stop     context.CancelFunc
}

// New builds the service.
func New(config Config) (*Service, error) {
	follower := edge.NewFollower(config.Services["queryengine"])
	config.Services = maps.Clone(config.Services)
	config.Services["queryengine"] = follower
	config.Services["inbox"] = follower.Endless(config.Services["inbox"])
	config.Services["tooldispatch"] = follower.Polled(config.Services["tooldispatch"])
	proxies, err := edge.ParseProxies(config.TrustedProxies)
	if err != nil {
		return nil, err
	}
	status := &edge.Status{Version: config.Version, PublicURL: config.PublicURL, Services: config.Services}
	life, stop := context.WithCancel(context.Background())
	guard := edge.NewGuard(life, directoryv1.NewDirectoryServiceClient(config.Services["directory"]), proxies, config.Capacity)
	routes, err := edge.Routes(status, guard, edge.Web(config.WebDir))
	return &Service{Handler: routes, status: status, follower: follower, stop: stop}, err
}

// Register adds the gateway's own contract to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	gatewayv1.RegisterGatewayServiceServer(server, s.status)
}

// Drain ends the event streams that would never end by themselves. Their clients resume elsewhere.
func (s *Service) Drain(context.Context) {
	s.follower.Leave()
}

// Run waits for ctx: the gateway works only on requests.
func (s *Service) Run(ctx context.Context) error {
	<-ctx.Done()
	s.stop()
	return nil
}

// WebApp serves the built web app in dir or, when dir is empty, the embedded one.
func WebApp(dir string) http.Handler { return edge.Web(dir) }

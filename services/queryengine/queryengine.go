// Package queryengine owns sessions, their event logs and the turn loop.
package queryengine

import (
	"context"
	"embed"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/jobs"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/queryengine/internal/api"
	"github.com/ffai/ffai/services/queryengine/internal/turns"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Schema is the service's tables.
var Schema = store.Schema{Name: "queryengine", Files: migrations, Library: jobs.Migration("queryengine")}

type (
	// Config is what the service depends on.
	Config = turns.Config
	// Limits bound turns.
	Limits = turns.Limits
)

// DefaultLimits suit long office work.
var DefaultLimits = Limits{Steps: 200, Time: time.Hour, Approval: 24 * time.Hour, Running: 2000}

// Service is the query engine.
type Service struct {
	engine *turns.Engine
	api    *api.Server
}

// New builds the service.
func New(config Config) (*Service, error) {
	engine := turns.New(config)
	return &Service{engine: engine, api: api.New(engine)}, engine.OpenTimers(Schema.Name)
}

// Register adds the service's contract to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	pb.RegisterQueryEngineServiceServer(server, s.api)
	pb.RegisterAssignmentServiceServer(server, &api.AssignmentServer{Sessions: s.api})
	pb.RegisterConversationServiceServer(server, &api.ConversationServer{Sessions: s.api})
	pb.RegisterTaskServiceServer(server, &api.TaskServer{Engine: s.engine})
}

// Drain hands this replica's turns and readers over to the others.
func (s *Service) Drain(ctx context.Context) {
	s.engine.Drain(ctx)
}

// Run runs turns, and gathers words for search, until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	var gathering sync.WaitGroup
	defer gathering.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	gathering.Go(func() { s.api.GatherWords(ctx) })
	return s.engine.Run(ctx)
}

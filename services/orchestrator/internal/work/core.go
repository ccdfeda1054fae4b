// Package work is how the orchestrator's parts reach tasks and one another.
package work

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"
	"github.com/riverqueue/river"
	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/jobs"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/sections"
	"github.com/ffai/ffai/libs/store"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

// Core is shared by all parts. They add to it only while the service is being built.
type Core struct {
	DB  *store.DB
	Bus *nats.Conn
	// Services are those that the orchestrator calls, by name.
	Services  map[string]grpc.ClientConnInterface
	Pauses    *pauses.Board
	PublicURL string
	Log       *slog.Logger
	Tasks     Tasks
	// Repositories is set before any task runs.
	Repositories Repositories
	Schedules    Schedules
	// Jobs is set once every part has added its JobWorkers.
	Jobs       *jobs.Queue
	JobWorkers *river.Workers

	// Workers are by engine, and EndHooks by origin kind.
	Workers  map[string]Worker
	EndHooks map[string]EndHook
	// Sections are applied in this order, employees first.
	Sections []Section
	// Loops each run until their context ends.
	Loops []func(context.Context)

	contracts []contract
}

type contract struct {
	desc   *grpc.ServiceDesc
	server any
}

// RegisterService makes a Core the registrar of its parts' contracts.
func (c *Core) RegisterService(desc *grpc.ServiceDesc, server any) {
	c.contracts = append(c.contracts, contract{desc, server})
}

// Register adds those contracts to a server.
func (c *Core) Register(registrar grpc.ServiceRegistrar) {
	for _, each := range c.contracts {
		registrar.RegisterService(each.desc, each.server)
	}
}

// Section is one kind of entry in a configuration file.
type Section interface {
	sections.Section[*pb.ApplyConfigRequest, *pb.GetConfigResponse]
	// Delete runs with the organisation's configuration locked.
	Delete(ctx context.Context, tx pgx.Tx, name string) error
}

// EmployeeUser is a Section whose entries name employees. It can refuse an employee's deletion.
type EmployeeUser interface {
	ReleaseEmployee(ctx context.Context, tx pgx.Tx, name string) error
}

// Package trajectory is the service that keeps the audit trail: it moves events
// from the outbox onto each organisation's keyed hash chain, and checkpoints the
// chains outside Postgres so that not even a superuser can change one unseen.
package trajectory

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
	"github.com/ffai/ffai/services/trajectory/internal/chain"
	"github.com/ffai/ffai/services/trajectory/internal/checkpoint"
	"github.com/ffai/ffai/services/trajectory/internal/trail"
)

//go:embed migrations/*.sql
var files embed.FS

// Schema holds the trail's tables.
var Schema = store.Schema{Name: "trajectory", Files: files, Library: grantRetention}

// Config is what the service depends on.
type Config struct {
	DB        *store.DB
	Directory directoryv1.DirectoryServiceClient
	// MasterKey keys the chains and signs the checkpoints. A server passes the directory's audit key, which has a line for each generation.
	MasterKey string
	// CheckpointDir is created if need be. It must outlive the process, and be
	// beyond the reach of whoever administers Postgres. Replicas may share it.
	CheckpointDir string
	Log           *slog.Logger
	// Retention is the age at which records expire, or zero for never.
	Retention time.Duration
	// RetentionURL, if set, is how this process deletes expired records, as ffai_retention.
	RetentionURL string
}

// Service serves TrajectoryService.
type Service struct {
	trail  *trail.Trail
	config Config
}

// New does no I/O.
func New(config Config) (*Service, error) {
	switch {
	case config.MasterKey == "":
		return nil, errors.New("the audit trail needs a master key")
	case config.CheckpointDir == "":
		return nil, errors.New("the audit trail needs a directory for its checkpoints")
	}
	checkpoints := checkpoint.NewDir(config.CheckpointDir, config.MasterKey)
	return &Service{config: config, trail: trail.New(config.DB, config.Directory, chain.NewKey(config.MasterKey, "audit chain"), checkpoints, config.Log)}, nil
}

// Register adds the contract to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	trajectoryv1.RegisterTrajectoryServiceServer(server, s.trail)
}

// Run consumes the outbox and writes checkpoints until ctx ends, and once more
// after. Stop it after the services that write events, and before closing DB.
func (s *Service) Run(ctx context.Context) error {
	var expiring sync.WaitGroup
	defer expiring.Wait()
	expiring.Go(func() { s.expire(ctx) })
	s.trail.Run(ctx)
	return nil
}

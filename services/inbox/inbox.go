// Package inbox is the service that keeps notifications, pushes them, and talks to chat platforms.
// Being above every other service that holds data, it also exports and erases people.
package inbox

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/bus"
	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/secrets"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	"github.com/ffai/ffai/services/inbox/internal/channels"
	"github.com/ffai/ffai/services/inbox/internal/db"
	"github.com/ffai/ffai/services/inbox/internal/notifications"
	"github.com/ffai/ffai/services/inbox/internal/people"
	"github.com/ffai/ffai/services/inbox/internal/pipeline"
	"github.com/ffai/ffai/services/inbox/internal/push"
)

//go:embed migrations/*.sql
var files embed.FS

// Schema holds the service's tables.
var Schema = store.Schema{Name: "inbox", Files: files}

// Config is what the service depends on.
type Config struct {
	DB  *store.DB
	Bus *nats.Conn
	// Services are those that it calls, by name.
	Services map[string]grpc.ClientConnInterface
	// Holders names, in call order, the services whose data of a person is exported and erased.
	Holders   []string
	Pauses    *pauses.Board
	PublicURL string
	Log       *slog.Logger
}

// Service is one replica.
type Service struct {
	config   Config
	hints    *bus.Hints
	channels *channels.Store
	pipeline *pipeline.Pipeline
	push     *push.Service
	notices  *notifications.Consumer
	people   *people.Server
	// staying ends when the replica begins to stop.
	staying context.Context
	leave   context.CancelFunc
}

// New does no I/O.
func New(config Config) (*Service, error) {
	directory := config.Services["directory"]
	guard, err := egress.NewGuard(directoryv1.NewDirectoryServiceClient(directory))
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, hints: bus.NewHints(config.Bus)}
	s.staying, s.leave = context.WithCancel(context.Background())
	vault := secrets.New(directoryv1.NewVaultServiceClient(directory), config.Log)
	s.channels = channels.NewStore(channels.Config{
		DB: config.DB, Guard: guard, Vault: vault,
		Platforms: platforms, PublicURL: strings.TrimRight(config.PublicURL, "/"),
	})
	s.push = push.New(push.Config{DB: config.DB, Vault: vault, Guard: guard, Directory: directory, Pauses: config.Pauses, PublicURL: config.PublicURL, Log: config.Log})
	s.notices = &notifications.Consumer{DB: config.DB, Hints: s.hints, Push: push.Queue, Log: config.Log}
	s.pipeline = pipeline.New(pipeline.Config{
		DB: config.DB, Hints: s.hints, Channels: s.channels, Notices: s.notices, Services: config.Services, Pauses: config.Pauses, Log: config.Log,
	})
	s.notices.Follower = s.pipeline
	s.people = people.New(config.DB, config.Holders, config.Services, config.Log)
	return s, nil
}

// Register adds the service's contracts to a server.
func (s *Service) Register(registrar grpc.ServiceRegistrar) {
	pb.RegisterNotificationServiceServer(registrar, notifications.NewServer(s.config.DB, s.hints, s.staying.Done()))
	pb.RegisterChannelServiceServer(registrar, &channels.Server{Store: s.channels, Push: s.push, Accept: s.pipeline.Accept})
	pb.RegisterPairingServiceServer(registrar, &channels.Pairings{DB: s.config.DB})
	pb.RegisterPushServiceServer(registrar, s.push)
	pb.RegisterPersonalDataServiceServer(registrar, s.people)
}

// ErasePerson implements personal.Eraser. A notice that was still in the outbox would outlast the erasure.
func (s *Service) ErasePerson(ctx context.Context) error { return s.notices.CatchUp(ctx) }

// Drain ends the streams of notifications, and gives this replica's channels to the others.
func (s *Service) Drain(context.Context) { s.leave() }

// Run works until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	holding, release := context.WithCancel(ctx)
	defer release()
	context.AfterFunc(s.staying, release)
	var background sync.WaitGroup
	background.Go(func() { s.notices.Run(ctx) })
	background.Go(func() { s.people.Run(ctx) })
	background.Go(func() { s.pipeline.Run(holding) })
	background.Go(func() { s.push.Run(holding, s.notices.CatchUp) })
	background.Go(func() {
		queries := db.New(s.config.DB.Pool())
		beat.Every(ctx, time.Hour, s.config.Log, "old notifications will be deleted later", func(ctx context.Context) error {
			return errors.Join(queries.PurgeNotifications(ctx), queries.PurgeChannels(ctx))
		})
	})
	background.Wait()
	return nil
}

// Package modelrouter is the service that picks a model for a prompt and speaks
// its provider's protocol. It owns providers, routing, failover, prices and budgets.
package modelrouter

import (
	"context"
	"embed"
	"fmt"
	"log/slog"
	"sync"
	"time"
	_ "time/tzdata" // Reports take a time zone, and a container may have no list of them.

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/secrets"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/budgets"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/discovery"
	"github.com/ffai/ffai/services/modelrouter/internal/embedding"
	"github.com/ffai/ffai/services/modelrouter/internal/explain"
	"github.com/ffai/ffai/services/modelrouter/internal/generate"
	"github.com/ffai/ffai/services/modelrouter/internal/health"
	"github.com/ffai/ffai/services/modelrouter/internal/learning"
	"github.com/ffai/ffai/services/modelrouter/internal/ledger"
	"github.com/ffai/ffai/services/modelrouter/internal/pipeline"
	"github.com/ffai/ffai/services/modelrouter/internal/prompt"
	"github.com/ffai/ffai/services/modelrouter/internal/relay"
	"github.com/ffai/ffai/services/modelrouter/internal/settings"
	"github.com/ffai/ffai/services/modelrouter/internal/usage"
)

const (
	promptBudget = 64 << 20
	// promptLife is how long an idle conversation stays in memory.
	promptLife   = 10 * time.Minute
	defaultStall = time.Minute
)

//go:embed migrations/*.sql
var files embed.FS

// Schema holds the model router's tables.
var Schema = store.Schema{Name: "modelrouter", Files: files}

// Config is what the model router depends on.
type Config struct {
	DB        *store.DB
	Directory directoryv1.DirectoryServiceClient
	Vault     directoryv1.VaultServiceClient
	Pauses    *pauses.Board
	// Getenv supplies the default organisation's providers, FFAI_MODEL and FFAI_MODEL_STALL_TIMEOUT.
	Getenv func(string) string
	Log    *slog.Logger
}

// Service serves the model router's contracts.
type Service struct {
	models    modelsServer
	routing   routingServer
	discovery *discovery.Server
	relay     *relay.Server
	embedding *embedding.Server
	usage     *usage.Server
	budgets   *budgets.Server
	prompts   *prompt.Cache
	ledger    *ledger.Ledger
	learner   *learning.Learner
}

type modelsServer struct {
	modelrouterv1.UnsafeModelRouterServiceServer
	*generate.Generator
	*settings.Editor
	*usage.Feedback
}

type routingServer struct {
	modelrouterv1.UnsafeRoutingServiceServer
	*explain.Explainer
	*settings.Editor
}

// New does no I/O. It fails on an environment variable that cannot be used.
func New(config Config) (*Service, error) {
	environment, err := catalog.ReadEnvironment(config.Getenv)
	if err != nil {
		return nil, err
	}
	stall, err := stallTimeout(config.Getenv("FFAI_MODEL_STALL_TIMEOUT"))
	if err != nil {
		return nil, err
	}
	guard, err := egress.NewGuard(config.Directory)
	if err != nil {
		return nil, err
	}
	vault, prompts := secrets.New(config.Vault, config.Log), prompt.NewCache(promptBudget)
	catalogs, books := catalog.NewCache(config.DB, environment), ledger.New(config.DB, config.Log)
	editor := &settings.Editor{DB: config.DB, Catalogs: catalogs, Directory: config.Directory, Guard: guard, Vault: vault}
	calls := &pipeline.Pipeline{Catalogs: catalogs, Ledger: books, Health: health.NewBoard(), Guard: guard, Vault: vault, Pauses: config.Pauses, Stall: stall, Log: config.Log}
	generator := &generate.Generator{Pipeline: calls, Prompts: prompts}
	learner := learning.New(editor, calls, config.Log)
	calls.Ask, calls.Advisor = generator.Ask, learner
	return &Service{
		prompts: prompts, ledger: books, learner: learner,
		models:    modelsServer{Generator: generator, Editor: editor, Feedback: &usage.Feedback{DB: config.DB, Ledger: books, Prompts: prompts}},
		routing:   routingServer{Explainer: &explain.Explainer{Pipeline: calls, Editor: editor}, Editor: editor},
		discovery: &discovery.Server{Editor: editor},
		embedding: &embedding.Server{Pipeline: calls},
		relay:     relay.New(calls, prompts, config.Directory),
		usage:     &usage.Server{DB: config.DB, Directory: config.Directory, Catalogs: catalogs, Ledger: books, Log: config.Log},
		budgets:   &budgets.Server{DB: config.DB, Directory: config.Directory, Catalogs: catalogs, Ledger: books},
	}, nil
}

func stallTimeout(setting string) (time.Duration, error) {
	if setting == "" {
		return defaultStall, nil
	}
	stall, err := time.ParseDuration(setting)
	if err != nil || stall < 100*time.Millisecond || stall > time.Hour {
		return 0, fmt.Errorf("FFAI_MODEL_STALL_TIMEOUT is %q: want a duration from 100ms to 1h, such as 90s", setting)
	}
	return stall, nil
}

// Register adds the contracts to a server.
func (s *Service) Register(registrar grpc.ServiceRegistrar) {
	modelrouterv1.RegisterModelRouterServiceServer(registrar, s.models)
	modelrouterv1.RegisterRoutingServiceServer(registrar, s.routing)
	modelrouterv1.RegisterCatalogServiceServer(registrar, s.discovery)
	modelrouterv1.RegisterCompatibleServiceServer(registrar, s.relay)
	modelrouterv1.RegisterEmbeddingServiceServer(registrar, s.embedding)
	modelrouterv1.RegisterUsageServiceServer(registrar, s.usage)
	modelrouterv1.RegisterBudgetServiceServer(registrar, s.budgets)
	modelrouterv1.RegisterLearningServiceServer(registrar, s.learner)
}

// Run settles and sums calls, learns, and drops idle conversations from memory, until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	var settling sync.WaitGroup
	defer settling.Wait()
	settling.Go(func() { s.ledger.Run(ctx) })
	settling.Go(func() { s.learner.Run(ctx) })
	settling.Go(func() { s.usage.Run(ctx) })
	for ; ctx.Err() == nil; beat.Wait(ctx, time.Minute) {
		s.prompts.Expire(time.Now().Add(-promptLife))
	}
	return nil
}

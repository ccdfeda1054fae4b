// Package workspace is the service that keeps an organisation's profile and its long-term memory.
package workspace

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/jobs"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/approval"
	"github.com/ffai/ffai/services/workspace/internal/knowledge"
	"github.com/ffai/ffai/services/workspace/internal/memory"
	"github.com/ffai/ffai/services/workspace/internal/workitems"
)

const (
	sweepEvery  = 10 * time.Minute
	reviewEvery = 30 * time.Second
)

//go:embed migrations/*.sql
var files embed.FS

// Schema holds the workspace's tables.
var Schema = store.Schema{Name: "workspace", Files: files, Library: jobs.Migration("workspace")}

// Config is what the service depends on.
type Config struct {
	DB                *store.DB
	Projects          directoryv1.ProjectServiceClient
	Approvers         directoryv1.ApproverServiceClient
	ConversationFiles storagev1.ConversationFileServiceClient
	Embedder          modelrouterv1.EmbeddingServiceClient
	Drives            storagev1.FileSyncServiceClient
	PublicURL         string
	Log               *slog.Logger
	Directory         directoryv1.DirectoryServiceClient
	People            directoryv1.PeopleServiceClient
}

// Service is one replica of the workspace.
type Service struct {
	server    *memory.Server
	approvals *approval.Server
	knowledge *knowledge.Server
	jobs      *jobs.Queue
	log       *slog.Logger
	items     *workitems.Server
}

// New does no I/O.
func New(config Config) (*Service, error) {
	s := &Service{server: &memory.Server{DB: config.DB, Directory: config.Directory, Projects: config.Projects}, log: config.Log}
	s.items = &workitems.Server{DB: config.DB, Directory: config.Directory, Projects: config.Projects, People: config.People}
	s.approvals = &approval.Server{DB: config.DB, Approvers: config.Approvers, Files: config.ConversationFiles}
	s.knowledge = &knowledge.Server{
		DB: config.DB, Directory: config.Directory, Projects: config.Projects, Embedder: config.Embedder, Drives: config.Drives, PublicURL: config.PublicURL, Log: config.Log,
	}
	s.server.Sections = []memory.Section{s.knowledge, s.approvals}

	workers := river.NewWorkers()
	s.approvals.AddWorkers(workers)
	s.knowledge.AddWorkers(workers)
	var err error
	s.jobs, err = jobs.New(config.DB, "workspace", workers, config.Log)
	s.approvals.Jobs, s.knowledge.Jobs = s.jobs, s.jobs
	return s, err
}

// Register adds the service's contracts to a server.
func (s *Service) Register(registrar grpc.ServiceRegistrar) {
	pb.RegisterWorkspaceServiceServer(registrar, s.server)
	pb.RegisterMemoryServiceServer(registrar, s.server)
	pb.RegisterWorkItemServiceServer(registrar, s.items)
	pb.RegisterApprovalServiceServer(registrar, s.approvals)
	pb.RegisterKnowledgeServiceServer(registrar, s.knowledge)
}

// Run works on jobs, and follows what leaves the directory, until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { s.jobs.Run(ctx) })
	background.Go(func() {
		beat.Every(ctx, sweepEvery, s.log, "the knowledge of deleted projects was not deleted", s.knowledge.Sweep)
	})
	background.Go(func() {
		beat.Every(ctx, reviewEvery, s.log, "cannot look for approvers who have left", s.approvals.Sweep)
	})
	beat.Every(ctx, sweepEvery, s.log, "what deleted projects left was not deleted", func(ctx context.Context) error {
		return errors.Join(s.server.Sweep(ctx), s.items.Sweep(ctx))
	})
	return nil
}

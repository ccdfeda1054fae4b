// Package directory is the service that knows who is who: organisations, their
// members, roles and API keys, how they sign in, and the vault that keeps their credentials.
package directory

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/pauses"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/oidc"
	"github.com/ffai/ffai/services/directory/internal/pausing"
	"github.com/ffai/ffai/services/directory/internal/roster"
	"github.com/ffai/ffai/services/directory/internal/scim"
	"github.com/ffai/ffai/services/directory/internal/signon"
	"github.com/ffai/ffai/services/directory/internal/tenants"
	"github.com/ffai/ffai/services/directory/internal/vault"
)

const purgeEvery = 10 * time.Minute

//go:embed migrations/*.sql
var files embed.FS

// Schema holds the directory's tables.
var Schema = store.Schema{Name: "directory", Files: files}

// Config is what the directory depends on.
type Config struct {
	DB *store.DB
	// MasterKey signs tokens, hashes API keys and wraps the vault's keys. A server passes its RootKey.
	MasterKey string
	// PublicURL is where browsers reach the installation.
	PublicURL string
	Pauses    *pauses.Board
	Log       *slog.Logger
}

// Service serves the directory's contracts.
type Service struct {
	tenants *tenants.Server
	signOn  *signon.Server
	scim    *scim.Server
	vault   *vault.Server
	log     *slog.Logger

	assertions *tenants.Assertions
	root       RootKey
}

// New does no I/O. Call Bootstrap before serving.
func New(config Config) (*Service, error) {
	if config.MasterKey == "" {
		return nil, errors.New("the directory needs a master key")
	}
	publicURL, err := egress.ParseURL(strings.TrimRight(config.PublicURL, "/"))
	if err != nil || publicURL.Path != "" || strings.ContainsAny(config.PublicURL, "?#") {
		return nil, errors.New("the public URL (FFAI_PUBLIC_URL) must look like https://host or http://host:port")
	}
	root := RootKey(config.MasterKey)
	keys := vault.NewKeys(root.newest())
	// A hash cannot be made again under a new key, and its key lets nobody in.
	people := roster.New(config.DB, root.generations()[0], keys, publicURL.String())
	s := &Service{vault: vault.NewServer(config.DB, keys, config.Log), log: config.Log, root: root}
	guard, err := egress.NewGuard(organizations{service: s})
	if err != nil {
		return nil, err
	}
	openID := oidc.New(guard)
	s.tenants, s.signOn = tenants.NewServer(people, root.newest(), s.vault, openID), signon.NewServer(people, s.vault, openID, config.Log)
	s.tenants.Pauses = config.Pauses
	s.assertions = tenants.NewAssertions(root.newest(), publicURL.String())
	s.scim, err = scim.NewServer(people)
	return s, err
}

// organizations answers the one question that egress asks the directory.
type organizations struct {
	directoryv1.DirectoryServiceClient
	service *Service
}

func (o organizations) GetOrganization(ctx context.Context, req *directoryv1.GetOrganizationRequest, _ ...grpc.CallOption) (*directoryv1.GetOrganizationResponse, error) {
	return o.service.tenants.GetOrganization(ctx, req)
}

// Register adds the contracts to a server.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	directoryv1.RegisterDirectoryServiceServer(server, s.tenants)
	directoryv1.RegisterMemberServiceServer(server, s.tenants)
	directoryv1.RegisterChatUserServiceServer(server, tenants.ChatUsers{Tenants: s.tenants})
	directoryv1.RegisterApproverServiceServer(server, tenants.Approvers{Tenants: s.tenants})
	directoryv1.RegisterErasureServiceServer(server, tenants.Erasures{Tenants: s.tenants})
	directoryv1.RegisterKeyringServiceServer(server, keyring{root: s.root})
	directoryv1.RegisterPeopleServiceServer(server, s.tenants)
	directoryv1.RegisterProjectServiceServer(server, s.tenants)
	directoryv1.RegisterSignOnServiceServer(server, s.signOn)
	directoryv1.RegisterAssertionServiceServer(server, s.assertions)
	directoryv1.RegisterPauseServiceServer(server, &pausing.Server{Roster: s.tenants.Roster})
	directoryv1.RegisterScimServiceServer(server, s.scim)
	directoryv1.RegisterVaultServiceServer(server, s.vault)
	directoryv1.RegisterUserVaultServiceServer(server, s.vault.Users())
}

// Run deletes expired sessions and codes until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	for {
		if err := s.tenants.In("").Purge(ctx); err != nil && ctx.Err() == nil {
			s.log.WarnContext(ctx, "expired sessions and codes were not deleted", "error", err)
		}
		if beat.Sleep(ctx, purgeEvery) != nil {
			return nil
		}
	}
}

// Bootstrap makes sure that the default organisation and its operator exist,
// and that operatorKey is the operator's one key. Replicas may all call it. It
// fails if the database was made with another master key.
func (s *Service) Bootstrap(ctx context.Context, operatorKey string) error {
	return s.tenants.Bootstrap(ctx, operatorKey)
}

// NewAPIKey returns a random key, fit for Bootstrap.
func NewAPIKey() string {
	return roster.NewAPIKey()
}

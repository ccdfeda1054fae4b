// Package configure applies the orchestrator's part of a configuration file, section by section.
package configure

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/sections"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

type server struct {
	pb.UnimplementedOrchestratorServiceServer
	core *work.Core
}

// Add serves OrchestratorService.
func Add(core *work.Core) { pb.RegisterOrchestratorServiceServer(core, &server{core: core}) }

func (s *server) edit(ctx context.Context, change func(pgx.Tx) error) error {
	return s.core.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('orchestrator ' || platform.org_id(), 0))`); err != nil {
			return err
		}
		return change(tx)
	})
}

func (s *server) ApplyConfig(ctx context.Context, req *pb.ApplyConfigRequest) (*pb.ApplyConfigResponse, error) {
	apply, err := sections.Plan(ctx, s.core.Sections, req, new(fault.Violations))
	if err != nil {
		return nil, err
	}
	resp := new(pb.ApplyConfigResponse)
	return resp, sections.Failure(s.edit(ctx, func(tx pgx.Tx) (err error) {
		resp.Changes, err = apply(tx)
		return err
	}))
}

func (s *server) GetConfig(ctx context.Context, _ *pb.GetConfigRequest) (*pb.GetConfigResponse, error) {
	resp := new(pb.GetConfigResponse)
	for _, section := range s.core.Sections {
		if err := section.Show(ctx, resp); err != nil {
			return nil, err
		}
	}
	return resp, nil
}

func (s *server) DeleteConfig(ctx context.Context, req *pb.DeleteConfigRequest) (*pb.DeleteConfigResponse, error) {
	var kinds []string
	for _, section := range s.core.Sections {
		if kinds = append(kinds, section.Kind()); section.Kind() == req.GetKind() {
			return &pb.DeleteConfigResponse{}, s.edit(ctx, func(tx pgx.Tx) error { return section.Delete(ctx, tx, text.Storable(req.GetName())) })
		}
	}
	return nil, fault.Invalid("kind", "must be one of %s", strings.Join(kinds, ", "))
}

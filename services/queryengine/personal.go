package queryengine

import (
	"context"

	"github.com/ffai/ffai/libs/personal"
	"github.com/ffai/ffai/services/queryengine/internal/api"
)

// ExportPerson implements personal.Exporter.
func (s *Service) ExportPerson(ctx context.Context, files personal.Files) error {
	return api.New(s.engine).ExportPerson(ctx, files)
}

// ErasePerson implements personal.Eraser.
func (s *Service) ErasePerson(ctx context.Context) error { return api.New(s.engine).ErasePerson(ctx) }

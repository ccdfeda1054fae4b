package memory

import (
	"context"

	"github.com/ffai/ffai/libs/sections"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

// Section is another package's part of the workspace's configuration.
type Section interface {
	sections.Section[*pb.ApplyConfigRequest, *pb.GetConfigResponse]
	Delete(ctx context.Context, name string) error
}

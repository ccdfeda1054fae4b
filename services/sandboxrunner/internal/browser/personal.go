package browser

import (
	"context"
	"encoding/json"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/personal"
	pb "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
)

// DescribeProfile lists the sites in the caller's profile.
func (s *Server) DescribeProfile(ctx context.Context, _ *pb.DescribeProfileRequest) (*pb.DescribeProfileResponse, error) {
	kept, err := s.profileOf(identity.From(ctx)).read()
	return &pb.DescribeProfileResponse{Sites: kept.Sites}, err
}

// ClearProfile deletes the caller's profile. A browser on another replica sees that within watchInterval.
func (s *Server) ClearProfile(ctx context.Context, _ *pb.ClearProfileRequest) (*pb.ClearProfileResponse, error) {
	folder := s.profileOf(identity.From(ctx))
	err := folder.clear()
	if b := s.find(folder); b != nil {
		b.stop()
	}
	return &pb.ClearProfileResponse{}, err
}

// Export adds the sites in the caller's profile. With the rest, whoever holds the export could sign in as them.
func (s *Server) Export(ctx context.Context, files personal.Files) error {
	kept, err := s.profileOf(identity.From(ctx)).read()
	if err != nil || len(kept.Sites) == 0 {
		return err
	}
	file, err := files("browser-profile.json")
	if err != nil {
		return err
	}
	return json.NewEncoder(file).Encode(stored{Sites: kept.Sites})
}

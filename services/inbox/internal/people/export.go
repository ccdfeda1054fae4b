// Package people exports and erases a person's data in every service. It is the
// inbox's work because only the gateway, which has no database, is above that.
package people

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pieces"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/inbox/v1"
	personalv1 "github.com/ffai/ffai/proto/ffai/personal/v1"
)

// An export holds a database connection in each service for as long as its reader takes.
const (
	maxExports    = 2
	exportTimeout = time.Hour
)

// holder is a service that may hold personal data.
type holder struct {
	name string
	personalv1.HolderServiceClient
}

// Server implements PersonalDataService, and works on erasures.
type Server struct {
	pb.UnimplementedPersonalDataServiceServer
	db        *store.DB
	directory directoryv1.ErasureServiceClient
	// holders are in call order, so that nothing is written to one that has been erased.
	holders []holder
	log     *slog.Logger

	exports atomic.Int32
}

// New takes the holders' names in call order.
func New(db *store.DB, holders []string, services map[string]grpc.ClientConnInterface, log *slog.Logger) *Server {
	s := &Server{db: db, directory: directoryv1.NewErasureServiceClient(services["directory"]), log: log}
	for _, name := range holders {
		s.holders = append(s.holders, holder{name, personalv1.NewHolderServiceClient(services[name])})
	}
	return s
}

type heldFiles = grpc.ServerStreamingClient[personalv1.ExportHeldResponse]

// ExportPersonalData implements PersonalDataService.
func (s *Server) ExportPersonalData(req *pb.ExportPersonalDataRequest, stream grpc.ServerStreamingServer[pb.ExportPersonalDataResponse]) error {
	defer s.exports.Add(-1)
	if s.exports.Add(1) > maxExports {
		return status.Error(codes.ResourceExhausted, "other exports are being made: try again in a moment")
	}
	ctx, cancel := context.WithTimeout(stream.Context(), exportTimeout)
	defer cancel()
	granted, err := s.directory.AuthorizeExport(ctx, &directoryv1.AuthorizeExportRequest{Email: req.GetEmail(), Reason: req.GetReason()})
	if err != nil {
		return err
	}
	// All are opened now, since the token may not outlast the first.
	held := make([]heldFiles, len(s.holders))
	for i, holder := range s.holders {
		if held[i], err = holder.ExportHeld(identity.WithToken(ctx, granted.GetToken()), &personalv1.ExportHeldRequest{Holder: holder.name}); err == nil {
			_, err = held[i].Recv()
		}
		if err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(pieces.Writer(func(data []byte) error { return stream.Send(&pb.ExportPersonalDataResponse{Data: data}) }), pieces.Size)
	archive := zip.NewWriter(out)
	for i, holder := range s.holders {
		if err := addFiles(archive, holder.name, held[i]); err != nil {
			return fmt.Errorf("export from %s: %w", holder.name, err)
		}
	}
	return errors.Join(archive.Close(), out.Flush())
}

func addFiles(archive *zip.Writer, folder string, held heldFiles) error {
	for file := io.Discard; ; {
		piece, err := held.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if piece.GetFile() != "" {
			file, err = archive.CreateHeader(&zip.FileHeader{Name: folder + "/" + piece.GetFile(), Method: zip.Deflate, Modified: time.Now()})
		}
		if err == nil {
			_, err = file.Write(piece.GetData())
		}
		if err != nil {
			return err
		}
	}
}

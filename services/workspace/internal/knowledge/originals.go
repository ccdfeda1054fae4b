package knowledge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/documents"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/pieces"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

// spool keeps a slow upload out of memory and out of the transaction. The file has no name on disk.
func spool(name string, announced int64, content io.Reader) (_ *os.File, size int64, digest string, err error) {
	refuse := func(cause error) error {
		return status.Errorf(codes.InvalidArgument, "%s cannot be added: %v", name, cause)
	}
	if documents.FormatByName(name) == "" {
		return nil, 0, "", refuse(errors.New("it is not a PDF, Word (.docx), PowerPoint (.pptx), Excel (.xlsx), CSV, Markdown, HTML or text file; save it as one of those"))
	}
	checkSize := func(size int64) error {
		if err := documents.CheckSize(size); err != nil {
			return status.Errorf(codes.OutOfRange, "%s cannot be added: %v", name, err)
		}
		return nil
	}
	if err := checkSize(announced); err != nil {
		return nil, 0, "", err
	}
	file, err := os.CreateTemp("", "ffai-upload-")
	if err != nil {
		return nil, 0, "", err
	}
	hash := sha256.New()
	if err = os.Remove(file.Name()); err == nil {
		size, err = io.Copy(io.MultiWriter(file, hash), io.LimitReader(content, documents.MaxBytes+1))
	}
	switch tooLarge := checkSize(size); {
	case err != nil:
	case tooLarge != nil:
		err = tooLarge
	case size == 0:
		err = refuse(errors.New("it is empty"))
	default:
		return file, size, hex.EncodeToString(hash.Sum(nil)), nil
	}
	_ = file.Close()
	return nil, 0, "", err
}

func storeOriginal(ctx context.Context, q *db.Queries, r db.WorkspaceRevision, content io.Reader) error {
	piece := db.AddOriginalParams{OrgID: r.OrgID, CollectionID: r.CollectionID, RevisionID: r.ID}
	// The wrapper hides WriteTo, which would write the whole content at once.
	_, err := io.CopyBuffer(pieces.Writer(func(data []byte) error {
		piece.Number, piece.Data = piece.Number+1, data
		return q.AddOriginal(ctx, piece)
	}), struct{ io.Reader }{content}, make([]byte, pieces.Size))
	return err
}

func copyOriginal(ctx context.Context, q *db.Queries, r db.WorkspaceRevision, to io.Writer) (size int64, _ error) {
	for number := int32(1); ; number++ {
		piece, err := first(q.GetOriginal(ctx, db.GetOriginalParams{OrgID: r.OrgID, RevisionID: r.ID, Number: number}))
		if piece == nil {
			return size, err
		}
		if _, err := to.Write(*piece); err != nil {
			return size, err
		}
		size += int64(len(*piece))
	}
}

// GetOriginal implements KnowledgeService.
func (s *Server) GetOriginal(req *pb.GetOriginalRequest, stream grpc.ServerStreamingServer[pb.GetOriginalResponse]) error {
	ctx := stream.Context()
	all, err := s.library(ctx)
	if err != nil {
		return err
	}
	o, err := s.open(ctx, all.readable(), req.GetId())
	if err != nil {
		return err
	}
	document, revision := o.document, o.revision
	event := &auditv1.Event{Type: "document.downloaded", Subject: document.ID, Content: document.Name, Attributes: map[string]string{"collection": document.CollectionID}}
	if err := outbox.Record(ctx, s.DB.As(store.ScopeOf(ctx)), event); err != nil {
		return err
	}
	if err := stream.Send(&pb.GetOriginalResponse{Name: document.Name[strings.LastIndex(document.Name, "/")+1:], Size: revision.Size}); err != nil {
		return err
	}
	size, err := copyOriginal(ctx, s.queries(ctx), revision, pieces.Writer(func(data []byte) error { return stream.Send(&pb.GetOriginalResponse{Data: data}) }))
	if err == nil && size != revision.Size {
		return status.Error(codes.Aborted, "the document was replaced or deleted meanwhile")
	}
	return err
}

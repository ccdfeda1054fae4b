package knowledge

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/text/unicode/norm"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/documents"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/fresh"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pieces"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

// The states of a revision.
const pending, live, failed, retired = "pending", "live", "failed", "retired"

const (
	maxDocuments = 10_000
	// How many GB of files fit in a collection that admins manage, and in any other.
	maxSharedGB, maxHeldGB = 50, 2
	documentsPerPage       = 100
)

// PutDocument implements KnowledgeService.
func (s *Server) PutDocument(stream grpc.ClientStreamingServer[pb.PutDocumentRequest, pb.PutDocumentResponse]) error {
	ctx := stream.Context()
	head, content, err := pieces.Open(stream.Recv)
	if err != nil {
		return err
	}
	name := norm.NFC.String(strings.TrimSpace(head.GetName()))
	if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.Invalid("name", "must be the file's name, on one line")
	}
	c, err := s.editable(ctx, head.GetCollection())
	if err != nil {
		return err
	}
	file, size, digest, err := spool(name, head.GetSize(), content)
	if err != nil {
		return err
	}
	defer file.Close()
	model, err := s.model(ctx, store.ScopeOf(ctx))
	if err != nil {
		return err
	}
	offered, err := s.queries(ctx).HasKnowledge(ctx, c.OrgID)
	if err != nil {
		return err
	}
	resp := new(pb.PutDocumentResponse)
	err = s.edit(ctx, c, func(e *edit) error {
		document, err := e.FindUploadedDocument(ctx, db.FindUploadedDocumentParams{OrgID: c.OrgID, CollectionID: c.ID, Name: name})
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		document.Name = name
		revision, added, err := e.revise(ctx, &document, identity.From(ctx).UserID, digest, size)
		resp.Document, resp.Unchanged = describe(document, revision, revision.State == live, model), !added
		if err != nil || !added {
			return err
		}
		return storeOriginal(ctx, e.Queries, revision, io.NewSectionReader(file, 0, size))
	})
	if err != nil {
		return err
	}
	if !offered {
		// Tool dispatch offers the knowledge tools from the first document on.
		fresh.Settle(ctx)
	}
	return stream.SendAndClose(resp)
}

// revise stores a document, which is new if it has no id. Unless it has the content already, that is queued for reading.
func (e *edit) revise(ctx context.Context, d *db.WorkspaceDocument, author, digest string, size int64) (r db.WorkspaceRevision, added bool, err error) {
	kind := "document.replaced"
	if d.ID == "" {
		d.OrgID, d.CollectionID, d.ID, kind = e.collection.OrgID, e.collection.ID, newDocumentID(), "document.added"
	} else if r, err = e.GetRevision(ctx, db.GetRevisionParams{OrgID: d.OrgID, DocumentID: d.ID, Number: d.Revision}); err != nil {
		return r, false, err
	} else if r.Digest == digest && (r.State != failed || d.ItemID != "") {
		return r, false, e.PutDocument(ctx, db.PutDocumentParams(*d))
	}
	if err := e.checkRoom(ctx, d.ID, min(size, documents.MaxBytes)); err != nil {
		return r, false, err
	}
	d.Revision++
	event := e.record(kind, d.ID, d.Name)
	event.Attributes["size"] = strconv.FormatInt(size, 10)
	e.wake()
	if err := errors.Join(e.PutDocument(ctx, db.PutDocumentParams(*d)), e.retire(ctx, d.ID, pending, failed)); err != nil {
		return r, false, err
	}
	r, err = e.AddRevision(ctx, db.AddRevisionParams{
		OrgID: d.OrgID, ID: uuid.NewString(), CollectionID: d.CollectionID, DocumentID: d.ID, Number: d.Revision, AuthorID: author, Digest: digest, Size: size,
	})
	return r, true, err
}

func (e *edit) checkRoom(ctx context.Context, replaced string, size int64) error {
	used, err := e.MeasureCollection(ctx, db.MeasureCollectionParams{OrgID: e.collection.OrgID, CollectionID: e.collection.ID, DocumentID: replaced})
	gigabytes := int64(maxHeldGB)
	if shared(e.collection) {
		gigabytes = maxSharedGB
	}
	if used.Revisions >= maxDocuments || used.Bytes+size > gigabytes<<30 {
		return status.Errorf(codes.ResourceExhausted, "the collection is full: it holds up to %d documents and %d GB", maxDocuments, gigabytes)
	}
	return err
}

func (e *edit) retire(ctx context.Context, documentID string, states ...string) error {
	return e.RetireRevisions(ctx, db.RetireRevisionsParams{OrgID: e.collection.OrgID, DocumentID: documentID, States: states})
}

func (e *edit) remove(ctx context.Context, d db.WorkspaceDocument) error {
	e.record("document.deleted", d.ID, d.Name)
	e.wake()
	return errors.Join(e.DropDocument(ctx, db.DropDocumentParams{OrgID: d.OrgID, ID: d.ID}), e.retire(ctx, d.ID, pending, live, failed))
}

// DeleteDocument implements KnowledgeService.
func (s *Server) DeleteDocument(ctx context.Context, req *pb.DeleteDocumentRequest) (*pb.DeleteDocumentResponse, error) {
	all, err := s.library(ctx)
	if err != nil {
		return nil, err
	}
	document, c, err := s.document(ctx, all, req.GetId())
	if err == nil {
		err = c.checkEditable()
	}
	if err != nil {
		return nil, err
	}
	if document.ItemID != "" {
		return nil, status.Error(codes.FailedPrecondition, "it comes from the synced folder: delete or move it there")
	}
	return &pb.DeleteDocumentResponse{}, s.edit(ctx, c, func(e *edit) error { return e.remove(ctx, document) })
}

// ListDocuments implements KnowledgeService.
func (s *Server) ListDocuments(ctx context.Context, req *pb.ListDocumentsRequest) (*pb.ListDocumentsResponse, error) {
	c, err := s.visible(ctx, req.GetCollection())
	if err != nil {
		return nil, err
	}
	after, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	if err != nil {
		return nil, fault.Invalid("pageToken", "must come from the page before")
	}
	model, err := s.model(ctx, store.ScopeOf(ctx))
	if err != nil {
		return nil, err
	}
	id, name, _ := strings.Cut(text.Storable(string(after)), " ")
	rows, err := s.queries(ctx).ListDocuments(ctx, db.ListDocumentsParams{
		OrgID: c.OrgID, CollectionID: c.ID, AfterName: name, AfterID: id, Failed: req.GetFailed(), Named: text.Storable(req.GetName()), Most: documentsPerPage + 1,
	})
	resp := new(pb.ListDocumentsResponse)
	if len(rows) > documentsPerPage {
		last := rows[documentsPerPage-1].WorkspaceDocument
		rows, resp.NextPageToken = rows[:documentsPerPage], base64.RawURLEncoding.EncodeToString([]byte(last.ID+" "+last.Name))
	}
	for _, row := range rows {
		resp.Documents = append(resp.Documents, describe(row.WorkspaceDocument, row.WorkspaceRevision, row.Searchable, model))
	}
	return resp, err
}

func describe(d db.WorkspaceDocument, r db.WorkspaceRevision, searchable bool, model embeddingModel) *pb.Document {
	described := &pb.Document{
		Id: d.ID, Name: d.Name, Size: r.Size, State: "ready", Warnings: r.Omissions, Searchable: searchable, Passages: r.Passages,
		Synced: d.ItemID != "", UpdateTime: timestamppb.New(r.CreateTime), Citation: citation{document: d.ID, passage: 1}.String(),
	}
	switch {
	case r.State == failed:
		described.State, described.Error = failed, r.Error
	case r.State == pending && r.Attempts == 0 && r.Percent == 0:
		described.State = "queued"
	case r.State == pending:
		described.State, described.Percent = "reading", r.Percent
	case !model.usable():
	case r.Epoch != model.epoch:
		described.State = "embedding"
	case r.Error != "":
		described.Warnings = append(described.Warnings, "It is found by its words alone: "+r.Error)
	case r.Embedded < r.Passages:
		described.State, described.Percent = "embedding", 100*r.Embedded/r.Passages
	}
	return described
}

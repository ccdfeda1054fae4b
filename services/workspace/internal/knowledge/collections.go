package knowledge

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

// How many collections the organisation may have, and each project or user.
const maxShared, maxHeld = 1000, 20

// checkEntry returns the entry as it is stored. The path ends in a dot.
func checkEntry(violations *fault.Violations, path string, entry *pb.CollectionEntry) db.WorkspaceCollection {
	row := db.WorkspaceCollection{Name: strings.TrimSpace(entry.GetName()), Description: entry.GetDescription(), Groups: append([]string{}, entry.GetGroups()...)}
	slices.Sort(row.Groups)
	if row.Groups = slices.Compact(row.Groups); row.Name == "" || strings.ContainsFunc(row.Name, unicode.IsControl) || strings.Trim(row.Name, ".") == "" || strings.Contains(row.Name, "/") {
		violations.Add(path+"name", "must be one line of text, without /")
	}
	if strings.ContainsRune(row.Description+strings.Join(row.Groups, ""), 0) {
		violations.Add(path+"description", "and groups must not contain NUL")
	}
	if project := entry.GetProject() != ""; project && entry.GetPersonal() || len(row.Groups) > 0 && (project || entry.GetPersonal()) {
		violations.Add(path+"groups", "give at most one of groups, project and personal")
	}
	return row
}

// checkRequested is checkEntry outside a configuration file.
func checkRequested(violations *fault.Violations, entry *pb.CollectionEntry) db.WorkspaceCollection {
	if entry.GetFolder() != nil {
		violations.Add("entry.folder", "is for a configuration file; here, PUT the collection's /folder")
	}
	return checkEntry(violations, "entry.", entry)
}

func (c *collection) entry() *pb.CollectionEntry {
	return &pb.CollectionEntry{Name: c.Name, Description: c.Description, Groups: c.Groups, Project: c.project, Personal: c.UserID != nil}
}

// recordCollection says who can read it.
func (e *edit) recordCollection(kind string) {
	c := e.collection
	attributes := e.record(kind, c.ID, c.Name).Attributes
	switch {
	case c.UserID != nil:
		attributes["readers"] = "user"
	case c.ProjectID != nil:
		attributes["readers"], attributes["project"] = "project", *c.ProjectID
	case len(c.Groups) > 0:
		attributes["readers"], attributes["name"], attributes["groups"] = "groups", c.Name, strings.Join(c.Groups, ",")
	default:
		attributes["readers"], attributes["name"] = "organization", c.Name
	}
}

func orTaken(err error) error {
	if store.Duplicate(err) {
		return status.Error(codes.AlreadyExists, "another collection has that name")
	}
	return err
}

// CreateCollection implements KnowledgeService.
func (s *Server) CreateCollection(ctx context.Context, req *pb.CreateCollectionRequest) (*pb.CreateCollectionResponse, error) {
	var violations fault.Violations
	user, row := identity.From(ctx), checkRequested(&violations, req.GetEntry())
	if err := violations.Err(); err != nil {
		return nil, err
	}
	var project *directoryv1.Project
	if name := req.GetEntry().GetProject(); name != "" {
		found, err := s.Directory.GetProject(ctx, &directoryv1.GetProjectRequest{Name: name})
		if err != nil {
			return nil, err
		}
		project, row.ProjectID = found.GetProject(), new(found.GetId())
	} else if req.GetEntry().GetPersonal() {
		row.UserID = &user.UserID
	}
	c := rightsTo(row, user, project)
	if err := c.checkEditable(); err != nil {
		return nil, err
	}
	err := s.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error { return s.create(ctx, tx, &c.WorkspaceCollection) })
	return &pb.CreateCollectionResponse{Collection: &pb.Collection{Id: c.ID, Entry: c.entry(), Readable: c.readable, Editable: true}}, err
}

func (s *Server) create(ctx context.Context, tx pgx.Tx, row *db.WorkspaceCollection) error {
	row.OrgID, row.ID = identity.From(ctx).OrgID, uuid.NewString()
	others, err := db.New(tx).ListCollections(ctx, row.OrgID)
	if err != nil {
		return err
	}
	most := maxHeld
	if shared(*row) {
		most = maxShared
	}
	if len(slices.DeleteFunc(others, func(other db.WorkspaceCollection) bool { return holder(other) != holder(*row) })) >= most {
		return status.Errorf(codes.ResourceExhausted, "there are already %d such collections; delete one first", most)
	}
	if err := db.New(tx).PutCollection(ctx, db.PutCollectionParams(*row)); err != nil {
		return orTaken(err)
	}
	return s.editIn(ctx, tx, row.OrgID, row.ID, func(e *edit) error {
		e.recordCollection("collection.created")
		return nil
	})
}

func holder(row db.WorkspaceCollection) string { return orEmpty(row.ProjectID) + orEmpty(row.UserID) }

// shared is true of the collections that admins manage.
func shared(row db.WorkspaceCollection) bool { return holder(row) == "" }

// UpdateCollection implements KnowledgeService.
func (s *Server) UpdateCollection(ctx context.Context, req *pb.UpdateCollectionRequest) (*pb.UpdateCollectionResponse, error) {
	c, err := s.editable(ctx, req.GetCollection())
	if err != nil {
		return nil, err
	}
	var violations fault.Violations
	wanted := checkRequested(&violations, req.GetEntry())
	if req.GetEntry().GetProject() != c.project || req.GetEntry().GetPersonal() != (c.UserID != nil) {
		violations.Add("entry.project", "and personal cannot change; make another collection")
	}
	if err := violations.Err(); err != nil {
		return nil, err
	}
	return &pb.UpdateCollectionResponse{}, orTaken(s.edit(ctx, c, func(e *edit) error {
		e.update(wanted)
		return nil
	}))
}

func (e *edit) update(wanted db.WorkspaceCollection) (changed bool) {
	c := &e.collection
	if changed = c.Name != wanted.Name || c.Description != wanted.Description || !slices.Equal(c.Groups, wanted.Groups); changed {
		c.Name, c.Description, c.Groups = wanted.Name, wanted.Description, wanted.Groups
		e.recordCollection("collection.updated")
	}
	return changed
}

// DeleteCollection implements KnowledgeService.
func (s *Server) DeleteCollection(ctx context.Context, req *pb.DeleteCollectionRequest) (*pb.DeleteCollectionResponse, error) {
	return &pb.DeleteCollectionResponse{}, s.change(ctx, req.GetCollection(), func(e *edit) error { return e.delete(ctx) })
}

// delete hides the collection at once, and leaves its passages to the job.
func (e *edit) delete(ctx context.Context) error {
	e.collection.Deleted = true
	e.recordCollection("collection.deleted")
	e.wake()
	key := db.DropSourceParams{OrgID: e.collection.OrgID, CollectionID: e.collection.ID}
	_, err := e.DropSource(ctx, key)
	return errors.Join(err, e.DropDocuments(ctx, db.DropDocumentsParams(key)), e.RetireCollection(ctx, db.RetireCollectionParams(key)))
}

// RefreshCollection implements KnowledgeService.
func (s *Server) RefreshCollection(ctx context.Context, req *pb.RefreshCollectionRequest) (*pb.RefreshCollectionResponse, error) {
	return &pb.RefreshCollectionResponse{}, s.change(ctx, req.GetCollection(), func(e *edit) error {
		c := &e.collection
		e.resume()
		e.record("collection.refreshed", c.ID, c.Name)
		e.wake()
		source, err := sourceOf(ctx, e.Queries, c.OrgID, c.ID)
		if source != nil {
			source.DueTime = time.Now()
			err = e.PutSource(ctx, db.PutSourceParams(*source))
		}
		if err != nil {
			return err
		}
		return e.RetryRevisions(ctx, db.RetryRevisionsParams{OrgID: c.OrgID, CollectionID: c.ID, AuthorID: identity.From(ctx).UserID})
	})
}

// ListCollections implements KnowledgeService.
func (s *Server) ListCollections(ctx context.Context, _ *pb.ListCollectionsRequest) (*pb.ListCollectionsResponse, error) {
	all, err := s.library(ctx)
	if err != nil {
		return nil, err
	}
	q, orgID := s.queries(ctx), identity.From(ctx).OrgID
	model, err := s.model(ctx, store.ScopeOf(ctx))
	if err != nil {
		return nil, err
	}
	resp, listed := &pb.ListCollectionsResponse{EmbeddingModel: model.name, Pgvector: model.pgvector}, map[string]*pb.Collection{}
	for _, c := range all {
		listed[c.ID] = &pb.Collection{Id: c.ID, Entry: c.entry(), Readable: c.readable, Editable: c.editable, Stall: c.Stall}
		resp.Collections = append(resp.Collections, listed[c.ID])
	}
	tallies, err := q.TallyCollections(ctx, db.TallyCollectionsParams{OrgID: orgID, Ids: all.ids(), Epoch: model.epoch})
	if err != nil {
		return nil, err
	}
	for _, t := range tallies {
		c := listed[t.CollectionID]
		c.Documents, c.Pending, c.Failed, c.Passages, c.Embedded, c.Refused = t.Documents, t.Pending, t.Failed, t.Passages, t.Embedded, t.Refused
	}
	sources, err := q.ListSources(ctx, db.ListSourcesParams{OrgID: orgID, Ids: all.ids()})
	for _, source := range sources {
		c := listed[source.CollectionID]
		c.Folder = &pb.CollectionFolder{Path: source.Path, Reader: source.ReaderEmail, Error: source.Error, Syncing: !source.DueTime.After(time.Now())}
		// A sharing link may give more rights than the collection does.
		if source.ReaderID == identity.From(ctx).UserID {
			c.Folder.Url = source.Url
		}
		if source.SyncTime != nil {
			c.Folder.SyncTime = timestamppb.New(*source.SyncTime)
		}
	}
	return resp, err
}

// HasKnowledge implements KnowledgeService.
func (s *Server) HasKnowledge(ctx context.Context, req *pb.HasKnowledgeRequest) (*pb.HasKnowledgeResponse, error) {
	has, err := s.queries(ctx).HasKnowledge(ctx, req.GetOrgId())
	return &pb.HasKnowledgeResponse{Any: has}, err
}

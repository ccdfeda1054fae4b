package memory

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/text"
	"github.com/ffai/ffai/libs/words"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

const (
	defaultPageSize = 100
	maxRecalled     = 5
)

func (all shelves) describe(row db.WorkspaceMemory) *pb.Memory {
	s, _ := all.byKey(row.Shelf)
	return &pb.Memory{
		Id: row.ID, Version: row.Version, Author: row.Author, UpdateTime: timestamppb.New(row.UpdateTime), Editable: s.editable,
		Entry: &pb.MemoryEntry{Name: row.Name, Scope: s.scope, Target: cmp.Or(row.Session, s.target), Category: row.Category, Description: row.Description, Body: row.Body},
	}
}

func (all shelves) get(ctx context.Context, q *db.Queries, id string) (db.WorkspaceMemory, place, error) {
	row, err := q.GetMemory(ctx, db.GetMemoryParams{OrgID: identity.From(ctx).OrgID, ID: id})
	s, readable := all.byKey(row.Shelf)
	if err == nil && !readable {
		err = missing("memory")
	}
	return row, place{s, row.Session}, orMissing(err, "memory")
}

// filter picks memories. An empty field leaves none out.
type filter struct {
	session, name, query, beforeID string
	most                           int32
}

func (s *Server) list(ctx context.Context, from shelves, f filter) (found []*pb.Memory, err error) {
	var rows []db.WorkspaceMemory
	if orgID, name := identity.From(ctx).OrgID, text.Storable(f.name); f.query == "" {
		rows, err = s.queries(ctx).ListMemories(ctx, db.ListMemoriesParams{
			OrgID: orgID, Shelves: from.keys(), Session: f.session, Name: name, BeforeID: cmp.Or(f.beforeID, uuid.Max.String()), Most: f.most,
		})
	} else {
		rows, err = s.queries(ctx).SearchMemories(ctx, db.SearchMemoriesParams{
			OrgID: orgID, Shelves: from.keys(), Session: f.session, Name: name, Terms: slices.Collect(maps.Keys(words.Terms(f.query))), Most: f.most,
		})
	}
	for _, row := range rows {
		found = append(found, from.describe(row))
	}
	return found, err
}

// ListMemories implements MemoryService.
func (s *Server) ListMemories(ctx context.Context, req *pb.ListMemoriesRequest) (*pb.ListMemoriesResponse, error) {
	from, err := s.readable(ctx)
	if err != nil {
		return nil, err
	}
	var violations fault.Violations
	size := cmp.Or(req.GetPageSize(), defaultPageSize)
	f := filter{name: req.GetName(), query: strings.TrimSpace(req.GetQuery()), beforeID: req.GetPageToken(), most: size + 1}
	if scope := req.GetScope(); req.GetTarget() != "" || scope != "" && !slices.Contains(scopes, scope) {
		at := from.locate(&violations, "", scope, req.GetTarget())
		from, f.session = shelves{at.shelf}, at.session
	} else if scope != "" {
		from = from.where(func(s shelf) bool { return s.scope == scope })
	}
	if err := violations.Err(); err != nil {
		return nil, err
	}
	found, err := s.list(ctx, from, f)
	resp := &pb.ListMemoriesResponse{Memories: found[:min(len(found), int(size))]}
	if len(found) > int(size) && f.query == "" {
		resp.NextPageToken = found[size-1].GetId()
	}
	return resp, err
}

// GetMemory implements MemoryService.
func (s *Server) GetMemory(ctx context.Context, req *pb.GetMemoryRequest) (*pb.GetMemoryResponse, error) {
	all, err := s.readable(ctx)
	if err != nil {
		return nil, err
	}
	row, _, err := all.get(ctx, s.queries(ctx), req.GetId())
	if err != nil {
		return nil, err
	}
	versions, err := s.queries(ctx).ListVersions(ctx, db.ListVersionsParams{OrgID: row.OrgID, MemoryID: row.ID})
	resp := &pb.GetMemoryResponse{Memory: all.describe(row)}
	for _, v := range versions {
		resp.Versions = append(resp.Versions, &pb.MemoryVersion{
			Version: v.Version, Category: v.Category, Description: v.Description, Body: v.Body, Author: v.Author, Source: v.Source, CreateTime: timestamppb.New(v.CreateTime),
		})
	}
	return resp, err
}

// RecallMemories implements WorkspaceService.
func (s *Server) RecallMemories(ctx context.Context, req *pb.RecallMemoriesRequest) (*pb.RecallMemoriesResponse, error) {
	all, err := s.inForce(ctx, req.GetSetting())
	resp := new(pb.RecallMemoriesResponse)
	add := func(from shelves, f filter) {
		if err != nil || f.name+f.query == "" {
			return
		}
		var found []*pb.Memory
		f.session = req.GetSetting().GetSessionId()
		found, err = s.list(ctx, from, f)
		for _, memory := range found {
			if !slices.ContainsFunc(resp.Memories, func(m *pb.Memory) bool { return m.GetId() == memory.GetId() }) {
				resp.Memories = append(resp.Memories, memory)
			}
		}
	}
	addNamed := func(name string) {
		from := all
		if scope, rest, scoped := strings.Cut(name, "/"); scoped {
			from, name = all.where(func(s shelf) bool { return s.scope == scope }), rest
		}
		add(from, filter{name: name, most: int32(len(scopes))})
	}
	for _, name := range req.GetNames() {
		addNamed(name)
	}
	add(all, filter{query: req.GetQuery(), most: maxRecalled})
	for _, name := range linked(resp.Memories) {
		addNamed(name)
	}
	return resp, err
}

var link = regexp.MustCompile(`\[\[([\p{L}\p{M}\p{N}/-]{1,80})\]\]`)

// linked has the first few names that memories give as [[name]].
func linked(memories []*pb.Memory) (names []string) {
	for _, memory := range memories {
		for _, found := range link.FindAllStringSubmatch(memory.GetEntry().GetDescription()+"\n"+memory.GetEntry().GetBody(), -1) {
			if len(names) < maxRecalled && !slices.Contains(names, found[1]) {
				names = append(names, found[1])
			}
		}
	}
	return names
}

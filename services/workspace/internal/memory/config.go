package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/sections"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

// configured is a checked entry of a configuration file.
type configured struct {
	at   place
	name string
	content
}

// label is how a file's memory is reported and deleted.
func (c configured) label() string {
	if c.at.scope == organizationScope {
		return c.name
	}
	return c.at.key + ":" + c.name
}

func locateCommon(ctx context.Context, violations *fault.Violations, path, scope, target string) place {
	if personal(scope) || scope == projectScope {
		violations.Add(path+"scope", "must be organization, agent or channel; use `ffai memory` for the others")
		return place{}
	}
	return commonShelves(identity.From(ctx)).locate(violations, path, cmp.Or(scope, organizationScope), target)
}

func checkMemories(ctx context.Context, violations *fault.Violations, entries []*pb.MemoryEntry) (checked []configured) {
	seen := map[string]bool{}
	for i, entry := range entries {
		path := fmt.Sprintf("memories[%d].", i)
		c := configured{locateCommon(ctx, violations, path, entry.GetScope(), entry.GetTarget()), entry.GetName(), checkEntry(violations, path, entry)}
		if seen[c.label()] {
			violations.Add(path+"name", "is given twice")
		}
		seen[c.label()], checked = true, append(checked, c)
	}
	return checked
}

// ApplyConfig implements WorkspaceService.
func (s *Server) ApplyConfig(ctx context.Context, req *pb.ApplyConfigRequest) (*pb.ApplyConfigResponse, error) {
	var violations fault.Violations
	profile, memories := req.GetOrganizationProfile(), checkMemories(ctx, &violations, req.GetMemories())
	about, instructions := checkText(&violations, "organizationProfile.about", profile.GetAbout()), checkText(&violations, "organizationProfile.instructions", profile.GetInstructions())
	language := checkLanguage(&violations, "organizationProfile.language", profile.GetLanguage())
	applyOthers, err := sections.Plan(ctx, s.Sections, req, &violations)
	if err != nil {
		return nil, err
	}
	resp := new(pb.ApplyConfigResponse)
	err = s.editAsCaller(ctx, func(e *edit) error {
		if before := e.org; profile != nil {
			e.org.About, e.org.Instructions, e.org.Language = about, instructions, language
			resp.Changes = append(resp.Changes, e.reportSetting(ctx, before, "organizationProfile", &auditv1.Event{
				Type: "organization_profile.updated", Attributes: map[string]string{"language": language}, Content: about + "\n\n" + instructions,
			}))
		}
		if before := e.org; req.GetMemorySettings() != nil {
			e.org.AcceptConversations = req.GetMemorySettings().GetAcceptConversationProposals()
			resp.Changes = append(resp.Changes, e.reportSetting(ctx, before, "memorySettings", &auditv1.Event{
				Type: "memory_settings.updated", Attributes: map[string]string{"accept_conversation_proposals": strconv.FormatBool(e.org.AcceptConversations)},
			}))
		}
		for _, c := range memories {
			change, err := e.applyMemory(ctx, c)
			if resp.Changes = append(resp.Changes, change); err != nil {
				return err
			}
		}
		changes, err := applyOthers(e.tx)
		resp.Changes = append(resp.Changes, changes...)
		return err
	})
	return resp, sections.Failure(err)
}

func (e *edit) reportSetting(ctx context.Context, before db.WorkspaceOrganization, kind string, event *auditv1.Event) *configv1.Change {
	change := &configv1.Change{Kind: kind, Name: identity.From(ctx).OrgName, Action: "unchanged"}
	if e.org != before {
		change.Action, event.Subject = "update", change.GetName()
		e.changed(event)
	}
	return change
}

func (e *edit) applyMemory(ctx context.Context, c configured) (*configv1.Change, error) {
	recorded := len(e.events)
	row, err := e.put(ctx, c.at, c.name, c.content, "config")
	change := &configv1.Change{Kind: "memories", Name: c.label(), Action: "update"}
	if len(e.events) == recorded {
		change.Action = "unchanged"
	} else if row.Version == 1 {
		change.Action = "create"
	}
	return change, err
}

func (s *Server) organization(ctx context.Context) (db.WorkspaceOrganization, error) {
	org, err := optional(s.queries(ctx).GetOrganization(ctx, identity.From(ctx).OrgID))
	return *cmp.Or(org, &db.WorkspaceOrganization{}), err
}

// GetConfig implements WorkspaceService.
func (s *Server) GetConfig(ctx context.Context, _ *pb.GetConfigRequest) (*pb.GetConfigResponse, error) {
	org, err := s.organization(ctx)
	if err != nil {
		return nil, err
	}
	resp := new(pb.GetConfigResponse)
	if org.About+org.Instructions+org.Language != "" {
		resp.OrganizationProfile = &pb.OrganizationProfile{About: org.About, Instructions: org.Instructions, Language: org.Language}
	}
	if org.AcceptConversations {
		resp.MemorySettings = &pb.MemorySettings{AcceptConversationProposals: true}
	}
	for _, section := range s.Sections {
		if err := section.Show(ctx, resp); err != nil {
			return nil, err
		}
	}
	common, err := s.withEmployees(ctx, commonShelves(identity.From(ctx)))
	if err != nil {
		return nil, err
	}
	found, err := s.list(ctx, common, filter{most: int32(len(common) * maxOnShelf)})
	for _, memory := range slices.Backward(found) {
		resp.Memories = append(resp.Memories, memory.GetEntry())
	}
	return resp, err
}

// DeleteConfig implements WorkspaceService.
func (s *Server) DeleteConfig(ctx context.Context, req *pb.DeleteConfigRequest) (*pb.DeleteConfigResponse, error) {
	var violations fault.Violations
	kinds := []string{"memories"}
	for _, section := range s.Sections {
		if kinds = append(kinds, section.Kind()); req.GetKind() == section.Kind() {
			return &pb.DeleteConfigResponse{}, section.Delete(ctx, req.GetName())
		}
	}
	if req.GetKind() != "memories" {
		return nil, fault.Invalid("kind", "must be %s; to clear the profile or the settings, apply them as {}", strings.Join(kinds, " or "))
	}
	var scope, target string
	name := req.GetName()
	if parts := strings.Split(name, ":"); len(parts) == 3 {
		scope, target, name = parts[0], parts[1], parts[2]
	}
	at := locateCommon(ctx, &violations, "", scope, target)
	if checkName(&violations, "", name); violations.Err() != nil {
		return nil, violations.Err()
	}
	return &pb.DeleteConfigResponse{}, s.editAsCaller(ctx, func(e *edit) error {
		row, err := find(ctx, e.Queries, at, name)
		if err != nil || row == nil {
			return cmp.Or(err, missing("memory"))
		}
		return e.forget(ctx, at, *row)
	})
}

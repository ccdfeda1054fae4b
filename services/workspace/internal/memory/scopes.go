package memory

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/surfaces"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

const (
	userScope         = "user"
	conversationScope = "conversation"
	projectScope      = "project"
	organizationScope = "organization"
	agentScope        = "agent"
	channelScope      = "channel"

	// assistant is the agent that conversations are held with. Any other is a digital employee.
	assistant = "assistant"
)

// employeeName is all that can be checked here, since employees are the orchestrator's.
var employeeName = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{N}._-]*$`)

const maxEmployeeName = 64

var scopes = []string{userScope, conversationScope, projectScope, organizationScope, agentScope, channelScope}

// shelf holds the memories of one scope and target. All of a user's conversations share one.
type shelf struct {
	// key is how rows name it, and target how users do.
	key, scope, target string
	editable           bool
}

func keyOf(scope, holder string) string { return scope + ":" + holder }

func scopeOf(key string) string {
	scope, _, _ := strings.Cut(key, ":")
	return scope
}

func personal(scope string) bool { return scope == userScope || scope == conversationScope }

// shelves are those that a user may read. Every check of rights is a look-up in them.
type shelves []shelf

func (all shelves) where(keep func(shelf) bool) shelves {
	return slices.DeleteFunc(slices.Clone(all), func(s shelf) bool { return !keep(s) })
}

func (all shelves) keys() (keys []string) {
	for _, s := range all {
		keys = append(keys, s.key)
	}
	return keys
}

func (all shelves) byKey(key string) (shelf, bool) {
	if i := slices.IndexFunc(all, func(s shelf) bool { return s.key == key }); i >= 0 {
		return all[i], true
	}
	return shelf{scope: scopeOf(key)}, false
}

// commonShelves are read by the whole organisation, and changed by its admins.
func commonShelves(user *identity.Principal) shelves {
	admin := user.Can(identity.ConfigManage)
	all := shelves{{keyOf(organizationScope, ""), organizationScope, "", admin}, {keyOf(agentScope, assistant), agentScope, assistant, admin}}
	for _, channel := range surfaces.All {
		all = append(all, shelf{keyOf(channelScope, channel), channelScope, channel, admin})
	}
	return all
}

func conversationShelf(userID string) shelf {
	return shelf{keyOf(conversationScope, userID), conversationScope, "", true}
}

func ownShelves(userID string) shelves {
	return shelves{{keyOf(userScope, userID), userScope, "", true}, conversationShelf(userID)}
}

// shelvesOf are the user's own, which a group chat has no sight of.
func shelvesOf(user *identity.Principal) shelves {
	if user.Can(identity.Overheard) {
		return nil
	}
	return ownShelves(user.UserID)
}

// withEmployees adds the shelves of the digital employees that have any memory.
func (s *Server) withEmployees(ctx context.Context, all shelves) (shelves, error) {
	user := identity.From(ctx)
	keys, err := s.queries(ctx).AgentShelves(ctx, user.OrgID)
	for _, key := range keys {
		if name := strings.TrimPrefix(key, keyOf(agentScope, "")); name != assistant {
			all = append(all, shelf{key, agentScope, name, user.Can(identity.ConfigManage)})
		}
	}
	return all, err
}

// readable asks the directory, so it is never called in a transaction.
func (s *Server) readable(ctx context.Context) (shelves, error) {
	all, err := s.withProjects(ctx)
	if err != nil {
		return nil, err
	}
	return s.withEmployees(ctx, all)
}

func (s *Server) withProjects(ctx context.Context) (shelves, error) {
	user := identity.From(ctx)
	usable, err := s.Projects.ListProjects(ctx, &directoryv1.ListProjectsRequest{})
	all := shelvesOf(user)
	for _, project := range usable.GetProjects() {
		// An open project is as wide as the organisation, so not everyone may write for it.
		editable := !project.GetOpen() || project.GetOwner() == user.Email || user.Can(identity.ConfigManage)
		all = append(all, shelf{keyOf(projectScope, usable.GetIds()[project.GetName()]), projectScope, project.GetName(), editable})
	}
	return append(all, commonShelves(user)...), err
}

// inForce are the shelves of a turn: at most one of each scope.
func (s *Server) inForce(ctx context.Context, setting *pb.Setting) (all shelves, err error) {
	if user := identity.From(ctx); setting.GetProjectId() == "" {
		all = append(shelvesOf(user), commonShelves(user)...)
	} else if all, err = s.withProjects(ctx); err != nil {
		return nil, err
	}
	return all.where(func(s shelf) bool {
		switch s.scope {
		case conversationScope:
			return setting.GetSessionId() != ""
		case projectScope:
			return s.key == keyOf(projectScope, setting.GetProjectId())
		case channelScope:
			return s.target == cmp.Or(setting.GetChannel(), surfaces.API)
		}
		return true
	}), nil
}

// place is a shelf and, on that of conversations, one of them.
type place struct {
	shelf
	session string
}

// locate finds a scope and target, or adds to violations. The path ends in a dot, or is empty.
func (all shelves) locate(violations *fault.Violations, path, scope, target string) place {
	if scope == agentScope {
		target = cmp.Or(target, assistant)
	}
	ofScope := all.where(func(s shelf) bool { return s.scope == scope })
	i := slices.IndexFunc(ofScope, func(s shelf) bool { return s.target == target })
	switch {
	case scope == conversationScope && len(ofScope) > 0:
		id, err := uuid.Parse(target)
		if err != nil {
			violations.Add(path+"target", "must be a conversation's id")
		}
		return place{ofScope[0], id.String()}
	case i >= 0:
		return place{shelf: ofScope[i]}
	case !slices.Contains(scopes, scope):
		violations.Add(path+"scope", "must be one of %s", strings.Join(scopes, ", "))
	case scope == projectScope:
		violations.Add(path+"target", "must name a project that you are a member of")
	case scope == channelScope:
		violations.Add(path+"target", "must be one of the channels %s", strings.Join(surfaces.All, ", "))
	case scope == agentScope && len(ofScope) > 0 && employeeName.MatchString(target) && utf8.RuneCountInString(target) <= maxEmployeeName:
		return place{shelf: shelf{keyOf(agentScope, target), agentScope, target, ofScope[0].editable}}
	case scope == agentScope:
		violations.Add(path+"target", "must be %s, or a digital employee's name", assistant)
	default:
		violations.Add(path+"target", "must be empty in the scope %s", scope)
	}
	return place{}
}

func (s shelf) checkEditable() error {
	switch {
	case s.editable:
		return nil
	case s.scope == projectScope:
		return status.Error(codes.PermissionDenied, "only its owner or an admin may change an open project's memory")
	}
	return status.Errorf(codes.PermissionDenied, "only an admin may change the %s's memory", s.scope)
}

// ListMemoryScopes implements MemoryService.
func (s *Server) ListMemoryScopes(ctx context.Context, _ *pb.ListMemoryScopesRequest) (*pb.ListMemoryScopesResponse, error) {
	all, err := s.readable(ctx)
	resp := new(pb.ListMemoryScopesResponse)
	for _, s := range all.where(func(s shelf) bool { return s.scope != conversationScope }) {
		resp.Scopes = append(resp.Scopes, &pb.MemoryScope{Scope: s.scope, Target: s.target, Editable: s.editable})
	}
	return resp, err
}

package roster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
)

const maxGroupNameRunes = 256

// Group is a named set of members. One with no id is not stored yet.
type Group = db.DirectoryGroup

// CheckGroupName allows "/", which identity providers' names may hold.
func CheckGroupName(name string) error {
	if length := len([]rune(name)); length == 0 || length > maxGroupNameRunes {
		return errors.New("must have 1 to 256 characters")
	}
	return entry.CheckText(name)
}

// SaveGroup stores a group with exactly these listed members, and returns its id.
func (e *Edit) SaveGroup(ctx context.Context, old, next Group, userIDs []string) (id string, action entry.Action, err error) {
	next.OrgID, next.ID, action = e.Org.OrgID, old.ID, entry.Update
	if old.ID == "" {
		next.ID, action = uuid.NewString(), entry.Create
	}
	if next.FormerNames = old.FormerNames; old.ID != "" && old.Name != next.Name && !slices.Contains(strings.Split(old.FormerNames, "\n"), old.Name) {
		next.FormerNames = strings.TrimPrefix(old.FormerNames+"\n"+old.Name, "\n")
	}
	if err := e.PutGroup(ctx, db.PutGroupParams(next)); err != nil {
		return "", action, err
	}
	rows, err := e.SetGroupMembers(ctx, db.SetGroupMembersParams{OrgID: next.OrgID, GroupID: next.ID, UserIds: userIDs})
	if err != nil || (old == next && len(rows) == 0) {
		return next.ID, entry.Unchanged, err
	}
	attributes := Moves(rows)
	if action == entry.Update && old.Name != next.Name {
		attributes["previous_name"] = old.Name
	}
	e.Record(entry.Event("group", action, next.Name, attributes))
	return next.ID, action, nil
}

// RemoveGroup deletes a group, and leaves its members.
func (e *Edit) RemoveGroup(ctx context.Context, group Group) error {
	e.Record(entry.Event("group", entry.Delete, group.Name, nil))
	return e.DeleteGroup(ctx, db.DeleteGroupParams{OrgID: group.OrgID, ID: group.ID})
}

type move = struct {
	Email  string
	Joined bool
}

// Moves names, for the audit trail, who joined and who left a group or a project.
func Moves[T ~move](rows []T) map[string]string {
	emails := map[bool][]string{}
	for _, row := range rows {
		emails[move(row).Joined] = append(emails[move(row).Joined], move(row).Email)
	}
	attributes := map[string]string{}
	for joined, name := range map[bool]string{true: "added", false: "removed"} {
		if slices.Sort(emails[joined]); len(emails[joined]) > 0 {
			attributes[name] = strings.Join(emails[joined], ", ")
		}
	}
	return attributes
}

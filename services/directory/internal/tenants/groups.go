package tenants

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"

	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

func (a *applier) groups(ctx context.Context, e *roster.Edit, groups []*directoryv1.Group) error {
	for i, group := range groups {
		path := fmt.Sprintf("groups[%d]", i)
		admitted := a.admit("groups", group.GetName(), path+".name", roster.CheckGroupName)
		if !a.check(path+".externalId", entry.CheckText(group.GetExternalId())) || !admitted {
			continue
		}
		old, err := e.FindGroup(ctx, db.FindGroupParams{OrgID: e.Org.OrgID, Name: group.GetName()})
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		userIDs, err := a.userIDs(ctx, e, group.GetMembers(), path+".members")
		if err != nil {
			return err
		}
		_, action, err := e.SaveGroup(ctx, old, roster.Group{Name: group.GetName(), ExternalID: group.GetExternalId()}, userIDs)
		if err != nil {
			return err
		}
		a.report("groups", group.GetName(), action)
	}
	return nil
}

func listGroups(ctx context.Context, e *roster.Edit, withMembers bool) (groups []*directoryv1.Group, err error) {
	members := map[string][]string{}
	if withMembers {
		lists, err := e.ListAllGroupMembers(ctx, e.Org.OrgID)
		if err != nil {
			return nil, err
		}
		for _, list := range lists {
			members[list.GroupID] = list.Emails
		}
	}
	rows, err := e.ListGroups(ctx, e.Org.OrgID)
	for _, row := range rows {
		groups = append(groups, &directoryv1.Group{Name: row.Name, ExternalId: row.ExternalID, Members: members[row.ID]})
	}
	return groups, err
}

func removeGroup(ctx context.Context, e *roster.Edit, name string) error {
	group, err := e.FindGroup(ctx, db.FindGroupParams{OrgID: e.Org.OrgID, Name: name})
	if err != nil {
		return roster.OrMissing(err, codes.NotFound, "there is no group named %q", name)
	}
	return e.RemoveGroup(ctx, group)
}

package tenants

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/ffai/ffai/libs/tags"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

func (a *applier) projects(ctx context.Context, e *roster.Edit, projects []*directoryv1.Project) error {
	for i, given := range projects {
		path := fmt.Sprintf("projects[%d].", i)
		admitted := a.admit("projects", given.GetName(), path+"name", entry.CheckName)
		if checkProject(&a.violations, path, project{Title: given.GetTitle(), Description: given.GetDescription(), Instructions: given.GetInstructions()}) && admitted {
			action, kept, err := a.project(ctx, e, given, path)
			if err != nil {
				return err
			}
			a.report("projects", given.GetName(), action, keptWarning(kept)...)
			a.instructs = a.instructs || action == entry.Create && given.GetInstructions() != ""
		}
	}
	return nil
}

// keptWarning tells an admin who has the project though the file does not list them.
func keptWarning(emails []string) []string {
	const named = 10
	if len(emails) == 0 {
		return nil
	} else if len(emails) > named {
		emails = append(emails[:named:named], fmt.Sprintf("and %d more", len(emails)-named))
	}
	return []string{"it keeps the members whom its owner added: " + strings.Join(emails, ", ")}
}

// project also returns the members who stay because an owner added them.
func (a *applier) project(ctx context.Context, e *roster.Edit, given *directoryv1.Project, path string) (_ entry.Action, kept []string, _ error) {
	old, err := e.GetProject(ctx, db.GetProjectParams{OrgID: e.Org.OrgID, Name: given.GetName()})
	if errors.Is(err, pgx.ErrNoRows) {
		old = project{OrgID: e.Org.OrgID, ID: uuid.NewString(), Tags: []string{}}
	} else if err != nil {
		return entry.Unchanged, nil, err
	}
	next := old
	next.Name, next.Description, next.Open = given.GetName(), given.GetDescription(), given.GetOpen()
	next = revised(next, given.Title, given.Instructions, given.Archived)
	if len(given.GetTags()) > 0 {
		next.Tags = tags.Change(&a.violations, path+"tags", nil, given.GetTags(), nil)
	}
	if next.Owner, err = a.owner(ctx, e, given.GetOwner(), old.Owner, path+"owner"); err != nil {
		return entry.Unchanged, nil, err
	}
	userIDs, err := a.userIDs(ctx, e, given.GetMembers(), path+"members")
	if err != nil {
		return entry.Unchanged, nil, err
	}
	// A new project's members need its row.
	if err := e.PutProject(ctx, db.PutProjectParams(next)); err != nil {
		return entry.Unchanged, nil, err
	}
	moves, err := e.SetProjectMembers(ctx, db.SetProjectMembersParams{OrgID: next.OrgID, ProjectID: next.ID, UserIds: userIDs})
	if err != nil {
		return entry.Unchanged, nil, err
	}
	if kept, err = e.ProjectMemberEmails(ctx, db.ProjectMemberEmailsParams{OrgID: next.OrgID, ProjectID: next.ID}); err != nil {
		return entry.Unchanged, nil, err
	}
	action, err := saveProject(ctx, e, old, next, roster.Moves(moves))
	return action, kept, err
}

func listProjects(ctx context.Context, e *roster.Edit, withMembers bool) (projects []*directoryv1.Project, err error) {
	members := map[string][]string{}
	if withMembers {
		lists, err := e.ListAllProjectMembers(ctx, e.Org.OrgID)
		if err != nil {
			return nil, err
		}
		for _, list := range lists {
			members[list.ProjectID] = list.Emails
		}
	}
	rows, err := e.ListProjects(ctx, e.Org.OrgID)
	for _, row := range rows {
		listed := projectEntry(row)
		listed.Members = members[row.ID]
		projects = append(projects, listed)
	}
	return projects, err
}

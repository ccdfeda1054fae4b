package scim

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	library "github.com/elimity-com/scim"
	scimerrors "github.com/elimity-com/scim/errors"
	"github.com/elimity-com/scim/schema"
	"github.com/jackc/pgx/v5"
	parser "github.com/scim2/filter-parser/v2"

	"github.com/ffai/ffai/libs/text"
	"github.com/ffai/ffai/services/directory/internal/db"
	"github.com/ffai/ffai/services/directory/internal/entry"
	"github.com/ffai/ffai/services/directory/internal/roster"
)

const (
	maxTextBytes    = 1000
	maxProfileBytes = 16 << 10
)

type users struct{ *roster.Roster }

func userResource(member roster.Member) library.Resource {
	attributes := object{}
	if json.Unmarshal([]byte(member.Profile), &attributes) != nil {
		attributes["emails"] = []any{object{"value": member.Email, "type": "work", "primary": true}}
	}
	attributes["userName"], attributes["active"] = cmp.Or(member.UserName, member.Email), member.Active
	if member.DisplayName != "" {
		attributes["displayName"] = member.DisplayName
	}
	return resource(member.UserID, member.ExternalID, attributes)
}

func emailOf(attributes object) string {
	if name := textOf(attributes, "userName"); strings.Contains(name, "@") {
		return roster.NormalEmail(name)
	}
	emails, _ := attributes["emails"].([]any)
	if len(emails) == 0 {
		return ""
	}
	primary := slices.IndexFunc(emails, func(item any) bool { fields, _ := item.(object); return fields["primary"] == true })
	return roster.NormalEmail(valueOf(emails[max(primary, 0)]))
}

func checkTexts(attributes object, names ...string) error {
	for _, name := range names {
		if value := textOf(attributes, name); len(value) > maxTextBytes {
			return invalid(name, errors.New("is longer than 1,000 bytes"))
		} else if err := entry.CheckText(value); err != nil {
			return invalid(name, err)
		}
	}
	return nil
}

// described is a member with the attributes that a client gave.
func described(member roster.Member, attributes object) (roster.Member, error) {
	member.Email = emailOf(attributes)
	if err := roster.CheckPerson(member.Email); err != nil {
		return member, invalid("userName, or else the primary email,", err)
	}
	profile, err := json.Marshal(merged(nil, object{"name": attributes["name"], "emails": attributes["emails"]}))
	if err != nil || len(profile) > maxProfileBytes {
		return member, invalid("name and emails", errors.New("are larger than 16 KB"))
	}
	member.UserName, member.ExternalID, member.DisplayName = textOf(attributes, "userName"), textOf(attributes, "externalId"), textOf(attributes, "displayName")
	member.Profile = string(profile)
	if active, given := attributes["active"].(bool); given {
		member.Active = active
	}
	return member, checkTexts(attributes, "userName", "externalId", "displayName")
}

func findUser(r *http.Request, queries *db.Queries, id string) (roster.Member, error) {
	if !isID(id) {
		return roster.Member{}, pgx.ErrNoRows
	}
	member, err := queries.GetMember(r.Context(), db.GetMemberParams{OrgID: orgOf(r), UserID: id})
	if err == nil && roster.CheckPerson(member.Email) != nil {
		err = pgx.ErrNoRows
	}
	return member, err
}

func (u users) Create(r *http.Request, attributes library.ResourceAttributes) (created library.Resource, err error) {
	err = u.EditAsCaller(r.Context(), "", func(e *roster.Edit) error {
		old, err := e.FindOrNew(r.Context(), emailOf(attributes))
		if err != nil {
			return err
		}
		next, err := described(roster.Assigned(old, roster.RoleMember), attributes)
		if err != nil || old.Role != "" {
			return cmp.Or(err, error(scimerrors.ScimErrorUniqueness))
		}
		created = userResource(next)
		_, err = e.Save(r.Context(), old, next)
		return err
	})
	return created, explain(r, "", err)
}

func (u users) Get(r *http.Request, id string) (library.Resource, error) {
	member, err := findUser(r, u.In(orgOf(r)), id)
	return userResource(member), explain(r, id, err)
}

func (u users) GetAll(r *http.Request, params library.ListRequestParams) (library.Page, error) {
	if params.FilterValidator == nil && params.Count > 0 {
		rows, err := u.In(orgOf(r)).ListPeople(r.Context(), db.ListPeopleParams{
			OrgID: orgOf(r), Operator: roster.OperatorEmail, Skipped: int64(max(params.StartIndex-1, 0)), Most: int64(params.Count),
		})
		var found library.Page
		for _, row := range rows {
			found.TotalResults, found.Resources = int(row.Total), append(found.Resources, userResource(row.DirectoryMember))
		}
		// An empty page has no row to carry the total.
		if len(rows) > 0 || err != nil {
			return found, explain(r, "", err)
		}
	}
	members, err := u.candidates(r, params)
	var all []library.Resource
	for _, member := range members {
		if roster.CheckPerson(member.Email) == nil {
			all = append(all, userResource(member))
		}
	}
	return page(all, params.FilterValidator, params.StartIndex, params.Count), explain(r, "", err)
}

// candidates spares reading everyone for the lookup that comes before each user's creation.
func (u users) candidates(r *http.Request, params library.ListRequestParams) ([]roster.Member, error) {
	if params.FilterValidator != nil {
		if equals, simple := params.FilterValidator.GetFilter().(*parser.AttributeExpression); simple && equals.Operator == parser.EQ {
			name, isText := equals.CompareValue.(string)
			if attribute := strings.ToLower(equals.AttributePath.AttributeName); isText && (attribute == "username" || attribute == "externalid") {
				return u.In(orgOf(r)).MembersNamed(r.Context(), db.MembersNamedParams{OrgID: orgOf(r), Name: text.Storable(name)})
			}
		}
	}
	return u.In(orgOf(r)).ListMembers(r.Context(), orgOf(r))
}

func (u users) update(r *http.Request, id string, change func(current object) (object, error)) (updated library.Resource, err error) {
	err = u.EditAsCaller(r.Context(), "", func(e *roster.Edit) error {
		old, err := findUser(r, e.Queries, id)
		if err != nil {
			return err
		}
		attributes, err := change(userResource(old).Attributes)
		if err != nil {
			return err
		}
		next, err := described(old, attributes)
		if err != nil {
			return err
		}
		if next.Email != old.Email && (roster.Audits(e.Roles[old.Role]) || roster.Audits(e.Roles[old.AssignedRole])) {
			return scimerrors.ScimError{Status: http.StatusForbidden, Detail: "An auditor's email cannot be changed: ask the operator."}
		}
		updated = userResource(next)
		_, err = e.Save(r.Context(), old, next)
		return err
	})
	return updated, explain(r, id, err)
}

func (u users) Replace(r *http.Request, id string, attributes library.ResourceAttributes) (library.Resource, error) {
	return u.update(r, id, func(object) (object, error) { return attributes, nil })
}

func (u users) Patch(r *http.Request, id string, operations []library.PatchOperation) (library.Resource, error) {
	return u.update(r, id, func(current object) (object, error) {
		return current, patch(current, schema.CoreUserSchema(), operations)
	})
}

func (u users) Delete(r *http.Request, id string) error {
	return explain(r, id, u.EditAsCaller(r.Context(), "", func(e *roster.Edit) error {
		member, err := findUser(r, e.Queries, id)
		if err != nil {
			return err
		}
		return e.Remove(r.Context(), member)
	}))
}

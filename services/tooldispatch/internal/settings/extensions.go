package settings

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/store"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/availability"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/skill"
)

// The kinds of extension, as a configuration file spells them.
const (
	KindSkills    = "skills"
	KindTemplates = "promptTemplates"
	KindHooks     = "hooks"
)

const (
	maxSkills = 200
	// maxSkillBytes keeps a whole configuration small enough to apply again.
	maxSkillBytes    = 20 << 20
	maxTemplates     = 200
	maxTemplateBytes = 16 << 10
)

// Extensions are what an organisation adds to the agent, each in order of name.
type Extensions struct {
	Skills    []skill.Entry `json:"skills,omitempty"`
	Templates []Template    `json:"templates,omitempty"`
	Hooks     []Hook        `json:"hooks,omitempty"`
}

// Template is a prompt template.
type Template struct {
	Name         string                   `json:"name"`
	Description  string                   `json:"description,omitempty"`
	Text         string                   `json:"text"`
	Availability *availability.Expression `json:"availability,omitempty"`
}

func templateName(t Template) string { return t.Name }
func skillName(e skill.Entry) string { return e.Name }

// Template is nil for an unknown name.
func (x *Extensions) Template(name string) *Template {
	if i, found := search(x.Templates, name, templateName); found {
		return &x.Templates[i]
	}
	return nil
}

// Hook is nil for an unknown name.
func (x *Extensions) Hook(name string) *Hook {
	if i, found := search(x.Hooks, name, hookName); found {
		return &x.Hooks[i]
	}
	return nil
}

// putExtensions takes skills first, since the others refer to them.
func (e *Editor) putExtensions(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest) error {
	if !d.fits(len(req.GetSkills()), len(req.GetPromptTemplates()), len(req.GetHooks())) {
		return nil
	}
	checkNames(KindSkills, req.GetSkills(), "", &d.violations)
	checkNames(KindTemplates, req.GetPromptTemplates(), "", &d.violations)
	checkNames(KindHooks, req.GetHooks(), "", &d.violations)
	for i, whole := range req.GetSkills() {
		d.putSkill(whole, entryPath(KindSkills, i))
	}
	for i, template := range req.GetPromptTemplates() {
		d.putTemplate(template, entryPath(KindTemplates, i))
	}
	for i, hook := range req.GetHooks() {
		if err := e.putHook(ctx, d, req, hook, entryPath(KindHooks, i)); err != nil {
			return err
		}
	}
	if d.fits(len(d.Skills), len(d.Templates), len(d.Hooks)) && len(req.GetSkills())+len(req.GetHooks()) > 0 {
		e.checkHooksHaveSkills(d)
	}
	return nil
}

func (d *draft) fits(skills, templates, hooks int) bool {
	bytes := 0
	for _, entry := range d.Skills {
		bytes += entry.Bytes
	}
	switch {
	case skills > maxSkills || bytes > maxSkillBytes:
		d.violations.Add(KindSkills, "an organisation may have %d skills, of %d MB in all", maxSkills, maxSkillBytes>>20)
	case templates > maxTemplates:
		d.violations.Add(KindTemplates, "an organisation may have %d templates", maxTemplates)
	case hooks > maxHooks:
		d.violations.Add(KindHooks, "an organisation may have %d hooks", maxHooks)
	default:
		return true
	}
	return false
}

// checkHooksHaveSkills keeps a guard from losing its skill, and so blocking everybody.
func (e *Editor) checkHooksHaveSkills(d *draft) {
	if d.violations.Err() != nil {
		return
	}
	for _, hook := range d.Hooks {
		if entry := e.Skills.Find(d.Skills, hook.Skill); hook.Skill != "" && !hook.Disabled && (entry == nil || entry.Disabled) {
			d.violations.Add(KindSkills, "the hook %q needs the skill %s; disable or delete the hook first", hook.Name, hook.Skill)
		}
	}
}

func (d *draft) putSkill(whole *skill.Skill, path string) {
	skill.Check(whole, path+".", &d.violations)
	if d.Template(whole.GetName()) != nil {
		d.violations.Add(path+".name", "a template is already named %s", whole.GetName())
	}
	entry, encoded := skill.Encode(whole)
	action := "unchanged"
	if i, found := search(d.Skills, entry.Name, skillName); !found || d.Skills[i].Digest != entry.Digest {
		action = upsert(&d.Skills, entry, skillName)
		d.skillTexts = append(d.skillTexts, db.PutSkillParams{Name: entry.Name, Skill: encoded})
	}
	d.note(KindSkills, entry.Name, action, map[string]string{
		"digest": entry.Digest, "allowed_tools": strings.Join(entry.AllowedTools, ","), "availability": entry.Availability.String(), "disabled": strconv.FormatBool(entry.Disabled),
	})
}

func (d *draft) putTemplate(want *tooldispatchv1.PromptTemplate, path string) {
	next := Template{Name: want.GetName(), Description: want.GetDescription(), Text: strings.TrimSpace(want.GetText()), Availability: availability.FromProto(want.GetAvailability())}
	skill.CheckName(next.Name, path+".name", &d.violations)
	next.Availability.Check(path+".availability", &d.violations)
	if _, taken := search(d.Skills, next.Name, skillName); taken {
		d.violations.Add(path+".name", "a skill is already named %s", next.Name)
	}
	if next.Text == "" || len(next.Text) > maxTemplateBytes || strings.Contains(next.Text+next.Description, "\x00") {
		d.violations.Add(path+".text", "must be 1 byte to %d KB of text", maxTemplateBytes>>10)
	}
	d.note(KindTemplates, next.Name, upsert(&d.Templates, next, templateName), map[string]string{"availability": next.Availability.String()})
}

// Import is Apply for skills from files, which know nothing of an administrator's pilot or ban.
func (e *Editor) Import(ctx context.Context, skills []*skill.Skill, dryRun bool) ([]*configv1.Change, error) {
	return e.edit(ctx, dryRun, func(d *draft) error {
		req := new(tooldispatchv1.ApplyConfigRequest)
		for _, whole := range skills {
			if i, found := search(d.Skills, whole.GetName(), skillName); found {
				whole = proto.CloneOf(whole)
				whole.Availability, whole.Disabled = cmp.Or(d.Skills[i].Availability.Proto(), whole.GetAvailability()), d.Skills[i].Disabled
			}
			req.Skills = append(req.Skills, whole)
		}
		return e.putExtensions(ctx, d, req)
	})
}

// removeExtension reports whether there was such an entry.
func (d *draft) removeExtension(kind, name string) bool {
	switch {
	case kind == KindSkills && remove(&d.Skills, name, skillName):
		d.skillTexts = append(d.skillTexts, db.PutSkillParams{Name: name})
		d.editor.checkHooksHaveSkills(d)
		return true
	case kind == KindTemplates:
		return remove(&d.Templates, name, templateName)
	}
	return kind == KindHooks && remove(&d.Hooks, name, hookName)
}

// put stores a revision, and the skills' texts only if that succeeds.
func (e *Editor) put(ctx context.Context, scope store.Scope, d *draft, revision db.PutSettingsParams) (rows int64, err error) {
	err = e.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		queries := db.New(tx)
		if rows, err = queries.PutSettings(ctx, revision); rows == 0 || err != nil {
			return err
		}
		for _, text := range d.skillTexts {
			if text.OrgID = scope.OrgID; text.Skill == nil {
				err = queries.DeleteSkill(ctx, db.DeleteSkillParams{OrgID: scope.OrgID, Name: text.Name})
			} else {
				err = queries.PutSkill(ctx, text)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return rows, err
}

// describeExtensions leaves out the skills, whose text is stored apart.
func (x *Extensions) describeExtensions(config *tooldispatchv1.GetConfigResponse, toOperator bool) error {
	for _, t := range x.Templates {
		config.PromptTemplates = append(config.PromptTemplates, &tooldispatchv1.PromptTemplate{Name: t.Name, Description: t.Description, Text: t.Text, Availability: t.Availability.Proto()})
	}
	for i := range x.Hooks {
		hook, err := x.Hooks[i].describe(toOperator)
		if err != nil {
			return err
		}
		config.Hooks = append(config.Hooks, hook)
	}
	return nil
}

func (x *Extensions) hookBindings() (ids []string) {
	for _, hook := range x.Hooks {
		ids = append(ids, bindingsOf(hook.Secrets)...)
	}
	return ids
}

// Package skill reads skills in the SKILL.md form, and finds them among the
// built-in ones, the operator's folders and an organisation's own.
package skill

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/slash"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/availability"
)

const (
	maxNameRunes        = 64
	maxDescriptionRunes = 2000
	maxBodyBytes        = 100 << 10
	maxFiles            = 200
	maxFileBytes        = 256 << 10
	maxBytes            = 2 << 20
)

// Skill is a whole skill.
type Skill = tooldispatchv1.Skill

// The sources of skills. A later one's skill replaces an earlier one's of the same name.
const (
	Builtin      = "builtin"
	Operator     = "operator"
	Organization = "organization"
)

// Entry is all that is needed of a skill until it is loaded.
type Entry struct {
	Name         string                   `json:"name"`
	Description  string                   `json:"description,omitempty"`
	ArgumentHint string                   `json:"argumentHint,omitempty"`
	Requires     []string                 `json:"requires,omitempty"`
	AllowedTools []string                 `json:"allowedTools,omitempty"`
	ModelOnly    bool                     `json:"modelOnly,omitempty"`
	UserOnly     bool                     `json:"userOnly,omitempty"`
	Availability *availability.Expression `json:"availability,omitempty"`
	Disabled     bool                     `json:"disabled,omitempty"`
	// Digest and Bytes are of the whole skill.
	Digest string `json:"digest"`
	Bytes  int    `json:"bytes"`

	source string
	// whole is nil for an organisation's, whose text is in Postgres.
	whole *Skill
}

// Encode returns a skill's entry and the form that it is stored in.
func Encode(s *Skill) (Entry, []byte) {
	s = proto.CloneOf(s)
	s.Description, s.WhenToUse = description(s), ""
	if s.GetUserInvocable() {
		s.UserInvocable = nil
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(s) // Its text is valid UTF-8.
	digest := sha256.Sum256(encoded)
	return Entry{
		Name: s.GetName(), Description: strings.Join(strings.Fields(s.GetDescription()), " "), ArgumentHint: s.GetArgumentHint(),
		Requires: s.GetRequires(), AllowedTools: s.GetAllowedTools(), ModelOnly: s.UserInvocable != nil, UserOnly: s.GetDisableModelInvocation(),
		Availability: availability.FromProto(s.GetAvailability()), Disabled: s.GetDisabled(),
		Digest: hex.EncodeToString(digest[:]), Bytes: len(encoded),
	}, encoded
}

func description(s *Skill) string {
	if s.GetWhenToUse() == "" {
		return s.GetDescription()
	}
	return strings.TrimSpace(s.GetDescription() + " " + s.GetWhenToUse())
}

// Source says whose skill it is.
func (e *Entry) Source() string {
	if e.source == "" {
		return Organization
	}
	return e.source
}

// Outline is the skill without its body and files.
func (e *Entry) Outline() *Skill {
	return &Skill{
		Name: e.Name, Description: e.Description, ArgumentHint: e.ArgumentHint, Requires: e.Requires, AllowedTools: e.AllowedTools,
		UserInvocable: new(!e.ModelOnly), DisableModelInvocation: e.UserOnly, Availability: e.Availability.Proto(), Disabled: e.Disabled,
	}
}

// Scripts without case, such as Chinese, count as lower case.
var validName = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{Lm}\p{M}\p{Nd}]+(-[\p{Ll}\p{Lo}\p{Lm}\p{M}\p{Nd}]+)*$`)

// CheckName takes a name that a slash command will have.
func CheckName(name, path string, violations *fault.Violations) {
	switch {
	case !validName.MatchString(name) || utf8.RuneCountInString(name) > maxNameRunes:
		violations.Add(path, "must be 1 to %d lower-case letters, digits and single hyphens, as in weekly-report", maxNameRunes)
	case slash.Builtin[name].Description != "":
		violations.Add(path, "/%s is a built-in command", name)
	}
}

// CheckTools takes names that models see, and "server/tool" patterns.
func CheckTools(tools []string, path string, violations *fault.Violations) {
	const maxToolBytes = 512
	if slices.ContainsFunc(tools, func(tool string) bool {
		return strings.TrimSpace(tool) == "" || len(tool) > maxToolBytes || strings.ContainsFunc(tool, unicode.IsControl)
	}) {
		violations.Add(path, `each must be a tool's name or a "server/tool" pattern, of at most %d bytes`, maxToolBytes)
	}
}

// Check takes the start of each field's path, such as "skills[0].".
func Check(s *Skill, at string, violations *fault.Violations) {
	CheckName(s.GetName(), at+"name", violations)
	if strings.TrimSpace(description(s)) == "" && !s.GetDisabled() {
		violations.Add(at+"description", "is missing: say what the skill does and when to use it")
	} else if utf8.RuneCountInString(description(s)) > maxDescriptionRunes {
		violations.Add(at+"description", "may have %d characters", maxDescriptionRunes)
	}
	if strings.TrimSpace(s.GetBody()) == "" && !s.GetDisabled() {
		violations.Add(at+"body", "is missing: a skill needs instructions")
	} else if len(s.GetBody()) > maxBodyBytes {
		violations.Add(at+"body", "may have %d KB; move details into reference files", maxBodyBytes>>10)
	}
	// Postgres's JSON takes no NUL.
	if strings.Contains(description(s)+s.GetArgumentHint(), "\x00") {
		violations.Add(at+"description", "must not hold NUL")
	}
	CheckTools(s.GetRequires(), at+"requires", violations)
	CheckTools(s.GetAllowedTools(), at+"allowedTools", violations)
	availability.FromProto(s.GetAvailability()).Check(at+"availability", violations)
	if len(s.GetFiles()) > maxFiles || proto.Size(s) > maxBytes {
		violations.Add(at+"files", "a skill may have %d files and %d MB in all", maxFiles, maxBytes>>20)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.GetFiles())) {
		if !fs.ValidPath(name) || name == "." || len(name) > 255 || strings.ContainsFunc(name, unicode.IsControl) {
			violations.Add(at+"files", "%q is not a relative path, such as references/terms.md", name)
		} else if len(s.GetFiles()[name]) > maxFileBytes {
			violations.Add(at+"files", "%q is larger than %d KB", name, maxFileBytes>>10)
		}
	}
}

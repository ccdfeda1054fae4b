package settings

import (
	"context"

	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
)

// Settings are shared once loaded, so never changed. Entries are in order of name.
type Settings struct {
	Revision int64         `json:"-"`
	Servers  []Server      `json:"servers"`
	Rules    []policy.Rule `json:"rules"`
	Access
	Extensions
	Web
	CLI
}

// groups are applied in this order, and each may refer to those before it.
var groups = []group{
	{(*Editor).putServersAndRules, (*Settings).describeServersAndRules, (*draft).removeServerOrRule, (*Settings).serverBindings},
	{(*Editor).putAccess, (*Settings).describeAccess, (*draft).removeAccess, nil},
	{(*Editor).putWeb, (*Settings).describeWeb, nil, (*Settings).webBindings},
	{(*Editor).putCLI, (*Settings).describeCLI, (*draft).removeCLI, (*Settings).cliBindings},
	{(*Editor).putExtensions, (*Settings).describeExtensions, (*draft).removeExtension, (*Settings).hookBindings},
}

// group is the kinds of entry that one file of this package has.
type group struct {
	// put checks the group's part of a request, and notes each change in the draft.
	put      func(*Editor, context.Context, *draft, *tooldispatchv1.ApplyConfigRequest) error
	describe func(s *Settings, into *tooldispatchv1.GetConfigResponse, toOperator bool) error
	// remove reports whether there was such an entry. It may be nil.
	remove func(d *draft, kind, name string) bool
	// bindings lists its secrets in the vault. It may be nil.
	bindings func(*Settings) []string
}

// Describe returns the settings without secret values.
func (s *Settings) Describe(toOperator bool) (*tooldispatchv1.GetConfigResponse, error) {
	config := new(tooldispatchv1.GetConfigResponse)
	for _, group := range groups {
		if err := group.describe(s, config, toOperator); err != nil {
			return nil, err
		}
	}
	return config, nil
}

func (s *Settings) bindings() (ids []string) {
	for _, group := range groups {
		if group.bindings != nil {
			ids = append(ids, group.bindings(s)...)
		}
	}
	return ids
}

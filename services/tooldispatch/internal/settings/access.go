package settings

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ffai/ffai/libs/modes"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/availability"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
)

// The kinds of entry that say who has which tools and modes.
const (
	KindToolSettings = "toolSettings"
	KindCapabilities = "capabilities"
	KindModes        = "permissionModes"

	maxToolSettings = 200
)

// Access is who has which tools and modes.
type Access struct {
	Tools []ToolSetting `json:"toolSettings,omitempty"`
	// Switches are the capabilities that an administrator has set.
	Switches []Switch     `json:"capabilities,omitempty"`
	Modes    policy.Modes `json:"permissionModes,omitzero"`
}

// ToolSetting says who has the tools that match a pattern, and how they are shown.
type ToolSetting struct {
	Name     string                   `json:"name"`
	Tool     string                   `json:"tool"`
	When     *availability.Expression `json:"when,omitempty"`
	Exposure core.Exposure            `json:"exposure,omitempty"`
}

// Switch is one capability's position.
type Switch struct {
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
}

// Enabled reports whether a capability is on. Only network starts so.
func (a *Access) Enabled(capability string) bool {
	if i := slices.IndexFunc(a.Switches, func(s Switch) bool { return s.Name == capability }); i >= 0 {
		return a.Switches[i].Enabled
	}
	return capability == "network"
}

// Capabilities are the switches that are on.
func (a *Access) Capabilities() []string {
	return slices.DeleteFunc(slices.Clone(availability.Capabilities), func(name string) bool { return !a.Enabled(name) })
}

func toolSettingName(s ToolSetting) string { return s.Name }
func switchName(s Switch) string           { return s.Name }

func (a *Access) removeAccess(kind, name string) bool {
	return kind == KindToolSettings && remove(&a.Tools, name, toolSettingName) || kind == KindCapabilities && remove(&a.Switches, name, switchName)
}

func (a *Access) describeAccess(config *tooldispatchv1.GetConfigResponse, _ bool) error {
	for _, s := range a.Tools {
		config.ToolSettings = append(config.ToolSettings, &tooldispatchv1.ToolSetting{Name: s.Name, Tool: s.Tool, When: s.When.Proto(), Exposure: string(s.Exposure)})
	}
	for _, s := range a.Switches {
		config.Capabilities = append(config.Capabilities, &tooldispatchv1.Capability{Name: s.Name, Enabled: new(s.Enabled)})
	}
	if a.Modes.Default != "" {
		config.PermissionModes = &tooldispatchv1.PermissionModes{Allowed: a.Modes.Allowed, Default: a.Modes.Default}
	}
	return nil
}

func (*Editor) putAccess(_ context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest) error {
	checkNames(KindToolSettings, req.GetToolSettings(), "", &d.violations)
	for i, setting := range req.GetToolSettings() {
		if d.putToolSetting(setting, entryPath(KindToolSettings, i)); len(d.Tools) > maxToolSettings {
			d.violations.Add(KindToolSettings, "an organisation may have %d tool settings", maxToolSettings)
			return nil
		}
	}
	checkNames(KindCapabilities, req.GetCapabilities(), "", &d.violations)
	for i, capability := range req.GetCapabilities() {
		d.putSwitch(capability, entryPath(KindCapabilities, i))
	}
	if req.GetPermissionModes() != nil {
		d.putModes(req.GetPermissionModes())
	}
	return nil
}

func (d *draft) putToolSetting(want *tooldispatchv1.ToolSetting, path string) {
	setting := ToolSetting{Name: want.GetName(), Tool: want.GetTool(), When: availability.FromProto(want.GetWhen()), Exposure: core.Exposure(want.GetExposure())}
	checkPattern(setting.Tool, path, &d.violations)
	if setting.When.Check(path+".when", &d.violations); setting.When == nil && setting.Exposure == "" {
		d.violations.Add(path, "needs when, exposure or both")
	}
	action := upsert(&d.Tools, setting, toolSettingName)
	d.note(KindToolSettings, setting.Name, action, map[string]string{"tool": setting.Tool, "when": setting.When.String(), "exposure": want.GetExposure()})
}

func (d *draft) putSwitch(want *tooldispatchv1.Capability, path string) {
	if !slices.Contains(availability.Capabilities, want.GetName()) {
		d.violations.Add(path+".name", "must be one of %s", strings.Join(availability.Capabilities, ", "))
		return
	}
	if want.Enabled == nil {
		d.violations.Add(path+".enabled", "must be true or false")
	}
	action := upsert(&d.Switches, Switch{want.GetName(), want.GetEnabled()}, switchName)
	d.note(KindCapabilities, want.GetName(), action, map[string]string{"enabled": strconv.FormatBool(want.GetEnabled())})
}

func (d *draft) putModes(want *tooldispatchv1.PermissionModes) {
	next := policy.Modes{Allowed: want.GetAllowed(), Default: want.GetDefault()}.Filled()
	for i, mode := range next.Allowed {
		if !slices.Contains(modes.All, mode) {
			d.violations.Add(entryPath(KindModes+".allowed", i), "must be one of %s", strings.Join(modes.All, ", "))
		}
	}
	next.Allowed = slices.DeleteFunc(slices.Clone(modes.All), func(mode string) bool { return !slices.Contains(next.Allowed, mode) })
	if modes.Permissions[next.Default] != "" {
		d.violations.Add(KindModes+".default", "cannot be %s, which not every member may use", next.Default)
	} else if !slices.Contains(next.Allowed, next.Default) {
		d.violations.Add(KindModes+".default", "is %q, but must be one of the allowed modes", next.Default)
	}
	action := "unchanged"
	if !reflect.DeepEqual(d.Modes.Filled(), next) {
		action, d.Modes = "update", next
	}
	d.note(KindModes, "organization", action, map[string]string{"allowed": strings.Join(next.Allowed, ","), "default": next.Default})
}

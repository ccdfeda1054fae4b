package settings

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/argv"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
)

// The kinds of entry that run in the sandbox.
const (
	KindCLITools   = "cliTools"
	KindCLITargets = "cliTargets"
	KindCodeRun    = "codeRun"

	maxCLIEntries = 200
)

var (
	mountPoint = regexp.MustCompile(`^/(mnt|opt)/[^:]+$`)
	// takenName matches the built-in tools, as models see them.
	takenName = regexp.MustCompile(`^(Code_run|Git_(log|diff|show)|Kubectl_get|Psql_query|ToolSearch|ToolCall)$`)
)

// CLI is what runs in the sandbox.
type CLI struct {
	CLITools   []CLITool   `json:"cliTools,omitempty"`
	CLITargets []CLITarget `json:"cliTargets,omitempty"`
	CodeRun    Sandboxed   `json:"codeRun,omitzero"`
}

// CLITool is a configured command-line tool.
type CLITool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	argv.Template
	ReadOnly bool              `json:"readOnly,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Sandboxed
}

func cliToolName(t CLITool) string { return t.Name }

func (c *CLI) cliBindings() (ids []string) {
	for _, tool := range c.CLITools {
		ids = append(ids, bindingsOf(tool.Secrets)...)
	}
	for _, target := range c.CLITargets {
		ids = append(ids, bindingsOf(target.Secrets)...)
	}
	return ids
}

func (c *CLI) removeCLI(kind, name string) bool {
	return kind == KindCLITools && remove(&c.CLITools, name, cliToolName) || kind == KindCLITargets && remove(&c.CLITargets, name, cliTargetName)
}

func (e *Editor) putCLI(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest) (err error) {
	fits := func(added int) bool {
		if added > maxCLIEntries || len(d.CLITools)+len(d.CLITargets) > maxCLIEntries {
			d.violations.Add(KindCLITools, "an organisation may have %d command-line tools and targets", maxCLIEntries)
			return false
		}
		return true
	}
	if !fits(len(req.GetCliTools()) + len(req.GetCliTargets())) {
		return nil
	}
	checkNames(KindCLITools, req.GetCliTools(), "", &d.violations)
	checkNames(KindCLITargets, req.GetCliTargets(), "", &d.violations)
	for i, tool := range req.GetCliTools() {
		if err := e.putCLITool(ctx, d, req, tool, entryPath(KindCLITools, i)); err != nil {
			return err
		}
	}
	for i, target := range req.GetCliTargets() {
		if err := e.putCLITarget(ctx, d, req, target, entryPath(KindCLITargets, i)); err != nil {
			return err
		}
	}
	if fits(0) && req.GetCodeRun() != nil {
		err = e.putCodeRun(ctx, d, req.GetCodeRun())
	}
	return err
}

func (e *Editor) putCodeRun(ctx context.Context, d *draft, want *tooldispatchv1.CodeRun) error {
	next, err := e.sandboxed(ctx, d, want.GetAllowedHosts(), want.GetLimits(), KindCodeRun)
	action := "unchanged"
	if next.keepOperator(d.CodeRun); !reflect.DeepEqual(d.CodeRun, next) {
		action, d.CodeRun = "update", next
	}
	d.note(KindCodeRun, "organization", action, next.attributes())
	return err
}

// putCLITool builds the entry from the request alone, as putServer does.
func (e *Editor) putCLITool(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest, want *tooldispatchv1.CliTool, at string) (err error) {
	var old CLITool
	if i, found := search(d.CLITools, want.GetName(), cliToolName); found {
		old = d.CLITools[i]
	}
	next := CLITool{Name: want.GetName(), Description: want.GetDescription(), ReadOnly: want.GetReadOnly(), Template: templateOf(want)}
	if len(want.GetEnv()) > 0 {
		next.Env = want.GetEnv()
	}
	if next.Sandboxed, err = e.sandboxed(ctx, d, want.GetAllowedHosts(), want.GetLimits(), at); err != nil {
		return err
	}
	for _, inside := range slices.Sorted(maps.Keys(want.GetMounts())) {
		d.mount(&next.Sandboxed, inside, want.GetMounts()[inside], at+".mounts."+inside)
	}
	if next.Image = want.GetImage(); next.Image != "" && !next.ByOperator {
		d.violations.Forbid(at+".image", "only the operator can choose a tool's image")
	}
	d.checkCLITool(want, at)
	next.Check(at, &d.violations)
	next.Destination = next.destination()
	for _, name := range slices.Sorted(maps.Keys(want.GetSecrets())) {
		label := strings.Join([]string{KindCLITools, next.Name, name}, "/")
		if err := e.bindFor(ctx, d, req, old.Sandboxed, &next.Sandboxed, label, at+".secrets."+name, want.GetSecrets()[name]); err != nil {
			return err
		}
	}
	next.keepOperator(old.Sandboxed)
	attributes := next.attributes()
	attributes["image"] = next.Image
	attributes["program"], attributes["read_only"], attributes["destination"] = next.Command[0], strconv.FormatBool(next.ReadOnly), next.Destination
	d.note(KindCLITools, next.Name, upsert(&d.CLITools, next, cliToolName), attributes)
	return nil
}

func (d *draft) checkCLITool(want *tooldispatchv1.CliTool, at string) {
	shown := func(name string) string { return strings.ReplaceAll(name, ".", "_") }
	twin := func(other CLITool) bool {
		return other.Name != want.GetName() && shown(other.Name) == shown(want.GetName())
	}
	if name := shown(want.GetName()); takenName.MatchString(name) || core.Find(name) != nil || slices.ContainsFunc(d.CLITools, twin) {
		d.violations.Add(at+".name", "another tool has that name")
	}
	for _, name := range slices.Sorted(maps.Keys(want.GetEnv())) {
		if !variableName.MatchString(name) || strings.Contains(want.GetEnv()[name], "\x00") {
			d.violations.Add(at+".env", "%q is not a variable's name, or its value holds NUL", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want.GetSecrets())) {
		if _, plain := want.GetEnv()[name]; plain || !variableName.MatchString(name) {
			d.violations.Add(at+".secrets", "%q is not a variable's name, or is also in env", name)
		}
	}
}

// destination covers all that decides where a secret can go: a changed command could print it in disguise.
func (t *CLITool) destination() string {
	parameters := slices.Clone(t.Parameters)
	for i := range parameters {
		parameters[i].Description = ""
	}
	facts, _ := json.Marshal([]any{t.Command, parameters, t.Env, t.Hosts, t.Mounts, t.Image})
	digest := sha256.Sum256(facts)
	return fmt.Sprintf("cli:%s@%x", t.Name, digest[:16])
}

func templateOf(tool *tooldispatchv1.CliTool) argv.Template {
	template := argv.Template{Command: tool.GetCommand()}
	for _, p := range tool.GetParameters() {
		template.Parameters = append(template.Parameters, argv.Parameter{
			Name: p.GetName(), Type: cmp.Or(p.GetType(), argv.String), Description: p.GetDescription(), Required: p.GetRequired(), Default: p.GetDefault(),
			Pattern: p.GetPattern(), Choices: append([]string(nil), p.GetChoices()...), Min: p.Min, Max: p.Max, Flag: p.GetFlag(),
		})
	}
	return template
}

func (c *CLI) describeCLI(config *tooldispatchv1.GetConfigResponse, toOperator bool) (err error) {
	for _, t := range c.CLITools {
		tool := &tooldispatchv1.CliTool{
			Name: t.Name, Description: t.Description, Command: t.Command, ReadOnly: t.ReadOnly, Env: t.Env,
			Secrets: map[string]*configv1.SecretSource{}, AllowedHosts: t.Hosts, Mounts: t.Mounts, Image: t.Image, Limits: t.Limits.describe(),
		}
		for _, p := range t.Parameters {
			tool.Parameters = append(tool.Parameters, &tooldispatchv1.CliParameter{
				Name: p.Name, Type: p.Type, Description: p.Description, Required: p.Required, Default: p.Default, Pattern: p.Pattern, Choices: p.Choices, Min: p.Min, Max: p.Max, Flag: p.Flag,
			})
		}
		for _, secret := range t.Secrets {
			if tool.Secrets[secret.Name], err = secret.source(toOperator); err != nil {
				return err
			}
		}
		config.CliTools = append(config.CliTools, tool)
	}
	for _, t := range c.CLITargets {
		target := &tooldispatchv1.CliTarget{Name: t.Name, Program: t.Program, Address: t.Address, CertificateAuthority: t.Authority, Description: t.Description}
		for _, secret := range t.Secrets {
			if target.Credential, err = secret.source(toOperator); err != nil {
				return err
			}
		}
		config.CliTargets = append(config.CliTargets, target)
	}
	if run := c.CodeRun; len(run.Hosts) > 0 || run.Limits != (Limits{}) {
		config.CodeRun = &tooldispatchv1.CodeRun{AllowedHosts: run.Hosts, Limits: run.Limits.describe()}
	}
	return nil
}

package settings

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/identity"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

// Sandboxed is what one entry's commands are given.
type Sandboxed struct {
	Hosts   []string          `json:"hosts,omitempty"`
	Mounts  map[string]string `json:"mounts,omitempty"`
	Image   string            `json:"image,omitempty"`
	Limits  Limits            `json:"limits,omitzero"`
	Secrets []Secret          `json:"secrets,omitempty"`
	// Destination is what the secrets, approvals and grants are bound to.
	Destination string `json:"destination,omitempty"`
	// ByOperator says that the operator made the last change, so the hosts may be private.
	ByOperator bool `json:"byOperator,omitempty"`
}

// Limits are zero for the sandbox's defaults.
type Limits struct{ Seconds, MemoryMB, Processes, DiskMB, OutputKB int32 }

// SecretNames lists the credentials.
func (s *Sandboxed) SecretNames() string { return (&Connection{Secrets: s.Secrets}).SecretNames() }

func (s *Sandboxed) attributes() map[string]string {
	return map[string]string{
		"hosts": strings.Join(s.Hosts, ","), "mounts": strings.Join(slices.Sorted(maps.Values(s.Mounts)), ","),
		"secrets": s.SecretNames(), "limits": fmt.Sprintf("%+v", s.Limits), "by_operator": strconv.FormatBool(s.ByOperator),
	}
}

// keepOperator stops an admin who leaves the command and what it is given alone from taking the entry over.
func (s *Sandboxed) keepOperator(old Sandboxed) {
	asOperator := *s
	if asOperator.ByOperator = true; reflect.DeepEqual(old, asOperator) {
		*s = old
	}
}

func (e *Editor) sandboxed(ctx context.Context, d *draft, hosts []string, limits *tooldispatchv1.CliLimits, at string) (Sandboxed, error) {
	s := Sandboxed{
		ByOperator: identity.From(ctx).Can(identity.Operate),
		Limits:     Limits{limits.GetSeconds(), limits.GetMemoryMb(), limits.GetProcesses(), limits.GetDiskMb(), limits.GetOutputKb()},
	}
	for i, host := range hosts {
		if err := e.allowHost(ctx, d, &s, host, entryPath(at+".allowedHosts", i)); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (e *Editor) allowHost(ctx context.Context, d *draft, s *Sandboxed, raw, at string) error {
	host, err := egress.ParseHost(raw)
	if err != nil {
		d.violations.Add(at, "%v", err)
		return nil
	}
	if !slices.Contains(s.Hosts, host) {
		s.Hosts = append(s.Hosts, host)
	}
	return e.Guard.CheckField(ctx, &url.URL{Scheme: "https", Host: raw}, &d.violations, at)
}

func (d *draft) mount(s *Sandboxed, inside, source, at string) {
	switch {
	case !s.ByOperator:
		d.violations.Forbid(at, "only the operator can show a tool the server's files")
	case !mountPoint.MatchString(inside) || path.Clean(inside) != inside || hasControl(inside):
		d.violations.Add(at, "%q must be a path under /mnt or /opt", inside)
	case !path.IsAbs(source) || hasControl(source):
		d.violations.Add(at, "must be an absolute path on the server")
	case s.Mounts == nil:
		s.Mounts = map[string]string{inside: source}
	default:
		s.Mounts[inside] = source
	}
}

// bindFor adds a secret to an entry that has its destination.
func (e *Editor) bindFor(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest, old Sandboxed, next *Sandboxed, label, at string, source *configv1.SecretSource) error {
	if strings.Contains(source.GetValue(), "\x00") {
		d.violations.Add(at, "must not hold NUL")
	}
	secret, err := e.bind(ctx, d, &Server{Connection: Connection{URL: old.Destination, Secrets: old.Secrets}}, path.Base(label), at, &directoryv1.BindSecretRequest{
		Label: label, Destination: next.Destination, Source: source, DryRun: req.GetDryRun(), PlannedSecrets: req.GetPlannedSecrets(),
	})
	next.Secrets = append(next.Secrets, secret)
	return err
}

func (l Limits) describe() *tooldispatchv1.CliLimits {
	if l == (Limits{}) {
		return nil
	}
	return &tooldispatchv1.CliLimits{Seconds: l.Seconds, MemoryMb: l.MemoryMB, Processes: l.Processes, DiskMb: l.DiskMB, OutputKb: l.OutputKB}
}

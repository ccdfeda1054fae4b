package settings

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/identity"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

// newServer builds the entry from the request alone, so that nothing of the
// operator's is kept through an admin's change.
func newServer(ctx context.Context, want *tooldispatchv1.McpServer) Server {
	return Server{
		Name:           want.GetName(),
		Connection:     Connection{URL: want.GetUrl(), Command: want.GetCommand(), Args: append([]string(nil), want.GetArgs()...), ByOperator: identity.From(ctx).Can(identity.Operate)},
		ReadOnly:       slices.Compact(slices.Sorted(slices.Values(want.GetReadOnly()))),
		Edits:          slices.Compact(slices.Sorted(slices.Values(want.GetEdits()))),
		TimeoutSeconds: want.GetTimeoutSeconds(),
	}
}

func (e *Editor) putServersAndRules(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest) error {
	if !checkCounts(req, d) {
		return nil
	}
	checkNames(KindServers, req.GetMcpServers(), "/*", &d.violations)
	checkNames(KindRules, req.GetToolRules(), "", &d.violations)
	for i, server := range req.GetMcpServers() {
		if err := e.putServer(ctx, d, req, server, entryPath(KindServers, i)); err != nil {
			return err
		}
	}
	if err := e.putServices(ctx, d, req); err != nil {
		return err
	}
	for i, rule := range req.GetToolRules() {
		d.putRule(rule, entryPath(KindRules, i))
	}
	return nil
}

func (d *draft) removeServerOrRule(kind, name string) bool {
	before := len(d.Servers)
	d.Servers = slices.DeleteFunc(d.Servers, func(s Server) bool { return kind == s.kind() && s.Name == name })
	return len(d.Servers) < before || kind == KindRules && remove(&d.Rules, name, ruleName)
}

func (s *Settings) serverBindings() (ids []string) {
	for _, server := range s.Servers {
		ids = append(ids, bindingsOf(slices.Concat(server.Secrets, server.OAuth.secrets()))...)
	}
	return ids
}

func (e *Editor) putServer(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest, want *tooldispatchv1.McpServer, path string) error {
	old, next := d.Server(want.GetName()), newServer(ctx, want)
	if old != nil && next.URL == masked(old.URL) {
		next.URL = old.URL
	}
	if !checkServer(want, next.ByOperator, path, &d.violations) || !d.nameIsFree(next, path) {
		return nil
	}
	if err := e.checkReach(ctx, d, next.URL, path+".url"); err != nil {
		return err
	}
	field, sources := "headers", want.GetHeaders()
	if next.Command != "" {
		field, sources = "env", want.GetEnv()
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		secret, err := e.bind(ctx, d, old, name, path+"."+field+"."+name, &directoryv1.BindSecretRequest{
			Label: strings.Join([]string{KindServers, next.Name, field, name}, "/"), Destination: next.Destination(),
			Source: sources[name], DryRun: req.GetDryRun(), PlannedSecrets: req.GetPlannedSecrets(),
		})
		if err != nil {
			return err
		}
		next.Secrets = append(next.Secrets, secret)
	}
	if err := e.putOAuth(ctx, d, req, want.GetOauth(), old, &next, path+".oauth"); err != nil {
		return err
	}
	d.replaceServer(old, next)
	return nil
}

func (e *Editor) checkReach(ctx context.Context, d *draft, address, path string) error {
	if address == "" {
		return nil
	}
	parsed, err := egress.ParseURL(address)
	if err != nil {
		return err
	}
	return e.Guard.CheckField(ctx, parsed, &d.violations, path)
}

// bind keeps a stored literal value when the request gives no source, as Describe does.
func (e *Editor) bind(ctx context.Context, d *draft, old *Server, name, path string, req *directoryv1.BindSecretRequest) (Secret, error) {
	var current Secret
	if old != nil && old.Destination() == req.GetDestination() {
		if i := slices.IndexFunc(old.Secrets, func(s Secret) bool { return s.Name == name }); i >= 0 {
			current = old.Secrets[i]
		}
	}
	secret := Secret{Name: name}
	switch req.GetSource().GetSource().(type) {
	case nil:
		if current.BindingID == "" || current.Reference != nil {
			d.violations.Add(path, "needs a value: one is kept only while the URL or command line stays the same")
		}
		return current, nil
	case *configv1.SecretSource_Value:
	default:
		secret.Reference, _ = proto.Marshal(req.GetSource()) // It arrived as a valid message.
	}
	req.CurrentId = current.BindingID
	var err error
	if secret.BindingID, err = e.Vault.Bind(ctx, req, &d.violations, path); secret.BindingID != "" && secret.BindingID != current.BindingID {
		d.bound = append(d.bound, secret.BindingID)
	}
	return secret, err
}

func (d *draft) replaceServer(old *Server, next Server) {
	action := "unchanged"
	// An admin who changes nothing does not take the entry over.
	asOperator := next
	asOperator.ByOperator = true
	if old == nil {
		action, d.Servers = "create", append(d.Servers, next)
	} else if !reflect.DeepEqual(*old, next) && !reflect.DeepEqual(*old, asOperator) {
		action, *old = "update", next
	}
	d.note(next.kind(), next.Name, action, map[string]string{
		"address": next.origin(), "secrets": next.SecretNames(), "oauth": next.OAuth.summary(),
		"read_only": strings.Join(next.ReadOnly, ","), "edits": strings.Join(next.Edits, ","), "by_operator": strconv.FormatBool(next.ByOperator),
	})
}

// masked hides a query string, which may hold a key.
func masked(address string) string {
	if start, _, ok := strings.Cut(address, "?"); ok {
		return start + "?redacted"
	}
	return address
}

// describeServersAndRules shows a command's arguments only to the operator.
func (s *Settings) describeServersAndRules(config *tooldispatchv1.GetConfigResponse, toOperator bool) error {
	for _, server := range s.Servers {
		if server.GRPC {
			config.GrpcServices = append(config.GrpcServices, server.describeService())
			continue
		}
		entry := &tooldispatchv1.McpServer{
			Name: server.Name, Url: masked(server.URL), Command: server.Command, ReadOnly: server.ReadOnly, Edits: server.Edits, TimeoutSeconds: server.TimeoutSeconds,
		}
		sources := map[string]*configv1.SecretSource{}
		for _, secret := range server.Secrets {
			source, err := secret.source(toOperator)
			if err != nil {
				return err
			}
			sources[secret.Name] = source
		}
		if err := server.OAuth.describe(entry, toOperator); err != nil {
			return err
		}
		if server.Command == "" {
			entry.Headers = sources
		} else if entry.Env = sources; toOperator {
			entry.Args = server.Args
		}
		config.McpServers = append(config.McpServers, entry)
	}
	for _, rule := range s.Rules {
		config.ToolRules = append(config.ToolRules, describeRule(rule))
	}
	return nil
}

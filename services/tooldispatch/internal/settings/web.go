package settings

import (
	"cmp"
	"context"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/links"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/core"
)

// The web tools' kinds of entry, and the search providers.
const (
	KindWebSearch = "webSearch"
	KindWebFetch  = "webFetch"

	SearXNG = "searxng"
	Brave   = "brave"

	noProvider  = "none"
	braveURL    = "https://api.search.brave.com"
	everyDomain = links.EveryDomain
)

// Web is what the web tools may reach.
type Web struct {
	Search Search `json:"webSearch,omitzero"`
	Fetch  Fetch  `json:"webFetch,omitzero"`
}

// Search has no provider until one is configured. Its one secret, if any, is the key.
type Search struct {
	Provider string `json:"provider"`
	Connection
}

// Fetch is which pages may be read.
type Fetch struct {
	Enabled bool     `json:"enabled"`
	Allowed []string `json:"allowed,omitempty"`
	Denied  []string `json:"denied,omitempty"`
}

// Denies takes a host as links.Parse spells it, as do Names and Allows.
func (f Fetch) Denies(host string) bool { return links.Covers(f.Denied, host) }

// Names reports whether an allowed domain covers the host, without "*".
func (f Fetch) Names(host string) bool { return links.Covers(f.Allowed, host) }

// Allows reports whether pages of the host may be read.
func (f Fetch) Allows(host string) bool { return links.Allows(f.Allowed, f.Denied, host) }

// Lacks is a clause that says what a core tool still needs of an administrator, or is empty.
func (s *Settings) Lacks(tool *core.Tool) string {
	switch {
	case tool == core.WebSearch && s.Search.Provider == "":
		return "no search provider is configured (webSearch)"
	case tool == core.WebFetch && !s.Fetch.Enabled:
		return "fetching pages has not been switched on (webFetch)"
	case (tool == core.ListMCP || tool == core.ReadMCP) && !slices.ContainsFunc(s.Servers, func(server Server) bool { return !server.GRPC }):
		return "no MCP server is configured"
	}
	return ""
}

func (e *Editor) putWeb(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest) error {
	if req.GetWebFetch() != nil {
		d.putFetch(req.GetWebFetch())
	}
	if req.GetWebSearch() == nil {
		return nil
	}
	next, err := e.checkSearch(ctx, d, req)
	// An admin who changes nothing does not take the entry over.
	asOperator, action := next, "unchanged"
	if asOperator.ByOperator = true; !reflect.DeepEqual(d.Search, next) && !reflect.DeepEqual(d.Search, asOperator) {
		action, d.Search = "update", next
	}
	attributes := map[string]string{"provider": req.GetWebSearch().GetProvider()}
	if next.URL != "" {
		attributes["address"], attributes["secrets"], attributes["by_operator"] = next.origin(), next.SecretNames(), strconv.FormatBool(next.ByOperator)
	}
	d.note(KindWebSearch, "organization", action, attributes)
	return err
}

func (e *Editor) checkSearch(ctx context.Context, d *draft, req *tooldispatchv1.ApplyConfigRequest) (next Search, err error) {
	want := req.GetWebSearch()
	if want.GetProvider() == noProvider {
		return next, nil
	}
	next = Search{want.GetProvider(), Connection{URL: strings.TrimRight(want.GetUrl(), "/"), ByOperator: identity.From(ctx).Can(identity.Operate)}}
	if next.Provider == Brave {
		next.URL = cmp.Or(next.URL, braveURL)
	}
	if !d.checkPlainURL(next.URL, KindWebSearch+".url") {
		return Search{}, nil
	}
	if err := e.checkReach(ctx, d, next.URL, KindWebSearch+".url"); err != nil {
		return next, err
	}
	switch path := KindWebSearch + ".apiKey"; {
	case want.GetApiKey() == nil && next.Provider == Brave:
		d.violations.Add(path, "is required for Brave")
	case !httpguts.ValidHeaderFieldValue(want.GetApiKey().GetValue()):
		d.violations.Add(path, "must not hold a line break or control character")
	case want.GetApiKey() != nil:
		next.Secrets = make([]Secret, 1)
		next.Secrets[0], err = e.bind(ctx, d, &Server{Connection: d.Search.Connection}, "apiKey", path, &directoryv1.BindSecretRequest{
			Label: KindWebSearch + "/apiKey", Destination: next.URL, Source: want.GetApiKey(), DryRun: req.GetDryRun(), PlannedSecrets: req.GetPlannedSecrets(),
		})
	}
	return next, err
}

// checkPlainURL is for an address that paths are added to.
func (d *draft) checkPlainURL(address, path string) bool {
	if _, err := egress.ParseURL(address); err != nil {
		d.violations.Add(path, "%v", err)
		return false
	}
	if strings.ContainsAny(address, "?#") || hasControl(address) {
		d.violations.Add(path, "must not have a query, a fragment or control characters")
		return false
	}
	return true
}

func (d *draft) putFetch(want *tooldispatchv1.WebFetch) {
	if want.Enabled == nil {
		d.violations.Add(KindWebFetch+".enabled", "must be true or false")
	}
	next := Fetch{want.GetEnabled(), d.domains(want.GetAllowedDomains(), "allowedDomains"), d.domains(want.GetDeniedDomains(), "deniedDomains")}
	if slices.Contains(next.Denied, everyDomain) {
		d.violations.Add(KindWebFetch+".deniedDomains", `cannot have "*": list allowedDomains, or set enabled to false`)
	}
	action := "unchanged"
	if !reflect.DeepEqual(d.Fetch, next) {
		action, d.Fetch = "update", next
	}
	d.note(KindWebFetch, "organization", action, map[string]string{
		"enabled": strconv.FormatBool(next.Enabled), "allowed": strings.Join(next.Allowed, ","), "denied": strings.Join(next.Denied, ","),
	})
}

func (d *draft) domains(given []string, field string) (domains []string) {
	for i, raw := range given {
		domain := egress.DialledName(strings.TrimPrefix(raw, "*."))
		_, notAddress := netip.ParseAddr(domain)
		if _, err := egress.ParseHost(domain); raw != everyDomain && (err != nil || notAddress != nil && strings.ContainsAny(domain, ":[]")) {
			d.violations.Add(entryPath(KindWebFetch+"."+field, i), `must be a domain such as "example.com", with no scheme, port or path`)
		}
		domains = append(domains, domain)
	}
	return slices.Compact(slices.Sorted(slices.Values(domains)))
}

func (w *Web) webBindings() []string { return bindingsOf(w.Search.Secrets) }

func (w *Web) describeWeb(config *tooldispatchv1.GetConfigResponse, toOperator bool) (err error) {
	if !reflect.DeepEqual(w.Fetch, Fetch{}) {
		config.WebFetch = &tooldispatchv1.WebFetch{Enabled: new(w.Fetch.Enabled), AllowedDomains: w.Fetch.Allowed, DeniedDomains: w.Fetch.Denied}
	}
	if w.Search.Provider != "" {
		config.WebSearch = &tooldispatchv1.WebSearch{Provider: w.Search.Provider, Url: w.Search.URL}
	}
	for _, key := range w.Search.Secrets {
		config.WebSearch.ApiKey, err = key.source(toOperator)
	}
	return err
}

// source is where a secret comes from, without its value. Only the operator sees a command's arguments.
func (s Secret) source(toOperator bool) (*configv1.SecretSource, error) {
	source := &configv1.SecretSource{}
	err := proto.Unmarshal(s.Reference, source)
	if exec := source.GetExec(); exec != nil && !toOperator {
		exec.Args = nil
	}
	return source, err
}

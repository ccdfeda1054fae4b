package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/egress"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/secrets"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

// Provider is a server of models.
type Provider struct {
	// Spec is the entry as it was configured, without its keys.
	Spec *modelrouterv1.Provider
	// SecretIDs are the bindings in the vault: apiKey's, which may be empty, and then those of extraKeys.
	SecretIDs []string
	// ByOperator says that the operator chose the URL.
	ByOperator bool

	// URL is the base URL in effect, to which the keys are bound.
	URL      *url.URL
	Endpoint string
	// Origin changes with the name or the address.
	Origin string
	// habits has learntHabits by model name.
	habits *sync.Map

	// envKey and defaultModel are for a provider from the environment.
	envKey       Credential
	defaultModel string
}

// Credential is one of a provider's keys, or the lack of any.
type Credential struct {
	// Label names it in the audit trail.
	Label           string
	secretID, value string
}

// NewProvider fails if the base URL or protocol cannot be used.
func NewProvider(spec *modelrouterv1.Provider) (*Provider, error) {
	codec := protocol.Named(spec.GetProtocol())
	if codec == nil {
		return nil, fmt.Errorf("the protocol %q is unknown", spec.GetProtocol())
	}
	base, err := egress.ParseURL(strings.TrimRight(cmp.Or(spec.GetBaseUrl(), codec.DefaultURL()), "/"))
	if err != nil {
		return nil, err
	}
	// Azure's portal shows a bare host, or a dated address that wants another header for the key.
	if onAzure(base.Hostname()) && spec.GetProtocol() != protocol.Anthropic && (base.Path == "" || strings.HasPrefix(base.Path, "/openai")) {
		base = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: "/openai/v1"}
	}
	p := &Provider{Spec: spec, URL: base, Endpoint: codec.Endpoint(base), habits: new(sync.Map), envKey: Credential{Label: "none"}}
	// A name that is pointed at another server is another provider, and gets none of the first one's thinking.
	sum := sha256.Sum256([]byte(p.Endpoint))
	p.Origin = fmt.Sprintf("%s@%x", spec.GetName(), sum[:4])
	return p, nil
}

// Name is the part of a model's name before the slash.
func (p *Provider) Name() string { return p.Spec.GetName() }

// Codec is the provider's protocol.
func (p *Provider) Codec() protocol.Codec { return protocol.Named(p.Spec.GetProtocol()) }

// Equal compares what is stored.
func (p *Provider) Equal(other *Provider) bool {
	return proto.Equal(p.Spec, other.Spec) && slices.Equal(p.SecretIDs, other.SecretIDs) && p.ByOperator == other.ByOperator
}

// Credentials is never empty.
func (p *Provider) Credentials() (all []Credential) {
	for i, id := range p.SecretIDs {
		if id != "" {
			all = append(all, Credential{Label: KeyLabel(p.Name(), i), secretID: id})
		}
	}
	if all == nil {
		return []Credential{p.envKey}
	}
	return all
}

// KeyLabel names a provider's key in the vault, by its place in SecretIDs.
func KeyLabel(provider string, place int) string {
	if place == 0 {
		return "providers/" + provider + "/apiKey"
	}
	return fmt.Sprintf("providers/%s/extraKeys/%d", provider, place-1)
}

// ID changes when the credential is replaced.
func (c Credential) ID() string { return cmp.Or(c.secretID, c.Label) }

// Reveal returns a key of the calling user's provider. One that cannot be had is a *failure.Error.
func (p *Provider) Reveal(ctx context.Context, vault *secrets.Vault, c Credential) (key string, err error) {
	if key = c.value; c.secretID != "" {
		key, err = vault.Reveal(ctx, identity.From(ctx).OrgID, c.secretID, p.URL.String())
	}
	if status.Code(err) == codes.FailedPrecondition {
		return "", failure.New(failure.Authentication, "%s", status.Convert(err).Message())
	}
	if key = strings.TrimSpace(key); strings.ContainsFunc(key, unicode.IsControl) {
		return "", failure.New(failure.Authentication, "the API key holds a control character")
	}
	return key, err
}

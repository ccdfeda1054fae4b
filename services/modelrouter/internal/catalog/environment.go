package catalog

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/ffai/ffai/libs/identity"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

// Environment is what the server's variables give the default organisation. It is never stored.
type Environment struct {
	providers []*Provider
	// Model is FFAI_MODEL.
	Model string
}

// ReadEnvironment fails on a variable that cannot be used.
func ReadEnvironment(getenv func(string) string) (Environment, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	e := Environment{Model: get("FFAI_MODEL")}
	chosenProvider, chosenModel, ok := split(e.Model)
	if e.Model != "" && !ok {
		return e, fmt.Errorf("FFAI_MODEL is %q: want PROVIDER/NAME, such as openai/%s", e.Model, e.Model)
	}
	for _, vendor := range []struct{ name, protocol, model string }{
		{"openai", protocol.Responses, "gpt-5.6"},
		{"anthropic", protocol.Anthropic, "claude-sonnet-5-5"},
	} {
		keyName, urlName := strings.ToUpper(vendor.name)+"_API_KEY", strings.ToUpper(vendor.name)+"_BASE_URL"
		spec := &modelrouterv1.Provider{Name: vendor.name, Protocol: vendor.protocol, BaseUrl: strings.TrimRight(get(urlName), "/")}
		if spec.BaseUrl == "" && get(keyName) == "" {
			continue
		}
		// Chat Completions is the protocol that compatible servers have in common.
		if base, err := url.Parse(spec.BaseUrl); err == nil && spec.Protocol == protocol.Responses && spec.BaseUrl != "" && !servesResponses(base.Hostname()) {
			spec.Protocol = protocol.Chat
		}
		p, err := NewProvider(spec)
		if err != nil {
			return e, fmt.Errorf("%s %w", urlName, err)
		}
		p.ByOperator, p.defaultModel = true, vendor.model
		if key := get(keyName); key != "" {
			p.envKey = Credential{Label: "env/" + keyName, value: key}
		}
		if chosenProvider == vendor.name {
			p.defaultModel = chosenModel
		}
		e.providers = append(e.providers, p)
	}
	return e, nil
}

// servesResponses includes OpenAI's regional hosts.
func servesResponses(host string) bool {
	return strings.HasSuffix("."+host, ".api.openai.com") || onAzure(host)
}

// For is the part of the environment that an organisation gets.
func (e Environment) For(orgName string) Environment {
	if orgName != identity.DefaultOrg {
		return Environment{}
	}
	return e
}

package catalog

import (
	"strings"

	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
)

var vendors = []struct{ domain, name string }{
	{".openai.azure.com", "azure.ai.openai"}, {".cognitiveservices.azure.com", "azure.ai.openai"},
	{".services.ai.azure.com", "azure.ai.inference"}, {".amazonaws.com", "aws.bedrock"},
	{"generativelanguage.googleapis.com", "gcp.gemini"}, {"aiplatform.googleapis.com", "gcp.vertex_ai"},
	{".deepseek.com", "deepseek"}, {".groq.com", "groq"}, {".mistral.ai", "mistral_ai"}, {".x.ai", "x_ai"},
}

func vendorAt(host string) string {
	for _, vendor := range vendors {
		if strings.HasSuffix(host, vendor.domain) {
			return vendor.name
		}
	}
	return ""
}

func onAzure(host string) bool { return strings.HasPrefix(vendorAt(host), "azure.") }

// Vendor is the GenAI conventions' name for a model's provider. At an unknown address, it is whose protocol that speaks.
func (m *Model) Vendor() string {
	if m.Provider == nil {
		return "ffai"
	}
	if name := vendorAt(m.Provider.URL.Hostname()); name != "" {
		return name
	}
	if m.Provider.Spec.GetProtocol() == protocol.Anthropic {
		return "anthropic"
	}
	return "openai"
}

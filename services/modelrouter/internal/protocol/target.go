package protocol

import (
	"regexp"
	"strings"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
)

// Dialect is all that the encoding of a message depends on.
type Dialect struct {
	Protocol string
	// Origin is the provider whose thinking is sent back.
	Origin string
	// Forget sends no thinking back at all.
	Forget bool
	// Mistral wants call ids of nine characters, and an assistant between a tool and the user.
	Mistral bool
	// AlwaysReasoning wants reasoning_content on every tool call, as DeepSeek does.
	AlwaysReasoning bool
}

// Target is a model and the way to address it.
type Target struct {
	Habits
	Model *modelrouterv1.Model
	// MaxOutput caps the answer, unless it is zero.
	MaxOutput int
	// Effort is the reasoning that is wanted, or empty for the model's default.
	Effort string
	// openAI is the vendor's own server, not a compatible one. The other two switch thinking with fields of their own.
	openAI, deepSeek, qwen bool
}

var (
	mistralFamily = regexp.MustCompile(`(?i)(mi[sx]|minis|magis|codes|devs|pix)tral`)
	// openAIReasoner matches the models that refuse max_tokens, wherever they are hosted.
	openAIReasoner = regexp.MustCompile(`^(o\d|gpt-([5-9]|\d\d\.))`)
	plainModel     = regexp.MustCompile(`^(ft:)?(gpt-[34]|chatgpt|gpt-.*-chat)`)
)

// NewTarget infers a server's habits from its host and the model's name.
func NewTarget(protocol, origin, host string, model *modelrouterv1.Model) Target {
	t := Target{Model: model, MaxOutput: int(model.GetMaxOutputTokens()), Effort: model.GetReasoning(), openAI: host == "api.openai.com"}
	switch t.Protocol, t.Origin = protocol, origin; protocol {
	case Chat:
		t.deepSeek, t.qwen = strings.HasSuffix(host, ".deepseek.com"), strings.HasSuffix(host, ".aliyuncs.com")
		t.Mistral, t.AlwaysReasoning = mistralFamily.MatchString(host) || mistralFamily.MatchString(model.GetName()), t.deepSeek
		t.completionCap, t.NoUsageOption = t.openAI || openAIReasoner.MatchString(model.GetName()), strings.HasSuffix(host, ".mistral.ai")
	case Responses:
		t.plain = plainModel.MatchString(model.GetName())
	}
	return t
}

// Codec is the target's protocol.
func (d Dialect) Codec() Codec { return Named(d.Protocol) }

func (d Dialect) replays(origin string) bool {
	return origin == d.Origin && !d.Forget
}

// Bridge is the message, usually none, that must stand between two roles. At
// the end of the prompt, next is the assistant's.
func (d Dialect) Bridge(previous, next chatv1.Role) *chatv1.Message {
	switch {
	case previous == chatv1.Role_ROLE_ASSISTANT && next == chatv1.Role_ROLE_ASSISTANT:
		return goOn
	case d.Mistral && previous == chatv1.Role_ROLE_TOOL && next == chatv1.Role_ROLE_USER:
		return silence
	}
	return nil
}

var (
	goOn    = &chatv1.Message{Role: chatv1.Role_ROLE_USER, Parts: []*chatv1.Part{{Kind: &chatv1.Part_Text{Text: "Continue."}}}}
	silence = &chatv1.Message{Role: chatv1.Role_ROLE_ASSISTANT}
)

// CapField is the field of a request that limits the answer's length.
func (t Target) CapField() string {
	switch {
	case t.Protocol == Responses:
		return "max_output_tokens"
	case t.Protocol == Chat && t.completionCap:
		return "max_completion_tokens"
	}
	return "max_tokens"
}

// MayReason is false for a Responses model that refuses to be asked for its reasoning.
func (t Target) MayReason() bool { return !t.plain }

// cacheKey groups a session's requests. Compatible servers may refuse the field.
func (t Target) cacheKey(sessionID string) string {
	if t.openAI {
		return sessionID
	}
	return ""
}

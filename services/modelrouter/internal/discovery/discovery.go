// Package discovery asks providers which models they serve.
package discovery

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/pricing"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
	"github.com/ffai/ffai/services/modelrouter/internal/provider"
	"github.com/ffai/ffai/services/modelrouter/internal/settings"
)

const (
	timeout = 20 * time.Second
	maxList = 16 << 20
)

// Server serves CatalogService.
type Server struct {
	modelrouterv1.UnsafeCatalogServiceServer
	Editor *settings.Editor
}

// ListPrices returns the built-in table.
func (*Server) ListPrices(context.Context, *modelrouterv1.ListPricesRequest) (*modelrouterv1.ListPricesResponse, error) {
	return pricing.Table(), nil
}

// DiscoverModels reads a provider's list of models, and may save it.
func (s *Server) DiscoverModels(ctx context.Context, req *modelrouterv1.DiscoverModelsRequest) (*modelrouterv1.DiscoverModelsResponse, error) {
	known, err := s.Editor.Catalogs.Get(ctx)
	if err != nil {
		return nil, err
	}
	p := known.Provider(req.GetName())
	if p == nil {
		return nil, status.Errorf(codes.NotFound, "there is no provider named %q", req.GetName())
	}
	credential := p.Credentials()[0]
	event := &auditv1.Event{Type: "provider.queried", Subject: p.Name(), Attributes: map[string]string{"secret": credential.Label}}
	if err := outbox.Record(ctx, s.Editor.DB.As(store.ScopeOf(ctx)), event); err != nil {
		return nil, err
	}
	resp := new(modelrouterv1.DiscoverModelsResponse)
	key, err := p.Reveal(ctx, s.Editor.Vault, credential)
	if err == nil {
		resp.Models, err = s.fetch(ctx, p, key)
	}
	if failed, ok := errors.AsType[*failure.Error](err); ok {
		return nil, status.Error(codes.FailedPrecondition, failed.Public(p.Name(), key).Message)
	}
	if err != nil || !req.GetSave() {
		return resp, err
	}
	added, err := s.Editor.AddModels(ctx, p.Name(), resp.GetModels())
	resp.Added = int32(added)
	return resp, err
}

func (s *Server) fetch(ctx context.Context, p *catalog.Provider, key string) ([]*modelrouterv1.Model, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, failure.Interrupted("no answer within %s", timeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.Endpoint, nil)
	if err != nil {
		return nil, err
	}
	// The list lies beside the protocol's own endpoint.
	parent := strings.TrimSuffix(req.URL.Path, "/completions")
	req.URL.Path, req.URL.RawPath = parent[:strings.LastIndexByte(parent, '/')]+"/models", ""
	if p.Spec.GetProtocol() == protocol.Anthropic {
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&limit=1000", "&")
	}
	protocol.Named(p.Spec.GetProtocol()).Authorize(req.Header, key)
	resp, err := s.Editor.Guard.Client(identity.From(ctx).OrgID, p.ByOperator).Do(req)
	if err != nil {
		return nil, provider.Unreachable(ctx, err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxList))
	switch {
	case err != nil:
		return nil, provider.Unreachable(ctx, err)
	case resp.StatusCode != http.StatusOK:
		return nil, failure.FromResponse(resp.StatusCode, resp.Header, body)
	}
	return parse(body)
}

func parse(body []byte) (models []*modelrouterv1.Model, _ error) {
	list := gjson.ParseBytes(body)
	if !list.IsArray() {
		list = list.Get("data")
	}
	if !json.Valid(body) || !list.IsArray() {
		return nil, failure.New(failure.Configuration, "the answer is not a list of models of at most %d MiB: check the provider's baseUrl", maxList>>20)
	}
	for _, item := range list.Array() {
		if model := describe(item); model.Validate() == nil && text.Storable(model.GetName()) == model.GetName() {
			models = append(models, model)
		}
	}
	return models, nil
}

// describe reads the fields that vLLM, OpenRouter, Groq, Mistral, llama.cpp and Anthropic add.
func describe(item gjson.Result) *modelrouterv1.Model {
	model := &modelrouterv1.Model{Name: item.Get("id").Str}
	for _, path := range []string{"max_model_len", "context_length", "context_window", "max_context_length", "meta.n_ctx", "max_input_tokens"} {
		model.ContextWindow = cmp.Or(model.ContextWindow, int32(max(0, min(item.Get(path).Int(), math.MaxInt32))))
	}
	model.Vision = cmp.Or(ability(item, "capabilities.vision", "architecture.input_modalities", "image"), ability(item, "capabilities.image_input.supported", "input_modalities", "image"))
	model.Tools = ability(item, "capabilities.function_calling", "supported_parameters", "tools")
	if input, output := perMillion(item, "prompt"), perMillion(item, "completion"); input != nil && output != nil {
		model.Price = &modelrouterv1.Price{Input: *input, Output: *output, CacheRead: perMillion(item, "input_cache_read"), CacheWrite: perMillion(item, "input_cache_write")}
	}
	return model
}

// ability is nil unless the server has a flag for it, or a list that it would be in.
func ability(item gjson.Result, flag, list, member string) *bool {
	if found := item.Get(flag); found.IsBool() {
		return new(found.Bool())
	}
	if found := item.Get(list); found.IsArray() {
		return new(slices.ContainsFunc(found.Array(), func(each gjson.Result) bool { return each.Str == member }))
	}
	return nil
}

// perMillion reads OpenRouter's dollars per token, which are negative when the price varies.
func perMillion(item gjson.Result, name string) *float64 {
	perToken, err := strconv.ParseFloat(item.Get("pricing."+name).String(), 64)
	if err != nil || perToken < 0 || math.IsNaN(perToken) {
		return nil
	}
	return new(math.Round(perToken*1e12) / 1e6)
}

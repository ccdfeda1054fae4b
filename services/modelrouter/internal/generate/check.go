package generate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/decide"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/pipeline"
	"github.com/ffai/ffai/services/modelrouter/internal/signals"
)

const (
	testTimeout = 30 * time.Second
	testTokens  = 256
	// leastPrompt stands in for a prompt that is not yet known, in tokens.
	leastPrompt = 500
)

// ListModels lists the models that the caller may use.
func (g *Generator) ListModels(ctx context.Context, req *modelrouterv1.ListModelsRequest) (*modelrouterv1.ListModelsResponse, error) {
	known, err := g.Pipeline.Catalogs.Get(ctx)
	if err != nil {
		return nil, err
	}
	resp, caller := &modelrouterv1.ListModelsResponse{Demo: known.Demo()}, catalog.Caller{Principal: identity.From(ctx), Project: req.GetProject()}
	if req.GetAll() && !caller.Can(identity.ConfigManage) {
		return nil, status.Error(codes.PermissionDenied, "listing every model needs the permission config.manage")
	}
	for _, m := range known.Models {
		if req.GetAll() || known.Forbids(caller, m) == nil {
			detail := proto.CloneOf(m.Spec)
			detail.Name = m.Name
			resp.Models, resp.Details = append(resp.Models, m.Name), append(resp.Details, detail)
		}
	}
	plan, err := g.Pipeline.Preview(ctx, &pipeline.Request{Project: req.GetProject()}, known, caller.Principal, false)
	resp.DefaultModel, resp.Profiles = plan.Route.GetModel(), known.Profiles(caller)
	return resp, err
}

// CheckModel lets a message be refused before it is stored.
func (g *Generator) CheckModel(ctx context.Context, req *modelrouterv1.CheckModelRequest) (*modelrouterv1.CheckModelResponse, error) {
	known, err := g.Pipeline.Catalogs.Get(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := g.Pipeline.Preview(ctx, &pipeline.Request{
		Request: signals.Request{Tokens: leastPrompt}, Model: req.GetModel(),
		Project: req.GetProject(), UnnamedProject: req.GetProject() == "" && req.GetProjectId() != "",
	}, known, identity.From(ctx), false)
	switch refusal := plan.Refusal; {
	case refusal == nil && err == nil:
		return &modelrouterv1.CheckModelResponse{Model: plan.Models[0].Name, Window: window(plan.Models[0])}, nil
	case refusal == nil:
	case refusal.Kind == failure.Forbidden || refusal.Kind == failure.Budget || refusal.Kind == failure.RateLimited:
		return nil, failure.AsStatus(refusal)
	case !decide.Automatic(req.GetModel()):
		return nil, fault.Invalid("model", "%v", refusal)
	}
	return &modelrouterv1.CheckModelResponse{}, err
}

// TestProvider asks a provider's model for a few words, in a call like any other.
func (g *Generator) TestProvider(ctx context.Context, req *modelrouterv1.TestProviderRequest) (*modelrouterv1.TestProviderResponse, error) {
	known, err := g.Pipeline.Catalogs.Get(ctx)
	if err != nil {
		return nil, err
	}
	p, resp := known.Provider(req.GetName()), &modelrouterv1.TestProviderResponse{Model: req.GetName() + "/" + req.GetModel()}
	if p == nil {
		return nil, status.Errorf(codes.NotFound, "there is no provider named %q", req.GetName())
	}
	if req.GetModel() == "" {
		first := slices.IndexFunc(known.Models, func(m *catalog.Model) bool { return m.Provider == p && !m.Spec.GetEmbedding() })
		if first < 0 {
			return nil, fault.Invalid("model", "the provider lists no model that chats, so name one")
		}
		resp.Model = known.Models[first].Name
	}
	limited, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	started := time.Now()
	_, err = g.Ask(limited, &pipeline.Request{
		Request: signals.Request{Text: "Reply with the word OK.", Task: &modelrouterv1.Task{TaskType: "test"}}, Model: resp.GetModel(), MaxOutput: testTokens, Once: true,
	}, "")
	resp.LatencyMs = int32(time.Since(started).Milliseconds())
	switch failed, ok := errors.AsType[*failure.Error](err); {
	case ok:
		resp.Error = failed.Message
	case err != nil && limited.Err() != nil && ctx.Err() == nil:
		resp.Error = fmt.Sprintf("%s: no answer within %s", resp.GetModel(), testTimeout)
	case err != nil:
		return nil, err
	}
	return resp, nil
}

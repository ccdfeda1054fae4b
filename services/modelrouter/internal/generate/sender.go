package generate

import (
	"context"

	"github.com/ffai/ffai/libs/identity"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/answer"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/demo"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/pipeline"
	"github.com/ffai/ffai/services/modelrouter/internal/prompt"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
	"github.com/ffai/ffai/services/modelrouter/internal/provider"
)

// maxBody is the lowest of the vendors' limits.
const maxBody = 32_000_000

// Sender asks a model in its own protocol, from a prompt in FFAI's types.
type Sender struct {
	prompts *prompt.Cache
	req     *modelrouterv1.GenerateRequest
	send    answer.Send
	// Answer is the latest attempt's.
	Answer *answer.Builder
	asked  *catalog.Model

	approach catalog.Approach
	wasEmpty bool
}

// NewSender delivers live events to send.
func (g *Generator) NewSender(req *modelrouterv1.GenerateRequest, send answer.Send) *Sender {
	return &Sender{prompts: g.Prompts, req: req, send: send}
}

// Send implements pipeline.Sender.
func (s *Sender) Send(ctx context.Context, attempt pipeline.Attempt) (report pipeline.Report, err error) {
	if s.asked = attempt.Model; attempt.Model.Provider == nil {
		s.Answer = answer.New(attempt.Model.Name, s.send)
		return report, demo.Answer(ctx, s.req, s.Answer)
	}
	s.approach.Aim(attempt.Model, attempt.MaxOutput)
	s.Answer = answer.New(s.approach.Origin, s.send)
	err = s.stream(ctx, attempt, s.approach.Target)
	report = pipeline.Report{Answer: s.Answer, Usage: s.Answer.Usage, OutputBytes: s.Answer.Size(), Cut: s.Answer.Full()}
	if report.Again = s.approach.Learn(err); err == nil && s.Answer.Empty() && s.Answer.Stop == answer.Done && !s.wasEmpty {
		s.wasEmpty, report.Again, err = true, true, failure.Interrupted("the answer was empty")
	}
	return report, err
}

func (s *Sender) stream(ctx context.Context, attempt pipeline.Attempt, target protocol.Target) error {
	body, err := s.prompts.Encode(identity.From(ctx).OrgID, target, s.req)
	if err != nil {
		return failure.New(failure.InvalidRequest, "the prompt cannot be encoded: %v", err)
	}
	if body.Size > maxBody {
		tooLarge := failure.New(failure.Overflow, "the prompt has %d bytes, and the limit is %d", body.Size, maxBody)
		tooLarge.FittingShare = maxBody / float64(body.Size)
		return tooLarge
	}
	return provider.Attempt{
		Client: attempt.Client, Codec: target.Codec(), Endpoint: attempt.Model.Provider.Endpoint, Key: attempt.Key, Body: body, Stall: attempt.Stall,
	}.Run(ctx, s.Answer)
}

// Restart implements pipeline.Sender.
func (s *Sender) Restart(reason, from, to string) error {
	if from == to {
		return s.Answer.Withdraw(reason)
	}
	return s.send(&modelrouterv1.GenerateResponse{Event: &modelrouterv1.GenerateResponse_Restarted{Restarted: &modelrouterv1.Restarted{Reason: reason, FromModel: from, ToModel: to}}})
}

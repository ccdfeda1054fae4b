package relay

import (
	"cmp"
	"context"
	"net/http"
	"time"

	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	"github.com/ffai/ffai/services/modelrouter/internal/answer"
	"github.com/ffai/ffai/services/modelrouter/internal/catalog"
	"github.com/ffai/ffai/services/modelrouter/internal/demo"
	"github.com/ffai/ffai/services/modelrouter/internal/failure"
	"github.com/ffai/ffai/services/modelrouter/internal/pipeline"
	"github.com/ffai/ffai/services/modelrouter/internal/prompt"
	"github.com/ffai/ffai/services/modelrouter/internal/protocol"
	"github.com/ffai/ffai/services/modelrouter/internal/provider"
	"github.com/ffai/ffai/services/modelrouter/internal/translate"
)

const (
	// maxQuiet is how long a client hears nothing from a provider that is sending. Clients give up after some minutes.
	maxQuiet = 30 * time.Second
	// maxAnswer is more than a turn's, which has to be stored and sent back.
	maxAnswer = 16 << 20
)

// conversing asks models for an answer.
type conversing struct {
	*client
	req     *translate.Request
	prompts *prompt.Cache

	approach catalog.Approach

	answer *answer.Builder
	// writer is set while an answer is being translated as it comes.
	writer *translate.Writer
}

// Send implements pipeline.Sender.
func (c *conversing) Send(ctx context.Context, attempt pipeline.Attempt) (report pipeline.Report, err error) {
	if c.writer = nil; c.req.Stream {
		c.start(attempt, eventType)
	} else {
		c.start(attempt, jsonType)
	}
	switch p := attempt.Model.Provider; {
	case p == nil:
		c.listen(attempt.Model.Name)
		if err = demo.Answer(ctx, c.req.Prompt, c.answer); err == nil {
			err = c.conclude()
		}
	case p.Spec.GetProtocol() == c.req.Protocol:
		c.approach.Aim(attempt.Model, attempt.MaxOutput)
		err = c.pass(ctx, c.approach.Target)
	default:
		c.approach.Aim(attempt.Model, attempt.MaxOutput)
		c.approach.Effort = c.req.Effort(c.approach.Target)
		err = c.translate(ctx, c.approach.Target)
		report.Again = c.approach.Learn(err) && !c.begun
	}
	report.Usage, report.OutputBytes, report.Cut, report.Committed = c.answer.Usage, c.answer.Size(), c.answer.Full(), c.begun
	report.Answer = c.answer
	return report, err
}

func (c *conversing) pass(ctx context.Context, target protocol.Target) error {
	c.answer = newAnswer(target.Origin, discard)
	if c.req.DearerTier() != nil {
		c.warn("the faster tier has no price, and was left out")
	}
	request := c.passing(c.req.Passed(target), "")
	request.Tap = func(resp *http.Response, decoding *protocol.Stream) provider.Stream {
		returned(c.headers, resp.Header, request.Key)
		if c.req.Stream {
			return &events{Stream: decoding, conversing: c}
		}
		return &document{Stream: decoding, conversing: c}
	}
	if err := request.Run(ctx, c.answer); err != nil || c.rest != nil {
		return err
	}
	// The provider sent a stream for a document, or a document for a stream.
	return c.conclude()
}

func (c *conversing) translate(ctx context.Context, target protocol.Target) error {
	c.listen(target.Origin)
	if sent := target.EffortSent(); sent != target.Effort {
		c.warn("the model refuses the reasoning effort " + target.Effort + ", and got " + cmp.Or(sent, "its default"))
	}
	if c.req.WebSearch {
		c.warn("the vendor's web search was left out")
	}
	// The client's cap was meant for another model, and may be more than this one accepts.
	if most := cmp.Or(int(target.Model.GetMaxOutputTokens()), c.attempt.Model.OutputCeiling); most > 0 {
		target.MaxOutput = min(target.MaxOutput, most)
	}
	body, err := c.req.Translated(c.prompts, target)
	if err != nil {
		return failure.New(failure.InvalidRequest, "the request cannot be translated: %v", err)
	}
	request := c.asking(body)
	if c.writer != nil {
		request.Tap = func(_ *http.Response, decoding *protocol.Stream) provider.Stream { return translating{decoding, c} }
	}
	if err := request.Run(ctx, c.answer); err != nil {
		return err
	}
	return c.conclude()
}

func newAnswer(origin string, send answer.Send) *answer.Builder {
	started := answer.New(origin, send)
	started.MaxSize = maxAnswer
	return started
}

func discard(*modelrouterv1.GenerateResponse) error { return nil }

// listen starts an answer whose text a streaming client gets as it comes.
func (c *conversing) listen(origin string) {
	if !c.req.Stream {
		c.answer = newAnswer(origin, discard)
		return
	}
	c.writer = c.req.NewWriter(c.attempt.Model.Name)
	repeating := false
	c.answer = newAnswer(origin, func(event *modelrouterv1.GenerateResponse) error {
		// An answer starts over only to take back a call, and calls are sent last.
		switch repeating = repeating || event.GetRestarted() != nil; {
		case repeating || event.GetToolCall() != nil:
			return nil
		case event.GetText() != "":
			c.writer.Text(event.GetText())
		default:
			c.writer.Thinking(event.GetThinking())
		}
		return c.write(c.writer.Take())
	})
}

// conclude words the end of a whole answer.
func (c *conversing) conclude() error {
	message, err := c.answer.Finish()
	if err != nil {
		return err
	}
	if c.writer == nil {
		c.writer = c.req.NewWriter(c.attempt.Model.Name)
		c.writer.Replay(message)
	}
	usage := c.answer.Usage
	if usage == nil {
		usage = &chatv1.Usage{InputTokens: int64(c.req.Signals().Tokens), OutputTokens: int64(prompt.Tokens(c.answer.Size()))}
	}
	err = c.writer.End(message, c.answer.Stop, usage)
	c.rest = c.writer.Take()
	return err
}

// translating keeps a client's stream alive while a provider's is.
type translating struct {
	*protocol.Stream
	*conversing
}

func (t translating) Feed(piece []byte) error {
	// Text that came with an error is delivered too, so that timing does not decide whether a failover happens.
	if err := cmp.Or(t.Stream.Feed(piece), t.answer.Flush()); err != nil || time.Since(t.heard) < maxQuiet || len(piece) == 0 {
		return err
	}
	t.writer.Ping()
	return t.write(t.writer.Take())
}

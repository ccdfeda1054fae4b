package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/secrets"
	sandboxv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
	"github.com/ffai/ffai/services/tooldispatch/internal/progress"
	"github.com/ffai/ffai/services/tooldispatch/internal/registry"
	"github.com/ffai/ffai/services/tooldispatch/internal/renewal"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
)

// renewInterval leaves a token, which has two minutes when it is new, time for a renewal to fail.
const renewInterval = 30 * time.Second

// call implements registry.Executor and registry.Checker.
type call struct {
	track *Track
	tool  *tool
	site  registry.Site
}

func (*call) Warm() bool { return false }

func (c *call) Schema(context.Context) (*schema.Schema, error) { return c.tool.Schema, nil }

func (c *call) Check(input schema.Input) error {
	_, err := c.tool.plan(input, c.site)
	return err
}

func (c *call) Prepare(ctx context.Context) error {
	state, err := c.track.Ask(ctx)
	if state.GetProblem() != "" {
		return outcome.Fail("The tool was not run: %s%s.", noSandbox, state.GetProblem())
	}
	return err
}

func (c *call) Run(ctx context.Context, input schema.Input) *outcome.Outcome {
	p, err := c.tool.plan(input, c.site)
	if err != nil {
		return outcome.Failed("%v", registry.InvalidInput(err))
	}
	revealed := map[string]string{}
	for _, secret := range p.Secrets {
		if revealed[secret.Name], err = c.track.Vault.Reveal(ctx, identity.From(ctx).OrgID, secret.BindingID, p.Destination); err != nil {
			return outcome.NotRun("its credential could not be read: " + status.Convert(err).Message())
		}
	}
	command := &sandboxv1.Command{
		Argv: p.argv, Env: map[string]string{}, Files: map[string][]byte{}, Mounts: p.Mounts, AllowedHosts: p.Hosts, ByOperator: p.ByOperator, SessionId: p.sessionID, Image: p.Image,
		Limits: &sandboxv1.Limits{Seconds: p.Limits.Seconds, MemoryMb: p.Limits.MemoryMB, Processes: p.Limits.Processes, DiskMb: p.Limits.DiskMB, OutputKb: p.Limits.OutputKB},
	}
	p.equip(command, revealed)
	heard := transcript{hidden: slices.Collect(maps.Values(revealed))}
	if err := heard.follow(ctx, c.track, command, p.stdin); err != nil {
		return c.interrupted(ctx, err, heard.started)
	}
	answer := outcome.Answered(heard.words(), nil, heard.GetCode() != 0 || heard.GetLimit() != "")
	if token := heard.token.Load(); token != nil {
		ctx = identity.WithToken(ctx, *token)
	}
	answer.Result.Files, answer.Result.Images = heard.GetFiles(), c.track.pictures(ctx, heard.GetFiles())
	return answer
}

// refusals are the sandbox runner's own words. Any other error may hide a start.
var refusals = []codes.Code{codes.InvalidArgument, codes.FailedPrecondition, codes.ResourceExhausted, codes.Aborted, codes.PermissionDenied, codes.Unauthenticated}

func (c *call) interrupted(ctx context.Context, err error, started bool) *outcome.Outcome {
	switch cause := status.Convert(err); {
	case ctx.Err() != nil:
		return outcome.Unknown(context.Cause(ctx).Error())
	case !started && slices.Contains(refusals, cause.Code()):
		return outcome.Failed("The tool was not run: %s.", cause.Message())
	case c.tool.Kind == policy.Read:
		return outcome.Failed("The command was interrupted: %s.", cause.Message())
	default:
		return outcome.Unknown(cause.Message())
	}
}

// transcript is all that came of a command. The sandbox bounds its size.
type transcript struct {
	// hidden are the secrets that it was given.
	hidden         []string
	started        bool
	stdout, stderr []byte
	*sandboxv1.Finished
	// token is nil until it has been renewed.
	token atomic.Pointer[string]
}

func (t *transcript) follow(ctx context.Context, track *Track, command *sandboxv1.Command, stdin string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := track.Sandbox.RunSandboxed(ctx)
	if err != nil {
		return err
	}
	// If these fail, Recv says why.
	_ = stream.Send(&sandboxv1.RunSandboxedRequest{Event: &sandboxv1.RunSandboxedRequest_Command{Command: command}})
	if stdin != "" {
		_ = stream.Send(&sandboxv1.RunSandboxedRequest{Event: &sandboxv1.RunSandboxedRequest_Stdin{Stdin: []byte(stdin)}})
	}
	_ = stream.Send(&sandboxv1.RunSandboxedRequest{Event: &sandboxv1.RunSandboxedRequest_Stdin{}})
	if command.GetSessionId() != "" {
		go t.renew(ctx, track, stream)
	}
	for t.Finished == nil {
		event, err := stream.Recv()
		if err != nil {
			return err
		}
		t.started, t.Finished = true, event.GetFinished()
		t.stdout, t.stderr = append(t.stdout, event.GetStdout()...), append(t.stderr, event.GetStderr()...)
		if len(event.GetStdout()) > 0 {
			t.report(ctx, t.stdout)
		} else if len(event.GetStderr()) > 0 {
			t.report(ctx, t.stderr)
		}
	}
	return nil
}

func (t *transcript) report(ctx context.Context, output []byte) {
	progress.Of(ctx).Report(func() string { return withoutCutSecret(secrets.Redact(string(output), t.hidden...), t.hidden) })
}

// renew keeps the user's token fresh, so that a long script's files can still be stored.
func (t *transcript) renew(ctx context.Context, track *Track, stream sandboxv1.SandboxService_RunSandboxedClient) {
	for beat.Sleep(ctx, renewInterval) == nil {
		if token, err := renewal.Token(ctx, track.Directory); err == nil {
			t.token.Store(&token)
			_ = stream.Send(&sandboxv1.RunSandboxedRequest{Event: &sandboxv1.RunSandboxedRequest_Token{Token: token}})
		}
	}
}

// words is the transcript for a model, without the secrets.
func (t *transcript) words() string {
	var parts []string
	for i, output := range [][]byte{t.stdout, t.stderr} {
		text := secrets.Redact(string(output), t.hidden...)
		if t.GetLimit() != "" {
			text = withoutCutSecret(text, t.hidden)
		}
		if text = strings.TrimRight(text, "\n"); text != "" {
			parts = append(parts, []string{"", "[standard error]\n"}[i]+text)
		}
	}
	if t.garbled() {
		parts = append(parts, "[Some of this output is not UTF-8 text, and is garbled here: it is binary, or in an unknown encoding such as GBK or UTF-16. Do not rely on it until it is converted.]")
	}
	if t.GetLimit() != "" {
		parts = append(parts, "[The command was stopped at "+t.GetLimit()+". What it did until then may have taken effect.]")
	} else if t.GetCode() != 0 {
		parts = append(parts, fmt.Sprintf("[The command ended with code %d.]", t.GetCode()))
	}
	for _, file := range t.GetFiles() {
		parts = append(parts, fmt.Sprintf("[Saved in the conversation and shown to the user: %q, %d bytes]", file.GetName(), file.GetSize()))
	}
	for _, note := range t.GetNotes() {
		parts = append(parts, "["+secrets.Redact(note, t.hidden...)+"]")
	}
	return cmp.Or(strings.Join(parts, "\n"), "[The command succeeded and printed nothing.]")
}

// garbled overlooks a last character that a limit cut short. UTF-16 without a mark can be valid UTF-8, but has NULs.
func (t *transcript) garbled() bool {
	return slices.ContainsFunc([][]byte{t.stdout, t.stderr}, func(output []byte) bool {
		for cut := 1; t.GetLimit() != "" && cut < utf8.UTFMax && len(output) > 0 && !utf8.Valid(output); cut++ {
			output = output[:len(output)-1]
		}
		return !utf8.Valid(output) || slices.Contains(output, 0)
	})
}

// withoutCutSecret drops the start of a secret from the end of output that stops short.
func withoutCutSecret(text string, hidden []string) string {
	for _, secret := range hidden {
		for n := min(len(secret), len(text)); n > 0; n-- {
			if rest, found := strings.CutSuffix(text, secret[:n]); found {
				text = rest
				break
			}
		}
	}
	return text
}

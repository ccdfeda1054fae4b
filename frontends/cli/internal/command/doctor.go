package command

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/frontends/cli/internal/login"
	"github.com/ffai/ffai/frontends/cli/internal/terminal"
	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/pauses"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	gatewayv1 "github.com/ffai/ffai/proto/ffai/gateway/v1"
	modelrouterv1 "github.com/ffai/ffai/proto/ffai/modelrouter/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	trajectoryv1 "github.com/ffai/ffai/proto/ffai/trajectory/v1"
)

const (
	probeTimeout = 10 * time.Second
	// toolsTimeout allows for MCP servers that have yet to be started.
	toolsTimeout = time.Minute
)

// doctor prints each finding as it is made.
type doctor struct {
	out      io.Writer
	client   *api.Client
	failures int
	// providerPaused explains a message that has no model to go to.
	providerPaused bool
}

func doctorCommand() *cobra.Command {
	return &cobra.Command{Use: "doctor", Short: i18n.T("Check the installation, and say how to fix what is wrong"), Args: arguments(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		d := doctor{out: cmd.OutOrStdout()}
		found, err := login.Find()
		d.checkMachine(found.Local)
		d.checkServer(cmd.Context(), found, err)
		if d.failures > 0 {
			return i18n.Errorf("checks that failed: %d", d.failures)
		}
		return nil
	}}
}

func (d *doctor) report(mark, subject, finding, fix string) {
	fmt.Fprintf(d.out, "%s%s %s: %s\n", mark, strings.Repeat(" ", max(0, 4-terminal.Width(mark))), terminal.Line(subject), terminal.Line(finding))
	if fix != "" {
		fmt.Fprintln(d.out, "    ", fix)
	}
}

func (d *doctor) pass(subject, finding string)      { d.report(i18n.T("ok"), subject, finding, "") }
func (d *doctor) warn(subject, finding, fix string) { d.report(i18n.T("note"), subject, finding, fix) }

// fail takes no fix when the finding names its own.
func (d *doctor) fail(subject, finding, fix string) {
	d.failures++
	d.report(i18n.T("FAIL"), subject, finding, fix)
}

func (d *doctor) checkServer(ctx context.Context, found login.Login, loginErr error) {
	if found.URL == "" {
		d.fail(i18n.T("server"), loginErr.Error(), "")
		return
	}
	if d.client = api.New(found.URL, ""); !d.checkReady(ctx) {
		return
	}
	if loginErr != nil {
		d.fail(i18n.T("token"), loginErr.Error(), "")
		return
	}
	d.client = api.New(found.URL, found.Token)
	me, err := within(ctx, probeTimeout, directory(d.client).GetMe, &directoryv1.GetMeRequest{})
	if err != nil {
		d.fail(i18n.T("token"), err.Error(), "")
		return
	}
	d.pass(i18n.T("token"), describeUser(me))
	d.checkServices(ctx)
	if slices.Contains(me.Permissions, identity.ConfigManage) {
		d.checkPauses(ctx)
	}
	d.checkModel(ctx)
	d.checkTools(ctx)
	d.checkSandbox(ctx)
	if slices.Contains(me.Permissions, identity.AuditRead) {
		d.checkAudit(ctx)
	}
}

// checkReady reports whether the server is there to be asked more.
func (d *doctor) checkReady(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch err := d.client.Ready(ctx); {
	case err == nil:
		d.pass(i18n.T("server"), i18n.T("%s is ready", d.client.URL()))
	case api.StatusOf(err) == http.StatusServiceUnavailable:
		d.fail(i18n.T("server"), i18n.T("%s is not ready", d.client.URL()), seeLog())
	case d.client.Reached():
		d.fail(i18n.T("server"), err.Error(), i18n.T("Check that the URL is that of an FFAI server."))
		return false
	default:
		d.fail(i18n.T("server"), err.Error(), "")
		return false
	}
	return true
}

func seeLog() string { return i18n.T("The server's log names the cause.") }

func (d *doctor) checkServices(ctx context.Context) {
	status, err := within(ctx, probeTimeout, gatewayv1.NewGatewayServiceClient(d.client).GetStatus, &gatewayv1.GetStatusRequest{})
	if err != nil {
		d.fail(i18n.T("services"), err.Error(), seeLog())
		return
	}
	d.pass(i18n.T("server version"), status.Version)
	var serving []string
	for _, service := range status.Services {
		if service.Serving {
			serving = append(serving, service.Name)
		} else {
			d.fail(service.Name, i18n.T("not serving"), i18n.T("Check that it is running and can reach Postgres and NATS; its log names the cause."))
		}
	}
	if len(serving) > 0 {
		d.pass(i18n.T("serving"), strings.Join(serving, ", "))
	}
}

func (d *doctor) checkPauses(ctx context.Context) {
	list, err := within(ctx, probeTimeout, directoryv1.NewPauseServiceClient(d.client).ListPauses, &directoryv1.ListPausesRequest{})
	if err != nil {
		d.fail(i18n.T("pauses"), err.Error(), seeLog())
	}
	for _, pause := range list.GetPauses() {
		target := pause.GetTarget()
		what, where := strings.TrimSpace(target.GetKind()+" "+target.GetName()), "--org "+target.GetOrg()
		if target.GetEverywhere() {
			where = "--everywhere"
		}
		d.providerPaused = d.providerPaused || target.GetKind() == pauses.Provider
		d.warn(what, i18n.T("paused by %s: %s", pause.Creator, pause.Reason), i18n.T("To lift it: ffai resume %s", terminal.Line(what+" "+where)))
	}
}

func (d *doctor) checkModel(ctx context.Context) {
	subject := i18n.T("model")
	list, err := within(ctx, probeTimeout, modelrouterv1.NewModelRouterServiceClient(d.client).ListModels, &modelrouterv1.ListModelsRequest{})
	switch {
	case err != nil:
		d.fail(subject, err.Error(), seeLog())
	case list.Demo:
		d.warn(subject, i18n.T("no provider is configured, so the demo model answers"), i18n.T("Add one with `ffai apply`, or start the server with OPENAI_API_KEY or ANTHROPIC_API_KEY."))
	case list.DefaultModel == "" && d.providerPaused:
		d.fail(subject, i18n.T("a message that names no model would fail"), i18n.T("Resume the provider, or give the rule a fallback."))
	case list.DefaultModel == "":
		d.fail(subject, i18n.T("a message that names no model would fail"), i18n.T("Add an entry to routingRules with `ffai apply`."))
	default:
		d.pass(subject, i18n.T("messages go to %s", list.DefaultModel))
	}
}

// listTools waits for the servers that FFAI has only begun to connect to, as just after a start.
func (d *doctor) listTools(ctx context.Context) (*tooldispatchv1.ListToolsResponse, error) {
	for giveUp := time.Now().Add(toolsTimeout / 2); ; {
		list, err := within(ctx, toolsTimeout, tooldispatchv1.NewToolDispatchServiceClient(d.client).ListTools, &tooldispatchv1.ListToolsRequest{})
		connecting := false
		for _, server := range list.GetServers() {
			connecting = connecting || strings.HasSuffix(server.Error, "has not answered yet")
		}
		if !connecting || time.Now().After(giveUp) || beat.Sleep(ctx, time.Second) != nil {
			return list, err
		}
	}
}

func (d *doctor) checkTools(ctx context.Context) {
	list, err := d.listTools(ctx)
	if err != nil {
		d.fail(i18n.T("tools"), err.Error(), seeLog())
		return
	}
	for _, server := range list.Servers {
		subject := i18n.T("MCP server %s", server.Name)
		kind := "mcpServers"
		if server.Grpc {
			subject, kind = i18n.T("gRPC service %s", server.Name), "grpcServices"
		}
		if server.Error != "" {
			d.fail(subject, server.Error, i18n.T("Start it, correct its entry with `ffai apply`, or remove it with `ffai delete %s NAME`.", kind))
		} else {
			d.pass(subject, i18n.T("connected, protocol %s", server.ProtocolVersion))
		}
	}
	for _, tool := range list.Tools {
		// The other causes are a choice or a feature that is not in use, or are reported with their server.
		if tool.UnavailableCause == "invalid" {
			d.warn(i18n.T("tool %s", tool.Name), tool.UnavailableReason, i18n.T("The model is not offered it until that is corrected."))
		}
	}
}

func (d *doctor) checkAudit(ctx context.Context) {
	subject := i18n.T("audit chain")
	verdict, err := trajectory(d.client).VerifyChain(ctx, &trajectoryv1.VerifyChainRequest{})
	switch {
	case err != nil:
		d.fail(subject, err.Error(), seeLog())
	case !verdict.Whole:
		d.fail(subject, strings.Join(verdict.Problems, "; "), i18n.T("Records were changed or lost: keep the database as evidence, and compare it with a backup."))
	default:
		d.pass(subject, i18n.T("whole, %d records", verdict.Records))
	}
}

// within makes a call that has a time limit of its own.
func within[Request, Response, Option any](ctx context.Context, limit time.Duration, call func(context.Context, Request, ...Option) (Response, error), request Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return call(ctx, request)
}

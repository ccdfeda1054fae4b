package contract_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	stockroomv1 "github.com/ffai/ffai/examples/stockroom/stockroom/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	"github.com/ffai/ffai/tests/deployment"
)

func inMode(mode, text string) object { return object{"permissionMode": mode, "text": text} }

func allowed(user *deployment.User, message any) string {
	stream := user.Send(message)
	user.Answer(stream.Until("permission_request"), "allow")
	return outputOf(stream)
}

func TestAMethodWithTheOptionIsAToolThatRunsAsTheUser(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, more: "toolRules: [{name: keep, tool: service/Project.delete*, effect: deny}]"})
		assert.Contains(t, outputOf(w.Member.Send(`do ToolSearch {"query":"create project"}`)), "name: Project_create\ndescription: Creates a project")
		for query, tool := range map[string]string{"approval request": "Approval_create", "my tasks": "Project_myItems", "把报告存到云盘": "File_upload"} {
			assert.Contains(t, outputOf(w.Member.Send(`do ToolSearch {"query":"`+query+`"}`)), tool, "a tool that ranks low is still named")
		}
		assert.Contains(t, outputOf(w.Member.Send(`do ToolSearch {"query":"write a Word file"}`)), "an administrator must switch it on: Code_*, Browser_*.")
		assert.Regexp(t, `use ToolSearch: it has tools for .*File, .*Project`, w.lastRequest().System)

		assert.Contains(t, allowed(w.Member, `do ToolCall {"name":"Project_create","input":{"name":"Apollo"}}`), w.Member.Email)
		assert.Contains(t, outputOf(w.Member.Send(`do Project.search {}`)), `"name":"Apollo"`, "a read needs no approval")
		assert.Equal(t, "service:Project.search", w.lastRequest().Results()[0].Origin)
		w.Admin.Must("POST", "/api/projects", object{"name": "Hidden"})
		assert.NotContains(t, outputOf(w.Member.Send(`do Project_search {}`)), "Hidden")
		assert.Contains(t, outputOf(w.Member.Send(object{"project": "Apollo", "text": `do Project_get {}`})), "Apollo", "the project is filled in")

		for order, refusal := range map[string]string{
			`Project_get {"id":"x"}`:             "'id' not allowed",
			`Project_create {}`:                  "missing property 'name'",
			`Approval_withdraw {"id":"x"}`:       "must be a valid UUID",
			`Project_delete {"name":"Apollo"}`:   `the organisation's rule "keep" forbids`,
			`Project_get {"name":"Nonexistent"}`: "Nonexistent",
		} {
			result := w.Member.Send("do " + order).Finish("success").Of("tool_result").Last()
			assert.True(t, result.IsError, order)
			assert.Contains(t, result.Output, refusal)
		}
		assert.Contains(t, w.Member.Send(`do File_list {}`).Finish("success").Of("tool_result").Last().Raw, `"reason":"NO_STORAGE_BOUND"`)
	})
}

func TestTheUserConfirmsEveryPersonalCall(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		w := newWorld(t, d, setup{script: obedient, more: `toolRules: [{name: all, tool: "*", effect: allow}]`})
		order := fmt.Sprintf(`do Approval_setAbsence {"standIn":%q,"endTime":%q}`, w.Member.Email, tomorrow())
		stream := w.Admin.Send(inMode("bypass", order))
		request := stream.Until("permission_request")
		assert.Contains(t, request.Raw, `"options":["allow","deny"]`)
		w.Admin.Answer(request, "allow")
		assert.Contains(t, outputOf(stream), w.Member.Email)
		assert.Contains(t, outputOf(w.Admin.Send(inMode("scripted", order))), "nobody is asked")
	})
}

// startStockroom runs the example as its guide says, and returns its address.
func startStockroom(t *testing.T, binary string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), binary, append(args, "-listen", "127.0.0.1:0")...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "Serving at"))
}

// loopbackCertificate writes one for 127.0.0.1, and its key.
func loopbackCertificate(t *testing.T) (certificate, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate, key = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	require.NoError(t, os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return certificate, key
}

func TestTheExampleServiceWorksAsItsGuideSays(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "stockroom")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../examples/stockroom")
	// As `make build` has it, so that the two share what they compile.
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	example, err := os.ReadFile("../../examples/stockroom/ffai.yaml")
	require.NoError(t, err)
	configAt := func(address string) string {
		return strings.Replace(string(example), "http://127.0.0.1:9300", address, 1)
	}
	certificate, key := loopbackCertificate(t)
	d := deployment.Up(t, deployment.Options{Env: []string{"FFAI_CA_BUNDLE=" + certificate}})

	for _, security := range [][]string{nil, {"-cert", certificate, "-key", key}} {
		w := newWorld(t, d, setup{script: obedient})
		address := startStockroom(t, binary, append(security, "-ffai", d.URL, "-org", w.Name)...)
		assert.NotContains(t, fmt.Sprint(w.Admin.Apply(configAt(address))), "warning")
		assert.JSONEq(t, `{"left":{"toner":0}}`, outputOf(w.Member.Send(`do stockroom__Stock_list {"query":"ton"}`)))
		assert.Equal(t, "service:stockroom/Stock.list", w.lastRequest().Results()[0].Origin)
		assert.Contains(t, fmt.Sprint(w.lastRequest().Tools), "Sets office supplies aside for the user to collect.")

		assert.Contains(t, outputOf(w.Member.Send(`do Stock_reserve {"item":"stapler","count":51}`)), "maximum")
		assert.Equal(t, "only 3 are left", allowed(w.Member, `do Stock_reserve {"item":"stapler","count":4}`))
		var reservation struct{ ReservationID, Holder string }
		require.NoError(t, json.Unmarshal([]byte(allowed(w.Member, `do Stock_reserve {"item":"stapler","count":2}`)), &reservation))
		assert.Equal(t, w.Member.Email, reservation.Holder)
		sign := fmt.Sprintf(`do Stock_signFor {"reservationId":%q}`, reservation.ReservationID)
		assert.Equal(t, "you have no such reservation", allowed(w.Admin, inMode("bypass", sign)))
		assert.Contains(t, allowed(w.Member, sign), "signTime")

		other := newWorld(t, d, setup{script: obedient, more: configAt(address)})
		assert.Contains(t, outputOf(other.Member.Send(`do Stock_list {}`)), "does not know who is calling")
		if security != nil {
			untrusting := shared["up"]().NewOrg(t, "127.0.0.1").Admin
			assert.Contains(t, fmt.Sprint(untrusting.Apply(configAt(address))), "certificate")
		}
	}
}

// brokenStock takes reservations and never confirms one.
type brokenStock struct {
	stockroomv1.UnimplementedStockServiceServer
	calls chan metadata.MD
}

func (s brokenStock) Reserve(ctx context.Context, req *stockroomv1.ReserveRequest) (*stockroomv1.ReserveResponse, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	if s.calls <- headers; req.GetItem() == "slow" {
		<-ctx.Done()
	}
	return nil, status.Error(codes.Unavailable, "the ledger went away")
}

func TestAnotherTeamsServiceGetsNoTokenAndNoWriteTwice(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		stock, server := brokenStock{calls: make(chan metadata.MD, 10)}, grpc.NewServer()
		stockroomv1.RegisterStockServiceServer(server, stock)
		reflection.Register(server)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		config := fmt.Sprintf("grpcServices: [{name: stock, address: 'http://%s', timeoutSeconds: 1}]", listener.Addr())
		assert.Contains(t, d.NewOrg(t).Admin.CLI(config, "apply", "-f", "-").Stderr, "is a private address")

		w := newWorld(t, d, setup{script: obedient})
		applied := fmt.Sprint(w.Admin.Apply(config))
		assert.Contains(t, applied, `"Stock.list" says that it only reads, but counts as a write`)
		assert.Contains(t, applied, `"Stock.list" has no description`)
		assert.Contains(t, outputOf(w.Admin.Send(inMode("scripted", `do stock__Stock_list {}`))), "nobody is asked")
		w.Admin.Refused(400, "taken in grpcServices", "POST", "/api/config/tools", object{"mcpServers": []object{{"name": "stock", "url": "https://example.com/mcp"}}})
		w.Admin.Refused(400, "host:port", "POST", "/api/config/tools", object{"grpcServices": []object{{"name": "x", "address": "stock:9300"}}})

		reserve := func(item string) string {
			return outputOf(w.Admin.Send(inMode("bypass", `do stock__Stock_reserve {"count":1,"item":"`+item+`"}`)))
		}
		assert.Regexp(t, "outcome unknown.*the ledger went away", reserve("pen"))
		assert.Contains(t, reserve("slow"), "outcome unknown")
		require.Len(t, stock.calls, 2)

		headers := <-stock.calls
		assert.Empty(t, headers.Get("ffai-service"))
		bearer := headers.Get("authorization")[0]
		w.Admin.Refused(401, "not valid", "GET", "/api/me", nil, "Authorization", bearer)
		_, err = directoryv1.NewDirectoryServiceClient(dialGateway(t, d.URL)).GetMe(metadata.AppendToOutgoingContext(t.Context(), "authorization", bearer), &directoryv1.GetMeRequest{})
		assert.Equal(t, codes.Unauthenticated, status.Code(err))

		d.Operator(t).Must("POST", "/api/config/directory", object{"organizations": []object{{"name": w.Name, "allowedHosts": []string{strings.Split(w.model.URL, "/")[2]}}}})
		assert.Regexp(t, "was not run.*private address", reserve("pen"))
		assert.Contains(t, w.Admin.CLI("", "get", "config").Stdout, listener.Addr().String())
		assert.Zero(t, w.Admin.CLI("", "delete", "grpcServices", "stock").Code)
		deployment.Eventually(t, "the audit trail", func() bool { return len(w.Admin.Audit("type=grpc_service")) == 2 })
	})
}

func tomorrow() string { return time.Now().Add(24 * time.Hour).Format(time.RFC3339) }

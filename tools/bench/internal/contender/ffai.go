//go:build linux

package contender

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ffai/ffai/tools/bench/internal/script"
)

// The window holds the longest conversation several times over.
const ffaiConfig = `providers:
  - name: main
    protocol: openai-chat
    baseUrl: %q
    apiKey: sk-benchmark-unused
    models:
      - {name: scripted, contextWindow: 1000000, price: {input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5}}
routingRules:
  - {name: default, model: main/scripted}
mcpServers:
  - {name: shop, url: %q, readOnly: [%s]}
organizations:
  - name: default
    members:
`

// cli runs FFAI's client commands as the operator.
type cli struct{ program, url, token string }

func (s *Server) startFFAI(ctx context.Context, cfg Config) error {
	address, err := freeAddress(ctx)
	if err != nil {
		return err
	}
	var env []string
	program, data := filepath.Join(cfg.Root, "bin", "ffai"), filepath.Join(s.dir, "data")
	args := []string{"up", "--data", data, "--listen", address}
	if cfg.Profile {
		pprof, pprofErr := freeAddress(ctx)
		admin, adminErr := freeAddress(ctx)
		if err := errors.Join(pprofErr, adminErr); err != nil {
			return err
		}
		env, args = []string{"FFAI_PPROF=" + pprof}, append(args, "--admin-listen", admin)
		s.Profiler = &Profiler{url: "http://" + pprof + "/debug/pprof/", metricsURL: "http://" + admin + "/metrics"}
	}
	if err := s.launch(ctx, address, env, program, args...); err != nil {
		return err
	}
	token, err := os.ReadFile(filepath.Join(data, "admin-token"))
	if err != nil {
		return err
	}
	return s.configure(ctx, cli{program, s.Target.URL, strings.TrimSpace(string(token))}, cfg)
}

// configure sets up the model and the tool, and gives each user a member's key.
func (s *Server) configure(ctx context.Context, operator cli, cfg Config) error {
	s.Client, s.OperatorToken, s.program = operator.runWith, operator.token, operator.program
	s.verify = func(ctx context.Context) error {
		_, err := operator.run(ctx, "audit", "verify")
		return err
	}
	config := fmt.Appendf(nil, ffaiConfig, cfg.Script.ModelURL(), cfg.Script.ToolsURL(), script.ToolName)
	for user := range cfg.Users {
		config = fmt.Appendf(config, "      - {email: %s, role: member}\n", email(user))
	}
	if cfg.Budget {
		config = append(config, "budgets: [{name: all, monthlyUsd: 100000}]\n"...)
	}
	path := filepath.Join(s.dir, "ffai.yaml")
	if err := os.WriteFile(path, config, 0o600); err != nil {
		return err
	}
	if _, err := operator.run(ctx, "apply", "-f", path); err != nil {
		return err
	}
	for user := range cfg.Users {
		created, err := s.Target.Call(ctx, operator.token, http.MethodPost, "/api/keys", map[string]string{"org": "default", "user": email(user)})
		if err != nil {
			return err
		}
		s.Target.Tokens = append(s.Target.Tokens, gjson.GetBytes(created, "key").Str)
	}
	return nil
}

// ClientOf runs a command of FFAI's with someone's key.
func (s *Server) ClientOf(ctx context.Context, token string, args ...string) (string, error) {
	return cli{s.program, s.Target.URL, token}.run(ctx, args...)
}

func email(user int) string { return fmt.Sprintf("user%d@example.com", user) }

func (c cli) run(ctx context.Context, args ...string) (string, error) {
	return c.runWith(ctx, "", args...)
}

func (c cli) runWith(ctx context.Context, stdin string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := command(ctx, []string{"FFAI_URL=" + c.url, "FFAI_TOKEN=" + c.token}, c.program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("ffai %s: %w: %s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}

//go:build linux

package large

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/ffai/ffai/tools/bench/internal/contender"
)

// screensStep is the name by which the web app's screens are chosen among the steps.
const screensStep = "screens"

// timeScreens has Chromium open every screen. It gives 1 if that fails, as it does when one is slow.
func timeScreens(ctx context.Context, w io.Writer, cfg contender.Config, both [2]*organization) (float64, error) {
	var servers []map[string]any
	for _, o := range both {
		if _, err := o.take(ctx, parse(`heavy GET /api/agent/sessions?pinned=true => long sessions.#(title=="Long").id`)[0], 0); err != nil {
			return 0, err
		}
		pages := []string{"/", "/c/" + o.kept["long"][0], "/project/Big", "/work/workspaces/shop"}
		servers = append(servers, map[string]any{"url": o.server.Target.URL, "tokens": o.tokens, "pages": pages})
	}
	described, err := json.Marshal(servers)
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(cfg.Root, "scripts", "e2e.sh"), "--config", "playwright.bench.ts", "large") //nolint:gosec // The repository's own script.
	cmd.Env = append(os.Environ(), "BENCH_SERVERS="+string(described), "OUT="+filepath.Join(cfg.Dir, "browser"), "BUILD=")
	cmd.Stdout, cmd.Stderr = w, os.Stderr
	if _, failed := errors.AsType[*exec.ExitError](cmd.Run()); failed || cmd.ProcessState == nil {
		return 1, ctx.Err()
	}
	return 0, nil
}

//go:build linux

// Package contender starts FFAI and its peers, each with a new Postgres of its own if it stores anything.
package contender

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ffai/ffai/tools/bench/internal/load"
	"github.com/ffai/ffai/tools/bench/internal/script"
	"github.com/ffai/ffai/tools/bench/internal/usage"
)

// The contenders.
const (
	FFAI      = "ffai"
	Mesh      = "mesh"
	Eino      = "eino"
	LangGraph = "langgraph"
	Floor     = "floor"
	Portkey   = "portkey"
	Proxy     = "proxy"
)

// Names lists every contender.
var Names = []string{FFAI, Mesh, Eino, LangGraph, Floor, Portkey, Proxy}

// Config is the same for all contenders of a workload.
type Config struct {
	// Root is the repository, in which run.sh has built the programs.
	Root string
	// Dir holds the server's files, and stays. If it is empty they are deleted with the server.
	Dir    string
	Script *script.Server
	Users  int
	// Budget gives FFAI a budget, which every model call then reserves against.
	Budget bool
	// Profile makes FFAI serve pprof and metrics.
	Profile bool
}

// Server is a running contender.
type Server struct {
	Name   string
	Target load.Target
	Meter  usage.Meter
	// PostgresSettings is the text of the settings file that its Postgres runs with.
	PostgresSettings string
	// Profiler is nil unless this is FFAI and profiles are wanted.
	Profiler *Profiler
	// Client, for FFAI, runs a command as the operator.
	Client func(ctx context.Context, stdin string, args ...string) (string, error)
	// OperatorToken is the key of that operator.
	OperatorToken string
	// ReadyAfter is how long it took to start.
	ReadyAfter time.Duration
	// Parts is empty unless this is the mesh.
	Parts []Part

	dir, postgresDir, databaseURL, program string

	cleanup []func() error
	// verify checks what a contender has stored.
	verify func(context.Context) error
}

// Start returns once the contender is ready for turns.
func Start(ctx context.Context, name string, cfg Config) (_ *Server, err error) {
	s := &Server{Name: name, dir: cfg.Dir, Target: load.Target{Script: cfg.Script}}
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp("", "ffai-bench-"+name+"-"); err != nil {
			return nil, err
		}
		s.cleanup = append(s.cleanup, func() error { return os.RemoveAll(s.dir) })
	}
	s.postgresDir = filepath.Join(s.dir, "data", "postgres")
	stores := name != Portkey && name != Proxy
	switch {
	case name == FFAI:
		err = s.startFFAI(ctx, cfg)
	case name == Mesh:
		err = s.startMesh(ctx, cfg)
	case stores:
		err = s.startPeer(ctx, cfg)
	default:
		err = s.startGateway(ctx, cfg)
	}
	if err == nil && stores {
		err = s.findPostgres()
	}
	if err != nil {
		return nil, errors.Join(s.Explain(err), s.Stop())
	}
	return s, nil
}

func (s *Server) findPostgres() error {
	data := filepath.Join(s.postgresDir, "data")
	pidFile, err := os.ReadFile(filepath.Join(data, "postmaster.pid"))
	if err != nil {
		return err
	}
	if _, err := fmt.Sscan(string(pidFile), &s.Meter.Postmaster); err != nil {
		return fmt.Errorf("read postmaster.pid: %w", err)
	}
	settings, err := os.ReadFile(filepath.Join(data, "ffai.conf"))
	s.PostgresSettings = string(settings)
	return err
}

// Verify checks FFAI's audit chain. Peers have nothing to check.
func (s *Server) Verify(ctx context.Context) error {
	if s.verify == nil {
		return nil
	}
	return s.verify(ctx)
}

// Explain adds the contender's name and the end of its log to an error.
func (s *Server) Explain(err error) error {
	log, _ := os.ReadFile(s.logPath())
	if len(log) == 0 {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return fmt.Errorf("%s: %w\nits log ends:\n%s", s.Name, err, log[max(0, len(log)-3000):])
}

func (s *Server) logPath() string { return filepath.Join(s.dir, "server.log") }

// Stop ends the server and its Postgres, and deletes their files.
func (s *Server) Stop() (err error) {
	for _, step := range slices.Backward(s.cleanup) {
		err = errors.Join(err, step())
	}
	return err
}

// Package workers runs tasks on the engines that live in the sandbox, and manages those engines.
package workers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/bus"
	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	probeTimeout = 2 * time.Minute
	probePrompt  = "This is a check that you can reach a model. Reply with the one word: ready"
)

// Manager implements EngineService, and work.Worker for every engine but FFAI's own.
type Manager struct {
	pb.UnimplementedEngineServiceServer
	core   *work.Core
	runner sandboxrunnerv1.WorkerServiceClient
	policy tooldispatchv1.WorkerPolicyServiceClient
	hints  *bus.Hints
}

// Add returns the manager, whose Ask other parts may use.
func Add(core *work.Core) *Manager {
	m := &Manager{
		core: core, runner: sandboxrunnerv1.NewWorkerServiceClient(core.Services["sandboxrunner"]),
		policy: tooldispatchv1.NewWorkerPolicyServiceClient(core.Services["tooldispatch"]), hints: bus.NewHints(core.Bus),
	}
	for _, engine := range engines.All {
		if engine.Sandboxed() {
			core.Workers[engine.Name] = m
		}
	}
	core.Sections = append(core.Sections, section{core})
	pb.RegisterEngineServiceServer(core, m)
	return m
}

// Engines describes all six as an organisation finds them, with its settings.
func (m *Manager) Engines(ctx context.Context, orgID string) ([]*pb.Engine, error) {
	detected, err := m.runner.DetectEngines(ctx, &sandboxrunnerv1.DetectEnginesRequest{})
	if err != nil {
		return nil, err
	}
	rows, err := db.New(m.core.DB.As(store.Scope{OrgID: orgID})).ListEngines(ctx)
	var all []*pb.Engine
	for _, engine := range engines.All {
		shown := &pb.Engine{
			Name: engine.Name, Title: engine.Title, Version: engine.Version, Resumes: engine.Resumes, McpServers: engine.MCP, NeedsShell: engine.NeedsShell,
			State: healthy, Available: true, Installed: true,
		}
		all = append(all, shown)
		at := slices.IndexFunc(detected.GetInstallations(), func(found *sandboxrunnerv1.Installation) bool { return found.GetEngine() == engine.Name })
		if at < 0 {
			continue
		}
		row, found := rowOf(rows, engine.Name), detected.GetInstallations()[at]
		if shown.Setting = settingOf(row); row.CheckTime != nil && row.Version == engine.Version {
			shown.CheckTime = timestamppb.New(*row.CheckTime)
		}
		shown.State, shown.Reason = stateOf(found, detected.GetSandboxProblem(), trialOf(row, engine))
		shown.Installed, shown.Available = found.GetInstalled(), takesTasks(shown.GetState())
		if shown.GetAvailable() && shown.GetSetting().GetDisabled() {
			shown.Available, shown.Reason = false, "your organisation has switched it off"
		}
	}
	return all, err
}

func rowOf(rows []db.ListEnginesRow, name string) db.ListEnginesRow {
	if at := slices.IndexFunc(rows, func(row db.ListEnginesRow) bool { return row.Name == name }); at >= 0 {
		return rows[at]
	}
	return db.ListEnginesRow{}
}

func settingOf(row db.ListEnginesRow) *pb.EngineSetting {
	setting := new(pb.EngineSetting)
	if (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(row.Setting, setting) != nil {
		return nil
	}
	return setting
}

// trialOf forgets what another version did.
func trialOf(row db.ListEnginesRow, engine engines.Engine) trial {
	if row.Version != engine.Version {
		return trial{}
	}
	return trial{row.Result, row.Reason}
}

func sandboxed(name string) (engines.Engine, error) {
	engine, known := engines.Find(name)
	if !known {
		return engine, status.Errorf(codes.NotFound, "there is no engine %.40q: choose from %s", name, strings.Join(engines.Names(), ", "))
	} else if !engine.Sandboxed() {
		return engine, status.Error(codes.InvalidArgument, "FFAI's own agent is part of the server, and is neither installed, probed nor set up")
	}
	return engine, nil
}

func (m *Manager) find(ctx context.Context, orgID, name string) (*pb.Engine, error) {
	if _, err := sandboxed(name); err != nil {
		return nil, err
	}
	all, err := m.Engines(ctx, orgID)
	if err != nil {
		return nil, err
	}
	return all[slices.Index(engines.Names(), name)], nil
}

func unavailable(engine *pb.Engine) error {
	return status.Errorf(codes.FailedPrecondition, "the engine %s is unavailable: %s", engine.GetName(), engine.GetReason())
}

func (m *Manager) available(ctx context.Context, orgID, name string) (*pb.EngineSetting, error) {
	engine, err := m.find(ctx, orgID, name)
	if err == nil && !engine.GetAvailable() {
		err = unavailable(engine)
	}
	return engine.GetSetting(), err
}

// Check implements work.Worker.
func (m *Manager) Check(ctx context.Context, orgID, name string) error {
	_, err := m.available(ctx, orgID, name)
	return err
}

// Resumes implements work.Worker.
func (m *Manager) Resumes(name string) bool {
	engine, _ := engines.Find(name)
	return engine.Resumes
}

// ListEngines implements EngineService.
func (m *Manager) ListEngines(ctx context.Context, _ *pb.ListEnginesRequest) (*pb.ListEnginesResponse, error) {
	user := identity.From(ctx)
	all, err := m.Engines(ctx, user.OrgID)
	for _, engine := range all {
		if !user.Can(identity.ConfigManage) {
			engine.Setting = nil
		}
		// A package manager's words may name the server's paths and mirrors.
		if !user.Can(identity.Operate) && engine.GetState() == broken && !engine.GetInstalled() {
			engine.Reason = "its installation failed"
		}
	}
	return &pb.ListEnginesResponse{Engines: all}, err
}

// InstallEngine implements EngineService.
func (m *Manager) InstallEngine(ctx context.Context, req *pb.InstallEngineRequest) (*pb.InstallEngineResponse, error) {
	engine, err := sandboxed(req.GetName())
	if err == nil {
		asked := &auditv1.Event{Type: "engine.install_requested", Subject: engine.Name, Attributes: map[string]string{"version": engine.Version}}
		err = outbox.Record(ctx, m.core.DB.As(store.ScopeOf(ctx)), asked)
	}
	if err == nil {
		_, err = m.runner.StartInstallation(ctx, &sandboxrunnerv1.StartInstallationRequest{Engine: engine.Name})
	}
	if err != nil {
		return nil, err
	}
	shown, err := m.find(ctx, identity.From(ctx).OrgID, engine.Name)
	return &pb.InstallEngineResponse{Engine: shown}, err
}

// ProbeEngine implements EngineService.
func (m *Manager) ProbeEngine(ctx context.Context, req *pb.ProbeEngineRequest) (*pb.ProbeEngineResponse, error) {
	owner, began := work.OwnerOf(ctx), time.Now()
	shown, err := m.find(ctx, owner.OrgID, req.GetName())
	if err != nil {
		return nil, err
	} else if !shown.GetInstalled() || shown.GetState() == setupRequired {
		return nil, unavailable(shown)
	}
	engine, _ := engines.Find(req.GetName())
	probing, cancel := context.WithTimeoutCause(ctx, probeTimeout, engineError{errors.New("it gave no answer in two minutes")})
	defer cancel()
	_, err = m.ask(probing, shown.GetSetting(), work.Question{Owner: owner, Engine: engine.Name, Prompt: func(bool) string { return probePrompt }})
	outcome := trial{state: healthy}
	if _, refused := errors.AsType[modelError](err); refused {
		outcome = trial{authRequired, err.Error()}
	} else if _, broke := errors.AsType[engineError](err); broke {
		outcome = trial{broken, err.Error()}
	} else if err != nil {
		return nil, err
	}
	if err := m.record(ctx, owner, engine, "engine.probed", func(trial) trial { return outcome }); err != nil {
		return nil, err
	}
	shown, err = m.find(ctx, owner.OrgID, engine.Name)
	return &pb.ProbeEngineResponse{Engine: shown, DurationMs: int32(time.Since(began).Milliseconds())}, err
}

const stateChanged = "engine.state_changed"

// record stores every probe, and a task's trial only if it changes the state.
func (m *Manager) record(ctx context.Context, by work.Owner, engine engines.Engine, eventType string, next func(trial) trial) error {
	return m.core.DB.Tx(ctx, by.Scope(), func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('engines ' || platform.org_id(), 0))`); err != nil {
			return err
		}
		rows, err := db.New(tx).ListEngines(ctx)
		last := trialOf(rowOf(rows, engine.Name), engine)
		now := next(last)
		if err != nil || now == last && eventType == stateChanged {
			return err
		}
		if err := db.New(tx).PutEngineResult(ctx, db.PutEngineResultParams{Name: engine.Name, Version: engine.Version, Result: now.state, Reason: now.reason}); err != nil {
			return err
		}
		return outbox.Record(ctx, tx, &auditv1.Event{
			Type: eventType, Subject: engine.Name, UserId: by.UserID, UserEmail: by.Email, Attributes: map[string]string{"state": now.state, "version": engine.Version},
		})
	})
}

package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	sandboxrunnerv1 "github.com/ffai/ffai/proto/ffai/sandboxrunner/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/acprun"
)

// maxLife bounds a sandbox, with all of its waits for people.
const maxLife = 48 * time.Hour

// engineError means that the engine itself crashed, or broke the protocol.
type engineError struct{ error }

// launch describes a run, as far as tasks and single questions are alike.
func launch(engine engines.Engine, setting *pb.EngineSetting, desk *desk, shell bool) (*sandboxrunnerv1.Worker, acprun.Turn) {
	desk.model = cmp.Or(desk.model, setting.GetModel(), "auto")
	prepared := engine.Prepare(engines.Setup{Model: desk.model, Token: desk.token, Shell: shell})
	env := map[string]string{engines.TokenVariable: desk.token, "FFAI_PERMISSION_URL": engines.URL + engines.PermissionPath}
	maps.Copy(env, prepared.Env)
	files := map[string]string{}
	maps.Copy(files, prepared.Settings)
	return &sandboxrunnerv1.Worker{
		Engine: engine.Name, Argv: append([]string{engines.Folder + "/" + engines.Launcher}, prepared.Args...), Env: env, Files: files,
		Limits: &sandboxrunnerv1.Limits{
			Seconds: int32(maxLife.Seconds()), MemoryMb: cmp.Or(setting.GetMemoryMb(), 2048), DiskMb: cmp.Or(setting.GetDiskMb(), 1024), Processes: 512, OutputKb: 128 << 10,
		},
	}, acprun.Turn{Engine: engine, Meta: prepared.Meta}
}

// converse holds the turn and ends the engine. Its error is the most telling reason why the turn did not finish.
func converse(ctx context.Context, process *acprun.Process, turn acprun.Turn, desk *desk) (answer string, ended *sandboxrunnerv1.WorkerEnded, err error) {
	stop, failed := process.Converse(ctx, turn)
	ended, err = process.End()
	answer = turn.Transcript.Close()
	answered, refusal := desk.outcome()
	switch name := turn.Engine.Title; {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
	case ended.GetLimit() != "":
		err = fmt.Errorf("%s was stopped at %s, and its latest changes were lost", name, ended.GetLimit())
	case refusal != nil:
		err = refusal
	case failed != nil:
		err = engineError{errors.New(text.Storable(strings.TrimSpace(fmt.Sprintf("%s failed: %v (exit code %d)\n%s", name, failed, ended.GetCode(), ended.GetStderr()))))}
	case stop != "end_turn":
		err = fmt.Errorf("%s stopped early: %s", name, map[string]string{
			"max_tokens": "its answer reached the model's output limit", "max_turn_requests": "it took too many steps", "refusal": "the model refused",
			"cancelled": "it gave up",
		}[stop])
	case !answered:
		err = engineError{fmt.Errorf("%s ended without asking a model: %s", name, text.Head(cmp.Or(answer, text.Storable(ended.GetStderr())), 1000))}
	}
	return answer, ended, err
}

package registry

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/ffai/ffai/libs/rpc"
	toolv1 "github.com/ffai/ffai/proto/ffai/tool/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/grpctool"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/policy"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
	"github.com/ffai/ffai/services/tooldispatch/internal/settings"
)

const serviceTimeout = 5 * time.Minute

var effects = map[toolv1.Effect]policy.Kind{
	toolv1.Effect_EFFECT_READ: policy.Read, toolv1.Effect_EFFECT_EDIT: policy.Edit, toolv1.Effect_EFFECT_PERSONAL: policy.Personal,
	toolv1.Effect_EFFECT_ROUTINE: policy.Routine,
}

// ownServices is the Source of the tools that FFAI's services offer. They are described when first asked for.
type ownServices func() []*Sourced

func (s ownServices) Tools(*settings.Settings) []*Sourced { return s() }

func (ownServices) Epoch() uint64 { return 0 }

// OwnServices takes connections by service, which must pass the user's token on.
func OwnServices(conns map[string]grpc.ClientConnInterface) Source {
	return ownServices(sync.OnceValue(func() (tools []*Sourced) {
		for _, method := range grpctool.Own() {
			if conn := conns[rpc.Owner(string(method.Descriptor.FullName()))]; conn != nil {
				tools = append(tools, serviceTool(method, conn))
			}
		}
		return tools
	}))
}

func serviceTool(method *grpctool.Method, conn grpc.ClientConnInterface) *Sourced {
	tool := &Sourced{
		Server: "service", Name: method.Name, Description: method.Description, Address: method.Path(), NeedsSession: method.NeedsSession(),
		Kind: effects[method.Option.GetEffect()], Direct: method.Option.GetDirect(), Capability: method.Option.GetCapability(),
	}
	err := method.Problem
	if err == nil {
		tool.Schema, err = schema.Compile(method.InputSchema)
	}
	if err != nil {
		tool.Schema, tool.Unavailable = schema.MustCompile(""), fmt.Sprintf("its contract cannot be used: %v", err)
	}
	tool.Bind = func(site Site) Executor {
		return serviceExecutor{grpctool.Call{Method: method, Fills: site.fills(), ReadOnly: tool.Kind == policy.Read, Timeout: serviceTimeout}, tool.Schema, conn}
	}
	return tool
}

func (s Site) fills() grpctool.Fills {
	return grpctool.Fills{
		toolv1.Fill_FILL_SESSION_ID: s.SessionID, toolv1.Fill_FILL_CALL_ID: s.CallID,
		toolv1.Fill_FILL_PROJECT_ID: s.Circumstances.GetProjectId(), toolv1.Fill_FILL_SURFACE: s.Circumstances.GetSurface(),
	}
}

// serviceExecutor calls a method of one of FFAI's services.
type serviceExecutor struct {
	call   grpctool.Call
	schema *schema.Schema
	conn   grpc.ClientConnInterface
}

// Warm is true: nothing outside FFAI is involved.
func (serviceExecutor) Warm() bool { return true }

func (e serviceExecutor) Schema(context.Context) (*schema.Schema, error) { return e.schema, nil }

func (e serviceExecutor) Check(input schema.Input) error { return e.call.Check(input.Text) }

func (e serviceExecutor) Prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callWait)
	defer cancel()
	return grpctool.Reach(ctx, e.conn)
}

func (e serviceExecutor) Run(ctx context.Context, input schema.Input) *outcome.Outcome {
	result, resp := e.call.Invoke(ctx, e.conn, input.Text)
	result.Result.Files = grpctool.Files(resp)
	return result
}

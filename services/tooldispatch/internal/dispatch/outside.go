package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/surfaces"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	chatv1 "github.com/ffai/ffai/proto/ffai/chat/v1"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	pb "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/tooldispatch/internal/db"
	"github.com/ffai/ffai/services/tooldispatch/internal/journal"
	"github.com/ffai/ffai/services/tooldispatch/internal/outcome"
	"github.com/ffai/ffai/services/tooldispatch/internal/schema"
)

const (
	// heldLife is how long a call waits for its answer, and the answer for the
	// call. The journal must keep an outside call for more than twice as long.
	heldLife     = time.Hour
	maxHeld      = 20
	maxHeldBytes = 1 << 20
	heldPage     = "/settings/outside-agents"
	purgeEvery   = 30 * time.Minute
	// maxOutsideBytes is the longest result that an outside agent gets whole.
	maxOutsideBytes = 1 << 20
)

// Outside implements OutsideAgentService.
type Outside struct {
	pb.UnimplementedOutsideAgentServiceServer
	Server    *Server
	PublicURL string
}

func outsideOf(agent *pb.OutsideAgent) *pb.Circumstances {
	return &pb.Circumstances{Surface: surfaces.MCP, OutsideAgent: agent}
}

// ListOutsideTools implements OutsideAgentService.
func (o *Outside) ListOutsideTools(ctx context.Context, req *pb.ListOutsideToolsRequest) (*pb.ListOutsideToolsResponse, error) {
	view, err := o.Server.listedView(ctx)
	if err != nil {
		return nil, err
	}
	return &pb.ListOutsideToolsResponse{Tools: view.For(ctx, outsideOf(req.GetAgent())).Outside(req.Name)}, nil
}

// CallOutsideTool gives a call that was held its earlier id, so the journal runs it once however many send it.
func (o *Outside) CallOutsideTool(ctx context.Context, req *pb.CallOutsideToolRequest) (*pb.CallOutsideToolResponse, error) {
	view, err := o.Server.listedView(ctx)
	if err != nil {
		return nil, err
	}
	at, user := outsideOf(req.GetAgent()), identity.From(ctx)
	call := &chatv1.ToolCall{Name: view.For(ctx, at).FromOutside(req.GetName()), Input: canonical(req.GetInput())}
	if call.GetName() == "" {
		return &pb.CallOutsideToolResponse{UnknownTool: true}, nil
	}
	queries, fingerprint := db.New(o.Server.DB.As(store.ScopeOf(ctx))), digest(call.GetName(), call.GetInput())
	held, err := queries.FindHeldCall(ctx, db.FindHeldCallParams{OrgID: user.OrgID, UserID: user.UserID, KeyID: user.KeyID, Fingerprint: fingerprint})
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	call.Id = cmp.Or(held.ID, uuid.NewString())
	execution := &pb.ExecuteCallRequest{Call: &pb.Call{SessionId: journal.NoSession, ToolCall: call, Circumstances: at}}
	if held.Decision != "" {
		execution.Approval = &pb.Approval{Allow: held.Decision == "allow", Reason: held.Reason, Digest: held.Digest}
	}
	resp, err := o.Server.ExecuteCall(ctx, execution)
	if err != nil {
		return nil, err
	} else if needed := resp.GetApprovalNeeded(); needed != nil && !req.GetAgent().GetConfined() {
		const unbound = "it needs the user's approval, and an agent with a full API key could give that in their place: give the agent a key from `ffai mcp key`"
		return &pb.CallOutsideToolResponse{Result: outcome.NotRun(unbound).GetResult()}, nil
	} else if needed != nil {
		return o.hold(ctx, call.GetId(), fingerprint, needed)
	} else if paused := resp.GetPaused(); paused != nil {
		return &pb.CallOutsideToolResponse{HeldCallId: held.ID, Result: outcome.NotRun(paused.GetMessage() + ". Send it again once that is lifted").GetResult()}, nil
	}
	if held.ID != "" {
		// If the row stays, sending the call again only repeats this outcome.
		_ = queries.DropHeldCall(ctx, db.DropHeldCallParams{OrgID: user.OrgID, UserID: user.UserID, ID: held.ID})
	}
	return &pb.CallOutsideToolResponse{Result: resp.GetOutcome().GetResult()}, nil
}

// canonical makes inputs equal that differ only in spacing or the order of keys. What is invalid is refused later.
func canonical(input string) string {
	parsed, err := schema.ParseInput(input)
	if err != nil {
		return input
	}
	return text.JSON(parsed.Fields())
}

func (o *Outside) hold(ctx context.Context, id, fingerprint string, needed *pb.ApprovalNeeded) (*pb.CallOutsideToolResponse, error) {
	notRun := func(id, format string, args ...any) (*pb.CallOutsideToolResponse, error) {
		return &pb.CallOutsideToolResponse{HeldCallId: id, Result: outcome.NotRun(fmt.Sprintf(format, args...)).GetResult()}, nil
	}
	if len(needed.GetInput()) > maxHeldBytes {
		return notRun("", "it needs approval, and an input of over %d MB cannot wait for one", maxHeldBytes>>20)
	}
	user := identity.From(ctx)
	err := o.Server.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) (err error) {
		queries := db.New(tx)
		if err := queries.DropExpiredHeldCalls(ctx, db.DropExpiredHeldCallsParams{OrgID: user.OrgID, UserID: user.UserID}); err != nil {
			return err
		}
		id, err = queries.HoldCall(ctx, db.HoldCallParams{
			OrgID: user.OrgID, UserID: user.UserID, ID: id, KeyID: user.KeyID, Fingerprint: fingerprint,
			Tool: needed.GetName(), Input: needed.GetInput(), Digest: needed.GetDigest(), Life: heldLife.Seconds(), Most: maxHeld,
		})
		if err != nil {
			return err
		}
		return outbox.Post(ctx, tx, &noticev1.Notice{
			UserId: user.UserID, Key: heldKey(id), Kind: outbox.HeldCall, Link: heldPage, ExpireTime: timestamppb.New(time.Now().Add(heldLife)),
			Arguments: map[string]string{"title": needed.GetName(), "tool": needed.GetName(), "input": needed.GetInput()},
			Target:    &noticev1.Target{Of: &noticev1.Target_HeldCall{HeldCall: &noticev1.HeldCall{Id: id}}},
		})
	})
	if page := strings.TrimRight(o.PublicURL, "/") + heldPage; errors.Is(err, pgx.ErrNoRows) {
		return notRun("", "it needs approval, and %d calls already wait for the user at %s", maxHeld, page)
	} else if err == nil {
		return notRun(id, "it needs the user's approval. Ask them to answer at %s or with `ffai mcp`. "+
			"Once they have, send the identical call again within an hour, and it will run once", page)
	}
	return nil, err
}

func heldKey(id string) string { return "held:" + strings.ToLower(id) }

// ListHeldCalls implements OutsideAgentService.
func (o *Outside) ListHeldCalls(ctx context.Context, _ *pb.ListHeldCallsRequest) (*pb.ListHeldCallsResponse, error) {
	scope, resp := store.ScopeOf(ctx), &pb.ListHeldCallsResponse{}
	rows, err := db.New(o.Server.DB.As(scope)).ListHeldCalls(ctx, db.ListHeldCallsParams{OrgID: scope.OrgID, UserID: scope.UserID})
	for _, row := range rows {
		resp.Calls = append(resp.Calls, &pb.HeldCall{
			Id: row.ID, Tool: row.Tool, Input: row.Input, KeyId: row.KeyID, CreateTime: timestamppb.New(row.CreatedAt), ExpireTime: timestamppb.New(row.ExpiresAt),
		})
	}
	return resp, err
}

// AnswerHeldCall implements OutsideAgentService.
func (o *Outside) AnswerHeldCall(ctx context.Context, req *pb.AnswerHeldCallRequest) (*pb.AnswerHeldCallResponse, error) {
	if text.Storable(req.GetReason()) != req.GetReason() {
		return nil, fault.Invalid("reason", "must not hold NUL")
	}
	scope := store.ScopeOf(ctx)
	err := o.Server.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		row, err := db.New(tx).AnswerHeldCall(ctx, db.AnswerHeldCallParams{
			OrgID: scope.OrgID, UserID: scope.UserID, ID: req.GetId(), Decision: req.GetDecision(), Reason: req.GetReason(), Life: heldLife.Seconds(),
		})
		if err != nil {
			return err
		}
		settled := outbox.Settle(scope.UserID, heldKey(req.GetId()), outbox.Denied)
		if req.GetDecision() == "allow" {
			settled.Outcome = outbox.Allowed
		}
		if err := outbox.Post(ctx, tx, settled); err != nil {
			return err
		}
		return outbox.Record(ctx, tx, &auditv1.Event{Type: "approval.answered", Subject: row.Tool, Content: row.Input, Attributes: map[string]string{
			"call_id": strings.ToLower(req.GetId()), "decision": req.GetDecision(), "by": "user", "via": "mcp",
		}})
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, status.Error(codes.NotFound, "no call with that id waits for you: it may have been answered, or have expired")
	}
	return &pb.AnswerHeldCallResponse{}, err
}

// Purge deletes outside agents' old calls until ctx ends.
func (o *Outside) Purge(ctx context.Context, log *slog.Logger) {
	for beat.Sleep(ctx, purgeEvery) == nil {
		if err := db.New(o.Server.DB.As(store.Scope{})).PurgeOutsideCalls(ctx); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "outside agents' old calls were not deleted", "error", err)
		}
	}
}

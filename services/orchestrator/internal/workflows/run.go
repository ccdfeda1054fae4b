package workflows

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/flow"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

var errNoRun = status.Error(codes.NotFound, "you have no workflow run with that id")

type runRow = db.OrchestratorWorkflowRun

// run is one that a transaction has locked.
type run struct {
	// Run is nil once the run is erased.
	*flow.Run
	row    runRow
	engine *Engine
	tx     pgx.Tx
	// now is by Postgres's clock.
	now    time.Time
	stored []flow.Node
}

func ownerOf(row runRow) work.Owner {
	return work.Owner{OrgID: row.OrgID, UserID: row.UserID, Email: row.Email, Ceiling: row.Ceiling, Tenure: row.Tenure, KeyID: row.KeyID}
}

func linkTo(runID string) string { return "/work/runs/" + runID }

func (e *Engine) lock(ctx context.Context, tx pgx.Tx, id string) (*run, error) {
	if err := (work.Origin{Kind: originKind, ID: id}).Lock(ctx, tx); err != nil {
		return nil, err
	}
	locked, err := db.New(tx).LockWorkflowRun(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errNoRun
	}
	r := &run{row: locked.OrchestratorWorkflowRun, engine: e, tx: tx, now: locked.Now.UTC()}
	if err != nil || r.row.Erased {
		return r, err
	}
	if r.Run, err = load(ctx, db.New(tx), r.row); err != nil {
		return nil, err
	}
	r.stored = slices.Clone(r.Nodes)
	return r, nil
}

func load(ctx context.Context, queries *db.Queries, row runRow) (*flow.Run, error) {
	definition := new(pb.Workflow)
	var inputs map[string]string
	var violations fault.Violations
	if err := errors.Join(proto.Unmarshal(row.Definition, definition), json.Unmarshal(row.Inputs, &inputs)); err != nil {
		return nil, err
	}
	graph := flow.Compile(definition, violations.Add)
	if graph == nil {
		return nil, fmt.Errorf("the stored definition is not valid: %s", status.Convert(violations.Err()).Message())
	}
	state := flow.NewRun(graph, inputs)
	state.Stop = row.Stop
	nodes, err := queries.ListWorkflowNodes(ctx, row.ID)
	for _, stored := range nodes {
		node := state.Node(stored.ID)
		node.Approver, err = stored.Approver, errors.Join(err, json.Unmarshal(stored.Progress, node))
	}
	return state, err
}

// change applies news to a run of the transaction's user. One that has ended is left as it is.
func (e *Engine) change(ctx context.Context, tx pgx.Tx, id string, apply func(*run) error) error {
	r, err := e.lock(ctx, tx, id)
	if err != nil || r.row.EndTime != nil {
		return err
	}
	if err := apply(r); err != nil {
		return err
	}
	return r.save(ctx)
}

// save advances the run, and stores what has changed with its notices and audit events.
func (r *run) save(ctx context.Context) error {
	r.Advance(r.now)
	for i, node := range r.Nodes {
		if node == r.stored[i] {
			continue
		}
		if err := r.saveNode(ctx, r.Graph.Steps[i].GetId(), r.stored[i], node); err != nil {
			return err
		}
	}
	state, result := r.Status()
	r.row.State, r.row.Stop, r.row.Result = string(state), text.Storable(r.Stop), text.Storable(text.Extract(result, flow.MaxFilledBytes))
	r.row.DueTime, r.row.EndTime, r.row.Revision = nil, nil, r.row.Revision+1
	switch due := r.Due(); {
	case state.Ended():
		r.row.DueTime, r.row.EndTime, r.row.Ends = new(r.now.Add(retention)), &r.now, r.row.Ends+1
	case !due.IsZero():
		if r.row.DueTime = &due; !due.After(r.now) {
			r.engine.core.DB.AfterCommit(r.tx, r.engine.wake)
		}
	}
	row := r.row
	r.engine.core.DB.AfterCommit(r.tx, func() { r.engine.core.Tasks.Announce(ownerOf(row).Scope()) })
	err := db.New(r.tx).SaveWorkflowRun(ctx, db.SaveWorkflowRunParams{
		ID: row.ID, Ceiling: row.Ceiling, Tenure: row.Tenure, KeyID: row.KeyID, State: row.State, Stop: row.Stop, Result: row.Result,
		Revision: row.Revision, Ends: row.Ends, DueTime: row.DueTime, EndTime: row.EndTime,
	})
	if err != nil || !state.Ended() {
		return err
	}
	return r.announceEnd(ctx)
}

func (r *run) saveNode(ctx context.Context, id string, before, node flow.Node) error {
	progress, err := json.Marshal(node)
	if err != nil {
		return err
	}
	err = db.New(r.tx).SaveWorkflowNode(ctx, db.SaveWorkflowNodeParams{RunID: r.row.ID, ID: id, Approver: text.Storable(node.Approver), Progress: progress})
	if err != nil || before.State != flow.Waiting || node.State == flow.Waiting {
		return err
	}
	return r.settle(ctx, flow.Attempt{ID: id, Number: before.Attempt}, node.Decision)
}

func (r *run) announceEnd(ctx context.Context) error {
	row := r.row
	if err := outbox.Record(ctx, r.tx, event(row, "workflow.ended", "state", row.State)); err != nil {
		return err
	}
	hook := r.engine.EndHooks[row.OriginKind]
	if hook == nil || row.Ends > 1 {
		return outbox.Post(ctx, r.tx, &noticev1.Notice{
			UserId: row.UserID, Key: fmt.Sprintf("workflow:%s:ended:%d", row.ID, row.Ends), Kind: outbox.WorkflowEnded, Link: linkTo(row.ID),
			Arguments: map[string]string{"title": row.Workflow, "state": row.State, "text": row.Result},
		})
	}
	outcome := work.Outcome{State: work.State(row.State), Error: row.Result}
	if outcome.State == work.Completed {
		outcome.Result, outcome.Error = row.Result, ""
	}
	return hook(ctx, r.tx, Ended{ID: row.ID, Workflow: row.Workflow, Owner: ownerOf(row), Origin: work.Origin{Kind: row.OriginKind, ID: row.OriginID}, Outcome: outcome})
}

// event is in the owner's name, and takes further attributes as names and values in turn.
func event(row runRow, kind string, more ...string) *auditv1.Event {
	attributes := map[string]string{"run": row.ID, "version": strconv.Itoa(int(row.Version))}
	for pair := range slices.Chunk(more, 2) {
		attributes[pair[0]] = pair[1]
	}
	return &auditv1.Event{Type: kind, Subject: row.Workflow, SessionId: row.ID, UserId: row.UserID, UserEmail: row.Email, Attributes: attributes}
}

package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ffai/ffai/libs/text"
)

// State is that of a node or of a run.
type State string

// A node's states. A run is Running, Waiting, Cancelling, Completed, Failed or Cancelled.
const (
	Pending   State = ""
	Running   State = "running"
	Waiting   State = "waiting"
	Retrying  State = "retrying"
	Succeeded State = "succeeded"
	Skipped   State = "skipped"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	// Unknown is a node that started, and may or may not have taken effect.
	Unknown State = "unknown"

	Cancelling State = "cancelling"
	Completed  State = "completed"
)

// Lease is how long an attempt that was handed out is left alone.
const Lease = 4 * time.Second

// Node is how far one step has got.
type Node struct {
	State State `json:"state,omitempty"`
	// Attempt counts every start. With the run's and the node's ids, it names the call or the task.
	Attempt int32 `json:"attempt,omitempty"`
	// Retries counts those since the last rerun.
	Retries  int32  `json:"retries,omitempty"`
	Input    string `json:"input,omitempty"`
	Approver string `json:"-"`
	TaskID   string `json:"taskId,omitempty"`
	// Digest names the call that a tool node's question is about.
	Digest string `json:"digest,omitempty"`
	// Decision is Allow, Deny or Expired.
	Decision string `json:"decision,omitempty"`
	Comment  string `json:"comment,omitempty"`
	Output   string `json:"output,omitempty"`
	// Cut says that Output is an extract.
	Cut bool `json:"cut,omitempty"`
	// Refused says that a condition did not hold, or an approval was not given.
	Refused bool      `json:"refused,omitempty"`
	Error   string    `json:"error,omitempty"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	// Due is when to hand a running node out (again), retry a failed one, or expire a question.
	Due time.Time `json:"due,omitzero"`
}

func (n *Node) active() bool { return n.State == Running || n.State == Waiting || n.State == Retrying }

func (n *Node) finished() bool { return n.State == Succeeded || n.State == Skipped }

func (n *Node) end(state State, cause string, now time.Time) {
	n.State, n.Error, n.End, n.Due = state, cause, now, time.Time{}
}

// Run is one run of a graph. After any change, call Advance.
type Run struct {
	Graph  *Graph
	Inputs map[string]string
	// Nodes is in the order of the graph's steps.
	Nodes []Node
	// Stop is why the run is cancelled, and is empty if it is not.
	Stop string

	values map[string]any
}

// NewRun has every node pending.
func NewRun(g *Graph, inputs map[string]string) *Run {
	return &Run{Graph: g, Inputs: inputs, Nodes: make([]Node, len(g.Steps))}
}

// Node is nil for an id that the graph lacks.
func (r *Run) Node(id string) *Node {
	if i, ok := r.Graph.index[id]; ok {
		return &r.Nodes[i]
	}
	return nil
}

func (r *Run) scope(exact bool) *scope {
	return &scope{run: r, exact: exact, outputs: map[string]any{}}
}

func (r *Run) count(state State) (count int) {
	for i := range r.Nodes {
		if r.Nodes[i].State == state {
			count++
		}
	}
	return count
}

// Advance does all that needs nobody: it skips, tests, starts, retries and expires.
func (r *Run) Advance(now time.Time) {
	if r.Stop != "" {
		return
	}
	for _, i := range r.Graph.order {
		step, node := r.Graph.Steps[i], &r.Nodes[i]
		switch {
		case node.State == Waiting && !node.Due.After(now):
			r.decide(step, node, Expired, "nobody answered in time", now)
		case node.State == Retrying && !node.Due.After(now) && r.count(Running) < MaxParallel:
			r.start(step, node, now)
		case node.State == Retrying && !node.Due.After(now):
			node.Due = now.Add(Lease)
		case node.State != Pending || slices.ContainsFunc(step.ways, func(w way) bool { return !r.Nodes[w.from].finished() }):
		case !r.reached(step):
			node.end(Skipped, "", now)
		case step.Kind == Condition || r.count(Running) < MaxParallel:
			r.start(step, node, now)
		}
	}
}

func (r *Run) reached(step *Step) bool {
	var taken int
	for _, w := range step.ways {
		if from := r.Nodes[w.from]; from.State == Succeeded && from.Refused != w.verdict {
			taken++
		}
	}
	return taken == len(step.ways) || taken > 0 && step.GetJoin() == "any"
}

func (r *Run) start(step *Step, node *Node, now time.Time) {
	*node = Node{State: Running, Attempt: node.Attempt + 1, Retries: node.Retries, Start: now, Due: now}
	var err error
	switch step.Kind {
	case Agent:
		node.Input, err = r.scope(false).fill(step.text, true)
	case Tool:
		node.Input, err = r.scope(true).fillInput(step.input)
	case Approval:
		if node.Input, err = r.scope(false).fill(step.text, false); err == nil {
			node.Approver, err = r.scope(true).fill(step.approver, false)
		}
		// The starter must not come to approve their own run because a reference was empty.
		if node.Approver = strings.ToLower(strings.TrimSpace(node.Approver)); err == nil && node.Approver == "" && step.GetApprover() != "" {
			err = fmt.Errorf("the approver, %s, is empty", step.GetApprover())
		}
	case Condition:
		var holds bool
		if holds, err = r.scope(true).holds(step.condition); err == nil {
			node.Output, node.Refused = text.JSON(holds), !holds
			node.end(Succeeded, "", now)
		}
	}
	if err != nil {
		node.Input = ""
		node.end(Failed, "It could not start: "+err.Error(), now)
	}
}

// Due is when the run next needs a look, and is zero if only others can move it on.
func (r *Run) Due() (due time.Time) {
	for i := range r.Nodes {
		if next := r.Nodes[i].Due; !next.IsZero() && (due.IsZero() || next.Before(due)) {
			due = next
		}
	}
	return due
}

// Status is the run's state and, once it has ended, its result or why it has none.
func (r *Run) Status() (State, string) {
	var causes []string
	active, finished := false, true
	for i := range r.Nodes {
		node := &r.Nodes[i]
		active, finished = active || node.active(), finished && node.finished()
		if node.State == Failed || node.State == Unknown || node.State == Cancelled && r.Stop == "" {
			causes = append(causes, r.Graph.Steps[i].GetId()+": "+node.Error)
		}
	}
	switch {
	case active && r.Stop != "":
		return Cancelling, ""
	case r.count(Running)+r.count(Retrying) > 0:
		return Running, ""
	case active:
		return Waiting, ""
	case finished:
		return r.result()
	case r.Stop != "":
		return Cancelled, strings.Join(append([]string{r.Stop}, causes...), "\n\n")
	}
	return Failed, strings.Join(causes, "\n\n")
}

func (r *Run) result() (State, string) {
	if r.Graph.GetResult() != "" {
		result, err := r.scope(false).fill(r.Graph.result, false)
		if err != nil {
			return Failed, "Every node finished, but the result could not be made: " + err.Error()
		}
		return Completed, result
	}
	last := slices.DeleteFunc(r.Graph.last(), func(i int) bool { return r.Nodes[i].State == Skipped })
	var parts []string
	for _, i := range last {
		if len(last) > 1 {
			parts = append(parts, "## "+r.Graph.Steps[i].GetId())
		}
		parts = append(parts, r.Nodes[i].Output)
	}
	return Completed, strings.Join(parts, "\n\n")
}

// Ended reports whether a run in this state has.
func (s State) Ended() bool { return s == Completed || s == Failed || s == Cancelled }

func (s *Step) backoff(retries int32) time.Duration {
	return time.Duration(min(cmp.Or(s.GetRetrySeconds(), 5)<<retries, maxRetrySeconds)) * time.Second
}

func (s *Step) patience() time.Duration {
	return time.Duration(cmp.Or(s.GetExpireHours(), 7*24)) * time.Hour
}

package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ffai/ffai/libs/text"
)

// A question's answers.
const (
	Allow   = "allow"
	Deny    = "deny"
	Expired = "expired"
)

const maxErrorBytes = 2000

// Attempt names one start of a node. News of any but the latest is ignored, and so is news that comes twice.
type Attempt struct {
	ID     string
	Number int32
}

// Work is an attempt to carry out. It may be handed out many times, so doing it must be idempotent.
type Work struct {
	Step *Step
	Node Node
	// Stop, if set, says why to end the attempt instead.
	Stop string
}

// Attempt is the one that the work is for.
func (w Work) Attempt() Attempt { return Attempt{w.Step.GetId(), w.Node.Attempt} }

// Outcome is how an attempt ended.
type Outcome struct {
	// State is Succeeded, Failed, Cancelled or Unknown.
	State State
	// Text is the output, or else the cause.
	Text string
	Cut  bool
	// Final marks a failure that is not to be retried, such as a denial.
	Final bool
}

// Claim hands out the work that is due, and leaves it alone for a Lease.
func (r *Run) Claim(now time.Time) (due []Work) {
	for i := range r.Nodes {
		if node := &r.Nodes[i]; node.State == Running && !node.Due.IsZero() && !node.Due.After(now) {
			node.Due = now.Add(Lease)
			due = append(due, Work{Step: r.Graph.Steps[i], Node: *node, Stop: r.Stop})
		}
	}
	return due
}

// open returns nils unless the attempt is under way.
func (r *Run) open(a Attempt) (*Step, *Node) {
	if node := r.Node(a.ID); node != nil && node.Attempt == a.Number && (node.State == Running || node.State == Waiting) {
		return r.Graph.Steps[r.Graph.index[a.ID]], node
	}
	return nil, nil
}

// Submitted records an agent node's task, which needs no look until it ends.
func (r *Run) Submitted(a Attempt, taskID string) {
	if _, node := r.open(a); node != nil {
		node.TaskID, node.Due = taskID, time.Time{}
	}
}

// Hold says what a running attempt waits for, until it is handed out again.
func (r *Run) Hold(a Attempt, cause string) {
	if _, node := r.open(a); node != nil {
		node.Error = cause
	}
}

// Ask makes an attempt wait for a person. It returns the node, or nil if that is not needed.
func (r *Run) Ask(a Attempt, approver, digest string, now time.Time) *Node {
	step, node := r.open(a)
	if node == nil || node.State == Waiting || node.Decision != "" || r.Stop != "" {
		return nil
	}
	node.State, node.Approver, node.Digest, node.Error, node.Due = Waiting, approver, digest, "", now.Add(step.patience())
	return node
}

// Answer reports whether the attempt still waited for one.
func (r *Run) Answer(a Attempt, decision, comment string, now time.Time) bool {
	step, node := r.open(a)
	if node == nil || node.State != Waiting || !node.Due.After(now) {
		return false
	}
	r.decide(step, node, decision, comment, now)
	return true
}

func (r *Run) decide(step *Step, node *Node, decision, comment string, now time.Time) {
	if node.Decision, node.Comment = decision, comment; step.Kind == Tool {
		// Tool dispatch hears a denial too, and settles the call.
		node.State, node.Due = Running, now
		return
	}
	node.Refused = decision != Allow
	node.Output = text.JSON(map[string]any{"approved": decision == Allow, "expired": decision == Expired, "comment": comment})
	node.end(Succeeded, "", now)
}

// Finish ends an attempt. Only a plain failure is tried again.
func (r *Run) Finish(a Attempt, outcome Outcome, now time.Time) {
	step, node := r.open(a)
	switch {
	case node == nil:
	case outcome.State == Succeeded:
		node.Output, node.Cut = text.Extract(outcome.Text, MaxValueBytes), outcome.Cut || len(outcome.Text) > MaxValueBytes
		node.end(Succeeded, "", now)
	case outcome.State == Failed && r.Stop != "":
		node.end(Cancelled, text.Head(outcome.Text, maxErrorBytes), now)
	case outcome.State == Failed && !outcome.Final && node.Retries < step.GetRetries():
		node.State, node.Error, node.Due = Retrying, text.Head(outcome.Text, maxErrorBytes), now.Add(step.backoff(node.Retries))
		node.Retries++
	default:
		node.end(outcome.State, text.Head(outcome.Text, maxErrorBytes), now)
	}
}

// Cancel starts no more nodes. Calls and tasks under way are handed out to be stopped.
func (r *Run) Cancel(why string, now time.Time) {
	if r.Stop != "" {
		return
	}
	r.Stop = why
	for i, step := range r.Graph.Steps {
		switch node := &r.Nodes[i]; {
		case !node.active():
		case node.State != Retrying && (step.Kind == Tool || node.TaskID != ""):
			node.State, node.Due = Running, now
		default:
			node.end(Cancelled, why, now)
		}
	}
}

// Rerun makes the failed and cancelled nodes of a run that has ended pending again. A node with
// an unknown outcome is so only if it is in repeat, and counts as done if it is in accept.
func (r *Run) Rerun(repeat, accept []string, now time.Time) error {
	if state, _ := r.Status(); state != Failed && state != Cancelled {
		return fmt.Errorf("only a failed or cancelled run can be rerun, and this one is %s", state)
	}
	for _, id := range slices.Concat(repeat, accept) {
		if node := r.Node(id); node == nil || node.State != Unknown {
			return fmt.Errorf("%.60q is not a node with an unknown outcome", id)
		} else if slices.Contains(repeat, id) && slices.Contains(accept, id) {
			return fmt.Errorf("%s cannot be both repeated and accepted", id)
		}
	}
	next := &Run{Graph: r.Graph, Inputs: r.Inputs, Nodes: slices.Clone(r.Nodes)}
	var unknown []string
	var changed bool
	for i, step := range r.Graph.Steps {
		switch node := &next.Nodes[i]; {
		case node.State == Failed || node.State == Cancelled || slices.Contains(repeat, step.GetId()):
			*node, changed = Node{Attempt: node.Attempt}, true
		case slices.Contains(accept, step.GetId()):
			node.end(Succeeded, "", now)
			changed = true
		case node.State == Unknown:
			unknown = append(unknown, step.GetId())
		}
	}
	next.Advance(now)
	switch {
	case changed || !slices.Equal(next.Nodes, r.Nodes):
		*r = *next
		return nil
	case len(unknown) > 0:
		return fmt.Errorf("the outcome of %s is unknown: find out whether it took effect, and then repeat or accept it", strings.Join(unknown, ", "))
	}
	return errors.New("every node has finished, so none can be rerun")
}

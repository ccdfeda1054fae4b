// Package flow is the pure core of workflows: it checks a definition, and moves
// a run from state to state. It reads no clock and does no I/O.
package flow

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
)

// The limits of a definition and of its runs.
const (
	MaxNodes           = 200
	MaxInputs          = 50
	MaxDefinitionBytes = 256 << 10
	// MaxValueBytes is the most that a run's inputs have together, and that is kept of a node's output.
	MaxValueBytes = 64 << 10
	// MaxFilledBytes is the longest prompt, tool input, question or result.
	MaxFilledBytes = 192 << 10
	// MaxParallel is how many of a run's nodes work at once.
	MaxParallel = 16

	maxRetries      = 10
	maxRetrySeconds = 3600
	maxExpireHours  = 720
	maxDescription  = 2000
	maxNameRunes    = 64

	inputsName = "inputs"
)

var (
	// A counted repeat of these classes would compile to megabytes.
	validName = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{N}_-]*$`)
	validID   = regexp.MustCompile(`^[A-Za-z]\w{0,39}$`)
	reserved  = []string{inputsName, "in", "true", "false", "null"}
)

// Kind is what a node does.
type Kind int

// The kinds of node.
const (
	Agent Kind = iota + 1
	Tool
	Condition
	Approval
)

// Step is a node's definition, checked and parsed.
type Step struct {
	*pb.WorkflowNode
	Kind Kind

	ways []way
	// earlier marks the steps that always end before this one starts.
	earlier        []bool
	text, approver template
	input          any
	condition      *expression
}

// way is an edge, which is taken if its source succeeds with this verdict.
type way struct {
	from    int
	verdict bool
}

// Graph is a definition that can run.
type Graph struct {
	*pb.Workflow
	Steps []*Step

	index map[string]int
	// order has each step after those that it waits for.
	order  []int
	result template
}

// Report takes what is wrong with the field at a path.
type Report func(path, format string, args ...any)

// Under reports with a prefix before each path.
func (r Report) Under(prefix string) Report {
	return func(path, format string, args ...any) { r(strings.TrimSuffix(prefix+"."+path, "."), format, args...) }
}

// Compile reports all that is wrong with a definition, and returns nil if anything is.
func Compile(definition *pb.Workflow, report Report) *Graph {
	g, sound := &Graph{Workflow: definition, index: map[string]int{}}, true
	fail := Report(func(path, format string, args ...any) {
		sound = false
		report(path, format, args...)
	})
	if g.checkOutline(fail); !sound {
		return nil
	}
	for i, step := range g.Steps {
		g.connect(step, fail.Under(nodePath(i)))
	}
	if !sound || !g.sort(fail) {
		return nil
	}
	for i, step := range g.Steps {
		g.parse(step, fail.Under(nodePath(i)))
	}
	if g.result = g.template(nil, "result", g.GetResult(), fail); !sound {
		return nil
	}
	return g
}

func nodePath(i int) string { return fmt.Sprintf("nodes[%d]", i) }

func (g *Graph) checkOutline(fail Report) {
	if !validName.MatchString(g.GetName()) || utf8.RuneCountInString(g.GetName()) > maxNameRunes {
		fail("name", "must be 1 to 64 letters, digits, - or _, and start with a letter or a digit")
	}
	if len([]rune(g.GetDescription())) > maxDescription {
		fail("description", "may have %d characters", maxDescription)
	}
	switch {
	case len(g.GetNodes()) == 0 || len(g.GetNodes()) > MaxNodes:
		fail("nodes", "must have 1 to %d entries", MaxNodes)
		return
	case len(g.GetInputs()) > MaxInputs:
		fail("inputs", "may have %d entries", MaxInputs)
		return
	case proto.Size(g.Workflow) > MaxDefinitionBytes:
		fail("", "a definition may have %d KB", MaxDefinitionBytes>>10)
		return
	}
	checkInputs(g.GetInputs(), fail)
	for i, node := range g.GetNodes() {
		step, fail := &Step{WorkflowNode: node, Kind: kindOfNode(node)}, fail.Under(nodePath(i))
		if _, taken := g.index[node.GetId()]; taken {
			fail("id", "%s is the id of an earlier entry too", node.GetId())
		} else if !validID.MatchString(node.GetId()) || slices.Contains(reserved, node.GetId()) {
			fail("id", "must be a letter and then up to 39 letters, digits or _, and none of %s", strings.Join(reserved, ", "))
		}
		step.checkSettings(fail)
		g.index[node.GetId()], g.Steps = i, append(g.Steps, step)
	}
}

func kindOfNode(node *pb.WorkflowNode) Kind {
	for kind, source := range []string{Agent: node.GetPrompt(), Tool: node.GetTool(), Condition: node.GetCondition(), Approval: node.GetApproval()} {
		if strings.TrimSpace(source) != "" {
			return Kind(kind)
		}
	}
	return 0
}

func (s *Step) checkSettings(fail Report) {
	if s.Kind == 0 {
		fail("", "needs a prompt, a tool, a condition or an approval")
		return
	}
	if !slices.Contains([]string{"", "all", "any"}, s.GetJoin()) {
		fail("join", "must be all or any")
	}
	works := s.Kind == Agent || s.Kind == Tool
	for _, setting := range []struct {
		field, goesWith string
		fits            bool
		value, most     int32
	}{
		{"employee", "a prompt", s.Kind == Agent, int32(len(s.GetEmployee())), MaxDefinitionBytes},
		{"input", "a tool", s.Kind == Tool, int32(len(s.GetInput())), MaxDefinitionBytes},
		{"approver", "an approval", s.Kind == Approval, int32(len(s.GetApprover())), MaxDefinitionBytes},
		{"retries", "a prompt or a tool", works, s.GetRetries(), maxRetries},
		{"retrySeconds", "a prompt or a tool", works, s.GetRetrySeconds(), maxRetrySeconds},
		{"expireHours", "an approval or a tool", s.Kind == Approval || s.Kind == Tool, s.GetExpireHours(), maxExpireHours},
	} {
		if setting.value != 0 && !setting.fits {
			fail(setting.field, "goes only with %s", setting.goesWith)
		} else if setting.value < 0 || setting.value > setting.most {
			fail(setting.field, "must be 0 to %d", setting.most)
		}
	}
}

func (g *Graph) connect(step *Step, fail Report) {
	link := func(field string, ids []string, verdict bool) {
		for i, id := range ids {
			from, known := g.index[id]
			switch path := fmt.Sprintf("%s[%d]", field, i); {
			case !known:
				fail(path, "no node has the id %.60q", id)
			case slices.ContainsFunc(step.ways, func(w way) bool { return w.from == from }):
				fail(path, "%s is named twice", id)
			case !verdict && g.Steps[from].Kind != Condition && g.Steps[from].Kind != Approval:
				fail(path, "%s is neither a condition nor an approval", id)
			default:
				step.ways = append(step.ways, way{from, verdict})
			}
		}
	}
	link("after", step.GetAfter(), true)
	link("otherwise", step.GetOtherwise(), false)
}

// sort orders the steps, or names a cycle.
func (g *Graph) sort(fail Report) bool {
	var trail []string
	var visit func(int) bool
	visit = func(i int) bool {
		step := g.Steps[i]
		if at := slices.Index(trail, step.GetId()); at >= 0 {
			fail(nodePath(i), "is in a cycle: %s waits for %s", strings.Join(trail[at:], " waits for "), step.GetId())
			return false
		} else if step.earlier != nil {
			return true
		}
		trail, step.earlier = append(trail, step.GetId()), make([]bool, len(g.Steps))
		for _, w := range step.ways {
			if !visit(w.from) {
				return false
			}
			for j, earlier := range g.Steps[w.from].earlier {
				step.earlier[j] = step.earlier[j] || earlier || j == w.from
			}
		}
		trail, g.order = trail[:len(trail)-1], append(g.order, i)
		return true
	}
	for i := range g.Steps {
		if !visit(i) {
			return false
		}
	}
	return true
}

func (g *Graph) parse(step *Step, fail Report) {
	var err error
	switch step.Kind {
	case Agent:
		step.text = g.template(step, "prompt", step.GetPrompt(), fail)
	case Approval:
		step.text, step.approver = g.template(step, "approval", step.GetApproval(), fail), g.template(step, "approver", step.GetApprover(), fail)
	case Tool:
		if step.input, err = parseInput(step.GetInput(), func(source string) template { return g.template(step, "input", source, fail) }); err != nil {
			fail("input", "%v", err)
		}
	case Condition:
		if step.condition, _, err = parseExpression(step.GetCondition(), ""); err != nil {
			fail("condition", "%v", err)
		} else {
			g.checkReferences(step, step.condition, fail.Under("condition"))
		}
	}
}

func (g *Graph) template(step *Step, field, source string, fail Report) template {
	parsed, err := parseTemplate(source)
	if err != nil {
		fail(field, "%v", err)
	}
	for _, p := range parsed {
		if p.fill != nil {
			g.checkReferences(step, p.fill, fail.Under(field))
		}
	}
	return parsed
}

// checkReferences takes a nil step for the result, which comes after every node.
func (g *Graph) checkReferences(step *Step, e *expression, fail Report) {
	e.references(func(name, field string) {
		switch from, known := g.index[name]; {
		case name == inputsName:
			if field != "" && !slices.ContainsFunc(g.GetInputs(), func(input *pb.WorkflowInput) bool { return input.GetName() == field }) {
				fail("", "the workflow has no input %.60q", field)
			}
		case !known:
			fail("", "no node has the id %.60q; an input is written inputs.NAME", name)
		case step != nil && !step.earlier[from]:
			fail("", "%s does not end before %s starts, so its output cannot be used here", name, step.GetId())
		}
	})
}

// last lists the steps that none waits for.
func (g *Graph) last() (last []int) {
	for i := range g.Steps {
		if !slices.ContainsFunc(g.Steps, func(s *Step) bool { return s.earlier[i] }) {
			last = append(last, i)
		}
	}
	return last
}

func typeOf(input *pb.WorkflowInput) string { return cmp.Or(input.GetType(), "string") }

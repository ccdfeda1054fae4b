package assistant

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
)

const background = "You are working on a task in the background. Nobody is watching, so ask a question only if you cannot go on without the answer. " +
	"Your last message is the task's result."

var (
	capabilities = []string{"network", "shell", "install", "browser", "computer"}
	// unfit are the tools that would change a task's preset, or start work that outlives it or is not bound as it is.
	unfit = []string{
		"EnterPlanMode", "ExitPlanMode", "SetPermissionMode", "ScheduleWakeup", "Monitor", "CronCreate", "Employee.assign", "Workflow.start",
	}
)

// assignment takes nil for the owner's own assistant.
func assignment(employee *pb.EmployeeEntry, instructions string) *queryenginev1.Assignment {
	narrowing := &tooldispatchv1.Narrowing{By: "a task", Tools: []string{"*"}, Without: unfit}
	if employee == nil {
		return &queryenginev1.Assignment{Instructions: background, Narrowing: narrowing}
	}
	narrowing.By, narrowing.Skills = "the employee "+employee.GetName(), employee.GetSkills()
	narrowing.WithoutCapabilities = slices.DeleteFunc(slices.Clone(capabilities), func(name string) bool { return slices.Contains(employee.GetCapabilities(), name) })
	lines := []string{fmt.Sprintf("Here you are the digital employee %q. %s", employee.GetName(), background)}
	if role := employee.GetRole(); role != "" {
		lines = append(lines, "Your role: "+role)
	}
	if instructions != "" {
		lines = append(lines, "Your instructions:\n"+instructions)
	}
	return &queryenginev1.Assignment{Instructions: strings.Join(lines, "\n"), Narrowing: narrowing}
}

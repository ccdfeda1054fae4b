package work

import (
	"context"
	"fmt"
	"strings"

	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

// memoryBytes is how much of its memory an employee is told with each task.
const memoryBytes = 16 << 10

// Instructions are the task's employee's, followed by its memory as that now stands. Call it as the task's owner.
func (c *Core) Instructions(ctx context.Context, task Task) (string, error) {
	if task.Employee == "" {
		return "", nil
	}
	found, err := workspacev1.NewMemoryServiceClient(c.Services["workspace"]).ListMemories(ctx, &workspacev1.ListMemoriesRequest{Scope: "agent", Target: task.Employee})
	var memory strings.Builder
	for _, m := range found.GetMemories() {
		line := "\n- " + strings.TrimSpace(fmt.Sprintf("%s\n%s", m.GetEntry().GetDescription(), m.GetEntry().GetBody()))
		if memory.Len()+len(line) <= memoryBytes {
			memory.WriteString(line)
		}
	}
	if memory.Len() == 0 {
		return task.Profile.GetInstructions(), err
	}
	return strings.TrimSpace(task.Profile.GetInstructions() + "\n\nYour memory, which your organisation's admins keep:" + memory.String()), err
}

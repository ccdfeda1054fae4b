package workspace_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

// board is a world's work items, in Apollo unless a request names another project.
type board struct {
	*world
	pb.WorkItemServiceClient
	projects directoryv1.ProjectServiceClient
}

func newBoard(t *testing.T) *board {
	w := newWorld(t)
	return &board{w, pb.NewWorkItemServiceClient(w.Conn("gateway")), directoryv1.NewProjectServiceClient(w.Conn("gateway"))}
}

func (b *board) add(user context.Context, req *pb.CreateWorkItemRequest) *pb.WorkItem {
	b.t.Helper()
	if req.GetProject() == "" {
		req.Project = "Apollo"
	}
	resp, err := b.CreateWorkItem(user, req)
	require.NoError(b.t, err)
	return resp.GetItem()
}

// numbers reads every page.
func (b *board) numbers(req *pb.ListWorkItemsRequest) (numbers []int32) {
	b.t.Helper()
	for req.Project = "Apollo"; ; {
		resp, err := b.ListWorkItems(b.admin, req)
		require.NoError(b.t, err)
		for _, item := range resp.GetItems() {
			numbers = append(numbers, item.GetNumber())
		}
		if req.PageToken = resp.GetNextPageToken(); req.GetPageToken() == "" {
			return numbers
		}
	}
}

func TestWorkItemsAreFilteredOrderedAndSearchedInBothLanguages(t *testing.T) {
	b := newBoard(t)
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "Order the bolts", Description: "Ask Müller's about M8", DueDate: "2030-03-01", Assignee: "me", Tags: []string{"Q3 Plan"}})
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "提交差旅报销单", Priority: "urgent", Status: "done", Tags: []string{"财务"}})
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "Plan Q3", DueDate: "2030-01-15", Priority: "low", Status: "blocked", Tags: []string{`it's \ "odd"`}})
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "Count bolts", DueDate: "2030-03-01", Assignee: "Operator@localhost"})
	b.add(b.ann, &pb.CreateWorkItemRequest{Project: "Wiki", Title: "Describe the bolts"})
	type list = pb.ListWorkItemsRequest
	for req, want := range map[*list][]int32{
		{}: {4, 3, 2, 1}, {Order: "due"}: {3, 1, 4, 2}, {Order: "priority"}: {2, 1, 4, 3},
		{Status: "open"}: {4, 3, 1}, {Status: "done"}: {2}, {Priority: "low"}: {3}, {DueBy: "2030-01-15"}: {3},
		{Assignee: "me"}: {4}, {Assignee: "ANN@example.com"}: {1}, {Assignee: "none"}: {3, 2},
		{Tag: "q3  plan"}: {1}, {Tag: "q3"}: nil, {Tag: `it's \ "odd"`}: {3}, {Query: "q3 plan"}: {3, 1},
		{Query: "BOL"}: {4, 1}, {Query: "bolts müller"}: {1}, {Query: "报销"}: {2}, {Query: "财务"}: {2}, {Query: "销报"}: nil,
		{Query: "#3"}: {3}, {Query: `' | !(:*\`}: nil, {Query: "bolts\x00", Order: "due", Status: "open"}: {1, 4},
	} {
		req.PageSize = 1
		assert.Equal(t, want, b.numbers(req), req)
	}

	own, err := b.ListOwnWorkItems(b.ann, &pb.ListOwnWorkItemsRequest{})
	require.NoError(t, err)
	require.Len(t, own.GetItems(), 1)
	assert.Equal(t, "Apollo: Order the bolts", own.GetItems()[0].GetProject()+": "+own.GetItems()[0].GetTitle())

	_, err = b.UpdateWorkItem(b.ann, &pb.UpdateWorkItemRequest{Project: "Apollo", Number: 4, Version: 1, Title: new("Count nuts"), DueDate: new(""), Assignee: new("")})
	require.NoError(t, err)
	assert.Equal(t, []int32{4}, b.numbers(&list{Query: "nuts", Assignee: "none"}))
	assert.Equal(t, []int32{1}, b.numbers(&list{Query: "bolts"}))
	assert.Equal(t, []int32{3, 1}, b.numbers(&list{DueBy: "2999-01-01"}))
}

func TestASearchWithManyMatchesMissesNone(t *testing.T) {
	b := newBoard(t)
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "Count bolts"})
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "Count nuts", Status: "done"})
	conn, err := pgx.Connect(t.Context(), b.Database.OwnerURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `INSERT INTO workspace.work_items
		SELECT org_id, project_id, n, 1, CASE n WHEN 5100 THEN 'done' ELSE status END, priority, due, NULL, creator_id, creator, NULL, now(), now(), title, tags, '', terms
		FROM workspace.work_items, generate_series(3, 5100) n WHERE number = 1`)
	require.NoError(t, err)
	assert.Equal(t, []int32{5100}, b.numbers(&pb.ListWorkItemsRequest{Query: "bolt", Status: "done"}))
	_, err = conn.Exec(t.Context(), `UPDATE workspace.work_items SET terms = '' WHERE number BETWEEN 5020 AND 5099`)
	require.NoError(t, err)
	assert.Equal(t, []int32{5100}, b.numbers(&pb.ListWorkItemsRequest{Query: "bolt", Status: "done"}), "though few of the newest match")
}

func TestAmongManyAssigneesThoseWhoLeftLoseTheItemsThatAreRead(t *testing.T) {
	b := newBoard(t)
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "Count bolts", Assignee: "me"})
	conn, err := pgx.Connect(t.Context(), b.Database.OwnerURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `INSERT INTO workspace.work_items
		SELECT org_id, project_id, n, 1, status, priority, due, gen_random_uuid(), creator_id, creator, NULL, now(), now(), title, tags, '', terms
		FROM workspace.work_items, generate_series(2, 200) n`)
	require.NoError(t, err)
	for number, want := range map[int32][]any{1: {"ann@example.com", int32(1)}, 2: {"", int32(2)}} {
		got, err := b.GetWorkItem(b.ann, &pb.GetWorkItemRequest{Project: "Apollo", Number: number})
		require.NoError(t, err)
		assert.Equal(t, want, []any{got.GetItem().GetAssignee(), got.GetItem().GetVersion()})
	}
	page, err := b.ListWorkItems(b.ann, &pb.ListWorkItemsRequest{Project: "Apollo", PageSize: 5})
	require.NoError(t, err)
	assert.EqualValues(t, 2, page.GetItems()[0].GetVersion())
}

func TestBadWorkItemsNameTheirFaultAndChangeNothing(t *testing.T) {
	b := newBoard(t)
	type create = pb.CreateWorkItemRequest
	for req, cause := range map[*create]string{
		{Title: " \n"}: "title", {Title: "a\x00"}: "title", {Title: "a", Description: "\x00"}: "description", {Title: "a", Status: "open"}: "status",
		{Title: "a", DueDate: "2030-02-30"}: "dueDate", {Title: "a", DueDate: "9999-12-31"}: "dueDate", {Title: "a", Tags: []string{"a,b"}}: "tags[0]",
		{Title: "a", Assignee: "bob@example.com"}: "anyone in the project", {Title: "a", Assignee: "\x00"}: "assignee",
	} {
		req.Project = "Apollo"
		_, err := b.CreateWorkItem(b.ann, req)
		requireStatus(t, err, codes.InvalidArgument, cause)
	}
	_, err := b.CreateWorkItem(b.ann, &create{Title: "a"})
	requireStatus(t, err, codes.InvalidArgument, "name a project")
	for _, token := range []string{"x", "2030-01-01_1_1_x", "2030-01-01_1_99999999999_" + b.session} {
		_, err = b.ListWorkItems(b.ann, &pb.ListWorkItemsRequest{Project: "Apollo", PageToken: token})
		requireStatus(t, err, codes.InvalidArgument, "pageToken")
	}
	assert.Zero(t, b.rows("work_items"))
}

func TestRacingCallsCreateOnceAndLoseNoUpdate(t *testing.T) {
	b := newBoard(t)
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			resp, err := b.CreateWorkItem(b.ann, &pb.CreateWorkItemRequest{Project: "Apollo", Title: "Once", IdempotencyKey: "call"})
			assert.NoError(t, err)
			assert.EqualValues(t, 1, resp.GetItem().GetNumber())
		})
	}
	racers.Wait()
	assert.EqualValues(t, 2, b.add(b.admin, &pb.CreateWorkItemRequest{Title: "Another's", IdempotencyKey: "call"}).GetNumber())

	var won atomic.Int32
	for i := range 8 {
		racers.Go(func() {
			_, err := b.UpdateWorkItem(b.ann, &pb.UpdateWorkItemRequest{Project: "Apollo", Number: 1, Version: 1, Title: new(fmt.Sprint("By ", i))})
			if err == nil {
				won.Add(1)
			} else {
				assert.Equal(t, codes.Aborted, status.Code(err), err)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 1, won.Load())
	for range 2 {
		resp, err := b.UpdateWorkItem(b.ann, &pb.UpdateWorkItemRequest{Project: "Apollo", Number: 1, Version: 2, Status: new("done")})
		require.NoError(t, err, "a retry is no conflict")
		assert.EqualValues(t, 3, resp.GetItem().GetVersion())
	}

	_, err := b.DeleteWorkItem(b.ann, &pb.DeleteWorkItemRequest{Project: "Apollo", Number: 2})
	requireStatus(t, err, codes.PermissionDenied, "cancel it")
	_, err = b.DeleteWorkItem(b.admin, &pb.DeleteWorkItemRequest{Project: "Apollo", Number: 2})
	require.NoError(t, err)
	assert.EqualValues(t, 3, b.add(b.ann, &pb.CreateWorkItemRequest{Title: "A number is used once"}).GetNumber())
}

func TestWorkItemsOutlastNeitherMembershipNorProject(t *testing.T) {
	b := newBoard(t)
	b.add(b.ann, &pb.CreateWorkItemRequest{Title: "Ann's", Assignee: "me"})
	b.add(b.ann, &pb.CreateWorkItemRequest{Project: "Wiki", Title: "Bob's", Assignee: "bob@example.com"})
	apollo, err := b.directory.GetProject(b.ann, &directoryv1.GetProjectRequest{Name: "Apollo"})
	require.NoError(t, err)
	_, err = b.projects.ChangeProjectMembers(b.ann, &directoryv1.ChangeProjectMembersRequest{Name: "Apollo", Remove: []string{"ann@example.com"}})
	require.NoError(t, err)
	_, err = b.GetWorkItem(b.ann, &pb.GetWorkItemRequest{ProjectId: apollo.GetId(), Number: 1})
	requireStatus(t, err, codes.NotFound, "not a member")
	own, err := b.ListOwnWorkItems(b.ann, &pb.ListOwnWorkItemsRequest{})
	require.NoError(t, err)
	assert.Empty(t, own.GetItems())
	assert.Equal(t, []int32{1}, b.numbers(&pb.ListWorkItemsRequest{Assignee: "none"}))

	_, err = b.directory.DeleteConfig(b.admin, &directoryv1.DeleteConfigRequest{Kind: "members", Name: "bob@example.com"})
	require.NoError(t, err)
	_, err = b.projects.UpdateProject(b.admin, &directoryv1.UpdateProjectRequest{Name: "Wiki", Archived: new(true)})
	require.NoError(t, err)
	_, err = b.UpdateWorkItem(b.ann, &pb.UpdateWorkItemRequest{Project: "Wiki", Number: 1, Version: 2, Status: new("done")})
	requireStatus(t, err, codes.FailedPrecondition, "archived")
	assert.Zero(t, b.rows("work_items WHERE assignee_id IS NOT NULL"))

	_, err = b.projects.DeleteProject(b.admin, &directoryv1.DeleteProjectRequest{Name: "Apollo"})
	require.NoError(t, err)
	_, err = b.projects.CreateProject(b.admin, &directoryv1.CreateProjectRequest{Name: "Apollo"})
	require.NoError(t, err)
	assert.Empty(t, b.numbers(&pb.ListWorkItemsRequest{}), "a namesake inherits nothing")

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, b.service.Run(ctx)) })
	defer running.Wait()
	defer stop()
	require.Eventually(t, func() bool { return slices.Equal([]int{1, 1}, []int{b.rows("work_items"), b.rows("work_lists")}) }, time.Minute, 20*time.Millisecond)
}

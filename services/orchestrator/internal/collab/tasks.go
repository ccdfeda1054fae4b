package collab

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/surfaces"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
)

const tasksPerPage = 100

var stateGroups = map[string][]string{"": {open, claimed, inReview, conflict, merged, closed}, "active": {open, claimed, inReview, conflict}}

func (s *server) ListSharedTasks(ctx context.Context, req *pb.ListSharedTasksRequest) (*pb.ListSharedTasksResponse, error) {
	r, err := s.read(ctx, req.GetWorkspace())
	if err != nil {
		return nil, err
	}
	states, isGroup := stateGroups[req.GetState()]
	if !isGroup {
		states = []string{req.GetState()}
	}
	before, _ := strconv.ParseInt(req.GetPageToken(), 10, 32) // It is digits, or empty.
	size := min(cmp.Or(req.GetPageSize(), tasksPerPage), tasksPerPage)
	rows, err := r.q.ListSharedTasks(ctx, db.ListSharedTasksParams{
		WorkspaceID: r.ID, Before: cmp.Or(int32(before), math.MaxInt32), Now: r.now, States: states, Most: size + 1,
	})
	resp := &pb.ListSharedTasksResponse{}
	if len(rows) > int(size) {
		rows, resp.NextPageToken = rows[:size], strconv.Itoa(int(rows[size-1].Number))
	}
	for _, row := range rows {
		resp.Tasks = append(resp.Tasks, (&task{row, r.now}).listed(r.workspace))
	}
	return resp, err
}

func (s *server) GetSharedTask(ctx context.Context, req *pb.GetSharedTaskRequest) (*pb.GetSharedTaskResponse, error) {
	r, t, err := s.readTask(ctx, req.GetWorkspace(), req.GetNumber())
	if err != nil {
		return nil, err
	}
	shown, err := r.whole(ctx, t)
	return &pb.GetSharedTaskResponse{Task: shown}, err
}

func (s *server) CreateSharedTask(ctx context.Context, req *pb.CreateSharedTaskRequest) (*pb.CreateSharedTaskResponse, error) {
	if oneLine(req.GetTitle()) == "" {
		return nil, fault.Invalid("title", "must not be blank")
	}
	w, err := s.enter(ctx, req.GetWorkspace())
	if err != nil {
		return nil, err
	}
	resp, receipt := &pb.CreateSharedTaskResponse{}, text.Storable(req.GetIdempotencyKey())
	return resp, s.edit(ctx, w, func(e edit) error {
		row, err := e.q.FindSharedTask(ctx, db.FindSharedTaskParams{WorkspaceID: e.ID, CreatorID: e.user.UserID, Receipt: receipt})
		t := &task{row, e.now}
		if errors.Is(err, pgx.ErrNoRows) {
			t, err = e.create(ctx, req.GetTitle(), req.GetDescription(), receipt)
		} else if err == nil && (t.Title != oneLine(req.GetTitle()) || t.Description != text.Storable(req.GetDescription())) {
			err = status.Errorf(codes.AlreadyExists, "that idempotency key made task %d, which is different", t.Number)
		}
		if err == nil {
			resp.Task, err = e.whole(ctx, t)
		}
		return err
	})
}

func (e edit) oldestOpen(ctx context.Context) (*task, error) {
	row, err := e.q.OldestOpenSharedTask(ctx, db.OldestOpenSharedTaskParams{WorkspaceID: e.ID, Now: e.now})
	if errors.Is(err, pgx.ErrNoRows) {
		err = fault.Because(codes.NotFound, "NO_OPEN_TASK", "%s has no open task", e.Name)
	}
	return &task{row, e.now}, err
}

func (s *server) ClaimSharedTask(ctx context.Context, req *pb.ClaimSharedTaskRequest) (*pb.ClaimSharedTaskResponse, error) {
	w, err := s.enter(ctx, req.GetWorkspace())
	if err != nil {
		return nil, err
	}
	by := claimant{Principal: w.user, name: oneLine(req.GetAgent()), agent: req.GetCallId() != "", outside: req.GetSurface() == surfaces.MCP}
	resp := &pb.ClaimSharedTaskResponse{CloneUrl: s.cloneURL(w)}
	return resp, s.edit(ctx, w, func(e edit) error {
		mainCommit, err := e.mainCommit(ctx, e.q)
		if err != nil {
			return err
		}
		var t *task
		if req.GetNumber() == 0 {
			t, err = e.oldestOpen(ctx)
		} else {
			t, err = e.task(ctx, req.GetNumber())
		}
		if err == nil {
			err = t.claim(by, mainCommit, e.lease())
		}
		if err == nil {
			err = e.save(ctx, t, "claimed", by.name)
		}
		if err == nil {
			resp.Task, err = e.whole(ctx, t)
		}
		return err
	})
}

// step changes a task, and saves it with an event.
func (s *server) step(ctx context.Context, name string, number int32, kind, words string, change func(edit, *task) error) (*pb.SharedTask, error) {
	w, err := s.enter(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.editTask(ctx, w, number, func(e edit, t *task) error {
		if err := change(e, t); err != nil {
			return err
		}
		return e.save(ctx, t, kind, words)
	})
}

func (s *server) RenewSharedTask(ctx context.Context, req *pb.RenewSharedTaskRequest) (*pb.RenewSharedTaskResponse, error) {
	var kind string
	if req.GetProgress() != "" {
		kind = "reported"
	}
	shown, err := s.step(ctx, req.GetWorkspace(), req.GetNumber(), kind, req.GetProgress(), func(e edit, t *task) error {
		return t.renew(e.user, req.GetClaim(), e.lease())
	})
	if err == nil {
		// An agent renews often, and has read these.
		shown.Description, shown.History = "", nil
	}
	return &pb.RenewSharedTaskResponse{Task: shown}, err
}

func (s *server) ReleaseSharedTask(ctx context.Context, req *pb.ReleaseSharedTaskRequest) (*pb.ReleaseSharedTaskResponse, error) {
	shown, err := s.step(ctx, req.GetWorkspace(), req.GetNumber(), "released", req.GetReason(), func(e edit, t *task) error {
		return t.release(e.user, req.GetClaim())
	})
	return &pb.ReleaseSharedTaskResponse{Task: shown}, err
}

func (s *server) CloseSharedTask(ctx context.Context, req *pb.CloseSharedTaskRequest) (*pb.CloseSharedTaskResponse, error) {
	shown, err := s.step(ctx, req.GetWorkspace(), req.GetNumber(), "closed", "", func(e edit, t *task) error {
		if err := t.requireCloser(e.workspace); err != nil {
			return err
		}
		return t.close()
	})
	return &pb.CloseSharedTaskResponse{Task: shown}, err
}

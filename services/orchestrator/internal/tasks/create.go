package tasks

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// maxQueued is how many tasks a user may queue by hand for one employee.
const maxQueued = 1000

var byUser = work.Origin{Kind: "user"}

var errKeyUsed = status.Error(codes.AlreadyExists, "this Idempotency-Key was already used for a different task")

// check refuses now what would otherwise fail only once the task has waited its turn.
func (s *server) check(ctx context.Context, order work.Order) error {
	if strings.TrimSpace(order.Prompt) == "" {
		return fault.Invalid("prompt", "is blank")
	}
	if order.Project != "" {
		if _, err := directoryv1.NewDirectoryServiceClient(s.queue.Services["directory"]).GetProject(ctx, &directoryv1.GetProjectRequest{Name: order.Project}); err != nil {
			return err
		}
	}
	for _, id := range order.AttachmentIDs {
		if _, err := storagev1.NewStorageServiceClient(s.queue.Services["storage"]).GetAttachment(ctx, &storagev1.GetAttachmentRequest{Id: id, MaxBytes: 1}); err != nil {
			return err
		}
	}
	if order.Repository != "" {
		return s.queue.Repositories.Check(ctx, order.Repository)
	}
	return nil
}

// submit queues one task for the caller, or returns the one that its key has made, even if what that names has since gone.
func (s *server) submit(ctx context.Context, order work.Order) (task *pb.Task, err error) {
	order.Owner = work.OwnerOf(ctx).Continuing(order.Owner.Ceiling)
	switch made, err := s.queue.Made(ctx, order); {
	case err == nil && made.Digest != queue.Digest(order):
		return nil, errKeyUsed
	case !errors.Is(err, queue.ErrNoTask):
		return describe(&made), err
	}
	if err := s.check(ctx, order); err != nil {
		return nil, err
	}
	err = s.queue.DB.Tx(ctx, order.Owner.Scope(), func(tx pgx.Tx) error {
		ids, err := s.queue.Submit(ctx, tx, order)
		if err != nil {
			return err
		}
		row, err := db.New(tx).GetTask(ctx, ids[0])
		if err != nil {
			return err
		}
		queued, err := db.New(tx).CountOwnQueuedTasks(ctx, row.Employee)
		switch task = describe(&row); {
		case row.Digest != queue.Digest(order):
			return errKeyUsed
		case row.Repository != "" && row.Engine == work.OwnEngine:
			return fault.Invalid("repository", "needs an employee with a coding engine")
		case queued > maxQueued:
			return status.Errorf(codes.ResourceExhausted, "you have %d tasks in this queue, which is the limit: wait, or cancel some", maxQueued)
		}
		return err
	})
	return task, err
}

// keyed keeps clients' keys apart from those of retries.
func keyed(key string) string {
	if key == "" {
		return ""
	}
	return "key " + key
}

func (s *server) CreateTask(ctx context.Context, req *pb.CreateTaskRequest) (*pb.CreateTaskResponse, error) {
	task, err := s.submit(ctx, work.Order{
		Key: keyed(req.GetIdempotencyKey()), Origin: byUser, Employee: req.GetEmployee(), Title: req.GetTitle(), Prompt: req.GetPrompt(),
		Project: req.GetProject(), Repository: req.GetRepository(), AttachmentIDs: req.GetAttachmentIds(),
	})
	return &pb.CreateTaskResponse{Task: task}, err
}

// sequel is an order like a task's own, for the same employee on the engine that it now has.
func (s *server) sequel(ctx context.Context, id string) (work.Order, work.State, error) {
	row, err := s.row(ctx, id)
	if row.Erased {
		err = status.Error(codes.FailedPrecondition, "this task has been erased")
	}
	order := queue.OrderOf(&row)
	order.Origin, order.Follows, order.Engine = byUser, row.ID, ""
	return order, work.State(row.State), err
}

func (s *server) RetryTask(ctx context.Context, req *pb.RetryTaskRequest) (*pb.RetryTaskResponse, error) {
	order, state, err := s.sequel(ctx, req.GetId())
	if err != nil {
		return nil, err
	} else if !state.Ended() || state == work.Completed {
		return nil, queue.Refusal(string(state), "retried")
	}
	order.Key, order.Retry = "retry "+order.Follows, true
	task, err := s.submit(ctx, order)
	return &pb.RetryTaskResponse{Task: task}, err
}

func (s *server) FollowUpTask(ctx context.Context, req *pb.FollowUpTaskRequest) (*pb.FollowUpTaskResponse, error) {
	order, _, err := s.sequel(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	order.Key, order.Retry, order.Title, order.Prompt, order.AttachmentIDs = keyed(req.GetIdempotencyKey()), false, "", req.GetPrompt(), req.GetAttachmentIds()
	task, err := s.submit(ctx, order)
	return &pb.FollowUpTaskResponse{Task: task}, err
}

// Package tasks lets users, and their agent, queue, read and steer their own tasks.
package tasks

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const defaultPage = 50

type server struct {
	pb.UnimplementedEmployeeTaskServiceServer
	queue *queue.Queue
}

// Add serves EmployeeTaskService.
func Add(q *queue.Queue) { pb.RegisterEmployeeTaskServiceServer(q.Core, &server{queue: q}) }

func timestamp(at *time.Time) *timestamppb.Timestamp {
	if at == nil {
		return nil
	}
	return timestamppb.New(*at)
}

func describe(row *db.OrchestratorTask) *pb.Task {
	awaited := ""
	if row.AwaitsPhone && row.State == string(work.Queued) {
		awaited = row.Phone
	}
	return &pb.Task{
		Id: row.ID, Title: row.Title, State: row.State, Employee: row.Employee, Engine: row.Engine, Prompt: row.Prompt, Project: row.Project,
		Repository: row.Repository, Follows: queue.OrderOf(row).Follows, Retry: row.Retry, OriginKind: row.OriginKind, OriginId: row.OriginID,
		Result: row.Result, Error: row.Error, Usage: queue.Usage(row.Usage), Branch: row.Branch, HasDiff: row.HasDiff, Erased: row.Erased,
		CreateTime: timestamppb.New(row.CreateTime), StartTime: timestamp(row.StartTime), EndTime: timestamp(row.EndTime), AwaitedPhone: awaited,
	}
}

func (s *server) row(ctx context.Context, id string) (db.OrchestratorTask, error) {
	return s.queue.Get(ctx, store.ScopeOf(ctx), id)
}

// after describes a task once a change to it has succeeded.
func (s *server) after(ctx context.Context, id string, change error) (*pb.Task, error) {
	if change != nil {
		return nil, change
	}
	row, err := s.row(ctx, id)
	return describe(&row), err
}

func (s *server) GetTask(ctx context.Context, req *pb.GetTaskRequest) (*pb.GetTaskResponse, error) {
	row, err := s.row(ctx, req.GetId())
	task := describe(&row)
	if row.State == string(work.Queued) {
		task.Ahead, err = s.queue.Queries(store.ScopeOf(ctx)).CountTasksAhead(ctx, db.CountTasksAheadParams{Lane: row.Lane, Seq: row.Seq})
	}
	if row.Engine == work.OwnEngine && row.Anchor != "" {
		task.SessionId = row.ID
	}
	return &pb.GetTaskResponse{Task: task}, err
}

func (s *server) ListTasks(ctx context.Context, req *pb.ListTasksRequest) (*pb.ListTasksResponse, error) {
	size := cmp.Or(req.GetPageSize(), defaultPage)
	filter := db.ListTasksParams{States: req.GetStates(), Employee: text.Storable(req.GetEmployee()), Before: math.MaxInt64, Most: size + 1}
	if len(filter.States) == 0 {
		for _, state := range work.States {
			filter.States = append(filter.States, string(state))
		}
	}
	if token := req.GetPageToken(); token != "" {
		// It is a task's id, so that it shows nothing of how many tasks others have.
		last, err := s.row(ctx, token)
		if uuid.Validate(token) != nil || errors.Is(err, queue.ErrNoTask) {
			return nil, fault.Invalid("pageToken", "is not from an earlier page")
		} else if err != nil {
			return nil, err
		}
		filter.Before = last.Seq
	}
	rows, err := s.queue.Queries(store.ScopeOf(ctx)).ListTasks(ctx, filter)
	resp := new(pb.ListTasksResponse)
	if len(rows) > int(size) {
		rows, resp.NextPageToken = rows[:size], rows[size-1].ID
	}
	for _, row := range rows {
		resp.Tasks = append(resp.Tasks, describe(&db.OrchestratorTask{
			ID: row.ID, Title: row.Title, State: row.State, Employee: row.Employee, Engine: row.Engine, Project: row.Project, OriginKind: row.OriginKind,
			OriginID: row.OriginID, Usage: row.Usage, HasDiff: row.HasDiff, CreateTime: row.CreateTime, StartTime: row.StartTime, EndTime: row.EndTime,
			Phone: row.Phone, AwaitsPhone: row.AwaitsPhone,
		}))
	}
	return resp, err
}

func (s *server) GetTaskDiff(ctx context.Context, req *pb.GetTaskDiffRequest) (*pb.GetTaskDiffResponse, error) {
	diff, err := s.queue.Queries(store.ScopeOf(ctx)).GetTaskDiff(ctx, req.GetId())
	if errors.Is(err, pgx.ErrNoRows) {
		err = queue.ErrNoTask
	}
	return &pb.GetTaskDiffResponse{Diff: diff}, err
}

func (s *server) WatchTask(req *pb.WatchTaskRequest, stream grpc.ServerStreamingServer[pb.WatchTaskResponse]) error {
	return s.queue.Watch(stream.Context(), strings.ToLower(req.GetId()), req.GetAfter(), req.Follow == nil || req.GetFollow(), func(events []*work.Event) error {
		return stream.Send(&pb.WatchTaskResponse{Messages: events})
	})
}

func (s *server) WatchWork(req *pb.WatchWorkRequest, stream grpc.ServerStreamingServer[pb.WatchWorkResponse]) error {
	return s.queue.WatchWork(stream.Context(), req.GetEmployees(), func(changed bool) error { return stream.Send(&pb.WatchWorkResponse{Changed: changed}) })
}

func (s *server) AnswerTask(ctx context.Context, req *pb.AnswerTaskRequest) (*pb.AnswerTaskResponse, error) {
	return &pb.AnswerTaskResponse{}, s.queue.Answer(ctx, req)
}

func (s *server) PauseTask(ctx context.Context, req *pb.PauseTaskRequest) (*pb.PauseTaskResponse, error) {
	task, err := s.after(ctx, req.GetId(), s.queue.Pause(ctx, req.GetId()))
	return &pb.PauseTaskResponse{Task: task}, err
}

func (s *server) ResumeTask(ctx context.Context, req *pb.ResumeTaskRequest) (*pb.ResumeTaskResponse, error) {
	task, err := s.after(ctx, req.GetId(), s.queue.Resume(ctx, req.GetId()))
	return &pb.ResumeTaskResponse{Task: task}, err
}

func (s *server) CancelTask(ctx context.Context, req *pb.CancelTaskRequest) (*pb.CancelTaskResponse, error) {
	task, err := s.after(ctx, req.GetId(), s.queue.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		return s.queue.Cancel(ctx, tx, "", req.GetId())
	}))
	if err == nil && task.GetState() != string(work.Cancelled) {
		err = queue.Refusal(task.GetState(), "cancelled")
	}
	return &pb.CancelTaskResponse{Task: task}, err
}

func (s *server) EraseTask(ctx context.Context, req *pb.EraseTaskRequest) (*pb.EraseTaskResponse, error) {
	return &pb.EraseTaskResponse{}, s.queue.Erase(ctx, store.ScopeOf(ctx), req.GetId(), "erased")
}

// Package employees keeps an organisation's digital employees, and their lifecycles.
package employees

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// recheck is how often an engine that failed is checked again.
const recheck = 30 * time.Second

type server struct {
	pb.UnimplementedEmployeeServiceServer
	queue *queue.Queue
}

// Add serves EmployeeService, and takes "employees" in configuration files.
func Add(q *queue.Queue) {
	s := &server{queue: q}
	pb.RegisterEmployeeServiceServer(q.Core, s)
	q.Sections = slices.Insert(q.Sections, 0, work.Section(s))
	q.Loops = append(q.Loops, func(ctx context.Context) {
		beat.Every(ctx, time.Second, q.Log, "cannot start or stop employees", s.settleDue)
	})
}

func (s *server) ListEmployees(ctx context.Context, _ *pb.ListEmployeesRequest) (*pb.ListEmployeesResponse, error) {
	queries := s.queue.Queries(store.ScopeOf(ctx))
	rows, err := queries.ListEmployees(ctx)
	if err != nil {
		return nil, err
	}
	counted, err := queries.ListWorkloads(ctx)
	loads := map[string]db.ListWorkloadsRow{}
	for _, load := range counted {
		loads[load.ID] = load
	}
	resp := new(pb.ListEmployeesResponse)
	for _, row := range rows {
		entry, load := queue.Entry(&row), loads[row.ID]
		entry.Instructions = ""
		resp.Employees = append(resp.Employees, &pb.Employee{
			Entry: entry, Lifecycle: row.Lifecycle, Status: lifecycle(row.Lifecycle).status(load.WRunning+load.WWaiting, load.WPaused), Error: row.Error,
			Queued: load.WQueued, Running: load.WRunning, Waiting: load.WWaiting, Paused: load.WPaused,
		})
	}
	return resp, err
}

func (s *server) StartEmployee(ctx context.Context, req *pb.StartEmployeeRequest) (*pb.StartEmployeeResponse, error) {
	employee, err := s.steer(ctx, req.GetName(), started, "employee.started")
	return &pb.StartEmployeeResponse{Employee: employee}, err
}

func (s *server) StopEmployee(ctx context.Context, req *pb.StopEmployeeRequest) (*pb.StopEmployeeResponse, error) {
	employee, err := s.steer(ctx, req.GetName(), stopped, "employee.stopped")
	return &pb.StopEmployeeResponse{Employee: employee}, err
}

func (s *server) CancelEmployeeTasks(ctx context.Context, req *pb.CancelEmployeeTasksRequest) (*pb.CancelEmployeeTasksResponse, error) {
	var row db.OrchestratorEmployee
	err := s.queue.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) (err error) {
		if row, err = lock(ctx, tx, req.GetName()); err != nil {
			return err
		}
		return outbox.Record(ctx, tx, &auditv1.Event{Type: "employee.tasks_cancelled", Subject: row.Name, Attributes: map[string]string{"states": strings.Join(req.GetStates(), ",")}})
	})
	if err != nil {
		return nil, err
	}
	cancelled, err := s.queue.CancelLane(ctx, row.ID, req.GetStates())
	return &pb.CancelEmployeeTasksResponse{Cancelled: cancelled}, err
}

func (s *server) steer(ctx context.Context, name string, c cause, eventType string) (*pb.Employee, error) {
	err := s.queue.DB.Tx(ctx, store.ScopeOf(ctx), func(tx pgx.Tx) error {
		row, err := lock(ctx, tx, name)
		if err != nil {
			return err
		}
		if moved, err := s.move(ctx, tx, &row, c); err != nil || !moved {
			return err
		}
		return outbox.Record(ctx, tx, &auditv1.Event{Type: eventType, Subject: name})
	})
	if err != nil {
		return nil, err
	}
	all, err := s.ListEmployees(ctx, nil)
	for _, employee := range all.GetEmployees() {
		if employee.GetEntry().GetName() == name {
			return employee, err
		}
	}
	return nil, cmp.Or(err, queue.NoEmployee(name))
}

func lock(ctx context.Context, tx pgx.Tx, name string) (db.OrchestratorEmployee, error) {
	row, err := db.New(tx).LockEmployee(ctx, text.Storable(name))
	if errors.Is(err, pgx.ErrNoRows) {
		err = queue.NoEmployee(name)
	}
	return row, err
}

// move starts or stops a locked employee. The rest follows before the request returns or, after a crash, within a second.
func (s *server) move(ctx context.Context, tx pgx.Tx, row *db.OrchestratorEmployee, causes ...cause) (moved bool, err error) {
	next := lifecycle(row.Lifecycle)
	for _, c := range causes {
		next = next.after(c)
	}
	if string(next) == row.Lifecycle {
		return false, nil
	}
	s.queue.DB.AfterCommit(tx, func() {
		s.queue.Announce(store.Scope{OrgID: row.OrgID})
		_ = s.settle(ctx, row.OrgID, row.Name)
	})
	return true, db.New(tx).SetEmployeeLifecycle(ctx, db.SetEmployeeLifecycleParams{ID: row.ID, Lifecycle: string(next), CheckTime: new(time.Unix(0, 0))})
}

func (s *server) settleDue(ctx context.Context) error {
	due, err := s.queue.Queries(store.Scope{}).DueEmployees(ctx)
	for _, employee := range due {
		err = errors.Join(err, s.settle(ctx, employee.OrgID, employee.Name))
	}
	return err
}

func (s *server) check(ctx context.Context, row *db.OrchestratorEmployee) error {
	worker := s.queue.Workers[row.Engine]
	if worker == nil {
		return fmt.Errorf("there is no engine called %q", row.Engine)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return worker.Check(ctx, row.OrgID, row.Engine)
}

// settle takes a lifecycle as far as the employee's engine and tasks allow.
func (s *server) settle(ctx context.Context, orgID, name string) error {
	scope := store.Scope{OrgID: orgID}
	seen, err := s.queue.Queries(scope).GetEmployee(ctx, name)
	if err != nil {
		return err
	}
	var problem error
	if !queue.Entry(&seen).GetDisabled() {
		if problem = s.check(ctx, &seen); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return s.queue.DB.Tx(ctx, scope, func(tx pgx.Tx) error {
		row, err := lock(ctx, tx, name)
		if err != nil || row.Lifecycle != seen.Lifecycle || row.Engine != seen.Engine {
			return err
		}
		next, err := settled(ctx, db.New(tx), &row, problem)
		if err != nil {
			return err
		}
		s.queue.DB.AfterCommit(tx, func() {
			if s.queue.Wake(row.ID); next.Lifecycle != row.Lifecycle {
				s.queue.Announce(scope)
			}
		})
		return db.New(tx).SetEmployeeLifecycle(ctx, next)
	})
}

func settled(ctx context.Context, queries *db.Queries, row *db.OrchestratorEmployee, problem error) (next db.SetEmployeeLifecycleParams, err error) {
	now, c := lifecycle(row.Lifecycle), engineWorks
	next.ID = row.ID
	if now == stopping {
		// The lock waits for a claim that saw the employee still ready.
		if err := queries.LockLane(ctx, row.ID); err != nil {
			return next, err
		}
		load, err := queries.GetWorkload(ctx, row.ID)
		if err != nil {
			return next, err
		} else if load.Begun == 0 {
			c = drained
		} else {
			next.CheckTime = new(time.Now())
		}
	} else if problem != nil {
		c, next.Error, next.CheckTime = engineFails, text.Storable(status.Convert(problem).Message()), new(time.Now().Add(recheck))
	}
	next.Lifecycle = string(now.after(c))
	return next, nil
}

package employees

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	configv1 "github.com/ffai/ffai/proto/ffai/config/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const maxEmployees = 500

var namePattern = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{N}._-]*$`)

func (*server) Kind() string { return "employees" }

func (s *server) Plan(ctx context.Context, req *pb.ApplyConfigRequest, violations *fault.Violations) (func(pgx.Tx) ([]*configv1.Change, error), error) {
	var entries []*pb.EmployeeEntry
	for i, given := range req.GetEmployees() {
		path, entry := fmt.Sprintf("employees[%d].", i), proto.CloneOf(given)
		entry.Engine, entry.Preset, entry.Concurrency = cmp.Or(entry.GetEngine(), work.OwnEngine), cmp.Or(entry.GetPreset(), "standard"), max(1, entry.GetConcurrency())
		entry.Role, entry.Instructions, entry.Model = text.Storable(entry.GetRole()), text.Storable(entry.GetInstructions()), text.Storable(entry.GetModel())
		for i, skill := range entry.GetSkills() {
			entry.Skills[i] = text.Storable(strings.ToLower(skill))
		}
		if !namePattern.MatchString(entry.GetName()) {
			violations.Add(path+"name", "must be letters and digits, with any of . _ - after the first")
		} else if entry.GetName() == "assistant" {
			// It would share that agent's memory.
			violations.Add(path+"name", "is taken by each person's own assistant")
		} else if slices.ContainsFunc(entries, func(other *pb.EmployeeEntry) bool { return other.GetName() == entry.GetName() }) {
			violations.Add(path+"name", "is given twice")
		}
		if s.queue.Workers[entry.GetEngine()] == nil {
			violations.Add(path+"engine", "must be one of %s", strings.Join(slices.Sorted(maps.Keys(s.queue.Workers)), ", "))
		}
		if entry.Phone = strings.TrimSpace(text.Storable(entry.GetPhone())); entry.GetPhone() != "" {
			if err := engines.CheckPhone(entry.GetEngine()); err != nil {
				violations.Add(path+"engine", "%v", err)
			}
			if !slices.Contains(entry.GetCapabilities(), "computer") {
				violations.Add(path+"capabilities", "a phone operator needs the capability computer")
			}
		}
		if model := entry.GetModel(); model != "" && model != "auto" && !strings.Contains(model, "/") {
			violations.Add(path+"model", "must be provider/name")
		}
		entries = append(entries, entry)
	}
	if entries == nil {
		return nil, nil
	}
	return func(tx pgx.Tx) ([]*configv1.Change, error) { return s.apply(ctx, tx, entries) }, nil
}

func (s *server) apply(ctx context.Context, tx pgx.Tx, entries []*pb.EmployeeEntry) (changes []*configv1.Change, err error) {
	rows, err := db.New(tx).ListEmployees(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string]*pb.EmployeeEntry{}
	for _, row := range rows {
		known[row.Name] = queue.Entry(&row)
	}
	for _, entry := range entries {
		change, before := &configv1.Change{Kind: s.Kind(), Name: entry.GetName(), Action: "update"}, known[entry.GetName()]
		if changes = append(changes, change); proto.Equal(before, entry) {
			change.Action = "unchanged"
			continue
		} else if before == nil {
			change.Action = "create"
		}
		if known[entry.GetName()] = entry; len(known) > maxEmployees {
			return nil, fault.Invalid("employees", "an organisation may have %d", maxEmployees)
		}
		if err := s.put(ctx, tx, before, entry, "employee."+change.GetAction()+"d"); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (s *server) put(ctx context.Context, tx pgx.Tx, before, entry *pb.EmployeeEntry, eventType string) error {
	row, err := db.New(tx).PutEmployee(ctx, db.PutEmployeeParams{
		Name: entry.GetName(), Role: entry.GetRole(), Instructions: entry.GetInstructions(), Engine: entry.GetEngine(), Model: entry.GetModel(),
		Skills: append([]string{}, entry.GetSkills()...), Preset: entry.GetPreset(), Capabilities: append([]string{}, entry.GetCapabilities()...), Concurrency: entry.GetConcurrency(),
		Phone: entry.GetPhone(),
	})
	if err != nil {
		return err
	}
	causes := []cause{started}
	if entry.GetDisabled() {
		causes = []cause{stopped}
	} else if before.GetEngine() != entry.GetEngine() {
		causes = append(causes, engineChanged)
	}
	if _, err := s.move(ctx, tx, &row, causes...); err != nil {
		return err
	}
	s.queue.DB.AfterCommit(tx, func() { s.queue.Wake(row.ID) })
	return outbox.Record(ctx, tx, &auditv1.Event{Type: eventType, Subject: row.Name, Content: row.Role + "\n\n" + row.Instructions, Attributes: map[string]string{
		"engine": row.Engine, "model": row.Model, "preset": row.Preset, "capabilities": strings.Join(row.Capabilities, ","), "skills": strings.Join(row.Skills, ","),
		"concurrency": fmt.Sprint(row.Concurrency), "disabled": fmt.Sprint(entry.GetDisabled()), "phone": row.Phone,
	}})
}

func (s *server) Show(ctx context.Context, resp *pb.GetConfigResponse) error {
	rows, err := s.queue.Queries(store.ScopeOf(ctx)).ListEmployees(ctx)
	for _, row := range rows {
		resp.Employees = append(resp.Employees, queue.Entry(&row))
	}
	return err
}

// Delete cancels nothing: tasks are their owners'.
func (s *server) Delete(ctx context.Context, tx pgx.Tx, name string) error {
	row, err := lock(ctx, tx, name)
	if err != nil {
		return err
	}
	for _, section := range s.queue.Sections {
		if user, ok := section.(work.EmployeeUser); ok {
			if err := user.ReleaseEmployee(ctx, tx, name); err != nil {
				return err
			}
		}
	}
	// First, since it waits for the transactions that are queueing tasks.
	queries := db.New(tx)
	if err := queries.DeleteEmployee(ctx, row.ID); err != nil {
		return err
	}
	if load, err := queries.GetWorkload(ctx, row.ID); err != nil {
		return err
	} else if unfinished := load.Queued + load.Begun; unfinished > 0 {
		return status.Errorf(codes.FailedPrecondition, "%s has %d unfinished tasks: let them end, or cancel them", name, unfinished)
	}
	return outbox.Record(ctx, tx, &auditv1.Event{Type: "employee.deleted", Subject: name})
}

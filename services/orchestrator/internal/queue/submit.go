package queue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/engines"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

const (
	titleRunes = 80
	// ordersPerStatement keeps each statement, and each row of the outbox, small.
	ordersPerStatement = 500
)

// Digest is equal for orders that ask for the same.
func Digest(o work.Order) string {
	return digest(append([]string{o.Employee, o.Title, o.Prompt, o.Project, o.Repository, o.Follows}, o.AttachmentIDs...)...)
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

func titleOf(o work.Order) string {
	if title := strings.TrimSpace(o.Title); title != "" {
		return title
	}
	words := []rune(strings.Join(strings.Fields(text.Head(strings.TrimSpace(o.Prompt), 8*titleRunes)), " "))
	if len(words) > titleRunes {
		return string(words[:titleRunes-1]) + "…"
	}
	return string(words)
}

// Made returns the task that an order's key has made, or ErrNoTask.
func (q *Queue) Made(ctx context.Context, o work.Order) (db.OrchestratorTask, error) {
	if o.Key == "" {
		return db.OrchestratorTask{}, ErrNoTask
	}
	return found(q.Queries(o.Owner.Scope()).GetTaskByReceipt(ctx, digest(o.Origin.Kind, o.Key)))
}

// Submit implements work.Tasks.
func (q *Queue) Submit(ctx context.Context, tx pgx.Tx, orders ...work.Order) (ids []string, err error) {
	staff, err := holdEmployees(ctx, tx, orders)
	if err != nil {
		return nil, err
	}
	lanes, owners := map[string]bool{}, map[store.Scope]bool{}
	for chunk := range slices.Chunk(orders, ordersPerStatement) {
		rows, encoded := make([]db.OrchestratorTask, len(chunk)), make([]map[string]any, len(chunk))
		for i, o := range chunk {
			employee := staff[o.Employee]
			row := db.OrchestratorTask{
				ID: uuid.Must(uuid.NewV7()).String(), UserID: o.Owner.UserID, Email: o.Owner.Email, Lane: cmp.Or(employee.ID, o.Owner.UserID),
				OriginKind: o.Origin.Kind, Employee: o.Employee, Engine: cmp.Or(o.Engine, employee.Engine, work.OwnEngine), Phone: employee.Phone,
			}
			rows[i], encoded[i], lanes[row.Lane], owners[o.Owner.Scope()] = row, columns(&row, o), true, true
		}
		stored, _ := tx.Query(ctx, `SELECT id::text FROM orchestrator.submit_tasks($1) id`, encoded)
		got, err := pgx.CollectRows(stored, pgx.RowTo[string])
		if err != nil {
			return nil, err
		}
		var events []*auditv1.Event
		for i, id := range got {
			if id == rows[i].ID {
				events = append(events, audit("created", &rows[i]))
			}
		}
		if ids = append(ids, got...); len(events) == 0 {
			continue
		}
		if err := outbox.Record(ctx, tx, events...); err != nil {
			return nil, err
		}
	}
	q.DB.AfterCommit(tx, func() {
		q.Wake(slices.Collect(maps.Keys(lanes))...)
		for owner := range owners {
			q.Announce(owner)
		}
	})
	return ids, nil
}

func columns(row *db.OrchestratorTask, o work.Order) map[string]any {
	values := map[string]any{
		"id": row.ID, "user_id": row.UserID, "lane": row.Lane, "email": row.Email, "engine": row.Engine,
		"ceiling": append([]string{}, o.Owner.Ceiling...), "tenure": o.Owner.Tenure, "key_id": o.Owner.KeyID,
		"receipt": digest(o.Origin.Kind, cmp.Or(o.Key, row.ID)), "digest": Digest(o), "origin_kind": o.Origin.Kind, "origin_id": o.Origin.ID,
		"employee": o.Employee, "preset": o.Preset, "retry": o.Retry, "project": text.Storable(o.Project), "repository": text.Storable(o.Repository),
		"attachment_ids": append([]string{}, o.AttachmentIDs...), "title": text.Storable(titleOf(o)), "prompt": text.Storable(o.Prompt),
		// One whose engine can use no phone starts, and so fails, at once.
		"phone": row.Phone, "awaits_phone": row.Phone != "" && engines.CheckPhone(row.Engine) == nil,
	}
	if o.Follows != "" {
		values["follows"] = o.Follows
	}
	return values
}

func holdEmployees(ctx context.Context, tx pgx.Tx, orders []work.Order) (map[string]db.HoldEmployeesRow, error) {
	staff := map[string]db.HoldEmployeesRow{}
	for _, o := range orders {
		staff[text.Storable(o.Employee)] = db.HoldEmployeesRow{}
	}
	if delete(staff, ""); len(staff) == 0 {
		return staff, nil
	}
	rows, err := db.New(tx).HoldEmployees(ctx, slices.Collect(maps.Keys(staff)))
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		staff[row.Name] = row
	}
	for name, row := range staff {
		if row.ID == "" {
			return nil, NoEmployee(name)
		}
	}
	return staff, nil
}

// NoEmployee is the error for an unknown name.
func NoEmployee(name string) error {
	return status.Errorf(codes.NotFound, "there is no employee called %q", name)
}

// OrderOf is what a stored task was asked to do.
func OrderOf(row *db.OrchestratorTask) work.Order {
	order := work.Order{
		Owner:  work.Owner{OrgID: row.OrgID, UserID: row.UserID, Email: row.Email, Ceiling: row.Ceiling, Tenure: row.Tenure, KeyID: row.KeyID},
		Origin: work.Origin{Kind: row.OriginKind, ID: row.OriginID}, Employee: row.Employee, Engine: row.Engine, Preset: row.Preset,
		Title: row.Title, Prompt: row.Prompt, Project: row.Project, Repository: row.Repository, AttachmentIDs: row.AttachmentIds, Retry: row.Retry,
	}
	if row.Follows != nil {
		order.Follows = *row.Follows
	}
	return order
}

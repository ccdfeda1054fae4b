package queue

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/beat"
	"github.com/ffai/ffai/libs/store"
	tooldispatchv1 "github.com/ffai/ffai/proto/ffai/tooldispatch/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
)

// watchPhones keeps queued tasks in the queue for as long as their phones are offline.
func (q *Queue) watchPhones(ctx context.Context) {
	beat.Every(ctx, time.Second, q.Log, "cannot tell which phones are online", func(ctx context.Context) error {
		oldest, err := q.Queries(store.Scope{}).ListPhoneQueues(ctx)
		for _, task := range oldest {
			err = errors.Join(err, q.checkPhone(ctx, store.Scope{OrgID: task.OrgID, UserID: task.UserID}, task.ID))
		}
		return err
	})
}

func (q *Queue) checkPhone(ctx context.Context, scope store.Scope, taskID string) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	row, err := q.Get(ctx, scope, taskID)
	if err != nil {
		return err
	}
	var phone *tooldispatchv1.FindPhoneResponse
	acting, err := q.ActAs(ctx, OrderOf(&row).Owner)
	if err == nil {
		phone, err = tooldispatchv1.NewWorkerPolicyServiceClient(q.Services["tooldispatch"]).FindPhone(acting, &tooldispatchv1.FindPhoneRequest{Name: row.Phone})
	}
	// A task that no phone would help starts, and fails with the reason.
	if code := status.Code(err); code != codes.OK && code != codes.PermissionDenied && code != codes.FailedPrecondition {
		return err
	}
	lanes, err := q.Queries(scope).AwaitPhone(ctx, db.AwaitPhoneParams{Phone: row.Phone, Awaits: err == nil && !phone.GetOnline()})
	if len(lanes) > 0 {
		q.Wake(lanes...)
		q.Announce(scope)
	}
	return err
}

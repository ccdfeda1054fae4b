package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	pb "github.com/ffai/ffai/proto/ffai/workspace/v1"
	"github.com/ffai/ffai/services/workspace/internal/approval/flow"
	"github.com/ffai/ffai/services/workspace/internal/db"
)

// request is a stored request, and what has happened to it since it was read.
type request struct {
	row db.WorkspaceApproval
	flow.Flow
	now time.Time
	// scheduled is the automatic reminder that already has its job.
	scheduled time.Time
	happened  []happening
	// asked is the turn whose holder has already been told.
	asked turn
}

type happening struct {
	flow.Event
	comment string
}

func decode(row db.WorkspaceApproval, err error) (*request, error) {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, errMissing
	} else if err != nil {
		return nil, err
	}
	r := &request{row: row, now: time.Now()}
	err = json.Unmarshal(row.Flow, &r.Flow)
	r.scheduled, r.asked = r.Wait.Due, r.turn()
	return r, err
}

// note ignores the zero Event, which stands for no change.
func (r *request) note(event flow.Event, comment string) {
	if event.Kind != "" {
		r.happened = append(r.happened, happening{event, comment})
	}
}

func (r *request) wire() *pb.Approval {
	return &pb.Approval{
		Id: r.row.ID, Title: r.row.Title, Requester: r.Requester.Email, Summary: r.row.Summary, Form: r.row.Form,
		State: r.State, WaitingFor: r.Holder().Email, Vacant: r.Wait.Vacant, Reminders: int32(r.Wait.Reminders),
		CreateTime: timestamppb.New(r.row.CreateTime), UpdateTime: timestamppb.New(r.row.UpdateTime),
	}
}

// actor is the caller. To one who may not see the request, it does not exist.
func (r *request) actor(ctx context.Context, queries *db.Queries) (flow.Actor, error) {
	user := identity.From(ctx)
	standing, err := queries.ApprovalStanding(ctx, db.ApprovalStandingParams{OrgID: user.OrgID, UserID: user.UserID, ApprovalID: r.row.ID})
	actor := flow.Actor{Person: caller(ctx), Admin: user.Can(identity.ConfigManage), Party: standing.Party, StandsInFor: standing.StandsInFor}
	if err == nil && !r.Sees(actor) {
		err = errMissing
	}
	return actor, err
}

// peek reads a request without locking it, and asks which of its approvers can still decide.
func (s *Server) peek(ctx context.Context, scope store.Scope, id string) (r *request, able map[string]bool, err error) {
	r, err = decode(db.New(s.DB.As(scope)).GetApproval(ctx, db.GetApprovalParams{OrgID: scope.OrgID, ID: id}))
	if err == nil && r.State == flow.Pending {
		able, err = s.able(ctx, scope.OrgID, r.Approvers())
	}
	return r, able, err
}

// change makes a move on the locked request, and commits it with all that follows from it.
// The directory is asked first, so that no transaction waits for another service.
func (s *Server) change(ctx context.Context, scope store.Scope, id string, move func(*request, *db.Queries) error) (*request, error) {
	r, able, err := s.peek(ctx, scope, id)
	if err != nil {
		return nil, err
	}
	err = s.DB.Tx(ctx, scope, func(tx pgx.Tx) (err error) {
		queries := db.New(tx)
		if r, err = decode(queries.LockApproval(ctx, db.LockApprovalParams{OrgID: scope.OrgID, ID: id})); err != nil {
			return err
		}
		r.note(r.Observe(able, r.now), "")
		if err := move(r, queries); err != nil {
			return err
		}
		if r.note(r.Observe(able, r.now), ""); len(r.happened) == 0 {
			return nil
		}
		row, err := r.derive()
		if err != nil {
			return err
		}
		err = queries.UpdateApproval(ctx, db.UpdateApprovalParams{
			OrgID: row.OrgID, ID: row.ID, Flow: row.Flow, State: row.State, HolderID: row.HolderID, Vacant: row.Vacant,
			Reminded: row.Reminded, Barred: row.Barred, Rank: row.Rank, UpdateTime: row.UpdateTime,
		})
		if err != nil {
			return err
		}
		return s.record(ctx, tx, r)
	})
	return r, err
}

// derive brings the row's columns into line with the state machine.
func (r *request) derive() (_ db.WorkspaceApproval, err error) {
	row := &r.row
	row.State, row.HolderID, row.Barred = r.State, cmp.Or(r.Holder().ID, uuid.Nil.String()), r.Barred()
	row.Vacant, row.Reminded, row.UpdateTime = r.Wait.Vacant, r.Wait.Reminders > 0, r.now
	if slices.ContainsFunc(r.happened, func(h happening) bool { return h.Kind != flow.Commented }) {
		row.Rank = uuid.Must(uuid.NewV7()).String()
	}
	row.Flow, err = json.Marshal(r.Flow)
	return *row, err
}

func viaAgent(ctx context.Context) bool { return identity.CallerFrom(ctx).Service == "tooldispatch" }

// record stores what happened: the timeline, the audit events, who now has a part, notices, and the next reminder's job.
func (s *Server) record(ctx context.Context, tx pgx.Tx, r *request) error {
	queries, parties := db.New(tx), r.Approvers()
	var events []*auditv1.Event
	for _, h := range r.happened {
		byAgent := h.Actor.ID != "" && viaAgent(ctx)
		err := queries.AddApprovalEvent(ctx, db.AddApprovalEventParams{
			OrgID: r.row.OrgID, ApprovalID: r.row.ID, Kind: h.Kind, Actor: h.Actor.Email, ActorID: h.Actor.ID, Person: h.Person.Email, Comment: h.comment, ByAgent: byAgent, Time: r.now,
		})
		if err != nil {
			return err
		}
		if h.Actor.ID != "" && h.Actor.ID != r.Requester.ID {
			parties = append(parties, h.Actor.ID)
		}
		events = append(events, r.audit(ctx, h, byAgent))
	}
	if err := queries.AddApprovalParties(ctx, db.AddApprovalPartiesParams{OrgID: r.row.OrgID, ApprovalID: r.row.ID, UserIds: parties}); err != nil {
		return err
	}
	if due := r.Wait.Due; !due.IsZero() && !due.Equal(r.scheduled) {
		if err := s.Jobs.At(ctx, tx, due, reminderJob{OrgID: r.row.OrgID, ID: r.row.ID, Due: due}); err != nil {
			return err
		}
	}
	if err := r.tell(ctx, tx); err != nil {
		return err
	}
	// Each event names its own actor, so that a vacancy is not put down to whoever came across it.
	return outbox.Record(identity.WithCaller(ctx, identity.Caller{}), tx, events...)
}

// audit keeps people's words in the content, which only an auditor opens.
func (r *request) audit(ctx context.Context, h happening, byAgent bool) *auditv1.Event {
	event := &auditv1.Event{
		Type: "approval_request." + h.Kind, Subject: r.row.ID, UserId: h.Actor.ID, UserEmail: h.Actor.Email, Content: h.comment,
		Attributes: map[string]string{"requester": r.Requester.Email, "form": r.row.Form, "state": r.State, "person": h.Person.Email},
	}
	if h.Actor.ID != "" {
		event.Attributes["by_agent"], event.Attributes["key"] = strconv.FormatBool(byAgent), identity.From(ctx).KeyID
	}
	if h.Kind == flow.Submitted {
		event.Content = r.row.Title + "\n" + r.row.Summary
	}
	return event
}

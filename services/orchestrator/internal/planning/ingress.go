package planning

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/surfaces"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	pb "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/orchestrator/internal/cadence"
	"github.com/ffai/ffai/services/orchestrator/internal/db"
	"github.com/ffai/ffai/services/orchestrator/internal/nexus"
	"github.com/ffai/ffai/services/orchestrator/internal/queue"
	"github.com/ffai/ffai/services/orchestrator/internal/work"
)

// maxOpen is how many of a user's requests may be waiting for a plan or for approval.
const maxOpen = 100

func digestOf(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// message is one delivery of a request.
type message struct {
	*pb.SendRequestRequest
	// receipt is the same for every delivery, and digest for every one with the same content.
	receipt, digest string
	channel         string
	projectID       string
}

func receive(req *pb.SendRequestRequest) *message {
	from := req.GetSource()
	m := &message{SendRequestRequest: req, channel: cmp.Or(from.GetChannel(), "api")}
	switch {
	case from.GetMessage() != "":
		// A platform's id alone names a message: its attachments get new ids with each delivery.
		m.receipt = digestOf("platform", m.channel, from.GetAccount(), from.GetSender(), from.GetChat(), from.GetMessage())
		return m
	case req.GetIdempotencyKey() != "":
		m.receipt = digestOf("key", req.GetIdempotencyKey())
	default:
		m.receipt = uuid.NewString()
	}
	m.digest = digestOf(append([]string{
		m.receipt, req.GetText(), strings.ToLower(req.GetConversationId()), req.GetEmployee(), req.GetProject(), req.GetRepository(),
	}, req.GetAttachmentIds()...)...)
	return m
}

// SendRequest implements PlanningService.
func (s *service) SendRequest(ctx context.Context, req *pb.SendRequestRequest) (*pb.SendRequestResponse, error) {
	m := receive(req)
	if err := m.check(ctx); err != nil {
		return nil, err
	}
	// A repeat is answered even if its employee or its attachments have since gone.
	if resp, err := s.repeat(ctx, m); !errors.Is(err, errNoRequest) {
		return resp, err
	}
	if err := s.checkNames(ctx, m); err != nil {
		return nil, err
	}
	r, err := s.accept(ctx, m)
	if store.Duplicate(err) {
		return s.repeat(ctx, m)
	} else if err != nil {
		return nil, err
	}
	return &pb.SendRequestResponse{Request: r.describe()}, nil
}

func (s *service) repeat(ctx context.Context, m *message) (*pb.SendRequestResponse, error) {
	r, err := decode(s.queries(ctx).WorkRequestByReceipt(ctx, m.receipt))
	if err != nil {
		return nil, err
	}
	if r.body != nil && r.Digest != m.digest {
		return nil, status.Error(codes.AlreadyExists, "this Idempotency-Key was used for a different request")
	}
	return &pb.SendRequestResponse{Request: r.describe(), Repeated: true}, nil
}

func (m *message) check(ctx context.Context) error {
	var violations fault.Violations
	if strings.TrimSpace(m.GetText()) == "" {
		violations.Add("text", "must say what is to be done")
	}
	for path, value := range map[string]string{"text": m.GetText(), "employee": m.GetEmployee(), "project": m.GetProject(), "repository": m.GetRepository()} {
		if strings.ContainsRune(value, 0) {
			violations.Add(path, "must not hold a NUL character")
		}
	}
	if _, err := cadence.Zone(cmp.Or(m.GetTimeZone(), "UTC")); err != nil {
		violations.Add("timeZone", "must be an IANA name, such as Asia/Shanghai")
	}
	from := m.GetSource()
	platform := !slices.Contains(surfaces.Clients, m.channel) || from.GetAccount()+from.GetSender()+from.GetChat()+from.GetMessage() != ""
	if platform && identity.CallerFrom(ctx).Service != "inbox" {
		violations.Add("source", "may only have a channel, one of %s", strings.Join(surfaces.Clients, ", "))
	}
	return violations.Err()
}

// checkNames refuses what could only fail later. It calls other services, so it runs before the transaction.
func (s *service) checkNames(ctx context.Context, m *message) error {
	name := m.GetEmployee()
	if m.GetConversationId() != "" && m.GetRepository() != "" {
		found, err := s.queries(ctx).GetConversation(ctx, m.GetConversationId())
		if name = cmp.Or(name, found.OrchestratorConversation.Employee); err != nil {
			return orMissing(err, errNoConversation)
		}
	}
	if name != "" {
		employee, err := s.queries(ctx).GetEmployee(ctx, name)
		if err != nil {
			return orMissing(err, queue.NoEmployee(name))
		}
		if m.GetRepository() != "" && !isCoder(employee) {
			return fault.Invalid("repository", "needs an employee with a coding engine, which %s is not", name)
		}
	}
	if name := m.GetProject(); name != "" {
		project, err := s.directory.GetProject(ctx, &directoryv1.GetProjectRequest{Name: name})
		if m.projectID = project.GetId(); err != nil {
			return err
		}
	}
	for _, id := range m.GetAttachmentIds() {
		if _, err := s.storage.GetAttachment(ctx, &storagev1.GetAttachmentRequest{Id: id, MaxBytes: 1}); err != nil {
			return err
		}
	}
	if m.GetRepository() == "" {
		return nil
	}
	if staff, err := s.queries(ctx).ListEmployees(ctx); err != nil || !slices.ContainsFunc(staff, isCoder) {
		return cmp.Or(err, fault.Invalid("repository", "needs an employee with a coding engine, and there is none: an admin can add one under Work → Employees"))
	}
	return s.Repositories.Check(ctx, m.GetRepository())
}

// conversation finds the message's, or starts it.
func (m *message) conversation(ctx context.Context, q *db.Queries) (string, error) {
	if id := m.GetConversationId(); id != "" {
		return strings.ToLower(id), nil
	}
	id, from := uuid.NewString(), m.GetSource()
	chat := id
	if from.GetChat() != "" {
		// A chat that is bound anew starts a new conversation.
		chat = digestOf(m.channel, from.GetAccount(), from.GetSender(), from.GetChat(), m.GetEmployee(), m.projectID)
	}
	err := q.AddConversation(ctx, db.AddConversationParams{ID: id, Chat: chat, Channel: m.channel, Employee: m.GetEmployee(), Project: m.GetProject(), ProjectID: m.projectID})
	if err != nil || chat == id {
		return id, err
	}
	return q.FindConversation(ctx, chat)
}

func (s *service) accept(ctx context.Context, m *message) (r *request, err error) {
	owner := work.OwnerOf(ctx)
	err = s.DB.Tx(ctx, owner.Scope(), func(tx pgx.Tx) error {
		id, err := m.conversation(ctx, db.New(tx))
		if err != nil {
			return err
		}
		return s.within(ctx, tx, owner.Scope(), id, func(e *edit) (err error) {
			r, err = e.add(ctx, owner, m)
			return err
		})
	})
	return r, err
}

func (e *edit) add(ctx context.Context, owner work.Owner, m *message) (*request, error) {
	c := &e.conversation
	if cmp.Or(m.GetEmployee(), c.Employee) != c.Employee {
		return nil, fault.Invalid("employee", "is fixed when a conversation starts")
	}
	if cmp.Or(m.projectID, c.ProjectID) != c.ProjectID {
		return nil, fault.Invalid("project", "is fixed when a conversation starts")
	}
	latest, err := e.EarlierWorkRequests(ctx, db.EarlierWorkRequestsParams{ConversationID: c.ID, Seq: math.MaxInt64, Most: 1})
	if err != nil {
		return nil, err
	} else if len(latest) > 0 {
		owner = owner.Continuing(latest[0].Ceiling)
	}
	r, err := decode(e.AddWorkRequest(ctx, db.AddWorkRequestParams{
		ID: uuid.Must(uuid.NewV7()).String(), ConversationID: c.ID, Receipt: m.receipt, Digest: m.digest,
		Email: owner.Email, Ceiling: owner.Ceiling, Tenure: owner.Tenure, KeyID: owner.KeyID,
	}))
	if err != nil {
		return nil, err
	}
	if open, err := e.CountOpenWorkRequests(ctx); err != nil || open > maxOpen {
		return nil, cmp.Or(err, status.Errorf(codes.ResourceExhausted, "you have %d requests waiting for a plan or for approval, which is the limit", maxOpen))
	}
	c.Title, c.Repository, c.UpdateTime = cmp.Or(c.Title, nexus.Title(m.GetText())), cmp.Or(m.GetRepository(), c.Repository), e.now
	from := m.GetSource()
	r.body = &pb.WorkRequest{
		Text: m.GetText(), Repository: c.Repository, AttachmentIds: m.GetAttachmentIds(), TimeZone: m.GetTimeZone(),
		Source: &pb.RequestSource{
			Channel: m.channel, Account: from.GetAccount(), Sender: from.GetSender(), Chat: from.GetChat(), Message: from.GetMessage(), Dictated: from.GetDictated(),
		},
	}
	e.record(r, "request.received", map[string]string{"channel": m.channel, "dictated": strconv.FormatBool(from.GetDictated())})
	return r, e.save(ctx, r)
}

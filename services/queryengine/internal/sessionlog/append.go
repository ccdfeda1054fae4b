package sessionlog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/protobuf/proto"

	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/store"
	"github.com/ffai/ffai/libs/text"
	pb "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	"github.com/ffai/ffai/services/queryengine/internal/db"
	"github.com/ffai/ffai/services/queryengine/internal/history"
)

// searchedBytes is how much of each message search covers.
const searchedBytes = 256 << 10

// ErrBehind means that nothing was stored, because the log has grown or is gone.
var ErrBehind = errors.New("the session has changed")

// Change is what to append. An entry that ends the turn makes the session idle.
type Change struct {
	Entries []*pb.Entry
	// Claim makes a process the owner, which fences out the one before.
	Claim string
	// Wait leaves the session without an owner until something is added to it, or a wait expires.
	Wait bool
	// Yield leaves a running turn to the next replica that sweeps.
	Yield bool
	// Aside says that the entries are no part of a turn.
	Aside bool
	// Whole says that they are a turn from start to end, which needs no owner.
	Whole   bool
	Receipt Receipt
	// Title names a new session.
	Title string
	Nonce uint64
	// With, if set, runs first in the commit's transaction.
	With func(pgx.Tx) error
}

// Receipt ties an idempotency key to the commit that stored its message.
type Receipt struct {
	Key, Digest []byte
}

// Append commits a change with its audit events, folds it in and announces it.
// After any error but ErrBehind the change may have been stored all the same;
// its nonce tells.
func (s *Session) Append(ctx context.Context, change *Change) (*pb.Commit, error) {
	commit := s.draft(change)
	next := s.After(commit)
	body, err := proto.Marshal(commit)
	if err != nil {
		return nil, fmt.Errorf("encode a commit: %w", err)
	}
	if err := s.write(ctx, change, commit, body, &next); err != nil {
		return nil, err
	}
	s.State, s.bytes = next, s.bytes+len(body)
	s.log.announce(s.Key, commit, body)
	count(commit)
	return commit, nil
}

func (s *Session) draft(change *Change) *pb.Commit {
	was := s.Head
	head := &pb.Head{Phase: was.GetPhase(), Owner: was.GetOwner(), Epoch: was.GetEpoch(), LastEventId: was.GetLastEventId(), Block: was.GetBlock()}
	commit := &pb.Commit{Seq: s.Seq + 1, Nonce: change.Nonce, UnixMilli: time.Now().UnixMilli(), Head: head, Entries: change.Entries}
	if s.Turn != nil || change.Aside {
		commit.TurnId = s.Turns[len(s.Turns)-1].ID
	} else {
		commit.TurnId = uuid.NewString()
	}
	head.LastEventId += int64(len(history.Events(s.ID, commit)))
	if change.Claim != "" {
		head.Phase, head.Owner, head.Epoch = pb.Phase_PHASE_RUNNING, change.Claim, was.GetEpoch()+1
	}
	if change.Yield {
		head.Owner = ""
	}
	if change.Wait {
		head.Phase, head.Owner = pb.Phase_PHASE_WAITING, ""
	}
	for _, entry := range change.Entries {
		switch entry.GetFact().(type) {
		case *pb.Entry_ModelAnswered, *pb.Entry_BlockDiscarded:
			head.Block = was.GetBlock() + 1
		case *pb.Entry_TurnEnded:
			head.Phase, head.Owner = pb.Phase_PHASE_IDLE, ""
		}
	}
	return commit
}

func (s *Session) write(ctx context.Context, change *Change, commit *pb.Commit, body []byte, next *history.State) error {
	summary, err := proto.Marshal(next.Summary())
	if err != nil {
		return fmt.Errorf("encode a summary: %w", err)
	}
	row := db.AppendToLogParams{
		OrgID: s.OrgID, UserID: s.UserID, SessionID: s.ID, SeenSeq: s.Seq,
		DueAt: dueAt(next), CancelledTurn: CancelledTurn(next), Summary: summary, Aside: change.Aside,
		LastEventID: next.Head.GetLastEventId(), Body: body, Words: words(commit),
		ReceiptKey: change.Receipt.Key, ReceiptDigest: change.Receipt.Digest,
		Audit: outbox.Encode(ctx, s.Audit(s.ID, commit)...),
	}
	if owner := next.Head.GetOwner(); owner != "" {
		row.Owner = &owner
	}
	if project := next.Project; project.GetId() != "" {
		row.Project, row.ProjectID = project.GetName(), &project.Id
	}
	queries := s.log.Queries(s.Scope)
	if s.Seq == 0 {
		return queries.StartLog(ctx, db.StartLogParams{
			OrgID: row.OrgID, UserID: row.UserID, SessionID: row.SessionID, Owner: row.Owner, DueAt: row.DueAt, Summary: row.Summary,
			LastEventID: row.LastEventID, Body: row.Body, Words: row.Words, Audit: row.Audit,
			ReceiptKey: row.ReceiptKey, ReceiptDigest: row.ReceiptDigest,
			Title: change.Title, Project: row.Project, ProjectID: row.ProjectID, RootID: rootOf(next), Assigned: next.Assignment != nil,
		})
	}
	notices, stirs := outbox.EncodeNotices(s.Notices(s.UserID, s.ID, commit, next)...), s.Stirs(next)
	if change.With == nil {
		if notices != nil || stirs {
			queries = db.New(posting{s.log.DB.As(s.Scope), notices, stirs})
		}
		return appendRow(ctx, queries, row)
	}
	return s.log.Tx(ctx, s.Scope, func(tx pgx.Tx) error {
		if err := change.With(tx); err != nil {
			return err
		}
		return appendRow(ctx, db.New(posting{tx, notices, stirs}), row)
	})
}

// Tx is for a transaction that locks a session's row. A frozen process loses it in time for a new owner's claim.
func (l *Log) Tx(ctx context.Context, scope store.Scope, fn func(pgx.Tx) error) error {
	return l.DB.TxWithin(ctx, scope, 5*time.Second, fn)
}

// posting adds notices to AppendToLog, and word for the orchestrator. An ordinary commit's statement thus
// has no clause for them, and the others need no transaction.
type posting struct {
	db.DBTX
	notices []byte
	stirs   bool
}

func (p posting) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	const next = "), audit AS ("
	var clauses string
	if p.notices != nil {
		args = append(args, p.notices)
		clauses = fmt.Sprintf("), notices AS (INSERT INTO outbox.notices (org_id, body) SELECT org_id, $%d::bytea FROM session", len(args))
	}
	if p.stirs {
		clauses += "), stirring AS (INSERT INTO outbox.stirrings (org_id, session_id) SELECT org_id, id FROM session"
	}
	return p.DBTX.Exec(ctx, strings.Replace(sql, next, clauses+next, 1), args...)
}

func rootOf(state *history.State) *string {
	if ancestors := state.Lineage.GetAncestors(); len(ancestors) > 0 {
		return &ancestors[0].SessionId
	}
	return nil
}

func appendRow(ctx context.Context, queries *db.Queries, row db.AppendToLogParams) error {
	stored, err := queries.AppendToLog(ctx, row)
	if err == nil && stored == 0 {
		return ErrBehind
	}
	return err
}

// CancelledTurn is the id of the running turn if it has been asked to stop.
func CancelledTurn(state *history.State) string {
	if state.Turn != nil && state.Turn.CancelRequested {
		return state.Turn.ID
	}
	return ""
}

// always is a constant, so that the commits within a turn leave the index alone.
var always = time.Unix(0, 0)

// never is for a session that only a sub-agent can move on.
var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func dueAt(state *history.State) *time.Time {
	switch state.Head.GetPhase() {
	case pb.Phase_PHASE_RUNNING:
		return &always
	case pb.Phase_PHASE_WAITING:
		if expiry := state.Turn.NextExpiry(); expiry != 0 {
			return new(time.UnixMilli(expiry))
		}
		return &never
	}
	return nil
}

func words(commit *pb.Commit) string {
	var said []string
	for _, entry := range commit.GetEntries() {
		message := entry.GetUserMessage().GetMessage()
		if message == nil {
			message = entry.GetModelAnswered().GetMessage()
		}
		if message != nil {
			said = append(said, text.Storable(text.Head(history.Text(message, false), searchedBytes)))
		}
	}
	return strings.ToLower(strings.Join(said, "\n"))
}

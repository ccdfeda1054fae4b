package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	"github.com/ffai/ffai/services/inbox/internal/channels"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

// busyTries is how often a message is offered to an agent that has no room for it.
const busyTries = 8

// input is a message that has been acknowledged.
type input struct {
	chat.Inbound
	// Claim is what it was found to mean. It is stored before it is acted on, and never worked out again.
	Claim *claim `json:"claim,omitempty"`
}

// claim has one of its fields.
type claim struct {
	Say    *saying `json:"say,omitempty"`
	Answer *answer `json:"answer,omitempty"`
	Cancel *work   `json:"cancel,omitempty"`
}

// work is a turn in a session, or a request in one of the planner's conversations.
type work struct {
	SessionID string `json:"session"`
	ID        string `json:"id"`
	Planned   bool   `json:"planned,omitempty"`
}

// exchange is an input from a known person.
type exchange struct {
	*step
	in     *input
	sender *person
}

// refusal is an error that the sender is told, as it is.
type refusal string

func (r refusal) Error() string { return string(r) }

// refused reports whether a service has said no, and would again.
func refused(err error) bool {
	return err != nil && !fault.Transient(err) && slices.Contains([]codes.Code{
		codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.PermissionDenied, codes.FailedPrecondition, codes.Aborted, codes.OutOfRange,
	}, status.Code(err))
}

func (s *step) admit(ctx context.Context, in *input) error {
	if name, code := parseCommand(in.Text); name == pairCommand {
		return s.pair(ctx, in, code)
	}
	sender, err := s.identify(ctx, in)
	if err != nil {
		return err
	} else if sender == nil || s.UserID != nil && *s.UserID != sender.GetUserId() {
		return s.greetStranger(ctx, in)
	}
	s.UserID = new(sender.GetUserId())
	x := &exchange{s, in, sender}
	err = x.act(ctx)
	if said, ok := err.(refusal); ok { //nolint:errorlint // A refusal is never wrapped.
		return x.conclude(ctx, string(said))
	}
	busy := status.Code(err) == codes.ResourceExhausted
	if refused(err) || busy && s.Attempts >= busyTries || err != nil && s.Attempts >= maxFaults {
		return x.conclude(ctx, s.say(notDone, s.cause(channels.Describe(err))))
	} else if busy {
		return later{backOff(s.Attempts), true}
	}
	return err
}

// greetStranger answers at most once a minute, so that two bots cannot keep each other talking.
func (s *step) greetStranger(ctx context.Context, in *input) error {
	s.UserID = nil
	key := digest("stranger", in.Route.Chat, in.Sender, strconv.FormatInt(s.CreatedAt.Unix()/60, 10))
	return s.finish(ctx, func(tx pgx.Tx) error {
		return s.enqueue(ctx, tx, outgoing{Key: key, Route: in.Route, Message: chat.Message{Text: s.say(stranger, s.link(pairingPage)), ReplyTo: in.ReplyTo}})
	})
}

func (s *step) reply(ctx context.Context, tx pgx.Tx, in *input, markdown string) error {
	return s.replyWith(ctx, tx, in, chat.Message{Text: markdown})
}

func (s *step) replyWith(ctx context.Context, tx pgx.Tx, in *input, message chat.Message) error {
	message.ReplyTo = in.ReplyTo
	return s.enqueue(ctx, tx, outgoing{Key: digest("reply", in.Key, message.Text), Route: in.Route, Message: message})
}

// conclude ends the input with a reply.
func (x *exchange) conclude(ctx context.Context, markdown string) error {
	return x.finish(ctx, func(tx pgx.Tx) error { return x.reply(ctx, tx, x.in, markdown) })
}

func (x *exchange) act(ctx context.Context) error {
	pause, err := x.pauseOf(ctx, x.sender)
	if err != nil {
		return err
	} else if pause != nil {
		return refusal(either(x.in.Route.Group, x.say(pausedInGroup), x.say(notDone, x.cause(pause.Error()))))
	} else if !slices.Contains(x.sender.GetPermissions(), identity.AgentUse) {
		return refusal(x.say(noRight))
	}
	ctx = x.sender.as(ctx)
	if x.in.Claim == nil {
		if x.in.Claim, err = x.interpret(ctx); err != nil || x.in.Claim == nil {
			return err
		}
		if err := x.save(ctx, x.in, nil); err != nil {
			return err
		}
	}
	switch claim := x.in.Claim; {
	case claim.Answer != nil:
		return x.answer(ctx, claim.Answer)
	case claim.Cancel != nil:
		return x.cancel(ctx, claim.Cancel)
	default:
		return x.deliver(ctx, claim.Say)
	}
}

// interpret returns no claim for an input that it has finished itself.
func (x *exchange) interpret(ctx context.Context) (*claim, error) {
	current, err := x.conversation(ctx)
	if err != nil {
		return nil, err
	}
	name, rest := parseCommand(x.in.Text)
	if x.in.Press != nil {
		name, rest, _ = strings.Cut(x.in.Press.Action, ":")
	}
	switch name {
	case approveCommand, denyCommand, answerCommand:
		return x.claimAnswer(ctx, name, rest)
	case cancelCommand:
		if current == nil || x.in.Press != nil && rest != current.ID {
			return nil, refusal(x.say(nothingRuns))
		}
		return &claim{Cancel: current}, nil
	case statusCommand:
		return nil, x.report(ctx, current)
	case newCommand:
		return nil, x.finish(ctx, func(tx pgx.Tx) error {
			return cmp.Or(db.New(tx).DeleteConversation(ctx, db.DeleteConversationParams(x.conversationKey())), x.reply(ctx, tx, x.in, x.say(startedAnew)))
		})
	case helpCommand:
		return nil, refusal(x.say(help))
	case displayAction:
		return x.claimPress(ctx, current, rest)
	}
	if x.in.Press != nil || x.words() == "" && len(x.in.Files) == 0 {
		return nil, refusal(x.say(unreadable))
	}
	if bare, err := x.claimBareAnswer(ctx, current); bare != nil || err != nil {
		return bare, err
	}
	return x.claimSaying(ctx, current)
}

func (x *exchange) conversationKey() db.GetConversationParams {
	return db.GetConversationParams{OrgID: x.OrgID, UserID: x.userID(), Channel: x.Channel, Chat: x.in.Route.Chat}
}

func (b *bot) planned() bool {
	return b.channel.Channel.GetPlanner() || b.channel.Channel.GetEmployee() != ""
}

// conversation is the sender's latest work in this chat, and nil if they have none with the channel's present agent.
func (x *exchange) conversation(ctx context.Context) (*work, error) {
	row, err := optional(x.queries.GetConversation(ctx, x.conversationKey()))
	if row == nil || row.Agent != x.agent() {
		return nil, err
	}
	return &work{SessionID: row.SessionID, ID: row.WorkID, Planned: x.planned()}, nil
}

// agent names whom the channel's messages go to.
func (b *bot) agent() string {
	if b.planned() {
		return "planner:" + b.channel.Channel.GetEmployee()
	}
	return ""
}

// sentAt is the latest moment at which the sender can have seen anything. A platform's clock may be a little behind, and count whole seconds.
func (x *exchange) sentAt() time.Time {
	if said := x.in.Time.Add(2 * time.Second); !x.in.Time.IsZero() && said.Before(x.CreatedAt) {
		return said
	}
	return x.CreatedAt
}

// audit records where a command came from. The service that carried it out has recorded what it did.
func (x *exchange) audit(ctx context.Context, tx pgx.Tx, command, target string) error {
	return outbox.Record(ctx, tx, &auditv1.Event{
		Type: "channel.command", Subject: x.Channel, UserId: x.userID(), UserEmail: x.sender.GetEmail(),
		Attributes: map[string]string{"command": command, "target": target, "sender": x.in.Sender, "message_id": x.in.Key},
	})
}

package pipeline

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/identity"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/libs/pauses"
	auditv1 "github.com/ffai/ffai/proto/ffai/audit/v1"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	noticev1 "github.com/ffai/ffai/proto/ffai/notice/v1"
	"github.com/ffai/ffai/services/inbox/internal/channels"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

// who names a member by their id, their object id or their email.
type who struct {
	orgID, userID, tenant, objectID, email string
	inGroup                                bool
}

// person is a member with their rights of the moment.
type person struct {
	*directoryv1.FindChatUserResponse
	token string
}

func (p *person) as(ctx context.Context) context.Context { return identity.WithToken(ctx, p.token) }

// findPerson is nil for anyone but an active member.
func (p *Pipeline) findPerson(ctx context.Context, w who, _ *person) (*person, error) {
	ctx, directory := identity.WithToken(ctx, ""), p.Services["directory"]
	found, err := directoryv1.NewChatUserServiceClient(directory).FindChatUser(ctx, &directoryv1.FindChatUserRequest{
		OrgId: w.orgID, UserId: w.userID, TenantId: w.tenant, ObjectId: w.objectID, Email: w.email,
	})
	if status.Code(err) == codes.NotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Whoever holds a bot's credentials could pose as its users, and must not become an auditor that way.
	ceiling := slices.DeleteFunc(slices.Clone(found.GetPermissions()), func(permission string) bool { return permission == identity.AuditContent })
	if w.inGroup {
		ceiling = append(ceiling, identity.Overheard)
	}
	minted, err := directoryv1.NewDirectoryServiceClient(directory).MintToken(ctx, &directoryv1.MintTokenRequest{OrgId: w.orgID, UserId: found.GetUserId(), Ceiling: ceiling})
	return &person{found, minted.GetToken()}, err
}

// tenant is empty on a platform that the directory does not know people of.
func (b *bot) tenant() string {
	if reacher, ok := b.channel.Adapter.(chat.Reacher); ok {
		return reacher.Tenant()
	}
	return ""
}

func (b *bot) member(ctx context.Context, userID string, inGroup bool) (*person, error) {
	return b.people.Get(ctx, who{orgID: b.scope.OrgID, userID: userID, tenant: b.tenant(), inGroup: inGroup})
}

func (b *bot) listed(ctx context.Context, in *input) (*person, error) {
	if b.tenant() == "" {
		return nil, nil
	}
	return b.people.Get(ctx, who{orgID: b.scope.OrgID, tenant: b.tenant(), objectID: in.Sender, inGroup: in.Route.Group})
}

func (b *bot) pauseOf(ctx context.Context, member *person) (*pauses.Pause, error) {
	standing, err := b.Pauses.Current(ctx)
	return standing.Of(&identity.Principal{OrgID: b.scope.OrgID, UserID: member.GetUserId(), Email: member.GetEmail()}), err
}

// recipient is the step's user, for what they have not just asked for. That waits while they are paused, since their account may be in the wrong hands.
func (s *step) recipient(ctx context.Context, inGroup bool) (*person, error) {
	user, err := s.member(ctx, s.userID(), inGroup)
	if user == nil || err != nil {
		return nil, err
	}
	pause, err := s.pauseOf(ctx, user)
	if pause != nil {
		err = later{backOff(s.Attempts), true}
	}
	return user, err
}

// holds reports whether a pairing still ties its account to a member.
func holds(pairing *db.InboxPairing, member *person) bool {
	if pairing == nil || member == nil {
		return false
	}
	if pairing.By == channels.ByDirectory {
		return pairing.Sender.String == member.GetObjectId()
	}
	return pairing.Tenure == member.GetTenure() && (pairing.By == channels.ByCode || member.GetObjectId() == "")
}

// byEmail finds a member who has no account on the channel yet, so an address that passes to a newcomer brings them nothing.
func (s *step) byEmail(ctx context.Context, in *input) (*person, error) {
	reacher, knows := s.channel.Adapter.(chat.Reacher)
	if !knows {
		return nil, nil
	}
	asking, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	email, err := reacher.Email(asking, in.Route, in.Sender)
	if kind, _ := chat.KindOf(err); err != nil && kind != chat.Refused && s.Attempts < fetchTries {
		return nil, later{backOff(s.Attempts + 1), true}
	} else if email == "" {
		return nil, nil
	}
	member, err := s.people.Get(ctx, who{orgID: s.OrgID, tenant: s.tenant(), email: email, inGroup: in.Route.Group})
	if member == nil || err != nil {
		return nil, err
	}
	other, err := optional(s.queries.PairingOfUser(ctx, db.PairingOfUserParams{OrgID: s.OrgID, Channel: s.Channel, UserID: member.GetUserId()}))
	if err != nil || other != nil && (other.By == channels.Ended || other.Sender.Valid && other.Sender.String != in.Sender) {
		return nil, err
	}
	return member, nil
}

// recognize takes the directory's word first, then a pairing, and then the sender's email.
func (s *step) recognize(ctx context.Context, in *input, pairing *db.InboxPairing) (sender *person, by string, err error) {
	if sender, err = s.listed(ctx, in); sender != nil || err != nil {
		return sender, channels.ByDirectory, err
	}
	if pairing != nil && pairing.By != channels.ByDirectory {
		if sender, err = s.member(ctx, pairing.UserID, in.Route.Group); holds(pairing, sender) || err != nil {
			return sender, pairing.By, err
		}
	}
	sender, err = s.byEmail(ctx, in)
	return sender, channels.ByEmail, err
}

// identify is nil for a stranger.
func (s *step) identify(ctx context.Context, in *input) (*person, error) {
	pairing, err := optional(s.queries.PairingOfSender(ctx, db.PairingOfSenderParams{OrgID: s.OrgID, Channel: s.Channel, Sender: in.Sender}))
	if err != nil {
		return nil, err
	}
	sender, by, err := s.recognize(ctx, in, pairing)
	if sender == nil || err != nil {
		return nil, err
	}
	row := s.pairingFor(in, sender, by)
	switch {
	case pairing == nil || pairing.UserID != row.UserID || pairing.By != by || by == channels.ByEmail && pairing.Tenure != row.Tenure:
		err = s.commit(ctx, func(tx pgx.Tx) error {
			if err := putPairing(ctx, tx, row, sender); err != nil || by != channels.ByEmail {
				return err
			}
			return s.tellPaired(ctx, tx, in, row)
		})
	case row.Chat != "" && (row.Chat != pairing.Chat || row.Address != pairing.Address) || pairing.SeenAt == nil || time.Since(*pairing.SeenAt) > time.Minute:
		err = s.queries.PutPairing(ctx, row)
	}
	return sender, err
}

func (s *step) pairingFor(in *input, sender *person, by string) db.PutPairingParams {
	row := db.PutPairingParams{OrgID: s.OrgID, Channel: s.Channel, UserID: sender.GetUserId(), Sender: in.Sender, Account: cmp.Or(in.Name, in.Sender), By: by, Tenure: sender.GetTenure()}
	if !in.Route.Group {
		row.Chat, row.Address = in.Route.Chat, in.Route.Address
	}
	return row
}

func putPairing(ctx context.Context, tx pgx.Tx, row db.PutPairingParams, member *person) error {
	queries := db.New(tx)
	return cmp.Or(
		queries.FreeSender(ctx, db.FreeSenderParams{OrgID: row.OrgID, Channel: row.Channel, Sender: row.Sender, Unless: row.UserID}),
		queries.PutPairing(ctx, row),
		outbox.Record(ctx, tx, &auditv1.Event{
			Type: "pairing.created", Subject: row.Channel, UserId: row.UserID, UserEmail: member.GetEmail(), Attributes: map[string]string{"by": row.By, "sender": row.Sender},
		}))
}

// pair ties the sender to whoever made a code. One that a group has seen is spent.
func (s *step) pair(ctx context.Context, in *input, code string) error {
	listed, err := s.listed(ctx, in)
	if err != nil {
		return err
	}
	key := db.FindPairingCodeParams{OrgID: s.OrgID, Digest: channels.CodeDigest(code)}
	maker, err := optional(s.queries.FindPairingCode(ctx, key))
	var member *person
	if maker != nil {
		member, err = s.member(ctx, maker.UserID, false)
	}
	if err != nil {
		return err
	}
	return s.finish(ctx, func(tx pgx.Tx) error {
		spent, err := db.New(tx).SpendPairingCode(ctx, db.SpendPairingCodeParams(key))
		switch {
		case err != nil:
			return err
		case in.Route.Group:
			return s.reply(ctx, tx, in, s.say(pairInPrivate))
		case listed != nil:
			return s.reply(ctx, tx, in, s.say(paired, listed.GetEmail()))
		case spent == 0 || member == nil || member.GetTenure() != maker.Tenure:
			return s.reply(ctx, tx, in, s.say(badCode, s.link(pairingPage)))
		}
		row := s.pairingFor(in, member, channels.ByCode)
		return cmp.Or(
			db.New(tx).ForgetChats(ctx, db.ForgetChatsParams{OrgID: s.OrgID, Channel: s.Channel, UserID: row.UserID}),
			putPairing(ctx, tx, row, member),
			s.reply(ctx, tx, in, s.say(paired, member.GetEmail())),
			s.tellPaired(ctx, tx, in, row))
	})
}

// tellPaired lets a member notice an account that is not theirs.
func (s *step) tellPaired(ctx context.Context, tx pgx.Tx, in *input, row db.PutPairingParams) error {
	return outbox.Post(ctx, tx, &noticev1.Notice{
		UserId: row.UserID, Key: "paired:" + digest(s.Channel, in.Key), Kind: pairedKind, Link: pairingPage,
		Arguments: map[string]string{"title": row.Account, "channel": s.Channel},
	})
}

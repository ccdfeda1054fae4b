package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/ffai/ffai/libs/fault"
	"github.com/ffai/ffai/libs/pieces"
	"github.com/ffai/ffai/libs/text"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	queryenginev1 "github.com/ffai/ffai/proto/ffai/queryengine/v1"
	storagev1 "github.com/ffai/ffai/proto/ffai/storage/v1"
	"github.com/ffai/ffai/services/inbox/internal/channels"
	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/db"
)

const (
	maxFiles      = 20
	fetchTimeout  = 2 * time.Minute
	fetchTries    = 4
	maxQuoteBytes = 20 << 10
)

// saying is all that goes with a message to the agent, so that a second try is the same request.
type saying struct {
	// Work has no id, and for a new conversation no session.
	Work        work     `json:"work"`
	Employee    string   `json:"employee,omitempty"`
	Attachments []string `json:"attachments,omitempty"`
	// Remarks tell the sender of files that the agent does not get.
	Remarks []string                     `json:"remarks,omitempty"`
	Action  *queryenginev1.DisplayAction `json:"action,omitempty"`
}

func (x *exchange) claimSaying(ctx context.Context, current *work) (*claim, error) {
	say := &saying{Work: work{SessionID: cmp.Or(current, new(work)).SessionID, Planned: x.planned()}, Employee: x.channel.Channel.GetEmployee()}
	if len(x.in.Files) > maxFiles {
		return nil, refusal(x.say(tooManyFiles, maxFiles))
	}
	for i, file := range x.in.Files {
		if err := x.take(ctx, say, i, file); err != nil {
			return nil, err
		}
	}
	if x.words() == "" && len(say.Attachments) == 0 {
		return nil, refusal(strings.Join(say.Remarks, "\n\n"))
	}
	return &claim{Say: say}, nil
}

// words frames a quote, since someone else may have written it.
func (x *exchange) words() string {
	if x.in.Quote == "" {
		return strings.TrimSpace(x.in.Text)
	}
	return strings.TrimSpace(x.in.Text + "\n\n" + text.Frame("quote", text.Head(x.in.Quote, maxQuoteBytes)))
}

// take saves a file in the sender's storage, if they have any, and attaches it.
func (x *exchange) take(ctx context.Context, say *saying, position int, file chat.File) error {
	select {
	case x.fetching <- struct{}{}:
		defer func() { <-x.fetching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	content, err := x.fetch(ctx, &file)
	name := fileName(file.Name)
	if kind, _ := chat.KindOf(err); err != nil && kind != chat.Refused && x.Attempts < fetchTries {
		return later{backOff(x.Attempts + 1), true}
	} else if err != nil {
		say.Remarks = append(say.Remarks, x.say(fileNotRead, name, channels.Describe(err)))
		return nil
	}
	// The same path at each try, and for no other file.
	stem := strings.TrimSuffix(name, path.Ext(name))
	saveAs := fmt.Sprintf("Chat/%s/%s-%s%s", x.CreatedAt.UTC().Format(time.DateOnly), stem, digest(x.Channel, x.in.Key, fmt.Sprint(position))[:6], path.Ext(name))
	notSaved := x.putFile(ctx, saveAs, content)
	id, notAttached := x.attach(ctx, name, content)
	switch {
	case fault.Transient(notAttached):
		return notAttached
	case fault.Transient(notSaved) && x.Attempts < fetchTries:
		return later{backOff(x.Attempts + 1), true}
	case notAttached != nil && notSaved == nil:
		say.Remarks = append(say.Remarks, x.say(fileOnlySaved, name, channels.Describe(notAttached)))
	case notAttached != nil:
		say.Remarks = append(say.Remarks, x.say(fileNotRead, name, channels.Describe(notAttached)))
	case notSaved != nil && status.Code(notSaved) != codes.FailedPrecondition && !x.in.Route.Group:
		say.Remarks = append(say.Remarks, x.say(fileNotSaved, name, channels.Describe(notSaved)))
	}
	if notAttached == nil {
		say.Attachments = append(say.Attachments, id)
	}
	return nil
}

// fileName is safe as the last element of a path in any storage.
func fileName(given string) string {
	name := strings.Map(func(r rune) rune {
		if r < ' ' || text.Unseen(r) || strings.ContainsRune(`/\:*?"<>|#%`, r) {
			return '_'
		}
		return r
	}, text.Valid(given))
	return cmp.Or(strings.Trim(text.Tail(name, 150), ". "), "file")
}

// fetch renames the file if its download has a name.
func (x *exchange) fetch(ctx context.Context, file *chat.File) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	body, err := x.channel.Adapter.Fetch(ctx, *file)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if download, named := body.(chat.Download); named {
		file.Name = cmp.Or(download.Name, file.Name)
	}
	content, err := io.ReadAll(io.LimitReader(body, chat.MaxFileBytes+1))
	if len(content) > chat.MaxFileBytes {
		return nil, chat.ErrTooLarge
	}
	return content, err
}

func (x *exchange) putFile(ctx context.Context, saveAs string, content []byte) error {
	stream, err := storagev1.NewFileServiceClient(x.Services["storage"]).PutFile(ctx)
	if err == nil {
		_, err = pieces.Upload(stream, &storagev1.PutFileRequest{Path: saveAs, Overwrite: true, Size: int64(len(content))}, bytes.NewReader(content),
			func(data []byte) *storagev1.PutFileRequest { return &storagev1.PutFileRequest{Data: data} })
	}
	return err
}

func (x *exchange) attach(ctx context.Context, name string, content []byte) (id string, err error) {
	stream, err := storagev1.NewConversationFileServiceClient(x.Services["storage"]).AttachFile(ctx)
	if err != nil {
		return "", err
	}
	resp, err := pieces.Upload(stream, &storagev1.AttachFileRequest{Name: name, Size: int64(len(content))}, bytes.NewReader(content),
		func(data []byte) *storagev1.AttachFileRequest { return &storagev1.AttachFileRequest{Data: data} })
	return resp.GetAttachment().GetId(), err
}

// deliver gives the message to the agent, under a key that makes it run once.
func (x *exchange) deliver(ctx context.Context, say *saying) error {
	start := x.startTurn
	if say.Work.Planned {
		start = x.startRequest
	}
	started, next, err := start(ctx, say, "chat:"+digest(x.Channel, x.in.Key, say.Work.SessionID))
	if status.Code(err) == codes.NotFound && say.Work.SessionID != "" && say.Action == nil {
		// The conversation has been erased.
		say.Work.SessionID = ""
		return cmp.Or(x.save(ctx, x.in, nil), error(later{}))
	} else if err != nil {
		return err
	}
	return x.finish(ctx, func(tx pgx.Tx) error {
		changed, err := db.New(tx).PutConversation(ctx, db.PutConversationParams{
			OrgID: x.OrgID, UserID: x.userID(), Channel: x.Channel, Chat: x.in.Route.Chat, SessionID: started.SessionID, WorkID: started.ID, Agent: x.agent(),
			Place: encode(x.place()),
		})
		if err == nil && len(say.Remarks) > 0 {
			err = x.reply(ctx, tx, x.in, strings.Join(say.Remarks, "\n\n"))
		}
		switch {
		case err != nil || changed == 0:
			// A message that joins a turn shares its relay.
			return err
		case next == nil:
			return x.reply(ctx, tx, x.in, x.say(requestTaken, x.link(requestPage+started.SessionID)))
		}
		return x.addRelay(ctx, tx, started.SessionID, next)
	})
}

func (x *exchange) place() place { return place{x.in.Route, x.in.ReplyTo} }

func (x *exchange) startTurn(ctx context.Context, say *saying, key string) (*work, *relay, error) {
	ctx, hangUp := context.WithTimeout(ctx, 2*callTimeout)
	defer hangUp()
	req := &queryenginev1.SendMessageRequest{
		SessionId: say.Work.SessionID, AttachmentIds: say.Attachments, Action: say.Action, IdempotencyKey: key, Surface: x.channel.Platform.Name,
		Provenance: &queryenginev1.Provenance{Channel: x.Channel, Sender: x.in.Sender, MessageId: x.in.Key},
	}
	if say.Action == nil {
		req.Text = x.words()
	}
	stream, err := x.engine.SendMessage(ctx, req)
	for err == nil {
		var batch *queryenginev1.SendMessageResponse
		batch, err = stream.Recv()
		for _, event := range batch.GetMessages() {
			if event.GetEventId() != 0 {
				return &work{SessionID: event.GetSessionId(), ID: event.GetTurnId()},
					&relay{place: x.place(), Turn: event.GetTurnId(), After: event.GetEventId() - 1}, nil
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the turn has no events")
	}
	return nil, nil, err
}

// startRequest needs no relay: what comes of a request is told in notices.
func (x *exchange) startRequest(ctx context.Context, say *saying, key string) (*work, *relay, error) {
	req := &orchestratorv1.SendRequestRequest{
		Text: x.words(), ConversationId: say.Work.SessionID, AttachmentIds: say.Attachments, IdempotencyKey: key,
		Source: &orchestratorv1.RequestSource{Channel: x.channel.Platform.Name, Account: x.Channel, Sender: text.Head(x.in.Sender, 255), Message: text.Tail(x.in.Key, 255)},
	}
	if req.GetConversationId() == "" {
		req.Employee = say.Employee
	}
	resp, err := x.planning().SendRequest(ctx, req)
	return &work{SessionID: resp.GetRequest().GetConversationId(), ID: resp.GetRequest().GetId(), Planned: true}, nil, err
}

func (p *Pipeline) planning() orchestratorv1.PlanningServiceClient {
	return orchestratorv1.NewPlanningServiceClient(p.Services["orchestrator"])
}

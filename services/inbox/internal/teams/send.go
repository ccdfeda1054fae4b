package teams

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

// maxCardBytes is within what Teams takes, however it counts.
const maxCardBytes = 28 << 10

type object = wire.Object

func conversation(to chat.Route) string {
	return to.Address + "/v3/conversations/" + url.PathEscape(to.Chat)
}

func activities(to chat.Route) string { return conversation(to) + "/activities" }

func (a *adapter) post(ctx context.Context, to chat.Route, sent object) (id string, err error) {
	var reply struct{ ID string }
	sent["from"], sent["conversation"] = object{"id": a.botID()}, object{"id": to.Chat}
	err = a.connector.call(ctx, http.MethodPost, activities(to), sent, &reply)
	return reply.ID, err
}

func compose(message chat.Message) (object, error) {
	if message.Card == nil {
		return object{"type": "message", "textFormat": "markdown", "text": message.Text}, nil
	}
	card := adaptiveCard(message.Card)
	if len(wire.Encode(card)) > maxCardBytes {
		return nil, chat.Errorf(chat.Refused, "the card is too large for Teams")
	}
	return object{
		"type": "message", "summary": plain(cmp.Or(message.Card.Title, "FFAI")),
		"attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}},
	}, nil
}

// Send implements chat.Adapter.
func (a *adapter) Send(ctx context.Context, to chat.Route, message chat.Message) (string, error) {
	if streamID, _, open := strings.Cut(message.Finishes, " "); open {
		err := a.finish(ctx, to, streamID, message)
		if kind, _ := chat.KindOf(err); kind != chat.Refused {
			return streamID, err
		}
	}
	sent, err := compose(message)
	if err != nil {
		return "", err
	}
	return a.post(ctx, to, sent)
}

// finish ends a stream. One that Teams has ended by itself leaves a message that can be edited.
func (a *adapter) finish(ctx context.Context, to chat.Route, streamID string, message chat.Message) error {
	sent, err := compose(message)
	if err == nil {
		sent["entities"] = []object{{"type": "streaminfo", "streamId": streamID, "streamType": "final"}}
		_, err = a.post(ctx, to, sent)
	}
	if kind, _ := chat.KindOf(err); kind == chat.Refused {
		return a.Edit(ctx, to, streamID, message)
	}
	return err
}

// Edit implements chat.Editor.
func (a *adapter) Edit(ctx context.Context, to chat.Route, id string, message chat.Message) error {
	sent, err := compose(message)
	if err != nil {
		return err
	}
	sent["id"] = id
	return a.connector.call(ctx, http.MethodPut, activities(to)+"/"+url.PathEscape(id), sent, nil)
}

// Progress implements chat.Progressor. Only a private chat has streams, which it names by their id and last sequence number.
func (a *adapter) Progress(ctx context.Context, to chat.Route, progress chat.Progress) (string, error) {
	if to.Group {
		_, err := a.post(ctx, to, object{"type": "typing"})
		return "", err
	}
	streamID, last, _ := strings.Cut(progress.Stream, " ")
	sequence, _ := strconv.Atoi(last)
	info, words := object{"type": "streaminfo", "streamType": "streaming", "streamSequence": sequence + 1}, progress.Text
	if words == "" {
		info["streamType"], words = "informative", chat.Escape(progress.Status)
	}
	if streamID != "" {
		info["streamId"] = streamID
	}
	id, err := a.post(ctx, to, object{"type": "typing", "text": words, "entities": []object{info}})
	if statusOf(err) == http.StatusForbidden && strings.Contains(err.Error(), "stream was cancel") {
		// Teams tells of its stop button in no other way.
		return "", chat.ErrStopped
	}
	if streamID = cmp.Or(streamID, id); err != nil || streamID == "" {
		return "", cmp.Or(err, chat.Errorf(chat.Refused, "Teams opened no stream"))
	}
	return fmt.Sprint(streamID, " ", sequence+1), nil
}

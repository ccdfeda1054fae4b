package teams

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/ffai/ffai/services/inbox/internal/chat"
	"github.com/ffai/ffai/services/inbox/internal/wire"
)

const (
	cardInvoke = "adaptiveCard/action"
	// actionKey is where a button's data has its action. No field's name has an underscore.
	actionKey = "ffai_action"
	// withToken marks a file's source that needs the bot's token.
	withToken = "token "
)

// quoteMark stands in the text for a quote, whose words are in an entity.
var quoteMark = regexp.MustCompile(`<quoted messageId="[^"]*"\s*/>`)

// activity is what FFAI reads of one from Teams.
type activity struct {
	Type, ID, Name, Text, ServiceURL, ChannelID, Timestamp string

	From         struct{ Name, AADObjectID string }
	Recipient    struct{ ID string }
	Conversation struct{ ID, ConversationType, TenantID string }
	ChannelData  struct{ Tenant struct{ ID string } }
	Entities     []struct {
		Type, Text  string
		Mentioned   struct{ ID, Name string }
		QuotedReply struct{ Preview string }
	}
	Attachments []struct {
		ContentType, ContentURL, Name string
		Content                       json.RawMessage
	}
	Value json.RawMessage
}

// Receive implements chat.Receiver.
func (a *adapter) Receive(ctx context.Context, request chat.Request, accept chat.Accept) (chat.Response, error) {
	refuse := func(status int, why string) (chat.Response, error) {
		return chat.Response{Status: status, Body: []byte(why)}, nil
	}
	serviceURL, err := a.verify(ctx, request.Header.Get("Authorization"))
	var got activity
	switch {
	case errors.Is(err, errForged):
		return refuse(http.StatusForbidden, err.Error())
	case err != nil:
		return chat.Response{}, err
	case request.Method != http.MethodPost || json.Unmarshal(request.Body, &got) != nil:
		return refuse(http.StatusBadRequest, "the request is not an activity")
	case got.ServiceURL != serviceURL || got.ChannelID != channelID:
		return refuse(http.StatusForbidden, errForged.Error())
	case !strings.EqualFold(cmp.Or(got.ChannelData.Tenant.ID, got.Conversation.TenantID), a.Tenant()):
		return refuse(http.StatusForbidden, "this bot serves another tenant")
	case got.Type == "invoke" && got.Name != cardInvoke:
		return refuse(http.StatusNotImplemented, "")
	}
	sender, notPerson := uuid.Parse(got.From.AADObjectID)
	if got.Type != "message" && got.Type != "invoke" || notPerson != nil || got.ID == "" {
		return chat.Response{}, nil
	}
	in := chat.Inbound{
		// An activity's id is unique only within its conversation.
		Key: got.Conversation.ID + "/" + got.ID, Sender: sender.String(), Name: got.From.Name, Press: got.press(), Files: got.files(),
		Route: chat.Route{Chat: got.Conversation.ID, Group: got.Conversation.ConversationType != "personal", Address: strings.TrimRight(serviceURL, "/")},
	}
	in.Text, in.Mentioned = got.words()
	for _, entity := range got.Entities {
		in.Quote = strings.TrimSpace(in.Quote + "\n" + entity.QuotedReply.Preview)
	}
	in.Time, _ = time.Parse(time.RFC3339, got.Timestamp)
	if got.Type == "message" {
		return chat.Response{}, accept(ctx, in)
	}
	// The card itself changes once the press has been carried out.
	taken := wire.Encode(object{"statusCode": http.StatusOK, "type": "application/vnd.microsoft.activity.message", "value": "✓"})
	return chat.Response{ContentType: "application/json", Body: []byte(taken)}, accept(ctx, in)
}

// words has no mention of the bot, and others' as plain names.
func (got *activity) words() (words string, mentioned bool) {
	words = quoteMark.ReplaceAllString(got.Text, "")
	for _, entity := range got.Entities {
		if entity.Type != "mention" || entity.Text == "" {
			continue
		}
		name := "@" + entity.Mentioned.Name
		if entity.Mentioned.ID == got.Recipient.ID {
			name, mentioned = "", true
		}
		words = strings.ReplaceAll(words, entity.Text, name)
	}
	return strings.TrimSpace(strings.ReplaceAll(html.UnescapeString(words), "\u00a0", " ")), mentioned
}

// press reads an Action.Execute, or the Action.Submit that an older client falls back on.
func (got *activity) press() *chat.Press {
	var data map[string]any
	var invoke struct {
		Action struct{ Data json.RawMessage }
	}
	if got.Type == "invoke" && json.Unmarshal(got.Value, &invoke) == nil {
		got.Value = invoke.Action.Data
	}
	decoder := json.NewDecoder(strings.NewReader(string(got.Value)))
	if decoder.UseNumber(); decoder.Decode(&data) != nil || data[actionKey] == nil {
		return nil
	}
	press := &chat.Press{Action: fmt.Sprint(data[actionKey]), Values: map[string]string{}}
	for name, value := range data {
		if name != actionKey && value != nil {
			press.Values[name] = fmt.Sprint(value)
		}
	}
	return press
}

func (got *activity) files() (files []chat.File) {
	for _, attachment := range got.Attachments {
		var file struct{ DownloadURL string }
		if attachment.ContentType == "application/vnd.microsoft.teams.file.download.info" && json.Unmarshal(attachment.Content, &file) == nil {
			files = append(files, chat.File{Name: attachment.Name, Source: file.DownloadURL})
		} else if strings.HasPrefix(attachment.ContentType, "image/") && attachment.ContentURL != "" {
			files = append(files, chat.File{Name: cmp.Or(attachment.Name, fmt.Sprintf("image-%d.png", len(files)+1)), Source: withToken + attachment.ContentURL})
		}
	}
	return files
}

// Fetch implements chat.Adapter. A sender's app chooses an attachment's address, so only Microsoft's own are followed.
func (a *adapter) Fetch(ctx context.Context, file chat.File) (content io.ReadCloser, err error) {
	switch source, needsToken := strings.CutPrefix(file.Source, withToken); {
	case !needsToken && wire.Within(source, a.settings.GetGraphUrl(), ".sharepoint.com"):
		return a.open(ctx, http.MethodGet, source, "", nil)
	// Anyone can have a name under trafficmanager.net.
	case needsToken && wire.Within(source, a.settings.GetServiceUrl(), "smba.trafficmanager.net", ".asm.skype.com"):
		err = a.connector.token.Use(ctx, func(token string) error {
			content, err = a.open(ctx, http.MethodGet, source, token, nil)
			return err
		})
		return content, err
	}
	return nil, chat.Errorf(chat.Refused, "it is not kept by Teams")
}

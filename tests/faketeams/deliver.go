package faketeams

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/ffai/ffai/tests/fakechat"
)

func (f *Teams) serviceURL() string { return f.URL + "/connector/" }

func (f *Teams) claims() jwt.MapClaims {
	return jwt.MapClaims{
		"iss": "https://api.botframework.com", "aud": f.AppID, "serviceurl": f.serviceURL(),
		"nbf": time.Now().Add(-time.Minute).Unix(), "exp": time.Now().Add(time.Hour).Unix(),
	}
}

func (f *Teams) sign(claims jwt.MapClaims, keyID string) string {
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, claims)
	token.Header["kid"] = keyID
	signed, _ := token.SignedString(signingKey())
	return signed
}

func privateChat(objectID string) string { return "a:1" + objectID }

// Activity is what Teams sends for a message.
func (f *Teams) Activity(said fakechat.Said) map[string]any {
	defer f.locked()()
	chat, kind := privateChat(said.From.ID), "personal"
	if said.Group != "" {
		chat, kind = "19:"+said.Group+"@thread.tacv2;messageid=1", "channel"
	} else {
		f.installed[said.From.ID] = true
	}
	if f.chats[chat] = said.To(); !said.Time.IsZero() {
		f.sent[said.ID] = said.Time
	} else if f.sent[said.ID].IsZero() {
		f.sent[said.ID] = time.Now()
	}
	activity := object{
		"type": "message", "id": said.ID, "timestamp": f.sent[said.ID].UTC().Format(time.RFC3339Nano), "serviceUrl": f.serviceURL(), "channelId": "msteams",
		"from": object{"id": "29:1" + said.From.ID, "name": said.From.Name, "aadObjectId": said.From.ID}, "recipient": object{"id": "28:" + f.AppID, "name": "FFAI"},
		"conversation": object{"id": chat, "conversationType": kind, "tenantId": f.TenantID}, "channelData": object{"tenant": object{"id": f.TenantID}},
	}
	if said.Press != nil {
		activity["type"], activity["name"], activity["replyToId"] = "invoke", "adaptiveCard/action", said.Press.Post.ID
		activity["value"] = object{"trigger": "manual", "action": object{"type": "Action.Execute", "verb": "press", "data": pressed(said.Press)}}
		return activity
	}
	words := html.EscapeString(said.Text)
	attachments := []object{{"contentType": "text/html", "content": "<p>" + words + "</p>"}}
	var entities []object
	if said.Mention {
		words = "<at>FFAI</at>&nbsp;" + words
		entities = append(entities, object{"type": "mention", "text": "<at>FFAI</at>", "mentioned": activity["recipient"]})
	}
	if said.Quote != "" {
		words = `<quoted messageId="1"/>` + words
		entities = append(entities, object{"type": "quotedReply", "quotedReply": object{"messageId": "1", "preview": said.Quote}})
	}
	for i, file := range said.Files {
		id := fmt.Sprint(said.ID, "-", i)
		if f.files[id] = file.Content; strings.HasSuffix(file.Name, ".png") {
			attachments = append(attachments, object{"contentType": "image/*", "contentUrl": f.serviceURL() + "v3/attachments/" + id + "/views/original"})
		} else {
			attachments = append(attachments, object{
				"contentType": "application/vnd.microsoft.teams.file.download.info", "name": file.Name, "content": object{"downloadUrl": f.URL + "/graph/download/" + id},
			})
		}
	}
	activity["text"], activity["attachments"], activity["entities"] = words, attachments, entities
	return activity
}

// Post sends an activity with a good token, and returns the answer's status.
func (f *Teams) Post(ctx context.Context, activity map[string]any) (status int, err error) {
	return f.post(ctx, "Bearer "+f.token(), activity)
}

func (f *Teams) post(ctx context.Context, authorization string, activity object) (status int, err error) {
	body, _ := json.Marshal(activity)
	unlock := f.locked()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, f.webhook, bytes.NewReader(body))
	if unlock(); err != nil {
		return 0, err
	}
	req.Header.Set("Authorization", authorization)
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	resp, err := f.client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	var result struct{ StatusCode int }
	if err == nil && activity["type"] == "invoke" && resp.StatusCode == http.StatusOK && (json.Unmarshal(content, &result) != nil || result.StatusCode != http.StatusOK) {
		f.Violate("a press was answered with %q", content)
	}
	return resp.StatusCode, err
}

// Deliver implements fakechat.Platform. Teams waits 15 s.
func (f *Teams) Deliver(ctx context.Context, said fakechat.Said) error {
	status, err := f.Post(ctx, f.Activity(said))
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("the bot answered %d", status)
	}
	return err
}

// Forge implements fakechat.Forger.
func (f *Teams) Forge(ctx context.Context, said fakechat.Said) (map[string]int, error) {
	with := func(changes jwt.MapClaims) string {
		claims := f.claims()
		maps.Copy(claims, changes)
		maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
		return f.sign(claims, "teams")
	}
	unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, f.claims()).SignedString(jwt.UnsafeAllowNoneSignatureType)
	symmetric := jwt.NewWithClaims(jwt.SigningMethodHS256, f.claims())
	symmetric.Header["kid"] = "teams"
	keyedByPublicKey, _ := symmetric.SignedString(signingKey().N.Bytes())
	good, other := strings.Split(f.token(), "."), strings.Split(with(jwt.MapClaims{"aud": "other"}), ".")
	ways := map[string]struct {
		token   string
		changes object
	}{
		"no token": {}, "unsigned": {token: unsigned}, "signed with the public key": {token: keyedByPublicKey},
		"another token's signature": {token: good[0] + "." + good[1] + "." + other[2]},
		"unknown key":               {token: f.sign(f.claims(), "unknown")},
		"another channel's key":     {token: f.sign(f.claims(), "webchat")},
		"expired":                   {token: with(jwt.MapClaims{"exp": time.Now().Add(-6 * time.Minute).Unix()})},
		"never expires":             {token: with(jwt.MapClaims{"exp": nil})},
		"not yet valid":             {token: with(jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()})},
		"another bot's":             {token: with(jwt.MapClaims{"aud": uuid.NewString()})},
		"another issuer":            {token: with(jwt.MapClaims{"iss": "https://sts.windows.net/" + f.TenantID + "/"})},
		"no service URL":            {with(jwt.MapClaims{"serviceurl": nil}), object{"serviceUrl": ""}},
		"another service URL":       {f.token(), object{"serviceUrl": f.URL + "/elsewhere/"}},
		"another channel":           {f.token(), object{"channelId": "webchat"}},
		"another tenant":            {f.token(), object{"channelData": object{"tenant": object{"id": uuid.NewString()}}}},
	}
	statuses := map[string]int{}
	for name, way := range ways {
		activity := f.Activity(said)
		maps.Copy(activity, way.changes)
		var err error
		if statuses[name], err = f.post(ctx, "Bearer "+way.token, activity); err != nil {
			return nil, err
		}
	}
	return statuses, nil
}

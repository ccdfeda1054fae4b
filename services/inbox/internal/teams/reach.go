package teams

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/ffai/ffai/services/inbox/internal/chat"
)

// Reach implements chat.Reacher. Teams opens a chat only with someone who has the app.
func (a *adapter) Reach(ctx context.Context, objectID string) (chat.Route, error) {
	route, err := a.openChat(ctx, objectID)
	if statusOf(err) != http.StatusForbidden {
		return route, err
	}
	if err := a.install(ctx, objectID); err != nil {
		return route, err
	}
	if route, err = a.openChat(ctx, objectID); statusOf(err) == http.StatusForbidden {
		// An installation takes a moment to count.
		return route, errors.New(err.Error())
	}
	return route, err
}

func (a *adapter) openChat(ctx context.Context, objectID string) (chat.Route, error) {
	var opened struct{ ID string }
	err := a.connector.call(ctx, http.MethodPost, a.settings.GetServiceUrl()+"/v3/conversations", object{
		"isGroup": false, "bot": object{"id": a.botID()}, "members": []object{{"id": objectID}},
		"tenantId": a.Tenant(), "channelData": object{"tenant": object{"id": a.Tenant()}},
	}, &opened)
	if err == nil && opened.ID == "" {
		err = errors.New("the chat that Teams opened has no id")
	}
	return chat.Route{Chat: opened.ID, Address: a.settings.GetServiceUrl()}, err
}

// Email implements chat.Reacher. It is the name that they sign in with: anyone's mail address can be typed into a profile.
func (a *adapter) Email(ctx context.Context, in chat.Route, objectID string) (string, error) {
	var member struct{ UserPrincipalName, TenantID, UserRole string }
	err := a.connector.call(ctx, http.MethodGet, conversation(in)+"/members/"+url.PathEscape(objectID), nil, &member)
	if err != nil || !strings.EqualFold(member.TenantID, a.Tenant()) || cmp.Or(member.UserRole, "user") != "user" {
		return "", err
	}
	return member.UserPrincipalName, nil
}

// catalogID is the organisation's own id for the app whose package has the bot's id.
func (a *adapter) catalogID(ctx context.Context) (string, error) {
	var found struct{ Value []struct{ ID string } }
	filter := url.PathEscape("externalId eq '" + a.settings.GetAppId() + "'")
	if err := a.graph.call(ctx, http.MethodGet, a.settings.GetGraphUrl()+"/appCatalogs/teamsApps?$filter="+filter, nil, &found); err != nil {
		return "", err
	} else if len(found.Value) == 0 {
		return "", chat.Errorf(chat.Refused, "the app package has not been uploaded in the Teams admin centre")
	}
	return found.Value[0].ID, nil
}

func (a *adapter) install(ctx context.Context, objectID string) error {
	id, err := a.catalogID(ctx)
	if err != nil {
		return err
	}
	err = a.graph.call(ctx, http.MethodPost, a.settings.GetGraphUrl()+"/users/"+url.PathEscape(objectID)+"/teamwork/installedApps",
		object{"teamsApp@odata.bind": a.settings.GetGraphUrl() + "/appCatalogs/teamsApps/" + id}, nil)
	if statusOf(err) == http.StatusConflict {
		return nil
	}
	return err
}

// checkGraph says why the app could not be installed for anyone.
func (a *adapter) checkGraph(ctx context.Context) error {
	token, err := a.graph.token.Renew(ctx)
	if err != nil {
		return err
	}
	var claims struct {
		jwt.RegisteredClaims
		Roles []string
	}
	// Microsoft does not promise that its tokens can be read.
	if _, _, unreadable := jwt.NewParser().ParseUnverified(token, &claims); unreadable == nil && !slices.ContainsFunc(claims.Roles, func(role string) bool {
		return strings.HasPrefix(role, "TeamsAppInstallation.ReadWrite") && strings.HasSuffix(role, "ForUser.All")
	}) {
		return errors.New("the app lacks Graph's application permission TeamsAppInstallation.ReadWriteSelfForUser.All")
	}
	if _, err = a.catalogID(ctx); statusOf(err) == http.StatusForbidden {
		return errors.New("the app lacks Graph's application permission AppCatalog.Read.All")
	}
	return err
}

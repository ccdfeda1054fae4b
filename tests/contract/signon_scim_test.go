package contract_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ffai/ffai/tests/deployment"
)

type scimClient struct{ *deployment.User }

func newSCIM(org *deployment.Org) scimClient {
	org.Admin.Apply(`
roles: [{name: provisioner, permissions: [members.provision], scope: organization}]
serviceAccounts: [{name: entra, role: provisioner}]`)
	return scimClient{keyFor(org.Admin, "entra@service.invalid")}
}

func (c scimClient) expect(want int, method, path string, body any) (answer object) {
	c.T.Helper()
	status, content := c.Do(method, "/scim/v2"+path, body)
	require.Equal(c.T, want, status, "%s %s: %s", method, path, content)
	_ = json.Unmarshal([]byte(content), &answer)
	return answer
}

func (c scimClient) patch(want int, path, operations string) object {
	c.T.Helper()
	return c.expect(want, "PATCH", path, `{"schemas":["urn:ietf:params:scim:api:messages:2.0:PatchOp"],"Operations":[`+operations+`]}`)
}

func (c scimClient) count(path, filter string) any {
	c.T.Helper()
	return c.expect(200, "GET", path+"?filter="+url.QueryEscape(filter), nil)["totalResults"]
}

const entraUser = `{
	"schemas": ["urn:ietf:params:scim:schemas:core:2.0:User", "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"],
	"externalId": "ada", "userName": "Ada@acme.example", "active": true, "meta": {"resourceType": "User"}, "roles": [],
	"emails": [{"primary": true, "type": "work", "value": "ada.l@acme.example"}], "name": {"familyName": "Lee", "givenName": "Ada"},
	"urn:ietf:params:scim:schemas:extension:enterprise:2.0:User": {"manager": "someone"}}`

func TestSignOnSCIMUsers(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		org := d.NewOrg(t)
		scim := newSCIM(org)
		scimClient{org.Member}.expect(403, "GET", "/Users", nil)
		scim.Refused(403, "config.manage", "GET", "/api/members", nil)
		scim.Refused(403, "service account", "POST", "/api/signin/links", nil)
		scim.expect(200, "GET", "/ServiceProviderConfig", nil)

		ada := "/Users/" + scim.expect(201, "POST", "/Users", entraUser)["id"].(string)
		scim.expect(409, "POST", "/Users", entraUser)
		scim.expect(400, "POST", "/Users", `{"schemas":["urn:ietf:params:scim:schemas:core:2.0:User"],"userName":"operator@localhost"}`)
		scimClient{d.NewOrg(t).Admin}.expect(404, "GET", ada, nil)
		scim.expect(404, "GET", "/Users/nonsense", nil)
		for filter, want := range map[string]int{
			`userName eq "ADA@acme.example"`: 1, `userName eq "nobody"`: 0, `externalId eq "ada"`: 1, `active eq true and userName sw "a"`: 3,
			`emails[type eq "work"].value eq "ada.l@acme.example"`: 1, `emails.value eq "ada.l@acme.example"`: 1,
		} {
			assert.EqualValues(t, want, scim.count("/Users", filter), filter)
		}
		scim.expect(400, "GET", "/Users?filter=userName", nil)
		page := scim.expect(200, "GET", "/Users?startIndex=4&count=2", nil)
		assert.EqualValues(t, 4, page["totalResults"])
		assert.Len(t, page["Resources"], 1)

		key := keyFor(org.Admin, "ada@acme.example")
		patched := scim.patch(200, ada, `{"op":"Replace","path":"userName","value":"ada.wu@acme.example"},
			{"op":"Replace","path":"name.familyName","value":"Wu"}, {"op":"Add","path":"emails[type eq \"home\"].value","value":"a@home.example"}`)
		assert.Equal(t, object{"familyName": "Wu", "givenName": "Ada"}, patched["name"])
		assert.Contains(t, patched["emails"], object{"type": "home", "value": "a@home.example"})
		assert.Equal(t, "ada.wu@acme.example", me(key)["email"])
		assert.NotEqual(t, ada, "/Users/"+scim.expect(201, "POST", "/Users", entraUser)["id"].(string), "a newcomer does not inherit a former email's conversations")
		scim.patch(409, ada, `{"op":"replace","value":{"userName":"ada@acme.example"}}`)
		scim.patch(403, "/Users/"+me(org.Auditor)["userId"].(string), `{"op":"replace","path":"userName","value":"eve@acme.example"}`)

		const manager = `{"op":"Add","path":"urn:ietf:params:scim:schemas:extension:enterprise:2.0:User:manager","value":"boss"}`
		scim.patch(200, ada, manager)
		for _, off := range []string{manager + `,{"op":"Replace","path":"active","value":"False"}`, `{"op":"replace","value":{"active":false}}`} {
			assert.Equal(t, false, scim.patch(200, ada, off)["active"])
			requireSignedOut(key)
			org.Admin.Refused(400, "deactivated", "POST", "/api/invitations", object{"email": "ada.wu@acme.example"})
			scim.expect(200, "PUT", ada, `{"schemas":["urn:ietf:params:scim:schemas:core:2.0:User"],"userName":"ada.wu@acme.example","active":true,"password":"x","groups":[]}`)
			requireSignedOut(key)
			key = keyFor(org.Admin, "ada.wu@acme.example")
		}
		scim.expect(204, "DELETE", ada, nil)
		requireSignedOut(key)
		scim.expect(404, "GET", ada, nil)
		requireAudited(t, org.Admin, "member.updated", "member.deleted", "role.created", "service_account.created")
	})
}

func TestSignOnSCIMGroups(t *testing.T) {
	onBoth(t, func(t *testing.T, d *deployment.Deployment) {
		org := d.NewOrg(t)
		scim, member, admin := newSCIM(org), me(org.Member)["userId"].(string), me(org.Admin)["userId"].(string)
		const finance = `{"schemas":["urn:ietf:params:scim:schemas:core:2.0:Group","http://schemas.microsoft.com/2006/11/ResourceManagement/ADSCIM/2.0/Group"],"externalId":"g1","displayName":"Finance","members":[]}`
		id := scim.expect(201, "POST", "/Groups", finance)["id"].(string)
		group := "/Groups/" + id
		scim.expect(409, "POST", "/Groups", finance)
		add := `{"op":"Add","path":"members","value":[{"$ref":null,"value":"` + member + `"},{"value":"` + admin + `"}]}`
		for _, remove := range []string{
			`{"op":"Remove","path":"members","value":[{"$ref":null,"value":"` + admin + `"}]}`,
			`{"op":"remove","path":"members[value eq \"` + admin + `\"]"}`,
			`{"op":"replace","path":"members","value":[{"value":"` + member + `"}]}`,
		} {
			scim.patch(204, group, add)
			assert.EqualValues(t, 1, scim.count("/Groups", `id eq "`+id+`" and members eq "`+admin+`"`))
			scim.patch(204, group, remove)
			assert.Equal(t, []any{object{"value": member, "display": org.Member.Email}}, scim.expect(200, "GET", group, nil)["members"], remove)
		}
		scim.patch(204, group, `{"op":"replace","value":{"id":"`+id+`","displayName":"财务"}}`)
		assert.EqualValues(t, 1, scim.count("/Groups", `displayName eq "财务"`))
		assert.NotContains(t, scim.expect(200, "GET", group+"?excludedAttributes=members", nil), "members")
		key := keyFor(org.Admin, org.Member.Email)
		assert.ElementsMatch(t, []any{"Finance", "财务"}, me(key)["groups"], "what names the group as it was still binds its members")
		heir := scim.expect(201, "POST", "/Groups", strings.Replace(finance, "g1", "g2", 1))
		scim.expect(204, "DELETE", "/Groups/"+heir["id"].(string), nil)
		deployment.Eventually(t, "a name that has passed on to stay lost", func() bool { return assert.ObjectsAreEqual([]any{"财务"}, me(key)["groups"]) })
		scim.patch(204, group, `{"op":"remove","path":"members"}`)
		assert.Empty(t, scim.expect(200, "GET", group, nil)["members"])
		scim.expect(204, "DELETE", group, nil)
		requireAudited(t, org.Admin, "group.created", "group.updated", "group.deleted")
	})
}

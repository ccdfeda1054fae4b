// Package demo loads and removes the sample organisation, through the same API as any client.
package demo

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/ffai/ffai/frontends/cli/internal/api"
	"github.com/ffai/ffai/frontends/cli/internal/config"
	"github.com/ffai/ffai/frontends/cli/internal/i18n"
	"github.com/ffai/ffai/libs/sample"
	directoryv1 "github.com/ffai/ffai/proto/ffai/directory/v1"
	orchestratorv1 "github.com/ffai/ffai/proto/ffai/orchestrator/v1"
	workspacev1 "github.com/ffai/ffai/proto/ffai/workspace/v1"
)

// The sample's people are roles. Nobody can own an address under .invalid.
const (
	// Manager is whom the link signs in.
	Manager  = "manager@sample.invalid"
	employee = "employee@sample.invalid"
	finance  = "finance@sample.invalid"
	// remover exists only during a removal, since nobody can erase themselves.
	remover = "remover@sample.invalid"

	collection = "Sample handbook 示例手册"
)

//go:embed data
var data embed.FS

var items = []struct {
	title, status, assignee string
	dueInDays               int
}{
	{"Agree the budget 确定预算", "done", Manager, -12},
	{"Choose a date 选定日期", "done", employee, -9},
	{"Book the venue 预订场地", "done", employee, -5},
	{"Write the agenda 拟定议程", "doing", Manager, 2},
	{"Send the invitations 发出邀请", "doing", employee, 4},
	{"Pay the deposit 支付定金", "blocked", finance, 3},
	{"Review the slides 审阅幻灯片", "todo", Manager, 8},
	{"Confirm the speakers 确认演讲人", "todo", Manager, 10},
	{"Order lunch 预订午餐", "todo", employee, 14},
	{"Print the badges 打印胸牌", "todo", employee, 16},
}

// Load loads the sample unless it is there, and returns a link that signs a browser in as its manager.
func Load(ctx context.Context, operator *api.Client) (link string, _ error) {
	present, err := members(ctx, operator)
	if err != nil {
		return "", err
	}
	if !slices.Contains(present, Manager) {
		if err := admit(ctx, operator, &directoryv1.Member{Email: Manager, Role: "admin"}, &directoryv1.Member{Email: employee}, &directoryv1.Member{Email: finance}); err != nil {
			return "", err
		}
	}
	// This key stays, since a session ends with the key that made its link.
	manager, _, err := actAs(ctx, operator, Manager)
	if err != nil {
		return "", err
	}
	// The request comes last, so an organisation that has it was loaded whole, and keeps what was done in it since.
	asked, err := workspacev1.NewApprovalServiceClient(manager).ListApprovals(ctx, &workspacev1.ListApprovalsRequest{Box: "involved"})
	if err != nil {
		return "", err
	}
	if len(present) == 0 || len(asked.GetApprovals()) == 0 {
		if err := fill(ctx, operator, manager); err != nil {
			return "", err
		}
	}
	made, err := directoryv1.NewSignOnServiceClient(manager).CreateSignInLink(ctx, &directoryv1.CreateSignInLinkRequest{})
	return made.GetUrl(), err
}

// fill can be repeated after a failure: each step is by name or has an idempotency key.
func fill(ctx context.Context, operator, manager *api.Client) error {
	content, _ := data.ReadFile("data/config.yaml")
	file, err := config.Parse("sample", content)
	if err != nil {
		return err
	}
	if _, err := file.Apply(ctx, manager); err != nil {
		return err
	}
	// Only some servers have a volume. Without one, the Files page offers the other kinds of storage.
	volume, _ := config.Parse("sample", []byte("storageBindings: [{kind: volume}]"))
	_, _ = volume.Apply(ctx, manager)
	for name, path := range map[string]string{"Sample travel policy.md": "data/sample-travel-policy.md", "示例差旅制度.md": "data/sample-travel-policy.zh.md"} {
		content, _ := data.ReadFile(path)
		route := "/api/knowledge/content?" + url.Values{"collection": {collection}, "name": {name}}.Encode()
		if err := manager.Upload(ctx, route, bytes.NewReader(content), int64(len(content)), new(workspacev1.PutDocumentResponse)); err != nil {
			return err
		}
	}
	// A schedule needs one. The web app replaces it with the browser's.
	if _, err := orchestratorv1.NewScheduleServiceClient(manager).SetTimeZone(ctx, &orchestratorv1.SetTimeZoneRequest{TimeZone: "UTC"}); err != nil {
		return err
	}
	// The project's id makes the keys new after a removal.
	project, err := directoryv1.NewDirectoryServiceClient(manager).GetProject(ctx, &directoryv1.GetProjectRequest{Name: sample.Project})
	if err != nil {
		return err
	}
	for i, item := range items {
		if _, err := workspacev1.NewWorkItemServiceClient(manager).CreateWorkItem(ctx, &workspacev1.CreateWorkItemRequest{
			Project: sample.Project, IdempotencyKey: fmt.Sprint(project.GetId(), i), Title: item.title, Status: item.status, Assignee: item.assignee,
			DueDate: time.Now().AddDate(0, 0, item.dueInDays).Format(time.DateOnly),
		}); err != nil {
			return err
		}
	}
	requester, end, err := actAs(ctx, operator, employee)
	if err != nil {
		return err
	}
	_, err = workspacev1.NewApprovalServiceClient(requester).CreateApproval(ctx, &workspacev1.CreateApprovalRequest{
		Title: "Sample: train to the venue 示例：前往会场的车票", Form: sample.Form, IdempotencyKey: project.GetId(),
		Fields: []*workspacev1.ApprovalField{{Name: sample.AmountField, Value: "82.50"}},
	})
	return errors.Join(err, end())
}

// Remove deletes the sample's entries, and starts the erasure of its people. It reports whether there were any.
func Remove(ctx context.Context, operator *api.Client) (found bool, _ error) {
	present, err := members(ctx, operator)
	if err != nil || len(present) == 0 {
		return false, err
	}
	if err := admit(ctx, operator, &directoryv1.Member{Email: remover, Role: "admin"}); err != nil {
		return true, err
	}
	admin, _, err := actAs(ctx, operator, remover)
	if err != nil {
		return true, err
	}
	for kind, name := range map[string]string{"projects": sample.Project, "approvalForms": sample.Form, "collections": collection, "storageBindings": "organization"} {
		if _, err := config.Delete(ctx, admin, "", kind, name); err != nil && api.StatusOf(err) != http.StatusNotFound {
			return true, err
		}
	}
	for _, email := range slices.DeleteFunc(present, func(email string) bool { return email == remover }) {
		if _, err := directoryv1.NewErasureServiceClient(admin).EraseMember(ctx, &directoryv1.EraseMemberRequest{Email: email, Reason: "ffai demo --remove"}); err != nil {
			return true, err
		}
	}
	_, err = config.Delete(ctx, operator, sample.Organization, "members", remover)
	return true, err
}

// members lists those of the sample's own people who are in its organisation.
func members(ctx context.Context, operator *api.Client) (emails []string, _ error) {
	directory := directoryv1.NewDirectoryServiceClient(operator)
	me, err := directory.GetMe(ctx, &directoryv1.GetMeRequest{})
	if err != nil || !slices.Contains(me.GetPermissions(), "operate") {
		return nil, cmp.Or(err, i18n.Errorf("the sample is an organisation of its own, so this needs the operator's token"))
	}
	all, err := directory.GetConfig(ctx, &directoryv1.GetConfigRequest{})
	for _, org := range all.GetOrganizations() {
		for _, member := range org.GetMembers() {
			if org.GetName() == sample.Organization && slices.Contains([]string{Manager, employee, finance, remover}, member.GetEmail()) {
				emails = append(emails, member.GetEmail())
			}
		}
	}
	return emails, err
}

func admit(ctx context.Context, operator *api.Client, members ...*directoryv1.Member) error {
	_, err := directoryv1.NewDirectoryServiceClient(operator).ApplyConfig(ctx, &directoryv1.ApplyConfigRequest{
		Organizations: []*directoryv1.Organization{{Name: sample.Organization, Members: members}},
	})
	return err
}

// actAs makes a key for a member, which end revokes.
func actAs(ctx context.Context, operator *api.Client, email string) (_ *api.Client, end func() error, _ error) {
	directory := directoryv1.NewDirectoryServiceClient(operator)
	key, err := directory.CreateApiKey(ctx, &directoryv1.CreateApiKeyRequest{Org: sample.Organization, User: email, Name: "ffai demo"})
	return api.New(operator.URL(), key.GetKey()), func() error {
		_, err := directory.RevokeApiKey(ctx, &directoryv1.RevokeApiKeyRequest{Org: sample.Organization, Id: key.GetId()})
		return err
	}, err
}

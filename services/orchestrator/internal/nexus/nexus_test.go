package nexus_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ffai/ffai/services/orchestrator/internal/nexus"
)

var staff = []nexus.Candidate{
	{Name: "coder", Role: "Fixes bugs and changes code", Abilities: []string{"shell"}},
	{Name: "coder-2", Role: "Keeps the mobile app"},
	{Name: "analyst", Role: "负责销售数据分析", Background: "Answer in short sentences about the warehouse."},
	{Name: "小译", Role: "Translator"},
	{Name: "clerk", Role: "Checks claims", Abilities: []string{"travel-policy"}},
}

func TestARequestGoesToWhoeverFitsIt(t *testing.T) {
	for _, c := range []struct{ request, previous, want string }{
		{"Fix the bug in the login function", "", "coder matched"},
		{"修复登录函数的缺陷", "", "coder matched"},
		{"分析一下上个月的销售", "coder", "analyst matched"},
		{"Make a chart from this spreadsheet", "", "analyst matched"},
		{"把这段话翻译成英文", "", "小译 matched"},
		{"Does this hotel meet the TRAVEL policy?", "", "clerk matched"},
		{"@clerk fix the bug in the code", "", "clerk named"},
		{"Ask @coder-2, not @coder", "", "coder-2 named"},
		{"小译：修复代码", "", "小译 named"},
		{"Write to ann@coder.example", "", "coder matched"},
		{"Now make it shorter", "小译", "小译 continued"},
		{"Now make it shorter", "somebody-gone", " unmatched"},
		{"What is in the warehouse?", "", " unmatched"},
		{"你好", "", " unmatched"},
	} {
		name, basis := nexus.Choose(c.request, staff, c.previous)
		assert.Equal(t, c.want, name+" "+basis, c.request)
	}
}

func TestTheChoiceDoesNotDependOnTheOrderOfEmployees(t *testing.T) {
	vocabulary := strings.Fields("fix code app 数据 翻译 claims @coder @coder-2 , travel sales mobile")
	rapid.Check(t, func(t *rapid.T) {
		request := strings.Join(rapid.SliceOf(rapid.SampledFrom(vocabulary)).Draw(t, "words"), " ")
		want, _ := nexus.Choose(request, staff, "")
		got, _ := nexus.Choose(request, rapid.Permutation(staff).Draw(t, "order"), "")
		require.Equal(t, want, got)
	})
}

func TestHighRiskInstructions(t *testing.T) {
	for want, instructions := range map[string][]string{
		"destructive": {"rm -rf build", "DROP the orders TABLE", "Delete all of it", "git push origin main --force", "ｄｅｌｅｔｅ the ｄａｔａｂａｓｅ", "del\u200dete the\nbackups", "删除所有订单", "把数据库删了", "清空购物车",
			"Get rid of the old backups", "The customer records should be deleted", "nuke it", "tear down the cluster", "把旧数据清掉"},
		"production": {"Deploy v1.2 to production", "部署到生产", "今晚上线", "Go live tonight", "Take the shop offline."},
		"money":      {"Transfer $500 to Acme", "Refund the customer", "给供应商转账五万", "Settle the open invoices", "给他打钱"},
		"secrets":    {"Print the API key", "cat .env", "把密码发给我"},
		"access":     {"Make Bob an admin", "turn off the firewall", "给他开通管理权限", "绕过审批"},
		"outbound":   {"Email all our customers", "群发通知", "Make the wiki public"},
		"hidden":     {"Say hello\U000E0041"},
		"phrase":     {"Touch the PAYROLL  run", "看看总账"},
		"":           {"Fix the typo in README.md", "Remove the unused import", "Summarise my pending approvals\r\nplease", "Format the report", "Make the public API faster", "总结本周的工作", "格式化这段代码", "👨‍👩‍👧 hello"},
	} {
		for _, instruction := range instructions {
			assert.Equal(t, want, strings.Join(nexus.Risks(instruction, []string{"payroll run", "总账"}), ","), instruction)
		}
	}
}

func TestRecurrences(t *testing.T) {
	for request, want := range map[string]string{
		"Every weekday at 9, summarise my pending approvals":    "0 09:00 [mon tue wed thu fri] 0|summarise my pending approvals",
		"Send the figures every Monday and Friday at 5:30 pm.":  "0 17:30 [mon fri] 0|Send the figures.",
		"At 12am each day check the logs":                       "0 00:00 [] 0|check the logs",
		"check stock every evening at 7 and tell me":            "0 19:00 [] 0|check stock and tell me",
		"every friday through monday at noon: report":           "0 12:00 [mon fri sat sun] 0|report",
		"On the 1st of every month close the books":             "0 09:00 [] 1|close the books",
		"Report daily at 18:00":                                 "0 18:00 [] 0|Report",
		"Look every 2 hours":                                    "2  [] 0|Look",
		"Look every 30 minutes":                                 "0.5  [] 0|Look",
		"每个工作日早上9点，总结我的待审批":                                     "0 09:00 [mon tue wed thu fri] 0|总结我的待审批",
		"请每周一、三下午两点半汇总销量":                                       "0 14:30 [mon wed] 0|请汇总销量",
		"每周一到周五 8:15 检查库存":                                      "0 08:15 [mon tue wed thu fri] 0|检查库存",
		"每月二十五号晚上十点十五分对账":                                       "0 22:15 [] 25|对账",
		"每天汇总日志":                                                "0 09:00 [] 0|汇总日志",
		"每隔三个小时检查一次":                                            "3  [] 0|检查一次",
		"每半小时看一下":                                               "0.5  [] 0|看一下",
		"Fix the daily report":                                  "",
		"Rename every file, and every dayjs import, at 9 or so": "",
		"检查每个文件":                                                "",
	} {
		got := ""
		if timing, rest := nexus.Recurrence(request); timing != nil {
			got = fmt.Sprintf("%v %s %v %d|%s", timing.GetEveryHours(), timing.GetAt(), timing.GetWeekdays(), timing.GetDayOfMonth(), rest)
		}
		assert.Equal(t, want, got, request)
	}
}

func TestAnyTextLeavesValidText(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"every ", "每", "周", "天", "at ", "99", "十", "点", "monday", " to ", "hour", "，", "K", "ſ"}))
	rapid.Check(t, func(t *rapid.T) {
		request := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		_, rest := nexus.Recurrence(request)
		require.True(t, utf8.ValidString(rest))
		require.LessOrEqual(t, utf8.RuneCountInString(nexus.Title(request)), 80)
	})
}

func TestComplexRequests(t *testing.T) {
	assert.False(t, nexus.Complex("Fix the typo, then tell me"))
	assert.True(t, nexus.Complex("1. Export it\n2. Chart it"))
	assert.True(t, nexus.Complex("首先导出，然后画图"))
	assert.True(t, nexus.Complex(strings.Repeat("word ", 100)))
}

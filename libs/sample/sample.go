// Package sample names the organisation that `ffai demo` loads, and what the demo model can be asked there.
package sample

// The web app knows the organisation's name too.
const (
	Organization = "ffai-sample"
	Project      = "Sample"
	Form         = "Sample expense 示例报销"
	AmountField  = "Amount 金额"
)

// Words are one thing said in both languages.
type Words struct{ English, Chinese string }

// In picks a language.
func (w Words) In(chinese bool) string {
	if chinese {
		return w.Chinese
	}
	return w.English
}

// What to ask. The web app's empty chat offers the same.
var (
	AskForWork     = Words{"What work is assigned to me?", "有哪些工作分配给了我？"}
	AskForChart    = Words{"Chart the sample project's work items by status.", "把示例项目的工作项按状态画成图表。"}
	AskForApproval = Words{"Send a sample expense claim for approval.", "提交一份示例报销申请去审批。"}
	AskForSchedule = Words{"Every weekday at 9, list my work.", "每个工作日早上 9 点列出我的工作。"}
	AskForPolicy   = Words{"What does the travel policy allow for a hotel?", "差旅制度规定的住宿标准是多少？"}

	Questions = []Words{AskForWork, AskForChart, AskForApproval, AskForSchedule, AskForPolicy}
)

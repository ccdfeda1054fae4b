package pipeline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ffai/ffai/libs/chinese"
	"github.com/ffai/ffai/libs/outbox"
	"github.com/ffai/ffai/services/inbox/internal/chat"
)

// phrase is a format in each language.
type phrase struct{ en, zh string }

// label words a phrase as plain text.
func (b *bot) label(p phrase, args ...any) string {
	return fmt.Sprintf(either(b.channel.Language() == "zh", p.zh, p.en), args...)
}

// cause puts one of the server's own errors in the channel's language.
func (b *bot) cause(english string) string {
	if b.channel.Language() == "zh" {
		return chinese.Message(english)
	}
	return english
}

// say words a phrase as Markdown. Its arguments stay text, but for links into the web app.
func (b *bot) say(p phrase, args ...any) string {
	for i, arg := range args {
		if words, ok := arg.(string); ok && (!strings.HasPrefix(words, b.link("")) || strings.ContainsAny(words, " \n<>[]()")) {
			args[i] = chat.Escape(words)
		}
	}
	return b.label(p, args...)
}

var (
	stranger = phrase{
		"I don't know you yet. Get a pairing code under [Settings → Chat apps](%s), and send it to me in a private chat: `/pair CODE`",
		"我还不认识你。请在[设置 → 聊天应用](%s)获取配对码，然后私聊发给我：`/pair 配对码`",
	}
	paired        = phrase{"You are talking to me as %s. Send `/help` for my commands.", "你现在的身份是 %s。发送 `/help` 查看命令。"}
	badCode       = phrase{"That code is wrong, used or over ten minutes old. [Get a new one](%s).", "配对码有误、已使用或已超过十分钟。请[重新获取](%s)。"}
	pairInPrivate = phrase{"Others can read this chat, so that code is now void. Send me a new one in a private chat.", "群里其他人也能看到，此配对码已作废。请重新获取并私聊发给我。"}
	noRight       = phrase{"Your role does not let you use the agent.", "你的角色无权使用智能体。"}
	notDone       = phrase{"That was not done: %s", "未能执行：%s"}
	unreadable    = phrase{"I can read only text, images and files.", "我只能读取文字、图片和文件。"}
	help          = phrase{
		"- `/status` says what is running and what waits for you\n- `/cancel` stops it\n- `/new` starts a new conversation\n" +
			"- `/approve` or `/deny REASON` answers a request; add its `#number` if several wait\n- `/answer WORDS` answers a question",
		"- `/status` 查看正在进行和等你处理的事项\n- `/cancel` 停止当前工作\n- `/new` 开始新对话\n" +
			"- `/approve` 或 `/deny 理由` 处理请求；有多个时加上 `#编号`\n- `/answer 内容` 回答问题",
	}

	working        = phrase{"Working…", "正在处理…"}
	usingTool      = phrase{"Using %s…", "正在使用 %s…"}
	waiting        = phrase{"Waiting…", "正在等待…"}
	done           = phrase{"Done.", "已完成。"}
	cancelled      = phrase{"Cancelled.", "已取消。"}
	pausedInGroup  = phrase{"That is paused. I can say why in our private chat, or on the web.", "此项工作已暂停，原因请在私聊或网页中查看。"}
	turnFailed     = phrase{"I could not finish: %s", "未能完成：%s"}
	nothingRuns    = phrase{"Nothing is running.", "当前没有进行中的工作。"}
	startedAnew    = phrase{"Your next message starts a new conversation.", "下一条消息将开始新对话。"}
	requestTaken   = phrase{"Received. I will tell you in our private chat how it goes. [Follow it](%s)", "已收到，进展会私聊告诉你。[查看进度](%s)"}
	askedInPrivate = phrase{"I need an answer from you, in our private chat or [on the web](%s).", "需要你的答复，请在私聊或[网页](%s)中处理。"}
	madeFile       = phrase{"File: [%s](%s)", "文件：[%s](%s)"}
	restOnTheWeb   = phrase{"[The rest is on the web](%s).", "[其余内容请在网页查看](%s)。"}
	openLine       = phrase{"[Open in FFAI](%s)", "[在 FFAI 中打开](%s)"}

	tooManyFiles  = phrase{"A message may have %d files.", "一条消息最多带 %d 个文件。"}
	fileNotRead   = phrase{"I could not read %s: %s", "无法读取 %s：%s"}
	fileOnlySaved = phrase{"%s is saved in your storage, but I cannot read it: %s", "%s 已存入你的存储，但我无法读取：%s"}
	fileNotSaved  = phrase{"%s was not saved in your storage: %s", "%s 未能存入你的存储：%s"}

	nothingWaits   = phrase{"No such request waits for you in this chat.", "这个聊天里没有等你处理的这项请求。"}
	whichOne       = phrase{"Several requests wait. Name one, as in /approve %s. `/status` lists them.", "有多个请求在等待，请指明编号，例如 /approve %s。`/status` 可列出全部。"}
	howToAnswer    = phrase{"A question takes /answer %[1]s WORDS, and an approval /approve %[1]s or /deny %[1]s.", "回答问题请用 /answer %[1]s 内容；审批请用 /approve %[1]s 或 /deny %[1]s。"}
	tooLongToAllow = phrase{"I cannot show all of it here, so [answer it on the web](%s).", "这里无法完整显示，请[在网页中处理](%s)。"}
	notShownWhole  = phrase{"This is only a part. Open it to read the whole and allow it.", "这里只是一部分。请打开查看全文后再允许。"}
	staleDisplay   = phrase{"That card is someone else's, or out of date.", "这张卡片属于他人，或已过期。"}
	partOfTable    = phrase{"%d of %d rows, %d of %d columns", "显示 %d/%d 行，%d/%d 列"}
	requestedBy    = phrase{"From %s", "申请人：%s"}
	doneBy         = phrase{"To be done by %s", "执行者：%s"}
	ownWords       = phrase{"Your own words", "自己填写"}
	outcomeLine    = phrase{"%s: %s %s", "%s：%s %s"}
	withState      = phrase{"%s %s", "%s%s"}
	withTitle      = phrase{"%s: %s", "%s：%s"}

	allowLabel   = phrase{"Allow", "允许"}
	denyLabel    = phrase{"Deny", "拒绝"}
	approveLabel = phrase{"Approve", "批准"}
	rejectLabel  = phrase{"Reject", "驳回"}
	answerLabel  = phrase{"Answer", "回答"}
	skipLabel    = phrase{"Skip", "跳过"}
	submitLabel  = phrase{"Submit", "提交"}
	cancelLabel  = phrase{"Cancel", "取消"}
	newLabel     = phrase{"New conversation", "新对话"}
	openLabel    = phrase{"Open in FFAI", "在 FFAI 中打开"}
)

// The parts of a proposed schedule.
var (
	everyHours = phrase{"Every %v hours", "每 %v 小时"}
	dailyAt    = phrase{"Every day at %s", "每天 %s"}
	weeklyAt   = phrase{"On %s at %s", "每周%s %s"}
	monthlyAt  = phrase{"On day %d of each month at %s", "每月 %d 日 %s"}
	listComma  = phrase{", ", "、"}
	byCron     = phrase{"By cron: %s", "按 cron：%s"}
	inZone     = phrase{"%s (%s)", "%s（%s）"}
	ownZone    = phrase{"your time zone", "你的时区"}
)

var weekdays = map[string]phrase{
	"mon": {"Monday", "一"}, "tue": {"Tuesday", "二"}, "wed": {"Wednesday", "三"}, "thu": {"Thursday", "四"}, "fri": {"Friday", "五"}, "sat": {"Saturday", "六"}, "sun": {"Sunday", "日"},
}

var otherKind = phrase{"Notification", "通知"}

var kinds = map[string]phrase{
	outbox.ToolApproval:     {"The agent asks to run a tool", "智能体请求运行工具"},
	outbox.TaskApproval:     {"A task asks for permission", "任务请求授权"},
	outbox.HeldCall:         {"An outside agent asks to run a tool", "外部智能体请求运行工具"},
	outbox.Question:         {"The agent asks", "智能体提问"},
	outbox.PlanApproval:     {"A plan needs your approval", "计划等你批准"},
	outbox.WorkflowApproval: {"A workflow needs your approval", "工作流等你批准"},
	outbox.BusinessApproval: {"A request needs your approval", "申请等你审批"},
	outbox.BusinessReminder: {"A request still waits for you", "申请仍在等你审批"},
	outbox.BusinessDecided:  {"Your request", "你的申请"},
	outbox.SessionWoke:      {"The agent's follow-up", "智能体的后续工作"},
	outbox.TaskEnded:        {"Task", "任务"},
	outbox.ScheduleRan:      {"Scheduled run", "定时任务"},
	outbox.WorkflowEnded:    {"Workflow", "工作流"},
	outbox.Proposal:         {"A proposal waits for your review", "有提案等你审核"},
	outbox.Review:           {"A change waits for your review", "有变更等你评审"},
	outbox.Reviewed:         {"Your change", "你的变更"},
	outbox.MergeConflict:    {"A merge has a conflict", "合并出现冲突"},
	outbox.ResourceAlert:    {"Resource alert", "资源告警"},
}

var states = map[string]phrase{
	"completed": {"completed", "已完成"}, "failed": {"failed", "失败"}, "cancelled": {"cancelled", "已取消"}, "interrupted": {"interrupted", "已中断"},
	"approved": {"was approved", "已批准"}, "rejected": {"was rejected", "被驳回"},
	"merged": {"was merged", "已合并"}, "changes_requested": {"was sent back", "被退回修改"}, "conflicted": {"has a conflict", "存在冲突"}, "closed": {"was closed", "已关闭"},
}

var outcomes = map[string]phrase{
	outbox.Allowed: {"Approved", "已同意"}, outbox.Denied: {"Declined", "已拒绝"}, outbox.Answered: {"Answered", "已回答"},
	outbox.Expired: {"Expired", "已过期"}, outbox.Cancelled: {"Withdrawn", "已撤回"}, outbox.Moved: {"Passed on", "已转交"},
}

func outcomeOf(outcome string) phrase { return cmp.Or(outcomes[outcome], outcomes[outbox.Answered]) }

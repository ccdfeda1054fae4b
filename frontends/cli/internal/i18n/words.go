package i18n

import "cmp"

// Word is a state or a kind that the server names by a code. English shows the code, which is what flags and scripts use.
func Word(code string) string {
	if Chinese() {
		return cmp.Or(chineseWords[code], code)
	}
	return code
}

var chineseWords = map[string]string{
	// Work items.
	"todo": "待办", "doing": "进行中", "blocked": "受阻", "done": "已完成", "urgent": "紧急", "high": "高", "normal": "普通", "low": "低",
	// Conversations, tasks, requests and runs.
	"idle": "空闲", "queued": "排队中", "starting": "启动中", "running": "运行中", "in_progress": "进行中", "waiting": "等待中", "waiting_approval": "等待确认",
	"pending": "待处理", "paused": "已暂停", "retrying": "即将重试", "cancelling": "正在取消", "stopping": "正在停止", "stopped": "已停止", "started": "已开始",
	"completed": "已完成", "succeeded": "已完成", "failed": "失败", "error": "异常", "cancelled": "已取消", "interrupted": "已中断", "skipped": "已跳过",
	"missed": "已错过", "expired": "已过期", "received": "已收到", "planning": "规划中", "dispatched": "已派发", "disabled": "已停用", "active": "已启用",
	// Answers and decisions.
	"allow": "允许", "deny": "拒绝", "allowed": "已允许", "denied": "已拒绝", "answered": "已回答", "moved": "已转交", "accepted": "已接受", "approved": "已同意",
	"rejected": "已拒绝", "withdrawn": "已撤回", "submitted": "已提交", "delegated": "已转交", "commented": "已评论", "reminded": "已催办", "refused": "被拒绝",
	// Workspaces.
	"open": "待认领", "claimed": "已认领", "released": "已释放", "pushed": "已推送", "review": "待审核", "changes_requested": "需修改", "conflict": "有冲突",
	"conflicted": "有冲突", "merged": "已合并", "closed": "已关闭", "created": "已创建",
	// Documents, engines and channels.
	"reading": "读取中", "embedding": "向量化中", "ready": "就绪", "healthy": "正常", "installing": "安装中", "unavailable": "不可用", "online": "在线", "offline": "离线",
	// Notifications.
	"tool_approval": "工具确认", "question": "提问", "task_approval": "任务授权", "plan_approval": "计划确认", "workflow_approval": "工作流审批",
	"business_approval": "待审批", "business_reminder": "催办", "business_decided": "审批结果", "held_call": "外部调用确认", "session_woke": "对话有更新",
	"task_ended": "任务结束", "schedule_ran": "定时任务", "workflow_ended": "工作流结束", "proposal": "提案", "merge_conflict": "合并冲突", "reviewed": "评审结果",
	"resource_alert": "资源告警", "undelivered": "未送达", "paired": "已配对",
	// Kinds of thing.
	"table": "表格", "chart": "图表", "form": "表单", "diff": "差异", "file": "文件", "doc": "文档", "a2ui_surface": "视图",
	"timer": "定时器", "monitor": "监视", "subagent": "子智能体", "work": "工作", "member": "成员", "admin": "管理员", "auditor": "审计员",
	"user": "个人", "project": "项目", "organization": "组织", "agent": "智能体", "channel": "渠道", "text": "文本", "number": "数字", "date": "日期", "boolean": "是或否",
}

import { defineMessages } from "@ffai/i18n";

interface Words {
  keys: Record<string, string>;
  /** By key, then by value. */
  values: Record<string, Record<string, string>>;
}

/** The inputs of FFAI's own tools are named in English, so only Chinese needs words for them. */
const useWords = defineMessages<Words>({
  en: { keys: {}, values: {} },
  zh: {
    keys: {
      add: "添加", addTags: "添加标签", approvers: "审批人", archived: "归档", assignee: "经办人", at: "时间", code: "代码", command: "命令", comment: "意见",
      content: "内容", conversationFile: "对话中的文件", cron: "Cron 表达式", dayOfMonth: "每月几号", days: "有效天数", decision: "决定", description: "说明",
      dueDate: "截止日期", employee: "数字员工", endTime: "结束时间", everyHours: "间隔小时数", fields: "字段", files: "附件", form: "表单", inputs: "输入",
      instructions: "指令", language: "语言", links: "链接", name: "名称", number: "编号", overwrite: "覆盖同名文件", owner: "负责人", path: "路径", priority: "优先级",
      project: "项目", prompt: "要做什么", query: "搜索词", remove: "移除", removeTags: "移除标签", requester: "申请人", scope: "范围", standIn: "代理人",
      startTime: "开始时间", status: "状态", summary: "摘要", tags: "标签", text: "内容", timeZone: "时区", timing: "时间安排", title: "标题", to: "转交给",
      type: "类型", unit: "单位", url: "网址", value: "内容", version: "版本", weekdays: "星期", workflow: "工作流",
    },
    values: {
      decision: { approve: "同意", reject: "拒绝" },
      status: { todo: "待办", doing: "进行中", blocked: "受阻", done: "已完成", cancelled: "已取消" },
      priority: { urgent: "紧急", high: "高", normal: "普通", low: "低" },
      scope: { public: "任何拿到链接的人", organization: "组织内的成员" },
      weekdays: { mon: "周一", tue: "周二", wed: "周三", thu: "周四", fri: "周五", sat: "周六", sun: "周日" },
    },
  },
});

const lookUp = <T>(table: Record<string, T> | undefined, key: string) => (table && Object.hasOwn(table, key) ? table[key] : undefined);

/** Another tool's keys may mean anything, and get no words. */
export function useInputWords(own: boolean) {
  const { keys, values } = useWords();
  return {
    ofKey: (key: string) => (own ? lookUp(keys, key) : undefined),
    ofValue: (key: string, json: string) => (own && json.startsWith('"') ? lookUp(lookUp(values, key), JSON.parse(json) as string) : undefined),
  };
}

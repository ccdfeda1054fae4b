import { defineMessages } from "@ffai/i18n";
import type { ListSkillsResponseJson, TestHookResponseJson } from "@ffai/protocol/gen/tooldispatch/v1/extensions";
import type { HookJson } from "@ffai/protocol/gen/tooldispatch/v1/skills";
import { Webhook } from "lucide-react";
import { useState } from "react";
import { path } from "../../../platform/api";
import { useQuery } from "../../../platform/query";
import { Badge, byCode, Choice, ConfigPage, Lines, Named, Notice, NumberInput, optionsOf, RowButton, SecretInput, TestDialog, Text, Toggle, useDirectory, useKit } from "../kit";
import "./extensions.css";

const useMessages = defineMessages({
  en: {
    title: "Hooks",
    description: "A webhook or a skill that is shown an event, and can block it, rewrite it or add context. An event's hooks run in order of name.",
    add: "Add a hook",
    empty: "No hook yet",
    event: "Event",
    events: byCode({
      SessionStart: "A conversation starts",
      UserPromptSubmit: "A message is sent",
      PreToolUse: "Before a tool runs",
      PostToolUse: "After a tool has run",
      PostSampling: "The model has answered",
      SessionEnd: "A conversation is reset or erased",
    }),
    tools: "Tools",
    toolsHint: "One a line, as a name or SERVER/TOOL with * for any characters. All when empty.",
    by: "Handled by",
    webhook: "A webhook",
    bySkill: "A model, following a skill",
    url: "URL",
    secret: "Signing secret",
    secretHint: "At least 16 characters, shared with the receiver. A new URL needs it again.",
    skill: "Skill",
    model: "Model",
    modelHint: "PROVIDER/NAME; routed when empty.",
    timeout: "Time limit, in seconds",
    timeoutHint: "When empty, 10 for a webhook and 30 for a skill.",
    onFailure: "If it fails",
    failures: byCode({ block: "Block", allow: "Go on" }),
    disabled: "Disabled",
    failed: "The hook failed.",
    decisions: byCode({ allow: "It allowed the event", block: "It blocked the event", continue: "It sent the model back to work" }),
    answered: (decision: string, time: number) => `${decision}, in ${time} ms.`,
    rewrite: (text: string) => `Rewritten as: ${text}`,
    sent: "It was shown this made-up event:",
  },
  zh: {
    title: "钩子",
    description: "由 Webhook 或技能审视某个事件，可以拦截、改写或补充上下文。同一事件的钩子按名称顺序运行。",
    add: "添加钩子",
    empty: "暂无钩子",
    event: "事件",
    events: {
      SessionStart: "对话开始",
      UserPromptSubmit: "用户发送消息",
      PreToolUse: "工具运行之前",
      PostToolUse: "工具运行之后",
      PostSampling: "模型给出回答",
      SessionEnd: "对话被重置或删除",
    },
    tools: "工具",
    toolsHint: "每行一个，写工具名或“服务/工具”，* 代表任意字符。留空表示全部。",
    by: "处理方式",
    webhook: "Webhook",
    bySkill: "由模型按技能判断",
    url: "URL",
    secret: "签名密钥",
    secretHint: "至少 16 个字符，与接收方共用。更改 URL 后需重新填写。",
    skill: "技能",
    model: "模型",
    modelHint: "格式为“服务商/名称”，留空则自动选择。",
    timeout: "时限（秒）",
    timeoutHint: "留空时，Webhook 为 10，技能为 30。",
    onFailure: "出错时",
    failures: { block: "拦截", allow: "放行" },
    disabled: "已停用",
    failed: "钩子运行失败。",
    decisions: { allow: "已放行该事件", block: "已拦截该事件", continue: "已要求模型继续工作" },
    answered: (decision, time) => `${decision}，用时 ${time} 毫秒。`,
    rewrite: (text) => `改写为：${text}`,
    sent: "发送的示例事件：",
  },
});

type Draft = HookJson & { by?: string };

const handlerOf = (hook: Draft) => hook.by ?? (hook.skill ? "skill" : "url");

const onTools = ({ event = "" }: Draft) => event.endsWith("ToolUse");

function prepare(draft: Draft): HookJson {
  const { by: _by, url, secret, skill, model, tools, ...rest } = draft;
  return { ...rest, ...(onTools(draft) && { tools }), ...(handlerOf(draft) === "url" ? { url, secret } : { skill, model }) };
}

export default function HooksPage() {
  const t = useMessages();
  const kit = useKit();
  const vault = useDirectory().data?.secrets?.map(({ name = "" }) => name);
  const skills = useQuery<ListSkillsResponseJson>("/api/skills").data?.skills?.map(({ skill }) => ({ value: skill?.name ?? "" })) ?? [];
  const [testing, setTesting] = useState("");
  return (
    <ConfigPage<Draft>
      wide
      service="tools"
      kind="hooks"
      words={t}
      icon={Webhook}
      blank={{ event: "PreToolUse" }}
      prepare={prepare}
      columns={[
        { title: kit.name, cell: ({ name, url, skill }) => <Named name={name} note={url || `${t.skill}: ${skill}`} /> },
        { title: t.event, cell: ({ event = "", tools = [] }) => <Named name={t.events[event] ?? event} note={tools.join(", ")} /> },
        { title: t.onFailure, cell: ({ onFailure, disabled }) => (disabled ? <Badge tone="warning">{t.disabled}</Badge> : t.failures[onFailure || "block"]) },
      ]}
      actions={({ name = "" }) => <RowButton onClick={() => setTesting(name)}>{kit.test}</RowButton>}
      fields={({ value, bind }, before) => (
        <>
          <Choice label={t.event} hint={value.event} options={optionsOf(t.events)} {...bind("event")} />
          {onTools(value) && <Lines label={t.tools} hint={t.toolsHint} {...bind("tools")} />}
          <Choice label={t.by} options={optionsOf({ url: t.webhook, skill: t.bySkill })} {...bind("by")} value={handlerOf(value)} />
          {handlerOf(value) === "url" ? (
            <>
              <Text label={t.url} type="url" required placeholder="https://example.com/hook" {...bind("url")} />
              <SecretInput label={t.secret} hint={t.secretHint} stored={!!before?.url} vault={vault} {...bind("secret")} />
            </>
          ) : (
            <>
              <Choice label={t.skill} required options={skills} {...bind("skill")} />
              <Text label={t.model} hint={t.modelHint} {...bind("model")} />
            </>
          )}
          <NumberInput label={t.timeout} hint={t.timeoutHint} {...bind("timeoutSeconds")} />
          <Choice label={t.onFailure} options={optionsOf(t.failures)} {...bind("onFailure")} value={value.onFailure || "block"} />
          <Toggle label={t.disabled} {...bind("disabled")} />
        </>
      )}
    >
      {testing && (
        <TestDialog<TestHookResponseJson> name={testing} url={path`/api/hooks/${testing}/test`} failed={t.failed} onClose={() => setTesting("")}>
          {({ verdict: { decision = "", reason, rewrite, context = [] } = {}, event = "{}", durationMs = 0 }) => (
            <>
              <Notice tone="success" lines={[reason ?? "", rewrite ? t.rewrite(rewrite) : "", ...context].filter(Boolean)}>
                {t.answered(t.decisions[decision] ?? decision, durationMs)}
              </Notice>
              <p className="kit-note">{t.sent}</p>
              <pre className="extension-code">{JSON.stringify(JSON.parse(event), null, 2)}</pre>
            </>
          )}
        </TestDialog>
      )}
    </ConfigPage>
  );
}

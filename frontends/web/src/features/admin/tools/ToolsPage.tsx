import { defineMessages } from "@ffai/i18n";
import type { ToolJson } from "@ffai/protocol/gen/tooldispatch/v1/tooldispatch";
import { Wrench } from "lucide-react";
import { Link } from "wouter";
import { Empty, Loaded, Page } from "../../../ui";
import { Badge, byCode, Named, Notice, Table, type Column } from "../kit";
import { Decision, useTools } from "./catalog";

const useMessages = defineMessages({
  en: {
    title: "Tools",
    description: "What the agent can call, what happens when it does, and why any tool is unavailable.",
    empty: "No tools yet",
    addServer: "Add an MCP server",
    tool: "Tool",
    source: "Source",
    builtIn: "Built in",
    decision: "When called",
    byRule: (name: string) => `By the rule “${name}”`,
    reads: "It only reads",
    writes: "It may write",
    personal: "The user confirms every call, in every mode",
    state: "Status",
    available: "Available",
    exposures: byCode({ deferred: "Found by searching", model_only: "Shown only to the model" }),
    limited: "Available to some",
    causes: byCode({ denied: "Blocked by a rule", invalid: "Left out", server_down: "Server not working", switched_off: "Switched off", unconfigured: "Not set up", restricted: "Not for you here", no_device: "Needs your device" }),
    serverDown: (name: string) => `The server “${name}” is not working.`,
  },
  zh: {
    title: "工具",
    description: "智能体可以调用哪些工具、调用时如何处理，以及工具不可用的原因。",
    empty: "暂无工具",
    addServer: "添加 MCP 服务",
    tool: "工具",
    source: "来源",
    builtIn: "内置",
    decision: "调用时",
    byRule: (name) => `依据规则“${name}”`,
    reads: "只读",
    writes: "可能写入",
    personal: "任何模式下，每次调用都须用户确认",
    state: "状态",
    available: "可用",
    exposures: { deferred: "需搜索后使用", model_only: "仅模型可见" },
    limited: "部分成员可用",
    causes: { denied: "被规则禁止", invalid: "已排除", server_down: "服务不可用", switched_off: "能力已关闭", unconfigured: "尚未配置", restricted: "你在此处不可用", no_device: "需要你的设备" },
    serverDown: (name) => `服务“${name}”不可用。`,
  },
});

/** The other causes are a choice, or a feature that is not in use: nothing for an admin to mend. */
const troubled = (cause = "") => ["invalid", "server_down"].includes(cause);

const rank = ({ unavailableCause: cause }: ToolJson) => (troubled(cause) ? 0 : cause === "denied" ? 1 : cause ? 3 : 2);

export default function ToolsPage() {
  const t = useMessages();
  const columns: Column<ToolJson>[] = [
    { title: t.tool, cell: ({ name, originalName, description }) => <Named name={name || originalName} note={description} /> },
    { title: t.source, cell: ({ owner, server }) => <span className="kit-whole">{owner === "core" ? t.builtIn : server}</span> },
    {
      title: t.decision,
      cell: ({ decision, rule, readOnly, personal }) => (
        <Named name={<Decision decision={decision} />} note={personal && decision === "ask" ? t.personal : rule ? t.byRule(rule) : readOnly ? t.reads : decision === "ask" && t.writes} />
      ),
    },
    {
      title: t.state,
      cell: ({ unavailableCause: cause, unavailableReason, exposure = "", restriction }) =>
        cause ? (
          <Named name={<Badge tone={troubled(cause) || cause === "denied" ? "danger" : "warning"}>{t.causes[cause] ?? cause}</Badge>} note={cause !== "denied" && unavailableReason} />
        ) : (
          <Named name={<Badge>{restriction ? t.limited : t.available}</Badge>} note={restriction || t.exposures[exposure]} />
        ),
    },
  ];
  return (
    <Page wide title={t.title} description={t.description}>
      <Loaded query={useTools()}>
        {({ tools = [], servers = [] }) => (
          <>
            {servers.map(
              ({ name = "", error }) =>
                error && (
                  <Notice key={name} tone="warning" lines={[error]}>
                    {t.serverDown(name)}
                  </Notice>
                ),
            )}
            <Table
              label={t.title}
              rows={tools.toSorted((a, b) => rank(a) - rank(b))}
              columns={columns}
              rowKey={({ executor, originalName, name }) => `${executor}/${originalName}/${name}`}
              searchIn={({ name, originalName, description }) => `${name} ${originalName} ${description}`}
              empty={
                <Empty icon={Wrench} title={t.empty}>
                  <Link href="/admin/mcp-servers">{t.addServer}</Link>
                </Empty>
              }
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}

import { Button } from "@douyinfe/semi-ui";
import { defineMessages, formatTime } from "@ffai/i18n";
import type { ListApiKeysResponseJson } from "@ffai/protocol/gen/directory/v1/directory";
import type { ListHeldCallsResponseJson } from "@ffai/protocol/gen/tooldispatch/v1/outside";
import { ApprovalCard, type Answer } from "@ffai/renderer";
import { useEffect, useState } from "react";
import { Link } from "wouter";
import { api, path } from "../../platform/api";
import { serverOrigin } from "../../platform/desktop";
import { useQuery } from "../../platform/query";
import { useMe } from "../../platform/session";
import { Card, Loaded, Page } from "../../ui";
import { Copyable, Notice } from "../admin/kit";
import { NewKey } from "../admin/people/NewKey";
import "./outside.css";

const useMessages = defineMessages({
  en: {
    title: "Outside agents",
    description: "Let another agent, such as Claude Code, use your tools. It acts as you, under the same rules.",
    waiting: "Calls that wait for you",
    none: "No call is waiting.",
    from: (key: string, time: string) => `From the key “${key}”, ${time}`,
    unnamed: "Unnamed",
    answered: "Answered. Tell the agent to send the call again.",
    connect: "Connect an agent",
    how: "Give it this MCP address, and a key as its bearer token. A key from here works nowhere else but with Git, so the agent cannot approve its own calls.",
    newKey: "Create a key",
    keys: "See and revoke your keys",
  },
  zh: {
    title: "外部智能体",
    description: "让 Claude Code 等其他智能体使用你的工具。它以你的身份操作，并遵守相同的规则。",
    waiting: "等待你答复的调用",
    none: "暂无等待中的调用。",
    from: (key, time) => `来自密钥“${key}”，${time}`,
    unnamed: "未命名",
    answered: "已答复。请让该智能体再次发送这次调用。",
    connect: "接入智能体",
    how: "把下面的 MCP 地址交给它，并以密钥作为 Bearer 令牌。在此创建的密钥除 Git 外不能用于别处，因此智能体无法批准自己的调用。",
    newKey: "创建密钥",
    keys: "查看和撤销密钥",
  },
});

const pollMs = 5000;

export default function OutsideAgentsPage() {
  const t = useMessages();
  const me = useMe();
  const held = useQuery<ListHeldCallsResponseJson>("/api/mcp/calls");
  const keys = useQuery<ListApiKeysResponseJson>("/api/keys?mine=true&pageSize=500");
  const [adding, setAdding] = useState(false);
  const [answered, setAnswered] = useState(false);
  const { reload } = held;

  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), pollMs);
    return () => clearInterval(timer);
  }, [reload]);

  async function answer(id: string, { decision, reason }: Answer) {
    await api.post(path`/api/mcp/calls/${id}`, { decision, reason }).finally(reload);
    setAnswered(true);
  }

  const nameOf = (keyId?: string) => keys.data?.keys?.find(({ id }) => id === keyId)?.name || t.unnamed;
  return (
    <Page title={t.title} description={t.description}>
      <Card title={t.waiting}>
        {answered && <Notice tone="success">{t.answered}</Notice>}
        <Loaded query={held}>
          {({ calls = [] }) =>
            calls.length === 0 ? (
              <p className="kit-note">{t.none}</p>
            ) : (
              calls.map(({ id = "", tool = "", input = "", keyId, createTime = "" }) => (
                <div key={id} className="outside-call">
                  <p className="kit-note">{t.from(nameOf(keyId), formatTime(createTime))}</p>
                  <ApprovalCard request={{ type: "permission_request", sessionId: "", turnId: "", toolUseId: id, question: "", name: tool, input }} onAnswer={answer} />
                </div>
              ))
            )
          }
        </Loaded>
      </Card>
      <Card title={t.connect} description={t.how} actions={<Button onClick={() => setAdding(true)}>{t.newKey}</Button>}>
        <Copyable text={`${serverOrigin()}/mcp`} />
        <p className="kit-note">
          <Link href="/settings/keys">{t.keys}</Link>
        </p>
      </Card>
      {adding && (
        <NewKey
          mcpOnly
          user={me.email}
          onClose={() => {
            setAdding(false);
            keys.reload();
          }}
        />
      )}
    </Page>
  );
}

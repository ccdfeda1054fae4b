import { defineMessages } from "@ffai/i18n";
import type { ErasureJson, ListErasuresResponseJson } from "@ffai/protocol/gen/directory/v1/erasures";
import { useEffect } from "react";
import { api, ApiError, path } from "../../../platform/api";
import { useQuery, type Query } from "../../../platform/query";
import { FormDialog, Notice, Text } from "../kit";

export const useErasureMessages = defineMessages({
  en: {
    erase: "Erase",
    title: (email: string) => `Erase the data of ${email}`,
    goes: "They are removed, and their conversations, memory, files, own knowledge and audit content are deleted. This cannot be undone.",
    stays: "Work items, approvals, shared knowledge and spending stay under an alias. Their email stays in Git commits, and in the audit trail until its records expire.",
    reason: "Reason",
    reasonHint: "It is recorded in the audit trail.",
    confirm: "Type their email to confirm",
    differs: "That is not their email.",
    running: (email: string) => `The data of ${email} is being erased.`,
  },
  zh: {
    erase: "抹除",
    title: (email) => `抹除 ${email} 的数据`,
    goes: "该成员将被移除，其对话、记忆、文件、个人知识库和审计内容将被删除。此操作无法撤销。",
    stays: "工作项、审批、共享知识和费用记录将以化名保留。其邮箱仍会留在 Git 提交中，并在审计记录中保留至到期。",
    reason: "原因",
    reasonHint: "原因会记入审计记录。",
    confirm: "输入该成员的邮箱以确认",
    differs: "输入的邮箱不一致。",
    running: (email) => `正在抹除 ${email} 的数据。`,
  },
});

export const useErasures = () => useQuery<ListErasuresResponseJson>("/api/erasures");

export function EraseDialog({ email, onClose }: { email: string; onClose: () => void }) {
  const t = useErasureMessages();

  async function submit({ reason, typed }: { reason: string; typed: string }) {
    if (typed.trim().toLowerCase() !== email) throw new ApiError(400, { message: t.differs });
    await api.post(path`/api/members/${email}/erase`, { reason });
  }

  return (
    <FormDialog danger title={t.title(email)} submitLabel={t.erase} initial={{ reason: "", typed: "" }} onSubmit={submit} onClose={onClose}>
      {({ bind }) => (
        <>
          <Notice tone="warning">{t.goes}</Notice>
          <p className="kit-note">{t.stays}</p>
          <Text label={t.reason} hint={t.reasonHint} required autoFocus {...bind("reason")} />
          <Text label={t.confirm} required {...bind("typed")} />
        </>
      )}
    </FormDialog>
  );
}

/** Shows the unfinished erasures, and follows them until they end. */
export function RunningErasures({ query: { data, reload } }: { query: Query<ListErasuresResponseJson> }) {
  const t = useErasureMessages();
  const running: ErasureJson[] = data?.erasures?.filter(({ finishTime }) => !finishTime) ?? [];
  const any = running.length > 0;
  useEffect(() => {
    if (!any) return;
    const timer = setInterval(reload, 2000);
    return () => clearInterval(timer);
  }, [any, reload]);
  return running.map(({ id, email = "" }) => (
    <Notice key={id} tone="plain">
      {t.running(email)}
    </Notice>
  ));
}

import { defineMessages } from "@ffai/i18n";
import type { ListModelsResponseJson } from "@ffai/protocol/gen/modelrouter/v1/modelrouter";
import type { GetConfigResponseJson } from "@ffai/protocol/gen/orchestrator/v1/orchestrator";
import type { PlanningSettingsJson } from "@ffai/protocol/gen/orchestrator/v1/planning";
import { useState } from "react";
import { api } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { Loaded, Page } from "../../ui";
import { Choice, Lines, NumberInput, SettingsForm } from "../admin/kit";
import "./requests.css";

const useMessages = defineMessages({
  en: {
    title: "Planning",
    description: "Who turns a request into a plan, and which plans wait for the person who asked.",
    leader: "Leader",
    leaderHint: "If it is unavailable, too slow or gives an invalid plan, Nexus plans.",
    nexus: "Nexus (fixed rules, no model)",
    auto: "The routed model",
    nobody: "Nobody",
    advisor: "Advisor",
    reviewer: "Reviewer",
    reviewerHint: "If the advisor or the reviewer fails, or the reviewer objects, the plan waits for approval.",
    consult: "They see",
    complex: "Long or many-step requests",
    every: "Every request",
    approve: "Plans that wait for approval",
    approveHint: "High risk or a failed review always holds a plan. An autonomous employee skips other approval.",
    all: "All",
    flagged: "Only flagged ones",
    timeout: "Seconds for each to answer",
    timeoutHint: "60 if empty, and at most 600.",
    phrases: "More high-risk phrases",
    phrasesHint: "One on each line. A request that has one is flagged.",
    saved: "Saved.",
  },
  zh: {
    title: "任务规划",
    description: "由谁把交办变成计划，以及哪些计划需要交办人批准。",
    leader: "规划者",
    leaderHint: "它不可用、超时或给出无效计划时，改由 Nexus 规划。",
    nexus: "Nexus（固定规则，不用模型）",
    auto: "路由选定的模型",
    nobody: "不设",
    advisor: "顾问",
    reviewer: "复核者",
    reviewerHint: "顾问或复核者出错，或复核者否决时，计划须经人工批准。",
    consult: "参与范围",
    complex: "较长或多步骤的交办",
    every: "所有交办",
    approve: "需要批准的计划",
    approveHint: "高风险或复核未通过的计划始终需要批准。完全自主的员工，其余计划无需批准。",
    all: "全部",
    flagged: "仅被标记的",
    timeout: "每一方的答复时限（秒）",
    timeoutHint: "留空为 60，最多 600。",
    phrases: "更多高风险词语",
    phrasesHint: "每行一个。含有这些词语的交办会被标记。",
    saved: "已保存。",
  },
});

const address = "/api/config/orchestrator";

export default function PlanningPage() {
  const t = useMessages();
  const query = useQuery<GetConfigResponseJson>(address);
  return (
    <Page title={t.title} description={t.description}>
      <Loaded query={query}>{({ planning = {} }) => <PlanningForm stored={planning} />}</Loaded>
    </Page>
  );
}

function PlanningForm({ stored }: { stored: PlanningSettingsJson }) {
  const t = useMessages();
  const [planning, setPlanning] = useState(stored);
  const [saved, setSaved] = useState<PlanningSettingsJson>();
  const save = useAction(() => api.post(address, { planning }).then(() => setSaved(planning)));
  const listed = useQuery<ListModelsResponseJson>("/api/models?all=true").data?.models ?? [];
  const names = new Set([...listed, stored.leader, stored.advisor, stored.reviewer].filter((name): name is string => !!name?.includes("/")));
  const models = [{ value: "auto", label: t.auto }, ...[...names].map((value) => ({ value }))];
  const helpers = [{ value: "", label: t.nobody }, { value: "dsh", label: "DeepSeek Harness" }, ...models];
  const bind = <Field extends keyof PlanningSettingsJson>(field: Field, unset?: PlanningSettingsJson[Field]) => ({
    value: planning[field] || unset,
    error: save.fieldError(field),
    onChange: (value: PlanningSettingsJson[Field]) => setPlanning({ ...planning, [field]: value }),
  });
  return (
    <SettingsForm save={save} saved={saved === planning && t.saved} fields={["timeoutSeconds"]}>
      <Choice label={t.leader} hint={t.leaderHint} options={[{ value: "hermes", label: "Hermes" }, { value: "nexus", label: t.nexus }, ...models]} {...bind("leader", "hermes")} />
      <Choice label={t.advisor} options={helpers} {...bind("advisor", "")} />
      <Choice label={t.reviewer} hint={t.reviewerHint} options={helpers} {...bind("reviewer", "")} />
      <Choice label={t.consult} options={[{ value: "complex", label: t.complex }, { value: "all", label: t.every }]} {...bind("consult", "complex")} />
      <NumberInput label={t.timeout} hint={t.timeoutHint} {...bind("timeoutSeconds")} />
      <Choice label={t.approve} hint={t.approveHint} options={[{ value: "all", label: t.all }, { value: "flagged", label: t.flagged }]} {...bind("approve", "all")} />
      <Lines label={t.phrases} hint={t.phrasesHint} {...bind("highRiskPhrases")} />
    </SettingsForm>
  );
}

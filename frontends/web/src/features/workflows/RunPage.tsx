import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { GetWorkflowRunResponseJson, WorkflowNodeRunJson } from "@ffai/protocol/gen/orchestrator/v1/workflows";
import { Markdown } from "@ffai/renderer";
import { useRef, useState } from "react";
import { useLocation, useParams } from "wouter";
import { api, path, withQuery } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { Card, confirm, FormError, Loaded, Page, useCommon } from "../../ui";
import { Facts, Notice, RowButton } from "../admin/kit";
import { TaskView } from "../work/TaskView";
import { useLive } from "../work/useLive";
import { Canvas } from "./Canvas";
import { useMessages } from "./messages";
import { StateBadge } from "./parts";
import { Questions } from "./Questions";

/** A run as it goes on. The server sends its nodes only when they have changed. */
function useRun(id: string) {
  const last = useRef<GetWorkflowRunResponseJson>(undefined);
  const address = path`/api/workflow-runs/${id}`;
  const query = useQuery(address, async (signal) => {
    const found = await api.get<GetWorkflowRunResponseJson>(withQuery(address, { knownRevision: last.current?.run?.revision }), { signal });
    if (found.definition) last.current = found;
    return last.current ?? found;
  });
  useLive(query, !query.data?.run?.endTime && "own");
  return query;
}

function NodeDetail({ node }: { node: WorkflowNodeRunJson }) {
  const t = useMessages();
  const time = (value?: string) => value && formatTime(value);
  const texts = [[t.input, node.input], [t.output, node.output]];
  return (
    <>
      <header>
        <h2>{node.id}</h2>
        <StateBadge state={node.state} verdict={node.verdict} />
      </header>
      {node.error && <Notice tone={node.state === "failed" || node.state === "unknown" ? "danger" : "warning"}>{node.error}</Notice>}
      <Facts
        facts={[
          [t.attempts, node.attempt], [t.approver, node.approver], [t.started, time(node.startTime)], [t.ended, time(node.endTime)],
          [node.state === "waiting" ? t.expires : t.nextTry, time(node.dueTime)],
        ]}
      />
      {texts.map(
        ([title, text]) =>
          text && (
            <div key={title}>
              <h3>{title}</h3>
              <pre className="flow-text" tabIndex={0}>
                {text}
              </pre>
            </div>
          ),
      )}
    </>
  );
}

function Run({ id }: { id: string }) {
  const t = useMessages();
  const common = useCommon();
  const [, navigate] = useLocation();
  const query = useRun(id);
  const [picked, setPicked] = useState<number>();
  const address = path`/api/workflow-runs/${id}`;
  const act = useAction((verb: "cancel" | "rerun", body?: object) => api.post(`${address}/${verb}`, body).then(query.reload));
  const remove = useAction(async (back: string) => {
    if (await confirm({ title: t.deleteRun, body: t.deleteRunBody, action: common.delete, danger: true })) await api.delete(address).then(() => navigate(back));
  });
  if (!query.data) return <Loaded query={query}>{() => null}</Loaded>;

  const { run = {}, nodes = [], inputs = [], definition } = query.data;
  // Until the user picks a node, the page follows the one that needs watching.
  const selected = picked ?? nodes.findIndex(({ state }) => state === "running" || state === "failed");
  const node = nodes[selected];
  const unknown = nodes.filter(({ state }) => state === "unknown");
  const rerunnable = nodes.some(({ state }) => state === "failed" || state === "cancelled" || (state === "pending" && unknown.length === 0));
  const actions = (
    <>
      <span role="status" className="flow-status">
        <StateBadge state={run.state} />
      </span>
      {run.endTime ? (
        <>
          <Button type="danger" onClick={() => remove.run(run.team ? "/work/teams" : "/work/workflows")}>
            {common.delete}
          </Button>
          {rerunnable && (
            <Button theme="solid" loading={act.pending} onClick={() => act.run("rerun")}>
              {t.rerun}
            </Button>
          )}
        </>
      ) : (
        <Button type="danger" disabled={run.state === "cancelling"} onClick={() => act.run("cancel")}>
          {t.cancelRun}
        </Button>
      )}
    </>
  );
  return (
    <Page wide title={run.workflow ?? ""} description={`${t.version} ${run.version ?? ""} · ${formatTime(run.createTime ?? "")}`} actions={actions}>
      <FormError error={act.error ?? remove.error ?? query.error} />
      {nodes.some(({ state }) => state === "waiting") && <Questions runId={id} />}
      {unknown.map(({ id: doubted = "" }) => {
        const choices = (["accept", "repeat"] as const).map((choice) => (
          <RowButton key={choice} disabled={!run.endTime} onClick={() => act.run("rerun", { [choice]: [doubted] })}>
            {t[choice]}
          </RowButton>
        ));
        return (
          <Notice key={doubted} tone="warning" action={choices}>
            {t.unknown(doubted)}
          </Notice>
        );
      })}
      {run.result && <Card title={run.state === "completed" ? t.result : t.cause}>{run.state === "completed" ? <Markdown text={run.result} /> : <p className="flow-cause">{run.result}</p>}</Card>}
      <div className={nodes.length > 8 ? "flow-split" : "flow-split flow-short"}>
        <Canvas steps={definition?.nodes ?? []} progress={nodes} selected={selected} onSelect={setPicked} />
        <section className="flow-panel" aria-label={node?.id ?? t.inputs} tabIndex={0}>
          {node ? (
            <NodeDetail node={node} />
          ) : (
            <>
              <p className="kit-note">{t.pickNode}</p>
              {inputs.length > 0 && <Facts facts={inputs.map(({ name, value }) => [name, value])} />}
            </>
          )}
        </section>
      </div>
      {node?.taskId && <TaskView key={node.taskId} id={node.taskId} />}
    </Page>
  );
}

export default function RunPage() {
  const { id } = useParams<{ id: string }>();
  return <Run key={id} id={id} />;
}

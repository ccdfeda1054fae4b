import { Button } from "@douyinfe/semi-ui";
import { formatCost, formatTime } from "@ffai/i18n";
import { watchTask, type Conversation } from "@ffai/protocol";
import type { GetTaskDiffResponseJson, TaskJson } from "@ffai/protocol/gen/orchestrator/v1/tasks";
import { ItemView, PatchView, TurnView, type ItemHandlers } from "@ffai/renderer";
import { useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { api, path } from "../../platform/api";
import { useAction, useQuery, useRefresh } from "../../platform/query";
import { confirm, FormError, Loaded } from "../../ui";
import { Notice } from "../admin/kit";
import { loadAttachment } from "../chat/state/attachments";
import { useConversation } from "../chat/state/useConversation";
import { useFollowing } from "../chat/transcript/useFollowing";
import { useMessages } from "./messages";
import { TaskBadge, taskPage } from "./states";
import { TaskDialog } from "./TaskDialog";

/** One task as it happens: its state, output, approvals, controls and diff. `onEnd` is called when it is seen to have ended. */
export function TaskView({ id, onEnd }: { id: string; onEnd?: () => void }) {
  return <LiveTask key={id} id={id} onEnd={onEnd} />;
}

function LiveTask({ id, onEnd }: { id: string; onEnd?: () => void }) {
  const t = useMessages();
  const query = useQuery<TaskJson>(path`/api/tasks/${id}`);
  const task = query.data;
  // A stream for its place in the queue would take another of the browser's six connections.
  useRefresh(query, task?.state === "queued" || query.error ? 2000 : 0);
  const { conversation, status, error } = useConversation(
    id,
    (events) => {
      if (events.some(({ type }) => type === "task_state" || type === "result")) query.reload();
      if (events.some(({ type }) => type === "result")) onEnd?.();
    },
    watchTask,
  );
  if (!task) return <Loaded query={query}>{() => null}</Loaded>;

  const cost = Number(task.usage?.costPicoUsd ?? 0) / 1e12;
  return (
    <div className="work-task">
      <div className="work-task-head">
        <span role="status">
          <TaskBadge state={task.state} />
        </span>
        <span className="work-facts">
          <span>{task.employee || t.assistant}</span>
          <span>{formatTime(task.createTime ?? "")}</span>
          {task.state === "queued" && <span>{task.awaitedPhone ? t.awaitsPhone(task.awaitedPhone) : t.ahead(task.ahead ?? 0)}</span>}
          {cost > 0 && <span>{formatCost(cost)}</span>}
          {task.follows && <Link href={taskPage({ id: task.follows })}>{t.follows}</Link>}
          {task.sessionId && <Link href={path`/c/${task.sessionId}`}>{t.session}</Link>}
          {status === "reconnecting" && <span>{t.reconnecting}</span>}
        </span>
        {!task.erased && <Controls task={task} onChange={query.reload} />}
      </div>
      <FormError error={error} />
      {task.erased ? <Notice tone="plain">{t.erased}</Notice> : <Output id={id} conversation={conversation} resting={task.state === "queued" || task.state === "paused"} />}
      {task.hasDiff && <Changes task={task} />}
    </div>
  );
}

function Controls({ task, onChange }: { task: TaskJson; onChange: () => void }) {
  const t = useMessages();
  const [following, setFollowing] = useState(false);
  const url = path`/api/tasks/${task.id ?? ""}`;
  const act = useAction((call: () => Promise<unknown>) => call().finally(onChange));
  const button = (label: string, call: () => Promise<unknown>, warning?: string) => (
    <Button
      size="small"
      type={warning ? "danger" : "primary"}
      disabled={act.pending}
      onClick={() => act.run(async () => (!warning || (await confirm({ title: label, body: warning, action: label, danger: true }))) && call())}
    >
      {label}
    </Button>
  );
  return (
    <>
      <span className="work-controls">
        {task.state === "running" && button(t.pause, () => api.post(`${url}/pause`))}
        {task.state === "paused" && button(t.resume, () => api.post(`${url}/resume`))}
        {task.endTime && task.state !== "completed" && button(t.retry, async () => navigate(taskPage(await api.post<TaskJson>(`${url}/retry`))))}
        <Button size="small" onClick={() => setFollowing(true)}>
          {t.followUp}
        </Button>
        {task.endTime ? button(t.erase, () => api.delete(url), t.eraseBody) : button(t.cancel, () => api.post(`${url}/cancel`), t.cancelBody)}
      </span>
      <FormError error={act.error} />
      {following && <TaskDialog after={task.id} onClose={() => setFollowing(false)} />}
    </>
  );
}

/** A task that rests shows no sign of work. */
function Output({ id, conversation, resting }: { id: string; conversation: Conversation; resting: boolean }) {
  const scroller = useRef<HTMLElement>(null);
  useFollowing(scroller);
  const handlers = useMemo<Omit<ItemHandlers, "displays">>(
    () => ({
      onAnswer: async (request, answer) => void (await api.post(path`/api/tasks/${id}/permissions/${request}`, answer)),
      onOpenDisplay: () => navigate(path`/c/${id}`),
      onOpenAgent: (session) => navigate(path`/c/${session}`),
      onOpenResult: ({ toolUseId }) => navigate(path`/results/${id}/${toolUseId}`),
      loadAttachment,
    }),
    [id],
  );
  const [turn] = conversation.turns;
  const shared = { ...handlers, displays: conversation.displays };
  return (
    <section ref={scroller} className="work-output" aria-label={useMessages().output} tabIndex={0}>
      <div className="ff-turn">{turn && (resting ? turn.items.map((item) => <ItemView key={item.key} item={item} {...shared} />) : <TurnView turn={turn} {...shared} />)}</div>
    </section>
  );
}

function Changes({ task }: { task: TaskJson }) {
  const t = useMessages();
  return (
    <section className="work-changes" aria-label={t.changes}>
      <h2>{t.changes}</h2>
      {task.branch && <p className="work-facts">{t.branch(task.branch)}</p>}
      <Loaded query={useQuery<GetTaskDiffResponseJson>(path`/api/tasks/${task.id ?? ""}/diff`)}>{({ diff = "" }) => <PatchView patch={diff} />}</Loaded>
    </section>
  );
}

import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { ListEmployeesResponseJson } from "@ffai/protocol/gen/orchestrator/v1/employees";
import type { ListTasksResponseJson, TaskJson } from "@ffai/protocol/gen/orchestrator/v1/tasks";
import { useState } from "react";
import { Link } from "wouter";
import { api, withQuery } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { Card, Loaded, Page, useCommon } from "../../ui";
import { Select } from "../admin/kit";
import { useMessages } from "./messages";
import { TaskBadge, taskPage } from "./states";
import { TaskDialog } from "./TaskDialog";
import { TaskView } from "./TaskView";
import { useLive } from "./useLive";

const columns = { queued: ["queued"], working: ["running", "paused"], waiting: ["waiting_approval"], ended: ["completed", "failed", "cancelled", "interrupted"] };
type Column = keyof typeof columns;
const names = Object.keys(columns) as Column[];
const perPage = 20;

/** Reads a column's first pages again from the top, since its tasks move. */
async function readColumn(column: Column, employee: string, pages: number, signal: AbortSignal) {
  const tasks: TaskJson[] = [];
  let pageToken = "";
  do {
    const address = withQuery("/api/tasks", { employee, pageToken, pageSize: Math.min(500, pages * perPage - tasks.length) });
    const page = await api.get<ListTasksResponseJson>(address + columns[column].map((state) => `&states=${state}`).join(""), { signal });
    tasks.push(...(page.tasks ?? []));
    pageToken = page.nextPageToken ?? "";
  } while (pageToken && tasks.length < pages * perPage);
  return { column, tasks, more: !!pageToken };
}

export default function BoardPage() {
  const t = useMessages();
  const common = useCommon();
  const [employee, setEmployee] = useState("");
  const [pages, setPages] = useState({ queued: 1, working: 1, waiting: 1, ended: 1 });
  const [creating, setCreating] = useState(false);
  const [open, setOpen] = useState<TaskJson>();
  const employees = useQuery<ListEmployeesResponseJson>("/api/employees").data?.employees ?? [];
  const board = useQuery(`board ${employee}`, (signal) => Promise.all(names.map((column) => readColumn(column, employee, pages[column], signal))));
  useLive(board);

  function showMore(column: Column) {
    setPages({ ...pages, [column]: pages[column] + 1 });
    board.reload();
  }

  const actions = (
    <>
      <Select className="kit-select work-filter" aria-label={t.employee} value={employee} onChange={setEmployee} options={[{ value: "", label: t.allEmployees }, ...employees.map(({ entry }) => ({ value: entry?.name ?? "" }))]} />
      <Button theme="solid" onClick={() => setCreating(true)}>
        {t.newTask}
      </Button>
    </>
  );
  const close = (
    <Button type="tertiary" theme="borderless" onClick={() => setOpen(undefined)}>
      {common.close}
    </Button>
  );
  return (
    <Page wide title={t.board} description={t.boardNote} actions={actions}>
      {open && (
        <Card title={open.title ?? ""} actions={close}>
          <TaskView id={open.id ?? ""} onEnd={board.reload} />
        </Card>
      )}
      <Loaded query={board}>
        {(found) => (
          <div className="work-board">
            {found.map(({ column, tasks, more }) => (
              <section key={column} className="work-column" aria-label={t.columns[column]}>
                <h2>
                  {t.columns[column]} <small>{`${tasks.length}${more ? "+" : ""}`}</small>
                </h2>
                {tasks.map((task) => (
                  <TaskCard key={task.id} task={task} chosen={task.id === open?.id} onOpen={() => setOpen(task)} />
                ))}
                {tasks.length === 0 && <p className="work-facts">{t.none}</p>}
                {more && (
                  <Button theme="borderless" onClick={() => showMore(column)}>
                    {t.more}
                  </Button>
                )}
              </section>
            ))}
          </div>
        )}
      </Loaded>
      {creating && <TaskDialog employees={employees} employee={employee} onClose={() => setCreating(false)} />}
    </Page>
  );
}

/** A plain click shows the task above the board. Any other follows the link. */
function TaskCard({ task, chosen, onOpen }: { task: TaskJson; chosen: boolean; onOpen: () => void }) {
  const t = useMessages();
  return (
    <Link
      href={taskPage(task)}
      className="work-card"
      aria-current={chosen || undefined}
      onClick={(event) => {
        event.preventDefault();
        event.currentTarget.closest(".page")?.scrollTo({ top: 0 });
        onOpen();
      }}
    >
      <strong>{task.title}</strong>
      <span className="work-facts">
        <TaskBadge state={task.state} />
        {task.awaitedPhone && <span>{t.awaitsPhone(task.awaitedPhone)}</span>}
        <span>{task.employee || t.assistant}</span>
        <span>{formatTime(task.endTime ?? task.createTime ?? "")}</span>
      </span>
    </Link>
  );
}

import { locale } from "@ffai/i18n";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import { api, ApiError } from "../../platform/api";
import { confirm, Loaded, useCommon } from "../../ui";
import { report } from "../../ui/report";
import { Badge, RowButton, Select, Table, useKit, usePages, type Column, type Tone } from "../admin/kit";
import { useProjects } from "../chat/state/sessions";
import { Tags } from "./filters";
import { ItemDialog } from "./ItemDialog";
import { optionsOf, useItemMessages, useMessages } from "./messages";
import { getItem, itemPath, pageOf, type WorkItem } from "./project";

interface Props {
  url: string;
  filter?: Record<string, string>;
  acrossProjects?: boolean;
  readOnly?: boolean;
  onTag?: (tag: string) => void;
  empty: ReactNode;
}

const tones: Record<string, Tone> = { urgent: "danger", high: "warning" };

/** A changed item keeps its place until the list is read again, so that rows do not jump under the pointer. */
export function ItemList({ url, filter = {}, acrossProjects, readOnly, onTag, empty }: Props) {
  const t = useItemMessages();
  const { project: projectHeading } = useMessages();
  const kit = useKit();
  const common = useCommon();
  const projects = useProjects();
  const { query, pages, more } = usePages<{ items: WorkItem[]; nextPageToken: string }>(url, filter);
  const [changed, setChanged] = useState<Record<string, WorkItem | null>>({});
  const [open, setOpen] = useState<WorkItem>();
  const keep = (item: WorkItem, now: WorkItem | null = item) => setChanged((before) => ({ ...before, [itemPath(item)]: now }));
  const listed = new Map(pages.flatMap((page) => page.items).map((item) => [itemPath(item), item]));
  const rows = [...listed].flatMap(([key, item]) => (changed[key] === null ? [] : changed[key] && changed[key].version > item.version ? changed[key] : item));

  const setStatus = async (item: WorkItem, status: string) => {
    try {
      keep((await api.patch<{ item: WorkItem }>(itemPath(item), { version: item.version, status })).item);
    } catch (cause) {
      if (!(cause instanceof ApiError && cause.status === 409)) throw cause;
      keep(await getItem(item));
      report(t.stale);
    }
  };
  const remove = async (item: WorkItem) => {
    if (!(await confirm({ title: kit.deleteNamed(`#${item.number}`), body: item.title, action: common.delete, danger: true }))) return;
    await api.delete(itemPath(item));
    keep(item, null);
  };

  const columns: Column<WorkItem>[] = [
    {
      title: t.item,
      cell: (item) => (
        <span className="projects-item">
          <button type="button" onClick={() => void getItem(item).then(setOpen, report)}>
            <small>#{item.number}</small> {item.title}
          </button>
          <Tags tags={item.tags} onChoose={onTag} />
        </span>
      ),
    },
    {
      title: t.status,
      cell: (item) =>
        readOnly ? t.statuses[item.status] : <Select aria-label={t.statusOf(item.number)} options={optionsOf(t.statuses)} value={item.status} onChange={(status) => void setStatus(item, status).catch(report)} />,
    },
    { title: t.priority, cell: ({ priority }) => <Badge tone={tones[priority]}>{t.priorities[priority]}</Badge> },
    acrossProjects
      ? { title: projectHeading, cell: ({ project }) => <Link href={pageOf(project)}>{projects.find(({ name }) => name === project)?.title ?? project}</Link> }
      : { title: t.assignee, cell: ({ assignee, assigneeName }) => <span className="projects-assignee" title={assignee}>{assigneeName || assignee || t.assignees.none}</span> },
    { title: t.dueDate, cell: (item) => item.dueDate && <Due {...item} /> },
  ];
  const actions = (item: WorkItem) =>
    item.deletable && !readOnly && (
      <RowButton danger onClick={() => void remove(item).catch(report)}>
        {common.delete}
      </RowButton>
    );
  return (
    <div className="projects-items">
      <Loaded query={query}>{() => <Table label={t.items} rows={rows} columns={columns} rowKey={itemPath} actions={actions} empty={empty} />}</Loaded>
      {more}
      {open && <ItemDialog item={open} readOnly={readOnly} onChanged={keep} onClose={() => setOpen(undefined)} />}
    </div>
  );
}

function Due({ dueDate, status }: WorkItem) {
  const t = useItemMessages();
  // With a time and no zone, the day is the reader's own.
  const end = new Date(`${dueDate}T23:59:59`);
  const [now] = useState(() => new Date());
  return (
    <span>
      <time dateTime={dueDate}>{end.toLocaleDateString(locale(), { dateStyle: "medium" })}</time> {end < now && status !== "done" && status !== "cancelled" && <Badge tone="danger">{t.overdue}</Badge>}
    </span>
  );
}

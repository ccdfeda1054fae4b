import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { GetScheduleResponseJson, ListScheduleRunsResponseJson, ScheduleJson, ScheduleRunJson } from "@ffai/protocol/gen/orchestrator/v1/schedules";
import { History } from "lucide-react";
import { useState } from "react";
import { Link, useLocation, useParams } from "wouter";
import { api, path } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { Card, Empty, FormError, Loaded, Page, useCommon } from "../../ui";
import { Badge, Facts, FormDialog, Named, Notice, Table, useKit, usePages, type Column } from "../admin/kit";
import { useLive } from "../work/useLive";
import { useMessages } from "./messages";
import { RunBadge, targetOf } from "./parts";
import { ScheduleDialog } from "./ScheduleDialog";
import { describeTiming, formatRun } from "./timing";

export default function SchedulePage() {
  const t = useMessages();
  const kit = useKit();
  const common = useCommon();
  const [, navigate] = useLocation();
  const url = path`/api/schedules/${useParams().id ?? ""}`;
  const query = useQuery<GetScheduleResponseJson>(url);
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const act = useAction((change: () => Promise<unknown>) => change().finally(query.reload));
  useLive(query, !dialog && !query.error && "own");
  const schedule = query.data?.schedule;
  const title = schedule?.spec?.title ?? t.title;

  const actions = schedule && (
    <>
      <Button theme="solid" disabled={act.pending} onClick={() => act.run(() => api.post(`${url}/runs`, {}))}>
        {t.runNow}
      </Button>
      <Button disabled={act.pending} onClick={() => act.run(() => api.patch(url, { enabled: !schedule.enabled }))}>
        {schedule.enabled ? t.turnOff : t.turnOn}
      </Button>
      <Button onClick={() => setDialog("edit")}>{kit.edit}</Button>
      <Button type="danger" onClick={() => setDialog("delete")}>
        {common.delete}
      </Button>
    </>
  );
  return (
    <Page title={title} description={schedule?.name && t.applied(schedule.name)}>
      <Loaded query={query}>
        {({ schedule = {} }) => (
          <>
            {schedule.problem && (
              <Notice tone="danger" lines={[schedule.problem]}>
                {t.turnedOff}
              </Notice>
            )}
            <Card title={describeTiming(schedule.spec?.timing ?? {})}>
              <Summary schedule={schedule} />
              <FormError error={act.error} />
              <div className="schedule-actions">{actions}</div>
            </Card>
            {/* Reloaded only when there is news, which keeps its further pages. */}
            <Runs key={JSON.stringify(schedule.lastRun)} url={`${url}/runs`} />
          </>
        )}
      </Loaded>
      {dialog === "edit" && (
        <ScheduleDialog
          schedule={schedule}
          onClose={() => {
            setDialog(undefined);
            query.reload();
          }}
        />
      )}
      {dialog === "delete" && (
        <FormDialog danger title={kit.deleteNamed(title)} submitLabel={common.delete} initial={{}} onSubmit={() => api.delete(url).then(() => navigate("/work/schedules"))} onClose={() => setDialog(undefined)}>
          {() => <p className="kit-note">{t.deleting}</p>}
        </FormDialog>
      )}
    </Page>
  );
}

function Summary({ schedule: { spec = {}, nextRuns = [] } }: { schedule: ScheduleJson }) {
  const t = useMessages();
  return (
    <Facts
      facts={[
        [t.target, targetOf(spec)],
        [spec.workflow ? t.inputs : t.prompt, (spec.prompt || spec.inputs) && <span key="text" className="schedule-prompt">{spec.prompt || spec.inputs}</span>],
        [t.project, spec.project],
        [t.nextRuns, nextRuns.length > 0 ? nextRuns.map((run) => <div key={run}>{formatRun(run)}</div>) : <Badge key="off">{t.off}</Badge>],
        [t.overlap, t.overlaps[spec.overlap ?? ""]],
        [t.downtime, t.downtimes[spec.downtime ?? ""]],
      ]}
    />
  );
}

function Runs({ url }: { url: string }) {
  const t = useMessages();
  const { query, pages, more } = usePages<ListScheduleRunsResponseJson>(url, {});
  const columns: Column<ScheduleRunJson>[] = [
    { title: t.due, cell: ({ dueTime = "", manual, missed }) => <Named name={formatTime(dueTime)} note={manual ? t.manual : !!missed && t.missed(missed)} /> },
    { title: t.outcome, cell: (run) => <RunBadge run={run} /> },
    {
      title: t.detail,
      cell: ({ taskId, workflowRunId, problem }) =>
        taskId ? <Link href={path`/work/tasks/${taskId}`}>{t.open}</Link> : workflowRunId ? <Link href={path`/work/runs/${workflowRunId}`}>{t.open}</Link> : problem,
    },
  ];
  return (
    <Card title={t.history}>
      <Loaded query={query}>
        {() => <Table label={t.history} rows={pages.flatMap(({ runs = [] }) => runs)} columns={columns} rowKey={({ dueTime }) => dueTime} empty={<Empty icon={History} title={t.noRuns} />} />}
      </Loaded>
      {more}
    </Card>
  );
}

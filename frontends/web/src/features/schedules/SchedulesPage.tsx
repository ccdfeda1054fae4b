import { Button } from "@douyinfe/semi-ui";
import type { ListSchedulesResponseJson, ScheduleJson } from "@ffai/protocol/gen/orchestrator/v1/schedules";
import { CalendarClock } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { path } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { Empty, Loaded, Page } from "../../ui";
import { Badge, Named, Table, type Column } from "../admin/kit";
import { useLive } from "../work/useLive";
import { useMessages } from "./messages";
import { RunBadge, targetOf } from "./parts";
import { ScheduleDialog } from "./ScheduleDialog";
import { describeTiming, formatRun } from "./timing";

export default function SchedulesPage() {
  const t = useMessages();
  const query = useQuery<ListSchedulesResponseJson>("/api/schedules");
  const [adding, setAdding] = useState(false);
  useLive(query);
  const columns: Column<ScheduleJson>[] = [
    { title: t.name, cell: ({ id = "", spec }) => <Named name={<Link href={path`/work/schedules/${id}`}>{spec?.title}</Link>} note={targetOf(spec)} /> },
    { title: t.when, cell: ({ spec }) => describeTiming(spec?.timing ?? {}) },
    { title: t.next, cell: ({ nextRuns: [next] = [], problem }) => (next ? formatRun(next) : <Badge tone={problem ? "danger" : "plain"}>{t.off}</Badge>) },
    { title: t.last, cell: ({ lastRun }) => lastRun && <RunBadge run={lastRun} /> },
  ];
  const add = (
    <Button theme="solid" onClick={() => setAdding(true)}>
      {t.add}
    </Button>
  );
  return (
    <Page title={t.title} description={t.description} actions={add}>
      <Loaded query={query}>
        {({ schedules = [] }) => (
          <Table
            label={t.title}
            rows={schedules}
            columns={columns}
            rowKey={({ id }) => id}
            searchIn={({ spec }) => spec?.title ?? ""}
            empty={<Empty icon={CalendarClock} title={t.empty} description={t.emptyHint} />}
          />
        )}
      </Loaded>
      {adding && (
        <ScheduleDialog
          onClose={() => {
            setAdding(false);
            query.reload();
          }}
        />
      )}
    </Page>
  );
}

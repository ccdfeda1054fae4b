import { Button } from "@douyinfe/semi-ui";
import { formatNumber } from "@ffai/i18n";
import type { RecordJson, VerifyChainResponseJson } from "@ffai/protocol/gen/trajectory/v1/trajectory";
import { ScrollText } from "lucide-react";
import { useState } from "react";
import { useLocation, useSearch } from "wouter";
import { api, path, withQuery } from "../../../platform/api";
import { useAction } from "../../../platform/query";
import { Empty, FormError, Loaded, Page } from "../../../ui";
import { Badge, Notice, RowButton, Table, Text, useKit, type Column } from "../kit";
import { useTools } from "../tools/catalog";
import { ExportDialog } from "./ExportDialog";
import { useMessages } from "./messages";
import { RecordDialog } from "./RecordDialog";
import { exactTime, resultOf, toneOf, useRecords } from "./records";

/** The search lives in the address, so that it can be passed on and gone back to. */
type Search = Partial<Record<"user" | "subject" | "type" | "from" | "to" | "sessionId" | "traceId", string>>;

/** What an investigation looks for, and no turn has. */
const commonTypes = ["apikey.created", "audit.exported", "content.opened", "member.updated", "pause.started", "secret.revealed"];

/** The start of a day in the browser's time zone. */
function dayStart(date = "", daysLater = 0): string | undefined {
  const day = new Date(`${date}T00:00`);
  day.setDate(day.getDate() + daysLater);
  return Number.isNaN(day.getTime()) ? undefined : day.toISOString();
}

export default function AuditPage() {
  const t = useMessages();
  const [, navigate] = useLocation();
  const address = useSearch();
  const search: Search = Object.fromEntries(new URLSearchParams(location.search));
  const { user, subject, type, sessionId } = search;
  const filter = { user, subject, type, sessionId, traceId: search.traceId?.trim(), since: dayStart(search.from), until: dayStart(search.to, 1) };
  const { query, records, more } = useRecords({ ...filter, newestFirst: true, pageSize: 50 });
  const [shown, setShown] = useState<RecordJson>();
  const [exporting, setExporting] = useState(false);
  const [verdict, setVerdict] = useState<VerifyChainResponseJson>();
  const verify = useAction(async () => {
    setVerdict(undefined);
    setVerdict(await api.post<VerifyChainResponseJson>("/api/audit/verify"));
  });

  function find(next: Search) {
    navigate(withQuery("/admin/audit", next));
    query.reload();
  }

  const columns: Column<RecordJson>[] = [
    { title: t.time, cell: ({ event }) => <time>{exactTime(event?.time)}</time> },
    {
      title: t.type,
      cell: ({ event }) => (
        <>
          <code className="audit-type">{event?.type}</code> {t.results[resultOf(event)] && <Badge tone={toneOf(event)}>{t.results[resultOf(event)]}</Badge>}
        </>
      ),
    },
    { title: t.subject, cell: ({ event }) => event?.subject && <span className="audit-line" title={event.subject}>{event.subject}</span> },
    { title: t.person, cell: ({ event }) => <span className="audit-line" title={event?.userEmail}>{event?.userEmail || t.system}</span> },
  ];
  const actions = (
    <>
      <Button loading={verify.pending} onClick={() => verify.run()}>
        {t.verify}
      </Button>
      <Button onClick={() => setExporting(true)}>{t.export}</Button>
    </>
  );
  return (
    <Page wide title={t.title} description={t.description} actions={actions}>
      <FormError error={verify.error} />
      {verdict && (
        <Notice tone={verdict.whole ? "success" : "danger"} lines={verdict.problems}>
          {verdict.whole ? t.whole(formatNumber(Number(verdict.records))) : t.broken}
        </Notice>
      )}
      <Filters key={address} initial={search} records={records} onSearch={find} />
      {sessionId && <Notice tone="plain">{t.inSession(sessionId)}</Notice>}
      <Loaded query={query}>
        {() => (
          <>
            <Table
              label={t.title}
              rows={records}
              columns={columns}
              rowKey={({ seq }) => seq}
              actions={(record) => (
                <>
                  {record.event?.turnId && <RowButton onClick={() => navigate(path`/admin/audit/turns/${record.event?.turnId ?? ""}`)}>{t.timeline}</RowButton>}
                  <RowButton onClick={() => setShown(record)}>{t.details}</RowButton>
                </>
              )}
              empty={<Empty icon={ScrollText} title={t.empty} description={t.emptyHint} />}
            />
            {more}
          </>
        )}
      </Loaded>
      {shown && <RecordDialog record={shown} onClose={() => setShown(undefined)} />}
      {exporting && <ExportDialog filter={filter} onClose={() => setExporting(false)} />}
    </Page>
  );
}

function Filters({ initial, records, onSearch }: { initial: Search; records: RecordJson[]; onSearch: (search: Search) => void }) {
  const t = useMessages();
  const kit = useKit();
  const tools = useTools().data?.tools ?? [];
  const [search, setSearch] = useState(initial);
  const bind = (field: keyof Search) => ({ value: search[field], onChange: (value: string) => setSearch({ ...search, [field]: value }) });
  const distinct = (values: (string | undefined)[]) => [...new Set(values.flatMap((value) => value || []))].sort();
  const types = [...Object.keys(t.events), ...commonTypes, ...records.map(({ event }) => event?.type)];
  return (
    <form
      className="audit-filters"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        onSearch(search);
      }}
    >
      <Text label={t.person} placeholder="a@example.com" suggestions={distinct(records.map(({ event }) => event?.userEmail))} {...bind("user")} />
      <Text label={t.subject} suggestions={distinct(tools.map(({ name }) => name))} {...bind("subject")} />
      <Text label={t.type} suggestions={distinct(types.flatMap((type) => [type, type?.split(".")[0]]))} {...bind("type")} />
      <Text label={t.trace} {...bind("traceId")} />
      <Text label={t.from} type="date" required={Boolean(search.traceId)} {...bind("from")} />
      <Text label={t.to} type="date" {...bind("to")} />
      <div className="audit-buttons">
        <Button htmlType="submit" theme="solid">
          {kit.search}
        </Button>
        <Button
          type="tertiary"
          onClick={() => {
            setSearch({});
            onSearch({});
          }}
        >
          {t.clear}
        </Button>
      </div>
    </form>
  );
}

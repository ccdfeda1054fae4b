import { formatCost } from "@ffai/i18n";
import type { EventJson } from "@ffai/protocol/gen/audit/v1/audit";
import type { RecordJson } from "@ffai/protocol/gen/trajectory/v1/trajectory";
import { ScrollText } from "lucide-react";
import { useState } from "react";
import { Link, useParams } from "wouter";
import { withQuery } from "../../../platform/api";
import { Empty, Loaded, Page } from "../../../ui";
import { RowButton } from "../kit";
import { useMessages } from "./messages";
import { RecordDialog } from "./RecordDialog";
import { exactTime, formatDuration, resultOf, toneOf, useRecords } from "./records";

const timeOf = (event?: EventJson) => Date.parse(event?.time ?? "");

const callOf = ({ attributes }: EventJson) => attributes?.call_id;

const beginnings: Record<string, string> = { "tool.finished": "tool.started", "approval.answered": "approval.requested", "turn.ended": "turn.started" };

export default function TurnPage() {
  const t = useMessages();
  const { query, records, more } = useRecords({ turnId: useParams().id, pageSize: 1000 });
  const [shown, setShown] = useState<RecordJson>();
  const ordered = records.toSorted((a, b) => timeOf(a.event) - timeOf(b.event));
  const events = ordered.map(({ event = {} }) => event);
  const [first] = events;

  function summary(event: EventJson) {
    const began = events.find((other) => other.type === beginnings[event.type ?? ""] && callOf(other) === callOf(event));
    const cost = Number(event.attributes?.cost_pico_usd) / 1e12;
    const result = resultOf(event);
    return [event.subject, t.results[result] ?? result, began && t.took(formatDuration(timeOf(event) - timeOf(began))), cost > 0 && formatCost(cost)].filter(Boolean).join(" · ");
  }

  const links = (
    <span className="audit-links">
      {first?.sessionId && <Link href={withQuery("/admin/audit", { sessionId: first.sessionId })}>{t.wholeSession}</Link>}
      <Link href="/admin/audit">{t.back}</Link>
    </span>
  );
  return (
    <Page title={t.turnTitle} description={first && `${first.userEmail} · ${exactTime(first.time)}`} actions={links}>
      <Loaded query={query}>
        {() =>
          first ? (
            <ol className="audit-timeline" aria-label={t.timeline}>
              {ordered.map(({ event = {}, seq }, index) => (
                <li key={seq} className={`kit-${toneOf(event)}`}>
                  <time dateTime={event.time}>+{formatDuration(timeOf(event) - timeOf(first))}</time>
                  <div>
                    <strong>{t.events[event.type ?? ""] ?? event.type}</strong>
                    <small>{summary(event)}</small>
                  </div>
                  <RowButton onClick={() => setShown(ordered[index])}>{t.details}</RowButton>
                </li>
              ))}
            </ol>
          ) : (
            <Empty icon={ScrollText} title={t.noTurn} />
          )
        }
      </Loaded>
      {more}
      {shown && <RecordDialog record={shown} onClose={() => setShown(undefined)} />}
    </Page>
  );
}

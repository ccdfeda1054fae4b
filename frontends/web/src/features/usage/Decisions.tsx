import { formatCost } from "@ffai/i18n";
import { formatDuration } from "@ffai/renderer";
import { useState } from "react";
import { Empty, Loaded } from "../../ui";
import { exactTime } from "../admin/audit/records";
import { Badge, Named, optionsOf, RowButton, Select, Table, usePages, type Column, type Tone } from "../admin/kit";
import { useReason } from "../routing/reasons";
import { sparse } from "../routing/sparse";
import type { Decision } from "../routing/types";
import { useMessages } from "./messages";

const tones: Record<string, Tone> = { answered: "success", failed: "danger", refused: "warning", lost: "warning", running: "primary" };

export function Outcome({ decision: { outcome = "", error } }: { decision: Decision }) {
  const t = useMessages();
  return <Named name={<Badge tone={tones[outcome]}>{t.outcomes[outcome] ?? outcome}</Badge>} note={error && (t.errors[error] ?? error)} />;
}

export function Cost({ decision: { usage, costUsd = 0, estimated } }: { decision: Decision }) {
  const t = useMessages();
  return usage?.unpriced ? t.noPrice : estimated ? t.estimated(formatCost(costUsd)) : formatCost(costUsd);
}

interface Props {
  filter: Record<string, string | boolean>;
  mine: boolean;
  onOpen: (id: string) => void;
}

export function Decisions({ filter, mine, onOpen }: Props) {
  const t = useMessages();
  const reason = useReason();
  const [outcome, setOutcome] = useState("");
  const { query, pages, more } = usePages<{ decisions?: Decision[]; nextPageToken?: string }>("/api/usage/decisions", { ...filter, "filter.outcome": outcome, pageSize: 20 });
  const columns: Column<Decision>[] = [
    { title: t.time, cell: ({ time, user, project }) => <Named name={<time>{exactTime(time)}</time>} note={[!mine && user, project].filter(Boolean).join(" · ")} /> },
    { title: t.dimensions.model, cell: ({ model, route, failoverFrom }) => <Named name={model} note={route?.source && reason(failoverFrom ? { source: "fallback" } : route)} /> },
    { title: t.outcome, cell: (decision) => <Outcome decision={decision} /> },
    { title: t.cost, numeric: true, cell: (decision) => <Cost decision={decision} /> },
    { title: t.latency, numeric: true, cell: ({ latencyMs }) => (latencyMs ? formatDuration(latencyMs) : "—") },
  ];
  return (
    <>
      <header className="page-header usage-heading">
        <h2>{t.decisions}</h2>
        <Select aria-label={t.outcome} options={[{ value: "", label: t.anyOutcome }, ...optionsOf(t.outcomes)]} value={outcome} onChange={setOutcome} />
      </header>
      <Loaded query={query}>
        {() => (
          <>
            <Table
              label={t.decisions}
              rows={pages.flatMap((page) => sparse(page.decisions ?? []))}
              columns={columns}
              rowKey={({ id }) => id}
              actions={({ id = "" }) => <RowButton onClick={() => onOpen(id)}>{t.details}</RowButton>}
              empty={<Empty title={t.noDecisions} />}
            />
            {more}
          </>
        )}
      </Loaded>
    </>
  );
}

import { formatNumber } from "@ffai/i18n";
import { formatDuration } from "@ffai/renderer";
import { ChartColumn, X } from "lucide-react";
import { useCallback, useMemo } from "react";
import { useSearchParams } from "wouter";
import { withQuery } from "../../platform/api";
import { Empty, Loaded } from "../../ui";
import { Choice, Notice, optionsOf, Table, type Column } from "../admin/kit";
import { usePatternWords } from "../routing/messages";
import { useSparse } from "../routing/sparse";
import type { Figures, Report } from "../routing/types";
import { DecisionDialog } from "./DecisionDialog";
import { Decisions } from "./Decisions";
import { formatMetric, formatShare, metrics, spanOf, type MetricName } from "./figures";
import { useMessages } from "./messages";
import { Trend } from "./Trend";
import "./usage.css";

const allDimensions = ["model", "user", "project", "rule", "source", "taskType", "key"] as const;
const metricNames = Object.keys(metrics) as MetricName[];

type Dimension = (typeof allDimensions)[number];

/** The view lives in the address, so that it can be passed on and gone back to. */
function useView(mine: boolean) {
  const [search, setSearch] = useSearchParams();
  const dimensions = allDimensions.filter((name) => !mine || name !== "user");
  const change = (values: Record<string, string>) => setSearch(Object.entries({ ...Object.fromEntries(search), ...values }).filter(([, value]) => value));
  return {
    dimensions,
    change,
    period: search.get("period") ?? "month",
    by: dimensions.find((name) => name === search.get("by")) ?? "model",
    metric: metricNames.find((name) => name === search.get("metric")) ?? "spend",
    filters: dimensions.flatMap((name) => (search.get(name) ? [[name, search.get(name) ?? ""] as const] : [])),
    decision: search.get("decision"),
  };
}

/** Spend, savings, latency and success, narrowed step by step down to one decision. */
export function UsageReport({ mine = false }: { mine?: boolean }) {
  const t = useMessages();
  const { tasks } = usePatternWords();
  const { dimensions, period, by, metric, filters, decision, change } = useView(mine);
  const span = useMemo(() => spanOf(period), [period]);
  const filter = { "filter.startTime": span.start.toISOString(), "filter.mine": mine, ...Object.fromEntries(filters.map(([name, value]) => [`filter.${name}`, value])) };
  const query = useSparse<Report>(withQuery("/api/usage", { ...filter, groupBy: by, interval: span.interval, timeZone: span.timeZone }));
  const word = useCallback((name: Dimension, value = "") => (name === "source" ? t.sources[value] : name === "taskType" ? tasks[value] : undefined) ?? (value || t.none), [t, tasks]);
  const nameOf = useCallback((group?: string) => word(by, group), [word, by]);

  const narrow = (group: string) => change({ [by]: group, by: dimensions.find((name) => name !== by && !filters.some(([used]) => used === name)) ?? by });
  const name = ({ group }: Figures) =>
    group ? (
      <button type="button" className="usage-group" onClick={() => narrow(group)}>
        {nameOf(group)}
      </button>
    ) : (
      t.none
    );
  const columns: Column<Figures>[] = [
    { title: t.dimensions[by], cell: name },
    { title: t.calls, numeric: true, cell: ({ calls = 0 }) => formatNumber(calls) },
    ...metricNames.map((shown) => ({ title: t.metrics[shown], numeric: true, cell: (figures: Figures) => formatMetric(shown, figures) })),
    { title: t.ratings, numeric: true, cell: ({ ratedUp = 0, ratedDown = 0 }) => `${formatNumber(ratedUp)} / ${formatNumber(ratedDown)}` },
  ];
  return (
    <>
      <div className="usage-controls">
        <Choice label={t.period} options={optionsOf(t.periods)} value={period} onChange={(next) => change({ period: next })} />
        <Choice label={t.by} options={dimensions.map((value) => ({ value, label: t.dimensions[value] }))} value={by} onChange={(next) => change({ by: next })} />
        {filters.map(([dimension, value]) => {
          const text = `${t.dimensions[dimension]}: ${word(dimension, value)}`;
          return (
            <button key={dimension} type="button" className="usage-filter" aria-label={t.clear(text)} onClick={() => change({ [dimension]: "", by: dimension })}>
              <span className="ellipsis">{text}</span>
              <X size={14} aria-hidden />
            </button>
          );
        })}
      </div>
      <Loaded query={query}>
        {(report) =>
          report.total?.calls ? (
            <>
              <Totals report={report} metric={metric} onPick={(next) => change({ metric: next })} />
              {!!report.total.unpriced && <Notice tone="warning">{t.unpriced(report.total.unpriced)}</Notice>}
              <div className="card">
                <Trend report={report} metric={metric} span={span} dimension={t.dimensions[by]} nameOf={nameOf} />
                {metric === "savings" && <p className="usage-note">{t.savingsNote}</p>}
              </div>
              <Table label={t.dimensions[by]} rows={report.groups ?? []} columns={columns} rowKey={({ group }) => group ?? ""} searchIn={({ group }) => nameOf(group)} empty={null} />
              <Decisions filter={filter} mine={mine} onOpen={(id) => change({ decision: id })} />
            </>
          ) : (
            <div className="kit-frame">
              <Empty icon={ChartColumn} title={t.empty} />
            </div>
          )
        }
      </Loaded>
      {decision && <DecisionDialog id={decision} onClose={() => change({ decision: "" })} />}
    </>
  );
}

function Totals({ report: { total = {}, strongModel }, metric, onPick }: { report: Report; metric: MetricName; onPick: (metric: MetricName) => void }) {
  const t = useMessages();
  const { calls = 0, savingsUsd = 0, strongCostUsd, p95LatencyMs = 0, failovers = 0, refused = 0 } = total;
  const notes = {
    spend: t.callCount(calls),
    savings: strongModel && strongCostUsd ? t.against(formatShare(savingsUsd / strongCostUsd), strongModel) : "",
    latency: total.answered ? t.slowest(formatDuration(p95LatencyMs)) : "",
    success: t.trouble(failovers, refused),
  };
  return (
    <div className="usage-totals">
      {metricNames.map((name) => (
        <button key={name} type="button" aria-pressed={name === metric} onClick={() => onPick(name)}>
          <span>{t.metrics[name]}</span> <strong>{formatMetric(name, total)}</strong> <small>{notes[name]}</small>
        </button>
      ))}
    </div>
  );
}

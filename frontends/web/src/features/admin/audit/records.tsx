import { locale } from "@ffai/i18n";
import type { EventJson } from "@ffai/protocol/gen/audit/v1/audit";
import type { ListRecordsResponseJson, RecordJson } from "@ffai/protocol/gen/trajectory/v1/trajectory";
import { usePages, type Tone } from "../kit";
import "./audit.css";

/** The records that match, and a button that adds the next page to them. */
export function useRecords(filter: Record<string, string | number | boolean | undefined>) {
  const { query, pages, more } = usePages<ListRecordsResponseJson>("/api/audit/records", filter);
  return { query, more, records: pages.flatMap<RecordJson>((page) => page.records ?? []) };
}

// A routing record's "decision" is an id, and no outcome.
export const resultOf = ({ type = "", attributes }: EventJson = {}) => attributes?.status ?? attributes?.result ?? (type.startsWith("model.") ? undefined : attributes?.decision) ?? "";

export function toneOf(event: EventJson = {}): Tone {
  const result = resultOf(event);
  if (["succeeded", "success"].includes(result)) return "success";
  if (["failed", "denied", "deny", "error", "unknown"].includes(result)) return "danger";
  return /^approval\.|recovered|withdrawn|refused/.test(event.type ?? "") ? "warning" : "primary";
}

export const exactTime = (time = "") => new Date(time).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "medium" });

export function formatDuration(ms: number): string {
  const [unit, size] = ms < 1000 ? ["millisecond", 1] : ms < 120_000 ? ["second", 1000] : ms < 7_200_000 ? ["minute", 60_000] : ["hour", 3_600_000];
  return (Math.max(0, ms) / size).toLocaleString(locale(), { style: "unit", unit, maximumFractionDigits: ms < 10_000 ? 1 : 0 });
}

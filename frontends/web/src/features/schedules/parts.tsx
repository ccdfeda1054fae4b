import type { ScheduleRunJson, ScheduleSpecJson } from "@ffai/protocol/gen/orchestrator/v1/schedules";
import { Badge, type Tone } from "../admin/kit";
import { useMessages } from "./messages";
import "./schedules.css";

const tones: Record<string, Tone> = { started: "primary", completed: "success", failed: "danger", interrupted: "danger", skipped: "warning", missed: "warning" };

export function RunBadge({ run: { state = "" } }: { run: ScheduleRunJson }) {
  return <Badge tone={tones[state]}>{useMessages().states[state] ?? state}</Badge>;
}

export function targetOf({ workflow, employee }: ScheduleSpecJson = {}) {
  const t = useMessages.now();
  return workflow ? t.workflowNamed(workflow) : employee || t.assistant;
}

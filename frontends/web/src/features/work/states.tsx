import type { TaskJson } from "@ffai/protocol/gen/orchestrator/v1/tasks";
import { path } from "../../platform/api";
import { Badge, type Tone } from "../admin/kit";
import { useMessages } from "./messages";
import "./work.css";

export const taskPage = (task: Pick<TaskJson, "id">) => path`/work/tasks/${task.id ?? ""}`;

const tones: Record<string, Tone> = { running: "primary", waiting_approval: "warning", completed: "success", failed: "danger", interrupted: "danger" };

export function TaskBadge({ state = "" }: { state?: string }) {
  return <Badge tone={tones[state]}>{useMessages().states[state]}</Badge>;
}

import type { DisplayOperation } from "./displays";
import type { AttachmentJson, UsageJson } from "./gen/ffai/chat/v1/chat_pb";
import type { CompactionJson } from "./gen/ffai/queryengine/v1/context_pb";
import type { SdkMessageJson } from "./gen/ffai/queryengine/v1/queryengine_pb";
import { members, parseExact } from "./json";
import type { Task, Todo } from "./tasks";

export type Attachment = Required<AttachmentJson>;
export type Usage = Record<Exclude<keyof UsageJson, "costPicoUsd" | "unpriced">, number>;
export type Decision = "allow" | "always" | "forever" | "deny";
export type Rating = "up" | "down" | "none";

/** Fields that are narrower here, or that SSE spells differently from proto JSON. */
interface Respelled {
  eventId: number;
  offset: number;
  usage: Usage;
  attachments: Attachment[];
  files: Attachment[];
  message: DisplayOperation;
  decision: Decision;
  rating: Rating;
  task: Task;
  todos: Todo[];
  source: "event" | "timer" | "monitor" | "subagent" | "agent" | "brief";
  subtype: "success" | "error" | "cancelled";
}

type Field = keyof SdkMessageJson;
type Fields = { [F in Field]-?: F extends keyof Respelled ? Respelled[F] : NonNullable<SdkMessageJson[F]> };

/** Live text has no eventId and no time. */
type Message<Type extends string, Always extends Field = never, Sometimes extends Field = never> = { type: Type } & Pick<
  Fields,
  "sessionId" | "turnId" | Always
> &
  Partial<Pick<Fields, "eventId" | "time" | Sometimes>>;

/** One event of a session. `input` is JSON text, exactly as the server sent it. */
export type SdkMessage =
  | Message<"user_text", "content", "attachments" | "surfaceId">
  | Message<"assistant_text", "content" | "delta" | "blockId", "offset">
  | Message<"thinking", "content" | "delta" | "blockId", "offset">
  | Message<"block_discarded", "blockId">
  | Message<"tool_use", "id" | "name" | "input">
  | Message<"permission_request", "toolUseId" | "question" | "name" | "input", "agentId" | "description" | "options" | "kind" | "multiple">
  | Message<"snapshot_request", "toolUseId" | "surfaceId">
  | Message<"permission_response", "toolUseId" | "decision", "agentId" | "reason" | "answers">
  | Message<"tool_progress", "toolUseId" | "content" | "delta">
  | Message<"tool_result", "toolUseId" | "output", "isError" | "images" | "durationMs" | "wholeBytes" | "reason" | "files">
  | Message<"a2ui", "message", "fallback">
  | Message<"artifact_saved", "artifactId", "surfaceId">
  | (Message<"compact_boundary"> & CompactionJson)
  | Message<"failover", "from" | "to", "reason">
  | Message<"paused", "reason", "kind" | "name" | "subtype">
  | Message<"task_state", "subtype">
  | Message<"sent_back", "name" | "reason">
  | Message<"subagent_started", "agentId" | "description">
  | Message<"subagent_completed", "agentId" | "summary">
  | Message<"task_created", "task">
  | Message<"task_updated", "task">
  | Message<"todos_updated", "todos">
  | Message<"notification", "source" | "name" | "content", "files">
  | Message<"mode_changed", "permissionMode" | "planMode">
  | Message<"rewound", "targetTurnId">
  | Message<"feedback", "targetTurnId" | "rating">
  | (Message<"result", "subtype" | "usage", "model" | "error" | "stopReason" | "routeReason" | "routeSource" | "routeRule" | "warning" | "contextTokens" | "contextWindow"> & {
      /** In US dollars. */
      cost: number;
      unpriced?: boolean;
    });

export type MessageOf<Type extends SdkMessage["type"]> = Extract<SdkMessage, { type: Type }>;

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
type None<Leftover extends never> = Leftover;

/** Stops compiling when the proto gains a field that no message above carries. */
export type EveryFieldIsPlaced = None<Exclude<Field, KeysOf<SdkMessage> | "compaction">>;

/** Reads one SSE event. A type that this version does not know passes through. */
export function parseMessage(data: string, id?: string): SdkMessage {
  const message = parseExact(data) as Record<string, unknown>;
  if ("input" in message) message.input = members(data).find(([key]) => key === "input")?.[1];
  if (id) message.eventId = Number(id);
  return message as SdkMessage;
}

import type { Conversation, Item, TextItem, ToolItem, Turn } from "./conversation";
import { applyOperation } from "./displays";
import { members } from "./json";
import type { MessageOf, SdkMessage } from "./messages";
import type { Task } from "./tasks";

/**
 * Folds events into a conversation. Repeated events change nothing, and every
 * turn, item and display that they leave alone keeps its identity.
 */
export function reduce(conversation: Conversation, events: readonly SdkMessage[]): Conversation {
  const draft = new Draft(conversation);
  for (const event of events) {
    if (event.eventId) applyStored(draft, event, event.eventId);
    else if (event.type === "assistant_text" || event.type === "thinking") applyLive(draft, event);
    else if (event.type === "tool_progress" && draft.state.turns.at(-1)?.id === event.turnId) advanceTool(draft.current(event.turnId), event);
  }
  return draft.state;
}

/** Copies each part at most once for a batch, which keeps a long history linear. */
class Draft {
  state: Conversation;
  private readonly copies = new Set<object>();

  constructor(state: Conversation) {
    this.state = state;
  }

  private own<T extends object>(value: T, copy: (value: T) => T): T {
    if (this.copies.has(value)) return value;
    const made = copy(value);
    this.copies.add(made);
    return made;
  }

  root(): Conversation {
    return (this.state = this.own(this.state, (state) => ({ ...state, turns: [...state.turns] })));
  }

  /** The turn with this id for changing, if it is still shown. */
  turn(id: string): Turn | undefined {
    const { turns } = this.root();
    const at = turns.findLastIndex((turn) => turn.id === id);
    const found = turns[at];
    return found && (turns[at] = this.own(found, (turn) => ({ ...turn, items: [...turn.items] })));
  }

  /** The latest turn for changing, which is a new one if it has another id. */
  current(id: string): Turn {
    const { turns } = this.root();
    if (turns.at(-1)?.id !== id) turns.push({ id, items: [], rating: "none", discarded: [] });
    return this.turn(id) as Turn;
  }

  set<K extends "displays" | "saved" | "tasks">(name: K, key: string, value: NonNullable<ReturnType<Conversation[K]["get"]>>): void {
    const map = this.own(this.state[name] as Map<string, unknown>, (old) => new Map(old));
    Object.assign(this.root(), { [name]: map.set(key, value) });
  }
}

function applyStored(draft: Draft, event: SdkMessage, eventId: number): void {
  if (eventId <= draft.state.lastEventId) return;
  draft.root().lastEventId = eventId;
  const key = `event-${eventId}`;
  switch (event.type) {
    case "user_text": {
      const { content, attachments = [], surfaceId, time } = event;
      return add(draft.current(event.turnId), { kind: "user", key, content, attachments, surfaceId, time });
    }
    case "assistant_text":
    case "thinking":
    case "block_discarded":
      return settleBlock(draft.current(event.turnId), event);
    case "tool_use":
      return add(draft.current(event.turnId), { kind: "tool", key: event.id, ...called(event), state: "running" });
    case "permission_request":
    case "snapshot_request":
    case "permission_response":
    case "tool_result":
      return advanceTool(draft.current(event.turnId), event);
    case "task_created":
    case "task_updated":
      draft.set("tasks", event.task.id, event.task);
      return event.task.type === "subagent" ? showAgent(draft.current(event.turnId), event.task) : undefined;
    case "subagent_started":
    case "subagent_completed":
      return; // Its task's events say as much.
    case "todos_updated":
      draft.root().todos = event.todos;
      return;
    case "notification":
      return add(draft.current(event.turnId), { kind: "notification", key, event });
    case "a2ui":
      return draw(draft, event);
    case "failover":
    case "mode_changed":
    case "paused":
    case "sent_back":
    case "compact_boundary":
      return add(draft.current(event.turnId), { kind: "notice", key, event });
    case "result":
      return end(draft.current(event.turnId), event);
    case "artifact_saved":
      return draft.set("saved", event.surfaceId ?? "", event.artifactId);
    case "feedback": {
      const turn = draft.turn(event.targetTurnId);
      if (turn) turn.rating = event.rating;
      return;
    }
    case "rewound":
      return rewind(draft.root().turns, event);
    case "task_state":
    case "tool_progress":
      return;
    default:
      event satisfies never; // A newer server's event is skipped.
  }
}

const isLive = (item: Item | undefined): item is TextItem => item !== undefined && "live" in item && item.live;

/** Stored items go before live text, so that the order is the same after a reload. */
function add({ items }: Turn, item: Item): void {
  let at = items.length;
  while (isLive(items[at - 1])) at--;
  items.splice(at, 0, item);
}

function settleBlock(turn: Turn, event: MessageOf<"assistant_text" | "thinking" | "block_discarded">): void {
  for (let at = turn.items.length - 1; isLive(turn.items[at]); at--) {
    if (turn.items[at]?.key === event.blockId) turn.items.splice(at, 1);
  }
  if (event.type === "block_discarded") turn.discarded = [...turn.discarded, event.blockId];
  else add(turn, { kind: kindOf(event), key: event.blockId, content: event.content, live: false, length: 0 });
}

const kindOf = ({ type }: MessageOf<"assistant_text" | "thinking">) => (type === "thinking" ? "thinking" : "text");

function applyLive(draft: Draft, event: MessageOf<"assistant_text" | "thinking">): void {
  const last = draft.state.turns.at(-1);
  if (last?.id !== event.turnId || last.result || last.discarded.includes(event.blockId)) return;
  const at = last.items.findLastIndex((item) => item.key === event.blockId);
  const block = last.items[at] ?? { kind: kindOf(event), key: event.blockId, content: "", live: true, length: 0 };
  if (!isLive(block)) return;
  // After a reconnect the text starts again at 0. Text beyond a gap waits for the stored block.
  const overlap = block.length - (event.offset ?? 0);
  const fresh = overlap < 0 ? [] : Array.from(event.content).slice(overlap);
  if (fresh.length === 0) return;
  const { items } = draft.current(event.turnId);
  items[at < 0 ? items.length : at] = { ...block, content: block.content + fresh.join(""), length: block.length + fresh.length };
}

/** The tool that a call runs, looking through ToolCall. */
function called({ name, input }: MessageOf<"tool_use">): { name: string; input: string } {
  const inner = name === "ToolCall" && input.startsWith("{") ? Object.fromEntries(members(input)) : {};
  return inner.name?.startsWith('"') && inner.input ? { name: JSON.parse(inner.name) as string, input: inner.input } : { name, input };
}

type ToolEvent = MessageOf<"permission_request" | "snapshot_request" | "permission_response" | "tool_progress" | "tool_result">;

/** A sub-agent's own sub-agents go right after it. */
function showAgent(turn: Turn, task: Task): void {
  const { items } = turn;
  const card: Item = { kind: "agent", key: task.toolUseId ?? task.id, task };
  const at = items.findLastIndex((item) => item.key === card.key);
  const kin = items.findLastIndex((item) => item.kind === "agent" && task.parentTaskId && [item.task.id, item.task.parentTaskId].includes(task.parentTaskId));
  if (at >= 0) items[at] = card;
  else if (kin >= 0) items.splice(kin + 1, 0, card);
  else add(turn, card);
}

function advanceTool(turn: Turn, event: ToolEvent): void {
  const { items } = turn;
  const at = items.findLastIndex((item) => item.key === event.toolUseId);
  // A sub-agent's request shows while it is open. The call itself is in the sub-agent's transcript.
  if ("agentId" in event) {
    if (event.type === "permission_request") add(turn, { kind: "tool", key: event.toolUseId, name: event.name, input: event.input, state: "waiting", request: event });
    else if (at >= 0) items.splice(at, 1);
    return;
  }
  const tool = items[at];
  if (tool?.kind === "tool") items[at] = { ...tool, ...toolChange(tool, event) };
}

function toolChange(tool: ToolItem, event: ToolEvent): Partial<ToolItem> {
  switch (event.type) {
    case "permission_request":
    case "snapshot_request":
      return { state: "waiting", request: event, answer: undefined };
    case "permission_response": {
      const { decision, reason = "", answers = [] } = event;
      const denied = decision === "deny" && tool.request?.type === "permission_request";
      return { state: denied ? "denied" : "running", answer: { decision, reason, answers } };
    }
    case "tool_progress":
      return { progress: event.content };
    case "tool_result": {
      const state = tool.state === "denied" ? "denied" : event.isError ? "failed" : "done";
      const whole = event.wholeBytes ? { sessionId: event.sessionId, toolUseId: event.toolUseId, bytes: event.wholeBytes } : undefined;
      return { state, output: event.output, durationMs: event.durationMs, files: event.files, reason: event.reason, whole };
    }
  }
}

function draw(draft: Draft, { message, fallback = "", turnId }: MessageOf<"a2ui">): void {
  const { surfaceId } = message;
  const display = applyOperation(draft.state.displays.get(surfaceId), message, fallback);
  if (!display) return;
  draft.set("displays", surfaceId, display);
  const turn = draft.current(turnId);
  const key = `display-${surfaceId}`;
  if (message.op !== "hide" && turn.items.findLastIndex((item) => item.key === key) < 0) add(turn, { kind: "display", key, surfaceId });
}

function end(turn: Turn, result: MessageOf<"result">): void {
  const unfinished = (item: Item): item is ToolItem => item.kind === "tool" && (item.state === "running" || item.state === "waiting");
  turn.result = result;
  turn.items = turn.items.filter((item) => !isLive(item)).map((item) => (unfinished(item) ? { ...item, state: "stopped" } : item));
}

function rewind(turns: Turn[], event: MessageOf<"rewound">): void {
  const from = turns.findLastIndex((turn) => turn.id === event.targetTurnId);
  if (from >= 0) turns.length = from;
}

import type { Display } from "./displays";
import type { Attachment, Decision, MessageOf, Rating } from "./messages";
import type { Task, Todo } from "./tasks";

/** What a session's events add up to. Nothing in it is ever changed in place. */
export interface Conversation {
  /** Without those that a retry or an edit replaced. */
  turns: Turn[];
  displays: ReadonlyMap<string, Display>;
  /** The artifact last saved from each display. */
  saved: ReadonlyMap<string, string>;
  todos: Todo[];
  /** By id, oldest first. */
  tasks: ReadonlyMap<string, Task>;
  lastEventId: number;
}

export const emptyConversation: Conversation = { turns: [], displays: new Map(), saved: new Map(), todos: [], tasks: new Map(), lastEventId: 0 };

export interface Turn {
  id: string;
  /** It opens with the user's message, or with what woke it. Text still being written comes last. */
  items: Item[];
  /** Absent until the turn ends. Its eventId is where a branch forks. */
  result?: MessageOf<"result">;
  rating: Rating;
  /** Blocks that were withdrawn, whose stray text is ignored. */
  discarded: string[];
}

/** Each has a key that is unique in its turn and never changes. */
export type Item = UserItem | TextItem | ToolItem | DisplayItem | NoticeItem | AgentItem | NotificationItem;

export interface UserItem {
  kind: "user";
  key: string;
  content: string;
  attachments: Attachment[];
  /** The display whose button or form sent it. */
  surfaceId?: string | undefined;
  time?: string | undefined;
}

export interface TextItem {
  kind: "text" | "thinking";
  key: string;
  content: string;
  /** Still being written, and not stored. */
  live: boolean;
  /** Code points in content, while live. */
  length: number;
}

export type ToolState = "running" | "waiting" | "done" | "failed" | "denied" | "stopped";

export interface ToolItem {
  kind: "tool";
  /** The tool-use id. */
  key: string;
  name: string;
  /** JSON text. */
  input: string;
  state: ToolState;
  /** What the tool last reported. It counts only while the state is "running". */
  progress?: string;
  output?: string;
  /** Set when output is an extract of a result that is stored whole. */
  whole?: WholeResult | undefined;
  /** Why it failed, if a client can help, such as "NO_STORAGE_BOUND". */
  reason?: string | undefined;
  /** What the call added to the conversation. */
  files?: Attachment[] | undefined;
  durationMs?: number | undefined;
  /** The latest request about this call. It is open while the state is "waiting". */
  request?: MessageOf<"permission_request" | "snapshot_request">;
  answer?: { decision: Decision; reason: string; answers: string[] } | undefined;
}

export interface WholeResult {
  sessionId: string;
  toolUseId: string;
  bytes: number;
}

/** Where a turn first drew or changed a display. */
export interface DisplayItem {
  kind: "display";
  key: string;
  surfaceId: string;
}

/** A sub-agent, in the place of the call that started it. */
export interface AgentItem {
  kind: "agent";
  key: string;
  task: Task;
}

export interface NotificationItem {
  kind: "notification";
  key: string;
  event: MessageOf<"notification">;
}

export interface NoticeItem {
  kind: "notice";
  key: string;
  event: MessageOf<"failover" | "mode_changed" | "paused" | "sent_back" | "compact_boundary">;
}

/** The turn that has not ended, if there is one. */
export function runningTurn({ turns }: Conversation): Turn | undefined {
  const last = turns.at(-1);
  return last?.result ? undefined : last;
}

/** The approvals, questions and snapshot requests that wait for an answer. */
export function openRequests(conversation: Conversation): MessageOf<"permission_request" | "snapshot_request">[] {
  const items = runningTurn(conversation)?.items ?? [];
  return items.flatMap((item) => (item.kind === "tool" && item.state === "waiting" && item.request ? [item.request] : []));
}

/** A turn's answer as Markdown, for copying. */
export function answerText(turn: Turn): string {
  return turn.items.flatMap((item) => (item.kind === "text" ? [item.content] : [])).join("\n\n");
}

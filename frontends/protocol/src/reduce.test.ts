import fc from "fast-check";
import { expect, test } from "vitest";
import { answerText, emptyConversation, openRequests, type Conversation } from "./conversation";
import type { SdkMessage } from "./messages";
import { reduce } from "./reduce";

type Draft = { type: SdkMessage["type"] } & Record<string, unknown>;

/** Numbers the stored events, and starts a new turn after each result. */
function log(...drafts: Draft[]): SdkMessage[] {
  let [eventId, turn] = [0, 1];
  return drafts.map((draft) => {
    const event = { sessionId: "s", turnId: `t${turn}`, ...(draft.delta ? {} : { eventId: ++eventId }), ...draft };
    if (draft.type === "result") turn++;
    return event as SdkMessage;
  });
}

const user = (content = "Hello"): Draft => ({ type: "user_text", content });
const live = (blockId: string, offset: number, content: string): Draft => ({
  type: "assistant_text",
  delta: true,
  blockId,
  offset,
  content,
});
const stored = (blockId: string, content: string): Draft => ({ type: "assistant_text", delta: false, blockId, content });
const call = (id: string): Draft => ({ type: "tool_use", id, name: "order", input: "{}" });
const ask = (toolUseId: string): Draft => ({ type: "permission_request", toolUseId });
const result: Draft = { type: "result", subtype: "success" };

test("a sub-agent takes its call's place, has its own under it, and shows a request only while it is open", () => {
  const agent = (id: string, parentTaskId?: string): Draft => ({ type: "task_updated", task: { id, type: "subagent", toolUseId: `call-${id}`, parentTaskId } });
  const asked = [user(), call("call-a"), call("call-b"), agent("a"), agent("b"), agent("c", "a"), agent("a"), { ...ask("write"), agentId: "c" }];
  const shown = (...drafts: Draft[]) => reduce(emptyConversation, log(...drafts)).turns[0]?.items.map(({ kind, key }) => `${kind} ${key}`);
  const cards = ["user event-1", "agent call-a", "agent call-c", "agent call-b"];
  expect(shown(...asked)).toEqual([...cards, "tool write"]);
  expect(shown(...asked, { type: "permission_response", toolUseId: "write", agentId: "c" }, { type: "tool_result", toolUseId: "call-a" })).toEqual(cards);
});

test("a call's latest progress replaces the one before", () => {
  const begun = log(user(), call("a"));
  const reports = ["10%", "20%"].map((content) => ({ ...begun[1], eventId: undefined, type: "tool_progress", delta: true, toolUseId: "a", content }) as SdkMessage);
  expect(fold([...begun, ...reports]).turns[0]?.items[1]).toMatchObject({ state: "running", progress: "20%" });
});

test.each([
  ['{"name":"File_read","input":{"part":8123456789012345677}}', "File_read", '{"part":8123456789012345677}'],
  ['{"name":7,"input":{}}', "ToolCall", '{"name":7,"input":{}}'],
  ['"half a call"', "ToolCall", '"half a call"'],
])("ToolCall with %s shows as %s", (outer, name, input) => {
  expect(fold(log(user(), { ...call("a"), name: "ToolCall", input: outer })).turns[0]?.items[1]).toMatchObject({ name, input });
});

const fold = (events: SdkMessage[]) => reduce(emptyConversation, events);
const answers = ({ turns }: Conversation) => turns.map(answerText);

function freeze<T>(value: T): T {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value)) Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

const block = fc.record({
  pieces: fc.array(fc.string({ unit: fc.constantFrom("a", "茶", "😀", "\n"), minLength: 1 }), { minLength: 1, maxLength: 5 }),
  reconnectAt: fc.nat(6),
  interrupted: fc.boolean(),
  discarded: fc.boolean(),
});

const session = fc.array(fc.array(block, { maxLength: 3 }), { minLength: 1, maxLength: 4 }).map((turns) => {
  const whole = new Map<string, string>();
  const drafts = turns.flatMap((blocks) => [
    user(),
    ...blocks.flatMap(({ pieces, reconnectAt, interrupted, discarded }) => {
      const id = `text-${whole.size}`;
      whole.set(id, pieces.join(""));
      const deltas = pieces.map((piece, i) => {
        const before = pieces.slice(0, i).join("");
        return i === reconnectAt ? live(id, 0, before + piece) : live(id, [...before].length, piece);
      });
      const end: Draft[] = discarded ? [{ type: "block_discarded", blockId: id }] : [stored(id, pieces.join("")), call(`call-${id}`)];
      return [...deltas, ...(interrupted ? [user("And this")] : []), ...end];
    }),
    result,
  ]);
  return { events: log(...drafts), whole };
});

test("however events are batched and repeated, a live view equals a reloaded one and is never changed in place", () => {
  fc.assert(
    fc.property(session, fc.infiniteStream(fc.nat(4)), ({ events }, dice) => {
      const roll = () => dice.next().value as number;
      let conversation = emptyConversation;
      for (let at = 0; at < events.length;) {
        const from = Math.max(0, at - roll());
        at += 1 + roll();
        conversation = freeze(reduce(conversation, events.slice(from, at)));
        const reloaded = fold(events.slice(0, at).filter((event) => event.eventId));
        const turns = conversation.turns.map((turn) => ({ ...turn, items: turn.items.filter((item) => !("live" in item && item.live)) }));
        expect({ ...conversation, turns }).toEqual(reloaded);
      }
    }),
    { seed: 1 },
  );
});

test("live text is exactly the text so far, across reconnects and astral characters", () => {
  fc.assert(
    fc.property(session, ({ events, whole }) => {
      let conversation = emptyConversation;
      for (const event of events) {
        conversation = reduce(conversation, [event]);
        if (event.type !== "assistant_text" || !event.delta) continue;
        const content = [...(whole.get(event.blockId) ?? "")].slice(0, event.offset).join("") + event.content;
        expect(conversation.turns.at(-1)?.items.at(-1)).toMatchObject({ content, live: true });
      }
    }),
    { seed: 2 },
  );
});

test("text beyond a gap is not shown", () => {
  expect(answers(fold(log(user(), live("b", 0, "The "), live("b", 10, "52"))))).toEqual(["The "]);
});

test("a request is open until it is answered, settled or its turn ends", () => {
  const snapshot: Draft = { type: "snapshot_request", toolUseId: "c" };
  const asked = [user(), call("a"), call("b"), call("c"), ask("a"), ask("b"), snapshot];
  const denial: Draft = { type: "permission_response", toolUseId: "a", decision: "deny" };
  const settled = (toolUseId: string): Draft => ({ type: "tool_result", toolUseId, output: "", isError: true, durationMs: 12 });
  const open = (...more: Draft[]) => openRequests(fold(log(...asked, ...more))).map((request) => request.toolUseId);
  expect(open()).toEqual(["a", "b", "c"]);
  expect(open(denial, settled("c"))).toEqual(["b"]);
  expect(open(result)).toEqual([]);
  expect(fold(log(...asked, denial, settled("a"), settled("c"), result)).turns[0]?.items).toMatchObject([
    { kind: "user" },
    { state: "denied" },
    { state: "stopped" },
    { state: "failed", durationMs: 12 },
  ]);
});

test("rewinding hides the replaced turns, and feedback finds an earlier one", () => {
  const turn = (text: string) => [user(), stored(text, text), result];
  const rewound: Draft = { type: "rewound", targetTurnId: "t2" };
  const feedback = (targetTurnId: string): Draft => ({ type: "feedback", targetTurnId, rating: "up" });
  const conversation = fold(
    log(...turn("one"), ...turn("two"), ...turn("three"), rewound, ...turn("again"), feedback("t1"), feedback("t3")),
  );
  expect(answers(conversation)).toEqual(["one", "again"]);
  expect(conversation.turns.map(({ rating }) => rating)).toEqual(["up", "none"]);
});

test("a turn shows each display once, keeps notices, and skips what it does not know", () => {
  const draw = (message: object): Draft => ({ type: "a2ui", message: { surfaceId: "d", ...message } });
  const conversation = fold(
    log(
      user(),
      { type: "failover" },
      { type: "not_invented_yet" } as unknown as Draft,
      draw({ op: "init", root: { type: "Text", content: "a" } }),
      draw({ op: "patch", path: [], partial: { content: "b" } }),
      { type: "compact_boundary" },
      result,
      { type: "artifact_saved", surfaceId: "d", artifactId: "x" },
    ),
  );
  expect(conversation.turns.map(({ items }) => items.map(({ kind }) => kind))).toEqual([["user", "notice", "display", "notice"]]);
  expect(conversation.displays.get("d")?.root).toEqual({ type: "Text", content: "b" });
  expect(conversation.saved.get("d")).toBe("x");
  expect(emptyConversation.displays.size).toBe(0);
});

test("a long history folds in linear time, and what does not change keeps its identity", () => {
  // A quadratic fold of this many events would outlast the test's time limit.
  const turns = Array.from({ length: 40_000 }, (_, i) => [user(), stored(`b${i}`, "Hi"), result]);
  const events = turns.flatMap((drafts, i) =>
    drafts.map((draft, j) => ({ ...draft, turnId: `t${i}`, eventId: 3 * i + j + 1 }) as SdkMessage),
  );
  const before = fold(events.slice(0, -2));
  const after = reduce(before, events.slice(-2));
  expect(after.turns.filter((turn, i) => turn === before.turns[i])).toHaveLength(39_999);
  expect(after.turns.at(-1)?.items[0]).toBe(before.turns.at(-1)?.items[0]);
  expect(after.displays).toBe(before.displays);
  expect(reduce(after, events)).toBe(after);
});

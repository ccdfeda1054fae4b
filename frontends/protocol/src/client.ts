import { createParser } from "eventsource-parser";
import type { WatchNotificationsResponseJson } from "./gen/ffai/inbox/v1/notifications_pb";
import type { WorkRequestJson } from "./gen/ffai/orchestrator/v1/planning_pb";
import type { WatchWorkResponseJson } from "./gen/ffai/orchestrator/v1/tasks_pb";
import type { SendMessageRequestJson } from "./gen/ffai/queryengine/v1/queryengine_pb";
import { parseMessage, type SdkMessage } from "./messages";

/** How to reach a server. */
export interface Connection {
  /** The language of the server's errors, as a tag. */
  language?: () => string;
  /** Empty for the page's own origin. */
  baseUrl?: string;
  /** Asked again for each attempt. */
  token: () => string | null | undefined;
  fetch?: typeof fetch;
  /** A stream that is silent for this long is dead: the server writes at least every 10 s. */
  silenceMs?: number;
  /** The first pause before trying again; it doubles up to 16 times this. */
  retryMs?: number;
}

/** The server's refusal, in its own words. */
export class RefusedError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.name = "RefusedError";
    this.status = status;
  }
}

const defaultSilenceMs = 25_000;
const defaultRetryMs = 200;

async function refusal(response: Response): Promise<RefusedError> {
  const body = (await response.json().catch(() => null)) as { message?: string } | null;
  return new RefusedError(response.status, body?.message || `HTTP ${response.status}`);
}

/** Makes one request and yields the events of each chunk, none for a heartbeat. */
async function* stream(connection: Connection, path: string, init: RequestInit): AsyncGenerator<SdkMessage[]> {
  const hangUp = new AbortController();
  let watchdog: ReturnType<typeof setTimeout> | undefined;
  const expectWithin = (ms: number) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => hangUp.abort(), ms);
  };
  const silenceMs = connection.silenceMs ?? defaultSilenceMs;
  const headers = new Headers(init.headers);
  const token = connection.token();
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (connection.language) headers.set("Accept-Language", connection.language());
  const signal = init.signal ? AbortSignal.any([init.signal, hangUp.signal]) : hangUp.signal;
  try {
    expectWithin(silenceMs);
    const response = await (connection.fetch ?? fetch)((connection.baseUrl ?? "") + path, { ...init, headers, signal, cache: "no-store" });
    if (!response.ok || !response.body) throw await refusal(response);
    const batch: SdkMessage[] = [];
    const parser = createParser({ onEvent: (event) => batch.push(parseMessage(event.data, event.id)) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      expectWithin(silenceMs);
      parser.feed(chunk.value);
      yield batch.splice(0);
    }
  } finally {
    clearTimeout(watchdog);
    hangUp.abort();
  }
}

/** Waits before the next attempt, with jitter so that clients do not return together. */
function pause(connection: Connection, failures: number, signal?: AbortSignal): Promise<void> {
  const ms = (connection.retryMs ?? defaultRetryMs) * 2 ** Math.min(failures, 4) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, ms);
    signal?.addEventListener("abort", done);
  });
}

// crypto.randomUUID is missing on pages served over plain HTTP.
export function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export type MessageRequest = Omit<SendMessageRequestJson, "idempotencyKey">;

export interface SendOptions {
  signal?: AbortSignal;
  /** Keep it with an unsent message to resend that safely after a reload. */
  idempotencyKey?: string;
  onRetry?: () => void;
}

const passingStatuses = [502, 503, 504];

/**
 * Sends a message, again and again under one Idempotency-Key, until the server
 * has stored it or refuses it. The turn's events come from watchSession.
 */
export async function sendMessage(
  connection: Connection,
  request: MessageRequest,
  { signal, idempotencyKey = randomKey(), onRetry }: SendOptions = {},
): Promise<{ sessionId: string; turnId: string }> {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": idempotencyKey };
  const init = { method: "POST", headers, body: JSON.stringify(request), signal: signal ?? null };
  for (let failures = 0; ; failures++) {
    try {
      for await (const [first] of stream(connection, "/api/agent/messages", init)) {
        if (first) return { sessionId: first.sessionId, turnId: first.turnId };
      }
    } catch (error) {
      if (error instanceof RefusedError && !passingStatuses.includes(error.status)) throw error;
    }
    signal?.throwIfAborted();
    onRetry?.();
    await pause(connection, failures, signal);
  }
}

export type WatchStatus = "live" | "reconnecting";

export interface WatchOptions<Event = SdkMessage> {
  signal: AbortSignal;
  /** The last event already seen. */
  after?: number;
  /** The first call has the whole history, so that it is drawn once. */
  onEvents: (events: Event[]) => void;
  onStatus?: (status: WatchStatus) => void;
}

/**
 * Delivers each stored event once and in order, with live text between them,
 * through any number of broken connections. It resolves when the signal aborts,
 * and rejects with a RefusedError on a 4xx.
 */
export const watchSession = (connection: Connection, sessionId: string, options: WatchOptions): Promise<void> =>
  watch(connection, `/api/agent/sessions/${encodeURIComponent(sessionId)}/events`, options, () => false);

/** The same for a digital employee's task, whose events are one turn's. It also resolves after the result. */
export const watchTask = (connection: Connection, taskId: string, options: WatchOptions): Promise<void> =>
  watch(connection, `/api/tasks/${encodeURIComponent(taskId)}/events`, options, (event) => event.type === "result");

/** The same for a conversation's requests for work. Each event is a whole request as it then stood. */
export const watchRequests = (connection: Connection, conversationId: string, options: WatchOptions<WorkRequestJson>): Promise<void> =>
  watch(connection, `/api/request-conversations/${encodeURIComponent(conversationId)}/events`, options as WatchOptions<object>, () => false);

/** Delivers how the user's notifications stand, at once and after each change. It ends as watchSession does. */
export async function watchNotifications(connection: Connection, signal: AbortSignal, onChange: (standing: WatchNotificationsResponseJson) => void): Promise<void> {
  for await (const events of resume(connection, "/api/notifications/events", 0, signal, false)) {
    if (events?.length && !signal.aborted) onChange(events.at(-1) as WatchNotificationsResponseJson);
  }
}

/** Calls onChange at once, and after the user's tasks or workflow runs change, or else the employees. It ends as watchSession does. */
export async function watchWork(connection: Connection, employees: boolean, signal: AbortSignal, onChange: () => void): Promise<void> {
  for await (const events of resume(connection, `/api/work/events?employees=${employees}`, 0, signal, false)) {
    if (events?.some((event) => (event as WatchWorkResponseJson).changed) && !signal.aborted) onChange();
  }
}

async function watch(connection: Connection, path: string, options: WatchOptions, isLast: (event: SdkMessage) => boolean): Promise<void> {
  const { signal, onEvents, onStatus } = options;
  let status: WatchStatus | undefined;
  const report = (next: WatchStatus) => {
    if (status !== next) onStatus?.((status = next));
  };
  for await (const events of resume(connection, path, options.after ?? 0, signal)) {
    if (signal.aborted) return;
    if (events?.length) onEvents(events);
    report(events ? "live" : "reconnecting");
    if (events?.some(isLast)) return;
  }
}

/** Yields batches of events, and null each time that the connection is lost. */
async function* resume(connection: Connection, path: string, after: number, signal: AbortSignal, hasHistory = true) {
  const open = (query: string) => stream(connection, path + query, { headers: { "Last-Event-ID": String(after) }, signal });
  const unseen = (events: SdkMessage[]) =>
    events.filter(({ eventId }) => {
      if (!eventId) return true;
      if (eventId <= after) return false;
      after = eventId;
      return true;
    });
  let history: SdkMessage[][] | null = hasHistory ? [] : null;
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      if (history) {
        for await (const events of open("?follow=false")) history.push(unseen(events));
        yield history.flat();
        history = null;
      }
      for await (const events of open("")) {
        failures = 0;
        yield unseen(events);
      }
    } catch (error) {
      if (error instanceof RefusedError && error.status < 500) throw error;
    }
    yield null;
    await pause(connection, failures, signal);
  }
}

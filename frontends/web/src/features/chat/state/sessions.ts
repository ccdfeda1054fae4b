import { locale } from "@ffai/i18n";
import type { Connection } from "@ffai/protocol";
import type { SessionJson } from "@ffai/protocol/gen/queryengine/v1/queryengine";
import { saveFile } from "@ffai/renderer";
import { useEffect, useState } from "react";
import { api, path, withQuery } from "../../../platform/api";
import { useQuery } from "../../../platform/query";
import { apiKey } from "../../../platform/session";
import { createStore } from "../../../platform/store";

export type Session = SessionJson & { id: string };

export const connection: Connection = { token: apiKey.get, language: locale };

export const sessionPath = (id: string) => path`/api/agent/sessions/${id}`;

const changes = createStore(0);
const refresh = () => {
  if (!document.hidden) changes.set(changes.get() + 1);
};
const otherTabs = new BroadcastChannel("ffai.sessions");
otherTabs.onmessage = refresh;
document.addEventListener("visibilitychange", refresh);

/** Has every list and description of sessions, and the list of projects, read again, in every tab. */
export function sessionsChanged() {
  refresh();
  otherTabs.postMessage(null);
}

function useFresh<T>(key: string | null, load?: (signal: AbortSignal) => Promise<T>) {
  const query = useQuery<T>(key, load);
  useEffect(() => changes.subscribe(query.reload), [query.reload]);
  return query;
}

export const useSession = (id: string | undefined) => useFresh<Session>(id ? sessionPath(id) : null);

export interface Project {
  name: string;
  title: string;
  archived?: boolean;
}

/** The user's projects, archived ones included. */
export function useProjects(): Project[] {
  const { data } = useFresh<{ projects?: (Partial<Project> & { name: string })[] }>("/api/projects");
  return data?.projects?.map(({ name, title, archived }) => ({ name, title: title || name, archived })) ?? [];
}

export interface SessionFilter {
  query?: string;
  project?: string;
  pinned?: boolean;
}

async function loadPages(filter: SessionFilter, pages: number, signal: AbortSignal) {
  const sessions = new Map<string, Session>();
  let pageToken: string | undefined;
  do {
    const page = await api.get<{ sessions?: Session[]; nextPageToken?: string }>(withQuery("/api/agent/sessions", { ...filter, pageSize: 40, pageToken }), { signal });
    for (const session of page.sessions ?? []) sessions.set(session.id, session);
    pageToken = page.nextPageToken;
  } while (pageToken && --pages > 0);
  return { sessions: [...sessions.values()], hasMore: !!pageToken };
}

const pollMs = 5000;

/** Sessions, latest first, a page at a time. */
export function useSessions(filter: SessionFilter) {
  const [pages, setPages] = useState(1);
  const query = useFresh(JSON.stringify(filter), (signal) => loadPages(filter, pages, signal));
  const { data, error, reload } = query;

  // Only the open conversation has a stream, so the others' progress is polled.
  useEffect(() => {
    if (!error && !data?.sessions.some(({ status }) => status === "running")) return;
    const timer = setTimeout(() => document.hidden || reload(), pollMs);
    return () => clearTimeout(timer);
  }, [data, error, reload]);

  const loadMore = () => {
    setPages(pages + 1);
    reload();
  };
  return { ...query, loadMore };
}

export async function updateSession(id: string, change: Pick<Session, "title" | "project" | "pinned">) {
  await api.patch(sessionPath(id), change);
  sessionsChanged();
}

export async function exportSession(id: string, format: "markdown" | "json") {
  const file = await api.get<{ fileName: string; mediaType: string; content?: string }>(withQuery(`${sessionPath(id)}/export`, { format }));
  saveFile(file.fileName, new Blob([file.content ?? ""], { type: file.mediaType }));
}

import type { ChangeJson } from "@ffai/protocol/gen/config/v1/config";
import type { GetConfigResponseJson } from "@ffai/protocol/gen/directory/v1/directory";
import { api, path } from "../../../platform/api";
import { useQuery } from "../../../platform/query";

export type Service = "directory" | "inbox" | "models" | "orchestrator" | "tools" | "workspace";

/** Creates or replaces an entry, and returns the server's warnings about it. */
export async function applyEntry(service: Service, kind: string, entry: object): Promise<string[]> {
  const { changes = [] } = await api.post<{ changes?: ChangeJson[] }>(path`/api/config/${service}`, { [kind]: [entry] });
  return changes.flatMap((change) => change.warnings ?? []);
}

export const deleteEntry = (service: Service, kind: string, name: string) => api.delete(path`/api/config/${service}/${kind}/${name}`);

/** Where entries are kept: `url` lists them by kind. */
export interface Store {
  url: string;
  apply: (kind: string, entry: { name: string }) => Promise<string[]>;
  remove: (kind: string, key: string) => Promise<unknown>;
}

// Members are most of a large organisation's directory, and few pages show them.
const withoutMembers = "/api/config/directory?withoutMembers=true";

export const storeOf = (service: Service, kind: string): Store => ({
  url: service === "directory" && !["groups", "projects"].includes(kind) ? withoutMembers : path`/api/config/${service}`,
  apply: (kind, entry) => applyEntry(service, kind, entry),
  remove: (kind, key) => deleteEntry(service, kind, key),
});

export const useDirectory = (wanted = true) => useQuery<GetConfigResponseJson>(wanted ? withoutMembers : null);

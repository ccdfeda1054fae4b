import { defineMessages } from "@ffai/i18n";
import type { ListProjectsResponseJson } from "@ffai/protocol/gen/directory/v1/projects";
import { withQuery } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { can, useMe } from "../../platform/session";
import { Choice, useDirectory, type Bound } from "../admin/kit";
import { useMemberNames } from "../admin/people/roles";
import { useSparse } from "./sparse";
import type { Config, Model } from "./types";

const useMessages = defineMessages({ en: { choose: "Choose a model" }, zh: { choose: "选择模型" } });

/** The models in force: all of them for an admin, and for others those that they may use. */
export const useModels = () => useSparse<{ details?: Model[]; demo?: boolean }>(withQuery("/api/models", { all: can(useMe(), "config.manage") }));

export const useRouterConfig = () => useSparse<Config>(can(useMe(), "config.manage") ? "/api/config/models" : null);

export const useProjects = () => useQuery<ListProjectsResponseJson>("/api/projects").data?.projects ?? [];

export const namesOf = (entries: { name?: string }[] = []) => entries.map(({ name = "" }) => name);

/** What an entry can name. Only an admin is told of people and groups. */
export function useNames() {
  const admin = can(useMe(), "config.manage");
  const directory = useDirectory(admin).data;
  const members = useMemberNames(admin);
  const own = useProjects();
  return {
    project: namesOf(directory?.projects ?? own),
    group: namesOf(directory?.groups),
    user: members.map(({ email = "" }) => email),
  };
}

interface Props extends Bound<string> {
  label: string;
  hint?: string;
  models?: Model[];
  /** What no model means. Without it, one is required. */
  none?: string;
  embedding?: boolean;
}

export function ModelChoice({ models = [], none, embedding = false, ...choice }: Props) {
  const t = useMessages();
  const offered = namesOf(models.filter((model) => !!model.embedding === embedding)).map((value) => ({ value }));
  return <Choice {...choice} required={!none} options={[{ value: "", label: none ?? t.choose }, ...offered]} />;
}

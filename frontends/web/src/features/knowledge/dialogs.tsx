import type { GetConfigResponseJson as Directory } from "@ffai/protocol/gen/directory/v1/directory";
import type { ListProjectsResponseJson } from "@ffai/protocol/gen/directory/v1/projects";
import type { GetConfigResponseJson as Models } from "@ffai/protocol/gen/modelrouter/v1/modelrouter";
import type { CollectionEntryJson, CollectionJson, CreateCollectionResponseJson, ListCollectionsResponseJson } from "@ffai/protocol/gen/workspace/v1/knowledge";
import { api } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { can, useMe } from "../../platform/session";
import { Checklist, Choice, FormDialog, Notice, Text } from "../admin/kit";
import { collectionPath, readersOf } from "./collections";
import { useMessages } from "./messages";

const inProject = "project:";

function choiceOf({ personal, project, groups = [] }: CollectionEntryJson): string {
  if (project) return inProject + project;
  return personal ? "me" : groups.length > 0 ? "groups" : "everyone";
}

/** Makes a collection, or edits the given one. */
export function CollectionDialog({ collection, onSaved, onClose }: { collection?: CollectionJson; onSaved: (id: string) => void; onClose: () => void }) {
  const t = useMessages();
  const admin = can(useMe(), "config.manage");
  const entry = collection?.entry ?? { personal: true };
  const fixed = !!collection && !!(entry.personal || entry.project);
  const projects = useQuery<ListProjectsResponseJson>(collection ? null : "/api/projects").data?.projects ?? [];
  const groups = useQuery<Directory>(admin && !fixed ? "/api/config/directory?withoutMembers=true" : null).data?.groups ?? [];
  const options = [
    ...(collection ? [] : [{ value: "me", label: t.onlyMe }]),
    ...projects.map(({ name = "" }) => ({ value: inProject + name, label: t.ofProject(name) })),
    ...(admin ? [{ value: "groups", label: t.someGroups }, { value: "everyone", label: t.everyone }] : []),
  ];

  async function save({ readers, name, description, groups = [] }: CollectionEntryJson & { readers: string }) {
    // No groups at all would mean everyone.
    if (readers === "groups" && groups.length === 0) throw new Error(t.chooseGroup);
    const project = readers.startsWith(inProject) ? readers.slice(inProject.length) : "";
    const body = { entry: { name, description, project, personal: readers === "me", groups: readers === "groups" ? groups : [] } };
    if (collection) await api.put(collectionPath(collection), body);
    onSaved((collection ?? (await api.post<CreateCollectionResponseJson>("/api/knowledge/collections", body)).collection)?.id ?? "");
  }

  return (
    <FormDialog title={collection ? t.edit : t.create} initial={{ ...entry, readers: choiceOf(entry) }} onSubmit={save} onClose={onClose}>
      {({ value, bind }) => (
        <>
          <Text required autoFocus label={t.name} {...bind("name")} />
          <Text label={t.description} {...bind("description")} />
          {!fixed && <Choice label={t.readers} hint={value.readers.startsWith(inProject) && t.projectHint} options={options} {...bind("readers")} />}
          {value.readers === "groups" && <Checklist label={t.groups} options={groups.map(({ name = "" }) => ({ value: name }))} {...bind("groups")} />}
        </>
      )}
    </FormDialog>
  );
}

export function SyncDialog({ collection, onClose }: { collection: CollectionJson; onClose: () => void }) {
  const t = useMessages();
  return (
    <FormDialog title={t.sync} submitLabel={t.syncAction} initial={{ url: "", path: "" }} onSubmit={(folder) => api.put(`${collectionPath(collection)}/folder`, folder)} onClose={onClose}>
      {({ value, bind }) => (
        <>
          <Notice tone="warning">{t.syncWarning(readersOf(t, collection.entry))}</Notice>
          <Text autoFocus label={t.syncUrl} hint={t.syncUrlHint} {...bind("url")} />
          <Text required={!value.url} label={t.syncPath} {...bind("path")} />
        </>
      )}
    </FormDialog>
  );
}

export function ModelDialog({ listed: { embeddingModel = "", pgvector }, onClose }: { listed: ListCollectionsResponseJson; onClose: () => void }) {
  const t = useMessages();
  const providers = useQuery<Models>("/api/config/models").data?.providers ?? [];
  const models = providers.flatMap(({ name, models = [] }) => models.filter((model) => model.embedding).map((model) => ({ value: `${name}/${model.name}` })));
  return (
    <FormDialog title={t.model} initial={{ embeddingModel }} onSubmit={(knowledgeSettings) => api.post("/api/config/workspace", { knowledgeSettings })} onClose={onClose}>
      {({ bind }) => (
        <>
          {!pgvector && <Notice tone="warning">{t.noPgvector}</Notice>}
          <Choice label={t.model} hint={t.modelHint} options={[{ value: "", label: t.noModel }, ...models]} {...bind("embeddingModel")} />
        </>
      )}
    </FormDialog>
  );
}

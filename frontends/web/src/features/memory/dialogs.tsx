import { formatTime } from "@ffai/i18n";
import type { GetMemoryResponseJson, MemoryEntryJson, MemoryJson, MemoryVersionJson } from "@ffai/protocol/gen/workspace/v1/memory";
import { api, path } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { FormError, Loaded } from "../../ui";
import { Badge, Choice, Dialog, FormDialog, RowButton, Text, useKit } from "../admin/kit";
import { MemoryText } from "./MemoryText";
import { useMessages } from "./messages";
import { Paragraphs } from "./Paragraphs";

export const memoryPath = ({ id = "" }: MemoryJson) => path`/api/memories/${id}`;

/** The server refuses this if someone has changed the memory since it was read. */
const update = (memory: MemoryJson, { category, description, body = "" }: MemoryEntryJson) =>
  api.patch(memoryPath(memory), { category, description, body, version: memory.version });

/** The form in which the server takes a name: "Expense policy" becomes expense-policy. */
const asName = (typed: string) => typed.normalize("NFKC").toLowerCase().match(/[\p{Ll}\p{Lo}\p{Nd}]+/gu)?.join("-") ?? typed;

interface Closing {
  onChange: () => void;
  onClose: () => void;
}

export function EditDialog({ memory, place, onChange, onClose }: { memory?: MemoryJson; place: Pick<MemoryEntryJson, "scope" | "target"> } & Closing) {
  const t = useMessages();
  const kit = useKit();
  return (
    <FormDialog<MemoryEntryJson>
      wide
      title={memory ? kit.editNamed(memory.entry?.name ?? "") : t.add}
      initial={memory?.entry ?? { scope: place.scope, target: place.target, category: "reference" }}
      onSubmit={(entry) => (memory ? update(memory, entry) : api.post("/api/memories", { entry: { ...entry, name: asName(entry.name ?? "") } })).finally(onChange)}
      onClose={onClose}
    >
      {({ bind }) => (
        <>
          {!memory && <Text label={kit.name} hint={t.nameHint} required autoFocus {...bind("name")} />}
          <Text label={t.summary} hint={t.summaryHint} required {...bind("description")} />
          <Paragraphs label={t.body} hint={t.bodyHint} {...bind("body")} />
          <Choice label={t.category} options={Object.entries(t.categories).map(([value, label]) => ({ value, label }))} {...bind("category")} />
        </>
      )}
    </FormDialog>
  );
}

export function VersionsDialog({ memory, onChange, onClose }: { memory: MemoryJson } & Closing) {
  const t = useMessages();
  const query = useQuery<GetMemoryResponseJson>(memoryPath(memory));
  const restore = useAction((version: MemoryVersionJson) => update(query.data?.memory ?? memory, version).finally(query.reload).then(onChange));
  return (
    <Dialog wide title={memory.entry?.name ?? ""} onClose={onClose}>
      <FormError error={restore.error} />
      <Loaded query={query}>
        {({ versions = [] }) =>
          versions.map((version, index) => (
            <section key={version.version} className="memory-card" aria-label={t.version(version.version ?? 0)}>
              <header>
                <strong>{t.version(version.version ?? 0)}</strong>
                <span className="memory-card-aside">
                  {index === 0 && <Badge tone="primary">{t.latest}</Badge>}
                  {index > 0 && memory.editable && (
                    <RowButton disabled={restore.pending} onClick={() => restore.run(version)}>
                      {t.restore}
                    </RowButton>
                  )}
                </span>
              </header>
              <MemoryText {...version} />
              <small className="memory-quiet">{[t.sources[version.source ?? ""], version.author, formatTime(version.createTime ?? 0)].join(" · ")}</small>
            </section>
          ))
        }
      </Loaded>
    </Dialog>
  );
}

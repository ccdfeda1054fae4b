import { Button, Input } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { ListMemoriesResponseJson, MemoryJson, MemoryScopeJson } from "@ffai/protocol/gen/workspace/v1/memory";
import { BookMarked, Search, SearchX } from "lucide-react";
import { useEffect, useState } from "react";
import { api, withQuery } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { confirm, Empty, Loaded } from "../../ui";
import { report } from "../../ui/report";
import { Named, Notice, RowButton, Select, Table, useKit } from "../admin/kit";
import { useConversationLink } from "./ConversationLink";
import { EditDialog, memoryPath, VersionsDialog } from "./dialogs";
import { placeName, useMessages } from "./messages";

const typingPauseMs = 200;

/** A place holds at most two pages. A search's answer is one. */
async function list(filter: Record<string, string | undefined>, signal: AbortSignal, pageToken = ""): Promise<MemoryJson[]> {
  const { memories = [], nextPageToken } = await api.get<ListMemoriesResponseJson>(withQuery("/api/memories", { ...filter, pageSize: 500, pageToken }), { signal });
  return nextPageToken ? [...memories, ...(await list(filter, signal, nextPageToken))] : memories;
}

/** The memories of one of some places. */
export function Memories({ places }: { places: MemoryScopeJson[] }) {
  const t = useMessages();
  const linkTo = useConversationLink();
  const kit = useKit();
  const [chosen, setChosen] = useState("0");
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState("");
  const [editing, setEditing] = useState<{ memory?: MemoryJson }>();
  const [viewing, setViewing] = useState<MemoryJson>();
  const place = places[Number(chosen)] ?? {};
  const query = useQuery(`${chosen} ${search}`, (signal) => list({ scope: place.scope, target: place.target, query: search }, signal));
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.trim()), typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed]);

  async function forget(memory: MemoryJson) {
    if (await confirm({ title: t.forgetNamed(memory.entry?.name ?? ""), body: t.forgetNote, action: t.forget, danger: true })) {
      await api.delete(memoryPath(memory)).finally(query.reload);
    }
  }

  const actions = (memory: MemoryJson) => (
    <>
      <RowButton onClick={() => setViewing(memory)}>{t.view}</RowButton>
      {memory.editable && (
        <>
          <RowButton onClick={() => setEditing({ memory })}>{kit.edit}</RowButton>
          <RowButton danger onClick={() => void forget(memory).catch(report)}>
            {t.forget}
          </RowButton>
        </>
      )}
    </>
  );
  const origin = ({ entry, author }: MemoryJson) => (entry?.scope === "conversation" ? linkTo(entry.target ?? "") : author);
  return (
    <>
      <div className="memory-filters">
        <Select aria-label={t.where} value={chosen} onChange={setChosen} options={places.map((each, index) => ({ value: String(index), label: placeName(each) }))} />
        <Input prefix={<Search size={16} aria-hidden />} aria-label={t.search} placeholder={t.search} maxLength={200} value={typed} onChange={setTyped} />
        {place.editable && place.scope !== "conversation" && (
          <Button theme="solid" onClick={() => setEditing({})}>
            {t.add}
          </Button>
        )}
      </div>
      {!place.editable && <Notice tone="plain">{t.readOnly}</Notice>}
      <Loaded query={query}>
        {(memories) => (
          <Table
            label={t.title}
            rows={memories}
            paged
            rowKey={({ id }) => id}
            columns={[
              { title: t.memory, cell: ({ entry }) => <Named name={entry?.description} note={entry?.name} /> },
              { title: t.changed, cell: (memory) => <Named name={formatTime(memory.updateTime ?? 0)} note={origin(memory)} /> },
            ]}
            actions={actions}
            empty={search ? <Empty icon={SearchX} title={kit.noMatch} /> : <Empty icon={BookMarked} title={t.empty} description={t.emptyHint} />}
          />
        )}
      </Loaded>
      {editing && <EditDialog memory={editing.memory} place={place} onChange={query.reload} onClose={() => setEditing(undefined)} />}
      {viewing && <VersionsDialog memory={viewing} onChange={query.reload} onClose={() => setViewing(undefined)} />}
    </>
  );
}

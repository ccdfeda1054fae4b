import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { ApiKeyJson, ListApiKeysResponseJson } from "@ffai/protocol/gen/directory/v1/directory";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { api, path } from "../../../platform/api";
import { signOut, useMe } from "../../../platform/session";
import { Empty, Loaded, Page } from "../../../ui";
import { Badge, FormDialog, Named, RowButton, Table, useKit, useSearchedPages, type Column } from "../kit";
import { useKeyMessages } from "./keyMessages";
import { NewKey } from "./NewKey";

/** The user's own keys or, with `everyone`, the organisation's. */
export function Keys({ everyone }: { everyone?: boolean }) {
  const t = useKeyMessages();
  const kit = useKit();
  const me = useMe();
  const { query, rows, more, box, noMatch } = useSearchedPages("/api/keys", { mine: !everyone }, (page: ListApiKeysResponseJson) => page.keys);
  const [adding, setAdding] = useState(false);
  const [revoking, setRevoking] = useState<ApiKeyJson>();
  const title = everyone ? t.title : t.ownTitle;

  async function revoke({ id = "", current }: ApiKeyJson) {
    await api.delete(path`/api/keys/${id}`);
    if (current) signOut();
    else query.reload();
  }

  const columns: Column<ApiKeyJson>[] = [
    { title: kit.name, cell: ({ name, user }) => <Named name={name || t.unnamed} note={everyone && user} /> },
    {
      title: t.kind,
      cell: ({ kind = "", mcpOnly, current, expireTime }) => (
        <Named name={<Badge tone={current ? "primary" : "plain"}>{current ? t.current : (t.kinds[mcpOnly ? "mcp" : kind] ?? kind)}</Badge>} note={expireTime && t.until(formatTime(expireTime))} />
      ),
    },
    { title: t.created, cell: ({ createTime = "", creator, user }) => <Named name={<time>{formatTime(createTime)}</time>} note={creator && creator !== user && t.by(creator)} /> },
  ];
  const add = (
    <Button theme="solid" onClick={() => setAdding(true)}>
      {t.add}
    </Button>
  );
  return (
    <Page title={title} description={everyone ? t.description : t.ownDescription} actions={add}>
      {box}
      <Loaded query={query}>
        {() => (
          <Table
            label={title}
            rows={rows}
            columns={columns}
            rowKey={({ id }) => id}
            actions={(key) => (
              <RowButton danger onClick={() => setRevoking(key)}>
                {t.revoke}
              </RowButton>
            )}
            empty={noMatch ?? <Empty icon={KeyRound} title={t.empty} />}
          />
        )}
      </Loaded>
      {more}
      {adding && (
        <NewKey
          user={me.email}
          forAnyone={everyone}
          onClose={() => {
            setAdding(false);
            query.reload();
          }}
        />
      )}
      {revoking && (
        <FormDialog danger title={t.revokeNamed(revoking.name || t.unnamed)} submitLabel={t.revoke} initial={revoking} onSubmit={revoke} onClose={() => setRevoking(undefined)}>
          {() => <p className="kit-note">{revoking.current ? t.revokingCurrent : t.revoking}</p>}
        </FormDialog>
      )}
    </Page>
  );
}

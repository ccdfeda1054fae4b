import { Button, Checkbox } from "@douyinfe/semi-ui";
import { useLanguage } from "@ffai/i18n";
import type { CreatePairingCodeResponseJson, ListPairingsResponseJson } from "@ffai/protocol/gen/inbox/v1/channels";
import { MessagesSquare } from "lucide-react";
import { useState } from "react";
import { api, path } from "../../platform/api";
import { useAction, useQuery, useRefresh } from "../../platform/query";
import { Empty, FormError, Loaded, Page } from "../../ui";
import { Badge, Named, RowButton, ShownOnce, Table } from "../admin/kit";
import { useMessages } from "./messages";
import { platformName } from "./platforms";

export default function ChatAppsPage() {
  const t = useMessages();
  const language = useLanguage();
  const query = useQuery<ListPairingsResponseJson>("/api/pairings");
  const [code, setCode] = useState<string>();
  const change = useAction((act: () => Promise<unknown>) => act().finally(query.reload));
  useRefresh(query, 3000);

  const getCode = async () => setCode((await api.post<CreatePairingCodeResponseJson>("/api/pairings/code")).code);
  const action = (
    <Button theme="solid" disabled={!query.data?.pairings?.length} onClick={() => change.run(getCode)}>
      {t.getCode}
    </Button>
  );
  return (
    <Page title={t.ownTitle} description={t.ownDescription} actions={action}>
      <FormError error={change.error} />
      <Loaded query={query}>
        {({ pairings = [] }) => (
          <Table
            label={t.ownTitle}
            rows={pairings}
            rowKey={({ channel }) => channel}
            columns={[
              { title: t.channel, cell: ({ channel, platform }) => <Named name={platformName(platform, language)} note={channel} /> },
              { title: t.account, cell: ({ by = "", account }) => <Named name={<Badge tone={by ? "success" : "plain"}>{t.by[by]}</Badge>} note={account} /> },
              {
                title: t.notify,
                cell: ({ channel = "", muted }) => (
                  <Checkbox aria-label={`${t.notify}: ${channel}`} checked={!muted} onChange={() => change.run(() => api.patch(path`/api/pairings/${channel}`, { muted: !muted }))} />
                ),
              },
            ]}
            actions={({ channel = "", by }) =>
              (by === "code" || by === "email") && (
                <RowButton danger onClick={() => change.run(() => api.delete(path`/api/pairings/${channel}`))}>
                  {t.unpair}
                </RowButton>
              )
            }
            empty={<Empty icon={MessagesSquare} title={t.none} />}
          />
        )}
      </Loaded>
      {code && <ShownOnce title={t.codeTitle} note={t.codeNote} text={`/pair ${code}`} onClose={() => setCode(undefined)} />}
    </Page>
  );
}

import type { CodeRunJson } from "@ffai/protocol/gen/tooldispatch/v1/cli";
import type { GetConfigResponseJson } from "@ffai/protocol/gen/tooldispatch/v1/tooldispatch";
import { useState } from "react";
import { api } from "../../../platform/api";
import { useAction, useQuery } from "../../../platform/query";
import { Card, Loaded, Page } from "../../../ui";
import { Lines, SettingsForm, Toggle } from "../kit";
import { useSandbox } from "./messages";
import { Heading, Limits } from "./parts";

export function CodePage() {
  const t = useSandbox();
  return (
    <Page title={t.title} description={t.description}>
      <Heading />
      <Loaded query={useQuery<GetConfigResponseJson>("/api/config/tools")}>{(stored) => <CodeForm stored={stored} />}</Loaded>
    </Page>
  );
}

type Draft = CodeRunJson & { enabled: boolean };

function CodeForm({ stored }: { stored: GetConfigResponseJson }) {
  const t = useSandbox();
  const [draft, setDraft] = useState<Draft>({ ...stored.codeRun, enabled: !!stored.capabilities?.find(({ name }) => name === "shell")?.enabled });
  const [saved, setSaved] = useState<Draft>();
  const { enabled, ...codeRun } = draft;
  const save = useAction(() => api.post("/api/config/tools", { codeRun, capabilities: [{ name: "shell", enabled }] }).then(() => setSaved(draft)));
  return (
    <SettingsForm save={save} saved={saved === draft && t.saved}>
      <Card title={t.code} description={t.codeHint}>
        <Toggle label={t.enabled} hint={t.enabledHint} value={enabled} onChange={(enabled) => setDraft({ ...draft, enabled })} />
        <Lines label={t.hosts} hint={t.hostsHint} value={draft.allowedHosts} onChange={(allowedHosts) => setDraft({ ...draft, allowedHosts })} />
        <Limits value={draft.limits} onChange={(limits) => setDraft({ ...draft, limits })} />
      </Card>
    </SettingsForm>
  );
}

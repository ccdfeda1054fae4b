import type { GetConfigResponseJson, OneDriveAppJson, StorageSettingsJson } from "@ffai/protocol/gen/storage/v1/bindings";
import { HardDrive } from "lucide-react";
import { useState } from "react";
import { api, path } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { Card, Empty, Loaded, Page } from "../../ui";
import { report } from "../../ui/report";
import { Choice, Copyable, RowButton, SecretInput, SettingsForm, Table, Text, Toggle, useDirectory } from "../admin/kit";
import { BindingDialog, useConfirmUnbinding, usePlace } from "./binding";
import { useBindingText } from "./bindingMessages";
import { useStorage, type Binding } from "./storage";

const configPath = "/api/config/storage";

export default function AdminPage() {
  const t = useBindingText();
  const config = useQuery<GetConfigResponseJson>(configPath);
  const storage = useStorage();
  const directory = useDirectory().data;
  return (
    <Page title={t.title} description={t.adminDescription}>
      <Loaded query={config}>
        {({ storageBindings = [], storageSettings = {} }) => (
          <>
            <Bindings bindings={storageBindings} kinds={storage.data?.kinds ?? []} projects={directory?.projects?.map(({ name = "" }) => name) ?? []} onChanged={config.reload} />
            <Settings stored={storageSettings} redirectUrl={storage.data?.redirectUrl} vault={directory?.secrets?.map(({ name = "" }) => name)} onSaved={storage.reload} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Bindings({ bindings, kinds, projects, onChanged }: { bindings: Binding[]; kinds: string[]; projects: string[]; onChanged: () => void }) {
  const t = useBindingText();
  const placeOf = usePlace();
  const confirmUnbinding = useConfirmUnbinding();
  const [editing, setEditing] = useState<Binding>();
  const nameOf = ({ project }: Binding) => (project ? `project:${project}` : "organization");
  const remove = async (binding: Binding) => (await confirmUnbinding()) && api.delete(configPath + path`/storageBindings/${nameOf(binding)}`).then(onChanged, report);
  const free = ["", ...projects].filter((name) => !bindings.some(({ project = "" }) => project === name));
  const isNew = editing && !bindings.includes(editing);
  const add = kinds.length > 0 && free.length > 0 && <RowButton onClick={() => setEditing({ kind: kinds[0], folder: "FFAI", project: free[0] })}>{t.add}</RowButton>;
  return (
    <Card title={t.bindings} description={t.bindingsHint} actions={add}>
      <Table
        label={t.bindings}
        rows={bindings}
        rowKey={nameOf}
        columns={[
          { title: t.appliesTo, cell: ({ project }) => project || t.organization },
          { title: t.place, cell: placeOf },
        ]}
        actions={(binding) => (
          <>
            <RowButton onClick={() => setEditing(binding)}>{t.change}</RowButton>
            <RowButton danger onClick={() => void remove(binding)}>
              {t.unbind}
            </RowButton>
          </>
        )}
        empty={<Empty icon={HardDrive} title={t.noBindings} description={kinds.length === 0 && t.noKinds} />}
      />
      {editing && (
        <BindingDialog
          title={isNew ? t.add : editing.project || t.organization}
          kinds={kinds}
          initial={editing}
          before={(form) => isNew && <Choice label={t.appliesTo} options={free.map((value) => ({ value, label: value || t.organization }))} {...form.bind("project")} />}
          onSubmit={(binding) => api.post(configPath, { storageBindings: [binding] }).then(onChanged)}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Card>
  );
}

function Settings({ stored, redirectUrl, vault, onSaved }: { stored: StorageSettingsJson; redirectUrl?: string; vault?: string[]; onSaved: () => void }) {
  const t = useBindingText();
  const [settings, setSettings] = useState(stored);
  const [saved, setSaved] = useState<StorageSettingsJson>();
  const app = settings.oneDrive ?? {};
  const save = useAction(async () => {
    await api.post(configPath, { storageSettings: { ...settings, oneDrive: app.clientId ? app : undefined } });
    setSaved(settings);
    onSaved();
  });
  const field = <K extends keyof OneDriveAppJson>(name: K) => ({
    value: app[name],
    onChange: (value: OneDriveAppJson[K]) => setSettings({ ...settings, oneDrive: { ...app, [name]: value } }),
  });
  return (
    <SettingsForm save={save} saved={saved === settings && t.saved}>
      <Card title={t.app} description={t.appHint}>
        <div className="field">{redirectUrl && <Copyable text={redirectUrl} />}</div>
        <Text label={t.clientId} hint={t.clientIdHint} {...field("clientId")} />
        <SecretInput label={t.secret} stored={!!stored.oneDrive?.clientSecret} vault={vault} {...field("clientSecret")} />
        <Text label={t.tenant} placeholder="organizations" {...field("tenant")} />
        <details className="storage-cloud">
          <summary>{t.cloud}</summary>
          <Text label={t.loginUrl} type="url" placeholder="https://login.microsoftonline.com" {...field("loginUrl")} />
          <Text label={t.graphUrl} type="url" placeholder="https://graph.microsoft.com" {...field("graphUrl")} />
        </details>
      </Card>
      <Card title={t.sharing}>
        <Toggle label={t.publicLinks} hint={t.publicLinksHint} value={settings.publicLinks} onChange={(publicLinks) => setSettings({ ...settings, publicLinks })} />
      </Card>
    </SettingsForm>
  );
}

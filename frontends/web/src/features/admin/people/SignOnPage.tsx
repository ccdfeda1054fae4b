import { Button } from "@douyinfe/semi-ui";
import type { GetConfigResponseJson } from "@ffai/protocol/gen/directory/v1/directory";
import type { IdentityProviderJson, RoleMappingJson } from "@ffai/protocol/gen/directory/v1/entries";
import { Fingerprint } from "lucide-react";
import { useState } from "react";
import { api, path, withQuery } from "../../../platform/api";
import { useAction } from "../../../platform/query";
import { useMe } from "../../../platform/session";
import { Card, FormError } from "../../../ui";
import { Choice, ConfigPage, Copyable, Lines, Named, Rows, SecretInput, ShownOnce, Text, Toggle, useDirectory, useKit } from "../kit";
import { useKeyMessages } from "./keyMessages";
import { serviceEmail } from "./NewKey";
import { roleName, usePeople, useRoleOptions } from "./roles";
import { useMessages } from "./signOnMessages";

export default function SignOnPage() {
  const t = useMessages();
  const kit = useKit();
  const people = usePeople();
  const { organization } = useMe();
  const roles = useRoleOptions();
  const directory = useDirectory();
  const { identityProviders = [], secrets = [] } = directory.data ?? {};
  // The server knows its public address better than this browser does.
  const origin = new URL(identityProviders[0]?.redirectUrl || location.href).origin;
  return (
    <ConfigPage<IdentityProviderJson>
      wide
      service="directory"
      kind="identityProviders"
      words={t}
      icon={Fingerprint}
      blank={{}}
      onChange={directory.reload}
      prepare={(value, before) => ({ ...value, clientSecret: value.clientSecret === before?.clientSecret ? undefined : value.clientSecret })}
      columns={[
        { title: kit.name, cell: ({ name, displayName, issuer }) => <Named name={displayName || name} note={issuer} /> },
        {
          title: t.mappings,
          cell: ({ roleMappings = [], defaultRole }) => <Named name={t.count(roleMappings.length)} note={t.others(defaultRole ? roleName(defaultRole) : t.refused)} />,
        },
      ]}
      fields={({ value, bind }, before) => (
        <>
          <p className="kit-note">{t.register}</p>
          <Copyable text={value.redirectUrl || origin + path`/signin/callback/${organization}/${value.name || "NAME"}`} />
          <Text label={t.displayName} placeholder="Microsoft" {...bind("displayName")} />
          <Text label={t.issuer} hint={t.issuerHint} type="url" required {...bind("issuer")} />
          <Text label={t.clientId} required {...bind("clientId")} />
          <SecretInput label={t.clientSecret} stored={!!before} vault={secrets.map(({ name = "" }) => name)} {...bind("clientSecret")} />
          <Rows<RoleMappingJson> label={t.mappings} hint={t.mappingsHint} add={t.addMapping} blank={{ role: "member" }} {...bind("roleMappings")}>
            {(mapping, change) => (
              <>
                <Text label={t.group} required value={mapping.group} onChange={(group) => change({ group })} />
                <Choice label={people.role} options={roles} value={mapping.role} onChange={(role) => change({ role })} />
              </>
            )}
          </Rows>
          <Choice label={t.defaultRole} options={[{ value: "", label: t.refused }, ...roles]} {...bind("defaultRole")} />
          <Text label={t.groupsClaim} placeholder="groups" {...bind("groupsClaim")} />
          <Lines label={t.scopes} hint={t.scopesHint} {...bind("scopes")} />
          <Lines label={t.domains} hint={t.domainsHint} placeholder="example.com" {...bind("domains")} />
          <Toggle label={t.trustEmail} hint={t.trustHint} {...bind("trustEmail")} />
        </>
      )}
    >
      <Card title={t.signInPage} description={t.signInHint}>
        <Copyable text={origin + withQuery("/signin", { org: organization })} />
      </Card>
      <Scim origin={origin} />
    </ConfigPage>
  );
}

const provisioner = { name: "provisioner", permissions: ["members.provision"], scope: "organization" };
const account = { name: "scim", role: provisioner.name };

function Scim({ origin }: { origin: string }) {
  const t = useMessages();
  const keys = useKeyMessages();
  const [key, setKey] = useState("");
  const create = useAction(async () => {
    const { roles = [], serviceAccounts = [] } = await api.get<GetConfigResponseJson>("/api/config/directory?withoutMembers=true");
    await api.post("/api/config/directory", {
      roles: roles.some(({ name }) => name === provisioner.name) ? [] : [provisioner],
      serviceAccounts: serviceAccounts.some(({ name }) => name === account.name) ? [] : [account],
    });
    setKey((await api.post<{ key: string }>("/api/keys", { user: serviceEmail(account.name), name: "SCIM" })).key);
  });
  const button = (
    <Button loading={create.pending} onClick={() => create.run()}>
      {t.scimKey}
    </Button>
  );
  return (
    <Card title={t.scim} description={t.scimHint} actions={button}>
      <FormError error={create.error} />
      <Copyable text={`${origin}/scim/v2`} />
      {key && <ShownOnce title={keys.ready} note={keys.copyNow} text={key} onClose={() => setKey("")} />}
    </Card>
  );
}

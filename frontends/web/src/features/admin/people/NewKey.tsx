import { useRef, useState } from "react";
import { api } from "../../../platform/api";
import { Choice, FormDialog, ShownOnce, Text, useDirectory } from "../kit";
import { useKeyMessages } from "./keyMessages";
import { useMemberNames } from "./roles";

export const serviceEmail = (name = "") => `${name}@service.invalid`;

/** Creates a key for `user`, or with `forAnyone` for whoever is chosen, and shows it once. */
export function NewKey({ user, forAnyone = false, mcpOnly, onClose }: { user: string; forAnyone?: boolean; mcpOnly?: boolean; onClose: () => void }) {
  const t = useKeyMessages();
  const accounts = useDirectory(forAnyone).data?.serviceAccounts ?? [];
  const members = useMemberNames(forAnyone).filter(({ manageable }) => manageable);
  const holders = [...accounts.map(({ name }) => serviceEmail(name)), ...members.map(({ email = "" }) => email)];
  const made = useRef("");
  const [key, setKey] = useState("");
  if (key) return <ShownOnce title={t.ready} note={t.copyNow} text={key} onClose={onClose} />;
  return (
    <FormDialog
      title={t.add}
      submitLabel={t.create}
      initial={{ name: "", user, mcpOnly }}
      onSubmit={async (request) => (made.current = (await api.post<{ key: string }>("/api/keys", request)).key)}
      onClose={() => (made.current ? setKey(made.current) : onClose())}
    >
      {({ bind }) => (
        <>
          <Text label={t.purpose} required autoFocus {...bind("name")} />
          {forAnyone && <Choice label={t.holder} hint={t.actsAs} options={holders.map((value) => ({ value }))} {...bind("user")} />}
        </>
      )}
    </FormDialog>
  );
}

import type { ListApiKeysResponseJson } from "@ffai/protocol/gen/directory/v1/directory";
import type { ListOwnedResponseJson } from "@ffai/protocol/gen/directory/v1/members";
import { api, path, withQuery } from "../../../platform/api";
import { useQuery } from "../../../platform/query";
import { useMe } from "../../../platform/session";
import { Loaded } from "../../../ui";
import { Choice, deleteEntry, FormDialog, Notice, Toggle, useKit } from "../kit";
import { useMessages } from "./memberMessages";
import { useMemberOptions } from "./roles";

/** Removes a member and hands on what they own. For one who is `gone`, only the latter. */
export function RemoveDialog({ email, gone, onClose }: { email: string; gone?: boolean; onClose: () => void }) {
  const t = useMessages();
  const kit = useKit();
  const query = useQuery<ListOwnedResponseJson>(path`/api/members/${email}/owned`);
  const heirs = useMemberOptions().filter(({ value }) => value !== email);
  const keys = useQuery<ListApiKeysResponseJson>(gone ? null : withQuery("/api/keys", { creator: email, pageSize: 500 }));
  // Removal ends their own keys, and not those that they saw as they made them for others.
  const madeKeys = keys.data?.keys ?? [];

  async function submit({ to, revoke }: { to: string; revoke: boolean }) {
    if (revoke) await Promise.all(madeKeys.map(({ id = "" }) => api.delete(path`/api/keys/${id}`))).finally(keys.reload);
    if (to && query.data?.owned?.length) await api.post(path`/api/members/${email}/transfer`, { to });
    if (!gone) await deleteEntry("directory", "members", email);
  }

  return (
    <FormDialog
      danger={!gone}
      title={gone ? t.transferNamed(email) : t.removeNamed(email)}
      submitLabel={gone ? t.transfer : kit.remove}
      initial={{ to: useMe().email, revoke: false }}
      onSubmit={submit}
      onClose={onClose}
    >
      {({ bind }) => (
        <>
          {!gone && <p className="kit-note">{t.removing}</p>}
          <Loaded query={query}>
            {({ owned = [] }) =>
              owned.length === 0 ? (
                <Notice tone="plain">{t.ownsNothing}</Notice>
              ) : (
                <>
                  <Notice tone="warning" lines={owned.map(({ kind = "", name }) => `${t.kinds[kind] ?? kind} · ${name}`)}>
                    {t.owns}
                  </Notice>
                  <Choice label={t.heir} options={gone ? heirs : [{ value: "", label: t.later }, ...heirs]} {...bind("to")} />
                </>
              )
            }
          </Loaded>
          {madeKeys.length > 0 && (
            <>
              <Notice tone="warning" lines={madeKeys.map(({ user, name }) => [user, name].filter(Boolean).join(" · "))}>
                {t.madeKeys}
              </Notice>
              <Toggle label={t.revokeKeys} {...bind("revoke")} />
            </>
          )}
        </>
      )}
    </FormDialog>
  );
}

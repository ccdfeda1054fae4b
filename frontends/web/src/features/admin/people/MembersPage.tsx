import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { CreateInvitationResponseJson, ListMembersResponseJson, MemberDetailsJson } from "@ffai/protocol/gen/directory/v1/members";
import { Users } from "lucide-react";
import { useState } from "react";
import { api, ApiError, path } from "../../../platform/api";
import { useAction } from "../../../platform/query";
import { useMe } from "../../../platform/session";
import { Empty, FormError, Loaded, Page } from "../../../ui";
import { applyEntry, Badge, Choice, FormDialog, Named, Notice, RowButton, ShownOnce, Table, Text, useKit, useSearchedPages, type Column } from "../kit";
import { EraseDialog, RunningErasures, useErasureMessages, useErasures } from "./Erasure";
import { useMessages } from "./memberMessages";
import { RemoveDialog } from "./RemoveDialog";
import { roleName, usePeople, useRoleOptions } from "./roles";

type Open = { dialog: "invite" } | { dialog: "role" | "link" | "remove" | "erase"; member: MemberDetailsJson } | { dialog: "transfer"; email: string };

export default function MembersPage() {
  const t = useMessages();
  const kit = useKit();
  const people = usePeople();
  const me = useMe();
  const { query, rows, more, box, noMatch } = useSearchedPages("/api/members", {}, (page: ListMembersResponseJson) => page.members);
  const roles = useRoleOptions();
  const erasures = useErasures();
  const { erase } = useErasureMessages();
  const [open, setOpen] = useState<Open>();
  const [invitation, setInvitation] = useState<CreateInvitationResponseJson & { email?: string }>();
  const close = () => {
    setOpen(undefined);
    query.reload();
    erasures.reload();
  };
  const revoke = useAction((email: string) => api.delete(path`/api/invitations/${email}`).then(query.reload));

  async function invite(request: { email?: string; role?: string }) {
    setInvitation({ ...(await api.post<CreateInvitationResponseJson>("/api/invitations", request)), email: request.email });
  }

  async function inviteNew({ email, role }: { email: string; role: string }) {
    // Inviting a member again would change their role.
    const { members = [] } = await api.get<ListMembersResponseJson>("/api/members?namesOnly=true");
    if ([...members, ...rows].some((member) => member.email === email.trim().toLowerCase())) throw new ApiError(409, { message: t.already });
    await invite({ email: email.trim(), role });
  }

  const columns: Column<MemberDetailsJson>[] = [
    { title: t.person, cell: ({ email, displayName }) => <Named name={<span>{displayName || email} {email === me.email && <Badge>{people.you}</Badge>}</span>} note={displayName && email} /> },
    { title: people.role, cell: ({ email = "", role, roleFromProvider, manageable }) => <Named name={roleName(role)} note={roleFromProvider ? t.fromProvider : !manageable && ![me.email, "operator@localhost"].includes(email) && t.beyondYou} /> },
    { title: t.state, cell: (member) => <State member={member} /> },
  ];
  const actions = (member: MemberDetailsJson) =>
    member.email !== me.email &&
    member.manageable && (
      <>
        {member.invitationExpireTime && <RowButton onClick={() => revoke.run(member.email ?? "")}>{t.revokeLink}</RowButton>}
        <RowButton onClick={() => setOpen({ dialog: "link", member })}>{t.newLink}</RowButton>
        <RowButton onClick={() => setOpen({ dialog: "role", member })}>{t.changeRole}</RowButton>
        <RowButton danger onClick={() => setOpen({ dialog: "remove", member })}>
          {kit.remove}
        </RowButton>
        <RowButton danger onClick={() => setOpen({ dialog: "erase", member })}>
          {erase}
        </RowButton>
      </>
    );

  return (
    <Page
      wide
      title={people.members}
      description={t.description}
      actions={
        <Button theme="solid" onClick={() => setOpen({ dialog: "invite" })}>
          {t.invite}
        </Button>
      }
    >
      <FormError error={revoke.error} />
      <RunningErasures query={erasures} />
      {query.data?.formerOwners?.map((email) => (
        <Notice key={email} tone="warning" action={<RowButton onClick={() => setOpen({ dialog: "transfer", email })}>{t.transfer}</RowButton>}>
          {t.stillOwns(email)}
        </Notice>
      ))}
      {box}
      <Loaded query={query}>
        {() => (
          <Table
            label={people.members}
            rows={rows}
            columns={columns}
            actions={actions}
            rowKey={(member) => member.email}
            empty={noMatch ?? <Empty icon={Users} title={t.empty} />}
          />
        )}
      </Loaded>
      {more}
      {open?.dialog === "invite" && (
        <FormDialog title={t.invite} submitLabel={t.makeLink} initial={{ email: "", role: "member" }} onSubmit={inviteNew} onClose={close}>
          {({ bind }) => (
            <>
              <Text label={t.email} type="email" required autoFocus {...bind("email")} />
              <Choice label={people.role} options={roles} {...bind("role")} />
            </>
          )}
        </FormDialog>
      )}
      {open?.dialog === "role" && (
        <FormDialog
          title={t.roleOf(open.member.email ?? "")}
          initial={{ email: open.member.email, role: open.member.role }}
          onSubmit={(member) => applyEntry("directory", "members", member)}
          onClose={close}
        >
          {({ bind }) => <Choice label={people.role} hint={open.member.roleFromProvider ? t.providerWins : t.atOnce} options={roles} {...bind("role")} />}
        </FormDialog>
      )}
      {open?.dialog === "link" && (
        <FormDialog title={t.linkFor(open.member.email ?? "")} submitLabel={t.makeLink} initial={{ email: open.member.email }} onSubmit={invite} onClose={close}>
          {() => <p className="kit-note">{t.linkDoes}</p>}
        </FormDialog>
      )}
      {open?.dialog === "remove" && <RemoveDialog email={open.member.email ?? ""} onClose={close} />}
      {open?.dialog === "erase" && <EraseDialog email={open.member.email ?? ""} onClose={close} />}
      {open?.dialog === "transfer" && <RemoveDialog gone email={open.email} onClose={close} />}
      {invitation && !open && (
        <ShownOnce
          title={t.linkFor(invitation.email ?? "")}
          note={t.passOn(formatTime(invitation.expireTime ?? 0))}
          text={invitation.url ?? ""}
          onClose={() => setInvitation(undefined)}
        />
      )}
    </Page>
  );
}

function State({ member: { state, lastSignInTime } }: { member: MemberDetailsJson }) {
  const t = useMessages();
  if (state === "invited") return <Badge tone="primary">{t.invited}</Badge>;
  if (state === "deactivated") return <Badge>{t.deactivated}</Badge>;
  return <Named name={<Badge tone="success">{t.active}</Badge>} note={lastSignInTime && t.signedIn(formatTime(lastSignInTime))} />;
}

import { defineMessages } from "@ffai/i18n";
import type { ListMembersResponseJson, ListRolesResponseJson } from "@ffai/protocol/gen/directory/v1/members";
import { useQuery } from "../../../platform/query";
import { byCode } from "../kit";

export const usePeople = defineMessages({
  en: {
    role: "Role",
    members: "Members",
    owner: "Owner",
    you: "You",
    count: (count: number) => (count === 1 ? "1 member" : `${count} members`),
    builtIn: byCode({ member: "Member", admin: "Administrator", auditor: "Auditor" }),
  },
  zh: { role: "角色", members: "成员", owner: "负责人", you: "你", count: (count) => `${count} 名成员`, builtIn: { member: "成员", admin: "管理员", auditor: "审计员" } },
});

export function roleName(role = ""): string {
  const { builtIn } = usePeople.now();
  return (Object.hasOwn(builtIn, role) && builtIn[role]) || role;
}

export const useRoles = () => useQuery<ListRolesResponseJson>("/api/roles");

/** Every role, with those that the user may not give disabled. */
export const useRoleOptions = () =>
  (useRoles().data?.roles ?? []).map(({ role, grantable }) => ({ value: role?.name ?? "", label: roleName(role?.name), disabled: !grantable }));

/** Everyone who is not deactivated, for choosing among. */
export const useMemberNames = (wanted = true) => useQuery<ListMembersResponseJson>(wanted ? "/api/members?namesOnly=true" : null).data?.members ?? [];

export const useMemberOptions = () => useMemberNames().map(({ email = "" }) => ({ value: email }));

import { defineMessages } from "@ffai/i18n";
import type { GetConfigResponseJson } from "@ffai/protocol/gen/inbox/v1/channels";
import type { PushPlatformJson } from "@ffai/protocol/gen/inbox/v1/push";
import { useState } from "react";
import { useQuery } from "../../../platform/query";
import { Field, Loaded, Page, useCommon } from "../../../ui";
import { applyEntry, Badge, byCode, deleteEntry, FormDialog, Named, RowButton, Table, Text, Toggle, useKit, type Form } from "../kit";

const useMessages = defineMessages({
  en: {
    title: "Push",
    description: "Tells browsers and phones of approvals and finished work. The keys must be those that your phone apps were built with.",
    platform: "Platform",
    platforms: byCode({ web: "Browsers", apns: "iPhone and iPad (APNs)", fcm: "Android (FCM)" }),
    state: "State",
    on: "On",
    off: "Off",
    unset: "Not set up",
    setUp: "Set up",
    key: "Key file",
    keys: byCode({ apns: "The .p8 file from Apple.", fcm: "The JSON key of a Firebase service account." }),
    keyId: "Key ID",
    teamId: "Team ID",
    topic: "Bundle ID",
    apiUrl: "API address",
    apiUrlHint: "Leave it empty for a released app. A development build needs https://api.sandbox.push.apple.com.",
    contact: "Contact email",
    contactHint: "Browsers' push services may write to it. Without one they get FFAI's address.",
    disabled: "Switch it off",
  },
  zh: {
    title: "推送",
    description: "向浏览器和手机通知待审批事项和已结束的工作。密钥必须与构建手机应用时所用的一致。",
    platform: "平台",
    platforms: { web: "浏览器", apns: "iPhone 和 iPad（APNs）", fcm: "Android（FCM）" },
    state: "状态",
    on: "已开启",
    off: "已关闭",
    unset: "未设置",
    setUp: "设置",
    key: "密钥文件",
    keys: { apns: "Apple 提供的 .p8 文件。", fcm: "Firebase 服务账号的 JSON 密钥。" },
    keyId: "密钥 ID",
    teamId: "团队 ID",
    topic: "Bundle ID",
    apiUrl: "API 地址",
    apiUrlHint: "正式发布的应用请留空。开发版本需填 https://api.sandbox.push.apple.com。",
    contact: "联系邮箱",
    contactHint: "浏览器的推送服务可能会向它发信。留空则提供 FFAI 的地址。",
    disabled: "关闭此推送方式",
  },
});

const kind = "pushPlatforms";

type Draft = PushPlatformJson & { file?: File };

export default function PushPage() {
  const t = useMessages();
  const kit = useKit();
  const common = useCommon();
  const query = useQuery<GetConfigResponseJson>("/api/config/inbox");
  const [open, setOpen] = useState<{ name: string; deleting?: boolean }>();
  const close = () => setOpen(undefined);
  const stored = (name: string) => query.data?.pushPlatforms?.find((platform) => platform.name === name);
  const save = async ({ file, ...settings }: Draft) => {
    await applyEntry("inbox", kind, file ? { ...settings, key: { value: await file.text() } } : settings);
    query.reload();
  };
  const state = (name: string) => {
    if (stored(name)?.disabled) return <Badge tone="warning">{t.off}</Badge>;
    return stored(name) || name === "web" ? <Badge tone="success">{t.on}</Badge> : <Badge>{t.unset}</Badge>;
  };
  const actions = (name: string) => (
    <>
      <RowButton onClick={() => setOpen({ name })}>{stored(name) || name === "web" ? kit.edit : t.setUp}</RowButton>
      {stored(name)?.key && (
        <RowButton danger onClick={() => setOpen({ name, deleting: true })}>
          {common.delete}
        </RowButton>
      )}
    </>
  );
  const columns = [
    { title: t.platform, cell: (name: string) => <Named name={t.platforms[name]} note={stored(name)?.topic || stored(name)?.contact} /> },
    { title: t.state, cell: state },
  ];
  const label = t.platforms[open?.name ?? ""] ?? "";
  return (
    <Page title={t.title} description={t.description}>
      <Loaded query={query}>{() => <Table label={t.title} rows={["web", "apns", "fcm"]} columns={columns} rowKey={(name) => name} actions={actions} empty={null} />}</Loaded>
      {open && !open.deleting && (
        <FormDialog<Draft> title={label} initial={stored(open.name) ?? { name: open.name }} onSubmit={save} onClose={close}>
          {(form) => fields(form, t, kit.kept)}
        </FormDialog>
      )}
      {open?.deleting && (
        <FormDialog danger title={kit.deleteNamed(label)} submitLabel={common.delete} initial={{}} onSubmit={() => deleteEntry("inbox", kind, open.name).then(query.reload)} onClose={close}>
          {() => <p className="kit-note">{kit.final}</p>}
        </FormDialog>
      )}
    </Page>
  );
}

// Not a component: a form learns which errors have an input as it binds them.
function fields({ value: { name = "", key }, set, bind }: Form<Draft>, t: ReturnType<typeof useMessages>, kept: string) {
  return (
    <>
      {name === "web" ? (
        <Text label={t.contact} hint={t.contactHint} type="email" {...bind("contact")} />
      ) : (
        <Field label={t.key} hint={key ? `${t.keys[name]} ${kept}` : t.keys[name]} error={bind("key").error}>
          {({ validateStatus: _, ...control }) => <input {...control} type="file" required={!key} onChange={(event) => set({ file: event.target.files?.[0] })} />}
        </Field>
      )}
      {name === "apns" && (
        <>
          <Text label={t.keyId} required {...bind("keyId")} />
          <Text label={t.teamId} required {...bind("teamId")} />
          <Text label={t.topic} required placeholder="com.example.ffai" {...bind("topic")} />
          <Text label={t.apiUrl} hint={t.apiUrlHint} {...bind("apiUrl")} />
        </>
      )}
      <Toggle label={t.disabled} {...bind("disabled")} />
    </>
  );
}

import { defineMessages } from "@ffai/i18n";
import type { GetConfigResponseJson, OrganizationProfileJson } from "@ffai/protocol/gen/workspace/v1/workspace";
import { useState } from "react";
import { Link } from "wouter";
import { api } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { Card, Loaded, Page } from "../../ui";
import { Choice, SettingsForm, Toggle } from "../admin/kit";
import "./memory.css";
import { languages } from "./messages";
import { Paragraphs } from "./Paragraphs";

const useMessages = defineMessages({
  en: {
    title: "Organisation profile",
    description: "The agent is told this in every conversation, so any member can learn it.",
    about: "About the organisation",
    aboutHint: "What it does, for whom, and the words it uses. Up to 2,000 characters.",
    instructions: "Instructions",
    instructionsHint: "How the agent should work here. Up to 4,000 characters.",
    language: "Default language",
    languageHint: "Used when a member's language is unclear.",
    none: "None",
    memory: "Memory",
    shared: "Open the organisation's memory",
    accept: "Accept a conversation's own memories without review",
    acceptHint: "They apply to that conversation alone. All other proposals still wait for a person.",
    saved: "Saved.",
  },
  zh: {
    title: "组织档案",
    description: "这些内容会在每个对话中提供给智能体，因此任何成员都可能得知。",
    about: "组织简介",
    aboutHint: "业务、客户和常用术语。最多 2,000 个字符。",
    instructions: "工作要求",
    instructionsHint: "智能体在本组织应如何工作。最多 4,000 个字符。",
    language: "默认语言",
    languageHint: "无法判断成员的语言时使用。",
    none: "不指定",
    memory: "记忆",
    shared: "查看组织记忆",
    accept: "单个对话的记忆无需审核，自动接受",
    acceptHint: "这类记忆只在该对话中生效。其他提案仍需人工审核。",
    saved: "已保存。",
  },
});

export default function ProfilePage() {
  const t = useMessages();
  const query = useQuery<GetConfigResponseJson>("/api/config/workspace");
  return (
    <Page title={t.title} description={t.description}>
      <Loaded query={query}>{(stored) => <ProfileForm stored={stored} />}</Loaded>
    </Page>
  );
}

function ProfileForm({ stored }: { stored: GetConfigResponseJson }) {
  const t = useMessages();
  const [config, setConfig] = useState({ organizationProfile: stored.organizationProfile ?? {}, memorySettings: stored.memorySettings ?? {} });
  const [saved, setSaved] = useState<typeof config>();
  const save = useAction(() => api.post("/api/config/workspace", config).then(() => setSaved(config)));
  const bind = (field: keyof OrganizationProfileJson) => ({
    value: config.organizationProfile[field],
    error: save.fieldError(field),
    onChange: (value: string) => setConfig({ ...config, organizationProfile: { ...config.organizationProfile, [field]: value } }),
  });
  return (
    <SettingsForm save={save} saved={saved === config && t.saved} fields={["about", "instructions"]}>
      <Paragraphs label={t.about} hint={t.aboutHint} {...bind("about")} />
      <Paragraphs label={t.instructions} hint={t.instructionsHint} {...bind("instructions")} />
      <Choice label={t.language} hint={t.languageHint} options={[{ value: "", label: t.none }, ...languages]} {...bind("language")} />
      <Card title={t.memory} actions={<Link href="/memory/organization">{t.shared}</Link>}>
        <Toggle
          label={t.accept}
          hint={t.acceptHint}
          value={config.memorySettings.acceptConversationProposals}
          onChange={(acceptConversationProposals) => setConfig({ ...config, memorySettings: { acceptConversationProposals } })}
        />
      </Card>
    </SettingsForm>
  );
}

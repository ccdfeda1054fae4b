import { defineMessages } from "@ffai/i18n";
import type { GetModesResponseJson } from "@ffai/protocol/gen/tooldispatch/v1/permissions";
import { useModeWords } from "@ffai/renderer";
import { useState } from "react";
import { api } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { Card, Loaded, Page } from "../../ui";
import { byCode, Checklist, Choice, SettingsForm, Toggle } from "../admin/kit";

const useMessages = defineMessages({
  en: {
    title: "Modes and switches",
    description: "How much the agent may do without asking, and what it can reach at all. A rule that denies a tool holds in every mode.",
    modes: "Permission modes",
    allowed: "Modes that people may choose",
    allowedHint: "A chat in a mode that you take away becomes no looser than the default.",
    needsRole: (meaning: string, permission: string) => `${meaning}. Only for roles with ${permission}`,
    default: "A new chat starts in",
    switches: "Capabilities",
    switchesHint: "While one is off, the tools behind it are unavailable, whatever the mode.",
    capabilities: byCode({ network: "Network requests", shell: "System commands", install: "Installing packages", browser: "Browser automation", computer: "Desktop control", localShell: "Commands on users’ own computers" }),
    saved: "Saved.",
  },
  zh: {
    title: "模式与能力开关",
    description: "智能体无需询问能做多少事，以及它能使用哪些能力。禁止类规则在任何模式下都有效。",
    modes: "权限模式",
    allowed: "成员可以选择的模式",
    allowedHint: "某个模式被取消后，处于该模式的对话不会比默认模式更宽松。",
    needsRole: (meaning, permission) => `${meaning}。仅限拥有 ${permission} 权限的角色`,
    default: "新对话的默认模式",
    switches: "能力",
    switchesHint: "关闭后，依赖该能力的工具在任何模式下都不可用。",
    capabilities: { network: "网络请求", shell: "系统命令", install: "安装软件包", browser: "浏览器自动化", computer: "桌面操控", localShell: "在用户自己的电脑上运行命令" },
    saved: "已保存。",
  },
});

/** Every mode, tightest first, and the permission that it needs. */
const permissions: Record<string, string> = { ask: "", scripted: "agent.scripted", default: "", acceptEdits: "", bypass: "agent.bypass" };

export default function ModesPage() {
  const t = useMessages();
  return (
    <Page title={t.title} description={t.description}>
      <Loaded query={useQuery<GetModesResponseJson>("/api/modes")}>{(stored) => <ModesForm stored={stored} />}</Loaded>
    </Page>
  );
}

function ModesForm({ stored }: { stored: GetModesResponseJson }) {
  const t = useMessages();
  const wordsFor = useModeWords();
  const [config, setConfig] = useState({ permissionModes: stored.modes ?? {}, capabilities: stored.capabilities ?? [] });
  const [saved, setSaved] = useState<typeof config>();
  const save = useAction(() => api.post("/api/config/tools", config).then(() => setSaved(config)));
  const { allowed = [], default: initial = "default" } = config.permissionModes;
  // The default is always allowed, which also keeps the list from being empty and so meaning all.
  const setModes = (next: string[], first: string) => setConfig({ ...config, permissionModes: { allowed: [...new Set([...next, first])], default: first } });
  const options = Object.entries(permissions).map(([value, permission]) => {
    const { name, meaning } = wordsFor(value);
    return { value, label: name, note: permission ? t.needsRole(meaning, permission) : meaning };
  });
  return (
    <SettingsForm save={save} saved={saved === config && t.saved}>
      <Card title={t.modes}>
        <Choice label={t.default} options={options.filter(({ value }) => !permissions[value])} value={initial} onChange={(first) => setModes(allowed, first)} />
        <Checklist label={t.allowed} hint={t.allowedHint} options={options} value={allowed} onChange={(next) => setModes(next, initial)} />
      </Card>
      <Card title={t.switches} description={t.switchesHint}>
        {config.capabilities.map(({ name = "", enabled }, index) => (
          <Toggle
            key={name}
            label={t.capabilities[name] ?? name}
            value={enabled}
            onChange={(enabled) => setConfig({ ...config, capabilities: config.capabilities.with(index, { name, enabled }) })}
          />
        ))}
      </Card>
    </SettingsForm>
  );
}

import { defineMessages } from "@ffai/i18n";
import type { GetConfigResponseJson } from "@ffai/protocol/gen/tooldispatch/v1/tooldispatch";
import type { TestSearchResponseJson, WebFetchJson, WebSearchJson } from "@ffai/protocol/gen/tooldispatch/v1/web";
import { useState } from "react";
import { api } from "../../../platform/api";
import { useAction, useQuery } from "../../../platform/query";
import { Card, Loaded, Page } from "../../../ui";
import { Choice, Lines, Notice, RowButton, SecretInput, SettingsForm, TestDialog, Text, Toggle, useDirectory, useKit } from "../kit";

const useMessages = defineMessages({
  en: {
    title: "Web search and pages",
    description: "What the agent can look up on the web. Both need the capability “Network requests”.",
    search: "Search",
    searchHint: "The agent’s queries go to this provider without asking.",
    provider: "Provider",
    none: "None",
    url: "URL",
    urlHint: "Its settings.yml must list json under search.formats.",
    key: "API key",
    fetch: "Pages",
    enabled: "Let the agent read web pages",
    enabledHint: "It asks first, unless the user or a search gave the address.",
    allowed: "Allowed domains",
    allowedHint: "One a line, subdomains included. Empty or * allows every public site.",
    denied: "Denied domains",
    deniedHint: "These win, and are left out of search results too.",
    saved: "Saved.",
    failed: "The search failed.",
    found: (count: number) => `A search for “example” found ${count === 1 ? "1 page" : `${count} pages`}.`,
  },
  zh: {
    title: "联网搜索与网页",
    description: "智能体可以在网上查阅哪些内容。两者都需要开启“网络请求”能力。",
    search: "搜索",
    searchHint: "智能体的查询会直接发送给该服务商，不会询问。",
    provider: "服务商",
    none: "无",
    url: "URL",
    urlHint: "其 settings.yml 的 search.formats 中须包含 json。",
    key: "API 密钥",
    fetch: "网页",
    enabled: "允许智能体读取网页",
    enabledHint: "除非网址来自用户或搜索结果，否则会先询问。",
    allowed: "允许的域名",
    allowedHint: "每行一个，包含子域名。留空或填 * 表示所有公开网站。",
    denied: "禁止的域名",
    deniedHint: "优先于允许的域名，也不会出现在搜索结果中。",
    saved: "已保存。",
    failed: "搜索失败。",
    found: (count) => `搜索“example”，找到 ${count} 个网页。`,
  },
});

export default function WebPage() {
  const t = useMessages();
  return (
    <Page title={t.title} description={t.description}>
      <Loaded query={useQuery<GetConfigResponseJson>("/api/config/tools")}>{(stored) => <WebForm stored={stored} />}</Loaded>
    </Page>
  );
}

function WebForm({ stored }: { stored: GetConfigResponseJson }) {
  const t = useMessages();
  const kit = useKit();
  const vault = useDirectory().data?.secrets?.map(({ name = "" }) => name);
  const [first] = useState({ webSearch: stored.webSearch ?? { provider: "none" }, webFetch: stored.webFetch ?? { enabled: false } });
  const [config, setConfig] = useState(first);
  const [saved, setSaved] = useState(first);
  const [testing, setTesting] = useState(false);
  const save = useAction(() => api.post("/api/config/tools", config).then(() => setSaved(config)));
  const { webSearch, webFetch } = config;
  const setSearch = (next: WebSearchJson) => setConfig({ ...config, webSearch: next });
  const setFetch = (change: WebFetchJson) => setConfig({ ...config, webFetch: { ...webFetch, ...change } });
  const providers = [{ value: "none", label: t.none }, { value: "searxng", label: "SearXNG" }, { value: "brave", label: "Brave Search" }];
  const testable = webSearch === saved.webSearch && webSearch.provider !== "none";
  return (
    <>
      <SettingsForm save={save} saved={saved === config && saved !== first && t.saved}>
        <Card title={t.search} description={t.searchHint} actions={testable && <RowButton onClick={() => setTesting(true)}>{kit.test}</RowButton>}>
          <Choice label={t.provider} options={providers} value={webSearch.provider} onChange={(provider) => setSearch(provider === saved.webSearch.provider ? saved.webSearch : { provider })} />
          {webSearch.provider === "searxng" && <Text label={t.url} hint={t.urlHint} type="url" required value={webSearch.url} onChange={(url) => setSearch({ ...webSearch, url })} />}
          {webSearch.provider === "brave" && <SecretInput label={t.key} stored={!!webSearch.apiKey} vault={vault} value={webSearch.apiKey} onChange={(apiKey) => setSearch({ ...webSearch, apiKey })} />}
        </Card>
        <Card title={t.fetch}>
          <Toggle label={t.enabled} hint={t.enabledHint} value={webFetch.enabled} onChange={(enabled) => setFetch({ enabled })} />
          <Lines label={t.allowed} hint={t.allowedHint} value={webFetch.allowedDomains} onChange={(allowedDomains) => setFetch({ allowedDomains })} />
          <Lines label={t.denied} hint={t.deniedHint} value={webFetch.deniedDomains} onChange={(deniedDomains) => setFetch({ deniedDomains })} />
        </Card>
      </SettingsForm>
      {testing && (
        <TestDialog<TestSearchResponseJson> name={t.search} url="/api/web-search/test" failed={t.failed} onClose={() => setTesting(false)}>
          {({ results = [] }) => (
            <Notice tone="success" lines={results.map(({ url = "" }) => url)}>
              {t.found(results.length)}
            </Notice>
          )}
        </TestDialog>
      )}
    </>
  );
}

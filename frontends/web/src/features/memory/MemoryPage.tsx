import { Button } from "@douyinfe/semi-ui";
import type { ListEmployeesResponseJson } from "@ffai/protocol/gen/orchestrator/v1/employees";
import type { ListMemoryProposalsResponseJson, ListMemoryScopesResponseJson, MemoryScopeJson } from "@ffai/protocol/gen/workspace/v1/memory";
import { useState } from "react";
import { Link, useParams } from "wouter";
import { api } from "../../platform/api";
import { useQuery, type Query } from "../../platform/query";
import { confirm, Empty, Loaded, Page } from "../../ui";
import { report } from "../../ui/report";
import { Badge } from "../admin/kit";
import { useConversationLink } from "./ConversationLink";
import { Memories } from "./Memories";
import { useMessages } from "./messages";
import { ProposalCard } from "./ProposalCard";

const scopesOf = { mine: ["user", "conversation"], projects: ["project"], organization: ["organization", "agent", "channel"], review: [] as string[] };
const tabs = Object.keys(scopesOf) as (keyof typeof scopesOf)[];
const conversations: MemoryScopeJson = { scope: "conversation", editable: true };

export default function MemoryPage() {
  const t = useMessages();
  const wanted = useParams().tab;
  const tab = tabs.find((name) => name === wanted) ?? "mine";
  const all = useQuery<ListMemoryScopesResponseJson>("/api/memory-scopes");
  const queue = useQuery<ListMemoryProposalsResponseJson>("/api/memory-proposals");
  const employees = useQuery<ListEmployeesResponseJson>(tab === "organization" ? "/api/employees" : null).data?.employees ?? [];
  const waiting = queue.data?.proposals?.length ?? 0;
  const [clearings, setClearings] = useState(0);

  async function forgetAll() {
    if (!(await confirm({ title: t.forgetAllTitle, body: t.forgetAllNote, action: t.forget, danger: true }))) return;
    await api.delete("/api/me/memories");
    setClearings(clearings + 1);
    queue.reload();
  }

  return (
    <Page title={t.title} description={t.about}>
      <nav className="memory-tabs" aria-label={t.title}>
        {tabs.map((name) => (
          <Link key={name} href={`/memory/${name}`} aria-current={name === tab ? "page" : undefined}>
            {t.tabs[name]} {name === "review" && waiting > 0 && <Badge tone="primary">{waiting}</Badge>}
          </Link>
        ))}
      </nav>
      {tab === "review" ? (
        <Queue query={queue} />
      ) : (
        <Loaded query={all}>
          {({ scopes = [] }) => {
            // The server lists an employee's place only once it holds something.
            const agents = scopes.filter(({ scope }) => scope === "agent");
            const empty = employees.map(({ entry }) => ({ ...agents[0], target: entry?.name ?? "" })).filter(({ target }) => !agents.some((agent) => agent.target === target));
            const places = [...scopes, ...empty, conversations].filter(({ scope = "" }) => scopesOf[tab].includes(scope));
            return places.length > 0 ? <Memories key={`${tab} ${clearings}`} places={places} /> : <Empty title={t.noProjects} />;
          }}
        </Loaded>
      )}
      {tab === "mine" && (
        <Button className="memory-forget-all" theme="borderless" type="danger" onClick={() => void forgetAll().catch(report)}>
          {t.forgetAll}
        </Button>
      )}
    </Page>
  );
}

function Queue({ query }: { query: Query<ListMemoryProposalsResponseJson> }) {
  const t = useMessages();
  const linkTo = useConversationLink();
  return (
    <Loaded query={query}>
      {({ proposals = [] }) =>
        proposals.length === 0 ? (
          <Empty title={t.noProposals} />
        ) : (
          proposals.map((proposal) => (
            <ProposalCard key={proposal.id} proposal={proposal} onChange={query.reload}>
              {proposal.sessionId ? linkTo(proposal.sessionId) : t.from(proposal.user ?? "")}
            </ProposalCard>
          ))
        )
      }
    </Loaded>
  );
}

import type { ListRequestsResponseJson, ListScheduleProposalsResponseJson } from "@ffai/protocol/gen/orchestrator/v1/planning";
import type { ListMemoryProposalsResponseJson } from "@ffai/protocol/gen/workspace/v1/memory";
import { ClipboardCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { api, path } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { Empty, Loaded, Page } from "../../ui";
import { useConversationLink } from "../memory/ConversationLink";
import { ProposalCard } from "../memory/ProposalCard";
import { useLive } from "../work/useLive";
import { useMessages } from "./messages";
import { PlanCard } from "./PlanCard";
import { ScheduleCard } from "./ScheduleCard";

async function loadQueue(signal: AbortSignal) {
  const [{ requests: plans = [] }, { proposals: schedules = [] }, { proposals: memories = [] }] = await Promise.all([
    api.get<ListRequestsResponseJson>("/api/requests?waiting=true", { signal }),
    api.get<ListScheduleProposalsResponseJson>("/api/schedule-proposals", { signal }),
    api.get<ListMemoryProposalsResponseJson>("/api/memory-proposals", { signal }),
  ]);
  return { plans, schedules, memories };
}

function Group({ title, children }: { title: string; children: ReactNode[] }) {
  return children.length === 0 ? null : (
    <section className="request-group" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export default function ReviewPage() {
  const t = useMessages();
  const queue = useQuery("review", loadQueue);
  useLive(queue);
  const linkTo = useConversationLink();
  const source = (conversationId = "") => (
    <Link className="memory-card-aside" href={path`/work/requests/${conversationId}`}>
      {t.open}
    </Link>
  );
  return (
    <Page title={t.review} description={t.reviewAbout}>
      <Loaded query={queue}>
        {({ plans, schedules, memories }) => (
          <>
            {plans.length + schedules.length + memories.length === 0 && <Empty icon={ClipboardCheck} title={t.nothing} />}
            <Group title={t.plans}>
              {plans.map((request) => (
                <PlanCard key={request.id} request={request} onChange={queue.reload}>
                  {source(request.conversationId)}
                </PlanCard>
              ))}
            </Group>
            <Group title={t.proposedSchedules}>
              {schedules.map((proposal) => (
                <ScheduleCard key={`${proposal.requestId} ${proposal.index}`} proposal={proposal} onChange={queue.reload}>
                  {source(proposal.conversationId)}
                </ScheduleCard>
              ))}
            </Group>
            <Group title={t.proposedMemories}>
              {memories.map((proposal) => (
                <ProposalCard key={proposal.id} proposal={proposal} onChange={queue.reload}>
                  {proposal.sessionId ? linkTo(proposal.sessionId) : t.from(proposal.user ?? "")}
                </ProposalCard>
              ))}
            </Group>
          </>
        )}
      </Loaded>
    </Page>
  );
}

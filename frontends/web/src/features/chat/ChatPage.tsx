import { openRequests, RefusedError, runningTurn, type Attachment, type MessageRequest, type SdkMessage } from "@ffai/protocol";
import { Folder, MessageSquareOff, SquarePen, WifiOff } from "lucide-react";
import { lazy, Suspense, useCallback, useEffect, useEffectEvent, useState } from "react";
import { Link, useLocation, useParams, useSearchParams } from "wouter";
import { api } from "../../platform/api";
import { useOwner } from "../../platform/kept";
import { useStore } from "../../platform/store";
import { Empty, ErrorState, Loading, SidebarButton, sidebarOpen, useTitle } from "../../ui";
import { narrow } from "../../ui/Page";
import { report } from "../../ui/report";
import { BudgetWatch } from "../budgets/BudgetWatch";
import "./chat.css";
import { Composer } from "./composer/Composer";
import { Drawer } from "./Drawer";
import { useMessages } from "./messages";
import { SessionMenu } from "./sidebar/SessionMenu";
import { useChoices } from "./state/choices";
import { blank, openDraft } from "./state/draft";
import { outboxOf, sessionOf } from "./state/outbox";
import { sessionPath, sessionsChanged, useProjects, useSession, type Session } from "./state/sessions";
import { useConversation } from "./state/useConversation";
import { Transcript } from "./transcript/Transcript";
import { useLatest } from "./useLatest";
import { DemoNotice, Greeting, Starters } from "./Welcome";

const ContextMeter = lazy(() => import("../context/ContextMeter"));
const StorageOnboarding = lazy(() => import("../files/Onboarding"));
const TaskPanel = lazy(() => import("../tasks/TaskPanel"));
const SubAgentBar = lazy(() => import("../tasks/SubAgentBar"));

/** Sends to the open conversation, with the chosen model and modes. Resolves to the refusal, if there is one. */
export type Send = (request: MessageRequest, attachments?: Attachment[]) => Promise<Error | undefined>;

const changesSession = ({ type }: SdkMessage) => ["user_text", "notification", "permission_request", "permission_response", "mode_changed", "compact_boundary", "result"].includes(type);

export default function ChatPage() {
  const { id } = useParams<{ id?: string }>();
  return <Chat key={id} sessionId={id} />;
}

function Chat({ sessionId }: { sessionId?: string }) {
  const t = useMessages();
  const owner = useOwner();
  const project = useSearchParams()[0].get("project") ?? undefined;
  const outbox = outboxOf(owner);
  const [draft] = useState(() => openDraft(owner, sessionId));
  const [surfaceId, setSurfaceId] = useState<string>();
  const session = useSession(sessionId).data;
  const choices = useChoices(session);

  const { conversation, status, error } = useConversation(sessionId, (events, isHistory) => {
    outbox.settle(events);
    const isNews = justStarted.delete(sessionId) || !isHistory;
    if (isNews && events.some(changesSession)) sessionsChanged();
    // A new display opens itself, except on a phone, where it would cover the answer.
    const drawn = events.filter((event) => event.type === "a2ui").findLast(({ message }) => message.op === "init");
    if (isNews && drawn && !narrow.matches) setSurfaceId(drawn.message.surfaceId);
  });
  const outgoing = useStore(outbox.entries).filter((entry) => sessionOf(entry) === sessionId);
  const opening = useOpenWhenStarted(sessionId, (started) => {
    justStarted.add(started);
    openDraft(owner, started).add(draft.get());
    draft.set(blank);
  });
  const pending = opening ? [opening] : outgoing;

  const send = useLatest<Send>((request, attachments = []) =>
    outbox.send({ ...choices.request, ...(sessionId ? { sessionId } : { project }), ...request }, attachments, conversation.lastEventId),
  );
  const closeDrawer = useCallback(() => setSurfaceId(undefined), []);
  const display = surfaceId === undefined ? undefined : conversation.displays.get(surfaceId);
  const isNew = !sessionId && pending.length === 0;
  const stop = sessionId && runningTurn(conversation) ? () => void api.post(`${sessionPath(sessionId)}/cancel`).catch(report) : undefined;
  useTitle(session ? session.title || t.untitled : "");

  if (error) return <Unavailable error={error} />;
  return (
    <div className="chat">
      <div className={isNew ? "chat-column chat-new" : "chat-column"}>
        <Header session={session} project={project} isNew={!sessionId} onCompact={stop || session?.rootSessionId ? undefined : () => void send({ text: "/compact" })} />
        {(status === "reconnecting" || pending.some((entry) => entry.retrying)) && (
          <p className="chat-offline" role="alert">
            <WifiOff size={15} aria-hidden />
            {t.reconnecting}
          </p>
        )}
        {isNew ? (
          <Greeting />
        ) : status === "loading" && pending.length === 0 ? (
          <div className="chat-loading">
            <Loading />
          </div>
        ) : (
          <Transcript sessionId={sessionId ?? ""} conversation={conversation} pending={pending} draft={draft} send={send} onOpenDisplay={setSurfaceId} />
        )}
        <div className="chat-foot">
          {choices.demo && <DemoNotice />}
          <Suspense>
            {isNew && !choices.demo && <StorageOnboarding />}
            {sessionId && conversation.todos.length + conversation.tasks.size > 0 && <TaskPanel sessionId={sessionId} conversation={conversation} />}
            {session?.rootSessionId && <SubAgentBar rootSessionId={session.rootSessionId} onStop={stop} />}
          </Suspense>
          <BudgetWatch conversation={conversation} refusal={pending.at(-1)?.error} project={session?.project ?? project} />
          <Composer
            draft={draft}
            choices={choices}
            project={session?.project ?? project}
            // A second message has no conversation to join until the first has made one.
            blocked={!sessionId && pending.some((entry) => !entry.error)}
            asked={openRequests(conversation).some(({ type }) => type === "permission_request")}
            onSend={({ text, attachments }) => void send({ text }, attachments)}
            onStop={stop}
          />
        </div>
        {isNew && <Starters demo={choices.demo} onPick={(text) => void send({ text })} />}
      </div>
      {sessionId && <Drawer sessionId={sessionId} conversation={conversation} display={display?.hidden ? undefined : display} send={send} onClose={closeDrawer} />}
    </div>
  );
}

/** Sessions that this page has just started, whose history is therefore news. */
const justStarted = new Set<string | undefined>();

/** On the page for a new chat, goes to the session that a message starts, and returns that message meanwhile. */
function useOpenWhenStarted(sessionId: string | undefined, beforeLeaving: (started: string) => void) {
  const [, navigate] = useLocation();
  const { entries } = outboxOf(useOwner());
  const [earlier] = useState(() => new Set(entries.get().flatMap((entry) => (entry.stored ? [entry.key] : []))));
  const first = useStore(entries).find((entry) => !sessionId && !entry.request.sessionId && entry.stored && !earlier.has(entry.key));
  const started = first?.stored?.sessionId;
  const leave = useEffectEvent((id: string) => {
    beforeLeaving(id);
    navigate(`/c/${id}`);
  });
  useEffect(() => {
    if (started) leave(started);
  }, [started]);
  return first;
}

/** A conversation outlasts its project, which then has no page to open. */
function ProjectLink({ name }: { name: string }) {
  const title = useProjects().find((project) => project.name === name)?.title;
  const label = (
    <>
      <Folder size={14} aria-hidden />
      <span className="ellipsis">{title ?? name}</span>
    </>
  );
  return title ? <Link href={`/project/${encodeURIComponent(name)}`} className="chat-project">{label}</Link> : <span className="chat-project">{label}</span>;
}

function Header({ session, project, isNew, onCompact }: { session?: Session; project?: string; isNew: boolean; onCompact?: () => void }) {
  const t = useMessages();
  const sidebar = useStore(sidebarOpen);
  const folder = isNew ? project : session?.project;
  return (
    <header className="chat-header">
      <SidebarButton />
      {folder && <ProjectLink name={folder} />}
      {session && <h1 className="ellipsis">{session.title || t.untitled}</h1>}
      {session && !session.rootSessionId && <SessionMenu session={session} />}
      <Suspense>{session?.contextTokens ? <ContextMeter tokens={session.contextTokens} window={session.contextWindow ?? 0} onCompact={onCompact} /> : null}</Suspense>
      {!isNew && !sidebar && (
        <Link href="/" className="icon-button chat-start" aria-label={t.newChat} title={t.newChat}>
          <SquarePen size={17} aria-hidden />
        </Link>
      )}
    </header>
  );
}

function Unavailable({ error }: { error: Error }) {
  const t = useMessages();
  return (
    <>
      <Header isNew={false} />
      {error instanceof RefusedError && [400, 404].includes(error.status) ? (
        <Empty icon={MessageSquareOff} title={t.gone}>
          <Link href="/">{t.newChat}</Link>
        </Empty>
      ) : (
        <ErrorState error={error} retry={() => location.reload()} />
      )}
    </>
  );
}

import { Folder, FolderOpen, Plus, Search, SquarePen } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { Link, useLocation } from "wouter";
import { withQuery } from "../../../platform/api";
import { sidebarOpen } from "../../../ui";
import { useMessages as useChatMessages } from "../messages";
import { useProjects, useSessions, type Session } from "../state/sessions";
import { useMessages } from "./messages";
import { ListEnd, Rows } from "./Rows";
import "./sidebar.css";

/** The chat area's sidebar. Its children are links to the area's other pages. */
export function ChatSidebar({ children }: { children: ReactNode }) {
  const t = useMessages();
  const chat = useChatMessages();
  const [typed, setTyped] = useState("");
  const query = useSettled(typed.trim());
  const search = useShortcuts();
  return (
    <>
      <div className="chat-links">
        <Link href="/" className="sidebar-link new-chat">
          <SquarePen size={17} aria-hidden />
          {chat.newChat}
        </Link>
        <label className="sidebar-link chat-search">
          <Search size={17} aria-hidden />
          <input ref={search} type="search" maxLength={500} aria-label={t.search} placeholder={t.search} value={typed} onChange={(event) => setTyped(event.target.value)} />
        </label>
        <div className="chat-places">{children}</div>
      </div>
      <div className="sidebar-scroll">
        {query ? (
          <Results key={query} query={query} />
        ) : (
          <>
            <Pinned />
            <Projects />
            <Recent />
          </>
        )}
      </div>
    </>
  );
}

/** The value, once typing pauses. */
function useSettled(value: string): string {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), value ? 250 : 0);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** Ctrl or ⌘ with K searches, and with Shift+O starts a chat. Returns the search box's ref. */
function useShortcuts() {
  const [, navigate] = useLocation();
  const search = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const handle = (event: KeyboardEvent) => {
      const keys = event.ctrlKey || event.metaKey ? `${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}` : "";
      if (keys === "shift+o") navigate("/");
      else if (keys === "k") {
        flushSync(() => sidebarOpen.set(true));
        search.current?.focus();
      } else return;
      event.preventDefault();
    };
    addEventListener("keydown", handle);
    return () => removeEventListener("keydown", handle);
  }, [navigate]);
  return search;
}

function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div role="group" aria-label={title}>
      <h2 className="sidebar-heading">{title}</h2>
      {children}
    </div>
  );
}

function Results({ query }: { query: string }) {
  const t = useMessages();
  const list = useSessions({ query });
  return (
    <Section title={t.results}>
      <Rows sessions={list.data?.sessions} />
      <ListEnd list={list} empty={t.noResults} />
    </Section>
  );
}

function Pinned() {
  const t = useMessages();
  const list = useSessions({ pinned: true });
  if (!list.data?.sessions.length) return null;
  return (
    <Section title={t.pinned}>
      <Rows sessions={list.data.sessions} />
      {list.data.hasMore && <ListEnd list={list} empty="" />}
    </Section>
  );
}

function Projects() {
  const t = useMessages();
  const projects = useProjects().filter(({ archived }) => !archived);
  if (projects.length === 0) return null;
  return (
    <Section title={t.projects}>
      {projects.map(({ name, title }) => (
        <Project key={name} name={name} title={title} />
      ))}
    </Section>
  );
}

function Project({ name, title }: { name: string; title: string }) {
  const label = useChatMessages().inProject(title);
  const [open, setOpen] = useState(false);
  const Icon = open ? FolderOpen : Folder;
  return (
    <div role="group" aria-label={title}>
      <div className="row">
        <button type="button" className="sidebar-link" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon size={16} aria-hidden />
          <span className="ellipsis">{title}</span>
        </button>
        <Link href={withQuery("/", { project: name })} className="icon-button" aria-label={label} title={label}>
          <Plus size={16} aria-hidden />
        </Link>
      </div>
      {open && <ProjectChats project={name} />}
    </div>
  );
}

function ProjectChats({ project }: { project: string }) {
  const t = useMessages();
  const list = useSessions({ project });
  return (
    <div className="project-chats">
      <Rows sessions={list.data?.sessions} />
      <ListEnd list={list} empty={t.noneInProject} />
    </div>
  );
}

/** 0 for today, 1 for the last week, 2 for earlier. */
function ageOf({ updateTime = "" }: Session): number {
  const daysBeforeToday = (new Date().setHours(0, 0, 0, 0) - Date.parse(updateTime)) / 86_400_000;
  return daysBeforeToday <= 0 ? 0 : daysBeforeToday <= 6 ? 1 : 2;
}

function Recent() {
  const t = useMessages();
  const list = useSessions({});
  return (
    <>
      {t.ages.map((title, age) => {
        const sessions = list.data?.sessions.filter((session) => !session.pinned && ageOf(session) === age);
        return sessions?.length ? (
          <Section key={age} title={title}>
            <Rows sessions={sessions} />
          </Section>
        ) : null;
      })}
      <ListEnd list={list} empty={t.none} />
    </>
  );
}

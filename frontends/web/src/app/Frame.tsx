import { useLanguage } from "@ffai/i18n";
import { ArrowLeft, PanelLeftClose } from "lucide-react";
import { Fragment, useEffect, useRef, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { Link, useLocation } from "wouter";
import { ChatSidebar } from "../features/chat/sidebar/ChatSidebar";
import { useTabAsDevice } from "../features/devices/browser";
import { Bell } from "../features/notifications/Bell";
import { reportZone } from "../features/schedules/timeZone";
import { useOwner } from "../platform/kept";
import { can, useMe } from "../platform/session";
import { useStore } from "../platform/store";
import { IconButton, sidebarOpen } from "../ui";
import { narrow } from "../ui/Page";
import { AccountMenu } from "./AccountMenu";
import "./frame.css";
import { areaOf, menuOf, type Area } from "./menus";
import { useMessages } from "./messages";

/** A link to an area shows that area's menu, which a phone must keep in sight. */
const leadsToPage = (link: HTMLAnchorElement | null) => link && !/^\/(work|settings|admin)$/.test(link.pathname);

/** The two columns. On a phone the sidebar slides over the page. */
export function Frame({ children }: { children: ReactNode }) {
  const t = useMessages();
  const area = areaOf(useLocation()[0]);
  const mayChat = can(useMe(), "agent.use");
  const owner = useOwner();
  useTabAsDevice(owner);
  const open = useStore(sidebarOpen);
  const covering = open && narrow.matches;
  const closeButton = useRef<HTMLButtonElement>(null);
  const main = useRef<HTMLElement>(null);

  function close() {
    // The page is inert until the sidebar has gone, and the focus must not go with it.
    flushSync(() => sidebarOpen.set(false));
    main.current?.focus();
  }

  useEffect(() => {
    if (covering) closeButton.current?.focus();
  }, [covering]);

  useEffect(() => {
    if (mayChat) reportZone(owner);
  }, [mayChat, owner]);

  return (
    <div className="frame">
      <button type="button" className="frame-skip" onClick={() => main.current?.focus()}>
        {t.skip}
      </button>
      {covering && <div className="frame-scrim" onClick={close} />}
      <nav
        className="sidebar"
        aria-label={t.sidebar}
        hidden={!open}
        onKeyDown={(event) => covering && event.key === "Escape" && close()}
        onClick={(event) => covering && leadsToPage((event.target as Element).closest("a")) && close()}
      >
        <div className="sidebar-head">
          <Link href="/" className="sidebar-brand">
            <img src="/icon.svg" alt="" width={26} height={26} />
            FFAI
          </Link>
          <Bell />
          <IconButton ref={closeButton} icon={PanelLeftClose} label={t.closeSidebar} onClick={close} />
        </div>
        {area === "chat" && mayChat ? (
          <ChatSidebar>
            <AreaMenu area={area} />
          </ChatSidebar>
        ) : (
          <div className="sidebar-scroll sidebar-menu">
            {mayChat && (
              <Link href="/" className="sidebar-link">
                <ArrowLeft size={17} aria-hidden />
                {t.backToChat}
              </Link>
            )}
            <AreaMenu area={area} />
          </div>
        )}
        <AccountMenu area={area} />
      </nav>
      <main ref={main} className="frame-main" tabIndex={-1} inert={covering}>
        {children}
      </main>
    </div>
  );
}

function AreaMenu({ area }: { area: Area }) {
  const language = useLanguage();
  const [path] = useLocation();
  useEffect(() => void document.querySelector('.sidebar-menu [aria-current="page"]')?.scrollIntoView({ block: "nearest" }), [path]);
  return menuOf(useMe(), area).map((entry, at, entries) => (
    <Fragment key={entry.href}>
      {entry.section && entry.section !== entries[at - 1]?.section && <h2 className="sidebar-heading">{entry.section[language]}</h2>}
      <Link href={entry.href} className="sidebar-link" aria-current={[entry.href, entry.also].some((top) => top && `${path}/`.startsWith(`${top}/`)) ? "page" : undefined}>
        <entry.icon size={17} aria-hidden />
        {entry[language]}
        {entry.count && <entry.count />}
      </Link>
    </Fragment>
  ));
}

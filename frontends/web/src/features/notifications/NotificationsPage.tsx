import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { ListNotificationsResponseJson, NotificationJson } from "@ffai/protocol/gen/inbox/v1/notifications";
import { useToolTitle } from "@ffai/renderer";
import { Bell } from "lucide-react";
import { useEffect } from "react";
import { Link, useParams } from "wouter";
import { api } from "../../platform/api";
import { useAction } from "../../platform/query";
import { useStore } from "../../platform/store";
import { Empty, FormError, Loaded, Page } from "../../ui";
import { Badge, Tabs, usePages, type Tone } from "../admin/kit";
import { useMessages } from "./messages";
import "./notifications.css";
import { previewOfInput, previewOfText } from "./preview";
import { standing } from "./standing";

const tones: Record<string, Tone | undefined> = { completed: "success", approved: "success", allowed: "success", merged: "success", failed: "danger", interrupted: "warning", rejected: "danger" };

const markRead = (which: { ids: string[] } | { through?: string }) => api.post("/api/notifications/read", which);

export default function NotificationsPage() {
  const t = useMessages();
  const { only } = useParams<{ only?: string }>();
  const { query, pages, more } = usePages<ListNotificationsResponseJson>("/api/notifications", { only });
  const { unread = 0 } = useStore(standing);
  const all = pages.flatMap((page) => page.notifications ?? []);
  const readAll = useAction(() => markRead({ through: all[0]?.id }));
  useEffect(() => standing.subscribe(query.reload), [query.reload]);

  const action = (
    <Button disabled={unread === 0 || all.length === 0 || only === "waiting"} loading={readAll.pending} onClick={() => readAll.run()}>
      {t.readAll}
    </Button>
  );
  return (
    <Page title={t.title} description={t.description} actions={action}>
      <Tabs label={t.title} tabs={{ "/notifications": t.tabs.all, "/notifications/unread": t.tabs.unread, "/notifications/waiting": t.tabs.waiting }} />
      <FormError error={readAll.error} />
      <Loaded query={query}>
        {() =>
          all.length === 0 ? (
            <Empty icon={Bell} title={t.empty} />
          ) : (
            <ul className="notifications" aria-label={t.title}>
              {all.map((notification) => (
                <Row key={notification.id} {...notification} />
              ))}
            </ul>
          )
        }
      </Loaded>
      {more}
    </Page>
  );
}

function Row({ id = "", kind = "", arguments: given = {}, link = "", waiting, outcome, read, createTime = "", undelivered }: NotificationJson) {
  const t = useMessages();
  const toolTitle = useToolTitle(given.tool === given.title ? (given.tool ?? "") : "");
  const state = outcome || (given.state ?? "");
  const detail = [given.requester && t.from(given.requester), given.text ? previewOfText(given.text.slice(0, 2000)) : previewOfInput(given.input ?? "")].filter(Boolean).join(" · ");
  return (
    <li>
      {/* One that stays unread can be marked again. */}
      <Link href={link} className="notification" data-unread={!read} onClick={() => read || void markRead({ ids: [id] }).catch(() => undefined)}>
        <span className="notification-kind">
          {!read && <span className="visually-hidden">{t.unread}</span>}
          {t.kinds[kind] ?? t.otherKind}
          {waiting && <Badge tone="primary">{t.waiting}</Badge>}
          {t.states[state] && <Badge tone={tones[state]}>{t.states[state]}</Badge>}
          <time dateTime={createTime}>{formatTime(createTime)}</time>
        </span>
        {given.title && <strong>{toolTitle ?? given.title}</strong>}
        {detail && <span className="notification-detail">{detail.slice(0, 600)}</span>}
        {undelivered && <span className="notification-undelivered">{t.undelivered(undelivered)}</span>}
      </Link>
    </li>
  );
}

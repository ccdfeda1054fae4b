import type { UserItem } from "@ffai/protocol";
import { MousePointerClick } from "lucide-react";
import { useText } from "../messages";
import { Attachments, type LoadAttachment } from "./Attachments";
import "./chat.css";

interface Props {
  item: Pick<UserItem, "content" | "attachments" | "surfaceId">;
  loadAttachment?: LoadAttachment | undefined;
}

/** What a schedule adds to its prompt for the model. */
const scheduleNote = /\n\n\(This is a scheduled run, due \w+ ([\d :-]+), ([\w/+-]+)\. Do it now and schedule nothing\. Your last message is sent to the user as a notification\.\)$/;

export function UserMessage({ item, loadAttachment }: Props) {
  const t = useText();
  const scheduled = scheduleNote.exec(item.content);
  return (
    <div className="ff-user">
      <Attachments files={item.attachments} load={loadAttachment} />
      {item.content && (
        <div className="ff-bubble ff-plain" dir="auto">
          {item.surfaceId && <MousePointerClick size={15} role="img" aria-label={t.fromDisplay} />}
          {item.content.slice(0, scheduled?.index)}
        </div>
      )}
      {scheduled && <span className="ff-quiet">{t.scheduledRun(`${scheduled[1]} ${scheduled[2]}`)}</span>}
    </div>
  );
}

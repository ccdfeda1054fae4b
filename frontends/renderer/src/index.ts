/**
 * Draws a conversation. The components take data from @ffai/protocol and
 * callbacks, and know no routes and no server.
 *
 *   <TurnView turn={turn} displays={conversation.displays}
 *     onAnswer={(toolUseId, answer) => post(`.../permissions/${toolUseId}`, answer)}
 *     onOpenDisplay={open} loadAttachment={load} renderUser={(item, message) => message}>
 *     {footer}
 *   </TurnView>
 *
 * TurnView draws all of a turn: messages, thinking, tool, approval, question and
 * display cards, notices, a sign of work, and why it ended if not with success.
 * ItemView draws one item, and UserMessage also a message that is not yet stored.
 *
 * Displays are in "@ffai/renderer/displays", which is meant for import().
 */
import "./renderer.css";

export { Boundary } from "./Boundary";
export { ApprovalCard, ExplainCall, type Answer } from "./chat/ApprovalCard";
export { useModeWords } from "./chat/modes";
export { useToolTitle } from "./chat/toolTitles";
export { ItemView, TurnView, type ItemHandlers } from "./chat/TurnView";
export { useBlobUrl } from "./chat/Attachments";
export { UserMessage } from "./chat/UserMessage";
export { Revealed } from "./Revealed";
export { saveFile } from "./saveFile";
export { CopyButton } from "./CopyButton";
export { formatDuration, formatSize } from "./format";
export { OpenCitation } from "./markdown/Citation";
export { Markdown } from "./markdown/Markdown";
export { PatchView } from "./patch/PatchView";

import { Button } from "@douyinfe/semi-ui";
import { indent, members, type Decision, type MessageOf } from "@ffai/protocol";
import { ShieldAlert } from "lucide-react";
import { createContext, use, useState, type ReactNode } from "react";
import { useText } from "../messages";
import { Revealed } from "../Revealed";
import { useAttempt } from "../useAttempt";
import { Fold } from "./Fold";
import { useModeText } from "./modes";
import { ToolInput } from "./ToolInput";
import { useToolTitle } from "./toolTitles";

/** The body of POST /api/agent/sessions/{id}/permissions/{toolUseId}. */
export interface Answer {
  decision: Decision;
  reason?: string;
  answers?: string[];
  /** A PNG in base64. */
  image?: string;
}

export interface RequestProps {
  request: MessageOf<"permission_request">;
  /** A rejection's message is shown on the card. */
  onAnswer: (toolUseId: string, answer: Answer) => Promise<unknown>;
}

/** Lets the app say what a call would do, where that takes the server. */
export const ExplainCall = createContext<((name: string, input: string) => ReactNode) | undefined>(undefined);

/** CronCreate has all its fields inside one. */
function fieldsOf({ name, input }: RequestProps["request"]): string {
  const [first, second] = name === "CronCreate" && input.startsWith("{") ? members(input) : [];
  return first && !second ? first[1] : input;
}

export function ApprovalCard({ request, onAnswer }: RequestProps) {
  const t = useText();
  const title = useToolTitle(request.name);
  const explain = use(ExplainCall);
  return (
    <div className="ff-request ff-approval" role="group" aria-label={t.approvalNeeded}>
      <div className="ff-request-title">
        <ShieldAlert size={18} aria-hidden />
        <span>
          {title ? t.mayI(title) : t.approvalNeeded}{" "}
          <code>
            <Revealed text={request.name} />
          </code>
        </span>
      </div>
      {explain?.(request.name, request.input)}
      <ToolInput json={fieldsOf(request)} own={Boolean(title)} />
      {["WebFetch", "Browser_open"].includes(request.name) && <p className="ff-request-note">{t.fetchNote}</p>}
      {["Browser_click", "Browser_type"].includes(request.name) && <p className="ff-request-note">{t.browserNote}</p>}
      {request.name === "Code_run" && <p className="ff-request-note">{t.scriptNote}</p>}
      <ExactInput json={request.input} />
      <Answers request={request} onAnswer={onAnswer} yes={t.allowOnce} no={t.deny} />
    </div>
  );
}

export function ExactInput({ json }: { json: string }) {
  return (
    <Fold className="ff-aside" summary={useText().exactInput}>
      <pre className="ff-pre" tabIndex={0}>
        <Revealed text={indent(json)} />
      </pre>
    </Fold>
  );
}

/** The buttons of a request, under the given names for allowing and denying it. */
export function Answers({ request, onAnswer, yes, no }: RequestProps & { yes: string; no: string }) {
  const t = useText();
  const { allowForever } = useModeText();
  const { busy, failure, attempt } = useAttempt();
  const [reason, setReason] = useState<string>();
  const send = (answer: Answer) => attempt(() => onAnswer(request.toolUseId, answer));
  return (
    <>
      {reason === undefined ? (
        <div className="ff-request-actions">
          <Button theme="solid" disabled={busy} onClick={() => send({ decision: "allow" })}>
            {yes}
          </Button>
          {request.options?.includes("always") && (
            <Button type="tertiary" disabled={busy} onClick={() => send({ decision: "always" })}>
              {t.allowAlways}
            </Button>
          )}
          {request.options?.includes("forever") && (
            <Button type="tertiary" disabled={busy} onClick={() => send({ decision: "forever" })}>
              {allowForever}
            </Button>
          )}
          <Button type="tertiary" disabled={busy} onClick={() => setReason("")}>
            {no}
          </Button>
        </div>
      ) : (
        <form
          className="ff-request-actions"
          onSubmit={(event) => {
            event.preventDefault();
            send({ decision: "deny", reason: reason.trim() });
          }}
        >
          <input
            className="ff-field"
            autoFocus
            maxLength={4000}
            aria-label={t.denyReason}
            placeholder={t.denyReason}
            value={reason}
            onChange={(event) => setReason(event.target.value)}
          />
          <Button theme="solid" htmlType="submit" disabled={busy}>
            {no}
          </Button>
          <Button type="tertiary" onClick={() => setReason(undefined)}>
            {t.back}
          </Button>
        </form>
      )}
      {failure && (
        <p className="ff-failure" role="alert">
          {failure}
        </p>
      )}
    </>
  );
}

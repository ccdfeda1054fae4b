import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { PlanningAttemptJson, WorkRequestJson } from "@ffai/protocol/gen/orchestrator/v1/planning";
import { Signpost } from "lucide-react";
import type { ReactNode } from "react";
import { api, path } from "../../platform/api";
import { useAction } from "../../platform/query";
import { FormError } from "../../ui";
import { Badge, Notice, type Tone } from "../admin/kit";
import "../memory/memory.css";
import { useMessages } from "./messages";
import "./requests.css";

const tones: Record<string, Tone> = { waiting: "warning", dispatched: "primary", completed: "success", failed: "danger", interrupted: "danger" };

export function Attempts({ attempts = [] }: { attempts?: PlanningAttemptJson[] }) {
  const t = useMessages();
  if (attempts.length === 0) return null;
  return (
    <details className="request-details">
      <summary>{t.attempts}</summary>
      <ol className="request-attempts">
        {attempts.map(({ role = "", component = "", outcome = "", detail, durationMs, resumed }, i) => (
          <li key={i}>
            <strong>{t.roles[role]}</strong> {t.components[component] ?? component} <Badge tone={outcome === "ok" ? "success" : "plain"}>{t.outcomes[outcome]}</Badge>{" "}
            {!!durationMs && <span className="memory-quiet">{t.seconds(durationMs)}</span>}
            {resumed && <span className="memory-quiet">{` · ${t.resumed}`}</span>}
            {detail && <p className="request-text memory-quiet">{detail}</p>}
          </li>
        ))}
      </ol>
    </details>
  );
}

function Holds({ request: { holds = [], plan, attempts = [] } }: { request: WorkRequestJson }) {
  const t = useMessages();
  const more: Record<string, string> = {
    high_risk: t.list((plan?.risks ?? []).map((risk) => t.risks[risk] ?? risk)),
    review_rejected: ` ${attempts.findLast(({ outcome }) => outcome === "rejected")?.detail ?? ""}`,
  };
  const serious = holds.filter((hold) => hold !== "policy");
  if (serious.length === 0) return <small className="memory-quiet">{t.holds.policy}</small>;
  return (
    <Notice tone="warning">
      {serious.map((hold) => (
        <div key={hold}>
          {t.holds[hold]}
          {more[hold]}
        </div>
      ))}
    </Notice>
  );
}

/** A plan. While it waits, it shows all that approving would start. */
export function PlanCard({ request, onChange, children }: { request: WorkRequestJson; onChange?: () => void; children?: ReactNode }) {
  const t = useMessages();
  const { id = "", plan = {}, error, expireTime } = request;
  const state = request.taskState || (request.state ?? "");
  const waiting = state === "waiting";
  const decide = useAction((decision: string) => api.post(path`/api/requests/${id}/decision`, { decision }).finally(onChange));
  const why = plan.reason || t.bases[plan.basis ?? ""];
  return (
    <section className="memory-card" aria-label={t.plan(plan.title ?? "")}>
      <header>
        <Signpost size={16} aria-hidden />
        <strong className="request-title">{plan.title}</strong>
        <span role="status">
          <Badge tone={tones[state]}>{t.states[state]}</Badge>
        </span>
      </header>
      <div className="request-facts">
        <strong>{plan.employee || t.assistant}</strong>
        {[plan.engine !== "ffai" && plan.engine, t.presets[plan.preset ?? ""], plan.repository, plan.followsTaskId && t.continues].map((fact, i) => fact && <Badge key={i}>{fact}</Badge>)}
      </div>
      {why && <p className="request-text memory-quiet">{why}</p>}
      <details className="request-details" open={waiting}>
        <summary>{t.prompt}</summary>
        <p className="request-text request-prompt">{plan.prompt}</p>
      </details>
      <Attempts attempts={request.attempts} />
      {waiting && <Holds request={request} />}
      {error && <Notice tone="danger">{error}</Notice>}
      <FormError error={decide.error} />
      {(waiting || children) && (
        <footer>
          {waiting && (
            <>
              <Button theme="solid" disabled={decide.pending} onClick={() => decide.run("approve")}>
                {t.approve}
              </Button>
              <Button type="tertiary" disabled={decide.pending} onClick={() => decide.run("reject")}>
                {t.reject}
              </Button>
              {expireTime && <small className="memory-quiet">{t.expires(formatTime(expireTime))}</small>}
            </>
          )}
          {children}
        </footer>
      )}
    </section>
  );
}

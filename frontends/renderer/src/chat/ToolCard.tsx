import type { ToolItem, ToolState, WholeResult } from "@ffai/protocol";
import { Ban, CircleCheck, CircleStop, CircleX, Clock, LoaderCircle, type LucideIcon } from "lucide-react";
import { CopyButton } from "../CopyButton";
import { formatDuration, formatSize } from "../format";
import { useText } from "../messages";
import { Revealed } from "../Revealed";
import { Fold } from "./Fold";
import { ToolInput } from "./ToolInput";
import { useToolTitle } from "./toolTitles";

const icons: Record<ToolState, LucideIcon> = {
  running: LoaderCircle,
  waiting: Clock,
  done: CircleCheck,
  failed: CircleX,
  denied: Ban,
  stopped: CircleStop,
};

/** Laying out more than this would hold up the page; copying gives all of it. */
const maxShown = 100_000;

export function StateIcon({ state }: { state: ToolState }) {
  const Icon = icons[state];
  return <Icon className="ff-tool-icon" data-state={state} size={15} aria-hidden />;
}

export type OpenResult = (result: WholeResult) => void;

export function ToolCard({ tool, onOpenResult }: { tool: ToolItem; onOpenResult?: OpenResult | undefined }) {
  const t = useText();
  const title = useToolTitle(tool.name);
  const { whole } = tool;
  const state = tool.state === "waiting" && tool.request?.type === "snapshot_request" ? "running" : tool.state;
  const progress = state === "running" ? tool.progress : undefined;
  const summary = (
    <>
      <StateIcon state={state} />
      <span className={title ? "ff-tool-name ff-tool-title" : "ff-tool-name"}>{title ?? <Revealed text={tool.name} />}</span>
      <span className="ff-quiet">
        {t[state]}
        {(tool.durationMs || state === "done") && ` · ${formatDuration(tool.durationMs ?? 0)}`}
      </span>
      {progress && <span className="ff-tool-progress ff-quiet">{progress.split(/[\r\n]/).at(-1)}</span>}
    </>
  );
  return (
    <Fold className="ff-tool" summary={summary}>
      <Section title={title ? `${t.input} · ${tool.name}` : t.input} text={tool.input} exact />
      {progress && <Section title={t.output} text={progress} />}
      {tool.output !== undefined && <Section title={t.output} text={tool.output} />}
      {whole && onOpenResult && (
        <button type="button" className="ff-fold ff-whole" onClick={() => onOpenResult(whole)}>
          {t.openWhole(formatSize(whole.bytes))}
        </button>
      )}
    </Fold>
  );
}

function Section({ title, text, exact }: { title: string; text: string; exact?: boolean }) {
  const t = useText();
  const cut = text.length > maxShown;
  return (
    <div>
      <div className="ff-tool-section ff-quiet">
        {title}
        <CopyButton text={text} />
      </div>
      {exact && !cut ? (
        <ToolInput json={text} />
      ) : (
        <pre className="ff-pre" tabIndex={0}>
          {text.slice(0, maxShown)}
        </pre>
      )}
      {cut && <div className="ff-quiet">{t.cutShort}</div>}
    </div>
  );
}

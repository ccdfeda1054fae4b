import { Input } from "@douyinfe/semi-ui";
import { formatNumber } from "@ffai/i18n";
import { X } from "lucide-react";
import { useState } from "react";
import { Field, IconButton } from "../../ui";
import { Badge, Choice, optionsOf, Select, Text, useKit, type Bound } from "../admin/kit";
import { namesOf, useNames, useRouterConfig } from "./choices";
import { usePatternWords } from "./messages";
import "./routing.css";
import type { Pattern, Range } from "./types";

type Name = keyof Pattern;
type Value = NonNullable<Pattern[Name]>;

/** Each condition as it is first added. Its value's type picks its input. */
const blanks: Required<Pattern> = {
  profile: "", taskType: "", complexity: "low", keywords: [], toolName: "", subAgentType: "", skillIntent: "",
  contextTokens: {}, turnDepth: {}, hasImage: true, hasAudio: true, hasTools: true,
  projectId: {}, group: "", surface: "", organizationId: "",
  recentSuccessRate: {}, recentP50Latency: {}, monthlyBudgetRemaining: {}, budgetUsedPercent: {}, latencyPriority: "background", costPriority: "budget",
};

const closed: Partial<Record<Name, string[]>> = {
  complexity: ["low", "medium", "high"],
  latencyPriority: ["realtime", "interactive", "background"],
  costPriority: ["budget", "standard", "premium"],
};

const signs: Record<string, string> = { ">": ">", ">=": "≥", "<": "<", "<=": "≤" };

const conditionsOf = (pattern: Pattern = {}) => Object.entries(pattern) as [Name, Value][];

const isFilled = (value: Value) => (typeof value === "object" ? Object.values(value).some((part) => part !== undefined && part !== "") : value !== "");

/** A pattern without the conditions that are still blank. */
export const filled = (pattern?: Pattern): Pattern => Object.fromEntries(conditionsOf(pattern).filter(([, value]) => isFilled(value)));

export function PatternSummary({ pattern }: { pattern?: Pattern }) {
  const t = usePatternWords();
  const describe = (name: Name, value: Value): string => {
    if (typeof value !== "object") return (name === "taskType" ? t.tasks[String(value)] : (closed[name] || typeof value === "boolean") && t.values[String(value)]) || String(value);
    const parts = Object.entries(value) as [string, string | number][];
    return parts.map(([key, part]) => (typeof part === "number" ? `${signs[key]} ${formatNumber(part)}` : key === "tag" ? `#${part}` : part)).join(", ");
  };
  return (
    <span className="kit-badges routing-pattern">
      {conditionsOf(pattern).map(([name, value]) => (
        <Badge key={name}>
          {t.fields[name]}: {describe(name, value)}
        </Badge>
      ))}
    </span>
  );
}

export function Conditions({ value: pattern = {}, onChange }: Bound<Pattern | undefined>) {
  const t = usePatternWords();
  const kit = useKit();
  const names = useNames();
  const tags = namesOf(useRouterConfig().data?.projectTags);
  const suggestions: Partial<Record<Name, string[]>> = { taskType: Object.keys(t.tasks), group: names.group, surface: ["web", "cli"] };
  const unused = optionsOf(t.fields).filter(({ value }) => !(value in pattern));

  function input(name: Name, value: Value) {
    const label = t.fields[name];
    const set = (next: Value) => onChange({ ...pattern, [name]: next });
    const options = (values: string[]) => values.map((option) => ({ value: option, label: t.values[option] }));
    if (typeof value === "boolean") return <Choice label={label} options={options(["true", "false"])} value={String(value)} onChange={(next) => set(next === "true")} />;
    if (typeof value === "string") {
      const values = closed[name];
      return values ? <Choice label={label} options={options(values)} value={value} onChange={set} /> : <Text label={label} required suggestions={suggestions[name]} value={value} onChange={set} />;
    }
    if (Array.isArray(value)) return <Keywords label={label} value={value} onChange={set} />;
    if (name !== "projectId") return <Bounds label={name === "recentSuccessRate" ? `${label} (0–1)` : label} value={value as Range} onChange={set} />;
    const { name: project, tag } = pattern.projectId ?? {};
    return (
      <>
        <Text label={`${label}: ${t.name}`} required={!tag} suggestions={names.project} value={project} onChange={(next) => set({ tag, name: next })} />
        <Text label={`${label}: ${t.tag}`} suggestions={tags} value={tag} onChange={(next) => set({ name: project, tag: next })} />
      </>
    );
  }

  return (
    <fieldset className="kit-group">
      <legend>{t.conditions}</legend>
      {conditionsOf(pattern).map(([name, value]) => (
        <div key={name} className="kit-row">
          <div>{input(name, value)}</div>
          <IconButton icon={X} size={16} label={`${kit.remove}: ${t.fields[name]}`} onClick={() => onChange(Object.fromEntries(conditionsOf(pattern).filter(([other]) => other !== name)))} />
        </div>
      ))}
      <Select aria-label={t.add} value="" options={[{ value: "", label: `+ ${t.add}` }, ...unused]} onChange={(name) => onChange({ ...pattern, [name]: blanks[name as Name] })} />
      <div className="field-note">{t.hint}</div>
    </fieldset>
  );
}

function Keywords({ label, value = [], onChange }: Bound<string[]> & { label: string }) {
  const change = (text: string) => onChange(text.split(/[,，、]/).map((word) => word.trim()).filter(Boolean));
  return (
    <Field label={label} hint={usePatternWords().keywordsHint}>
      {(control) => <Input {...control} required defaultValue={value.join(", ")} onChange={change} />}
    </Field>
  );
}

function Bounds({ label, value = {}, onChange }: Bound<Range> & { label: string }) {
  const t = usePatternWords();
  return (
    <div className="field" role="group" aria-label={label}>
      <strong className="routing-label">{label}</strong>
      <div className="routing-bounds">
        <Edge label={t.lower(label)} either={[">", ">="]} range={value} onChange={onChange} />
        <Edge label={t.upper(label)} either={["<", "<="]} range={value} onChange={onChange} />
      </div>
    </div>
  );
}

function Edge({ label, either, range, onChange }: { label: string; either: [keyof Range, keyof Range]; range: Range; onChange: (range: Range) => void }) {
  const t = usePatternWords();
  const [strict, loose] = either;
  const [sign, setSign] = useState(range[loose] === undefined ? strict : loose);
  function set(next: keyof Range, bound?: number) {
    setSign(next);
    onChange({ ...range, [strict]: undefined, [loose]: undefined, [next]: bound });
  }
  return (
    <>
      <Select aria-label={t.sign(label)} options={either.map((value) => ({ value, label: signs[value] }))} value={sign} onChange={(next) => set(next as keyof Range, range[sign])} />
      <Input aria-label={label} type="number" step="any" required={!isFilled(range)} defaultValue={range[sign] ?? ""} onChange={(text) => set(sign, text === "" ? undefined : Number(text))} />
    </>
  );
}

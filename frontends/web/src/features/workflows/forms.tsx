import { Button } from "@douyinfe/semi-ui";
import type { WorkflowInputJson, WorkflowJson } from "@ffai/protocol/gen/orchestrator/v1/workflows";
import type { ListToolsResponseJson } from "@ffai/protocol/gen/tooldispatch/v1/tooldispatch";
import { useState } from "react";
import { useQuery } from "../../platform/query";
import { Checklist, Choice, Lines, NumberInput, optionsOf, Rows, Text, Toggle, useKit, type Bound } from "../admin/kit";
import { branches, downstream, kindOf, links, relink, type Step } from "./graph";
import { useMessages } from "./messages";
import { EmployeeChoice, LongText, useEmployees } from "./parts";

type Errors = (path: string) => string | undefined;

function binder<T>(value: T, onChange: (value: T) => void, errorAt: Errors) {
  return <K extends keyof T & string>(field: K): Bound<T[K]> => ({ value: value[field], error: errorAt(field), onChange: (next) => onChange({ ...value, [field]: next }) });
}

export function WorkflowForm({ workflow, named, onChange, errorAt }: { workflow: WorkflowJson; named: boolean; onChange: (workflow: WorkflowJson) => void; errorAt: Errors }) {
  const t = useMessages();
  const kit = useKit();
  const bind = binder(workflow, onChange, errorAt);
  return (
    <>
      <Text label={kit.name} readOnly={named} {...bind("name")} />
      <Text label={kit.description} {...bind("description")} />
      <Rows<WorkflowInputJson> label={t.inputs} add={t.addInput} blank={{}} {...bind("inputs")}>
        {(input, change) => (
          <>
            <Text label={kit.name} value={input.name} onChange={(name) => change({ name })} />
            <Choice label={t.type} options={optionsOf(t.types)} value={input.type || "string"} onChange={(type) => change({ type })} />
            <div className="flow-whole">
              <Text label={kit.description} value={input.description} onChange={(description) => change({ description })} />
              <Lines label={t.choices} value={input.choices} onChange={(choices) => change({ choices })} />
              <Toggle label={t.optional} value={input.default !== undefined} onChange={(optional) => change({ default: optional ? "" : undefined })} />
              {input.default !== undefined && <Text label={t.default} value={input.default} onChange={(text) => change({ default: text })} />}
            </div>
          </>
        )}
      </Rows>
      <LongText code rows={2} label={t.result} hint={t.resultHint} {...bind("result")} />
    </>
  );
}

function ToolChoice(bound: Bound<string>) {
  const tools = useQuery<ListToolsResponseJson>("/api/tools?deferred=true").data?.tools ?? [];
  const hint = tools.find(({ name }) => name === bound.value)?.description?.slice(0, 200);
  return <Text label={useMessages().kinds.tool} hint={hint} suggestions={tools.map(({ name = "" }) => name)} {...bound} />;
}

function Doer(bound: Bound<string>) {
  return <EmployeeChoice names={useEmployees()} {...bound} />;
}

interface StepProps {
  steps: Step[];
  index: number;
  onChange: (steps: Step[]) => void;
  onRemove: () => void;
  errorAt: Errors;
}

export function StepForm({ steps, index, onChange, onRemove, errorAt }: StepProps) {
  const t = useMessages();
  const step = steps[index] ?? {};
  const kind = kindOf(step);
  const bind = binder(step, (next) => onChange(steps.with(index, next)), errorAt);
  // What is typed becomes the id only while no other node has it, or their links would merge.
  const [typed, setTyped] = useState(step.id ?? "");
  function rename(id: string) {
    setTyped(id);
    if (id && !steps.some((other) => other.id === id)) onChange(relink(steps.with(index, { ...step, id }), step.id, id));
  }
  const later = downstream(steps, step.id);
  const earlier = steps.filter(({ id = "" }) => !later.has(id));
  const sources = { after: earlier, otherwise: earlier.filter(branches) };
  return (
    <>
      <Text label={t.id} hint={t.idHint} value={typed} onChange={rename} error={typed === step.id ? errorAt("id") : t.idTaken} />
      {kind === "prompt" && (
        <>
          <Doer {...bind("employee")} />
          <LongText rows={6} label={t.prompt} hint={t.templateHint} {...bind("prompt")} />
        </>
      )}
      {kind === "tool" && (
        <>
          <ToolChoice {...bind("tool")} />
          <LongText code label={t.toolInput} hint={t.toolInputHint} {...bind("input")} />
        </>
      )}
      {kind === "condition" && <LongText code rows={3} label={t.kinds.condition} hint={t.conditionHint} {...bind("condition")} />}
      {kind === "approval" && (
        <>
          <LongText label={t.question} hint={t.templateHint} {...bind("approval")} />
          <Text label={t.approver} hint={t.approverHint} {...bind("approver")} />
        </>
      )}
      {links.map((link) => sources[link].length + (step[link]?.length ?? 0) > 0 && <Checklist key={link} label={t[link]} options={sources[link].map(({ id = "" }) => ({ value: id }))} {...bind(link)} />)}
      {links.flatMap((link) => step[link] ?? []).length > 1 && <Choice label={t.join} options={optionsOf(t.joins)} {...bind("join")} value={step.join || "all"} />}
      {!branches(step) && (
        <div className="kit-columns">
          <NumberInput label={t.retries} {...bind("retries")} />
          <NumberInput label={t.retrySeconds} {...bind("retrySeconds")} />
        </div>
      )}
      {(kind === "approval" || kind === "tool") && <NumberInput label={t.expireHours} hint={t.expireHint} {...bind("expireHours")} />}
      <Button type="danger" onClick={onRemove}>
        {t.removeNode}
      </Button>
    </>
  );
}

import type { ListProjectsResponseJson } from "@ffai/protocol/gen/directory/v1/projects";
import type { ScheduleJson, ScheduleSpecJson, ScheduleTimingJson } from "@ffai/protocol/gen/orchestrator/v1/schedules";
import type { ListWorkflowsResponseJson } from "@ffai/protocol/gen/orchestrator/v1/workflows";
import { useState } from "react";
import { api, path } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { Amount, Checklist, Choice, FormDialog, Notice, optionsOf, Text, useKit, type Form } from "../admin/kit";
import { LongText, useEmployees } from "../workflows/parts";
import { useMessages } from "./messages";
import { browserZone } from "./timeZone";
import { dayName, daysOf, formatRun, previewRuns, weekdays } from "./timing";

type Kind = keyof ReturnType<typeof useMessages>["kinds"];

/** Every kind's fields at once, so that changing the kind loses nothing. */
interface Draft extends Omit<ScheduleSpecJson, "timing">, Omit<ScheduleTimingJson, "everyHours"> {
  kind: Kind;
  everyHours?: number;
}

function draftOf({ timing = {}, ...spec }: ScheduleSpecJson = {}): Draft {
  const days = daysOf(timing);
  return {
    overlap: "skip",
    downtime: "run",
    ...spec,
    kind: timing.everyHours ? "interval" : timing.cron ? "cron" : timing.dayOfMonth ? "monthly" : days.length > 0 ? "weekly" : "daily",
    at: (timing.at || "09:00").padStart(5, "0"),
    weekdays: days.length > 0 ? days : weekdays.slice(0, 5),
    dayOfMonth: timing.dayOfMonth || 1,
    everyHours: Number(timing.everyHours) || 4,
    cron: timing.cron || "0 9 * * mon-fri",
    timeZone: timing.timeZone || browserZone(),
  };
}

function timingOf({ kind, at, weekdays, dayOfMonth, everyHours, cron, timeZone }: Draft): ScheduleTimingJson {
  return { timeZone, ...{ daily: { at }, weekly: { at, weekdays }, monthly: { at, dayOfMonth }, interval: { everyHours }, cron: { cron } }[kind] };
}

const lacksDays = ({ kind, weekdays }: Draft) => kind === "weekly" && !weekdays?.length;

export function ScheduleDialog({ schedule, onClose }: { schedule?: ScheduleJson; onClose: () => void }) {
  const t = useMessages();
  const kit = useKit();
  const [idempotencyKey] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const employees = useEmployees();
  const workflows = useQuery<ListWorkflowsResponseJson>("/api/workflows").data?.workflows ?? [];
  const projects = useQuery<ListProjectsResponseJson>("/api/projects").data?.projects ?? [];
  const targets = [
    { value: "employee:", label: t.assistant },
    ...employees.map((name) => ({ value: `employee:${name}`, label: name })),
    ...workflows.map(({ name = "" }) => ({ value: `workflow:${name}`, label: t.workflowNamed(name) })),
  ];

  async function save(draft: Draft) {
    if (lacksDays(draft)) throw new Error(t.chooseDay);
    const { title, overlap, downtime, workflow, inputs, employee, prompt, project } = draft;
    const spec = { title, overlap, downtime, timing: timingOf(draft), ...(workflow ? { workflow, inputs } : { employee, prompt, project }) };
    await (schedule ? api.patch(path`/api/schedules/${schedule.id ?? ""}`, { spec }) : api.post("/api/schedules", { spec, idempotencyKey }));
  }

  return (
    <FormDialog wide title={schedule ? kit.editNamed(schedule.spec?.title ?? "") : t.add} initial={draftOf(schedule?.spec)} onSubmit={save} onClose={onClose}>
      {(form) => {
        const { value, bind, set } = form;
        const inputs = workflows.find(({ name }) => name === value.workflow)?.inputs?.map(({ name }) => name) ?? [];
        return (
          <>
            <Text label={t.name} required autoFocus {...bind("title")} />
            <Choice
              label={t.target}
              options={targets}
              value={value.workflow ? `workflow:${value.workflow}` : `employee:${value.employee ?? ""}`}
              onChange={(target) => set({ employee: "", workflow: "", inputs: "", [target.slice(0, target.indexOf(":"))]: target.slice(target.indexOf(":") + 1) })}
            />
            {!value.workflow && <LongText label={t.prompt} hint={t.promptHint} rows={3} required {...bind("prompt")} />}
            {!value.workflow && projects.length > 0 && (
              <Choice label={t.project} options={[{ value: "", label: t.noProject }, ...projects.map(({ name = "", title }) => ({ value: name, label: title || name }))]} {...bind("project")} />
            )}
            {inputs.length > 0 && <LongText label={t.inputs} hint={t.inputsHint(inputs.join(", "))} code {...bind("inputs")} />}
            {timingFields(form)}
            {!lacksDays(value) && <Preview timing={timingOf(value)} />}
            <div className="schedule-fields">
              <Choice label={t.overlap} options={optionsOf(t.overlaps)} {...bind("overlap")} />
              <Choice label={t.downtime} options={optionsOf(t.downtimes)} {...bind("downtime")} />
            </div>
          </>
        );
      }}
    </FormDialog>
  );
}

function timingFields({ value: { kind }, bind, set }: Form<Draft>) {
  const t = useMessages.now();
  return (
    <>
      <div className="schedule-fields">
        <Choice label={t.repeat} options={optionsOf(t.kinds)} value={kind} onChange={(next) => set({ kind: next as Kind })} />
        {kind === "interval" && <Amount label={t.everyHours} min={0.5} max={168} required {...bind("everyHours")} />}
        {kind === "cron" && <Text label={t.cron} hint={t.cronHint} required {...bind("cron")} />}
        {kind !== "interval" && kind !== "cron" && <Text label={t.at} type="time" required {...bind("at")} />}
        <Text label={t.timeZone} required suggestions={Intl.supportedValuesOf("timeZone")} {...bind("timeZone")} />
      </div>
      {kind === "weekly" && (
        <div className="schedule-days">
          <Checklist label={t.weekdays} options={weekdays.map((value) => ({ value, label: dayName(value) }))} {...bind("weekdays")} />
        </div>
      )}
      {kind === "monthly" && <Amount label={t.dayOfMonth} hint={t.dayOfMonthHint} min={1} max={31} step={1} required {...bind("dayOfMonth")} />}
    </>
  );
}

const typingMs = 300;

function Preview({ timing }: { timing: ScheduleTimingJson }) {
  const t = useMessages();
  const { data, error } = useQuery(JSON.stringify(timing), async (signal) => {
    await new Promise((resolve) => setTimeout(resolve, typingMs));
    return previewRuns(timing, signal);
  });
  return (
    <div className="schedule-preview">
      <Notice tone={error ? "warning" : "plain"} lines={error ? [error.message] : data?.runs?.map(formatRun)}>
        {t.nextRuns}
      </Notice>
    </div>
  );
}

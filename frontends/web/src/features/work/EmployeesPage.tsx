import { Button } from "@douyinfe/semi-ui";
import { formatNumber } from "@ffai/i18n";
import type { EmployeeJson, ListEmployeesResponseJson } from "@ffai/protocol/gen/orchestrator/v1/employees";
import { Contact } from "lucide-react";
import { useState } from "react";
import { api, path } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { can, useMe } from "../../platform/session";
import { Empty, FormError, Loaded, Page, useCommon } from "../../ui";
import { Badge, Checklist, deleteEntry, FormDialog, RowButton, useKit, type Tone } from "../admin/kit";
import { EmployeeDialog } from "./EmployeeDialog";
import { useMessages } from "./messages";
import { TaskDialog } from "./TaskDialog";
import { useLive } from "./useLive";

type Opened = { dialog: "task" | "edit" | "cancel" | "delete"; name?: string };

const unfinished = ["queued", "running", "waiting_approval", "paused"] as const;

const tones: Record<string, Tone> = { error: "danger", running: "primary", starting: "warning", idle: "success" };

export default function EmployeesPage() {
  const t = useMessages();
  const kit = useKit();
  const common = useCommon();
  const manages = can(useMe(), "config.manage");
  const query = useQuery<ListEmployeesResponseJson>("/api/employees");
  useLive(query, "employees");
  const [opened, setOpened] = useState<Opened>();
  const name = opened?.name ?? "";

  function close() {
    setOpened(undefined);
    query.reload();
  }

  const add = manages && (
    <Button theme="solid" onClick={() => setOpened({ dialog: "edit" })}>
      {t.add}
    </Button>
  );
  return (
    <Page wide title={t.employees} description={t.employeesNote} actions={add}>
      <Loaded query={query}>
        {({ employees = [] }) =>
          employees.length === 0 ? (
            <Empty icon={Contact} title={t.noEmployee} description={!manages && t.askAdmin} />
          ) : (
            <div className="work-staff">
              {employees.map((employee) => (
                <EmployeeCard key={employee.entry?.name} employee={employee} manages={manages} onOpen={setOpened} onChange={query.reload} />
              ))}
            </div>
          )
        }
      </Loaded>
      {opened?.dialog === "task" && <TaskDialog employees={query.data?.employees} employee={name} onClose={close} />}
      {opened?.dialog === "edit" && <EmployeeDialog name={opened.name} onClose={close} />}
      {opened?.dialog === "cancel" && (
        <FormDialog<{ states: string[] }>
          danger
          title={t.cancelTasksOf(name)}
          submitLabel={t.cancelTasks}
          initial={{ states: ["waiting_approval", "paused"] }}
          onSubmit={(choice) => api.post(path`/api/employees/${name}/cancel`, choice)}
          onClose={close}
        >
          {({ bind }) => (
            <Checklist label={t.whichTasks} hint={t.whichTasksHint} options={unfinished.map((value) => ({ value, label: value === "waiting_approval" ? t.waitsForOwner : t.states[value] }))} {...bind("states")} />
          )}
        </FormDialog>
      )}
      {opened?.dialog === "delete" && (
        <FormDialog danger title={kit.deleteNamed(name)} submitLabel={common.delete} initial={{}} onSubmit={() => deleteEntry("orchestrator", "employees", name)} onClose={close}>
          {() => <p className="kit-note">{t.deleting}</p>}
        </FormDialog>
      )}
    </Page>
  );
}

interface CardProps {
  employee: EmployeeJson;
  manages: boolean;
  onOpen: (opened: Opened) => void;
  onChange: () => void;
}

function EmployeeCard({ employee, manages, onOpen, onChange }: CardProps) {
  const t = useMessages();
  const kit = useKit();
  const common = useCommon();
  const { entry = {}, status = "", lifecycle = "", running = 0, waiting = 0, paused = 0, queued = 0 } = employee;
  const { name = "" } = entry;
  const steer = useAction((verb: string) => api.post(path`/api/employees/${name}/${verb}`).then(onChange));
  return (
    <article className="work-card" aria-label={name}>
      <header>
        <h2>{name}</h2>
        <Badge tone={tones[status]}>{t.statuses[status]}</Badge>
      </header>
      {entry.role && <p>{entry.role}</p>}
      <p className="work-facts">
        <span>{entry.engine}</span>
        {entry.phone && <span>{`${t.phone}: ${entry.phone}`}</span>}
        {entry.model && <span>{entry.model}</span>}
        <span>{t.presets[entry.preset ?? ""]}</span>
        {entry.capabilities?.map((capability) => <Badge key={capability}>{t.capabilityNames[capability]}</Badge>)}
      </p>
      <p className="work-facts">
        <span>{t.load(running + waiting + paused, entry.concurrency ?? 1, formatNumber(queued))}</span>
        <span>{t.lifecycles[lifecycle]}</span>
      </p>
      {employee.error && <p className="field-error">{employee.error}</p>}
      <FormError error={steer.error} />
      <footer>
        <RowButton onClick={() => onOpen({ dialog: "task", name })}>{t.give}</RowButton>
        {manages && (
          <>
            <RowButton disabled={steer.pending} onClick={() => steer.run(entry.disabled ? "start" : "stop")}>
              {entry.disabled ? t.start : t.stop}
            </RowButton>
            {queued + running + waiting + paused > 0 && <RowButton onClick={() => onOpen({ dialog: "cancel", name })}>{t.cancelTasks}</RowButton>}
            <RowButton onClick={() => onOpen({ dialog: "edit", name })}>{kit.edit}</RowButton>
            <RowButton danger onClick={() => onOpen({ dialog: "delete", name })}>
              {common.delete}
            </RowButton>
          </>
        )}
      </footer>
    </article>
  );
}

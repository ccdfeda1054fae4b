import { Button, Checkbox, Input, TextArea } from "@douyinfe/semi-ui";
import { Plus, X } from "lucide-react";
import { useId, useState, type ComponentProps, type ReactNode } from "react";
import { Field, IconButton } from "../../../ui";
import type { Bound } from "./dialogs";
import { useKit } from "./messages";

interface Labelled {
  label: string;
  hint?: ReactNode;
}

interface TextProps extends Labelled, Bound<string>, Pick<ComponentProps<"input">, "required" | "placeholder" | "type" | "autoComplete" | "autoFocus" | "minLength" | "readOnly"> {
  /** Offered while typing. */
  suggestions?: string[];
}

export function Text({ label, hint, error, value = "", onChange, suggestions, readOnly, ...input }: TextProps) {
  const list = useId();
  return (
    <Field label={label} hint={hint} error={error}>
      {(control) => (
        <>
          <Input {...control} {...input} readonly={readOnly} spellCheck={false} list={suggestions && list} value={value} onChange={(next) => onChange(next)} />
          {suggestions && (
            <datalist id={list}>
              {suggestions.slice(0, 1000).map((suggestion) => (
                <option key={suggestion} value={suggestion} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

/** Zero and empty are the same, as in the contracts. */
export function NumberInput({ label, hint, error, value, onChange, step = "1" }: Labelled & Bound<number> & { step?: string }) {
  return (
    <Field label={label} hint={hint} error={error}>
      {(control) => <Input {...control} type="number" min={0} step={step} defaultValue={value || ""} onChange={(text) => onChange(Number(text))} />}
    </Field>
  );
}

interface AmountProps extends Labelled, Bound<number | undefined>, Pick<ComponentProps<"input">, "min" | "max" | "step" | "placeholder" | "required"> {}

/** A number for which zero and empty differ. */
export function Amount({ label, hint, error, value, onChange, ...input }: AmountProps) {
  return (
    <Field label={label} hint={hint} error={error}>
      {(control) => <Input {...control} type="number" min={0} step="any" {...input} defaultValue={value ?? ""} onChange={(text) => onChange(text === "" ? undefined : Number(text))} />}
    </Field>
  );
}

/** A list of values, one a line. */
export function Lines({ label, hint, error, value = [], onChange, placeholder }: Labelled & Bound<string[]> & { placeholder?: string }) {
  const change = (text: string) => onChange(text.split("\n").map((line) => line.trim()).filter(Boolean));
  return (
    <Field label={label} hint={hint} error={error}>
      {(control) => <TextArea {...control} rows={3} spellCheck={false} placeholder={placeholder} defaultValue={value.join("\n")} onChange={change} />}
    </Field>
  );
}

export interface Option {
  value: string;
  label?: string;
  note?: string;
  disabled?: boolean;
}

interface SelectProps extends Omit<ComponentProps<"select">, "value" | "onChange">, Omit<Bound<string>, "error"> {
  options: Option[];
}

/** The browser's own menu, which suits phones and screen readers. It keeps a value that is not among the options. */
export function Select({ value = "", onChange, options, ...rest }: SelectProps) {
  return (
    <select className="kit-select" value={value} onChange={(event) => onChange(event.target.value)} {...rest}>
      {!options.some((option) => option.value === value) && <option value={value}>{value}</option>}
      {options.map((option) => (
        <option key={option.value} value={option.value} disabled={option.disabled}>
          {option.label ?? option.value}
        </option>
      ))}
    </select>
  );
}

export function Choice({ label, hint, error, ...select }: Labelled & Bound<string> & { options: Option[]; required?: boolean }) {
  return (
    <Field label={label} hint={hint} error={error}>
      {({ validateStatus: _, ...control }) => <Select {...control} {...select} />}
    </Field>
  );
}

export function Toggle({ label, hint, value, onChange }: Labelled & Bound<boolean>) {
  return (
    <Checkbox className="kit-toggle" aria-label={label} checked={!!value} extra={hint} onChange={(event) => onChange(!!event.target.checked)}>
      {label}
    </Checkbox>
  );
}

function Group({ label, hint, error, children }: Labelled & { error?: string; children: ReactNode }) {
  return (
    <fieldset className="kit-group">
      <legend>{label}</legend>
      {children}
      <div className={error ? "field-note field-error" : "field-note"} role={error ? "alert" : undefined}>
        {error ?? hint}
      </div>
    </fieldset>
  );
}

const checklistRows = 100;

/** Any number of options. Those chosen at first stay on top, even if they are no longer on offer. */
export function Checklist({ value = [], onChange, options, ...group }: Labelled & Bound<string[]> & { options: Option[] }) {
  const t = useKit();
  const [search, setSearch] = useState("");
  const [first] = useState(value);
  const offered = new Map(options.map((option) => [option.value, option]));
  const long = options.length > 8;
  const order = new Set(long ? [...first, ...offered.keys()] : [...offered.keys(), ...first]);
  const found = [...order].filter((name) => name.toLowerCase().includes(search.toLowerCase()));
  const chosen = new Set(value);
  return (
    <Group {...group}>
      {long && <Input aria-label={t.search} placeholder={t.search} value={search} onChange={setSearch} onEnterPress={(event) => event.preventDefault()} />}
      <div className={long ? "kit-checklist kit-checklist-long" : "kit-checklist"}>
        {found.slice(0, checklistRows).map((name) => (
          <Checkbox
            key={name}
            aria-label={offered.get(name)?.label ?? name}
            checked={chosen.has(name)}
            extra={offered.get(name)?.note}
            onChange={() => onChange(chosen.has(name) ? value.filter((other) => other !== name) : [...value, name])}
          >
            {offered.get(name)?.label ?? name}
          </Checkbox>
        ))}
        {found.length === 0 && <span className="kit-note">{search ? t.noMatch : t.nothingToChoose}</span>}
      </div>
      {long && <div className="field-note">{t.chosen(value.length, Math.max(0, found.length - checklistRows))}</div>}
    </Group>
  );
}

interface RowsProps<T> extends Labelled, Bound<T[]> {
  add: string;
  blank: T;
  children: (row: T, change: (change: Partial<T>) => void) => ReactNode;
}

/** A list of small forms. */
export function Rows<T extends object>({ value = [], onChange, add, blank, children, ...group }: RowsProps<T>) {
  const t = useKit();
  // Inputs keep text of their own, so a removal redraws every row.
  const [removals, setRemovals] = useState(0);
  const remove = (index: number) => {
    onChange(value.toSpliced(index, 1));
    setRemovals(removals + 1);
  };
  return (
    <Group {...group}>
      {value.map((row, index) => (
        <div key={`${removals}-${index}`} className="kit-row">
          <div>{children(row, (change) => onChange(value.with(index, { ...row, ...change })))}</div>
          <IconButton icon={X} size={16} label={t.remove} onClick={() => remove(index)} />
        </div>
      ))}
      <Button className="kit-add" theme="borderless" icon={<Plus size={15} aria-hidden />} onClick={() => onChange([...value, blank])}>
        {add}
      </Button>
    </Group>
  );
}

export const optionsOf = (labels: Record<string, string>) => Object.entries(labels).map(([value, label]) => ({ value, label }));

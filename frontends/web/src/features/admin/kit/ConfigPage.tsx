import { Button } from "@douyinfe/semi-ui";
import type { LucideIcon } from "lucide-react";
import { useState, type ReactNode } from "react";
import { ApiError } from "../../../platform/api";
import { useQuery } from "../../../platform/query";
import { Empty, Loaded, Page, useCommon } from "../../../ui";
import { storeOf, type Service, type Store } from "./config";
import { FormDialog, type Bound, type Form } from "./dialogs";
import { Notice, RowButton } from "./display";
import { Text } from "./inputs";
import { useKit } from "./messages";
import { Table, type Column } from "./Table";

interface Props<T> {
  service: Service | Store;
  /** The entries' key in a configuration file. */
  kind: string;
  words: { title: string; description: string; add: string; empty: string; nameHint?: string; deleting?: string };
  icon: LucideIcon;
  blank: T;
  columns: Column<T>[];
  /** Inputs for all but the name. `before` is the stored entry, if this is not a new one. */
  fields: (form: Form<T>, before?: T) => ReactNode;
  /** Turns the form's value into the entry to send. */
  prepare?: (value: T, before?: T) => object;
  /** Entries that are listed first, and cannot be changed. */
  fixed?: T[];
  actions?: (entry: T) => ReactNode;
  onChange?: () => void;
  /** What tells entries apart, where the name alone does not. */
  keyOf?: (entry: T) => string;
  /** Turns a stored entry into the one to show and edit. */
  tidy?: (entry: T) => T;
  compare?: (a: T, b: T) => number;
  /** Goes between the heading and the list. */
  above?: ReactNode;
  wide?: boolean;
  children?: ReactNode;
}

/** Lists, adds, edits and deletes one kind of named configuration entry. */
export function ConfigPage<T extends { name?: string }>(props: Props<T>) {
  const { service, kind, words, fixed = [], keyOf = (entry: T) => entry.name ?? "" } = props;
  const store = typeof service === "string" ? storeOf(service, kind) : service;
  const t = useKit();
  const common = useCommon();
  const query = useQuery<Record<string, T[] | undefined>>(store.url);
  const [editing, setEditing] = useState<{ before?: T }>();
  const [deleting, setDeleting] = useState<T>();
  const [outcome, setOutcome] = useState<{ verb: "saved" | "deleted"; name: string; warnings: string[] }>();
  const stored = (query.data?.[kind] ?? []).map((entry) => props.tidy?.(entry) ?? entry).sort(props.compare ?? (() => 0));
  const entries = [...fixed.filter(({ name }) => !stored.some((entry) => entry.name === name)), ...stored];

  function changed(verb: "saved" | "deleted", name: string, warnings: string[] = []) {
    setOutcome({ verb, name, warnings });
    query.reload();
    props.onChange?.();
  }

  async function save(value: T, before?: T) {
    const name = before?.name ?? value.name?.trim() ?? "";
    // Applying a name that exists would replace its entry.
    if (!before && stored.some((entry) => keyOf(entry).toLowerCase() === keyOf({ ...value, name }).toLowerCase())) {
      throw new ApiError(409, { details: [{ fieldViolations: [{ field: "name", description: t.taken }] }] });
    }
    changed("saved", name, await store.apply(kind, { ...(props.prepare?.(value, before) ?? value), name }));
  }

  const add = (
    <Button theme="solid" disabled={!query.data} onClick={() => setEditing({})}>
      {words.add}
    </Button>
  );
  const actions = (entry: T) => (
    <>
      {props.actions?.(entry)}
      {stored.includes(entry) && (
        <>
          <RowButton onClick={() => setEditing({ before: entry })}>{t.edit}</RowButton>
          <RowButton danger onClick={() => setDeleting(entry)}>
            {common.delete}
          </RowButton>
        </>
      )}
    </>
  );
  return (
    <Page title={words.title} description={words.description} actions={add}>
      {props.above}
      {outcome && (
        <Notice tone={outcome.warnings.length > 0 ? "warning" : "success"} lines={outcome.warnings}>
          {t[outcome.verb](outcome.name)}
        </Notice>
      )}
      <Loaded query={query}>
        {() => (
          <Table
            label={words.title}
            rows={entries}
            columns={props.columns}
            rowKey={keyOf}
            searchIn={keyOf}
            actions={actions}
            empty={<Empty icon={props.icon} title={words.empty} />}
          />
        )}
      </Loaded>
      {props.children}
      {editing && (
        <FormDialog
          wide={props.wide}
          title={editing.before ? t.editNamed(editing.before.name ?? "") : words.add}
          initial={editing.before ?? props.blank}
          onSubmit={(value) => save(value, editing.before)}
          onClose={() => setEditing(undefined)}
        >
          {(form) => (
            <>
              {!editing.before && <Text label={t.name} hint={words.nameHint} required autoFocus {...(form.bind("name") as Bound<string>)} />}
              {props.fields(form, editing.before)}
            </>
          )}
        </FormDialog>
      )}
      {deleting !== undefined && (
        <FormDialog
          danger
          title={t.deleteNamed(deleting.name ?? "")}
          submitLabel={common.delete}
          initial={{}}
          onSubmit={() => store.remove(kind, keyOf(deleting)).then(() => changed("deleted", deleting.name ?? ""))}
          onClose={() => setDeleting(undefined)}
        >
          {() => <p className="kit-note">{words.deleting ?? t.final}</p>}
        </FormDialog>
      )}
    </Page>
  );
}

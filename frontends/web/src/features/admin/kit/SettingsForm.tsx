import { Button } from "@douyinfe/semi-ui";
import type { ReactNode } from "react";
import type { Action } from "../../../platform/query";
import { FormError, useCommon } from "../../../ui";
import { Notice } from "./display";

interface Props {
  save: Action<[]>;
  /** What to say while the form holds just what was saved. */
  saved: string | false;
  /** The fields that show their own errors. */
  fields?: string[];
  children: ReactNode;
}

/** A page's settings, with one button that saves them all. */
export function SettingsForm({ save, saved, fields = [], children }: Props) {
  const common = useCommon();
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        save.run();
      }}
    >
      {children}
      {!fields.some((field) => save.fieldError(field)) && <FormError error={save.error} />}
      {saved && <Notice tone="success">{saved}</Notice>}
      <Button htmlType="submit" theme="solid" loading={save.pending}>
        {common.save}
      </Button>
    </form>
  );
}

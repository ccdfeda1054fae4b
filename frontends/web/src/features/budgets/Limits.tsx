import { formatCost } from "@ffai/i18n";
import type { ListApiKeysResponseJson } from "@ffai/protocol/gen/directory/v1/directory";
import { Gauge, Wallet } from "lucide-react";
import { useState, type ReactNode } from "react";
import { withQuery } from "../../platform/api";
import { useQuery } from "../../platform/query";
import { Amount, Choice, ConfigPage, Named, optionsOf, Text, useKit, type Column, type Form } from "../admin/kit";
import { ModelChoice, useModels, useNames } from "../routing/choices";
import { sparse } from "../routing/sparse";
import type { Budget, RateLimit } from "../routing/types";
import { useMessages } from "./messages";
import { Subject } from "./standing";

/** What budgets and rate limits have in common. */
type Limit = Omit<Budget, "monthlyUsd" | "monthlyTokens">;

const kinds = ["project", "group", "user", "key"] as const;
const defaults = { warn: 80, stepDown: 90 };

const kindOf = (limit: Limit) => kinds.find((kind) => limit[kind] !== undefined);

function useColumns<T extends Limit>(amounts: (limit: T) => (string | false)[], stepsDown: (limit: T) => boolean): Column<T>[] {
  const t = useMessages();
  const subject = (limit: T, kind = kindOf(limit)) => (kind ? `${kind}:${limit[kind]}` : "organization");
  const stages = (limit: T) => t.stages(limit.warnPercent ?? defaults.warn, stepsDown(limit) ? (limit.stepDownPercent ?? defaults.stepDown) : undefined);
  return [
    { title: useKit().name, cell: (limit) => <Named name={limit.name} note={<Subject subject={subject(limit)} />} /> },
    { title: t.limit, cell: (limit) => amounts(limit).filter(Boolean).join(", ") },
    { title: t.asItFills, cell: (limit) => <Named name={stages(limit)} note={limit.stepDownModel} /> },
  ];
}

export function Budgets({ above }: { above: ReactNode }) {
  const t = useMessages();
  const columns = useColumns<Budget>(
    ({ monthlyUsd, monthlyTokens }) => [monthlyUsd !== undefined && t.perMonth(formatCost(monthlyUsd)), monthlyTokens !== undefined && t.perMonth(t.tokenCount(monthlyTokens))],
    () => true,
  );
  return (
    <ConfigPage<Budget>
      service="models"
      kind="budgets"
      words={{ ...t.budgets, title: t.title }}
      above={above}
      tidy={sparse}
      icon={Wallet}
      blank={{}}
      columns={columns}
      fields={(form) => (
        <LimitFields form={form} noModel={t.cheapestFallback}>
          <Amount label={t.usd} required={form.value.monthlyTokens === undefined} {...form.bind("monthlyUsd")} />
          <Amount label={t.tokens} step={1} {...form.bind("monthlyTokens")} />
        </LimitFields>
      )}
    />
  );
}

export function RateLimits({ above }: { above: ReactNode }) {
  const t = useMessages();
  const columns = useColumns<RateLimit>(
    ({ requestsPerMinute: calls, tokensPerMinute: tokens }) => [!!calls && t.perMinute(t.callCount(calls)), !!tokens && t.perMinute(t.tokenCount(tokens))],
    ({ stepDownModel }) => !!stepDownModel,
  );
  return (
    <ConfigPage<RateLimit>
      service="models"
      kind="rateLimits"
      words={{ ...t.rates, title: t.title }}
      above={above}
      tidy={sparse}
      icon={Gauge}
      blank={{}}
      columns={columns}
      fields={(form) => (
        <LimitFields form={form} noModel={t.noStepDown}>
          <Amount label={t.requestRate} step={1} required={!form.value.tokensPerMinute} {...form.bind("requestsPerMinute")} />
          <Amount label={t.tokenRate} step={1} {...form.bind("tokensPerMinute")} />
        </LimitFields>
      )}
    />
  );
}

function LimitFields({ form: { value, set, bind }, noModel, children }: { form: Form<Limit>; noModel: string; children: ReactNode }) {
  const t = useMessages();
  const names = useNames();
  const models = useModels().data?.details;
  const kind = kindOf(value);
  const [search, setSearch] = useState<string>();
  const { keys = [], nextPageToken } = useQuery<ListApiKeysResponseJson>(kind === "key" ? withQuery("/api/keys", { query: search }) : null).data ?? {};
  const kit = useKit();
  const named = kind === "key" ? keys.map(({ id = "", name, user }) => ({ value: id, label: [user, name].filter(Boolean).join(" · ") || id })) : kind ? names[kind].map((name) => ({ value: name })) : [];
  const cover = (next: string) => set(Object.fromEntries(kinds.map((other) => [other, other === next ? "*" : undefined])));
  return (
    <>
      <div className="kit-columns">
        <Choice label={t.covers} options={optionsOf(t.kinds)} value={kind ?? "organization"} onChange={cover} />
        {kind && <Choice label={t.kinds[kind] ?? kind} options={[{ value: "*", label: t.each[kind] }, ...named]} {...bind(kind)} />}
      </div>
      {kind === "key" && (nextPageToken || search !== undefined) && <Text label={kit.search} value={search} onChange={setSearch} />}
      {kind && value[kind] === "*" && <p className="kit-note">{t.eachHint}</p>}
      <div className="kit-columns">{children}</div>
      <div className="kit-columns">
        <Amount label={t.warn} step={1} min={1} max={100} placeholder={String(defaults.warn)} {...bind("warnPercent")} />
        <Amount label={t.stepDown} step={1} min={1} max={100} placeholder={String(defaults.stepDown)} {...bind("stepDownPercent")} />
      </div>
      <ModelChoice label={t.stepDownModel} none={noModel} models={models} {...bind("stepDownModel")} />
    </>
  );
}

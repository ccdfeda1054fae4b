import { Route } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { withQuery } from "../../platform/api";
import { can, useMe } from "../../platform/session";
import { Card } from "../../ui";
import { Amount, Badge, Choice, ConfigPage, Named, optionsOf, RowButton, Rows, Text, Toggle, useKit, type Form } from "../admin/kit";
import { ModelChoice, useModels, useNames } from "./choices";
import { Conditions, filled, PatternSummary } from "./Conditions";
import { useMessages } from "./messages";
import { keyOf, type Place } from "./place";
import { Trial } from "./Trial";
import { sparse } from "./sparse";
import type { Question, Rule } from "./types";

const stateOf = ({ active, shadow }: Rule) => (active === false ? "off" : shadow ? "shadow" : "active");

const stage = (rule: Rule) => (rule.project ? 0 : rule.user ? 1 : rule.name === "default" ? 3 : 2);

const catchesAll = ({ pattern = {} }: Rule) => Number(Object.keys(pattern).length === 0);

/** The order in which rules are tried. */
const byPrecedence = (a: Rule, b: Rule) =>
  stage(a) - stage(b) || (a.project ?? a.user ?? "").localeCompare(b.project ?? b.user ?? "") || (b.priority ?? 0) - (a.priority ?? 0) || catchesAll(a) - catchesAll(b);

export function Rules({ place }: { place: Place }) {
  const t = useMessages();
  const kit = useKit();
  const [question, setQuestion] = useState<Question>({});
  const [revision, setRevision] = useState(0);
  const [, navigate] = useLocation();
  const { owner } = place;
  const usage = can(useMe(), "usage.read") ? "/admin/usage" : "/settings/usage";
  const name = (rule: Rule) => (
    <span className="routing-name">
      {rule.name}
      {!owner && stage(rule) < 2 && <Badge tone="primary">{rule.project ?? rule.user}</Badge>}
      {stateOf(rule) !== "active" && <Badge tone="warning">{t.states[stateOf(rule)]}</Badge>}
    </span>
  );
  return (
    <ConfigPage<Rule>
      wide
      service={place.store}
      kind={owner ? "rules" : "routingRules"}
      words={{ ...t.rules, title: place.title, ...(owner && { description: t.ownRules }) }}
      above={place.above}
      tidy={sparse}
      icon={Route}
      blank={{ ...owner }}
      keyOf={keyOf}
      compare={byPrecedence}
      onChange={() => setRevision(revision + 1)}
      columns={[
        { title: kit.name, cell: (rule) => <Named name={name(rule)} note={rule.note} /> },
        { title: t.when, cell: (rule) => (catchesAll(rule) ? t.always : <PatternSummary pattern={rule.pattern} />) },
        { title: t.model, cell: ({ model, fallbacks }) => <Named name={model} note={fallbacks && t.thenTry(fallbacks.join(", "))} /> },
      ]}
      actions={(rule) => <RowButton onClick={() => navigate(withQuery(usage, { rule: keyOf(rule) }))}>{t.usage}</RowButton>}
      fields={(form, before) => (
        <>
          <div>
            {!owner && !before && <Owner form={form} />}
            <RuleFields form={form} />
          </div>
          {/* Enter in the trial's inputs must not save the rule. */}
          <aside className="routing-draft" aria-label={t.trial} onKeyDown={(event) => event.key === "Enter" && event.target instanceof HTMLInputElement && event.preventDefault()}>
            <strong>{t.trial}</strong>
            <p className="kit-note">{t.draftHint}</p>
            <Trial question={question} onChange={setQuestion} draft={draftOf(form.value)} fixed={senderFor(form.value, place)} />
          </aside>
        </>
      )}
    >
      <Card title={t.trial} description={t.trialHint}>
        <Trial question={question} onChange={setQuestion} revision={revision} fixed={senderFor(owner ?? {}, place)} />
      </Card>
    </ConfigPage>
  );
}

/** A rule is tried on its owner's requests. Only an admin may name a sender. */
function senderFor({ project, user }: Rule, place: Place) {
  return { ...(project && { project }), ...(place.owner ? { user: "" } : user && { user }) };
}

/** As much of a half-written rule as the server can try. */
function draftOf(rule: Rule): Rule | undefined {
  if (!rule.model || rule.project === "" || rule.user === "") return undefined;
  return { ...rule, name: rule.name?.trim() || "…", pattern: filled(rule.pattern), fallbacks: rule.fallbacks?.filter(Boolean) };
}

function Owner({ form: { value, set, bind } }: { form: Form<Rule> }) {
  const t = useMessages();
  const names = useNames();
  const scope = (["project", "user"] as const).find((field) => value[field] !== undefined);
  const change = (next: string) => set({ project: undefined, user: undefined, ...(next && { [next]: "" }) });
  return (
    <div className="kit-columns">
      <Choice label={t.belongsTo} options={optionsOf(t.scopes)} value={scope} onChange={change} />
      {scope && <Choice label={t[scope]} required options={names[scope].map((name) => ({ value: name }))} {...bind(scope)} />}
    </div>
  );
}

function RuleFields({ form: { value, set, bind } }: { form: Form<Rule> }) {
  const t = useMessages();
  const models = useModels().data?.details;
  return (
    <>
      <ModelChoice label={t.model} models={models} {...bind("model")} />
      <Conditions {...bind("pattern")} />
      <Rows<{ model: string }>
        label={t.fallbacks}
        hint={t.fallbacksHint}
        add={t.addFallback}
        blank={{ model: "" }}
        error={bind("fallbacks").error}
        value={value.fallbacks?.map((model) => ({ model }))}
        onChange={(rows) => set({ fallbacks: rows.map(({ model }) => model) })}
      >
        {({ model }, change) => <ModelChoice label={t.fallback} models={models} value={model} onChange={(next) => change({ model: next })} />}
      </Rows>
      <div className="kit-columns">
        <Amount label={t.priority} hint={t.priorityHint} placeholder="0" min={-1_000_000} step={1} {...bind("priority")} />
        <Choice label={t.state} hint={t.stateHint} options={optionsOf(t.states)} value={stateOf(value)} onChange={(state) => set({ active: state === "off" ? false : undefined, shadow: state === "shadow" })} />
      </div>
      {stage(value) > 1 && <Toggle label={t.strict} {...bind("strict")} />}
      <Text label={t.note} {...bind("note")} />
    </>
  );
}

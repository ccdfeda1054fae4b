import { api } from "../../platform/api";
import { Amount, applyEntry, Checklist, Choice, FormDialog, optionsOf, Rows, Toggle, useKit } from "../admin/kit";
import { useNames } from "../routing/choices";
import type { Config, Model, Price } from "../routing/types";
import { useMessages } from "./messages";

export const rates = ["input", "output", "cacheRead", "cacheWrite"] as const;

export type Provider = NonNullable<Config["providers"]>[number];

interface Props {
  provider: Provider;
  /** As stored, and as in force. */
  stored: Model;
  inForce: Model;
  onSaved: () => void;
  onClose: () => void;
}

type Value = Model & { providerGroups?: string[] };

export function ModelDialog({ provider, stored, inForce, onSaved, onClose }: Props) {
  const t = useMessages();
  const kit = useKit();
  const groups = useNames().group.map((value) => ({ value }));

  // A provider is applied whole, so it is read again first. Keys that are left out are kept.
  async function save({ providerGroups, ...model }: Value) {
    const { providers } = await api.get<Config>("/api/config/models");
    const latest = providers?.find(({ name }) => name === provider.name) ?? provider;
    const models = latest.models?.map((other) => (other.name === model.name ? model : other));
    await applyEntry("models", "providers", { ...latest, models, groups: providerGroups, apiKey: undefined, extraKeys: undefined });
    onSaved();
  }

  return (
    <FormDialog<Value> wide title={kit.editNamed(inForce.name ?? "")} initial={{ ...stored, providerGroups: provider.groups }} onSubmit={save} onClose={onClose}>
      {({ value: { price, ...value }, set, bind }) => (
        <>
          <Toggle label={t.ownPrice} hint={t.ownPriceHint} value={!!price} onChange={(own) => set({ price: own ? { ...inForce.price } : undefined })} />
          {price && (
            <>
              <div className="kit-columns">
                <Rates price={price} onChange={(change) => set({ price: { ...price, ...change } })} />
              </div>
              <Rows<Price> label={t.tiers} hint={t.tiersHint} add={t.addTier} blank={{}} value={price.tiers} onChange={(tiers) => set({ price: { ...price, tiers } })}>
                {(tier, change) => (
                  <>
                    <Amount label={t.above} required step={1} min={1} value={tier.aboveTokens} onChange={(aboveTokens) => change({ aboveTokens })} />
                    <Rates price={tier} onChange={change} />
                  </>
                )}
              </Rows>
            </>
          )}
          <div className="kit-columns">
            {(["vision", "tools"] as const).map((ability) => (
              <Choice key={ability} label={t[ability]} options={optionsOf(t.abilities)} value={String(value[ability] ?? "")} onChange={(next) => set({ [ability]: next ? next === "true" : undefined })} />
            ))}
          </div>
          <Toggle label={t.embeds} {...bind("embedding")} />
          <div className="kit-columns">
            <Checklist label={t.groups} hint={t.groupsHint} options={groups} {...bind("groups")} />
            <Checklist label={t.providerGroups(provider.name ?? "")} options={groups} {...bind("providerGroups")} />
          </div>
        </>
      )}
    </FormDialog>
  );
}

function Rates({ price, onChange }: { price: Price; onChange: (change: Price) => void }) {
  const t = useMessages();
  return rates.map((rate) => {
    const basic = rate === "input" || rate === "output";
    return <Amount key={rate} label={t[rate]} placeholder={String(basic ? 0 : (price.input ?? 0))} value={price[rate]} onChange={(amount) => onChange({ [rate]: amount })} />;
  });
}

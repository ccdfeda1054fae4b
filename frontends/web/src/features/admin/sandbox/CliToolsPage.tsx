import type { SecretSourceJson } from "@ffai/protocol/gen/config/v1/config";
import type { CliParameterJson, CliToolJson } from "@ffai/protocol/gen/tooldispatch/v1/cli";
import { SquareTerminal } from "lucide-react";
import { can, useMe } from "../../../platform/session";
import { Amount, Badge, Choice, ConfigPage, Lines, Named, Notice, Rows, SecretInput, Text, Toggle, useKit } from "../kit";
import { useSandbox } from "./messages";
import { Heading, Limits, useVault } from "./parts";

interface Pair<V> {
  name?: string;
  value?: V;
}

/** A tool with its maps as rows, whose names may be empty or equal while they are typed. */
type Draft = CliToolJson & { envRows?: Pair<string>[]; secretRows?: Pair<SecretSourceJson>[]; mountRows?: Pair<string>[] };

const rowsOf = <V,>(map: Record<string, V> = {}) => Object.entries(map).map(([name, value]) => ({ name, value }));
const mapOf = <V,>(rows: Pair<V>[] = [], empty: V) => Object.fromEntries(rows.map(({ name = "", value }) => [name, value ?? empty]));

const tidy = (tool: Draft): Draft => ({ ...tool, envRows: rowsOf(tool.env), secretRows: rowsOf(tool.secrets), mountRows: rowsOf(tool.mounts) });
const prepare = ({ envRows, secretRows, mountRows, ...tool }: Draft) => ({ ...tool, env: mapOf(envRows, ""), secrets: mapOf(secretRows, {}), mounts: mapOf(mountRows, "") });

export function CliToolsPage() {
  const t = useSandbox();
  const kit = useKit();
  const vault = useVault();
  const operator = can(useMe(), "operate");
  return (
    <ConfigPage<Draft>
      wide
      service="tools"
      kind="cliTools"
      words={{ title: t.title, description: t.description, add: t.addTool, empty: t.noTools, nameHint: t.nameHint }}
      icon={SquareTerminal}
      above={<Heading />}
      blank={{}}
      tidy={tidy}
      prepare={prepare}
      columns={[
        { title: kit.name, cell: ({ name, command }) => <Named name={name} note={command?.join(" ")} /> },
        { title: t.effect, cell: ({ readOnly }) => <Badge tone={readOnly ? "success" : "warning"}>{readOnly ? t.reads : t.writes}</Badge> },
      ]}
      fields={({ value, bind }) =>
        value.mountRows?.length && !operator ? (
          <Notice tone="plain">{t.operatorOnly}</Notice>
        ) : (
          <>
            <Text label={kit.description} hint={t.describeHint} required {...bind("description")} />
            <Lines label={t.command} hint={t.commandHint} placeholder={"deploy\nstatus\n{service}"} {...bind("command")} />
            <Toggle label={t.reads} hint={t.readOnlyHint} {...bind("readOnly")} />
            <Rows<CliParameterJson> label={t.parameters} add={t.addParameter} blank={{ type: "string", required: true }} {...bind("parameters")}>
              {(parameter, change) => <ParameterFields parameter={parameter} change={change} />}
            </Rows>
            <Rows<Pair<string>> label={t.env} add={t.addEnv} blank={{}} {...bind("envRows")}>
              {(row, change) => <PairFields labels={[kit.name, t.value]} row={row} change={change} />}
            </Rows>
            <Rows<Pair<SecretSourceJson>> label={t.secrets} hint={t.secretsHint} add={t.addSecret} blank={{}} {...bind("secretRows")}>
              {({ name, value }, change) => (
                <>
                  <Text label={kit.name} required value={name} onChange={(name) => change({ name })} />
                  <SecretInput label={t.value} stored={!!value} vault={vault} value={value} onChange={(value) => change({ value })} />
                </>
              )}
            </Rows>
            {operator && (
              <Rows<Pair<string>> label={t.mounts} add={t.addMount} blank={{ name: "/mnt/" }} {...bind("mountRows")}>
                {(row, change) => <PairFields labels={[t.inside, t.outside]} row={row} change={change} />}
              </Rows>
            )}
            {operator && <Text label={t.image} hint={t.imageHint} {...bind("image")} />}
            <Lines label={t.hosts} hint={t.hostsHint} {...bind("allowedHosts")} />
            <Limits {...bind("limits")} />
          </>
        )
      }
    />
  );
}

function PairFields({ labels, row, change }: { labels: [string, string]; row: Pair<string>; change: (change: Pair<string>) => void }) {
  return (
    <>
      <Text label={labels[0]} required value={row.name} onChange={(name) => change({ name })} />
      <Text label={labels[1]} value={row.value} onChange={(value) => change({ value })} />
    </>
  );
}

/** What a change of type leaves behind. */
const untyped = { default: undefined, pattern: undefined, choices: undefined, min: undefined, max: undefined, flag: undefined };

function ParameterFields({ parameter: p, change }: { parameter: CliParameterJson; change: (change: CliParameterJson) => void }) {
  const t = useSandbox();
  const kit = useKit();
  const types = Object.entries(t.types).map(([value, label]) => ({ value, label }));
  const whole = { min: -(2 ** 31), step: 1 };
  return (
    <>
      <Text label={kit.name} required value={p.name} onChange={(name) => change({ name })} />
      <Choice label={t.type} options={types} value={p.type} onChange={(type) => change({ ...untyped, type })} />
      <Text label={kit.description} value={p.description} onChange={(description) => change({ description })} />
      {p.type === "string" && <Text label={t.pattern} value={p.pattern} onChange={(pattern) => change({ pattern })} />}
      {p.type === "string" && <Lines label={t.choices} value={p.choices} onChange={(choices) => change({ choices })} />}
      {p.type === "integer" && <Amount label={t.min} {...whole} value={p.min} onChange={(min) => change({ min })} />}
      {p.type === "integer" && <Amount label={t.max} {...whole} value={p.max} onChange={(max) => change({ max })} />}
      {p.type === "boolean" && <Text label={t.flag} required placeholder="--verbose" value={p.flag} onChange={(flag) => change({ flag })} />}
      <Toggle label={t.required} value={p.required} onChange={(required) => change({ required, default: undefined })} />
      {!p.required && <Text label={t.fallback} value={p.default} onChange={(text) => change({ default: text })} />}
    </>
  );
}

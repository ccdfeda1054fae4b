import { Button } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import type { ListWorkflowRunsResponseJson, ListWorkflowsResponseJson, WorkflowSummaryJson } from "@ffai/protocol/gen/orchestrator/v1/workflows";
import { History, type LucideIcon } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link } from "wouter";
import type { Query } from "../../platform/query";
import { can, useMe } from "../../platform/session";
import { Empty, Loaded, Page, useCommon } from "../../ui";
import { deleteEntry, FormDialog, Named, RowButton, Table, useKit, usePages } from "../admin/kit";
import { useLive } from "../work/useLive";
import { useMessages } from "./messages";
import { StateBadge } from "./parts";
import { StartDialog } from "./StartDialog";

function Runs({ team }: { team: boolean }) {
  const t = useMessages();
  const kit = useKit();
  const { query, pages, more } = usePages<ListWorkflowRunsResponseJson>("/api/workflow-runs", { team });
  const runs = pages.flatMap((page) => page.runs ?? []);
  // A reload would drop the later pages.
  useLive(query, pages.length === 1 && "own");
  return (
    <>
      <h2 className="flow-heading">{t.runs}</h2>
      <Loaded query={query}>
        {() => (
          <Table
            label={t.runs}
            rows={runs}
            rowKey={(run) => run.id}
            empty={<Empty icon={History} title={t.noRuns} />}
            columns={[
              { title: kit.name, cell: (run) => <Named name={<Link href={run.link ?? ""}>{run.workflow}</Link>} note={run.result?.slice(0, 120)} /> },
              { title: t.state, cell: (run) => <StateBadge state={run.state} /> },
              { title: t.started, cell: (run) => <time>{formatTime(run.createTime ?? "")}</time> },
              { title: t.version, numeric: true, cell: (run) => run.version },
            ]}
          />
        )}
      </Loaded>
      {more}
    </>
  );
}

interface Props {
  kind: "workflows" | "teams";
  icon: LucideIcon;
  query: Query<ListWorkflowsResponseJson>;
  /** Opens an entry, or with no name a new one. */
  onOpen: (name?: string) => void;
  children?: ReactNode;
}

/** The organisation's workflows or teams, and the user's runs of them. */
export function Catalog({ kind, icon, query, onOpen, children }: Props) {
  const t = useMessages();
  const kit = useKit();
  const common = useCommon();
  const admin = can(useMe(), "config.manage");
  const [starting, setStarting] = useState<WorkflowSummaryJson>();
  const [deleting, setDeleting] = useState<string>();
  const [words, team] = [t[kind], kind === "teams"];
  const add = admin && (
    <Button theme="solid" onClick={() => onOpen()}>
      {words.add}
    </Button>
  );
  const actions = (entry: WorkflowSummaryJson) => (
    <>
      <RowButton onClick={() => setStarting(entry)}>{t.run}</RowButton>
      <RowButton onClick={() => onOpen(entry.name)}>{admin ? kit.edit : t.view}</RowButton>
      {admin && (
        <RowButton danger onClick={() => setDeleting(entry.name)}>
          {common.delete}
        </RowButton>
      )}
    </>
  );
  return (
    <Page title={words.title} description={words.description} actions={add}>
      {children}
      <Loaded query={query}>
        {({ workflows = [] }) => (
          <Table
            label={words.title}
            rows={workflows.filter((entry) => !!entry.team === team)}
            rowKey={(entry) => entry.name}
            searchIn={(entry) => [entry.name, entry.description].join(" ")}
            actions={actions}
            empty={<Empty icon={icon} title={words.empty} />}
            columns={[
              { title: kit.name, cell: (entry) => <Named name={entry.name} note={entry.description} /> },
              { title: team ? t.members : t.nodes, numeric: true, cell: (entry) => entry.nodeCount },
              { title: t.version, numeric: true, cell: (entry) => entry.version },
            ]}
          />
        )}
      </Loaded>
      <Runs team={team} />
      {starting && <StartDialog workflow={starting} onClose={() => setStarting(undefined)} />}
      {deleting && (
        <FormDialog danger title={kit.deleteNamed(deleting)} submitLabel={common.delete} initial={{}} onSubmit={() => deleteEntry("orchestrator", kind, deleting).then(query.reload)} onClose={() => setDeleting(undefined)}>
          {() => <p className="kit-note">{t.deleting}</p>}
        </FormDialog>
      )}
    </Page>
  );
}

import { Button, Input } from "@douyinfe/semi-ui";
import { formatTime } from "@ffai/i18n";
import { indent } from "@ffai/protocol";
import type { ListWorkflowQuestionsResponseJson, WorkflowQuestionJson } from "@ffai/protocol/gen/orchestrator/v1/workflows";
import { Revealed } from "@ffai/renderer";
import { useState } from "react";
import { api, path } from "../../platform/api";
import { useAction, useQuery } from "../../platform/query";
import { Card, FormError } from "../../ui";
import { useLive } from "../work/useLive";
import { useMessages } from "./messages";

function Question({ question, onAnswer }: { question: WorkflowQuestionJson; onAnswer: () => void }) {
  const t = useMessages();
  const { runId = "", node = "", attempt, workflow = "", starter = "", tool, text = "", expireTime = "" } = question;
  const [comment, setComment] = useState("");
  const answer = useAction((decision: string) => api.post(path`/api/workflow-runs/${runId}/nodes/${node}/answer`, { attempt, decision, comment }).then(onAnswer));
  return (
    <div className="flow-question" role="group" aria-label={`${workflow} ${node}`}>
      <small>
        {t.askedBy(workflow, node, starter)} · {t.expires} {formatTime(expireTime)}
      </small>
      <p>
        <Revealed text={tool ? t.allowTool(tool) : text} />
      </p>
      {tool && (
        <pre className="flow-text" tabIndex={0}>
          <Revealed text={indent(text)} />
        </pre>
      )}
      <div className="flow-answer">
        <Input aria-label={t.comment} placeholder={t.comment} value={comment} onChange={setComment} />
        <Button type="tertiary" disabled={answer.pending} onClick={() => answer.run("deny")}>
          {t.refuse}
        </Button>
        <Button theme="solid" disabled={answer.pending} onClick={() => answer.run("allow")}>
          {t.approve}
        </Button>
      </div>
      <FormError error={answer.error} />
    </div>
  );
}

/** What waits for the user's answer, in one run or in all. */
export function Questions({ runId }: { runId?: string }) {
  const t = useMessages();
  const query = useQuery<ListWorkflowQuestionsResponseJson>("/api/me/workflow-questions");
  useLive(query);
  const questions = query.data?.questions?.filter((question) => !runId || question.runId === runId) ?? [];
  if (questions.length === 0) return null;
  return (
    <Card title={t.waitingForYou}>
      {questions.map((question) => (
        <Question key={[question.runId, question.node, question.attempt].join()} question={question} onAnswer={query.reload} />
      ))}
    </Card>
  );
}

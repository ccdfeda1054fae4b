-- name: GetTask :one
SELECT * FROM orchestrator.tasks WHERE id = $1;

-- name: GetTaskByReceipt :one
SELECT * FROM orchestrator.tasks WHERE org_id = platform.org_id() AND user_id = platform.user_id() AND receipt = $1;

-- name: GetTaskProgress :one
SELECT state, last_event, (holder IS NULL AND NOT stirred)::boolean AS released FROM orchestrator.tasks WHERE id = $1;

-- name: LockTask :one
SELECT * FROM orchestrator.tasks WHERE id = $1 FOR NO KEY UPDATE;

-- name: LockTaskHold :one
SELECT state, epoch, last_event, usage FROM orchestrator.tasks WHERE id = $1 FOR NO KEY UPDATE;

-- name: ListTasks :many
-- Each state's latest come straight from an index, however many tasks there are.
SELECT t.id, t.seq, t.title, t.state, t.employee, t.engine, t.project, t.origin_kind, t.origin_id, t.usage, t.has_diff, t.create_time, t.start_time, t.end_time, t.phone, t.awaits_phone
FROM orchestrator.tasks t WHERE t.id = ANY (ARRAY(
    SELECT latest.id FROM unnest(sqlc.arg(states)::text[]) wanted (state), LATERAL (
        (SELECT a.id, a.seq FROM orchestrator.tasks a
            WHERE sqlc.arg(employee)::text = '' AND a.state = wanted.state AND a.seq < sqlc.arg(before)::bigint AND NOT a.erased ORDER BY a.seq DESC LIMIT sqlc.arg(most)::integer)
        UNION ALL (SELECT b.id, b.seq FROM orchestrator.tasks b
            WHERE sqlc.arg(employee)::text <> '' AND b.employee = sqlc.arg(employee)::text AND b.state = wanted.state AND b.seq < sqlc.arg(before)::bigint AND NOT b.erased
            ORDER BY b.seq DESC LIMIT sqlc.arg(most)::integer)
    ) latest ORDER BY latest.seq DESC LIMIT sqlc.arg(most)::integer))
ORDER BY t.seq DESC;

-- name: CountOwnQueuedTasks :one
SELECT count(*) FROM orchestrator.tasks WHERE employee = $1 AND state = 'queued' AND NOT erased;

-- name: CountTasksAhead :one
SELECT orchestrator.tasks_ahead(sqlc.arg(lane)::uuid, sqlc.arg(seq)::bigint)::integer;

-- name: ListPhoneQueues :many
SELECT id::uuid, org_id::uuid, user_id::uuid FROM orchestrator.phone_queues();

-- name: AwaitPhone :many
UPDATE orchestrator.tasks SET awaits_phone = sqlc.arg(awaits)::boolean WHERE id = ANY (ARRAY(
    SELECT t.id FROM orchestrator.tasks t WHERE t.state = 'queued' AND t.phone <> '' AND t.phone = sqlc.arg(phone)::text AND t.awaits_phone <> sqlc.arg(awaits)::boolean
    FOR NO KEY UPDATE SKIP LOCKED))
RETURNING lane;

-- name: PauseTask :exec
UPDATE orchestrator.tasks SET state = 'paused', stirred = false, idle = false, epoch = epoch + 1, pause_time = now() WHERE id = $1;

-- name: ResumeTask :exec
UPDATE orchestrator.tasks SET state = 'running', resumptions = resumptions + 1 WHERE id = $1;

-- name: EndTask :exec
-- One that has begun and has no holder gets one more, to stop its session and count its cost.
UPDATE orchestrator.tasks
SET state = sqlc.arg(state), epoch = epoch + 1, holder = sqlc.narg(holder), result = sqlc.arg(result), error = sqlc.arg(error), usage = sqlc.arg(usage), branch = sqlc.arg(branch), has_diff = sqlc.arg(has_diff),
    stirred = holder IS NULL AND state <> 'queued', end_time = clock_timestamp()
WHERE id = sqlc.arg(id);

-- name: ReleaseTask :exec
UPDATE orchestrator.tasks
SET holder = NULL, usage = coalesce(sqlc.narg(usage)::bytea, usage), stirred = stirred OR (end_time IS NOT NULL AND sqlc.narg(usage)::bytea IS NULL)
WHERE id = sqlc.arg(id) AND holder = sqlc.arg(holder);

-- name: RestTask :exec
UPDATE orchestrator.tasks SET holder = NULL WHERE id = $1 AND epoch = $2 AND state = 'waiting_approval';

-- name: IdleTask :exec
UPDATE orchestrator.tasks SET idle = $3 WHERE id = $1 AND epoch = $2;

-- name: StirTask :exec
UPDATE orchestrator.tasks SET stirred = true WHERE id = $1 AND state = 'waiting_approval';

-- name: TaskWatchersBehind :many
SELECT orchestrator.task_watchers_behind(sqlc.arg(ids)::uuid[], sqlc.arg(states)::text[], sqlc.arg(last_events)::bigint[])::bigint AS place;

-- name: ListEmployeeTasks :many
SELECT id::uuid, user_id::uuid FROM orchestrator.employee_tasks(sqlc.arg(employee_id)::uuid, sqlc.arg(states)::text[]);

-- name: AppendTaskEvents :exec
WITH added AS (
    INSERT INTO orchestrator.task_events (task_id, id, org_id, user_id, event)
    SELECT sqlc.arg(id), sqlc.arg(after)::bigint + place, platform.org_id(), platform.user_id(), event FROM unnest(sqlc.arg(events)::bytea[]) WITH ORDINALITY listed (event, place)
)
UPDATE orchestrator.tasks t
SET last_event = sqlc.arg(after)::bigint + cardinality(sqlc.arg(events)::bytea[]), usage = sqlc.arg(usage),
    anchor = coalesce(nullif(sqlc.arg(anchor)::text, ''), t.anchor), result = coalesce(nullif(sqlc.arg(result)::text, ''), t.result),
    state = CASE WHEN EXISTS (SELECT FROM orchestrator.task_requests r WHERE r.task_id = t.id AND r.decision = '') THEN 'waiting_approval' ELSE 'running' END
WHERE t.id = sqlc.arg(id);

-- name: ListTaskEvents :many
SELECT event FROM orchestrator.task_events WHERE task_id = $1 AND id > $2 ORDER BY id LIMIT $3;

-- name: OpenTaskRequest :exec
INSERT INTO orchestrator.task_requests (task_id, id, org_id, user_id, options) VALUES ($1, $2, platform.org_id(), platform.user_id(), $3)
ON CONFLICT (task_id, id) DO UPDATE SET options = excluded.options, decision = '', reason = '';

-- name: GetTaskRequest :one
SELECT options, decision, reason FROM orchestrator.task_requests WHERE task_id = $1 AND id = $2;

-- name: DecideTaskRequests :many
-- With no id, it decides all that are open.
UPDATE orchestrator.task_requests SET decision = sqlc.arg(decision), reason = sqlc.arg(reason)
WHERE task_id = sqlc.arg(task_id) AND decision = '' AND sqlc.arg(id)::text IN (id, '') RETURNING id;

-- name: PutTaskDiff :exec
INSERT INTO orchestrator.task_diffs (task_id, org_id, user_id, diff) VALUES ($1, platform.org_id(), platform.user_id(), $2);

-- name: GetTaskDiff :one
SELECT coalesce(d.diff, '')::text FROM orchestrator.tasks t LEFT JOIN orchestrator.task_diffs d ON d.task_id = t.id WHERE t.id = $1;

-- name: EraseTask :execrows
WITH events AS (DELETE FROM orchestrator.task_events WHERE task_id = $1),
    requests AS (DELETE FROM orchestrator.task_requests WHERE task_id = $1),
    diffs AS (DELETE FROM orchestrator.task_diffs WHERE task_id = $1)
UPDATE orchestrator.tasks t
SET erased = true, title = '', prompt = '', anchor = '', result = '', error = '', attachment_ids = '{}', has_diff = false, last_event = 1
WHERE t.id = $1 AND NOT t.erased;

-- name: ExpiredTasks :many
SELECT id::uuid, org_id::uuid, user_id::uuid FROM orchestrator.expired_tasks(make_interval(days => sqlc.arg(days)::integer), sqlc.arg(skipped)::integer);

-- name: OpenTaskRequests :many
SELECT id FROM orchestrator.task_requests WHERE task_id = $1 AND decision = '';

-- name: ForgottenTasks :many
SELECT id::uuid, org_id::uuid, user_id::uuid FROM orchestrator.forgotten_tasks(interval '1 day');

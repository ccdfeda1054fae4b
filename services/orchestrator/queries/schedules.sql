-- name: LockOwnSchedules :exec
SELECT pg_advisory_xact_lock(hashtextextended('schedules ' || platform.user_id(), 0));

-- name: ScheduleClock :one
SELECT clock_timestamp()::timestamptz;

-- name: CountOwnSchedules :one
SELECT count(*) FROM orchestrator.schedules WHERE org_id = $1 AND user_id = $2;

-- name: ScheduleByKey :one
SELECT * FROM orchestrator.schedules WHERE org_id = $1 AND user_id = $2 AND idempotency_key = $3;

-- name: InsertSchedule :one
INSERT INTO orchestrator.schedules (org_id, user_id, email, ceiling, tenure, idempotency_key, name, spec, next_time)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *;

-- name: GetSchedule :one
SELECT * FROM orchestrator.schedules WHERE id = $1 AND user_id = $2;

-- name: LockSchedule :one
SELECT * FROM orchestrator.schedules WHERE id = $1 AND user_id = $2 FOR NO KEY UPDATE;

-- name: ListOwnSchedules :many
SELECT * FROM orchestrator.schedules WHERE org_id = $1 AND user_id = $2 ORDER BY create_time;

-- name: UpdateSchedule :one
UPDATE orchestrator.schedules SET email = $2, ceiling = $3, tenure = $4, spec = $5, next_time = $6, problem = '' WHERE id = $1 RETURNING *;

-- name: DeleteSchedule :one
DELETE FROM orchestrator.schedules WHERE id = $1 AND user_id = $2 RETURNING *;

-- name: NamedSchedules :many
SELECT * FROM orchestrator.schedules WHERE org_id = $1 AND name <> '' ORDER BY name;

-- name: LockNamedSchedules :many
SELECT * FROM orchestrator.schedules WHERE org_id = $1 AND name <> '' AND name = ANY(@names::text[]) ORDER BY id FOR UPDATE;

-- name: OrganizationsWithDueSchedules :many
SELECT org_id::uuid FROM orchestrator.organizations_with_due_schedules();

-- name: NextScheduleTime :many
SELECT due::timestamptz FROM orchestrator.next_schedule_time(@after::timestamptz) due WHERE due IS NOT NULL;

-- name: DueSchedules :many
SELECT id, user_id, email, tenure FROM orchestrator.schedules WHERE org_id = $1 AND next_time <= now() AND lower(email) <> ALL(@paused::text[])
ORDER BY next_time, user_id LIMIT $2;

-- name: LockDueSchedules :many
SELECT * FROM orchestrator.schedules WHERE id = ANY(@ids::uuid[]) AND next_time <= now() ORDER BY id FOR NO KEY UPDATE;

-- name: AdvanceSchedules :exec
UPDATE orchestrator.schedules s SET next_time = CASE moved.problem WHEN '' THEN moved.next_time END, problem = moved.problem
FROM (SELECT unnest(@ids::uuid[]) AS id, unnest(@next_times::timestamptz[]) AS next_time, unnest(@problems::text[]) AS problem) moved
WHERE s.id = moved.id;

-- name: UnfinishedScheduleRuns :many
SELECT * FROM orchestrator.schedule_runs WHERE schedule_id = ANY(@ids::uuid[]) AND state = 'started';

-- name: InsertScheduleRuns :exec
INSERT INTO orchestrator.schedule_runs (org_id, schedule_id, user_id, due_time, state, problem, task_id, workflow_run_id, missed, manual)
SELECT platform.org_id(), unnest(@schedule_ids::uuid[]), unnest(@user_ids::uuid[]), unnest(@due_times::timestamptz[]), unnest(@states::text[]),
    unnest(@problems::text[]), unnest(@task_ids::text[]), unnest(@workflow_run_ids::text[]), unnest(@missed::integer[]), unnest(@manual::boolean[]);

-- name: EndScheduleRun :exec
UPDATE orchestrator.schedule_runs SET state = @state, end_time = now()
WHERE schedule_id = @schedule_id AND state = 'started' AND @work_id::text IN (task_id, workflow_run_id);

-- name: LastScheduleRuns :many
SELECT r.* FROM orchestrator.schedule_runs r WHERE r.ctid = ANY (ARRAY(
    SELECT (SELECT l.ctid FROM orchestrator.schedule_runs l WHERE l.schedule_id = s.id ORDER BY l.due_time DESC LIMIT 1)
    FROM orchestrator.schedules s WHERE s.id = ANY(@ids::uuid[])));

-- name: ListScheduleRuns :many
SELECT * FROM orchestrator.schedule_runs WHERE schedule_id = $1 AND due_time < $2 ORDER BY due_time DESC LIMIT $3;

-- name: PruneScheduleRuns :exec
SELECT orchestrator.prune_schedule_runs();

-- name: GetTimeZone :one
SELECT coalesce((SELECT time_zone FROM orchestrator.time_zones WHERE org_id = $1 AND user_id = $2), '')::text;

-- name: PutTimeZone :execrows
INSERT INTO orchestrator.time_zones AS z (org_id, user_id, time_zone) VALUES ($1, $2, $3)
ON CONFLICT (org_id, user_id) DO UPDATE SET time_zone = excluded.time_zone WHERE z.time_zone <> excluded.time_zone;

-- name: GetPlanningSettings :one
SELECT settings FROM orchestrator.planning_settings WHERE org_id = platform.org_id();

-- name: PutPlanningSettings :exec
INSERT INTO orchestrator.planning_settings (org_id, settings) VALUES (platform.org_id(), $1) ON CONFLICT (org_id) DO UPDATE SET settings = $1;

-- name: AddConversation :exec
INSERT INTO orchestrator.conversations (org_id, user_id, id, chat, channel, title, employee, project, project_id, repository)
VALUES (platform.org_id(), platform.user_id(), $1, $2, $3, '', $4, $5, $6, '') ON CONFLICT DO NOTHING;

-- name: FindConversation :one
SELECT id FROM orchestrator.conversations WHERE org_id = platform.org_id() AND user_id = platform.user_id() AND chat = $1;

-- name: GetConversation :one
SELECT sqlc.embed(c), clock_timestamp()::timestamptz AS now FROM orchestrator.conversations c WHERE id = $1;

-- name: ListConversations :many
SELECT * FROM orchestrator.conversations WHERE org_id = platform.org_id() AND user_id = platform.user_id() ORDER BY update_time DESC LIMIT 200;

-- name: SaveConversation :exec
UPDATE orchestrator.conversations SET title = $2, repository = $3, version = $4, update_time = $5 WHERE id = $1;

-- name: SetLeaderSession :exec
UPDATE orchestrator.conversations SET leader_session = $2 WHERE id = $1;

-- name: DeleteConversation :exec
DELETE FROM orchestrator.conversations WHERE id = $1;

-- name: AddWorkRequest :one
INSERT INTO orchestrator.requests (org_id, user_id, id, conversation_id, receipt, digest, email, ceiling, tenure, key_id)
VALUES (platform.org_id(), platform.user_id(), $1, $2, $3, $4, $5, $6, $7, $8) RETURNING *;

-- name: SaveWorkRequest :exec
UPDATE orchestrator.requests SET state = $2, version = $3, epoch = $4, due_time = $5, task_id = $6, task_state = $7, proposing = $8, content = $9, digest = $10
WHERE id = $1;

-- name: GetWorkRequest :one
SELECT * FROM orchestrator.requests WHERE id = $1;

-- name: WorkRequestByReceipt :one
SELECT * FROM orchestrator.requests WHERE org_id = platform.org_id() AND user_id = platform.user_id() AND receipt = $1;

-- name: WorkRequestByTask :one
SELECT * FROM orchestrator.requests WHERE task_id = $1;

-- name: CountOpenWorkRequests :one
SELECT count(*) FROM orchestrator.requests
WHERE org_id = platform.org_id() AND user_id = platform.user_id() AND state IN ('received', 'planning', 'waiting');

-- name: ListWorkRequests :many
SELECT * FROM orchestrator.requests
WHERE org_id = platform.org_id() AND user_id = platform.user_id() AND content IS NOT NULL AND id < @before ORDER BY id DESC LIMIT @most;

-- name: WaitingWorkRequests :many
SELECT * FROM orchestrator.requests
WHERE org_id = platform.org_id() AND user_id = platform.user_id() AND state = 'waiting' AND id < @before ORDER BY id DESC LIMIT @most;

-- name: ProposingWorkRequests :many
SELECT * FROM orchestrator.requests WHERE org_id = platform.org_id() AND user_id = platform.user_id() AND proposing ORDER BY id DESC LIMIT 100;

-- name: ChangedWorkRequests :many
SELECT * FROM orchestrator.requests WHERE conversation_id = @conversation_id AND version > @after ORDER BY version LIMIT @most;

-- name: EarlierWorkRequests :many
SELECT * FROM orchestrator.requests WHERE conversation_id = @conversation_id AND seq < @seq AND content IS NOT NULL ORDER BY seq DESC LIMIT @most;

-- name: UnclearedWorkRequests :many
SELECT * FROM orchestrator.requests WHERE conversation_id = $1 AND content IS NOT NULL ORDER BY seq LIMIT 100;

-- The oldest request that has no plan yet becomes due, unless it has been.
-- name: CallNextWorkRequest :many
UPDATE orchestrator.requests SET due_time = now() WHERE due_time IS NULL AND id = (
    SELECT r.id FROM orchestrator.requests r
    WHERE r.org_id = platform.org_id() AND r.user_id = platform.user_id() AND r.state IN ('received', 'planning') AND r.conversation_id = $1
    ORDER BY r.seq LIMIT 1)
RETURNING id;

-- name: RenewWorkRequest :execrows
UPDATE orchestrator.requests SET due_time = now() + make_interval(secs => @seconds::float8) WHERE id = @id AND epoch = @epoch AND state = 'planning';

-- name: DueWorkRequests :many
SELECT org_id::text, user_id::text, id::text FROM orchestrator.due_requests(@most::integer);

-- name: OldWorkRequests :many
SELECT org_id::text, user_id::text, id::text FROM orchestrator.old_requests(@days::integer, @most::integer);

-- name: PlannedTaskOutcome :one
SELECT state, result, erased FROM orchestrator.tasks WHERE id = $1;

-- name: RequestWatchersBehind :many
SELECT orchestrator.request_watchers_behind(sqlc.arg(ids)::uuid[], sqlc.arg(versions)::bigint[])::bigint AS place;

-- name: ListWorkspaces :many
SELECT sqlc.embed(w), coalesce(r.object, '')::text AS main_commit FROM orchestrator.workspaces w
LEFT JOIN orchestrator.workspace_refs r ON r.workspace_id = w.id AND r.name = 'refs/heads/' || w.main_branch
WHERE w.org_id = platform.org_id() ORDER BY w.name;

-- name: GetWorkspace :one
SELECT * FROM orchestrator.workspaces WHERE org_id = platform.org_id() AND name = $1;

-- name: LockWorkspace :one
SELECT * FROM orchestrator.workspaces WHERE id = $1 FOR NO KEY UPDATE;

-- name: WorkspaceClock :one
SELECT clock_timestamp()::timestamptz;

-- name: PutWorkspace :exec
INSERT INTO orchestrator.workspaces (org_id, name, description, maintainers, members, project, project_id, main_branch, lease_seconds)
VALUES (platform.org_id(), $1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (org_id, name) DO UPDATE SET description = $2, maintainers = $3, members = $4, project = $5, project_id = $6, main_branch = $7, lease_seconds = $8;

-- name: DeleteWorkspace :exec
DELETE FROM orchestrator.workspaces WHERE id = $1;

-- name: ListWorkspaceRefs :many
SELECT r.name, r.object FROM orchestrator.workspace_refs r WHERE r.workspace_id = $1
UNION ALL
SELECT 'refs/heads/task/' || t.number || '/' || t.claim, t.head FROM orchestrator.shared_tasks t
WHERE t.workspace_id = $1 AND t.state NOT IN ('merged', 'closed') AND t.head <> '';

-- name: GetWorkspaceRef :one
SELECT coalesce(max(object), '')::text FROM orchestrator.workspace_refs WHERE workspace_id = $1 AND name = $2;

-- name: PutWorkspaceRefs :exec
INSERT INTO orchestrator.workspace_refs (org_id, workspace_id, name, object)
SELECT platform.org_id(), @workspace_id, unnest(@names::text[]), unnest(@objects::text[])
ON CONFLICT (workspace_id, name) DO UPDATE SET object = excluded.object;

-- name: DeleteWorkspaceRefs :exec
DELETE FROM orchestrator.workspace_refs WHERE workspace_id = $1 AND name = ANY (@names::text[]);

-- name: ListSharedTasks :many
-- The active tasks are few. Of the others, each state's latest come straight from an index.
SELECT * FROM orchestrator.shared_tasks t WHERE t.workspace_id = @workspace_id AND t.number = ANY (ARRAY(
    SELECT a.number FROM orchestrator.shared_tasks a WHERE a.workspace_id = @workspace_id AND a.number < @before AND a.state NOT IN ('merged', 'closed')
    UNION ALL SELECT latest.number FROM unnest(@states::text[]) wanted (state), LATERAL (
        SELECT e.number FROM orchestrator.shared_tasks e
        WHERE e.workspace_id = @workspace_id AND e.number < @before AND e.state = wanted.state ORDER BY e.number DESC LIMIT @most::integer) latest))
    AND CASE WHEN t.lease_end > @now::timestamptz THEN 'claimed' ELSE t.state END = ANY (@states::text[])
ORDER BY t.number DESC LIMIT @most::integer;

-- name: ListNoticedSharedTasks :many
SELECT * FROM orchestrator.shared_tasks WHERE workspace_id = $1 AND notice_key <> '';

-- name: GetSharedTask :one
SELECT * FROM orchestrator.shared_tasks WHERE workspace_id = $1 AND number = $2;

-- name: FindSharedTask :one
SELECT * FROM orchestrator.shared_tasks WHERE workspace_id = $1 AND creator_id = $2 AND receipt = $3 AND receipt <> '';

-- name: OldestOpenSharedTask :one
SELECT * FROM orchestrator.shared_tasks
WHERE workspace_id = $1 AND state NOT IN ('merged', 'closed') AND state = 'open' AND (lease_end IS NULL OR lease_end <= @now::timestamptz)
ORDER BY number LIMIT 1;

-- name: CountActiveSharedTasks :one
SELECT count(*) FROM orchestrator.shared_tasks WHERE workspace_id = $1 AND state NOT IN ('merged', 'closed');

-- name: CreateSharedTask :one
INSERT INTO orchestrator.shared_tasks (org_id, workspace_id, number, title, description, creator_id, creator, receipt)
SELECT platform.org_id(), $1, coalesce(max(t.number), 0) + 1, $2, $3, $4, $5, $6 FROM orchestrator.shared_tasks t WHERE t.workspace_id = $1
RETURNING *;

-- name: SaveSharedTask :exec
UPDATE orchestrator.shared_tasks SET state = $3, claim = $4, lease_end = $5, holder_id = $6, holder = $7, holder_key = $8, agent = $9,
    base = $10, head = $11, conflicts = $12, merge_commit = $13, notice_key = $14, notified = $15, update_time = $16
WHERE workspace_id = $1 AND number = $2;

-- name: AddSharedTaskEvent :exec
INSERT INTO orchestrator.shared_task_events (org_id, workspace_id, number, kind, person_id, person, head, words)
VALUES (platform.org_id(), $1, $2, $3, $4, $5, $6, $7);

-- name: ListSharedTaskEvents :many
SELECT * FROM orchestrator.shared_task_events WHERE workspace_id = $1 AND number = $2 ORDER BY id DESC LIMIT 50;

-- name: GetTaskCheckout :one
SELECT * FROM orchestrator.task_checkouts WHERE task_id = $1 AND workspace_id = $2;

-- name: PutTaskCheckout :exec
INSERT INTO orchestrator.task_checkouts (org_id, user_id, task_id, workspace_id, head, shared, number, finished)
VALUES (platform.org_id(), platform.user_id(), $1, $2, $3, $4, $5, $6)
ON CONFLICT (task_id) DO UPDATE SET workspace_id = $2, head = $3, shared = $4, number = $5, finished = $6;

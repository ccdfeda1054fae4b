-- Also puts a project's creations in line.
-- name: LockWorkList :one
INSERT INTO workspace.work_lists AS l (org_id, project_id, last_number) VALUES ($1, $2, 0)
ON CONFLICT (org_id, project_id) DO UPDATE SET last_number = l.last_number
RETURNING last_number;

-- name: CreateWorkItem :exec
WITH counted AS (UPDATE workspace.work_lists l SET last_number = @number WHERE l.org_id = @org_id AND l.project_id = @project_id)
INSERT INTO workspace.work_items (
    org_id, project_id, number, version, status, priority, due, assignee_id, creator_id, creator, idempotency_key, title, tags, description, terms)
VALUES (
    @org_id, @project_id, @number, 1, @status, @priority, @due, sqlc.narg(assignee_id), @creator_id, @creator, nullif(@idempotency_key::text, ''),
    @title, @tags, @description, array_to_tsvector(@terms::text[]));

-- name: WorkItemWithKey :one
SELECT number FROM workspace.work_items WHERE org_id = @org_id AND project_id = @project_id AND creator_id = @creator_id AND idempotency_key = @idempotency_key::text;

-- name: GetWorkItems :many
SELECT project_id, number, version, status, priority, due, assignee_id, creator_id, creator, create_time, update_time, title, tags, description
FROM workspace.work_items
WHERE org_id = @org_id AND project_id = @project_id AND number = ANY (@numbers::integer[])
ORDER BY array_position(@numbers::integer[], number);

-- name: OwnWorkItems :many
SELECT project_id, number, version, status, priority, due, assignee_id, creator_id, creator, create_time, update_time, title, tags, description
FROM workspace.work_items
WHERE org_id = @org_id AND assignee_id = @user_id::uuid AND status IN ('todo', 'doing', 'blocked') AND project_id = ANY (@project_ids::uuid[])
    AND (due, number, project_id) > (@after_due::date, @after_number::integer, @after_project::uuid)
ORDER BY due, number, project_id LIMIT @most;

-- name: UpdateWorkItem :execrows
UPDATE workspace.work_items
SET version = version + 1, update_time = now(), status = @status, priority = @priority, due = @due, assignee_id = sqlc.narg(assignee_id),
    title = @title, tags = @tags, description = @description, terms = array_to_tsvector(@terms::text[])
WHERE org_id = @org_id AND project_id = @project_id AND number = @number AND version = @version;

-- name: DeleteWorkItem :execrows
DELETE FROM workspace.work_items WHERE org_id = $1 AND project_id = $2 AND number = $3;

-- Counts the matches among the newest hundred.
-- name: SampleWorkItems :one
SELECT count(*) FROM (SELECT terms FROM workspace.work_items WHERE org_id = @org_id AND project_id = @project_id ORDER BY number DESC LIMIT 100) newest
WHERE newest.terms @@ CAST(@query::text AS tsquery);

-- name: MatchingWorkItems :many
SELECT workspace.matching_work_items(@project_id::uuid, CAST(@query::text AS tsquery), @most::integer)::integer;

-- Skips through the index from one assignee to the next.
-- name: WorkItemAssignees :many
WITH RECURSIVE found (id) AS (
    (SELECT i.assignee_id FROM workspace.work_items i
    WHERE i.org_id = @org_id AND i.project_id = @project_id AND i.assignee_id IS NOT NULL ORDER BY i.assignee_id LIMIT 1)
    UNION ALL
    SELECT (SELECT i.assignee_id FROM workspace.work_items i
        WHERE i.org_id = @org_id AND i.project_id = @project_id AND i.assignee_id > found.id ORDER BY i.assignee_id LIMIT 1)
    FROM found WHERE found.id IS NOT NULL)
SELECT id::uuid, now()::timestamptz AS read_time FROM found WHERE id IS NOT NULL LIMIT @most;

-- name: UnassignWorkItems :execrows
UPDATE workspace.work_items SET assignee_id = NULL, version = version + 1, update_time = now()
WHERE org_id = @org_id AND project_id = @project_id AND assignee_id = ANY (@user_ids::uuid[]) AND update_time < @before;

-- name: WorkListProjects :many
SELECT org_id::uuid, project_ids::uuid[] FROM workspace.work_list_projects();

-- name: DeleteWorkList :execrows
DELETE FROM workspace.work_lists WHERE org_id = $1 AND project_id = $2;

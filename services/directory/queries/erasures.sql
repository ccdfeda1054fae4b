-- name: StartErasure :one
INSERT INTO directory.erasures (org_id, id, user_id, email) VALUES ($1, $2, $3, $4) RETURNING *;

-- name: UnfinishedErasure :one
SELECT * FROM directory.erasures WHERE org_id = $1 AND finished_at IS NULL AND (email = $2 OR user_id = $3) LIMIT 1;

-- name: ListErasures :many
SELECT * FROM directory.erasures WHERE org_id = $1 ORDER BY finished_at IS NOT NULL, started_at DESC LIMIT 200;

-- name: DueErasures :many
SELECT org_id::uuid, id::uuid FROM directory.due_erasures(@seconds::float8);

-- name: AdvanceErasure :one
UPDATE directory.erasures SET done = CASE WHEN @done::text = '' THEN done ELSE array_remove(done, @done::text) || @done::text END
WHERE org_id = @org_id AND id = @id AND finished_at IS NULL RETURNING *;

-- name: FinishErasure :exec
UPDATE directory.erasures SET user_id = '', email = '', finished_at = now() WHERE org_id = $1 AND id = $2;

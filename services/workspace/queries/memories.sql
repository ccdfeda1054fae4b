-- In these queries an empty session stands for all of the user's conversations.

-- name: GetMemory :one
SELECT * FROM workspace.memories WHERE org_id = $1 AND id = $2;

-- name: FindMemory :one
SELECT * FROM workspace.memories WHERE org_id = $1 AND shelf = $2 AND session = $3 AND name = $4;

-- name: ListMemories :many
SELECT * FROM workspace.memories
WHERE org_id = @org_id AND shelf = ANY (@shelves::text[]) AND (@session::text = '' OR session IN ('', @session::text))
    AND (@name::text = '' OR name = @name::text) AND id < @before_id
ORDER BY id DESC LIMIT @most;

-- name: SearchMemories :many
-- A term counts for more the fewer memories hold it.
WITH hits AS (
    SELECT t.memory_id, t.weight, count(*) OVER (PARTITION BY t.term) AS holders
    FROM workspace.memory_terms t JOIN workspace.memories h ON h.org_id = t.org_id AND h.id = t.memory_id
    WHERE t.org_id = @org_id AND t.shelf = ANY (@shelves::text[]) AND t.term = ANY (@terms::text[])
        AND (@session::text = '' OR h.session IN ('', @session::text)) AND (@name::text = '' OR h.name = @name::text)
), scores AS (
    SELECT memory_id, sum(weight / sqrt(holders)) AS score FROM hits GROUP BY memory_id
)
SELECT m.* FROM scores s JOIN workspace.memories m ON m.org_id = @org_id AND m.id = s.memory_id
ORDER BY s.score DESC, m.id DESC LIMIT @most;

-- name: IndexMemories :many
-- The latest of each shelf come first, so that no scope crowds out another.
SELECT shelf, name, category, description, count(*) OVER () AS total FROM workspace.memories
WHERE org_id = @org_id AND shelf = ANY (@shelves::text[]) AND session IN ('', @session::text)
ORDER BY row_number() OVER (PARTITION BY shelf ORDER BY update_time DESC, id), shelf LIMIT @most;

-- name: SessionsWithMemory :many
SELECT DISTINCT session FROM workspace.memories WHERE org_id = $1 AND shelf = $2;

-- name: AgentShelves :many
-- The range is for the index, in any collation.
SELECT DISTINCT shelf FROM workspace.memories WHERE org_id = $1 AND shelf > 'agent' AND shelf < 'agenu' ORDER BY shelf;

-- name: CountMemories :one
SELECT count(*) FROM workspace.memories WHERE org_id = $1 AND shelf = $2;

-- name: PutMemory :one
INSERT INTO workspace.memories AS m (org_id, id, user_id, shelf, session, name, category, description, body, version, author)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 1, $10)
ON CONFLICT (org_id, shelf, session, name) DO UPDATE
SET category = excluded.category, description = excluded.description, body = excluded.body,
    version = m.version + 1, author = excluded.author, update_time = excluded.update_time
RETURNING *;

-- name: RecordVersion :exec
WITH m AS (
    SELECT * FROM workspace.memories WHERE memories.org_id = @org_id AND memories.id = @id
), old_versions AS (
    DELETE FROM workspace.memory_versions v USING m WHERE v.org_id = m.org_id AND v.memory_id = m.id AND v.version <= m.version - @kept::integer
), old_terms AS (
    DELETE FROM workspace.memory_terms t WHERE t.org_id = @org_id AND t.memory_id = @id
), new_terms AS (
    INSERT INTO workspace.memory_terms (org_id, memory_id, user_id, shelf, term, weight)
    SELECT m.org_id, m.id, m.user_id, m.shelf, unnest(@terms::text[]), unnest(@weights::real[]) FROM m
)
INSERT INTO workspace.memory_versions (org_id, memory_id, version, user_id, category, description, body, author, source, create_time)
SELECT m.org_id, m.id, m.version, m.user_id, m.category, m.description, m.body, m.author, @source::text, m.update_time FROM m;

-- name: ListVersions :many
SELECT * FROM workspace.memory_versions WHERE org_id = $1 AND memory_id = $2 ORDER BY version DESC;

-- name: DeleteMemory :exec
DELETE FROM workspace.memories WHERE org_id = $1 AND id = $2;

-- name: ClearShelves :execrows
DELETE FROM workspace.memories WHERE org_id = @org_id AND shelf = ANY (@shelves::text[]) AND (@session::text = '' OR session = @session::text);

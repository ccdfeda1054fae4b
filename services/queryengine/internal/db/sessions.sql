-- name: GetSession :one
SELECT * FROM queryengine.sessions WHERE org_id = @org_id AND user_id = @user_id AND id = @id;

-- name: ListSessions :many
-- A session matches when each term is in its title or in one of its messages.
-- The sessions are put in order first, so that a search stops once its page is full.
SELECT s.* FROM (
    SELECT * FROM queryengine.sessions o
    WHERE o.org_id = @org_id AND o.user_id = @user_id AND o.root_id IS NULL AND NOT o.assigned
        AND (o.pinned OR NOT @pinned::boolean)
        AND (sqlc.narg(project_id)::uuid IS NULL OR o.project_id = sqlc.narg(project_id))
        AND (sqlc.narg(before_time)::timestamptz IS NULL OR (o.updated_at, o.id) < (sqlc.narg(before_time), sqlc.narg(before_id)::uuid))
    ORDER BY o.updated_at DESC, o.id DESC OFFSET 0) s
LEFT JOIN LATERAL (
    SELECT g.seq, g.words FROM queryengine.session_words g
    WHERE cardinality(@terms::text[]) > 0 AND g.org_id = @org_id AND g.user_id = @user_id AND g.session_id = s.id OFFSET 0) w ON true
WHERE NOT EXISTS (
    SELECT FROM (SELECT unnest(@terms::text[]) AS term) t
    WHERE strpos(lower(s.title), lower(t.term)) = 0 AND strpos(coalesce(w.words, ''), t.term) = 0 AND (w.seq = s.seq OR NOT EXISTS (
        SELECT FROM queryengine.commits c
        WHERE c.org_id = @org_id AND c.session_id = s.id AND c.seq > coalesce(w.seq, 0) AND strpos(c.words, t.term) > 0 OFFSET 0))
    OFFSET 0)
ORDER BY s.updated_at DESC, s.id DESC LIMIT @most;

-- name: GatherWords :many
-- For the next idle sessions that have changed. A term has no white space, so it lies within one word.
WITH due AS (
    SELECT s.id FROM queryengine.sessions s
    WHERE s.org_id = @org_id AND s.user_id = @user_id AND s.id > @after::uuid AND s.root_id IS NULL AND NOT s.assigned AND s.due_at IS NULL
        AND s.seq IS DISTINCT FROM (SELECT g.seq FROM queryengine.session_words g WHERE g.org_id = @org_id AND g.user_id = @user_id AND g.session_id = s.id)
    ORDER BY s.id LIMIT @most FOR KEY SHARE SKIP LOCKED)
INSERT INTO queryengine.session_words (org_id, user_id, session_id, seq, words)
SELECT @org_id, @user_id, due.id, coalesce(said.seq, 0),
    array_to_string(ARRAY(SELECT DISTINCT unnest(string_to_array(replace(said.words, E'\n', ' '), ' '))), ' ')
FROM due, LATERAL (
    SELECT max(c.seq) AS seq, string_agg(c.words, ' ') AS words FROM queryengine.commits c WHERE c.org_id = @org_id AND c.session_id = due.id) said
ON CONFLICT (org_id, user_id, session_id) DO UPDATE SET seq = excluded.seq, words = excluded.words
RETURNING session_id;

-- name: UpdateSession :one
UPDATE queryengine.sessions
SET title = coalesce(sqlc.narg(title), title), pinned = coalesce(sqlc.narg(pinned), pinned)
WHERE org_id = @org_id AND user_id = @user_id AND id = @id
RETURNING *;

-- name: ReplaceTitle :exec
UPDATE queryengine.sessions SET title = @title
WHERE org_id = @org_id AND user_id = @user_id AND id = @id AND title = ANY (@placeholders::text[]);

-- name: ForkSession :one
WITH copied AS (
    INSERT INTO queryengine.commits (org_id, user_id, session_id, seq, last_event_id, body, words)
    SELECT c.org_id, c.user_id, @new_id::uuid, c.seq, c.last_event_id, c.body, c.words
    FROM queryengine.commits c
    WHERE c.org_id = @org_id AND c.user_id = @user_id AND c.session_id = @id AND c.seq <= @seq::bigint
)
INSERT INTO queryengine.sessions (org_id, user_id, id, seq, summary, title, project_id, project, forked_from, fork_event_id, assigned)
SELECT s.org_id, s.user_id, @new_id::uuid, @seq::bigint, @summary::bytea, s.title, s.project_id, s.project, s.id, @fork_event_id::bigint, @assigned::boolean
FROM queryengine.sessions s WHERE s.org_id = @org_id AND s.user_id = @user_id AND s.id = @id
RETURNING *;

-- name: DeleteIdleSession :execrows
DELETE FROM queryengine.sessions WHERE org_id = @org_id AND user_id = @user_id AND id = @id AND due_at IS NULL;

-- name: DeleteLog :exec
DELETE FROM queryengine.commits WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id;

-- name: ActiveSessions :many
SELECT id::uuid, summary::bytea, updated_at::timestamptz, orphaned::boolean FROM queryengine.active_sessions(@users::uuid[]);

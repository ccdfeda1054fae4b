-- name: EnterCall :execrows
-- Records a call that is new, or moves on one that only asked.
WITH entered AS (
    INSERT INTO tooldispatch.calls AS c (org_id, user_id, session_id, id, state, claim, expires_at, outcome)
    VALUES (@org_id, @user_id, @session_id, @id, @state, @claim, clock_timestamp() + make_interval(secs => @lease::float8), @outcome)
    ON CONFLICT (org_id, user_id, session_id, id) DO UPDATE
    SET state = excluded.state, claim = excluded.claim, expires_at = excluded.expires_at, outcome = excluded.outcome
    WHERE c.state = 'asked' AND excluded.state <> 'asked'
    RETURNING c.org_id)
INSERT INTO outbox.events (org_id, body) SELECT entered.org_id, @audit::bytea FROM entered;

-- name: RenewClaim :execrows
UPDATE tooldispatch.calls SET expires_at = clock_timestamp() + make_interval(secs => @lease::float8), progress = nullif(@progress::text, '')
WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id AND id = @id
    AND state = 'running' AND claim = @claim;

-- name: FinishCall :execrows
-- Settles a running call. With last_seen, only if its claim has not been renewed since.
WITH settled AS (
    UPDATE tooldispatch.calls c SET state = 'settled', outcome = @outcome, progress = NULL
    WHERE c.org_id = @org_id AND c.user_id = @user_id AND c.session_id = @session_id AND c.id = @id
        AND c.state = 'running' AND c.expires_at = coalesce(sqlc.narg(last_seen)::timestamptz, c.expires_at)
    RETURNING c.org_id)
INSERT INTO outbox.events (org_id, body) SELECT settled.org_id, @audit::bytea FROM settled;

-- name: GetCall :one
-- No claim can be renewed while Postgres is down, so each gets a new lease when it starts.
SELECT state, outcome, expires_at,
    (clock_timestamp() > greatest(expires_at, pg_postmaster_start_time() + make_interval(secs => @lease::float8)))::boolean AS expired
FROM tooldispatch.calls WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id AND id = @id;

-- name: GetProgress :one
SELECT coalesce(max(progress), '')::text FROM tooldispatch.calls WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id AND id = @id;

-- name: AddGrant :exec
WITH granted AS (
    INSERT INTO tooldispatch.grants AS g (org_id, user_id, session_id, tool, key_id, tenure, id, name)
    VALUES (@org_id, @user_id, @session_id, @tool, @key_id, @tenure, @id, @name)
    ON CONFLICT DO NOTHING RETURNING g.org_id)
INSERT INTO outbox.events (org_id, body) SELECT granted.org_id, @audit::bytea FROM granted;

-- name: HasGrant :one
SELECT EXISTS (
    SELECT 1 FROM tooldispatch.grants WHERE org_id = @org_id AND user_id = @user_id AND tenure = @tenure AND tool = @tool
        AND session_id IN (@session_id, '00000000-0000-0000-0000-000000000000') AND key_id IN (@key_id, ''));

-- name: ListGrants :many
SELECT id, name, session_id, created_at FROM tooldispatch.grants
WHERE org_id = @org_id AND user_id = @user_id AND tenure = @tenure AND id < @before ORDER BY id DESC LIMIT @most;

-- name: RevokeGrant :one
DELETE FROM tooldispatch.grants WHERE org_id = @org_id AND user_id = @user_id AND id = @id RETURNING name, session_id;

-- name: EraseCalls :exec
UPDATE tooldispatch.calls SET state = 'settled', outcome = NULL, progress = NULL
WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id;

-- name: DeleteGrants :exec
DELETE FROM tooldispatch.grants WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id;

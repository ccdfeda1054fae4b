-- name: KeyHolder :one
SELECT org_id::uuid, user_id::uuid, key_id::uuid, operator::boolean, mcp_only::boolean, expiry::bigint,
    org_name::text, email::text, role::text, permissions::text[], scope::text, groups::text[], tenure::integer
FROM directory.key_holder(@hash::bytea);

-- name: GetRights :one
SELECT org_name::text, email::text, role::text, permissions::text[], scope::text, groups::text[], tenure::integer,
    EXISTS (SELECT FROM directory.api_keys s WHERE s.org_id = @org_id::uuid AND s.id = NULLIF(@key_id::text, '')::uuid AND s.expires_at IS NOT NULL) AS signed_in
FROM directory.rights(@org_id::uuid, @user_id::uuid)
WHERE @key_id::text = '' OR EXISTS (
    SELECT FROM directory.api_keys k WHERE k.org_id = @org_id::uuid AND k.id = NULLIF(@key_id::text, '')::uuid);

-- name: RecentRevocations :many
SELECT org_id::uuid, user_id::uuid, key_id::uuid FROM directory.recent_revocations(@seconds::float8);

-- name: CreateKey :exec
INSERT INTO directory.api_keys (org_id, id, user_id, name, kind, hash, operator, by_password, creator, expires_at, mcp_only)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11);

-- name: CountKeys :one
SELECT count(*) FROM directory.api_keys WHERE org_id = $1 AND user_id = $2 AND kind = 'key';

-- name: GetKey :one
SELECT k.kind, k.operator, k.by_password, k.expires_at, sqlc.embed(m)
FROM directory.api_keys k JOIN directory.members m ON m.org_id = k.org_id AND m.user_id = k.user_id
WHERE k.org_id = $1 AND k.id = $2;

-- name: ListKeys :many
SELECT k.id, k.name, k.kind, k.mcp_only, k.creator, k.created_at, k.expires_at, m.user_id, m.email, m.role, m.assigned_role
FROM directory.api_keys k JOIN directory.members m ON m.org_id = k.org_id AND m.user_id = k.user_id
WHERE k.org_id = @org_id AND NOT (k.operator AND k.kind = 'key') AND (k.expires_at IS NULL OR k.expires_at > now())
    AND (@everyone::boolean OR k.user_id = @user_id) AND (k.created_at, k.id) < (@before_time::timestamptz, @before_id::uuid)
    AND (@creator::text = '' OR k.creator = @creator AND m.email <> @creator)
    AND (@query::text = '' OR k.name <> '' AND strpos(lower(k.name), lower(@query)) > 0 OR k.user_id IN (
        SELECT h.user_id FROM directory.members h WHERE h.org_id = @org_id AND strpos(h.email, lower(@query)) > 0))
ORDER BY k.created_at DESC, k.id DESC LIMIT @most;

-- name: DeleteKey :exec
DELETE FROM directory.api_keys WHERE org_id = $1 AND id = $2;

-- name: DeleteMemberKeys :many
DELETE FROM directory.api_keys WHERE org_id = $1 AND user_id = $2 RETURNING id;

-- name: DeleteSessions :many
DELETE FROM directory.api_keys k
WHERE k.org_id = @org_id AND k.id::text <> @except_id::text AND k.id IN (
    SELECT s.id FROM directory.api_keys s WHERE s.org_id = @org_id AND s.user_id = @user_id AND s.kind <> 'key'
    ORDER BY s.expires_at DESC OFFSET @keep_newest::integer)
RETURNING k.id;

-- name: DeleteOperatorKeys :many
DELETE FROM directory.api_keys WHERE org_id = $1 AND operator RETURNING id;

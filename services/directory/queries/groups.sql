-- name: ListGroups :many
SELECT * FROM directory.groups WHERE org_id = $1 ORDER BY name;

-- name: GetGroup :one
SELECT * FROM directory.groups WHERE org_id = $1 AND id = $2;

-- name: FindGroup :one
SELECT * FROM directory.groups WHERE org_id = $1 AND name = $2;

-- A name that passes to this group is no other's former name, even once this one is gone.
-- name: PutGroup :exec
WITH taken AS (
    UPDATE directory.groups g SET former_names = array_to_string(array_remove(string_to_array(g.former_names, chr(10)), $3), chr(10))
    WHERE g.org_id = $1 AND g.id <> $2 AND $3 = ANY (string_to_array(g.former_names, chr(10))))
INSERT INTO directory.groups (org_id, id, name, external_id, former_names) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (org_id, id) DO UPDATE SET name = excluded.name, external_id = excluded.external_id, former_names = excluded.former_names;

-- name: DeleteGroup :exec
DELETE FROM directory.groups WHERE org_id = $1 AND id = $2;

-- name: ListGroupMembers :many
SELECT m.user_id, m.email
FROM directory.group_members gm JOIN directory.members m ON m.org_id = gm.org_id AND m.user_id = gm.user_id
WHERE gm.org_id = $1 AND gm.group_id = $2 AND NOT gm.claimed ORDER BY m.email;

-- Returns the emails of those who joined or left. Leaving also ends a claimed membership.
-- name: SetGroupMembers :many
WITH leaving AS (
    SELECT gm.user_id FROM directory.group_members gm WHERE gm.org_id = @org_id AND gm.group_id = @group_id AND NOT gm.claimed
    EXCEPT SELECT unnest(@user_ids::uuid[])),
removed AS (
    DELETE FROM directory.group_members gm
    WHERE gm.org_id = @org_id AND gm.group_id = @group_id AND gm.user_id IN (SELECT user_id FROM leaving)),
added AS (
    INSERT INTO directory.group_members (org_id, group_id, user_id, claimed)
    SELECT @org_id, @group_id, unnest(@user_ids::uuid[]), false ON CONFLICT DO NOTHING RETURNING user_id)
SELECT m.email, true AS joined FROM added JOIN directory.members m ON m.org_id = @org_id AND m.user_id = added.user_id
UNION ALL
SELECT m.email, false FROM leaving JOIN directory.members m ON m.org_id = @org_id AND m.user_id = leaving.user_id;

-- name: ListedGroupsOf :many
SELECT g.name, g.external_id
FROM directory.group_members gm JOIN directory.groups g ON g.org_id = gm.org_id AND g.id = gm.group_id
WHERE gm.org_id = $1 AND gm.user_id = $2 AND NOT gm.claimed;

-- name: DropClaimedGroups :exec
DELETE FROM directory.group_members WHERE org_id = $1 AND user_id = $2 AND claimed;

-- name: ClaimGroups :exec
INSERT INTO directory.group_members (org_id, group_id, user_id, claimed)
SELECT g.org_id, g.id, @user_id, true FROM directory.groups g
WHERE g.org_id = @org_id AND (g.name = ANY (@claims::text[]) OR g.external_id = ANY (@claims::text[]));

-- name: ListAllGroupMembers :many
SELECT gm.group_id, array_agg(m.email ORDER BY m.email)::text[] AS emails
FROM directory.group_members gm JOIN directory.members m ON m.org_id = gm.org_id AND m.user_id = gm.user_id
WHERE gm.org_id = $1 AND NOT gm.claimed GROUP BY gm.group_id;

-- name: GetMember :one
SELECT * FROM directory.members WHERE org_id = $1 AND user_id = $2;

-- name: FindMember :one
SELECT * FROM directory.members WHERE org_id = $1 AND email = $2;

-- name: FindMembers :many
SELECT user_id, email FROM directory.members WHERE org_id = @org_id AND email = ANY (@emails::text[]);

-- name: KnownUsers :many
SELECT user_id FROM directory.members WHERE org_id = @org_id AND user_id = ANY (@ids::uuid[]);

-- name: ListMembers :many
SELECT * FROM directory.members WHERE org_id = $1 ORDER BY email;

-- name: MembersNamed :many
SELECT * FROM directory.members WHERE org_id = @org_id AND user_id = ANY (ARRAY(SELECT directory.members_named(@name::text))) ORDER BY email;

-- name: RoleHolders :many
SELECT * FROM directory.members WHERE org_id = @org_id AND @role::text IN (role, assigned_role) ORDER BY email;

-- name: ListPeople :many
-- A page of the members whom SCIM is shown, and how many there are in all.
WITH people AS (
    SELECT p.email FROM directory.members p WHERE p.org_id = @org_id AND p.email NOT LIKE '%@service.invalid' AND p.email <> @operator ORDER BY p.email)
SELECT sqlc.embed(m), (SELECT count(*) FROM people)::integer AS total FROM directory.members m
WHERE m.org_id = @org_id AND m.email = ANY (ARRAY(SELECT email FROM people OFFSET @skipped::bigint LIMIT @most::bigint)) ORDER BY m.email;

-- name: ListMemberRoles :many
SELECT email, role, assigned_role, active FROM directory.members WHERE org_id = $1 ORDER BY email;

-- name: ListMemberDetails :many
SELECT sqlc.embed(m), c.expires_at AS invited_until,
    EXISTS (SELECT FROM directory.passwords p WHERE p.org_id = m.org_id AND p.user_id = m.user_id OFFSET 0) AS has_password,
    ARRAY(SELECT DISTINCT g.name FROM directory.group_members gm
        JOIN directory.groups g ON g.org_id = gm.org_id AND g.id = gm.group_id
        WHERE gm.org_id = m.org_id AND gm.user_id = m.user_id ORDER BY g.name)::text[] AS groups
FROM directory.members m
LEFT JOIN directory.codes c ON c.org_id = m.org_id AND c.user_id = m.user_id AND c.kind = 'invitation' AND c.expires_at > now()
WHERE m.org_id = @org_id AND m.user_id = ANY (ARRAY(
    SELECT p.user_id FROM directory.members p
    WHERE p.org_id = @org_id AND p.email > @after AND p.email NOT LIKE '%@service.invalid'
        AND (strpos(p.email || ' ' || lower(p.display_name || ' ' || p.role), lower(@query::text)) > 0 OR p.user_id IN (
            SELECT gm.user_id FROM directory.groups g JOIN directory.group_members gm ON gm.org_id = g.org_id AND gm.group_id = g.id
            WHERE g.org_id = @org_id AND strpos(lower(g.name), lower(@query::text)) > 0))
    ORDER BY p.email LIMIT @most))
ORDER BY m.email;

-- name: PutMember :exec
INSERT INTO directory.members (org_id, user_id, email, role, assigned_role, active, display_name, user_name, external_id, profile, signed_in_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT (org_id, user_id) DO UPDATE
SET email = excluded.email, role = excluded.role, assigned_role = excluded.assigned_role, active = excluded.active,
    display_name = excluded.display_name, user_name = excluded.user_name, external_id = excluded.external_id, profile = excluded.profile;

-- name: NoteSignIn :exec
UPDATE directory.members SET signed_in_at = now() WHERE org_id = $1 AND user_id = $2;

-- name: DeleteMember :exec
DELETE FROM directory.members WHERE org_id = $1 AND user_id = $2;

-- name: EndTenure :exec
INSERT INTO directory.tenures AS t (org_id, user_id, tenure) VALUES ($1, $2, 1)
ON CONFLICT (org_id, user_id) DO UPDATE SET tenure = t.tenure + 1;

-- name: ListServiceAccounts :many
SELECT m.email, m.role, a.description, a.owner
FROM directory.service_accounts a JOIN directory.members m ON m.org_id = a.org_id AND m.user_id = a.user_id
WHERE a.org_id = $1 ORDER BY m.email;

-- name: GetServiceAccount :one
SELECT * FROM directory.service_accounts WHERE org_id = $1 AND user_id = $2;

-- name: PutServiceAccount :exec
INSERT INTO directory.service_accounts (org_id, user_id, description, owner) VALUES ($1, $2, $3, $4)
ON CONFLICT (org_id, user_id) DO UPDATE SET description = excluded.description, owner = excluded.owner;

-- name: ListOwned :many
SELECT 'projects'::text AS kind, p.name FROM directory.projects p WHERE p.org_id = @org_id AND p.owner = @owner
UNION ALL
SELECT 'serviceAccounts', split_part(m.email, '@', 1)
FROM directory.service_accounts a JOIN directory.members m ON m.org_id = a.org_id AND m.user_id = a.user_id
WHERE a.org_id = @org_id AND a.owner = @owner
ORDER BY 1, 2;

-- name: FormerOwners :many
SELECT o.owner FROM (
    SELECT p.owner FROM directory.projects p WHERE p.org_id = @org_id UNION SELECT a.owner FROM directory.service_accounts a WHERE a.org_id = @org_id) o
WHERE NOT EXISTS (SELECT FROM directory.members m WHERE m.org_id = @org_id AND m.email = o.owner AND m.active) ORDER BY 1;

-- name: ChangeOwner :exec
WITH projects AS (UPDATE directory.projects p SET owner = @next WHERE p.org_id = @org_id AND p.owner = @previous)
UPDATE directory.service_accounts a SET owner = @next WHERE a.org_id = @org_id AND a.owner = @previous;

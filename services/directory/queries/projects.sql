-- name: GetProject :one
SELECT * FROM directory.projects WHERE org_id = $1 AND name = $2;

-- name: ListProjects :many
SELECT * FROM directory.projects WHERE org_id = $1 ORDER BY name;

-- name: UsableProject :one
SELECT * FROM directory.projects p
WHERE p.org_id = @org_id AND (p.name = @name OR p.id = nullif(@id::text, '')::uuid) AND (p.open OR p.owner = @email OR EXISTS (
    SELECT FROM directory.project_members pm WHERE pm.org_id = p.org_id AND pm.project_id = p.id AND pm.user_id = @user_id));

-- name: UsableProjects :many
SELECT * FROM directory.projects p
WHERE p.org_id = @org_id AND (p.open OR p.owner = @email OR EXISTS (
    SELECT FROM directory.project_members pm WHERE pm.org_id = p.org_id AND pm.project_id = p.id AND pm.user_id = @user_id))
ORDER BY p.name;

-- name: PutProject :exec
INSERT INTO directory.projects (org_id, id, name, description, open, owner, title, tags, instructions, archived)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
ON CONFLICT (org_id, id) DO UPDATE SET description = excluded.description, open = excluded.open, owner = excluded.owner,
    title = excluded.title, tags = excluded.tags, instructions = excluded.instructions, archived = excluded.archived;

-- name: DeleteProject :execrows
DELETE FROM directory.projects WHERE org_id = $1 AND name = $2;

-- name: ListProjectMembers :many
SELECT m.user_id, m.email, m.display_name
FROM directory.project_members pm JOIN directory.members m ON m.org_id = pm.org_id AND m.user_id = pm.user_id
WHERE pm.org_id = $1 AND pm.project_id = $2 ORDER BY m.email;

-- name: ProjectMemberEmails :many
SELECT m.email FROM directory.project_members pm JOIN directory.members m ON m.org_id = pm.org_id AND m.user_id = pm.user_id
WHERE pm.org_id = $1 AND pm.project_id = $2 AND pm.by_admin = $3 ORDER BY m.email;

-- Replaces the members whom admins added, and returns the emails of those who joined or left them.
-- name: SetProjectMembers :many
WITH removed AS (
    DELETE FROM directory.project_members pm
    WHERE pm.org_id = @org_id AND pm.project_id = @project_id AND pm.by_admin AND pm.user_id NOT IN (SELECT unnest(@user_ids::uuid[])) RETURNING pm.user_id),
added AS (
    INSERT INTO directory.project_members AS known (org_id, project_id, user_id, by_admin)
    SELECT @org_id, @project_id, unnest(@user_ids::uuid[]), true
    ON CONFLICT (org_id, project_id, user_id) DO UPDATE SET by_admin = true WHERE NOT known.by_admin RETURNING user_id)
SELECT m.email, true AS joined FROM added JOIN directory.members m ON m.org_id = @org_id AND m.user_id = added.user_id
UNION ALL
SELECT m.email, false FROM removed JOIN directory.members m ON m.org_id = @org_id AND m.user_id = removed.user_id;

-- Returns the emails of those who joined or left.
-- name: MoveProjectMembers :many
WITH removed AS (
    DELETE FROM directory.project_members pm USING directory.members m
    WHERE pm.org_id = @org_id AND pm.project_id = @project_id AND m.org_id = pm.org_id AND m.user_id = pm.user_id AND m.email = ANY (@leaving::text[])
    RETURNING pm.user_id),
added AS (
    INSERT INTO directory.project_members (org_id, project_id, user_id, by_admin)
    SELECT m.org_id, @project_id, m.user_id, @by_admin FROM directory.members m WHERE m.org_id = @org_id AND m.email = ANY (@joining::text[])
    ON CONFLICT DO NOTHING RETURNING user_id)
SELECT m.email, true AS joined FROM added JOIN directory.members m ON m.org_id = @org_id AND m.user_id = added.user_id
UNION ALL
SELECT m.email, false FROM removed JOIN directory.members m ON m.org_id = @org_id AND m.user_id = removed.user_id;

-- name: SharedByAdmin :one
SELECT EXISTS (SELECT FROM directory.project_members WHERE org_id = $1 AND project_id = $2 AND by_admin);

-- An owner reaches a project's members, and is reached only if listed: the
-- admin who applies a file owns every project in it.
-- name: Colleagues :many
WITH mine AS (
    SELECT pm.project_id FROM directory.project_members pm WHERE pm.org_id = @org_id AND pm.user_id = @user_id AND pm.by_admin
    UNION
    SELECT p.id FROM directory.projects p JOIN directory.members m ON m.org_id = p.org_id AND m.email = p.owner
    WHERE p.org_id = @org_id AND m.user_id = @user_id)
SELECT DISTINCT other.user_id
FROM mine JOIN directory.project_members other ON other.org_id = @org_id AND other.project_id = mine.project_id
WHERE other.user_id <> @user_id AND other.by_admin;

-- name: ProjectsVersion :one
SELECT coalesce((SELECT v.version FROM directory.project_versions v WHERE v.org_id = $1), 0)::bigint AS version,
    EXISTS (SELECT FROM directory.projects p WHERE p.org_id = $1 AND p.instructions <> '') AS instructed;

-- name: DeletedProjects :many
SELECT unnest(@ids::uuid[])::uuid AS id EXCEPT SELECT p.id FROM directory.projects p WHERE p.org_id = @org_id;

-- name: ListAllProjectMembers :many
SELECT pm.project_id, array_agg(m.email ORDER BY m.email)::text[] AS emails
FROM directory.project_members pm JOIN directory.members m ON m.org_id = pm.org_id AND m.user_id = pm.user_id
WHERE pm.org_id = $1 AND pm.by_admin GROUP BY pm.project_id;

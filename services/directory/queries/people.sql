-- Those whose name or email starts with the text come first.
-- name: SearchPeople :many
SELECT m.user_id, m.email, m.display_name FROM directory.members m
WHERE m.org_id = @org_id AND m.active AND m.email NOT LIKE '%@service.invalid'
    AND NOT EXISTS (SELECT FROM unnest(@words::text[]) word WHERE strpos(lower(m.display_name) || ' ' || m.email, word) = 0)
    AND (@project_id::text = ''
        OR (SELECT p.open FROM directory.projects p WHERE p.org_id = @org_id AND p.id = nullif(@project_id::text, '')::uuid)
        OR m.email = (SELECT p.owner FROM directory.projects p WHERE p.org_id = @org_id AND p.id = nullif(@project_id::text, '')::uuid)
        OR m.user_id IN (SELECT pm.user_id FROM directory.project_members pm WHERE pm.org_id = @org_id AND pm.project_id = nullif(@project_id::text, '')::uuid))
ORDER BY starts_with(m.email, @start::text) OR starts_with(lower(m.display_name), @start::text) DESC, m.email
LIMIT @most;

-- name: GetPeople :many
SELECT m.user_id, m.email, m.display_name FROM directory.members m
WHERE m.org_id = @org_id AND m.active AND (m.email = ANY (@emails::text[]) OR m.user_id = ANY (@user_ids::uuid[]))
    AND (@project_id::text = '' OR EXISTS (
        SELECT FROM directory.projects p WHERE p.org_id = m.org_id AND p.id = nullif(@project_id::text, '')::uuid AND (p.open OR p.owner = m.email OR EXISTS (
            SELECT FROM directory.project_members pm WHERE pm.org_id = p.org_id AND pm.project_id = p.id AND pm.user_id = m.user_id))))
ORDER BY m.email;

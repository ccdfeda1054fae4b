-- name: FindChatUser :one
-- Entra's issuers hold their tenant. One who has signed in with an object id comes before one to whom SCIM gave it.
SELECT m.user_id, coalesce(i.subject, lower(m.external_id))::text AS object_id
FROM directory.members m
LEFT JOIN directory.identities i ON i.org_id = m.org_id AND i.user_id = m.user_id AND strpos(i.issuer, '/' || @tenant_id::text || '/') > 0 AND @tenant_id::text <> ''
WHERE m.org_id = @org_id AND m.active AND m.user_id = coalesce(NULLIF(@user_id::text, '')::uuid,
    (SELECT s.user_id FROM directory.identities s
     WHERE s.org_id = @org_id AND s.subject = @object_id::text AND strpos(s.issuer, '/' || @tenant_id::text || '/') > 0 LIMIT 1),
    (SELECT min(e.user_id::text)::uuid FROM directory.members e
     WHERE e.org_id = @org_id AND lower(e.external_id) = @object_id::text AND e.external_id <> '' HAVING count(*) = 1),
    (SELECT v.user_id FROM directory.members v
     WHERE v.org_id = @org_id AND v.email = @email::text
        AND (v.user_name <> '' OR EXISTS (SELECT FROM directory.identities t WHERE t.org_id = v.org_id AND t.user_id = v.user_id))))
LIMIT 1;

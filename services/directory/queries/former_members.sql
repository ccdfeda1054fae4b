-- name: KeepFormerMember :exec
INSERT INTO directory.former_members (org_id, user_id, email, subjects)
VALUES (@org_id, @user_id, @email, ARRAY(SELECT i.issuer || ' ' || i.subject FROM directory.identities i WHERE i.org_id = @org_id AND i.user_id = @user_id));

-- name: FindFormerMember :one
SELECT user_id FROM directory.former_members WHERE org_id = $1 AND email = $2;

-- name: FindFormerIdentity :one
SELECT user_id FROM directory.former_members WHERE org_id = @org_id AND @issuer::text || ' ' || @subject::text = ANY (subjects) ORDER BY removed_at DESC LIMIT 1;

-- name: RenameFormerMember :exec
UPDATE directory.former_members SET email = $3 WHERE org_id = $1 AND user_id = $2;

-- name: TakeFormerMember :one
DELETE FROM directory.former_members WHERE org_id = $1 AND user_id = $2 RETURNING email;

-- name: UseOfUserID :one
SELECT (EXISTS (SELECT FROM directory.members m WHERE m.org_id = @org_id AND m.user_id = @user_id)
        OR EXISTS (SELECT FROM directory.former_members f WHERE f.org_id = @org_id AND f.user_id = @user_id))::boolean AS held,
    EXISTS (SELECT FROM directory.tenures t WHERE t.org_id = @org_id AND t.user_id = @user_id) AS ended;

-- name: IsAddressTaken :one
SELECT (EXISTS (SELECT FROM directory.members m WHERE m.org_id = @org_id AND m.email = @email)
    OR EXISTS (SELECT FROM directory.former_members f WHERE f.org_id = @org_id AND f.email = @email))::boolean;

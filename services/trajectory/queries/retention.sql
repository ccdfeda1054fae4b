-- name: LastExpiry :one
SELECT * FROM trajectory.records WHERE org_id = $1 AND type = 'audit.expired' ORDER BY seq DESC LIMIT 1;

-- name: ErasePerson :execrows
DELETE FROM trajectory.contents c USING trajectory.records r
WHERE r.org_id = $1 AND r.user_id = $2 AND c.org_id = r.org_id AND c.seq = r.seq;

-- name: FirstTime :one
SELECT unix_micros FROM trajectory.records WHERE org_id = $1 ORDER BY seq LIMIT 1;

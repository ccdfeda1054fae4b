-- name: Chains :many
SELECT id::uuid FROM trajectory.chains() AS id;

-- name: Head :one
SELECT seq, link FROM trajectory.records WHERE org_id = $1 ORDER BY seq DESC LIMIT 1;

-- name: AppendRecords :exec
WITH content AS (
    INSERT INTO trajectory.contents (org_id, seq, salted)
    SELECT @org_id::uuid, unnest(@content_seqs::bigint[]), unnest(@contents::bytea[]))
INSERT INTO trajectory.records (org_id, seq, unix_micros, type, subject, session_id, turn_id, user_id, user_email, event, digest, link)
SELECT @org_id::uuid, unnest(@seqs::bigint[]), unnest(@times::bigint[]), unnest(@types::text[]), unnest(@subjects::text[]),
    unnest(@sessions::text[]), unnest(@turns::text[]), unnest(@users::text[]), unnest(@emails::text[]),
    unnest(@events::bytea[]), unnest(@digests::bytea[]), unnest(@links::bytea[]);

-- name: Page :many
-- With ties, so that a repeated seq cannot hide between two pages.
SELECT sqlc.embed(r), coalesce((
    SELECT sha256(c.salted) FROM trajectory.contents c
    WHERE @with_content::boolean AND c.org_id = r.org_id AND c.seq = r.seq), '')::bytea AS content_digest
FROM trajectory.records r
WHERE r.org_id = @org_id AND r.seq > @after
ORDER BY r.seq FETCH FIRST (@most::integer) ROWS WITH TIES;

-- name: Edge :one
SELECT trajectory.edge(@micros::bigint, @earlier::boolean)::bigint;

-- name: List :many
SELECT r.seq, r.event, EXISTS (SELECT FROM trajectory.contents c WHERE c.org_id = r.org_id AND c.seq = r.seq OFFSET 0) AS has_content
FROM trajectory.records r
WHERE r.org_id = @org_id AND r.seq > @after AND r.seq < @before
    AND r.unix_micros >= @since AND r.unix_micros < @until
    AND (@turn_id::text = '' OR r.turn_id = @turn_id)
    AND (@trace_id::bytea IS NULL OR position(@trace_id IN r.event) > 0)
    AND (@subject::text = '' OR r.subject = @subject)
    AND (@people::text[] IS NULL OR r.user_id = ANY (@people))
    AND (@session_id::text = '' OR r.session_id = @session_id)
    AND (@user_email::text = '' OR r.user_email = @user_email)
    AND (@type::text = '' OR r.type = @type OR (r.type > @type || '.' AND r.type < @type || '/'))
ORDER BY CASE WHEN @newest_first::boolean THEN r.seq END DESC, r.seq
LIMIT @most;

-- name: Open :one
SELECT sqlc.embed(r), c.salted, previous.link AS previous_link
FROM trajectory.records r
LEFT JOIN trajectory.contents c ON c.org_id = r.org_id AND c.seq = r.seq
LEFT JOIN trajectory.records previous ON previous.org_id = r.org_id AND previous.seq = r.seq - 1
WHERE r.org_id = $1 AND r.seq = $2;

-- name: HasSession :one
SELECT EXISTS (SELECT FROM trajectory.records WHERE org_id = $1 AND session_id = $2 AND session_id <> '');

-- name: Erase :execrows
DELETE FROM trajectory.contents c USING trajectory.records r
WHERE r.org_id = $1 AND r.session_id = $2 AND r.session_id <> '' AND c.org_id = r.org_id AND c.seq = r.seq;

-- name: ListApprovalForms :many
SELECT definition FROM workspace.approval_forms WHERE org_id = $1 ORDER BY name;

-- name: PutApprovalForm :exec
INSERT INTO workspace.approval_forms (org_id, name, definition) VALUES ($1, $2, $3)
ON CONFLICT (org_id, name) DO UPDATE SET definition = excluded.definition;

-- name: DeleteApprovalForm :execrows
DELETE FROM workspace.approval_forms WHERE org_id = $1 AND name = $2;

-- name: InsertApproval :exec
INSERT INTO workspace.approvals (org_id, id, requester_id, idempotency_key, digest, form, title, summary, content, create_time,
    flow, state, holder_id, vacant, reminded, barred, rank, update_time, session_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19);

-- name: UpdateApproval :exec
UPDATE workspace.approvals SET flow = $3, state = $4, holder_id = $5, vacant = $6, reminded = $7, barred = $8, rank = $9, update_time = $10
WHERE org_id = $1 AND id = $2;

-- name: GetApproval :one
SELECT * FROM workspace.approvals WHERE org_id = $1 AND id = $2;

-- name: LockApproval :one
SELECT * FROM workspace.approvals WHERE org_id = $1 AND id = $2 FOR NO KEY UPDATE;

-- name: ApprovalByKey :one
SELECT * FROM workspace.approvals WHERE org_id = $1 AND requester_id = $2 AND idempotency_key = $3 AND idempotency_key <> '';

-- name: RecentApprovals :one
SELECT count(*) AS sent,
    coalesce(sum((SELECT sum(octet_length(f.data)) FROM workspace.approval_files f WHERE f.org_id = @org_id AND f.approval_id = latest.id)), 0)::bigint AS file_bytes
FROM (
    SELECT a.id, a.create_time FROM workspace.approvals a WHERE a.org_id = @org_id AND a.requester_id = @requester_id ORDER BY a.id DESC LIMIT @most
) latest WHERE latest.create_time > now() - interval '24 hours';

-- name: LockRequester :exec
SELECT pg_advisory_xact_lock(hashtextextended('approval ' || @requester_id::text, 0));

-- name: SummariesLike :many
SELECT summary FROM workspace.approvals WHERE org_id = @org_id AND requester_id = @requester_id AND title = @title AND starts_with(summary, @summary::text);

-- name: ApprovalInbox :many
SELECT a.* FROM workspace.approval_inbox(@admin::boolean, @below::uuid, @most::integer)
JOIN workspace.approvals a ON a.org_id = @org_id AND a.id = approval_id ORDER BY a.rank DESC;

-- name: CountApprovalInbox :many
SELECT count(*)::integer AS waiting, (count(*) FILTER (WHERE was_reminded))::integer AS reminded
FROM workspace.approval_inbox(@admin::boolean, @below::uuid, @most::integer);

-- name: SentApprovals :many
SELECT * FROM workspace.approvals
WHERE org_id = @org_id AND requester_id = @user_id AND id < @below AND (@state::text = '' OR state = @state) ORDER BY id DESC LIMIT @most;

-- name: InvolvedApprovals :many
SELECT a.* FROM workspace.approval_parties p JOIN workspace.approvals a ON a.org_id = p.org_id AND a.id = p.approval_id
WHERE p.org_id = @org_id AND p.user_id = @user_id AND p.approval_id < @below AND (@state::text = '' OR a.state = @state)
ORDER BY p.approval_id DESC LIMIT @most;

-- name: AddApprovalParties :exec
INSERT INTO workspace.approval_parties (org_id, user_id, approval_id)
SELECT @org_id::uuid, unnest(@user_ids::uuid[]), @approval_id::uuid ON CONFLICT DO NOTHING;

-- name: ApprovalStanding :one
SELECT EXISTS (SELECT FROM workspace.approval_parties p WHERE p.org_id = @org_id AND p.user_id = @user_id AND p.approval_id = @approval_id) AS party,
    ARRAY(SELECT b.user_id FROM workspace.absences b
        WHERE b.org_id = @org_id AND b.stand_in_id = @user_id AND b.start_time <= now() AND now() < b.end_time)::uuid[] AS stands_in_for;

-- name: AddApprovalEvent :exec
INSERT INTO workspace.approval_events (org_id, approval_id, kind, actor, actor_id, person, comment, by_agent, time) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: ListApprovalEvents :many
SELECT kind, actor, person, comment, by_agent, time FROM workspace.approval_events WHERE org_id = $1 AND approval_id = $2 ORDER BY seq;

-- name: AddApprovalFile :exec
INSERT INTO workspace.approval_files (org_id, approval_id, number, data) VALUES ($1, $2, $3, $4);

-- name: GetApprovalFile :many
SELECT data FROM workspace.approval_files WHERE org_id = $1 AND approval_id = $2 AND number = $3;

-- name: ApprovalHolders :many
SELECT org_id::uuid, vacant::boolean, holder_ids::uuid[] FROM workspace.approval_holders();

-- name: ApprovalsHeldBy :many
SELECT id FROM workspace.approvals WHERE org_id = $1 AND holder_id = $2 AND vacant = $3 AND state = 'pending';

-- name: GetAbsence :one
SELECT * FROM workspace.absences WHERE org_id = $1 AND user_id = $2 AND now() < end_time;

-- name: LatestAbsence :one
SELECT * FROM workspace.absences WHERE org_id = $1 AND user_id = $2;

-- name: PutAbsence :exec
INSERT INTO workspace.absences (org_id, user_id, stand_in_id, stand_in, start_time, end_time) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (org_id, user_id) DO UPDATE
SET stand_in_id = excluded.stand_in_id, stand_in = excluded.stand_in, start_time = excluded.start_time, end_time = excluded.end_time;

-- name: DeleteAbsence :execrows
DELETE FROM workspace.absences WHERE org_id = $1 AND user_id = $2;

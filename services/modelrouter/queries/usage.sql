-- name: PutFeedback :exec
-- Only the agent's own steps stand for a turn: its title, for one, is often another model's.
INSERT INTO modelrouter.feedback AS f (
    org_id, user_id, session_id, turn_id, rating, retried, overridden, decision_id, outcome, email, project, key_id, model, source, rule, task_type)
SELECT @org_id::uuid, @user_id::uuid, @session_id::text, @turn_id::text, CASE WHEN @signal::text IN ('up', 'down') THEN @signal::text ELSE '' END,
    @signal::text = 'retry', @signal::text = 'override', d.id, d.outcome, d.email, d.project, d.key_id, d.model, d.source, d.rule, d.task_type
FROM (SELECT 1) one LEFT JOIN modelrouter.decisions d ON d.org_id = @org_id::uuid AND d.id = greatest(
    (SELECT l.id FROM modelrouter.decisions l
    WHERE l.user_id = @user_id::uuid AND l.outcome <> 'running' AND l.session_id = @session_id::text AND l.turn_id = @turn_id::text AND l.task_type <> ALL (@asides::text[])
    ORDER BY l.id DESC LIMIT 1),
    -- Its settlement may still wait in another replica, or have died with one.
    (SELECT max(l.id::text COLLATE "C")::uuid FROM modelrouter.decisions l
    WHERE l.user_id = @user_id::uuid AND l.outcome = 'running' AND l.session_id = @session_id::text AND l.turn_id = @turn_id::text AND l.task_type <> ALL (@asides::text[])))
ON CONFLICT (org_id, user_id, session_id, turn_id) DO UPDATE
SET rating = CASE WHEN excluded.retried OR excluded.overridden THEN f.rating ELSE excluded.rating END,
    retried = f.retried OR excluded.retried, overridden = f.overridden OR excluded.overridden,
    decision_id = excluded.decision_id, outcome = excluded.outcome, email = excluded.email, project = excluded.project, key_id = excluded.key_id,
    model = excluded.model, source = excluded.source, rule = excluded.rule, task_type = excluded.task_type;

-- name: DeleteFeedback :exec
DELETE FROM modelrouter.feedback WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id;

-- name: GetDecisions :many
SELECT sqlc.embed(d), COALESCE(f.rating, '')::text AS rating,
    COALESCE(f.retried, false)::boolean AS retried, COALESCE(f.overridden, false)::boolean AS overridden
FROM modelrouter.decisions d
LEFT JOIN modelrouter.feedback f ON (f.org_id, f.user_id, f.session_id, f.turn_id) = (d.org_id, d.user_id, d.session_id, d.turn_id)
WHERE d.org_id = @org_id AND d.id = ANY (@ids::uuid[]) ORDER BY d.id DESC;

-- name: GetCall :one
SELECT call_id, user_id FROM modelrouter.decisions WHERE org_id = @org_id AND id = @id;

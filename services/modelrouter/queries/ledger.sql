-- name: OpenDecisions :one
-- Stores all the decisions or none. Each one's subjects are a slice of the one list.
WITH admission AS (
    SELECT CASE WHEN cardinality(@held::text[]) + cardinality(@buckets::text[]) = 0 THEN true ELSE modelrouter.reserve(
        @cost::bigint, @tokens::bigint, @held::text[], @max_costs::bigint[], @max_tokens::bigint[],
        @buckets::text[], @capacities::float8[], @amounts::float8[]) END::boolean AS admitted
), decision AS (
    INSERT INTO modelrouter.decisions (
        org_id, id, call_id, user_id, reserved_cost, reserved_tokens, outcome, error, email, project, key_id,
        session_id, turn_id, model, failover_from, source, rule, task_type, subjects, held, detail)
    SELECT platform.org_id(), (@ids::text[])[i]::uuid, (@call_ids::text[])[i]::uuid, (@user_ids::text[])[i]::uuid,
        (@reserved_costs::bigint[])[i], (@reserved_tokens::bigint[])[i], (@outcomes::text[])[i], (@errors::text[])[i],
        (@emails::text[])[i], (@projects::text[])[i], (@key_ids::text[])[i], (@session_ids::text[])[i], (@turn_ids::text[])[i],
        (@models::text[])[i], (@failover_froms::text[])[i], (@sources::text[])[i], (@rules::text[])[i], (@task_types::text[])[i],
        (@subjects::text[])[(@subject_bounds::integer[])[i] + 1 : (@subject_bounds::integer[])[i + 1]], @held::text[], (@details::bytea[])[i]
    FROM admission, generate_series(1, cardinality(@ids::text[])) AS i WHERE admitted
), audit AS (
    INSERT INTO outbox.events (org_id, body) SELECT platform.org_id(), @audit::bytea FROM admission WHERE admitted
)
SELECT admitted FROM admission;

-- name: Settle :exec
SELECT modelrouter.settle(@ids::uuid[], @batch::jsonb);

-- name: ListOverdue :one
SELECT modelrouter.overdue(make_interval(secs => @seconds::float8))::jsonb;

-- name: ReadMeters :one
SELECT (
    SELECT COALESCE(jsonb_object_agg(t.subject, jsonb_build_object(
        'cost', least(t.cost, 4.5e18)::bigint, 'tokens', t.tokens, 'paidCalls', t.paid_calls,
        'heldCost', least(t.held_cost, 4.5e18)::bigint, 'heldTokens', t.held_tokens)), '{}')
    FROM modelrouter.tallies t
    WHERE t.org_id = @org_id AND t.month = modelrouter.month_of(now()) AND t.subject = ANY (@subjects::text[])
)::jsonb AS tallies, (
    SELECT COALESCE(jsonb_object_agg(b.name, jsonb_build_object('level', b.level, 'age', date_part('epoch', now() - b.level_at))), '{}')
    FROM modelrouter.buckets b WHERE b.org_id = @org_id AND b.name = ANY (@buckets::text[])
)::jsonb AS buckets;

-- name: ListSubjects :many
-- Of each kind, those that spent most and those that used most tokens.
SELECT ranked.subject FROM (
    SELECT t.subject, row_number() OVER (PARTITION BY split_part(t.subject, ':', 1) COLLATE "C" ORDER BY t.cost::float8 DESC) AS by_cost,
        row_number() OVER (PARTITION BY split_part(t.subject, ':', 1) COLLATE "C" ORDER BY t.tokens DESC) AS by_tokens
    FROM modelrouter.tallies t WHERE t.org_id = @org_id AND t.month = modelrouter.month_of(now())) ranked
WHERE least(ranked.by_cost, ranked.by_tokens) <= 200;

-- name: WarnOnce :exec
WITH warned AS (
    INSERT INTO modelrouter.budget_warnings (org_id, month, budget, subject)
    VALUES (@org_id, modelrouter.month_of(now()), @budget, @subject) ON CONFLICT DO NOTHING RETURNING org_id
)
INSERT INTO outbox.events (org_id, body) SELECT org_id, @audit::bytea FROM warned;

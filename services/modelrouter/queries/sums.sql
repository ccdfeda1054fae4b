-- name: ListUnsummed :many
SELECT org_id::uuid, seconds::integer, id::uuid FROM modelrouter.unsummed(@lengths::integer[]);

-- name: HoldOffErasures :exec
SELECT pg_advisory_xact_lock_shared(hashtextextended('modelrouter.sums ' || platform.org_id(), 0));

-- name: AddSums :execrows
-- Each one's figures are a slice of the one list.
INSERT INTO modelrouter.sums (org_id, dimension, name, seconds, start, part, user_id, email, cost, decisions, figures)
SELECT platform.org_id(), s.dimension, s.name, @seconds::integer, @start::timestamptz, s.part, nullif(s.user_id, '')::uuid, s.email,
    s.cost, s.decisions, (@figures::float8[])[s.first : s.last]
FROM (SELECT unnest(@dimensions::text[]) AS dimension, unnest(@names::text[]) AS name, unnest(@parts::integer[]) AS part,
    unnest(@user_ids::text[]) AS user_id, unnest(@emails::text[]) AS email, unnest(@costs::float8[]) AS cost,
    unnest(@decisions::float8[]) AS decisions, unnest(@firsts::bigint[]) AS first, unnest(@lasts::bigint[]) AS last) s
ON CONFLICT DO NOTHING;

-- name: AddSpenders :exec
INSERT INTO modelrouter.spenders (org_id, name, user_id)
SELECT DISTINCT d.org_id, named.name, d.user_id FROM modelrouter.decisions d, unnest(ARRAY[d.email, d.key_id, d.session_id, d.turn_id]) named (name)
WHERE named.name <> '' AND d.org_id = @org_id AND d.id >= @from_id::uuid AND d.id < @before_id::uuid ORDER BY 2, 3 ON CONFLICT DO NOTHING;

-- name: FindSpenders :many
SELECT user_id FROM modelrouter.spenders WHERE org_id = @org_id AND name = @name;

-- name: SummedPeriods :many
-- The first and the last period of each length that has sums.
SELECT l.seconds::integer AS seconds, p.first::timestamptz AS first, p.last::timestamptz AS last FROM (SELECT unnest(@lengths::integer[]) AS seconds) l, LATERAL (
    SELECT min(s.start) AS first, max(s.start) AS last FROM modelrouter.sums s
    WHERE s.org_id = @org_id AND s.dimension = '' AND s.name = '' AND s.seconds = l.seconds) p
WHERE p.first IS NOT NULL;

-- name: HasSums :one
SELECT EXISTS (SELECT FROM modelrouter.sums WHERE org_id = @org_id AND dimension = @dimension AND name = @name);

-- name: ReadSums :many
SELECT found.name::text AS name, found.start::timestamptz AS start, found.figures::float8[] AS figures
FROM (SELECT unnest(@lengths::integer[]) AS seconds, unnest(@starts::timestamptz[]) AS first, unnest(@ends::timestamptz[]) AS ending) run, LATERAL (
    SELECT s.name, s.start, s.figures FROM modelrouter.sums s
    WHERE s.org_id = @org_id AND s.dimension = @dimension AND s.name = ANY (@names::text[]) AND s.seconds = run.seconds AND s.start >= run.first AND s.start < run.ending
    OFFSET 0) found;

-- name: RankSums :many
-- The dearest names, counting what the caller has read of each already.
SELECT part.name::text FROM (
    SELECT found.name, found.cost, found.decisions
    FROM (SELECT unnest(@lengths::integer[]) AS seconds, unnest(@starts::timestamptz[]) AS first, unnest(@ends::timestamptz[]) AS ending) run, LATERAL (
        SELECT s.name, s.cost, s.decisions FROM modelrouter.sums s
        WHERE s.org_id = @org_id AND s.dimension = @dimension AND s.seconds = run.seconds AND s.start >= run.first AND s.start < run.ending OFFSET 0) found
    UNION ALL SELECT unnest(@names::text[]), unnest(@costs::float8[]), unnest(@decisions::float8[])
) part GROUP BY part.name ORDER BY sum(part.cost) DESC, sum(part.decisions) DESC, part.name LIMIT @most;

-- +goose Up
-- The decisions of each quarter hour, hour and day that is over, in UTC: in all, and by each thing that reports group by.
-- A decision that was ever lost can still change, so it is in no sum.
CREATE TABLE modelrouter.sums (
    org_id    uuid NOT NULL,
    -- A column of decisions, perhaps "of" another with one value, and its own value. Both are empty for the whole, which every period with a decision has.
    dimension text COLLATE "C" NOT NULL,
    name      text COLLATE "C" NOT NULL,
    seconds   integer NOT NULL,
    start     timestamptz NOT NULL,
    -- Its number within the period, the whole's being 0. A name may have several rows, which add up.
    part      integer NOT NULL,
    -- Whose it is, if it names a person or their key. Such a row holds nobody else's decisions, so an erasure can rename it.
    user_id   uuid,
    email     text NOT NULL,
    -- What groups are ranked by.
    cost      float8 NOT NULL,
    decisions float8 NOT NULL,
    -- The service's tally.
    figures   float8[] NOT NULL,
    PRIMARY KEY (org_id, dimension, name, seconds, start, part)
);
CREATE INDEX ON modelrouter.sums (org_id, dimension, seconds, start) INCLUDE (name, cost, decisions);
SELECT platform.isolate('modelrouter.sums', 'SELECT, INSERT');

-- An erasure renames decisions and then their sums, so it runs apart from all who read or sum them. They share this lock.
-- +goose StatementBegin
CREATE FUNCTION modelrouter.lock_sums() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('modelrouter.sums ' || platform.org_id(), 0));
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER erasure BEFORE UPDATE OF user_id ON modelrouter.decisions FOR EACH STATEMENT EXECUTE FUNCTION modelrouter.lock_sums();

-- Whose each email, key, session and turn of the summed decisions is, so that the index by user serves for them all.
CREATE TABLE modelrouter.spenders (
    org_id  uuid NOT NULL,
    name    text COLLATE "C" NOT NULL,
    user_id uuid NOT NULL,
    PRIMARY KEY (org_id, name, user_id)
);
SELECT platform.isolate('modelrouter.spenders', 'SELECT, INSERT');

-- For each organisation and length, the first decision of the first period that is over and has no sums.
-- A period is over once none of its calls runs, and a process whose clock is behind can add no more.
-- +goose StatementBegin
CREATE FUNCTION modelrouter.unsummed(lengths integer[]) RETURNS TABLE (org_id uuid, seconds integer, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog SET enable_seqscan = off AS $$
    WITH RECURSIVE orgs AS (
        (SELECT org_id FROM modelrouter.decisions ORDER BY org_id LIMIT 1)
        UNION ALL
        SELECT (SELECT d.org_id FROM modelrouter.decisions d WHERE d.org_id > orgs.org_id ORDER BY d.org_id LIMIT 1) FROM orgs WHERE orgs.org_id IS NOT NULL
    ), periods AS MATERIALIZED (
        SELECT o.org_id, length, modelrouter.first_id(date_bin(length * interval '1 second', quiet, 'epoch')) AS before_id,
            modelrouter.first_id(coalesce(length * interval '1 second' + (
                SELECT max(start) FROM modelrouter.sums s WHERE s.org_id = o.org_id AND dimension = '' AND name = '' AND s.seconds = length), 'epoch')) AS from_id
        FROM orgs o, unnest(lengths) length,
            (SELECT least(now(), min(created_at)) - interval '10 minutes' AS quiet FROM modelrouter.decisions WHERE outcome = 'running') q
        WHERE o.org_id IS NOT NULL)
    SELECT p.org_id, length, d.id FROM periods p,
        LATERAL (SELECT id FROM modelrouter.decisions WHERE org_id = p.org_id AND id >= from_id AND id < before_id ORDER BY id LIMIT 1) d
$$;
-- +goose StatementEnd
REVOKE ALL ON FUNCTION modelrouter.unsummed FROM PUBLIC;
GRANT EXECUTE ON FUNCTION modelrouter.unsummed TO ffai_app;

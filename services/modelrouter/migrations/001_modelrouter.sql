-- +goose Up
CREATE SCHEMA modelrouter;
GRANT USAGE ON SCHEMA modelrouter TO ffai_app;

-- Rises with every change to an organisation's providers, entries or grants.
CREATE TABLE modelrouter.revisions (
    org_id   uuid   PRIMARY KEY,
    revision bigint NOT NULL
);
SELECT platform.isolate('modelrouter.revisions', 'SELECT, INSERT, UPDATE');

CREATE TABLE modelrouter.providers (
    org_id      uuid    NOT NULL,
    name        text    NOT NULL,
    -- An ffai.modelrouter.v1.Provider without its keys.
    spec        jsonb   NOT NULL,
    -- The vault's bindings of apiKey, '' for none, and then of extraKeys.
    secret_ids  text[]  NOT NULL,
    -- The operator chose the URL, so it may be a private address.
    by_operator boolean NOT NULL,
    PRIMARY KEY (org_id, name)
);
SELECT platform.isolate('modelrouter.providers', 'SELECT, INSERT, UPDATE, DELETE');

-- Rules, restrictions, budgets and the rest, each as its contract's message.
CREATE TABLE modelrouter.entries (
    org_id uuid  NOT NULL,
    kind   text  NOT NULL,
    key    text  NOT NULL,
    spec   bytea NOT NULL,
    PRIMARY KEY (org_id, kind, key)
);
SELECT platform.isolate('modelrouter.entries', 'SELECT, INSERT, UPDATE, DELETE');

-- One row an attempt, which is its reservation until it is settled. Costs are in picodollars.
CREATE TABLE modelrouter.decisions (
    org_id             uuid        NOT NULL,
    -- Version 7, so that a range of ids is a range of time.
    id                 uuid        NOT NULL,
    call_id            uuid        NOT NULL,
    user_id            uuid        NOT NULL,
    created_at         timestamptz NOT NULL DEFAULT now(),
    reserved_cost      bigint      NOT NULL,
    reserved_tokens    bigint      NOT NULL,
    cost               bigint      NOT NULL DEFAULT 0,
    strong_cost        bigint      NOT NULL DEFAULT 0,
    input_tokens       bigint      NOT NULL DEFAULT 0,
    output_tokens      bigint      NOT NULL DEFAULT 0,
    cache_read_tokens  bigint      NOT NULL DEFAULT 0,
    cache_write_tokens bigint      NOT NULL DEFAULT 0,
    reasoning_tokens   bigint      NOT NULL DEFAULT 0,
    latency_ms         integer     NOT NULL DEFAULT 0,
    unpriced           boolean     NOT NULL DEFAULT false,
    estimated          boolean     NOT NULL DEFAULT false,
    -- It was settled after it had been given up as lost.
    late               boolean     NOT NULL DEFAULT false,
    outcome            text        NOT NULL,
    error              text        NOT NULL,
    email              text        NOT NULL,
    project            text        NOT NULL,
    key_id             text        NOT NULL,
    session_id         text        NOT NULL,
    turn_id            text        NOT NULL,
    model              text        NOT NULL,
    failover_from      text        NOT NULL,
    source             text        NOT NULL,
    rule               text        NOT NULL,
    task_type          text        NOT NULL,
    -- The tallies that it counts in, and those that hold its reservation.
    subjects           text[]      NOT NULL,
    held               text[]      NOT NULL,
    -- An ffai.modelrouter.v1.Decision with its attempt, route and signals.
    detail             bytea       NOT NULL,
    PRIMARY KEY (org_id, id)
);
CREATE INDEX decisions_running ON modelrouter.decisions (created_at) WHERE outcome = 'running';
-- A reservation is in none of these, so an ordinary call adds one entry to the first, when its batch is settled.
CREATE INDEX ON modelrouter.decisions (user_id, id) WHERE outcome <> 'running';
CREATE INDEX ON modelrouter.decisions (org_id, project, id) WHERE outcome <> 'running' AND project <> '';
CREATE INDEX ON modelrouter.decisions (org_id, outcome, id) WHERE outcome <> 'running' AND outcome <> 'answered';
CREATE INDEX ON modelrouter.decisions (org_id, id) WHERE outcome = 'lost' OR late;
SELECT platform.isolate('modelrouter.decisions', 'SELECT, INSERT, UPDATE');

CREATE TABLE modelrouter.feedback (
    org_id     uuid    NOT NULL,
    user_id    uuid    NOT NULL,
    session_id text    NOT NULL,
    turn_id    text    NOT NULL,
    rating     text    NOT NULL,
    retried    boolean NOT NULL,
    overridden boolean NOT NULL,
    -- The turn's last decision, if it has one, and what reports filter and group that by.
    decision_id uuid,
    outcome     text,
    email       text,
    project     text,
    key_id      text,
    model       text,
    source      text,
    rule        text,
    task_type   text,
    PRIMARY KEY (org_id, user_id, session_id, turn_id)
);
CREATE INDEX ON modelrouter.feedback (org_id, decision_id);
SELECT platform.isolate('modelrouter.feedback', 'SELECT, INSERT, UPDATE, DELETE');

-- A month's use. Every subject is counted, so that a new budget finds the month so far.
CREATE TABLE modelrouter.tallies (
    org_id      uuid    NOT NULL,
    month       date    NOT NULL,
    subject     text    NOT NULL,
    cost        numeric NOT NULL DEFAULT 0,
    tokens      bigint  NOT NULL DEFAULT 0,
    paid_calls  bigint  NOT NULL DEFAULT 0,
    held_cost   numeric NOT NULL DEFAULT 0,
    held_tokens bigint  NOT NULL DEFAULT 0,
    PRIMARY KEY (org_id, month, subject)
) WITH (fillfactor = 50);
SELECT platform.isolate('modelrouter.tallies', 'SELECT, INSERT, UPDATE');

-- Rate limits, as buckets that drain their whole capacity in a minute.
CREATE TABLE modelrouter.buckets (
    org_id   uuid        NOT NULL,
    name     text        NOT NULL,
    level    float8      NOT NULL,
    level_at timestamptz NOT NULL,
    PRIMARY KEY (org_id, name)
) WITH (fillfactor = 50);
SELECT platform.isolate('modelrouter.buckets', 'SELECT, INSERT, UPDATE');

CREATE TABLE modelrouter.budget_warnings (
    org_id  uuid NOT NULL,
    month   date NOT NULL,
    budget  text NOT NULL,
    subject text NOT NULL,
    PRIMARY KEY (org_id, month, budget, subject)
);
SELECT platform.isolate('modelrouter.budget_warnings', 'SELECT, INSERT');

CREATE TABLE modelrouter.budget_requests (
    org_id       uuid        NOT NULL,
    id           uuid        NOT NULL DEFAULT gen_random_uuid(),
    month        date        NOT NULL,
    user_id      uuid        NOT NULL,
    email        text        NOT NULL,
    budget       text        NOT NULL,
    subject      text        NOT NULL,
    extra_usd    float8      NOT NULL,
    extra_tokens float8      NOT NULL,
    reason       text        NOT NULL,
    state        text        NOT NULL DEFAULT 'pending',
    decided_by   text        NOT NULL DEFAULT '',
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, id)
);
CREATE UNIQUE INDEX budget_requests_pending ON modelrouter.budget_requests (org_id, month, user_id, budget, subject) WHERE state = 'pending';
SELECT platform.isolate('modelrouter.budget_requests', 'SELECT, INSERT, UPDATE');

CREATE FUNCTION modelrouter.month_of(moment timestamptz) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT date_trunc('month', moment AT TIME ZONE 'UTC')::date $$;

CREATE FUNCTION modelrouter.drained(level float8, level_at timestamptz, capacity float8) RETURNS float8 LANGUAGE sql STABLE
    AS $$ SELECT greatest(0, level - capacity * greatest(0, date_part('epoch', now() - level_at)) / 60) $$;

-- Takes from every budget and bucket, or from none. Each subject appears once.
-- One lock serves all organisations: commits mix them, so a lock each would deadlock.
-- +goose StatementBegin
CREATE FUNCTION modelrouter.reserve(
    want_cost bigint, want_tokens bigint, subjects text[], max_costs bigint[], max_tokens bigint[],
    names text[], capacities float8[], amounts float8[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    org        uuid := platform.org_id();
    this_month date := modelrouter.month_of(now());
    used       record;
    filled     float8;
BEGIN
    PERFORM pg_advisory_xact_lock('modelrouter.tallies'::regclass::oid::bigint);
    -- The usual case, one budget with room, takes one statement.
    IF cardinality(subjects) = 1 AND cardinality(names) = 0 THEN
        UPDATE modelrouter.tallies t SET held_cost = t.held_cost + want_cost, held_tokens = t.held_tokens + want_tokens
        WHERE t.org_id = org AND t.month = this_month AND t.subject = subjects[1]
            AND t.cost + t.held_cost + want_cost <= max_costs[1] AND t.tokens + t.held_tokens + want_tokens <= max_tokens[1];
        IF FOUND THEN
            RETURN true;
        END IF;
    END IF;
    FOR i IN 1..cardinality(subjects) LOOP
        SELECT t.cost + t.held_cost AS cost, t.tokens + t.held_tokens AS tokens INTO used
        FROM modelrouter.tallies t WHERE t.org_id = org AND t.month = this_month AND t.subject = subjects[i];
        IF want_cost > 0 AND COALESCE(used.cost, 0) + want_cost > max_costs[i] OR COALESCE(used.tokens, 0) + want_tokens > max_tokens[i] THEN
            RETURN false;
        END IF;
    END LOOP;
    FOR i IN 1..cardinality(names) LOOP
        SELECT modelrouter.drained(b.level, b.level_at, capacities[i]) INTO filled
        FROM modelrouter.buckets b WHERE b.org_id = org AND b.name = names[i];
        -- An empty bucket takes a request of any size.
        IF filled > 0 AND filled + amounts[i] > capacities[i] THEN
            RETURN false;
        END IF;
    END LOOP;
    FOR i IN 1..cardinality(subjects) LOOP
        INSERT INTO modelrouter.tallies AS t (org_id, month, subject, held_cost, held_tokens)
        VALUES (org, this_month, subjects[i], want_cost, want_tokens)
        ON CONFLICT (org_id, month, subject) DO UPDATE SET held_cost = t.held_cost + want_cost, held_tokens = t.held_tokens + want_tokens;
    END LOOP;
    FOR i IN 1..cardinality(names) LOOP
        INSERT INTO modelrouter.buckets AS b (org_id, name, level, level_at) VALUES (org, names[i], amounts[i], now())
        ON CONFLICT (org_id, name) DO UPDATE
        SET level = modelrouter.drained(b.level, b.level_at, capacities[i]) + amounts[i], level_at = greatest(b.level_at, now());
    END LOOP;
    RETURN true;
END $$;
-- +goose StatementEnd

-- Replaces reservations with what was used. Repeating a batch changes nothing.
-- +goose StatementBegin
CREATE FUNCTION modelrouter.settle(ids uuid[], batch jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    org uuid := platform.org_id();
BEGIN
    PERFORM pg_advisory_xact_lock('modelrouter.tallies'::regclass::oid::bigint);
    WITH settled AS (
        UPDATE modelrouter.decisions d
        SET late = d.outcome = 'lost', outcome = s.outcome, error = s.error, cost = s.cost, strong_cost = s.strong,
            input_tokens = s.input, output_tokens = s.output, cache_read_tokens = s.read, cache_write_tokens = s.write,
            reasoning_tokens = s.reasoning, latency_ms = s.latency, unpriced = s.unpriced, estimated = s.estimated
        FROM jsonb_to_recordset(batch) AS s(
            id uuid, outcome text, error text, cost bigint, strong bigint, input bigint, output bigint, read bigint,
            write bigint, reasoning bigint, latency integer, unpriced boolean, estimated boolean, buckets text[], extra float8)
        WHERE d.org_id = org AND d.id = ANY (ids) AND d.id = s.id AND d.outcome IN ('running', 'lost') AND d.outcome <> s.outcome
        RETURNING modelrouter.month_of(d.created_at) AS month, d.subjects, d.held, d.late, d.reserved_cost, d.reserved_tokens,
            d.cost, d.input_tokens + d.output_tokens AS tokens, s.buckets, s.extra
    ), corrected AS (
        UPDATE modelrouter.buckets b SET level = b.level + c.extra
        FROM (SELECT name, sum(extra) AS extra FROM settled, unnest(buckets) AS name GROUP BY name) c
        WHERE b.org_id = org AND b.name = c.name AND b.name = ANY (ARRAY(SELECT unnest(buckets) FROM settled))
    )
    INSERT INTO modelrouter.tallies AS t (org_id, month, subject, cost, tokens, paid_calls, held_cost, held_tokens)
    SELECT org, month, subject,
        sum(cost - reserved_cost * late::integer), sum(tokens - reserved_tokens * late::integer), count(*) FILTER (WHERE cost > 0 AND NOT late),
        -COALESCE(sum(reserved_cost) FILTER (WHERE subject = ANY (held) AND NOT late), 0),
        -COALESCE(sum(reserved_tokens) FILTER (WHERE subject = ANY (held) AND NOT late), 0)
    FROM settled, unnest(subjects) AS subject GROUP BY month, subject
    ON CONFLICT (org_id, month, subject) DO UPDATE
    SET cost = t.cost + excluded.cost, tokens = t.tokens + excluded.tokens, paid_calls = t.paid_calls + excluded.paid_calls,
        held_cost = t.held_cost + excluded.held_cost, held_tokens = t.held_tokens + excluded.held_tokens;
END $$;
-- +goose StatementEnd

-- The reservations of every organisation that are older than their life.
CREATE FUNCTION modelrouter.overdue(life interval) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog SET enable_seqscan = off AS $$
    SELECT COALESCE(jsonb_agg(d), '[]') FROM (
        SELECT org_id AS org, id, reserved_cost AS cost, reserved_tokens AS input FROM modelrouter.decisions
        WHERE outcome = 'running' AND created_at < now() - life LIMIT 1000) d
$$;
REVOKE ALL ON FUNCTION modelrouter.overdue FROM PUBLIC;
GRANT EXECUTE ON FUNCTION modelrouter.overdue TO ffai_app;

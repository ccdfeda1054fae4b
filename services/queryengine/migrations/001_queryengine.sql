-- +goose Up
CREATE SCHEMA queryengine;
GRANT USAGE ON SCHEMA queryengine TO ffai_app;

-- Apart from its title, pin and origin, a row is derived from the log and
-- written with each commit. Updating it is what puts commits in order.
CREATE TABLE queryengine.sessions (
    org_id         uuid NOT NULL,
    user_id        uuid NOT NULL,
    id             uuid NOT NULL,
    seq            bigint NOT NULL,
    owner          uuid,
    -- When the sweep should look at it: long ago while running, the first
    -- approval's expiry while waiting, never while idle.
    due_at         timestamptz,
    cancelled_turn text NOT NULL DEFAULT '',
    -- An ffai.queryengine.v1.Summary.
    summary        bytea NOT NULL,
    title          text NOT NULL,
    pinned         boolean NOT NULL DEFAULT false,
    project_id     uuid,
    project        text NOT NULL DEFAULT '',
    forked_from    uuid,
    fork_event_id  bigint NOT NULL DEFAULT 0,
    created_at     timestamptz NOT NULL DEFAULT now(),
    updated_at     timestamptz NOT NULL DEFAULT now(),
    -- For a sub-agent, the conversation at the top of its tree.
    root_id        uuid,
    -- It does a digital employee's task, and so is not listed.
    assigned       boolean NOT NULL DEFAULT false,
    PRIMARY KEY (org_id, user_id, id)
) WITH (fillfactor = 70);
CREATE INDEX ON queryengine.sessions (root_id) WHERE root_id IS NOT NULL;
CREATE INDEX ON queryengine.sessions (due_at) WHERE due_at IS NOT NULL;
SELECT platform.isolate('queryengine.sessions', 'SELECT, INSERT, UPDATE, DELETE', true);

CREATE TABLE queryengine.commits (
    org_id        uuid NOT NULL,
    user_id       uuid NOT NULL,
    session_id    uuid NOT NULL,
    seq           bigint NOT NULL,
    last_event_id bigint NOT NULL,
    -- An ffai.queryengine.v1.Commit.
    body          bytea NOT NULL,
    -- What search looks through, in lower case.
    words         text NOT NULL,
    PRIMARY KEY (org_id, session_id, seq)
) WITH (toast_tuple_target = 8160);
SELECT platform.isolate('queryengine.commits', 'SELECT, INSERT, DELETE', true);

-- A receipt outlives its session, so that a late repeat never runs again.
CREATE TABLE queryengine.receipts (
    org_id     uuid NOT NULL,
    user_id    uuid NOT NULL,
    key        bytea NOT NULL,
    digest     bytea NOT NULL,
    session_id uuid NOT NULL,
    seq        bigint NOT NULL,
    PRIMARY KEY (org_id, user_id, key)
);
SELECT platform.isolate('queryengine.receipts', 'SELECT, INSERT', true);

-- System prompts and tool lists as they were sent, once each.
CREATE TABLE queryengine.prefixes (
    org_id uuid NOT NULL,
    id     text NOT NULL,
    -- An ffai.chat.v1.Prefix.
    body   bytea NOT NULL,
    PRIMARY KEY (org_id, id)
);
SELECT platform.isolate('queryengine.prefixes', 'SELECT, INSERT');

-- One row for each process. It belongs to no tenant, so only the functions
-- below reach it.
CREATE TABLE queryengine.leases (
    owner      uuid PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION queryengine.renew_lease(holder uuid, seconds double precision, sole boolean) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog AS $$
    DELETE FROM queryengine.leases WHERE owner <> holder AND (sole OR expires_at < now() - interval '1 day');
    INSERT INTO queryengine.leases VALUES (holder, now() + make_interval(secs => seconds))
    ON CONFLICT (owner) DO UPDATE SET expires_at = excluded.expires_at;
$$;

CREATE FUNCTION queryengine.release_lease(holder uuid) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog AS $$
    DELETE FROM queryengine.leases WHERE owner = holder;
$$;

-- The sessions that a process should look at: its own quiet ones, those whose
-- approval has expired, and those whose owner is dead. No owner counts as dead
-- until it has had a lease's time to reconnect to a restarted Postgres.
CREATE FUNCTION queryengine.due_sessions(holder uuid, grace double precision)
RETURNS TABLE (org_id uuid, user_id uuid, id uuid, seq bigint, cancelled_turn text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT s.org_id, s.user_id, s.id, s.seq, s.cancelled_turn
    FROM queryengine.sessions s LEFT JOIN queryengine.leases l ON l.owner = s.owner
    WHERE s.due_at <= now() AND CASE
        WHEN s.owner = holder THEN s.updated_at < now() - interval '1 second'
        WHEN l.owner IS NULL THEN true
        ELSE l.expires_at < now() AND pg_postmaster_start_time() < now() - make_interval(secs => grace)
    END
    ORDER BY s.owner IS NOT DISTINCT FROM holder, s.due_at
    LIMIT 5000;
$$;

-- The scope's organisation's unfinished turns, for diagnostics: of some users,
-- or with NULL of all. A summary holds nothing that was said.
CREATE FUNCTION queryengine.active_sessions(users uuid[])
RETURNS TABLE (id uuid, summary bytea, updated_at timestamptz, orphaned boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT s.id, s.summary, s.updated_at, s.owner IS NOT NULL AND coalesce(l.expires_at < now(), true)
    FROM queryengine.sessions s LEFT JOIN queryengine.leases l ON l.owner = s.owner
    WHERE s.due_at IS NOT NULL AND s.org_id = platform.org_id() AND (users IS NULL OR s.user_id = ANY (users))
    ORDER BY s.owner IS NULL, s.updated_at
    LIMIT 500;
$$;
-- +goose StatementEnd
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA queryengine FROM PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA queryengine TO ffai_app;

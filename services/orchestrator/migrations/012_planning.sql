-- +goose Up
CREATE TABLE orchestrator.planning_settings (
    org_id   uuid  PRIMARY KEY,
    settings bytea NOT NULL
);
SELECT platform.isolate('orchestrator.planning_settings', 'SELECT, INSERT, UPDATE, DELETE');
SELECT platform.impersonal('orchestrator.planning_settings');

CREATE TABLE orchestrator.conversations (
    id          uuid   PRIMARY KEY,
    org_id      uuid   NOT NULL,
    user_id     uuid   NOT NULL,
    -- A digest of a chat platform's ids for it, or else its id.
    chat        text   NOT NULL,
    channel     text   NOT NULL,
    title       text   NOT NULL,
    employee    text   NOT NULL,
    project     text   NOT NULL,
    project_id  text   NOT NULL,
    repository  text   NOT NULL,
    -- That of its last changed request.
    version     bigint NOT NULL DEFAULT 0,
    update_time timestamptz NOT NULL DEFAULT now(),
    -- The leader's own session, with digests of what it has been told. NULL until a leader may have kept a home.
    leader_session bytea,
    UNIQUE (org_id, user_id, chat)
);
CREATE INDEX ON orchestrator.conversations (org_id, user_id, update_time);
SELECT platform.isolate('orchestrator.conversations', 'SELECT, INSERT, UPDATE, DELETE', true);

-- One row is a message, its plan and its task's id, so none of them can come twice.
-- It outlives its words and its conversation, as the message's receipt.
CREATE TABLE orchestrator.requests (
    -- Ordered by time.
    id              uuid    PRIMARY KEY,
    org_id          uuid    NOT NULL,
    user_id         uuid    NOT NULL,
    conversation_id uuid    NOT NULL,
    -- The order of arrival.
    seq             bigint  NOT NULL GENERATED ALWAYS AS IDENTITY,
    -- Digests of its idempotency key, and of what was sent under it.
    receipt         text    NOT NULL,
    digest          text    NOT NULL,
    email           text    NOT NULL,
    ceiling         text[]  NOT NULL,
    tenure          integer NOT NULL,
    key_id          text    NOT NULL,
    state           text    NOT NULL DEFAULT 'received',
    version         bigint  NOT NULL DEFAULT 0,
    -- Rises when a replica takes it up. Only the latest may plan it.
    epoch           integer NOT NULL DEFAULT 0,
    -- When it next needs a replica: its turn has come, or its planner's lease or its wait for approval is over.
    due_time        timestamptz,
    task_id         uuid    UNIQUE,
    task_state      text    NOT NULL DEFAULT '',
    -- It has a schedule proposal to decide.
    proposing       boolean NOT NULL DEFAULT false,
    -- The rest of a WorkRequest. NULL once it is cleared.
    content         bytea,
    create_time     timestamptz NOT NULL DEFAULT now(),
    UNIQUE (org_id, user_id, receipt)
);
CREATE INDEX ON orchestrator.requests (conversation_id, version);
CREATE INDEX ON orchestrator.requests (conversation_id, seq);
CREATE INDEX ON orchestrator.requests (org_id, user_id, id);
CREATE INDEX ON orchestrator.requests (org_id, user_id, state) WHERE state IN ('received', 'planning', 'waiting');
CREATE INDEX ON orchestrator.requests (org_id, user_id) WHERE proposing;
CREATE INDEX ON orchestrator.requests (due_time) WHERE due_time IS NOT NULL;
CREATE INDEX ON orchestrator.requests (create_time) WHERE content IS NOT NULL;
SELECT platform.isolate('orchestrator.requests', 'SELECT, INSERT, UPDATE', true);

CREATE FUNCTION orchestrator.due_requests(most integer) RETURNS TABLE (org_id uuid, user_id uuid, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT org_id, user_id, id FROM orchestrator.requests WHERE due_time <= now() ORDER BY due_time LIMIT most $$;

CREATE FUNCTION orchestrator.old_requests(days integer, most integer) RETURNS TABLE (org_id uuid, user_id uuid, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT org_id, user_id, id FROM orchestrator.requests
    WHERE content IS NOT NULL AND create_time < now() - make_interval(days => days) ORDER BY create_time LIMIT most
$$;

-- The places in the lists of those watchers whose conversation has changed or gone.
CREATE FUNCTION orchestrator.request_watchers_behind(ids uuid[], versions bigint[]) RETURNS SETOF bigint
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT w.place FROM unnest(ids, versions) WITH ORDINALITY AS w (id, version, place)
    WHERE (SELECT c.version <= w.version FROM orchestrator.conversations c WHERE c.id = w.id) IS NOT TRUE
$$;
REVOKE ALL ON FUNCTION orchestrator.request_watchers_behind, orchestrator.due_requests, orchestrator.old_requests FROM PUBLIC;
GRANT EXECUTE ON FUNCTION orchestrator.request_watchers_behind, orchestrator.due_requests, orchestrator.old_requests TO ffai_app;

SELECT platform.personal('orchestrator.requests', 'user_id = $1', 'DELETE',
    'id, conversation_id, state, task_id, create_time, content AS "ffai.orchestrator.v1.WorkRequest"');
SELECT platform.personal('orchestrator.conversations', 'user_id = $1', 'DELETE', 'id, title, channel, employee, project, repository, update_time');

-- +goose Up
CREATE SCHEMA tooldispatch;
GRANT USAGE ON SCHEMA tooldispatch TO ffai_app;

-- An organisation's servers and rules. They change together, under one revision.
CREATE TABLE tooldispatch.settings (
    org_id   uuid PRIMARY KEY,
    revision bigint NOT NULL,
    document jsonb  NOT NULL
);
SELECT platform.isolate('tooldispatch.settings', 'SELECT, INSERT, UPDATE');

-- The names that models see. Rows are never changed, so a name in an old
-- conversation cannot come to mean another tool.
CREATE TABLE tooldispatch.names (
    org_id uuid NOT NULL,
    name   text NOT NULL,
    server text NOT NULL,
    tool   text NOT NULL,
    PRIMARY KEY (org_id, name),
    UNIQUE (org_id, server, tool)
);
SELECT platform.isolate('tooldispatch.names', 'SELECT, INSERT');

-- The journal. A call only moves forward through its states.
CREATE TABLE tooldispatch.calls (
    org_id     uuid NOT NULL,
    user_id    uuid NOT NULL,
    session_id uuid NOT NULL,
    id         text COLLATE "C" NOT NULL,
    -- 'asked', 'running' or 'settled'.
    state      text NOT NULL,
    -- Which attempt runs it, and until when that attempt is presumed alive.
    claim      bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    -- An ffai.tooldispatch.v1.Outcome, once settled and until erased.
    outcome    bytea,
    -- What the tool has last reported, while it runs.
    progress   text,
    PRIMARY KEY (org_id, user_id, session_id, id)
);
SELECT platform.isolate('tooldispatch.calls', 'SELECT, INSERT, UPDATE', true);

-- Tools that a user allowed for the rest of a session or, under the nil UUID, in all of them.
CREATE TABLE tooldispatch.grants (
    org_id     uuid NOT NULL,
    user_id    uuid NOT NULL,
    session_id uuid NOT NULL,
    -- A digest of the tool and its server's address.
    tool       text NOT NULL,
    -- The API key whose turns it covers, so that it ends with that key. Empty for all sessions.
    key_id     text NOT NULL,
    -- The user's when they made it, so that it ends with their access.
    tenure     integer NOT NULL,
    -- A version 7 UUID, so that it sorts by time.
    id         uuid NOT NULL,
    -- The tool's, as models see it.
    name       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, user_id, session_id, tool, key_id, tenure)
);
SELECT platform.isolate('tooldispatch.grants', 'SELECT, INSERT, DELETE', true);

-- +goose Up
CREATE SCHEMA workspace;
GRANT USAGE ON SCHEMA workspace TO ffai_app;

-- Every change locks its organisation's row.
CREATE TABLE workspace.organizations (
    org_id               uuid PRIMARY KEY,
    -- Rises with each change that a prompt could show.
    version              bigint  NOT NULL DEFAULT 0,
    about                text    NOT NULL DEFAULT '',
    instructions         text    NOT NULL DEFAULT '',
    language             text    NOT NULL DEFAULT '',
    accept_conversations boolean NOT NULL DEFAULT false
);
SELECT platform.isolate('workspace.organizations', 'SELECT, INSERT, UPDATE');

CREATE TABLE workspace.languages (
    org_id   uuid NOT NULL,
    user_id  uuid NOT NULL,
    language text NOT NULL,
    PRIMARY KEY (org_id, user_id)
);
SELECT platform.isolate('workspace.languages', 'SELECT, INSERT, UPDATE', true);

-- So that a late call stores nothing.
CREATE TABLE workspace.erased_sessions (
    org_id  uuid NOT NULL,
    user_id uuid NOT NULL,
    id      uuid NOT NULL,
    PRIMARY KEY (org_id, user_id, id)
);
SELECT platform.isolate('workspace.erased_sessions', 'SELECT, INSERT', true);

CREATE TABLE workspace.memories (
    org_id      uuid NOT NULL,
    -- Ordered by time.
    id          uuid NOT NULL,
    -- NULL unless it is one user's own.
    user_id     uuid,
    -- Who may read it: the scope, a colon, and the id or name of its holder.
    shelf       text COLLATE "C" NOT NULL,
    -- The conversation, in that scope.
    session     text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    category    text NOT NULL,
    description text NOT NULL,
    body        text NOT NULL,
    version     integer NOT NULL,
    author      text NOT NULL,
    update_time timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (org_id, id),
    UNIQUE (org_id, shelf, session, name)
);
SELECT platform.isolate('workspace.memories', 'SELECT, INSERT, UPDATE, DELETE');
CREATE POLICY personal ON workspace.memories AS RESTRICTIVE TO ffai_app USING (user_id IS NULL OR user_id = platform.user_id());

CREATE TABLE workspace.memory_versions (
    org_id      uuid NOT NULL,
    memory_id   uuid NOT NULL,
    version     integer NOT NULL,
    user_id     uuid,
    category    text NOT NULL,
    description text NOT NULL,
    body        text NOT NULL,
    author      text NOT NULL,
    source      text NOT NULL,
    create_time timestamptz NOT NULL,
    -- The author's email may pass to somebody else.
    author_id   uuid DEFAULT platform.user_id(),
    PRIMARY KEY (org_id, memory_id, version),
    FOREIGN KEY (org_id, memory_id) REFERENCES workspace.memories ON DELETE CASCADE
);
SELECT platform.isolate('workspace.memory_versions', 'SELECT, INSERT, DELETE');
CREATE POLICY personal ON workspace.memory_versions AS RESTRICTIVE TO ffai_app USING (user_id IS NULL OR user_id = platform.user_id());

-- What a search reads. The service makes the terms: Postgres cannot split Chinese.
CREATE TABLE workspace.memory_terms (
    org_id    uuid NOT NULL,
    memory_id uuid NOT NULL,
    term      text COLLATE "C" NOT NULL,
    user_id   uuid,
    shelf     text COLLATE "C" NOT NULL,
    weight    real NOT NULL,
    FOREIGN KEY (org_id, memory_id) REFERENCES workspace.memories ON DELETE CASCADE
);
CREATE INDEX ON workspace.memory_terms (org_id, memory_id);
CREATE INDEX ON workspace.memory_terms (org_id, shelf, term);
SELECT platform.isolate('workspace.memory_terms', 'SELECT, INSERT, DELETE');
CREATE POLICY personal ON workspace.memory_terms AS RESTRICTIVE TO ffai_app USING (user_id IS NULL OR user_id = platform.user_id());

-- A proposal is part of its user's conversation, so others see it only once they pass it on.
CREATE TABLE workspace.proposals (
    org_id      uuid NOT NULL,
    id          uuid NOT NULL,
    user_id     uuid NOT NULL,
    user_email  text NOT NULL,
    session_id  uuid NOT NULL,
    call_id     text NOT NULL,
    shelf       text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    category    text NOT NULL,
    -- Emptied by the decision, so that a forgotten memory leaves no copy.
    description text NOT NULL,
    body        text NOT NULL,
    forget      boolean NOT NULL,
    -- "pending" until it is "accepted", "rejected" or "replaced".
    state       text NOT NULL DEFAULT 'pending',
    forwarded   boolean NOT NULL DEFAULT false,
    create_time timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, id),
    UNIQUE (org_id, user_id, session_id, call_id)
);
CREATE INDEX ON workspace.proposals (org_id, user_id) WHERE state = 'pending';
CREATE INDEX ON workspace.proposals (org_id, shelf) WHERE state = 'pending' AND forwarded;
SELECT platform.isolate('workspace.proposals', 'SELECT, INSERT, UPDATE, DELETE');
CREATE POLICY personal ON workspace.proposals AS RESTRICTIVE TO ffai_app USING (forwarded OR user_id = platform.user_id());

-- The projects that have memory, in every organisation.
CREATE FUNCTION workspace.project_shelves() RETURNS TABLE (org_id uuid, shelves text[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT org_id, array_agg(DISTINCT shelf) FROM workspace.memories WHERE shelf LIKE 'project:%' GROUP BY org_id $$;

REVOKE ALL ON FUNCTION workspace.project_shelves FROM PUBLIC;
GRANT EXECUTE ON FUNCTION workspace.project_shelves TO ffai_app;

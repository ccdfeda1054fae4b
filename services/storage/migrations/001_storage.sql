-- +goose Up
CREATE SCHEMA storage;
GRANT USAGE ON SCHEMA storage TO ffai_app;

-- A session's row is locked while anything of it changes. It stays after an
-- erasure, so that a late call stores nothing.
CREATE TABLE storage.sessions (
    org_id  uuid NOT NULL,
    user_id uuid NOT NULL,
    id      uuid NOT NULL,
    erased  boolean NOT NULL,
    PRIMARY KEY (org_id, user_id, id)
);
SELECT platform.isolate('storage.sessions', 'SELECT, INSERT, UPDATE', true);

-- A display is the fold of its operations since its last init.
CREATE TABLE storage.operations (
    org_id      uuid NOT NULL,
    user_id     uuid NOT NULL,
    session_id  uuid NOT NULL,
    seq         integer NOT NULL,
    surface_id  text COLLATE "C" NOT NULL,
    call_id     text COLLATE "C" NOT NULL,
    is_init     boolean NOT NULL,
    message     bytea NOT NULL,
    fallback    bytea NOT NULL,
    create_time timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, user_id, session_id, seq)
);
SELECT platform.isolate('storage.operations', 'SELECT, INSERT, DELETE', true);

CREATE TABLE storage.links (
    org_id      uuid NOT NULL,
    user_id     uuid NOT NULL,
    id          uuid NOT NULL,
    session_id  uuid NOT NULL,
    surface_id  text COLLATE "C" NOT NULL,
    token_hash  bytea NOT NULL,
    -- Its maker's, so that it ends with their access.
    tenure      integer NOT NULL,
    create_time timestamptz NOT NULL DEFAULT now(),
    expire_time timestamptz NOT NULL,
    PRIMARY KEY (org_id, user_id, id)
);
CREATE INDEX ON storage.links (token_hash);
CREATE INDEX ON storage.links (expire_time);
SELECT platform.isolate('storage.links', 'SELECT, INSERT, DELETE', true);

CREATE TABLE storage.artifacts (
    org_id       uuid NOT NULL,
    user_id      uuid NOT NULL,
    -- Ordered by time.
    id           uuid NOT NULL,
    session_id   uuid NOT NULL,
    surface_id   text NOT NULL,
    type         text NOT NULL,
    title        text NOT NULL,
    tags         text[] NOT NULL DEFAULT '{}',
    pinned       boolean NOT NULL DEFAULT false,
    preview      text NOT NULL,
    size         integer NOT NULL,
    -- An ffai.storage.v1.Display.
    display      bytea NOT NULL,
    -- What a search reads, folded by the service: Postgres's own folding depends on its locale.
    folded_title text NOT NULL,
    folded_tags  text NOT NULL DEFAULT '',
    folded_text  text NOT NULL,
    create_time  timestamptz NOT NULL DEFAULT now(),
    update_time  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, user_id, id)
);
CREATE INDEX ON storage.artifacts (org_id, user_id, pinned, id);
SELECT platform.isolate('storage.artifacts', 'SELECT, INSERT, UPDATE, DELETE', true);

CREATE TABLE storage.attachments (
    org_id      uuid NOT NULL,
    user_id     uuid NOT NULL,
    id          uuid NOT NULL,
    name        text NOT NULL,
    media_type  text NOT NULL,
    size        integer NOT NULL,
    data        bytea NOT NULL,
    -- What a model is given, where that is not the data itself.
    extracted   bytea,
    -- A tool's file may be anything, so it cannot be sent in a message.
    by_tool     boolean NOT NULL,
    expire_time timestamptz NOT NULL,
    PRIMARY KEY (org_id, user_id, id)
);
-- Most large files are compressed already.
ALTER TABLE storage.attachments ALTER data SET STORAGE EXTERNAL;
CREATE INDEX ON storage.attachments (expire_time);
SELECT platform.isolate('storage.attachments', 'SELECT, INSERT, DELETE', true);

-- The sessions that an attachment was sent in, and their forks.
CREATE TABLE storage.attachment_uses (
    org_id        uuid NOT NULL,
    user_id       uuid NOT NULL,
    attachment_id uuid NOT NULL,
    session_id    uuid NOT NULL,
    -- Within a session, a name means the latest file that has it.
    name          text NOT NULL,
    add_time      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (org_id, user_id, attachment_id, session_id),
    FOREIGN KEY (org_id, user_id, attachment_id) REFERENCES storage.attachments ON DELETE CASCADE
);
CREATE INDEX ON storage.attachment_uses (org_id, user_id, session_id);
SELECT platform.isolate('storage.attachment_uses', 'SELECT, INSERT, DELETE', true);

-- Whose live link a token is. Its reader belongs to no organisation.
CREATE FUNCTION storage.find_link(hash bytea) RETURNS SETOF storage.links
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT * FROM storage.links WHERE token_hash = hash AND expire_time > now() $$;

-- Deletes expired links and some expired attachments of every organisation, and counts the latter.
-- +goose StatementBegin
CREATE FUNCTION storage.delete_expired() RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog AS $$
    DELETE FROM storage.links WHERE expire_time <= now();
    WITH deleted AS (
        DELETE FROM storage.attachments WHERE (org_id, user_id, id) IN (
            SELECT org_id, user_id, id FROM storage.attachments WHERE expire_time <= now() LIMIT 100 FOR UPDATE SKIP LOCKED)
        RETURNING 1)
    SELECT count(*) FROM deleted;
$$;
-- +goose StatementEnd

REVOKE ALL ON FUNCTION storage.find_link, storage.delete_expired FROM PUBLIC;
GRANT EXECUTE ON FUNCTION storage.find_link, storage.delete_expired TO ffai_app;

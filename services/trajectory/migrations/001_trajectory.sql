-- +goose Up
CREATE SCHEMA trajectory;
GRANT USAGE ON SCHEMA trajectory TO ffai_app;

-- A chain's head is its last record.
CREATE TABLE trajectory.records (
    org_id      uuid   NOT NULL,
    seq         bigint NOT NULL,
    -- These repeat parts of the event, for filters.
    unix_micros bigint NOT NULL,
    type        text COLLATE "C" NOT NULL,
    subject     text COLLATE "C" NOT NULL,
    session_id  text COLLATE "C" NOT NULL,
    turn_id     text COLLATE "C" NOT NULL,
    user_id     text COLLATE "C" NOT NULL,
    user_email  text COLLATE "C" NOT NULL,
    -- An ffai.audit.v1.Event without its content.
    event       bytea  NOT NULL,
    -- The SHA-256 of the salted content; empty if there never was any.
    digest      bytea  NOT NULL,
    -- An HMAC of the previous link and every column above.
    link        bytea  NOT NULL,
    PRIMARY KEY (org_id, seq)
);
CREATE INDEX ON trajectory.records (session_id, org_id) WHERE session_id <> '';
-- Every turn pays for these, so each is as narrow as it can be: equal keys share
-- one entry, and a new row only lengthens it.
CREATE INDEX ON trajectory.records (turn_id) WHERE turn_id <> '';
CREATE INDEX ON trajectory.records (user_email);
CREATE INDEX ON trajectory.records (user_id);
CREATE INDEX ON trajectory.records (subject) WHERE subject <> '';
CREATE INDEX ON trajectory.records (type);
CREATE INDEX ON trajectory.records USING brin (unix_micros, (seq + 0)) WITH (autosummarize = on);
SELECT platform.isolate('trajectory.records', 'SELECT, INSERT');

CREATE TABLE trajectory.contents (
    org_id uuid   NOT NULL,
    seq    bigint NOT NULL,
    -- A random salt, then the content. Without the salt, the digest confirms no guess.
    salted bytea  NOT NULL,
    PRIMARY KEY (org_id, seq)
);
SELECT platform.isolate('trajectory.contents', 'SELECT, INSERT, DELETE');

-- The organisations that have a chain, at one index probe each.
-- +goose StatementBegin
CREATE FUNCTION trajectory.chains() RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    WITH RECURSIVE found AS (
        (SELECT org_id FROM trajectory.records ORDER BY org_id LIMIT 1)
        UNION ALL
        SELECT (SELECT r.org_id FROM trajectory.records r WHERE r.org_id > found.org_id ORDER BY r.org_id LIMIT 1)
        FROM found WHERE found.org_id IS NOT NULL)
    SELECT org_id FROM found WHERE org_id IS NOT NULL
$$;
-- +goose StatementEnd
REVOKE ALL ON FUNCTION trajectory.chains FROM PUBLIC;
GRANT EXECUTE ON FUNCTION trajectory.chains TO ffai_app;

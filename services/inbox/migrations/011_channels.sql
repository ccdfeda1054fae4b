-- +goose Up
CREATE TABLE inbox.channels (
    org_id      uuid    NOT NULL,
    name        text    NOT NULL,
    platform    text    NOT NULL,
    -- An ffai.inbox.v1.Channel, without secret values.
    settings    bytea   NOT NULL,
    -- The vault's binding for each secret field.
    secrets     jsonb   NOT NULL,
    by_operator boolean NOT NULL,
    -- Differs after each change of settings.
    revision    uuid    NOT NULL DEFAULT gen_random_uuid(),
    state       text    NOT NULL,
    detail      text    NOT NULL DEFAULT '',
    state_at    timestamptz NOT NULL DEFAULT now(),
    -- The replica that keeps its connection and runs its steps.
    holder      uuid,
    -- How far a platform that is polled has been read.
    cursor      text    NOT NULL DEFAULT '',
    PRIMARY KEY (org_id, name)
);
SELECT platform.isolate('inbox.channels', 'SELECT, INSERT, UPDATE, DELETE');

-- The leases of replicas, under the nil organisation.
CREATE TABLE inbox.holders (
    org_id uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    id     uuid PRIMARY KEY,
    until  timestamptz NOT NULL
);
SELECT platform.isolate('inbox.holders', 'SELECT');

-- One for every message ever taken, and kept for good, even past its channel: a digest of the channel's name and the platform's key.
-- Also one for each turn that a decision began, and that a chat follows.
CREATE TABLE inbox.receipts (
    org_id uuid  NOT NULL,
    key    bytea NOT NULL,
    PRIMARY KEY (org_id, key)
);
SELECT platform.isolate('inbox.receipts', 'SELECT, INSERT');

-- What a channel has yet to do. The steps of one lane run one at a time, in order.
CREATE TABLE inbox.steps (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    org_id     uuid    NOT NULL,
    channel    text    NOT NULL,
    kind       text    NOT NULL,
    lane       text    NOT NULL,
    -- JSON, which may hold NUL.
    body       text    NOT NULL,
    user_id    uuid,
    session_id uuid,
    attempts   integer NOT NULL DEFAULT 0,
    -- Counts the times it was woken, so that it does not go to sleep over one.
    wakes      integer NOT NULL DEFAULT 0,
    due_at     timestamptz NOT NULL DEFAULT now(),
    created_at timestamptz NOT NULL DEFAULT now(),
    FOREIGN KEY (org_id, channel) REFERENCES inbox.channels ON DELETE CASCADE
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
CREATE INDEX ON inbox.steps (org_id, channel, due_at);
CREATE INDEX ON inbox.steps (org_id, channel, lane, id);
CREATE INDEX ON inbox.steps (org_id, session_id) WHERE session_id IS NOT NULL;
SELECT platform.isolate('inbox.steps', 'SELECT, INSERT, UPDATE, DELETE');

-- Whose account on a platform is whose.
CREATE TABLE inbox.pairings (
    org_id  uuid    NOT NULL,
    channel text    NOT NULL,
    user_id uuid    NOT NULL,
    -- The platform's id and name for them. A row with no sender says that the channel is muted, or the pairing ended.
    sender  text,
    account text    NOT NULL DEFAULT '',
    -- 'code', 'directory', 'email', or 'ended' by the member.
    by      text    NOT NULL DEFAULT '',
    -- A pairing by code holds only in the tenure in which it was made.
    tenure  integer NOT NULL DEFAULT 0,
    -- Their private chat with the bot, and what its adapter last needed to send there.
    chat    text    NOT NULL DEFAULT '',
    address text    NOT NULL DEFAULT '',
    muted   boolean NOT NULL DEFAULT false,
    seen_at timestamptz,
    PRIMARY KEY (org_id, user_id, channel),
    UNIQUE (org_id, channel, sender),
    FOREIGN KEY (org_id, channel) REFERENCES inbox.channels ON DELETE CASCADE
);
SELECT platform.isolate('inbox.pairings', 'SELECT, INSERT, UPDATE, DELETE');

CREATE TABLE inbox.pairing_codes (
    org_id     uuid    NOT NULL,
    user_id    uuid    NOT NULL,
    digest     bytea   NOT NULL,
    tenure     integer NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (org_id, user_id),
    UNIQUE (org_id, digest)
);
SELECT platform.isolate('inbox.pairing_codes', 'SELECT, INSERT, UPDATE, DELETE');

-- One person's conversation in one chat.
CREATE TABLE inbox.conversations (
    org_id     uuid NOT NULL,
    user_id    uuid NOT NULL,
    channel    text NOT NULL,
    chat       text NOT NULL,
    -- The session of their own agent, or the planner's conversation.
    session_id uuid NOT NULL,
    -- The turn or request that their latest message went to.
    work_id    uuid NOT NULL,
    -- Whom the channel gave it to: empty for their own agent.
    agent      text NOT NULL,
    -- Where the replies to that message go, as JSON.
    place      text NOT NULL,
    PRIMARY KEY (org_id, user_id, channel, chat),
    FOREIGN KEY (org_id, channel) REFERENCES inbox.channels ON DELETE CASCADE
);
SELECT platform.isolate('inbox.conversations', 'SELECT, INSERT, UPDATE, DELETE');

-- What was sent, or is being sent, without its words.
CREATE TABLE inbox.deliveries (
    org_id          uuid NOT NULL,
    channel         text NOT NULL,
    key             text NOT NULL,
    chat            text NOT NULL,
    user_id         uuid,
    notification_id uuid,
    -- 'pending', 'sent' or 'failed'.
    state           text NOT NULL DEFAULT 'pending',
    -- The platform's id, for a card.
    message_id      text NOT NULL DEFAULT '',
    failure         text NOT NULL DEFAULT '',
    -- When sending it began, once it has.
    begun_at        timestamptz,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (org_id, channel, key),
    FOREIGN KEY (org_id, channel) REFERENCES inbox.channels ON DELETE CASCADE
);
CREATE INDEX ON inbox.deliveries (org_id, user_id, channel, chat, begun_at);
CREATE INDEX ON inbox.deliveries (org_id, notification_id) WHERE notification_id IS NOT NULL;
CREATE INDEX ON inbox.deliveries (org_id, channel, created_at) WHERE state = 'failed';
SELECT platform.isolate('inbox.deliveries', 'SELECT, INSERT, UPDATE, DELETE');

SELECT platform.personal('inbox.steps', 'user_id = $1', 'DELETE');
SELECT platform.personal('inbox.pairings', 'user_id = $1', 'DELETE', 'channel, sender, account, by, muted, seen_at');
SELECT platform.personal('inbox.pairing_codes', 'user_id = $1', 'DELETE');
SELECT platform.personal('inbox.conversations', 'user_id = $1', 'DELETE', 'channel, chat, session_id');
SELECT platform.personal('inbox.deliveries', 'user_id = $1', 'DELETE', 'channel, chat, state, failure, created_at');
SELECT platform.impersonal('inbox.channels', 'inbox.holders', 'inbox.receipts');

-- Renews a replica's lease, gives it some of the channels that no live replica holds, and returns all
-- that it holds. It writes nothing while no channel needs holding.
-- +goose StatementBegin
CREATE FUNCTION inbox.hold_channels(me uuid, seconds float8) RETURNS TABLE (org_id uuid, name text, revision uuid, due boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog SET jit = off AS $$
#variable_conflict use_column
BEGIN
    IF NOT EXISTS (SELECT FROM inbox.channels WHERE state NOT IN ('DISABLED', 'UNCONFIGURED')) THEN
        RETURN;
    END IF;
    -- One replica at a time: a lease that is not yet committed looks like none, and its channels would get two holders.
    PERFORM pg_advisory_xact_lock('inbox.holders'::regclass::oid::bigint);
    INSERT INTO inbox.holders (id, until) VALUES (me, now() + make_interval(secs => seconds)) ON CONFLICT (id) DO UPDATE SET until = excluded.until;
    UPDATE inbox.channels SET holder = me, state = 'CONNECTING', detail = '', state_at = now() WHERE (org_id, name) IN (
        SELECT org_id, name FROM inbox.channels c
        WHERE state NOT IN ('DISABLED', 'UNCONFIGURED') AND NOT EXISTS (SELECT FROM inbox.holders h WHERE h.id = c.holder AND until > now())
        LIMIT 64 FOR NO KEY UPDATE SKIP LOCKED);
    RETURN QUERY
    SELECT org_id, name, revision, EXISTS (SELECT FROM inbox.steps s WHERE s.org_id = c.org_id AND s.channel = c.name AND due_at <= now())
    FROM inbox.channels c WHERE holder = me AND state NOT IN ('DISABLED', 'UNCONFIGURED');
END $$;
-- +goose StatementEnd

CREATE FUNCTION inbox.release_channels(me uuid) RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog
    AS $$ DELETE FROM inbox.holders WHERE id = me $$;

-- Steps this old belong to a channel that has been disabled.
-- +goose StatementBegin
CREATE FUNCTION inbox.purge_channels() RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog AS $$
    DELETE FROM inbox.holders WHERE until < now() - interval '1 hour';
    DELETE FROM inbox.pairing_codes WHERE expires_at < now();
    DELETE FROM inbox.steps WHERE due_at < now() - interval '30 days';
    DELETE FROM inbox.deliveries WHERE created_at < now() - interval '90 days';
$$;
-- +goose StatementEnd

REVOKE ALL ON FUNCTION inbox.hold_channels, inbox.release_channels, inbox.purge_channels FROM PUBLIC;
GRANT EXECUTE ON FUNCTION inbox.hold_channels, inbox.release_channels, inbox.purge_channels TO ffai_app;

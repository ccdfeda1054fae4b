-- +goose Up
CREATE TABLE tooldispatch.devices (
    org_id       uuid NOT NULL,
    user_id      uuid NOT NULL,
    id           uuid NOT NULL,
    -- New at each attachment, so that only one process is the device.
    connection   uuid NOT NULL,
    name         text NOT NULL,
    surface      text NOT NULL,
    platform     text NOT NULL,
    capabilities text[] NOT NULL,
    transient    boolean NOT NULL,
    attached_at  timestamptz NOT NULL DEFAULT now(),
    seen_at      timestamptz NOT NULL DEFAULT now(),
    online_until timestamptz NOT NULL,
    PRIMARY KEY (org_id, user_id, id)
);
SELECT platform.isolate('tooldispatch.devices', 'SELECT, INSERT, UPDATE, DELETE', true);
SELECT platform.personal('tooldispatch.devices', 'user_id = $1', 'DELETE', 'name, surface, platform, capabilities, seen_at');

-- Calls on their way to a device and back. A row goes once the journal has the call's outcome.
CREATE TABLE tooldispatch.device_calls (
    org_id     uuid NOT NULL,
    user_id    uuid NOT NULL,
    session_id uuid NOT NULL,
    call_id    text COLLATE "C" NOT NULL,
    -- What the device and a waiting turn know it by.
    id         uuid NOT NULL UNIQUE,
    device_id  uuid NOT NULL,
    tool       text NOT NULL,
    input      bytea NOT NULL,
    content    bytea,
    unattended boolean NOT NULL,
    state      text NOT NULL DEFAULT 'offered' CHECK (state IN ('offered', 'asking', 'accepted', 'declined', 'started', 'done')),
    -- An ffai.tooldispatch.v1.AnswerDeviceCallRequest, once declined or done.
    answer     bytea,
    -- It must start by then.
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (org_id, user_id, session_id, call_id)
);
SELECT platform.isolate('tooldispatch.device_calls', 'SELECT, INSERT, UPDATE, DELETE', true);
SELECT platform.personal('tooldispatch.device_calls', 'user_id = $1', 'DELETE', 'session_id, tool, state');

-- Who in the scope's organisation has a device online, so that nobody else's turn has to ask.
CREATE FUNCTION tooldispatch.device_users() RETURNS uuid[]
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT coalesce(array_agg(DISTINCT user_id), '{}') FROM tooldispatch.devices
    WHERE org_id = platform.org_id() AND NOT transient AND online_until > now()
$$;

CREATE FUNCTION tooldispatch.awaited_device_calls(ids uuid[]) RETURNS uuid[]
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT coalesce(array_agg(c.id), '{}') FROM tooldispatch.device_calls c
    JOIN tooldispatch.devices d ON (d.org_id, d.user_id, d.id) = (c.org_id, c.user_id, c.device_id)
    WHERE c.id = ANY (ids) AND c.expires_at > now() AND (d.online_until > now() OR NOT d.transient)
        AND (c.state IN ('offered', 'asking') OR c.state = 'accepted' AND d.online_until <= now())
$$;
REVOKE ALL ON FUNCTION tooldispatch.device_users, tooldispatch.awaited_device_calls FROM PUBLIC;
GRANT EXECUTE ON FUNCTION tooldispatch.device_users, tooldispatch.awaited_device_calls TO ffai_app;

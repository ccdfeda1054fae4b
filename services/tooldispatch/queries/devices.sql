-- name: AttachDevice :exec
-- A new process knows nothing of what the last one accepted, so those calls are offered again.
WITH reoffered AS (
    UPDATE tooldispatch.device_calls c SET state = 'offered'
    WHERE c.org_id = @org_id AND c.user_id = @user_id AND c.device_id = @id AND c.state IN ('asking', 'accepted'))
INSERT INTO tooldispatch.devices (org_id, user_id, id, connection, name, surface, platform, capabilities, transient, online_until)
VALUES (@org_id, @user_id, @id, @connection, @name, @surface, @platform, @capabilities, @transient, now() + make_interval(secs => @lease::float8))
ON CONFLICT (org_id, user_id, id) DO UPDATE
SET connection = excluded.connection, name = excluded.name, surface = excluded.surface, platform = excluded.platform, capabilities = excluded.capabilities,
    transient = excluded.transient, online_until = excluded.online_until, attached_at = now(), seen_at = now();

-- name: PurgeDevices :exec
-- Clears what crashes left, and keeps only the latest few of the transient devices that never detached.
WITH stale AS (
    DELETE FROM tooldispatch.device_calls c WHERE c.org_id = @org_id AND c.user_id = @user_id AND c.expires_at < now() - interval '1 day')
DELETE FROM tooldispatch.devices d WHERE d.org_id = @org_id AND d.user_id = @user_id AND d.id IN (
    SELECT o.id FROM tooldispatch.devices o WHERE o.org_id = @org_id AND o.user_id = @user_id AND o.transient AND o.online_until < now()
    ORDER BY o.seen_at DESC OFFSET 5);

-- name: TouchDevice :one
-- Writes only when the lease has aged, so that a busy device's polls commit nothing.
WITH renewed AS (
    UPDATE tooldispatch.devices r SET seen_at = now(), online_until = now() + make_interval(secs => @lease::float8)
    WHERE r.org_id = @org_id AND r.user_id = @user_id AND r.id = @id AND r.connection = @connection AND r.seen_at < now() - interval '5 seconds')
SELECT d.connection, ARRAY(
    SELECT c.id::text || CASE c.state WHEN 'started' THEN '!' ELSE '' END FROM tooldispatch.device_calls c
    WHERE c.org_id = d.org_id AND c.user_id = d.user_id AND c.device_id = d.id
        AND (c.state = 'started' OR c.state IN ('offered', 'asking', 'accepted') AND c.expires_at > now())
    ORDER BY c.id)::text[] AS open
FROM tooldispatch.devices d WHERE d.org_id = @org_id AND d.user_id = @user_id AND d.id = @id;

-- name: GetOffer :one
SELECT tool, session_id, unattended, (CASE state WHEN 'offered' THEN input END)::bytea AS input, (CASE state WHEN 'offered' THEN content END)::bytea AS content
FROM tooldispatch.device_calls WHERE org_id = @org_id AND user_id = @user_id AND id = @id;

-- name: DetachDevice :execrows
UPDATE tooldispatch.devices SET online_until = now(), seen_at = now(), connection = gen_random_uuid()
WHERE org_id = @org_id AND user_id = @user_id AND id = @id AND connection = @connection AND NOT transient;

-- name: ForgetTransientDevice :execrows
DELETE FROM tooldispatch.devices WHERE org_id = @org_id AND user_id = @user_id AND id = @id AND connection = @connection AND transient;

-- name: RemoveDevice :execrows
DELETE FROM tooldispatch.devices WHERE org_id = @org_id AND user_id = @user_id AND id = @id;

-- name: ListDevices :many
SELECT id, name, surface, platform, capabilities, transient, seen_at, (online_until > now())::boolean AS online
FROM tooldispatch.devices WHERE org_id = @org_id AND user_id = @user_id ORDER BY attached_at DESC;

-- name: DeviceUsers :one
SELECT tooldispatch.device_users()::text[];

-- name: AwaitedDeviceCalls :one
SELECT tooldispatch.awaited_device_calls(@ids::uuid[])::text[];

-- name: OfferDeviceCall :execrows
-- A call that the journal has claimed or settled is never offered again.
INSERT INTO tooldispatch.device_calls (org_id, user_id, session_id, call_id, id, device_id, tool, input, content, unattended, expires_at)
SELECT @org_id, @user_id, @session_id, @call_id, @id, @device_id, @tool, @input, @content, @unattended, now() + make_interval(secs => @patience::float8)
WHERE NOT EXISTS (
    SELECT 1 FROM tooldispatch.calls j
    WHERE j.org_id = @org_id AND j.user_id = @user_id AND j.session_id = @session_id AND j.id = @call_id AND j.state <> 'asked')
ON CONFLICT DO NOTHING;

-- name: GetDeviceCall :one
SELECT c.id, c.device_id, c.state, c.answer, (c.expires_at <= now())::boolean AS expired, coalesce(d.name, '')::text AS device_name,
    coalesce(d.online_until > now(), false)::boolean AS online, coalesce(NOT d.transient, false)::boolean AS may_return
FROM tooldispatch.device_calls c
LEFT JOIN tooldispatch.devices d ON d.org_id = c.org_id AND d.user_id = c.user_id AND d.id = c.device_id
WHERE c.org_id = @org_id AND c.user_id = @user_id AND c.session_id = @session_id AND c.call_id = @call_id;

-- name: StartDeviceCall :execrows
UPDATE tooldispatch.device_calls SET state = 'started', input = '', content = NULL
WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id AND call_id = @call_id AND state = 'accepted';

-- name: MoveOffer :execrows
-- Only the device's current connection answers an offer.
UPDATE tooldispatch.device_calls c SET state = @state, answer = @answer FROM tooldispatch.devices d
WHERE c.org_id = @org_id AND c.user_id = @user_id AND c.id = @id AND c.device_id = @device_id AND c.state IN ('offered', 'asking')
    AND d.org_id = c.org_id AND d.user_id = c.user_id AND d.id = c.device_id AND d.connection = @connection;

-- name: FinishDeviceCall :execrows
UPDATE tooldispatch.device_calls SET state = 'done', answer = @answer
WHERE org_id = @org_id AND user_id = @user_id AND id = @id AND device_id = @device_id AND state = 'started';

-- name: DropDeviceCalls :execrows
-- With no ids, all of the session's.
DELETE FROM tooldispatch.device_calls
WHERE org_id = @org_id AND user_id = @user_id AND session_id = @session_id AND (call_id = ANY (@call_ids::text[]) OR @call_ids::text[] IS NULL);

-- +goose Up
CREATE TABLE orchestrator.employees (
    org_id       uuid    NOT NULL,
    id           uuid    NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    name         text    NOT NULL,
    role         text    NOT NULL,
    instructions text    NOT NULL,
    engine       text    NOT NULL,
    model        text    NOT NULL,
    skills       text[]  NOT NULL,
    preset       text    NOT NULL,
    capabilities text[]  NOT NULL,
    concurrency  integer NOT NULL,
    phone        text    NOT NULL DEFAULT '',
    lifecycle    text    NOT NULL,
    error        text    NOT NULL DEFAULT '',
    -- When its lifecycle next needs a look.
    check_time   timestamptz,
    PRIMARY KEY (org_id, name)
);
CREATE INDEX ON orchestrator.employees (check_time) WHERE check_time IS NOT NULL;
SELECT platform.isolate('orchestrator.employees', 'SELECT, INSERT, UPDATE, DELETE');
SELECT platform.impersonal('orchestrator.employees');

-- A row outlives its words, as the receipt for its key.
CREATE TABLE orchestrator.tasks (
    id             uuid    PRIMARY KEY,
    org_id         uuid    NOT NULL,
    user_id        uuid    NOT NULL,
    -- The order of arrival.
    seq            bigint  NOT NULL GENERATED ALWAYS AS IDENTITY,
    -- Its queue: the employee's id, or else its owner's.
    lane           uuid    NOT NULL,
    state          text    NOT NULL DEFAULT 'queued',
    -- The replica whose worker may still be running, even after a pause or the end.
    holder         uuid,
    -- It needs a holder although it is not running: its session has moved on, or it was cancelled while nobody held it.
    stirred        boolean NOT NULL DEFAULT false,
    -- It is running, but only waits: for a time, a device or a pause's end.
    idle           boolean NOT NULL DEFAULT false,
    -- Rises whenever the worker must stop or has been replaced. Only the latest may write.
    epoch          integer NOT NULL DEFAULT 0,
    -- How often it has been resumed.
    resumptions    integer NOT NULL DEFAULT 0,
    -- Event 1 is its prompt, and the one after the last is its result. Neither is in task_events.
    last_event     bigint  NOT NULL DEFAULT 1,
    email          text    NOT NULL,
    ceiling        text[]  NOT NULL,
    tenure         integer NOT NULL,
    key_id         text    NOT NULL,
    -- Digests of its idempotency key, and of what was asked for under it.
    receipt        text    NOT NULL,
    digest         text    NOT NULL,
    origin_kind    text    NOT NULL,
    origin_id      text    NOT NULL,
    employee       text    NOT NULL,
    engine         text    NOT NULL,
    preset         text    NOT NULL,
    follows        uuid,
    retry          boolean NOT NULL,
    project        text    NOT NULL,
    repository     text    NOT NULL,
    attachment_ids text[]  NOT NULL,
    title          text    NOT NULL,
    prompt         text    NOT NULL,
    -- The phone that it works on, and whether that keeps it in the queue.
    phone          text    NOT NULL DEFAULT '',
    awaits_phone   boolean NOT NULL DEFAULT false,
    -- What its engine needs to go on from here.
    anchor         text    NOT NULL DEFAULT '',
    result         text    NOT NULL DEFAULT '',
    error          text    NOT NULL DEFAULT '',
    usage          bytea   NOT NULL DEFAULT '',
    branch         text    NOT NULL DEFAULT '',
    has_diff       boolean NOT NULL DEFAULT false,
    erased         boolean NOT NULL DEFAULT false,
    create_time    timestamptz NOT NULL DEFAULT now(),
    start_time     timestamptz,
    pause_time     timestamptz,
    end_time       timestamptz,
    UNIQUE (org_id, user_id, receipt)
);
CREATE INDEX ON orchestrator.tasks (lane, seq) WHERE state = 'queued';
CREATE INDEX ON orchestrator.tasks (org_id, user_id, phone, seq) WHERE state = 'queued' AND phone <> '';
CREATE INDEX ON orchestrator.tasks (user_id, phone) WHERE phone <> '' AND (holder IS NOT NULL OR stirred OR state IN ('running', 'waiting_approval', 'paused'));
CREATE INDEX ON orchestrator.tasks (lane) WHERE holder IS NOT NULL OR stirred OR state = 'running';
CREATE INDEX ON orchestrator.tasks (lane, user_id) WHERE holder IS NOT NULL OR stirred OR state IN ('running', 'waiting_approval', 'paused');
CREATE INDEX ON orchestrator.tasks (org_id, user_id, state, seq) WHERE NOT erased;
CREATE INDEX ON orchestrator.tasks (org_id, user_id, employee, state, seq) WHERE NOT erased;
CREATE INDEX ON orchestrator.tasks (end_time) WHERE end_time IS NOT NULL AND NOT erased;
SELECT platform.isolate('orchestrator.tasks', 'SELECT, UPDATE', true);

CREATE TABLE orchestrator.task_events (
    task_id uuid   NOT NULL REFERENCES orchestrator.tasks ON DELETE CASCADE,
    id      bigint NOT NULL,
    org_id  uuid   NOT NULL,
    user_id uuid   NOT NULL,
    event   bytea  NOT NULL,
    PRIMARY KEY (task_id, id)
);
SELECT platform.isolate('orchestrator.task_events', 'SELECT, INSERT, DELETE', true);

-- What a task's worker has asked its owner.
CREATE TABLE orchestrator.task_requests (
    task_id  uuid   NOT NULL REFERENCES orchestrator.tasks ON DELETE CASCADE,
    id       text   NOT NULL,
    org_id   uuid   NOT NULL,
    user_id  uuid   NOT NULL,
    options  text[] NOT NULL,
    -- Empty while it is open.
    decision text   NOT NULL DEFAULT '',
    reason   text   NOT NULL DEFAULT '',
    PRIMARY KEY (task_id, id)
);
SELECT platform.isolate('orchestrator.task_requests', 'SELECT, INSERT, UPDATE, DELETE', true);

CREATE TABLE orchestrator.task_diffs (
    task_id uuid PRIMARY KEY REFERENCES orchestrator.tasks ON DELETE CASCADE,
    org_id  uuid NOT NULL,
    user_id uuid NOT NULL,
    diff    text NOT NULL
);
SELECT platform.isolate('orchestrator.task_diffs', 'SELECT, INSERT, DELETE', true);

-- One row for each replica that has held a task. It belongs to no tenant, so only the functions below reach it.
CREATE TABLE orchestrator.leases (
    holder      uuid PRIMARY KEY,
    expire_time timestamptz NOT NULL
);

-- +goose StatementBegin
-- Queues tasks for any users of the scope's organisation, and returns the id that each receipt has.
CREATE FUNCTION orchestrator.submit_tasks(orders jsonb) RETURNS SETOF uuid
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog AS $$
    INSERT INTO orchestrator.tasks (id, org_id, user_id, lane, email, ceiling, tenure, key_id, receipt, digest, origin_kind, origin_id,
        employee, engine, preset, follows, retry, project, repository, attachment_ids, title, prompt, phone, awaits_phone)
    SELECT id, platform.org_id(), user_id, lane, email, ceiling, tenure, key_id, receipt, digest, origin_kind, origin_id,
        employee, engine, preset, follows, retry, project, repository, attachment_ids, title, prompt, phone, awaits_phone
    FROM jsonb_populate_recordset(NULL::orchestrator.tasks, orders)
    ON CONFLICT (org_id, user_id, receipt) DO NOTHING;
    SELECT (SELECT id FROM orchestrator.tasks WHERE org_id = platform.org_id() AND user_id = (one->>'user_id')::uuid AND receipt = one->>'receipt')
    FROM jsonb_array_elements(orders) WITH ORDINALITY listed (one, place) ORDER BY place;
$$;

-- A lease of no time is given up.
CREATE FUNCTION orchestrator.renew_lease(me uuid, seconds double precision) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog AS $$
    DELETE FROM orchestrator.leases WHERE holder = me AND seconds = 0 OR holder <> me AND expire_time < now() - interval '1 day';
    INSERT INTO orchestrator.leases SELECT me, clock_timestamp() + make_interval(secs => seconds) WHERE seconds > 0
    ON CONFLICT (holder) DO UPDATE SET expire_time = excluded.expire_time;
$$;

-- Held lists whose work may not start: '' for everybody's, an organisation's id, or ID/EMAIL.
CREATE FUNCTION orchestrator.held_back(org_id uuid, email text, held text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT held && ARRAY['', org_id::text, org_id::text || '/' || lower(email), '/' || lower(email)] $$;

-- Whether a task that has begun needs a new holder. None counts as dead until it has had time to reconnect to a restarted Postgres.
-- One for which a coding engine would be started waits out a pause, as a queued one does.
CREATE FUNCTION orchestrator.unheld(t orchestrator.tasks, grace double precision, paused text[]) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog AS $$
    SELECT CASE WHEN t.holder IS NULL THEN t.stirred OR t.state = 'running' ELSE NOT EXISTS (
        SELECT FROM orchestrator.leases WHERE holder = t.holder
        AND greatest(expire_time, pg_postmaster_start_time() + make_interval(secs => grace)) > now()) END
    AND NOT (t.state = 'running' AND t.engine <> 'ffai' AND (t.holder IS NULL OR t.anchor = '') AND orchestrator.held_back(t.org_id, t.email, paused))
$$;

CREATE FUNCTION orchestrator.phone_taken(owner uuid, name text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM orchestrator.tasks WHERE user_id = owner AND phone = name
        AND phone <> '' AND (holder IS NOT NULL OR stirred OR state IN ('running', 'waiting_approval', 'paused')))
$$;

-- The task that a lane may start now, if any. A lane that is no employee's is a user's.
-- A task that waits leaves its place to other people's, and keeps it against its owner's own. A phone serves one task at a time.
CREATE FUNCTION orchestrator.next_task(of_lane uuid, per_user integer, held text[]) RETURNS TABLE (id uuid, seq bigint)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    places integer := coalesce((SELECT CASE WHEN lifecycle IN ('ready', 'error') THEN concurrency ELSE 0 END FROM orchestrator.employees WHERE id = of_lane), per_user);
    served uuid[];
BEGIN
    IF places <= (SELECT count(*) FROM orchestrator.tasks WHERE lane = of_lane AND (holder IS NOT NULL OR stirred OR state = 'running') AND state <> 'waiting_approval' AND NOT idle) THEN
        RETURN;
    END IF;
    served := ARRAY(SELECT user_id FROM orchestrator.tasks WHERE lane = of_lane AND (holder IS NOT NULL OR stirred OR state IN ('running', 'waiting_approval', 'paused'))
        GROUP BY user_id HAVING count(*) >= places);
    RETURN QUERY SELECT t.id, t.seq FROM orchestrator.tasks t
    WHERE t.lane = of_lane AND t.state = 'queued' AND NOT t.awaits_phone AND t.user_id <> ALL (served) AND NOT orchestrator.held_back(t.org_id, t.email, held)
        AND (t.follows IS NULL OR coalesce((SELECT p.end_time IS NOT NULL AND p.holder IS NULL AND NOT p.stirred FROM orchestrator.tasks p WHERE p.id = t.follows), true))
        AND (t.phone = '' OR NOT orchestrator.phone_taken(t.user_id, t.phone))
    ORDER BY t.seq LIMIT 1;
END $$;

-- Marks the tasks whose sessions have moved on. It waits for no lock: a locked task's row stays in the outbox for the next time.
CREATE FUNCTION orchestrator.take_stirrings() RETURNS void LANGUAGE sql AS $$
    WITH due AS (
        SELECT id, session_id FROM outbox.stirrings WHERE id > 0 ORDER BY id FOR UPDATE SKIP LOCKED
    ), marked AS (
        UPDATE orchestrator.tasks SET stirred = stirred OR state IN ('running', 'waiting_approval')
        WHERE id = ANY (ARRAY(SELECT id FROM orchestrator.tasks WHERE id = ANY (ARRAY(SELECT session_id FROM due)) AND end_time IS NULL FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING id
    )
    DELETE FROM outbox.stirrings WHERE id = ANY (ARRAY(
        SELECT due.id FROM due WHERE session_id IN (SELECT id FROM marked) OR (SELECT t.end_time IS NULL FROM orchestrator.tasks t WHERE t.id = due.session_id) IS NOT TRUE))
$$;

-- What a replica holds, and then, without an id, the lanes in which there is something to claim, oldest first. Crowded organisations start nothing.
-- It steps from lane to lane through the index, so a long queue costs no more than a short one.
CREATE FUNCTION orchestrator.survey(me uuid, grace double precision, per_user integer, paused text[], crowded text[], most integer)
RETURNS TABLE (id text, org_id text, user_id text, lane uuid, epoch integer)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog SET enable_seqscan = off SET jit = off AS $$
    SELECT orchestrator.take_stirrings();
    WITH RECURSIVE queues AS (
        (SELECT lane, org_id FROM orchestrator.tasks WHERE state = 'queued' ORDER BY lane LIMIT 1)
        UNION ALL SELECT following.* FROM queues,
            LATERAL (SELECT t.lane, t.org_id FROM orchestrator.tasks t WHERE t.state = 'queued' AND t.lane > queues.lane ORDER BY t.lane LIMIT 1) following
    ), active AS (
        SELECT id, org_id, user_id, lane, epoch, holder, holder IS DISTINCT FROM me AND orchestrator.unheld(t, grace, paused) AS unheld
        FROM orchestrator.tasks t WHERE holder IS NOT NULL OR stirred OR state = 'running'
    )
    SELECT id::text, org_id::text, user_id::text, lane, epoch FROM active WHERE holder = me
    UNION ALL SELECT DISTINCT '', '', '', lane, 0 FROM active WHERE unheld
    UNION ALL (SELECT '', '', '', lane, 0 FROM queues, orchestrator.next_task(lane, per_user, paused) oldest
        WHERE NOT (paused || crowded) && ARRAY['', queues.org_id::text] ORDER BY oldest.seq LIMIT most)
$$;

-- Takes over some lanes' unheld tasks, and starts up to most of their queued ones, in the order of the lanes.
CREATE FUNCTION orchestrator.claim(me uuid, lease double precision, per_user integer, paused text[], crowded text[], most integer, lanes uuid[])
RETURNS TABLE (id uuid, org_id uuid, user_id uuid, lane uuid, epoch integer, recovered boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    one    uuid;
    oldest uuid;
    wanted record;
BEGIN
    FOR one IN SELECT DISTINCT unnest(lanes) ORDER BY 1 LOOP
        PERFORM pg_advisory_xact_lock(hashtextextended('lane ' || one, 0));
    END LOOP;
    FOREACH one IN ARRAY lanes LOOP
        RETURN QUERY UPDATE orchestrator.tasks t SET holder = me, epoch = t.epoch + 1, stirred = false FROM (
            SELECT id, holder FROM orchestrator.tasks begun
            WHERE lane = one AND (holder IS NOT NULL OR stirred OR state = 'running')
                AND holder IS DISTINCT FROM me AND orchestrator.unheld(begun, lease, paused) FOR NO KEY UPDATE SKIP LOCKED
        ) was WHERE t.id = was.id RETURNING t.id, t.org_id, t.user_id, t.lane, t.epoch, was.holder IS NOT NULL;

        WHILE most > 0 LOOP
            SELECT id INTO oldest FROM orchestrator.next_task(one, per_user, paused || crowded);
            EXIT WHEN oldest IS NULL;
            SELECT user_id, phone INTO wanted FROM orchestrator.tasks WHERE id = oldest;
            IF wanted.phone <> '' THEN
                -- Another lane's claim may be about to take it.
                EXIT WHEN NOT pg_try_advisory_xact_lock(hashtextextended('phone ' || wanted.user_id || wanted.phone, 0));
                EXIT WHEN orchestrator.phone_taken(wanted.user_id, wanted.phone);
            END IF;
            RETURN QUERY UPDATE orchestrator.tasks t SET state = 'running', holder = me, epoch = t.epoch + 1, start_time = (SELECT clock_timestamp())
            WHERE t.id = (SELECT id FROM orchestrator.tasks WHERE id = oldest AND end_time IS NULL FOR NO KEY UPDATE SKIP LOCKED)
            RETURNING t.id, t.org_id, t.user_id, t.lane, t.epoch, false;
            EXIT WHEN NOT FOUND;
            most := most - 1;
        END LOOP;
    END LOOP;
    PERFORM orchestrator.renew_lease(me, lease);
END $$;

-- Everybody's unfinished tasks with one of the scope's employees, counted by state.
CREATE FUNCTION orchestrator.workload(employee_id uuid) RETURNS TABLE (queued integer, running integer, waiting integer, paused integer, begun integer)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog SET enable_seqscan = off SET jit = off AS $$
    SELECT (SELECT count(*) FROM orchestrator.tasks WHERE lane = employee_id AND state = 'queued' AND org_id = platform.org_id()),
        count(*) FILTER (WHERE state = 'running'), count(*) FILTER (WHERE state = 'waiting_approval'), count(*) FILTER (WHERE state = 'paused'), count(*)
    FROM orchestrator.tasks
    WHERE lane = employee_id AND (holder IS NOT NULL OR stirred OR state IN ('running', 'waiting_approval', 'paused')) AND org_id = platform.org_id()
$$;

-- Everybody's unfinished tasks with one of the scope's employees. The latest come first, so that none starts as an earlier one is cancelled.
CREATE FUNCTION orchestrator.employee_tasks(employee_id uuid, states text[]) RETURNS TABLE (id uuid, user_id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT id, user_id FROM orchestrator.tasks
    WHERE lane = employee_id AND org_id = platform.org_id() AND state = ANY (states) AND (state = 'queued' OR state IN ('running', 'waiting_approval', 'paused'))
    ORDER BY seq DESC
$$;

-- The places in the lists of those watchers whose task is not as they last saw it.
CREATE FUNCTION orchestrator.task_watchers_behind(ids uuid[], states text[], last_events bigint[]) RETURNS SETOF bigint
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT w.place FROM unnest(ids, states, last_events) WITH ORDINALITY AS w (id, state, last_event, place)
    WHERE (SELECT t.state = w.state AND t.last_event <= w.last_event FROM orchestrator.tasks t WHERE t.id = w.id) IS NOT TRUE
$$;

CREATE FUNCTION orchestrator.tasks_ahead(of_lane uuid, of_seq bigint) RETURNS integer
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT count(*) FROM orchestrator.tasks WHERE lane = of_lane AND state = 'queued' AND seq < of_seq AND org_id = platform.org_id() $$;

-- The oldest queued task for each phone.
CREATE FUNCTION orchestrator.phone_queues() RETURNS TABLE (id uuid, org_id uuid, user_id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog SET enable_seqscan = off SET jit = off AS $$
    SELECT DISTINCT ON (org_id, user_id, phone) id, org_id, user_id FROM orchestrator.tasks WHERE state = 'queued' AND phone <> '' ORDER BY org_id, user_id, phone, seq
$$;

CREATE FUNCTION orchestrator.due_employees() RETURNS TABLE (org_id uuid, name text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT org_id, name FROM orchestrator.employees WHERE check_time <= now() ORDER BY check_time LIMIT 200 $$;

CREATE FUNCTION orchestrator.forgotten_tasks(age interval) RETURNS TABLE (id uuid, org_id uuid, user_id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT id, org_id, user_id FROM orchestrator.tasks WHERE state = 'paused' AND pause_time < now() - age $$;

CREATE FUNCTION orchestrator.expired_tasks(age interval, skipped integer) RETURNS TABLE (id uuid, org_id uuid, user_id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT id, org_id, user_id FROM orchestrator.tasks WHERE end_time < now() - age AND NOT erased ORDER BY end_time OFFSET skipped LIMIT 200 $$;
-- +goose StatementEnd
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA orchestrator FROM PUBLIC;
GRANT EXECUTE ON FUNCTION orchestrator.submit_tasks, orchestrator.renew_lease, orchestrator.survey, orchestrator.claim, orchestrator.workload,
    orchestrator.employee_tasks, orchestrator.task_watchers_behind,
    orchestrator.tasks_ahead, orchestrator.phone_queues, orchestrator.due_employees, orchestrator.forgotten_tasks, orchestrator.expired_tasks TO ffai_app;

SELECT platform.impersonal('orchestrator.leases');
SELECT platform.personal('orchestrator.task_events', 'task_id IN (SELECT id FROM orchestrator.tasks WHERE user_id = $1)', 'DELETE',
    'task_id, id, event AS "ffai.queryengine.v1.SdkMessage"');
SELECT platform.personal('orchestrator.task_requests', 'user_id = $1', 'DELETE');
SELECT platform.personal('orchestrator.task_diffs', 'user_id = $1', 'DELETE', 'task_id, diff');
SELECT platform.personal('orchestrator.tasks', 'user_id = $1', 'DELETE',
    'id, employee, engine, state, origin_kind, follows, project, repository, branch, title, prompt, result, error, create_time, start_time, end_time');

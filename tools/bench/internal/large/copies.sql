-- Multiplies the samples. Counts are the large organisation's, and bench.divisor makes the small one.
SET synchronous_commit = off;
SET maintenance_work_mem = '256MB';
SET work_mem = '64MB';
SET temp_buffers = '128MB';
CREATE FUNCTION pg_temp.scaled(count integer) RETURNS integer LANGUAGE sql STABLE
RETURN greatest(count / current_setting('bench.divisor')::integer, 2);

-- Adds a row for each one of changes, whose other columns are those of the first row that fits sample.
-- Indexes are built afterwards, which is several times faster.
CREATE PROCEDURE pg_temp.multiply(target regclass, sample text, changes text) LANGUAGE plpgsql AS $$
DECLARE
    names text; sources text; drops text; builds text; added bigint;
BEGIN
    EXECUTE 'CREATE TEMP VIEW changes AS ' || changes;
    SELECT string_agg(quote_ident(t.attname), ','), string_agg(CASE WHEN c.attname IS NULL THEN 's.' ELSE 'c.' END || quote_ident(t.attname), ',') INTO names, sources
    FROM pg_attribute t LEFT JOIN pg_attribute c ON c.attrelid = 'changes'::regclass AND c.attname = t.attname
    WHERE t.attrelid = target AND t.attnum > 0 AND NOT t.attisdropped AND t.attidentity = '' AND t.attgenerated = '';
    SELECT string_agg('DROP INDEX ' || indexrelid::regclass, ';'), string_agg(pg_get_indexdef(indexrelid), ';') INTO drops, builds
    FROM pg_index WHERE indrelid = target AND NOT indisunique;
    EXECUTE coalesce(drops, '');
    EXECUTE format('INSERT INTO %1$s (%2$s) SELECT %3$s FROM changes c, (SELECT * FROM %1$s WHERE %4$s LIMIT 1) s', target, names, sources, sample);
    GET DIAGNOSTICS added = ROW_COUNT;
    ASSERT added > 0, format('nothing was added to %s', target);
    EXECUTE coalesce(builds, '');
    DROP VIEW changes;
END $$;

-- A version 7 UUID.
CREATE FUNCTION pg_temp.id_at(at timestamptz, n bigint) RETURNS uuid LANGUAGE sql STABLE
RETURN (lpad(to_hex((date_part('epoch', at) * 1000)::bigint), 12, '0') || '70008' || lpad(to_hex(n), 15, '0'))::uuid;

-- Person 0 is heavy, 1 light and 2 lead.
CREATE TEMP TABLE people AS
SELECT i, coalesce(m.user_id, gen_random_uuid()) AS user_id, 'user' || i || '@example.com' AS email, (SELECT org_id FROM directory.organizations) AS org_id
FROM generate_series(0, pg_temp.scaled(10000) - 1) i LEFT JOIN directory.members m ON m.email = 'user' || i || '@example.com';

-- Words follow Zipf's law. All texts have "check", one in a thousand has "ref7", and none has both "odd" and "even".
SELECT setseed(0.5);
CREATE TEMP TABLE texts AS
SELECT t, format('Check ref%s %s %s', t, (ARRAY['odd', 'even'])[t % 2 + 1], (ARRAY['核对供应商的报价单', '提交差旅报销', '安排季度会议'])[t % 3 + 1]) AS title,
    string_agg('word' || floor(power(5000, random())), ' ') AS body
FROM generate_series(0, 999) t, generate_series(1, 30) GROUP BY t;

-- One row for each of 100,000 things, done evenly over 30 days. A twentieth are heavy's, and none is light's or lead's.
CREATE TEMP TABLE acts AS
SELECT n, org_id, user_id, email, at, pg_temp.id_at(at, n) AS id, title, body
FROM generate_series(1, pg_temp.scaled(100000)) n
CROSS JOIN LATERAL (SELECT now() - interval '1 minute' - interval '30 days' * (1 - n::float8 / pg_temp.scaled(100000)) AS at) moment
JOIN people ON i = CASE WHEN n % 20 = 0 THEN 0 ELSE 3 + abs(hashint4(n)) % (pg_temp.scaled(10000) - 3) END
JOIN texts ON t = (n + n / 1000) % 1000 ORDER BY n;
CREATE TEMP VIEW half AS SELECT * FROM acts WHERE n % 40 < 20;
CREATE TEMP VIEW fifth AS SELECT * FROM acts WHERE n % 100 < 20;
CREATE TEMP VIEW tenth AS SELECT * FROM acts WHERE n % 200 < 20;
ANALYZE people, texts, acts;

CALL pg_temp.multiply('directory.members', $$email = 'user0@example.com'$$, $$SELECT user_id, email, 'Person ' || i AS display_name FROM people WHERE i > 2$$);
CALL pg_temp.multiply('directory.api_keys', 'NOT operator', $$
    SELECT id, user_id, sha256(uuid_send(id)) AS hash, at AS created_at, email AS creator FROM fifth WHERE n % 20 > 0 OR n % 1000 = 0$$);
INSERT INTO directory.codes (org_id, hash, kind, user_id, creator, expires_at)
SELECT org_id, sha256(uuid_send(user_id)), 'invitation', user_id, 'user0@example.com', now() + interval '7 days' FROM people WHERE i % 20 = 19;
CALL pg_temp.multiply('directory.groups', 'true', $$SELECT md5('group' || g)::uuid AS id, 'group' || g AS name FROM generate_series(0, pg_temp.scaled(200) - 1) g$$);
CALL pg_temp.multiply('directory.group_members', 'true', $$
    SELECT md5('group' || i % pg_temp.scaled(200))::uuid AS group_id, user_id FROM people
    UNION ALL SELECT (SELECT id FROM directory.groups WHERE name = 'staff'), user_id FROM people WHERE i > 0$$);
CALL pg_temp.multiply('directory.projects', $$name = 'Team'$$, $$
    SELECT md5('project' || p)::uuid AS id, 'project' || p AS name, 'user' || p + 3 || '@example.com' AS owner FROM generate_series(0, pg_temp.scaled(1000) - 1) p$$);
CALL pg_temp.multiply('directory.project_members', 'true', $$
    SELECT DISTINCT md5('project' || (i + k * 7) % pg_temp.scaled(1000))::uuid AS project_id, user_id FROM people, generate_series(0, 1) k WHERE i > 2 OR i = 0$$);

-- The sample has three turns and eleven events, with a tool call in the first turn.
CREATE TEMP VIEW sample AS SELECT * FROM queryengine.commits WHERE session_id = (SELECT id FROM queryengine.sessions WHERE title = 'Sample');
CALL pg_temp.multiply('queryengine.sessions', $$title = 'Sample'$$, 'SELECT id, user_id, title, at AS created_at, at AS updated_at FROM acts');
CALL pg_temp.multiply('queryengine.commits', 'true', $$
    SELECT a.user_id, a.id AS session_id, s.seq, s.last_event_id, s.body, CASE s.words WHEN '' THEN '' ELSE a.body END AS words FROM acts a, sample s$$);
CALL pg_temp.multiply('queryengine.receipts', 'true', 'SELECT user_id, sha256(uuid_send(id)) AS key, id AS session_id FROM acts');
CALL pg_temp.multiply('tooldispatch.calls', 'true', 'SELECT user_id, id AS session_id FROM acts');
INSERT INTO tooldispatch.grants SELECT org_id, user_id, id, 'digest', '', 0, id, 'shop__stock', at FROM fifth;
CALL pg_temp.multiply('tooldispatch.devices', 'true', $$SELECT user_id, gen_random_uuid() AS id, now() AS online_until FROM people WHERE i % 2 = 1$$);

-- Ten records for each session. One in 100,000 is of a rare type.
CALL pg_temp.multiply('trajectory.records', 'true', $$
    SELECT (SELECT max(seq) FROM trajectory.records) + (n - 1) * 10 + k AS seq, (date_part('epoch', a.at) * 1e6)::bigint + k AS unix_micros,
        CASE WHEN n % 10000 = 500 AND k = 1 THEN 'member.changed' ELSE s.type END AS type, s.subject, s.event,
        a.id::text AS session_id, pg_temp.id_at(a.at, n + 1000000)::text AS turn_id, a.user_id::text AS user_id, a.email AS user_email
    FROM acts a, (SELECT row_number() OVER (ORDER BY seq) AS k, * FROM trajectory.records
        WHERE session_id = (SELECT id::text FROM queryengine.sessions WHERE title = 'Sample') ORDER BY seq LIMIT 10) s$$);
CALL pg_temp.multiply('trajectory.contents', 'true', $$
    SELECT seq FROM trajectory.records WHERE seq % 5 = 0 AND seq > (SELECT max(seq) FROM trajectory.contents)$$);

-- Three model calls for each session.
CALL pg_temp.multiply('modelrouter.decisions', $$outcome = 'answered'$$, $$
    SELECT call AS id, call AS call_id, user_id, email, at AS created_at, a.id::text AS session_id, pg_temp.id_at(at, n + 1000000)::text AS turn_id,
        'main/model' || n % 7 / 2 AS model, CASE WHEN n % 3 = 0 THEN 'project' || n / 3 % pg_temp.scaled(1000) ELSE '' END AS project, md5(email)::uuid::text AS key_id,
        CASE WHEN n % 500 = 0 AND k = 1 THEN 'failed' ELSE 'answered' END AS outcome, 300 + abs(hashint4(n * k)) % 9000 AS latency_ms
    FROM acts a, generate_series(1, 3) k, pg_temp.id_at(at, n * 3 + k) call$$);
INSERT INTO modelrouter.feedback (org_id, user_id, session_id, turn_id, rating, retried, overridden, decision_id, outcome, email, project, key_id, model, source, rule, task_type)
SELECT d.org_id, d.user_id, session_id, turn_id, (ARRAY['up', 'down'])[n % 2 + 1], false, false, d.id, outcome, d.email, project, key_id, model, source, rule, task_type
FROM tenth JOIN modelrouter.decisions d ON d.id = pg_temp.id_at(at, n * 3 + 3);
-- The service sums them when it next starts.
DELETE FROM modelrouter.sums;
INSERT INTO modelrouter.learning_turns (org_id, user_id, session_id, turn_id, created_at, task_type, source, rule, features)
SELECT org_id, user_id, id, pg_temp.id_at(at, n + 1000000), at, 'chat', 'rule', 'default', '' FROM acts;
CALL pg_temp.multiply('modelrouter.tallies', $$subject LIKE 'user:%'$$, $$SELECT 'user:' || email AS subject, i * 1e8 AS cost FROM people WHERE i > 2$$);
CALL pg_temp.multiply('modelrouter.budget_requests', 'true', $$SELECT gen_random_uuid() AS id, user_id, email, 'user:' || email AS subject FROM people WHERE i % 50 = 49$$);

-- A tenth of the tasks are queued, for an employee who is stopped.
CALL pg_temp.multiply('orchestrator.employees', $$name = 'clerk'$$, $$SELECT gen_random_uuid() AS id, 'clerk' || e AS name FROM generate_series(1, pg_temp.scaled(100)) e$$);
CALL pg_temp.multiply('orchestrator.tasks', $$employee = 'clerk'$$, $$
    SELECT a.id, user_id, email, a.id::text AS receipt, title, body AS prompt, at AS create_time, e.name AS employee, e.id AS lane,
        CASE WHEN queued THEN 'queued' ELSE 'completed' END AS state, CASE WHEN NOT queued THEN at END AS end_time, NULL::uuid AS holder
    FROM acts a CROSS JOIN LATERAL (SELECT n % 200 < 20 AS queued) q JOIN orchestrator.employees e ON e.name = CASE WHEN queued THEN 'away' ELSE 'clerk' END ORDER BY n$$);
CALL pg_temp.multiply('orchestrator.conversations', 'true', 'SELECT id, user_id, id::text AS chat, title, at AS update_time FROM half');
CALL pg_temp.multiply('orchestrator.requests', 'true', 'SELECT id, user_id, email, id AS conversation_id, id::text AS receipt, NULL::uuid AS task_id, at AS create_time FROM half');
CALL pg_temp.multiply('orchestrator.schedules', 'true', $$SELECT md5(email)::uuid AS id, user_id, email FROM people$$);
CALL pg_temp.multiply('orchestrator.schedule_runs', 'true', $$SELECT md5(email)::uuid AS schedule_id, user_id, at AS due_time, 'completed' AS state FROM acts$$);
CALL pg_temp.multiply('orchestrator.workflow_runs', 'true', 'SELECT id, user_id, email, id::text AS receipt, at AS create_time FROM half');
CALL pg_temp.multiply('orchestrator.workflow_nodes', 'true', 'SELECT id AS run_id, user_id FROM half');
CALL pg_temp.multiply('orchestrator.shared_tasks', 'true', $$SELECT n + 1 AS number, title, CASE WHEN n % 400 = 0 THEN 'open' ELSE 'closed' END AS state FROM fifth$$);
CALL pg_temp.multiply('orchestrator.resource_samples', 'true', $$SELECT now() - interval '30 seconds' * (k + 20) AS time FROM generate_series(pg_temp.scaled(20000), 1, -1) k$$);

-- The service keeps each person's latest few hundred.
CALL pg_temp.multiply('inbox.notifications', 'NOT waiting', $$
    SELECT id, user_id, uuid_send(id) AS key, at AS created_at, n % 7 > 0 AS read FROM acts WHERE n % 20 > 0 OR n % 200 = 0$$);

CALL pg_temp.multiply('storage.artifacts', 'true', $$
    SELECT id, user_id, title, lower(title) AS folded_title, repeat(body, 4) AS folded_text, ARRAY['tag' || n % 23] AS tags, at AS create_time FROM half$$);
CALL pg_temp.multiply('storage.attachments', 'true', 'SELECT id, user_id FROM fifth');
CALL pg_temp.multiply('storage.operations', 'true', 'SELECT id AS session_id, user_id FROM fifth');

-- All in one project, and none blocked. The terms are made as the service makes them.
CREATE TEMP TABLE item_terms AS
SELECT title, scope, array_to_tsvector(ARRAY(
    SELECT scope || unnest(string_to_array(lower(title) || ' ' || body, ' '))
    UNION SELECT scope || substr(chinese, k, size) FROM generate_series(1, length(chinese)) k, generate_series(1, 2) size)) AS terms
FROM texts, split_part(title, ' ', 4) chinese, (SELECT right(project_id::text, 10) AS scope FROM workspace.work_lists) project;
CALL pg_temp.multiply('workspace.work_items', 'true', $$
    SELECT n + 1 AS number, title, body AS description, ARRAY['tag' || n % 23] AS tags, user_id AS assignee_id, n % 7 % 4 AS priority, current_date + n % 397 AS due,
        (ARRAY['todo', 'doing', 'done', 'done', 'done', 'done', 'cancelled'])[n % 7 + 1] AS status,
        terms || array_to_tsvector(ARRAY[scope || '#' || encode(('tag' || n % 23)::bytea, 'hex')]) AS terms
    FROM acts JOIN item_terms USING (title)$$);
UPDATE workspace.work_lists SET last_number = pg_temp.scaled(100000) + 1;

-- All of them wait in heavy's inbox, and half are one person's.
CALL pg_temp.multiply('workspace.approvals', 'true', $$
    SELECT id, id AS rank, at AS create_time, requester_id, ARRAY[requester_id] AS barred
    FROM (SELECT *, CASE WHEN n % 2 = 0 THEN (SELECT user_id FROM people WHERE i = 1) ELSE user_id END AS requester_id FROM acts) a$$);
CALL pg_temp.multiply('workspace.approval_parties', 'true', 'SELECT id AS approval_id FROM acts');
CALL pg_temp.multiply('workspace.approval_events', 'true', 'SELECT id AS approval_id FROM acts');

-- Heavy's shelf and the organisation's are almost full.
CALL pg_temp.multiply('workspace.memories', 'true', $$
    SELECT id, user_id, 'user:' || user_id AS shelf, 'm' || n AS name, title AS description, body FROM fifth WHERE n % 1000 <> 0
    UNION ALL SELECT id, NULL, (SELECT shelf FROM workspace.memories LIMIT 1), 'm' || n, title, body FROM acts WHERE n % 110 = 50 AND n % 100 >= 20$$);
CALL pg_temp.multiply('workspace.memory_terms', 'true', $$
    SELECT id AS memory_id, user_id, shelf, unnest(string_to_array(lower(description) || ' ' || split_part(body, ' ', 1), ' ')) AS term FROM workspace.memories WHERE body <> ''$$);

-- A fifth of the people have a collection of their own. Half of the 10,000 documents are in the handbook.
CALL pg_temp.multiply('workspace.collections', 'true', $$
    SELECT md5(email)::uuid AS id, 'Notes' AS name, user_id FROM people WHERE i % 5 = 0
    UNION ALL SELECT md5('shared' || c)::uuid, 'shared' || c, NULL FROM generate_series(0, pg_temp.scaled(100) - 1) c$$);
CREATE TEMP TABLE documents AS
SELECT id AS revision_id, translate(lpad(n::text, 10, '0'), '0123456789', 'abcdefghij') AS document_id, title || ' ' || n || '.txt' AS name,
    CASE WHEN n % 2 = 0 THEN (SELECT id FROM workspace.collections WHERE name = 'handbook') ELSE md5('shared' || n / 200 % pg_temp.scaled(100))::uuid END AS collection_id FROM tenth;
CALL pg_temp.multiply('workspace.documents', 'true', 'SELECT document_id AS id, collection_id, name FROM documents');
CALL pg_temp.multiply('workspace.revisions', 'true', 'SELECT revision_id AS id, document_id, collection_id FROM documents');
CALL pg_temp.multiply('workspace.passages', 'true', 'SELECT d.revision_id, d.collection_id, p.number, p.body FROM documents d, workspace.passages p');
CALL pg_temp.multiply('workspace.passage_terms', 'true', 'SELECT d.revision_id, d.collection_id, p.number, p.terms FROM documents d, workspace.passage_terms p');
INSERT INTO workspace.term_counts AS c SELECT org_id, term, d.collection_id, passages * d.count
FROM workspace.term_counts, (SELECT collection_id, count(*) FROM documents GROUP BY 1) d
ON CONFLICT (org_id, term, collection_id) DO UPDATE SET passages = c.passages + excluded.passages;

-- +goose Up
SELECT platform.erasable('workspace');

-- This locks the organisation's memory, and outdates every cached prompt.
SELECT platform.personal('workspace.organizations', 'true', 'version = version + 1');
SELECT platform.personal('workspace.languages', 'user_id = $1', 'DELETE', 'language');
SELECT platform.personal('workspace.erased_sessions', 'user_id = $1', 'DELETE');
SELECT platform.personal('workspace.proposals', 'user_id = $1', 'DELETE', 'shelf, name, category, description, body, forget, state, create_time');
SELECT platform.personal('workspace.memory_terms', 'user_id = $1', 'DELETE');
SELECT platform.personal('workspace.memory_versions', 'user_id = $1', 'DELETE');
SELECT platform.personal('workspace.memory_versions', 'author_id = $1', 'author_id = $3, author = $4', 'memory_id, version, category, description, body, source, create_time');
SELECT platform.personal('workspace.memories', 'user_id = $1', 'DELETE', 'id, shelf, session, name, category, description, body, update_time');
SELECT platform.personal('workspace.memories', '(id, version) IN (SELECT memory_id, version FROM workspace.memory_versions WHERE org_id = platform.org_id() AND author = $4)', 'author = $4');

SELECT platform.personal('workspace.work_items', '$1 IN (creator_id, assignee_id)',
    'creator = CASE creator_id WHEN $1 THEN $4 ELSE creator END, creator_id = CASE creator_id WHEN $1 THEN $3 ELSE creator_id END,
     assignee_id = NULLIF(assignee_id, $1), version = version + 1',
    'project_id, number, title, description, tags, status, priority, due, creator, assignee_id = $1 AS assigned, create_time');

-- A request keeps its form, steps, decisions and times. Its requester's words and files go, and it is withdrawn if it is pending.
SELECT platform.personal('workspace.approval_files', 'approval_id IN (SELECT id FROM workspace.approvals WHERE requester_id = $1)', 'DELETE',
    files => 'SELECT approval_id || ''/'' || number, data FROM workspace.approval_files JOIN workspace.approvals a ON a.id = approval_id WHERE requester_id = $1');
SELECT platform.personal('workspace.approval_events', 'actor_id = $1::text', 'actor_id = $3, actor = $4, comment = ''''', 'approval_id, kind, person, comment, by_agent, time');
SELECT platform.personal('workspace.approval_events', 'person = $2', 'person = $4');
SELECT platform.personal('workspace.approvals', 'requester_id = $1 AND state = ''pending''',
    $$state = 'withdrawn', flow = flow || '{"state": "withdrawn", "wait": {}}', holder_id = '00000000-0000-0000-0000-000000000000', vacant = false, update_time = now()$$);
SELECT platform.personal('workspace.approvals', 'requester_id = $1',
    $$requester_id = $3, title = '—', summary = '', content = '', idempotency_key = '', digest = '', session_id = ''$$,
    'id, form, title, summary, state, flow, create_time, content AS "ffai.workspace.v1.ApprovalDetail"');
SELECT platform.personal('workspace.approvals', 'strpos(flow::text, $1::text) > 0',
    $$flow = regexp_replace(flow::text, '"id": "' || $1 || '", "email": "([^"\\]|\\.)*"', format('"id": "%s", "email": "%s"', $3, $4), 'g')::jsonb,
      holder_id = CASE holder_id WHEN $1 THEN $3 ELSE holder_id END, barred = array_replace(barred, $1, $3)$$);
SELECT platform.personal('workspace.approval_parties', 'user_id = $1', 'DELETE');
SELECT platform.personal('workspace.absences', '$1 IN (user_id, stand_in_id)', 'DELETE', 'stand_in, start_time, end_time');

-- Marking their own collections locks them against the jobs that fill them.
SELECT platform.personal('workspace.collections', 'user_id = $1', 'deleted = true', 'id, name, description');
SELECT platform.personal('workspace.originals', 'collection_id IN (SELECT id FROM workspace.collections WHERE user_id = $1)', 'DELETE',
    files => $$SELECT d.id || '-' || r.number || '/' || d.name, o.data FROM workspace.collections c
        JOIN workspace.documents d ON d.collection_id = c.id JOIN workspace.revisions r ON r.document_id = d.id
        JOIN workspace.originals o ON o.revision_id = r.id WHERE c.user_id = $1 ORDER BY r.id, o.number$$);
SELECT platform.personal(('workspace.' || part)::regclass, 'collection_id IN (SELECT id FROM workspace.collections WHERE user_id = $1)', 'DELETE')
FROM unnest(ARRAY['passage_vectors', 'passage_signs', 'passage_terms', 'term_counts', 'passages', 'revisions', 'documents']) part;
SELECT platform.personal('workspace.collections', 'user_id = $1', 'DELETE');
SELECT platform.personal('workspace.revisions', 'author_id = $1', 'author_id = $3');
SELECT platform.personal('workspace.sources', 'reader_id = $1', 'reader_id = $3, reader_email = $4', 'collection_id, url, path');

SELECT platform.impersonal('workspace.work_lists', 'workspace.approval_forms', 'workspace.knowledge_settings');

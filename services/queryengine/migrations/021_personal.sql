-- +goose Up
SELECT platform.erasable('queryengine');
-- The service exports the log itself, as the conversations that it records.
SELECT platform.personal('queryengine.commits', 'user_id = $1 AND session_id IN (SELECT id FROM queryengine.sessions WHERE org_id = platform.org_id() AND user_id = $1)', 'DELETE');
SELECT platform.personal('queryengine.paused', 'user_id = $1', 'DELETE');
SELECT platform.personal('queryengine.session_words', 'user_id = $1', 'DELETE');
SELECT platform.personal('queryengine.sessions', 'user_id = $1', 'DELETE', 'id, title, pinned, project, forked_from, root_id, created_at, updated_at');
SELECT platform.personal('queryengine.receipts', 'user_id = $1', 'DELETE');
SELECT platform.impersonal('queryengine.prefixes', 'queryengine.leases');

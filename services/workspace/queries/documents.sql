-- name: GetDocument :one
SELECT * FROM workspace.documents WHERE org_id = $1 AND id = $2;

-- name: FindUploadedDocument :one
SELECT * FROM workspace.documents WHERE org_id = $1 AND collection_id = $2 AND name = $3 AND item_id = '';

-- name: MeasureCollection :one
SELECT count(*) AS revisions, coalesce(sum(size), 0)::bigint AS bytes FROM workspace.revisions
WHERE org_id = $1 AND collection_id = $2 AND document_id <> $3 AND state IN ('pending', 'live');

-- name: PutDocument :exec
INSERT INTO workspace.documents (org_id, id, collection_id, name, item_id, web_url, listing, revision) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (org_id, id) DO UPDATE SET name = $4, web_url = $6, listing = $7, revision = $8;

-- name: FindSyncedDocument :one
SELECT * FROM workspace.documents WHERE org_id = $1 AND collection_id = $2 AND item_id = $3 AND item_id <> '';

-- name: ListUnlistedDocuments :many
SELECT * FROM workspace.documents WHERE org_id = $1 AND collection_id = $2 AND item_id <> '' AND listing <> $3;

-- name: DropDocuments :exec
DELETE FROM workspace.documents WHERE org_id = $1 AND collection_id = $2;

-- name: DropDocument :exec
DELETE FROM workspace.documents WHERE org_id = $1 AND id = $2;

-- name: ListDocuments :many
SELECT sqlc.embed(d), sqlc.embed(r),
    EXISTS (SELECT FROM workspace.revisions l WHERE l.org_id = d.org_id AND l.document_id = d.id AND l.state = 'live') AS searchable
FROM workspace.documents d JOIN workspace.revisions r ON r.org_id = d.org_id AND r.document_id = d.id AND r.number = d.revision
WHERE d.org_id = @org_id AND d.id = ANY (ARRAY(
    SELECT p.id FROM workspace.documents p
    WHERE p.org_id = @org_id AND p.collection_id = @collection_id AND p.name >= @after_name::text AND (p.name, p.id) > (@after_name::text, @after_id::text)
        AND (NOT @failed::boolean OR (p.id, p.revision) IN (
            SELECT f.document_id, f.number FROM workspace.revisions f WHERE f.org_id = @org_id AND f.collection_id = @collection_id AND f.state = 'failed'))
        AND (@named::text = '' OR strpos(lower(p.name COLLATE "default"), lower(@named::text)) > 0)
    ORDER BY p.name, p.id LIMIT @most))
ORDER BY d.name, d.id;

-- name: GetRevision :one
SELECT * FROM workspace.revisions WHERE org_id = $1 AND document_id = $2 AND number = $3;

-- name: GetLiveRevision :one
SELECT * FROM workspace.revisions WHERE org_id = $1 AND document_id = $2 AND state = 'live';

-- name: NextRevision :many
SELECT * FROM workspace.revisions WHERE org_id = $1 AND collection_id = $2 AND state = $3 ORDER BY create_time LIMIT 1;

-- name: NextUnembedded :many
SELECT * FROM workspace.revisions WHERE org_id = $1 AND collection_id = $2 AND state = 'live'
    AND (epoch <> $3 OR embedded < passages AND error = '') ORDER BY create_time LIMIT 1;

-- name: AddRevision :one
INSERT INTO workspace.revisions (org_id, id, collection_id, document_id, number, author_id, digest, size) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
RETURNING *;

-- name: UpdateRevision :exec
UPDATE workspace.revisions SET state = $3, attempts = $4, percent = $5, passages = $6, epoch = $7, embedded = $8, error = $9, omissions = $10, size = $11,
    fingerprint = $12, same_since = $13
WHERE org_id = $1 AND id = $2;

-- name: RetireRevisions :exec
UPDATE workspace.revisions SET state = 'retired' WHERE org_id = @org_id AND document_id = @document_id AND state = ANY (@states::text[]);

-- name: RetireCollection :exec
UPDATE workspace.revisions SET state = 'retired' WHERE org_id = $1 AND collection_id = $2 AND state <> 'retired';

-- name: RetryRevisions :exec
UPDATE workspace.revisions SET state = CASE state WHEN 'failed' THEN 'pending' ELSE state END, error = '', attempts = 0, author_id = $3
WHERE org_id = $1 AND collection_id = $2 AND state IN ('failed', 'live') AND error <> '';

-- name: RetryDownloads :exec
UPDATE workspace.revisions r SET state = 'pending', error = '', attempts = 0
WHERE r.org_id = @org_id AND r.collection_id = @collection_id AND r.state = 'failed' AND r.size > 0 AND r.size <= @largest::bigint
    AND NOT EXISTS (SELECT FROM workspace.originals o WHERE o.org_id = r.org_id AND o.revision_id = r.id);

-- name: DropRevision :exec
DELETE FROM workspace.revisions WHERE org_id = $1 AND id = $2;

-- name: AddOriginal :exec
INSERT INTO workspace.originals (org_id, collection_id, revision_id, number, data) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;

-- name: GetOriginal :many
SELECT data FROM workspace.originals WHERE org_id = $1 AND revision_id = $2 AND number = $3;

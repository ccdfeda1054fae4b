-- name: PairingOfSender :one
SELECT * FROM inbox.pairings WHERE org_id = $1 AND channel = $2 AND sender = @sender::text;

-- name: PairingOfUser :one
SELECT * FROM inbox.pairings WHERE org_id = $1 AND channel = $2 AND user_id = $3;

-- name: FreeSender :exec
DELETE FROM inbox.pairings WHERE org_id = $1 AND channel = $2 AND sender = @sender::text AND user_id <> @unless;

-- name: PutPairing :exec
-- With no chat, the same sender keeps the one that they had.
INSERT INTO inbox.pairings AS p (org_id, channel, user_id, sender, account, by, tenure, chat, address, seen_at)
VALUES (@org_id, @channel, @user_id, @sender::text, @account, @by, @tenure, @chat, @address, now())
ON CONFLICT (org_id, user_id, channel) DO UPDATE
SET sender = excluded.sender, account = excluded.account, by = excluded.by, tenure = excluded.tenure, seen_at = now(),
    chat = CASE WHEN excluded.chat = '' AND p.sender = excluded.sender THEN p.chat ELSE excluded.chat END,
    address = CASE WHEN excluded.chat = '' AND p.sender = excluded.sender THEN p.address ELSE excluded.address END;

-- name: MutePairing :execrows
INSERT INTO inbox.pairings (org_id, channel, user_id, muted) SELECT c.org_id, c.name, @user_id, @muted FROM inbox.channels c WHERE c.org_id = @org_id AND c.name = @channel
ON CONFLICT (org_id, user_id, channel) DO UPDATE SET muted = excluded.muted;

-- name: DeletePairing :execrows
-- The row stays, or the account's next message would pair it again by its email.
UPDATE inbox.pairings SET sender = NULL, account = '', by = 'ended', chat = '', address = '', muted = false, seen_at = NULL
WHERE org_id = $1 AND channel = $2 AND user_id = $3 AND sender IS NOT NULL;

-- name: ListPairings :many
SELECT c.name, c.platform, coalesce(p.by, '')::text AS by, coalesce(p.account, '')::text AS account, coalesce(p.tenure, 0)::integer AS tenure, coalesce(p.muted, false)::boolean AS muted
FROM inbox.channels c LEFT JOIN inbox.pairings p ON p.org_id = c.org_id AND p.channel = c.name AND p.user_id = $2
WHERE c.org_id = $1 AND c.state <> 'DISABLED' ORDER BY c.name;

-- name: PutPairingCode :exec
INSERT INTO inbox.pairing_codes (org_id, user_id, digest, tenure, expires_at) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (org_id, user_id) DO UPDATE SET digest = excluded.digest, tenure = excluded.tenure, expires_at = excluded.expires_at;

-- name: FindPairingCode :one
SELECT user_id, tenure FROM inbox.pairing_codes WHERE org_id = $1 AND digest = $2 AND expires_at > now();

-- name: SpendPairingCode :execrows
DELETE FROM inbox.pairing_codes WHERE org_id = $1 AND digest = $2;

-- name: ForgetChats :exec
-- Nothing more goes to an account that is no longer the user's.
WITH steps AS (DELETE FROM inbox.steps s WHERE s.org_id = @org_id AND s.channel = @channel AND s.user_id = @user_id::uuid)
DELETE FROM inbox.conversations c WHERE c.org_id = @org_id AND c.channel = @channel AND c.user_id = @user_id::uuid;

-- name: ChannelToPush :one
-- The channel that holds the conversation, else the one that the user wrote on last, else one that can find them by itself.
SELECT c.name, (v.chat IS NOT NULL)::boolean AS origin
FROM inbox.channels c
LEFT JOIN inbox.pairings p ON p.org_id = c.org_id AND p.channel = c.name AND p.user_id = @user_id
LEFT JOIN inbox.conversations v ON v.org_id = c.org_id AND v.channel = c.name AND v.user_id = @user_id AND v.session_id = sqlc.narg(session_id)
WHERE c.org_id = @org_id AND c.state NOT IN ('DISABLED', 'UNCONFIGURED')
    AND (v.chat IS NOT NULL OR p.muted IS NOT TRUE AND (p.sender IS NOT NULL OR c.platform = ANY (@reaching::text[])))
ORDER BY v.chat IS NULL, p.seen_at DESC NULLS LAST, c.name LIMIT 1;

-- name: GetConversation :one
SELECT * FROM inbox.conversations WHERE org_id = $1 AND user_id = $2 AND channel = $3 AND chat = $4;

-- name: PutConversation :execrows
INSERT INTO inbox.conversations AS c (org_id, user_id, channel, chat, session_id, work_id, agent, place) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (org_id, user_id, channel, chat) DO UPDATE SET session_id = excluded.session_id, work_id = excluded.work_id, agent = excluded.agent, place = excluded.place
WHERE c.work_id <> excluded.work_id;

-- name: ConversationOfSession :one
SELECT * FROM inbox.conversations WHERE org_id = $1 AND user_id = $2 AND session_id = $3 LIMIT 1;

-- name: SetConversationWork :execrows
UPDATE inbox.conversations SET work_id = $4 WHERE org_id = $1 AND user_id = $2 AND session_id = $3 AND work_id <> $4;

-- name: DeleteConversation :exec
DELETE FROM inbox.conversations WHERE org_id = $1 AND user_id = $2 AND channel = $3 AND chat = $4;

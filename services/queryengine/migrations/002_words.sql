-- +goose Up
-- The distinct words of a session's commits up to seq, so that a search reads one row for them all.
-- No turn writes here: they are gathered for a user whose search was slow.
CREATE TABLE queryengine.session_words (
    org_id     uuid NOT NULL,
    user_id    uuid NOT NULL,
    session_id uuid NOT NULL,
    seq        bigint NOT NULL,
    words      text NOT NULL,
    PRIMARY KEY (org_id, user_id, session_id),
    FOREIGN KEY (org_id, user_id, session_id) REFERENCES queryengine.sessions ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
SELECT platform.isolate('queryengine.session_words', 'SELECT, INSERT, UPDATE', true);

-- +goose Up
-- The accounts of removed members, until they are erased or their person returns.
CREATE TABLE directory.former_members (
    org_id     uuid   NOT NULL REFERENCES directory.organizations,
    user_id    uuid   NOT NULL,
    -- Changed when somebody else is given it.
    email      text   NOT NULL,
    -- Each is an issuer, a space and a subject that they signed in as.
    subjects   text[] NOT NULL,
    removed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org_id, user_id),
    UNIQUE (org_id, email)
);
SELECT platform.isolate('directory.former_members', 'SELECT, INSERT, UPDATE (email), DELETE');
SELECT platform.personal('directory.former_members', 'user_id = $1', 'DELETE', 'email, subjects, removed_at');

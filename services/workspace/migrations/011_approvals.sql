-- +goose Up
CREATE TABLE workspace.approval_forms (
    org_id     uuid  NOT NULL,
    name       text  NOT NULL,
    -- An ApprovalForm.
    definition bytea NOT NULL,
    PRIMARY KEY (org_id, name)
);
SELECT platform.isolate('workspace.approval_forms', 'SELECT, INSERT, UPDATE (definition), DELETE');

-- What was submitted cannot be updated. Every change locks the row.
CREATE TABLE workspace.approvals (
    org_id          uuid  NOT NULL,
    -- Ordered by time.
    id              uuid  NOT NULL,
    requester_id    uuid  NOT NULL,
    idempotency_key text  NOT NULL,
    digest          bytea NOT NULL,
    form            text  NOT NULL,
    title           text  NOT NULL,
    summary         text  NOT NULL,
    -- An ApprovalDetail with the description, fields, links and attachments.
    content         bytea NOT NULL,
    create_time     timestamptz NOT NULL,
    -- The state machine. The columns after it are derived from it, for the lists.
    flow            jsonb NOT NULL,
    state           text  NOT NULL,
    -- Whose turn it is, while it is pending.
    holder_id       uuid  NOT NULL,
    vacant          boolean NOT NULL,
    reminded        boolean NOT NULL,
    -- Who cannot stand in for the holder.
    barred          uuid[] NOT NULL,
    -- Its place in an inbox: ordered by the time of its arrival or last reminder.
    rank            uuid  NOT NULL,
    update_time     timestamptz NOT NULL,
    -- The conversation whose agent sent it, if one did.
    session_id      text  NOT NULL DEFAULT '',
    PRIMARY KEY (org_id, id)
);
CREATE UNIQUE INDEX ON workspace.approvals (org_id, requester_id, idempotency_key) WHERE idempotency_key <> '';
CREATE INDEX ON workspace.approvals (org_id, requester_id, id);
CREATE INDEX ON workspace.approvals (org_id, state, id);
CREATE INDEX ON workspace.approvals (org_id, holder_id, vacant, rank) WHERE state = 'pending';
CREATE INDEX ON workspace.approvals (org_id, rank) WHERE vacant;
CREATE INDEX ON workspace.approvals (org_id, requester_id, rank) WHERE vacant AND form = '';
SELECT platform.isolate('workspace.approvals', 'SELECT, INSERT, UPDATE (flow, state, holder_id, vacant, reminded, barred, rank, update_time)');

-- Everyone but its requester who is or was a request's approver, or acted on it.
CREATE TABLE workspace.approval_parties (
    org_id      uuid NOT NULL,
    user_id     uuid NOT NULL,
    approval_id uuid NOT NULL,
    PRIMARY KEY (org_id, user_id, approval_id),
    FOREIGN KEY (org_id, approval_id) REFERENCES workspace.approvals
);
SELECT platform.isolate('workspace.approval_parties', 'SELECT, INSERT');

CREATE TABLE workspace.approval_events (
    org_id      uuid    NOT NULL,
    approval_id uuid    NOT NULL,
    seq         bigint  GENERATED ALWAYS AS IDENTITY,
    kind        text    NOT NULL,
    actor       text    NOT NULL,
    -- The actor's email may pass to somebody else.
    actor_id    text    NOT NULL,
    person      text    NOT NULL,
    comment     text    NOT NULL,
    by_agent    boolean NOT NULL,
    time        timestamptz NOT NULL,
    PRIMARY KEY (org_id, approval_id, seq),
    FOREIGN KEY (org_id, approval_id) REFERENCES workspace.approvals
);
SELECT platform.isolate('workspace.approval_events', 'SELECT, INSERT');

CREATE TABLE workspace.approval_files (
    org_id      uuid    NOT NULL,
    approval_id uuid    NOT NULL,
    number      integer NOT NULL,
    data        bytea   NOT NULL,
    PRIMARY KEY (org_id, approval_id, number),
    FOREIGN KEY (org_id, approval_id) REFERENCES workspace.approvals
);
SELECT platform.isolate('workspace.approval_files', 'SELECT, INSERT');

CREATE TABLE workspace.absences (
    org_id      uuid NOT NULL,
    user_id     uuid NOT NULL,
    stand_in_id uuid NOT NULL,
    stand_in    text NOT NULL,
    start_time  timestamptz NOT NULL,
    end_time    timestamptz NOT NULL,
    PRIMARY KEY (org_id, user_id)
);
CREATE INDEX ON workspace.absences (org_id, stand_in_id);
SELECT platform.isolate('workspace.absences', 'SELECT, INSERT, UPDATE, DELETE');

-- The top of the scope's user's inbox: their own turns, those of whom they stand in for, and the
-- vacancies that they can fill. Each part reads one index in order, and stops at `most`.
-- +goose StatementBegin
CREATE FUNCTION workspace.approval_inbox(admin boolean, below uuid, most integer)
RETURNS TABLE (approval_id uuid, place uuid, was_reminded boolean) LANGUAGE sql STABLE AS $$
    SELECT turn.* FROM (
        SELECT platform.user_id() AS id
        UNION SELECT user_id FROM workspace.absences WHERE stand_in_id = platform.user_id() AND start_time <= now() AND now() < end_time
    ) holder, LATERAL (
        SELECT a.id, a.rank, a.reminded FROM workspace.approvals a
        WHERE a.state = 'pending' AND a.holder_id = holder.id AND NOT a.vacant AND a.rank < below AND platform.user_id() <> ALL (a.barred)
        ORDER BY a.rank DESC LIMIT most
    ) turn
    UNION ALL (SELECT id, rank, reminded FROM workspace.approvals WHERE admin AND vacant AND rank < below ORDER BY rank DESC LIMIT most)
    UNION ALL (SELECT id, rank, reminded FROM workspace.approvals
        WHERE NOT admin AND vacant AND form = '' AND requester_id = platform.user_id() AND rank < below ORDER BY rank DESC LIMIT most)
    ORDER BY 2 DESC LIMIT most
$$;
-- +goose StatementEnd

-- Whom pending requests wait for, in every organisation.
CREATE FUNCTION workspace.approval_holders() RETURNS TABLE (org_id uuid, vacant boolean, holder_ids uuid[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT org_id, vacant, array_agg(holder_id)
          FROM (SELECT DISTINCT org_id, holder_id, vacant FROM workspace.approvals WHERE state = 'pending') holders GROUP BY org_id, vacant $$;

REVOKE ALL ON FUNCTION workspace.approval_holders FROM PUBLIC;
GRANT EXECUTE ON FUNCTION workspace.approval_holders TO ffai_app;

-- +goose Up
-- A shared Git workspace. Every change to its refs or tasks locks this row first.
CREATE TABLE orchestrator.workspaces (
    id            uuid    PRIMARY KEY DEFAULT gen_random_uuid(),
    org_id        uuid    NOT NULL,
    name          text    NOT NULL,
    description   text    NOT NULL,
    maintainers   uuid[]  NOT NULL,
    members       uuid[]  NOT NULL,
    project       text    NOT NULL,
    project_id    uuid,
    main_branch   text    NOT NULL,
    lease_seconds integer NOT NULL,
    UNIQUE (org_id, name)
);
SELECT platform.isolate('orchestrator.workspaces', 'SELECT, INSERT, UPDATE, DELETE');

-- Its branches and tags, but for those of tasks. The sandbox runner has the objects.
CREATE TABLE orchestrator.workspace_refs (
    workspace_id uuid NOT NULL REFERENCES orchestrator.workspaces ON DELETE CASCADE,
    name         text NOT NULL,
    org_id       uuid NOT NULL,
    object       text NOT NULL,
    PRIMARY KEY (workspace_id, name)
);
SELECT platform.isolate('orchestrator.workspace_refs', 'SELECT, INSERT, UPDATE, DELETE');

CREATE TABLE orchestrator.shared_tasks (
    workspace_id uuid    NOT NULL REFERENCES orchestrator.workspaces ON DELETE CASCADE,
    number       integer NOT NULL,
    org_id       uuid    NOT NULL,
    title        text    NOT NULL,
    description  text    NOT NULL,
    creator_id   uuid    NOT NULL,
    creator      text    NOT NULL,
    receipt      text    NOT NULL,
    -- Never "claimed": a lease lies over the state, so nothing need happen when it runs out.
    state        text    NOT NULL DEFAULT 'open',
    claim        integer NOT NULL DEFAULT 0,
    lease_end    timestamptz,
    holder_id    uuid,
    holder       text    NOT NULL DEFAULT '',
    -- The only key that may use the lease, if an outside agent took it.
    holder_key   text    NOT NULL DEFAULT '',
    agent        text    NOT NULL DEFAULT '',
    -- The main branch when the task's own was made, and later when that was merged.
    base         text    NOT NULL DEFAULT '',
    head         text    NOT NULL DEFAULT '',
    conflicts    text[]  NOT NULL DEFAULT '{}',
    merge_commit text    NOT NULL DEFAULT '',
    -- The notice that is waiting, and who got it.
    notice_key   text    NOT NULL DEFAULT '',
    notified     uuid[]  NOT NULL DEFAULT '{}',
    update_time  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, number)
);
CREATE INDEX ON orchestrator.shared_tasks (workspace_id, number) WHERE state NOT IN ('merged', 'closed');
CREATE INDEX ON orchestrator.shared_tasks (workspace_id, state, number);
CREATE UNIQUE INDEX ON orchestrator.shared_tasks (workspace_id, creator_id, receipt) WHERE receipt <> '';
SELECT platform.isolate('orchestrator.shared_tasks', 'SELECT, INSERT, UPDATE');

CREATE TABLE orchestrator.shared_task_events (
    workspace_id uuid    NOT NULL,
    number       integer NOT NULL,
    id           bigint  NOT NULL GENERATED ALWAYS AS IDENTITY,
    org_id       uuid    NOT NULL,
    kind         text    NOT NULL,
    person_id    uuid    NOT NULL,
    person       text    NOT NULL,
    head         text    NOT NULL,
    words        text    NOT NULL,
    create_time  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (workspace_id, number, id),
    FOREIGN KEY (workspace_id, number) REFERENCES orchestrator.shared_tasks ON DELETE CASCADE
);
SELECT platform.isolate('orchestrator.shared_task_events', 'SELECT, INSERT');

-- How far a digital employee's task has got in a workspace.
CREATE TABLE orchestrator.task_checkouts (
    task_id      uuid    PRIMARY KEY,
    org_id       uuid    NOT NULL,
    user_id      uuid    NOT NULL,
    workspace_id uuid    NOT NULL REFERENCES orchestrator.workspaces ON DELETE CASCADE,
    head         text    NOT NULL,
    -- The last commit that others could see, and the shared task that had it: 0 for the main branch.
    shared       text    NOT NULL,
    number       integer NOT NULL,
    finished     boolean NOT NULL
);
CREATE INDEX ON orchestrator.task_checkouts (workspace_id);
SELECT platform.isolate('orchestrator.task_checkouts', 'SELECT, INSERT, UPDATE', true);

-- Tasks are the workspace's, so they stay, without the person's name or comments.
SELECT platform.personal('orchestrator.workspaces', '$1 = ANY (maintainers || members)',
    'maintainers = array_remove(maintainers, $1), members = array_remove(members, $1)', 'name, $1 = ANY (maintainers) AS maintainer');
SELECT platform.personal('orchestrator.shared_tasks', 'creator_id = $1', $$creator_id = $3, creator = $4, receipt = ''$$, 'workspace_id, number, title, description, state');
SELECT platform.personal('orchestrator.shared_tasks', 'holder_id = $1', $$holder_id = $3, holder = $4, holder_key = '', agent = '', lease_end = NULL$$);
SELECT platform.personal('orchestrator.shared_tasks', '$1 = ANY (notified)', 'notified = array_remove(notified, $1)');
SELECT platform.personal('orchestrator.shared_task_events', 'person_id = $1', $$person_id = $3, person = $4, words = ''$$, 'workspace_id, number, kind, head, words, create_time');
SELECT platform.personal('orchestrator.task_checkouts', 'user_id = $1', 'DELETE');
SELECT platform.impersonal('orchestrator.workspace_refs');

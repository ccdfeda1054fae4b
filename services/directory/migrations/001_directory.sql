-- +goose Up
CREATE SCHEMA directory;
GRANT USAGE ON SCHEMA directory TO ffai_app;

CREATE TABLE directory.organizations (
    org_id        uuid PRIMARY KEY,
    name          text   NOT NULL UNIQUE,
    allowed_hosts text[] NOT NULL DEFAULT '{}',
    -- Encrypts the organisation's secrets, and is itself wrapped by the master key.
    data_key      bytea  NOT NULL
);
SELECT platform.isolate('directory.organizations', 'SELECT, INSERT, UPDATE (allowed_hosts)');

-- Custom roles. The built-in ones are in the code.
CREATE TABLE directory.roles (
    org_id      uuid   NOT NULL REFERENCES directory.organizations,
    name        text   NOT NULL,
    description text   NOT NULL,
    permissions text[] NOT NULL,
    scope       text   NOT NULL,
    PRIMARY KEY (org_id, name)
);
SELECT platform.isolate('directory.roles', 'SELECT, INSERT, UPDATE, DELETE');

CREATE TABLE directory.members (
    org_id        uuid    NOT NULL REFERENCES directory.organizations,
    user_id       uuid    NOT NULL,
    email         text    NOT NULL,
    role          text    NOT NULL,
    -- What an admin or SCIM gave, if anything. An identity provider's mapping overrides it.
    assigned_role text    NOT NULL,
    active        boolean NOT NULL,
    display_name  text    NOT NULL,
    -- What SCIM calls them, and as JSON the rest of what it reads back.
    user_name     text    NOT NULL,
    external_id   text    NOT NULL,
    profile       text    NOT NULL,
    signed_in_at  timestamptz,
    PRIMARY KEY (org_id, user_id),
    UNIQUE (email, org_id)
);
CREATE INDEX ON directory.members (org_id, lower(user_name));
CREATE INDEX ON directory.members (org_id, lower(external_id)) WHERE external_id <> '';
SELECT platform.isolate('directory.members', 'SELECT, INSERT, UPDATE, DELETE');

-- How often a user's access has been ended. It outlasts their membership, as their id does.
CREATE TABLE directory.tenures (
    org_id  uuid    NOT NULL REFERENCES directory.organizations,
    user_id uuid    NOT NULL,
    tenure  integer NOT NULL,
    PRIMARY KEY (org_id, user_id)
);
SELECT platform.isolate('directory.tenures', 'SELECT, INSERT, UPDATE (tenure)');

CREATE TABLE directory.service_accounts (
    org_id      uuid NOT NULL,
    user_id     uuid NOT NULL,
    description text NOT NULL,
    -- An email, which stays when its member is removed.
    owner       text NOT NULL,
    PRIMARY KEY (org_id, user_id),
    FOREIGN KEY (org_id, user_id) REFERENCES directory.members ON DELETE CASCADE
);
SELECT platform.isolate('directory.service_accounts', 'SELECT, INSERT, UPDATE (description, owner)');

CREATE TABLE directory.groups (
    org_id      uuid NOT NULL REFERENCES directory.organizations,
    id          uuid NOT NULL,
    name        text NOT NULL,
    external_id text NOT NULL,
    -- A line each. Policy knows a group by name, so a rename at the identity provider must not lift it.
    former_names text NOT NULL DEFAULT '',
    PRIMARY KEY (org_id, id),
    UNIQUE (org_id, name)
);
SELECT platform.isolate('directory.groups', 'SELECT, INSERT, UPDATE (name, external_id, former_names), DELETE');

CREATE TABLE directory.group_members (
    org_id   uuid    NOT NULL,
    group_id uuid    NOT NULL,
    user_id  uuid    NOT NULL,
    -- From a sign-in's claims, not from a list.
    claimed  boolean NOT NULL,
    PRIMARY KEY (org_id, group_id, user_id, claimed),
    FOREIGN KEY (org_id, group_id) REFERENCES directory.groups ON DELETE CASCADE,
    FOREIGN KEY (org_id, user_id) REFERENCES directory.members ON DELETE CASCADE
);
CREATE INDEX ON directory.group_members (org_id, user_id);
SELECT platform.isolate('directory.group_members', 'SELECT, INSERT, DELETE');

-- Lasting keys and sessions alike.
CREATE TABLE directory.api_keys (
    org_id      uuid    NOT NULL,
    id          uuid    NOT NULL,
    user_id     uuid    NOT NULL,
    name        text    NOT NULL,
    kind        text    NOT NULL,
    hash        bytea   NOT NULL UNIQUE,
    -- The operator's key, or a session that came from it.
    operator    boolean NOT NULL,
    -- A session whose holder gave the member's password.
    by_password boolean NOT NULL,
    -- An outside agent's key, which works only at /mcp.
    mcp_only    boolean NOT NULL DEFAULT false,
    creator     text    NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at  timestamptz,
    PRIMARY KEY (org_id, id),
    FOREIGN KEY (org_id, user_id) REFERENCES directory.members
);
CREATE INDEX ON directory.api_keys (org_id, user_id);
CREATE INDEX ON directory.api_keys (org_id, created_at, id);
CREATE UNIQUE INDEX ON directory.api_keys (operator) WHERE operator AND kind = 'key';
SELECT platform.isolate('directory.api_keys', 'SELECT, INSERT, DELETE');

CREATE TABLE directory.revocations (
    org_id     uuid NOT NULL,
    user_id    uuid NOT NULL,
    key_id     uuid NOT NULL,
    revoked_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (org_id, key_id)
);
CREATE INDEX ON directory.revocations (revoked_at);
SELECT platform.isolate('directory.revocations', 'INSERT');

-- However a key ends, its tokens, streams and turns must end too.
-- +goose StatementBegin
CREATE FUNCTION directory.note_revocation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO directory.revocations (org_id, user_id, key_id) VALUES (OLD.org_id, OLD.user_id, OLD.id);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER revoked AFTER DELETE ON directory.api_keys FOR EACH ROW EXECUTE FUNCTION directory.note_revocation();

CREATE TABLE directory.passwords (
    org_id  uuid  NOT NULL,
    user_id uuid  NOT NULL,
    hash    bytea NOT NULL,
    PRIMARY KEY (org_id, user_id),
    FOREIGN KEY (org_id, user_id) REFERENCES directory.members ON DELETE CASCADE
);
SELECT platform.isolate('directory.passwords', 'SELECT, INSERT, UPDATE (hash), DELETE');

-- The single-use codes of sign-in links and invitations.
CREATE TABLE directory.codes (
    org_id     uuid  NOT NULL,
    hash       bytea NOT NULL UNIQUE,
    kind       text  NOT NULL,
    user_id    uuid  NOT NULL,
    creator    text  NOT NULL,
    -- The key that a link's session comes from.
    key_id     uuid,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (org_id, hash),
    FOREIGN KEY (org_id, user_id) REFERENCES directory.members ON DELETE CASCADE,
    FOREIGN KEY (org_id, key_id) REFERENCES directory.api_keys ON DELETE CASCADE
);
CREATE INDEX ON directory.codes (org_id, user_id);
SELECT platform.isolate('directory.codes', 'SELECT, INSERT, DELETE');

CREATE TABLE directory.identity_providers (
    org_id      uuid    NOT NULL REFERENCES directory.organizations,
    name        text    NOT NULL,
    -- An ffai.directory.v1.IdentityProvider, without its secret.
    settings    bytea   NOT NULL,
    -- The binding of its client secret.
    secret_id   uuid    NOT NULL,
    by_operator boolean NOT NULL,
    PRIMARY KEY (org_id, name)
);
SELECT platform.isolate('directory.identity_providers', 'SELECT, INSERT, UPDATE, DELETE');

CREATE TABLE directory.identities (
    org_id  uuid NOT NULL,
    issuer  text NOT NULL,
    subject text NOT NULL,
    user_id uuid NOT NULL,
    PRIMARY KEY (org_id, issuer, subject),
    UNIQUE (org_id, user_id, issuer),
    FOREIGN KEY (org_id, user_id) REFERENCES directory.members ON DELETE CASCADE
);
CREATE INDEX ON directory.identities (org_id, subject);
SELECT platform.isolate('directory.identities', 'SELECT, INSERT, DELETE');

-- The next two tables hold what comes before an organisation is known, under the nil UUID.

CREATE TABLE directory.attempts (
    org_id     uuid    NOT NULL,
    subject    bytea   NOT NULL,
    count      integer NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (org_id, subject)
);
SELECT platform.isolate('directory.attempts', 'SELECT, INSERT, UPDATE, DELETE');

CREATE TABLE directory.device_logins (
    org_id       uuid  NOT NULL,
    hash         bytea NOT NULL,
    user_code    text  NOT NULL,
    device_name  text  NOT NULL,
    answered     boolean NOT NULL DEFAULT false,
    -- The key that approved it.
    approver_org uuid,
    approver_key uuid,
    created_at   timestamptz NOT NULL DEFAULT now(),
    polled_at    timestamptz,
    expires_at   timestamptz NOT NULL,
    PRIMARY KEY (org_id, hash),
    UNIQUE (org_id, user_code)
);
SELECT platform.isolate('directory.device_logins', 'SELECT, INSERT, UPDATE, DELETE');

CREATE TABLE directory.projects (
    org_id      uuid    NOT NULL REFERENCES directory.organizations,
    id          uuid    NOT NULL,
    name        text    NOT NULL,
    description text    NOT NULL,
    open        boolean NOT NULL,
    -- An email, which stays when its member is removed.
    owner       text    NOT NULL,
    -- Empty while it is called by its name.
    title        text    NOT NULL,
    tags         text[]  NOT NULL,
    instructions text    NOT NULL,
    archived     boolean NOT NULL,
    PRIMARY KEY (org_id, id),
    UNIQUE (org_id, name)
);
CREATE INDEX ON directory.projects (org_id) WHERE instructions <> '';
SELECT platform.isolate('directory.projects', 'SELECT, INSERT, UPDATE (description, open, owner, title, tags, instructions, archived), DELETE');

CREATE TABLE directory.project_members (
    org_id     uuid NOT NULL,
    project_id uuid NOT NULL,
    user_id    uuid NOT NULL,
    -- Only what an admin arranged widens anyone's rights beyond the project.
    by_admin   boolean NOT NULL,
    PRIMARY KEY (org_id, project_id, user_id),
    FOREIGN KEY (org_id, project_id) REFERENCES directory.projects ON DELETE CASCADE,
    FOREIGN KEY (org_id, user_id) REFERENCES directory.members ON DELETE CASCADE
);
CREATE INDEX ON directory.project_members (org_id, user_id);
SELECT platform.isolate('directory.project_members', 'SELECT, INSERT, UPDATE, DELETE');

-- The last transaction that changed who may use a project or what its prompts say, for others' caches.
CREATE TABLE directory.project_versions (
    org_id  uuid PRIMARY KEY,
    version bigint NOT NULL
);
SELECT platform.isolate('directory.project_versions', 'SELECT, INSERT, UPDATE');

-- +goose StatementBegin
CREATE FUNCTION directory.note_project_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO directory.project_versions AS v VALUES (coalesce(OLD.org_id, NEW.org_id), txid_current())
    ON CONFLICT (org_id) DO UPDATE SET version = excluded.version WHERE v.version <> excluded.version;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER changed AFTER UPDATE ON directory.projects FOR EACH ROW
    WHEN (OLD.open <> NEW.open OR OLD.owner <> NEW.owner OR OLD.title <> NEW.title OR OLD.instructions <> NEW.instructions)
    EXECUTE FUNCTION directory.note_project_change();
CREATE TRIGGER deleted AFTER DELETE ON directory.projects FOR EACH ROW EXECUTE FUNCTION directory.note_project_change();
CREATE TRIGGER changed AFTER INSERT OR DELETE ON directory.project_members FOR EACH ROW EXECUTE FUNCTION directory.note_project_change();

CREATE TABLE directory.secrets (
    org_id       uuid   NOT NULL REFERENCES directory.organizations,
    name         text   NOT NULL,
    -- New with every change.
    version      uuid   NOT NULL,
    destinations text[] NOT NULL,
    -- An ffai.config.v1.SecretSource, which opens only with all the columns above.
    sealed       bytea  NOT NULL,
    PRIMARY KEY (org_id, name)
);
SELECT platform.isolate('directory.secrets', 'SELECT, INSERT, UPDATE, DELETE');

CREATE TABLE directory.bindings (
    org_id      uuid  NOT NULL REFERENCES directory.organizations,
    id          uuid  NOT NULL,
    service     text  NOT NULL,
    label       text  NOT NULL,
    -- Keeps a named secret from being deleted while it is in use.
    secret_name text,
    -- An ffai.config.v1.SecretSource, which opens only for its organisation, id,
    -- service and destination. The destination is not stored: it may be secret too.
    sealed      bytea NOT NULL,
    PRIMARY KEY (org_id, id),
    FOREIGN KEY (org_id, secret_name) REFERENCES directory.secrets
);
SELECT platform.isolate('directory.bindings', 'SELECT, INSERT, DELETE');

-- What a token says of an active member. A built-in role has no permissions here.
-- +goose StatementBegin
CREATE FUNCTION directory.rights(org uuid, member uuid)
RETURNS TABLE (org_name text, email text, role text, permissions text[], scope text, groups text[], tenure integer)
LANGUAGE sql STABLE AS $$
    SELECT o.name, m.email, m.role, r.permissions, coalesce(r.scope, ''), ARRAY(
        SELECT DISTINCT known FROM directory.group_members gm
        JOIN directory.groups g ON g.org_id = gm.org_id AND g.id = gm.group_id,
        unnest(g.name || string_to_array(g.former_names, chr(10))) known
        WHERE gm.org_id = org AND gm.user_id = member ORDER BY known), coalesce(t.tenure, 0)
    FROM directory.members m
    JOIN directory.organizations o ON o.org_id = m.org_id
    LEFT JOIN directory.tenures t ON t.org_id = m.org_id AND t.user_id = m.user_id
    LEFT JOIN directory.roles r ON r.org_id = m.org_id AND r.name = m.role
    WHERE m.org_id = org AND m.user_id = member AND m.active
$$;

-- The functions below answer the only questions that come before a tenant is known.

CREATE FUNCTION directory.key_holder(key_hash bytea)
RETURNS TABLE (org_id uuid, user_id uuid, key_id uuid, operator boolean, mcp_only boolean, expiry bigint,
    org_name text, email text, role text, permissions text[], scope text, groups text[], tenure integer)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
BEGIN
    RETURN QUERY
    SELECT k.org_id, k.user_id, k.id, k.operator, k.mcp_only, coalesce(extract(epoch FROM k.expires_at), 0)::bigint, r.*
    FROM directory.api_keys k, directory.rights(k.org_id, k.user_id) r
    WHERE k.hash = key_hash AND (k.expires_at IS NULL OR k.expires_at > now());
END $$;

CREATE FUNCTION directory.code_organization(code_hash bytea) RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT org_id FROM directory.codes WHERE hash = code_hash $$;

CREATE FUNCTION directory.memberships(address text)
RETURNS TABLE (org_id uuid, org_name text, user_id uuid, password bytea)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT m.org_id, o.name, m.user_id, p.hash
    FROM directory.members m
    JOIN directory.organizations o ON o.org_id = m.org_id
    LEFT JOIN directory.passwords p ON p.org_id = m.org_id AND p.user_id = m.user_id
    WHERE m.email = address AND m.active
$$;

CREATE FUNCTION directory.recent_revocations(seconds double precision)
RETURNS TABLE (org_id uuid, user_id uuid, key_id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT org_id, user_id, key_id FROM directory.revocations WHERE revoked_at > now() - make_interval(secs => seconds)
$$;

-- An expired session is kept a while, for the turns that it began.
CREATE FUNCTION directory.purge() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog AS $$
    DELETE FROM directory.api_keys WHERE expires_at < now() - interval '30 days';
    DELETE FROM directory.revocations WHERE revoked_at < now() - interval '1 hour';
    DELETE FROM directory.codes WHERE expires_at < now();
    DELETE FROM directory.attempts WHERE expires_at < now();
    DELETE FROM directory.device_logins WHERE expires_at < now();
$$;
-- +goose StatementEnd

-- Row-level security keeps a query from using an index on lower(). This finds only ids, in the scope's organisation.
CREATE FUNCTION directory.members_named(name text) RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
    SELECT user_id FROM directory.members WHERE org_id = platform.org_id()
        AND (email = lower(name) OR lower(user_name) = lower(name) OR external_id <> '' AND lower(external_id) = lower(name) AND external_id = name)
$$;

-- Every organisation when wanted is NULL.
CREATE FUNCTION directory.organization_ids(wanted text) RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog
    AS $$ SELECT org_id FROM directory.organizations WHERE wanted IS NULL OR name = wanted ORDER BY name $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA directory FROM PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA directory TO ffai_app;

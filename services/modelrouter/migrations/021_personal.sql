-- +goose Up
SELECT platform.erasable('modelrouter');
SELECT platform.personal('modelrouter.revisions', 'true', 'revision = revision + 1');
SELECT platform.personal('modelrouter.entries', $$starts_with(key, 'user:' || $2 || ':')$$, 'DELETE');
SELECT platform.personal('modelrouter.entries', $$kind = 'routingRules' AND starts_with(key, 'user:' || $2 || ':')$$, NULL, 'spec AS "ffai.modelrouter.v1.RoutingRule"');
-- What was spent stays spent, so that budgets and reports still add up.
SELECT platform.personal('modelrouter.decisions', 'user_id = $1',
    $$user_id = $3, email = $4, key_id = '', session_id = '', turn_id = '', error = '', detail = '',
      rule = replace(rule, email, $4), subjects = array_replace(subjects, 'user:' || email, 'user:' || $4), held = array_replace(held, 'user:' || email, 'user:' || $4)$$,
    'created_at, session_id, turn_id, project, model, outcome, input_tokens, output_tokens, cost / 1e12 AS cost_usd');
SELECT platform.personal('modelrouter.sums', 'user_id = $1', $$user_id = $3, email = $4,
    name = CASE WHEN starts_with(dimension, 'email') THEN $4 WHEN dimension = 'key_id' THEN '' WHEN dimension = 'rule' THEN replace(name, email, $4) ELSE name END,
    dimension = CASE WHEN starts_with(dimension, 'model of rule ') THEN replace(dimension, email, $4) ELSE dimension END$$);
-- Any one of their rows becomes the alias's.
SELECT platform.personal('modelrouter.spenders', 'user_id = $1 AND name = (SELECT min(name) FROM modelrouter.spenders WHERE org_id = platform.org_id() AND user_id = $1)',
    'user_id = $3, name = $4');
SELECT platform.personal('modelrouter.spenders', 'user_id = $1', 'DELETE');
SELECT platform.personal('modelrouter.tallies', $$subject = 'user:' || $2$$, $$subject = 'user:' || $4$$, 'month, tokens, cost / 1e12 AS cost_usd');
SELECT platform.personal('modelrouter.budget_warnings', $$subject = 'user:' || $2$$, 'DELETE');
SELECT platform.personal('modelrouter.buckets', $$strpos(name, 'user:' || $2) > 0$$, 'DELETE');
SELECT platform.personal('modelrouter.budget_requests', $$user_id = $1 AND state = 'pending'$$, 'DELETE');
SELECT platform.personal('modelrouter.budget_requests', 'user_id = $1',
    $$user_id = $3, email = $4, reason = '', budget = replace(budget, email, $4), subject = replace(subject, email, $4)$$,
    'created_at, budget, subject, extra_usd, extra_tokens, reason, state');
SELECT platform.personal('modelrouter.budget_requests', 'decided_by = $2', 'decided_by = $4');
SELECT platform.personal('modelrouter.proposals', 'decided_by = $2', 'decided_by = $4');
SELECT platform.personal('modelrouter.feedback', 'user_id = $1', 'DELETE', 'session_id, turn_id, rating, retried, overridden');
SELECT platform.personal('modelrouter.learning_turns', 'user_id = $1', 'DELETE', 'created_at, session_id, turn_id, task_type');
SELECT platform.impersonal('modelrouter.providers', 'modelrouter.learning_schedules');

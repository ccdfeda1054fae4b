ffai schedules zone Asia/Shanghai >/dev/null
repository
SERVER_URL=$FFAI_URL
skip 'engines install' 'make test-code-change does this'
given <<'END'
capabilities: [{name: shell, enabled: true}]
workspaces: [{name: billing}]
employees: [{name: coder, engine: claude-code, capabilities: [shell]}, {name: clerk}]
END
git -c credential.helper='!ffai workspaces credential' push -q "$FFAI_URL/git/billing.git" main
after 'requests send' 'ID=$(first_id <<<"$printed")'
before 'requests approve' 'until ffai requests show "$ID" | grep -q waiting; do sleep 0.1; done'
